//! Bytes from a pipe, a file or a growing file, as soon as they are there.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use same_file::Handle;

use super::checkpoint::Mark;
use super::refusal;
use crate::Result;
use crate::files::is_standard_stream;

pub(super) const READ_BYTES: usize = 256 << 10;
/// How often a followed file is looked at.
const POLL: Duration = Duration::from_millis(25);

pub(crate) enum Piece<'a> {
    Bytes(&'a [u8]),
    /// The followed file was rotated or emptied, and the new one comes next.
    Replaced,
}

/// Takes a piece, and returns whether more are wanted.
type Take<'a> = &'a mut dyn FnMut(Piece) -> bool;

pub(crate) struct Source {
    pub name: String,
    pub is_file: bool,
    /// `None` for standard input.
    file: Option<File>,
    followed: Option<PathBuf>,
    mark: Mark,
}

impl Source {
    pub fn open(path: &Path, follow: bool) -> Result<Self> {
        let is_stdin = is_standard_stream(path);
        let name = if is_stdin { "standard input".into() } else { path.display().to_string() };
        let file = (!is_stdin).then(|| File::open(path)).transpose();
        let file = file.map_err(|error| refusal(&name, format!("cannot open it: {error}")))?;
        let is_file = !is_stdin && path.is_file();
        let followed = (follow && is_file).then(|| path.to_owned());
        Ok(Self { name, is_file, file, followed, mark: Mark::default() })
    }

    /// Whether rows may come at any pace.
    pub fn is_live(&self) -> bool {
        self.followed.is_some() || !self.is_file
    }

    /// Goes on from `mark`, and returns whether the file has that place.
    pub(super) fn seek(&mut self, mark: &Mark) -> Result<bool> {
        self.mark = mark.clone();
        let found = self.file.as_ref().map_or(Ok(false), |file| mark.seek(file));
        found.map_err(|error| refusal(&self.name, format!("cannot open it: {error}")))
    }

    /// Reads until the end. It blocks, so a thread of its own keeps a signal from waiting on a pipe.
    pub fn read(self, take: Take) -> Result<()> {
        let outcome = match (self.file, self.followed) {
            (Some(file), Some(path)) => follow(file, &path, self.mark, take),
            (Some(file), None) => read_all(file, take),
            (None, _) => read_all(io::stdin(), take),
        };
        outcome.map_err(|error| refusal(&self.name, format!("cannot read it: {error}")))
    }
}

/// The next bytes, which are none at the end.
fn read_some(mut source: impl Read, buffer: &mut [u8]) -> io::Result<&[u8]> {
    loop {
        match source.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            outcome => return Ok(&buffer[..outcome?]),
        }
    }
}

fn read_all(mut source: impl Read, take: Take) -> io::Result<()> {
    let mut buffer = vec![0; READ_BYTES];
    loop {
        let bytes = read_some(&mut source, &mut buffer)?;
        if bytes.is_empty() || !take(Piece::Bytes(bytes)) {
            return Ok(());
        }
    }
}

/// Reads on from `mark` for ever, and starts again when the file is rotated or rewritten.
fn follow(mut file: File, path: &Path, mut mark: Mark, take: Take) -> io::Result<()> {
    let (mut buffer, mut is_wanted) = (vec![0; READ_BYTES], true);
    while is_wanted {
        // Looked up before the old file is read to its end, so that none of its lines is lost.
        let named = File::open(path).and_then(Handle::from_file).ok();
        let is_rotated = named.is_some_and(|named| {
            let has_lines = named.as_file().metadata().is_ok_and(|found| found.len() > 0);
            has_lines
                && file.try_clone().and_then(Handle::from_file).is_ok_and(|open| open != named)
        });
        let is_intact = mark.seek(&file)?;
        let bytes = if is_intact { read_some(&file, &mut buffer)? } else { &[] };
        if !bytes.is_empty() {
            mark.advance(bytes);
            is_wanted = take(Piece::Bytes(bytes));
        } else if is_rotated || !is_intact {
            (file, mark) = (File::open(path)?, Mark::default());
            is_wanted = take(Piece::Replaced);
        } else {
            std::thread::sleep(POLL);
        }
    }
    Ok(())
}
