//! Text from a pipe, a file or a growing file, as soon as it is there.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use klump_table::{Feed, ReadOptions};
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
    reading: ReadOptions,
    start: Start,
}

/// Where reading starts.
enum Start {
    Top,
    /// A place in a file of plain UTF-8.
    InFile(Mark),
    /// A place in the text of a file that must be unpacked or decoded from its top.
    InText(Mark),
}

impl Source {
    pub fn open(path: &Path, follow: bool, reading: &ReadOptions) -> Result<Self> {
        let is_stdin = is_standard_stream(path);
        let name = if is_stdin { "standard input".into() } else { path.display().to_string() };
        if !is_stdin && path.is_dir() {
            return Err(refusal(
                name,
                "rows come as a stream from one file or a pipe, not from a folder",
            ));
        }
        let file = (!is_stdin).then(|| File::open(path)).transpose();
        let file = file.map_err(|error| refusal(&name, format!("cannot open it: {error}")))?;
        let is_file = !is_stdin && path.is_file();
        let followed = (follow && is_file).then(|| path.to_owned());
        Ok(Self { name, is_file, file, followed, reading: reading.clone(), start: Start::Top })
    }

    /// Whether rows may come at any pace.
    pub fn is_live(&self) -> bool {
        self.followed.is_some() || !self.is_file
    }

    /// Goes on from `mark`, and returns whether the file has that place.
    pub(super) fn seek(&mut self, mark: &Mark) -> Result<bool> {
        let Some(mut file) = self.file.as_ref() else { return Ok(false) };
        if mark.offset == 0 {
            return Ok(true);
        }
        let mut find = || -> klump_table::Result<_> {
            let (text, is_verbatim) = Feed::unwrap(file, &self.reading)?;
            if is_verbatim {
                return Ok((mark.seek(file)?, Start::InFile(mark.clone())));
            }
            let is_found = mark.skip(text)?;
            file.rewind()?;
            Ok((is_found, Start::InText(mark.clone())))
        };
        let (is_found, start) = find().map_err(|error| error.in_file(&self.name))?;
        self.start = start;
        Ok(is_found)
    }

    /// Reads until the end. It blocks, so a thread of its own keeps a signal from waiting on a pipe.
    pub fn read(self, take: Take) -> Result<()> {
        let Self { name, file, followed, reading, start, .. } = self;
        let outcome = match (file, followed) {
            (Some(file), Some(path)) => follow(file, &path, start, &reading, take),
            (Some(file), None) => read_all(file, &start, &reading, take).map(drop),
            (None, _) => read_all(io::stdin(), &start, &reading, take).map(drop),
        };
        Ok(outcome.map_err(|error| error.in_file(&name))?)
    }
}

/// Returns whether more is wanted after the end.
fn read_all(
    source: impl Read + Send,
    start: &Start,
    reading: &ReadOptions,
    take: Take,
) -> klump_table::Result<bool> {
    let mut text: Box<dyn Read + Send> = match start {
        Start::InFile(_) => Box::new(source),
        _ => Feed::unwrap(source, reading)?.0,
    };
    if let Start::InText(mark) = start {
        mark.skip(&mut text)?;
    }
    let mut buffer = vec![0; READ_BYTES];
    loop {
        match text.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) => return Ok(true),
            len => {
                if !take(Piece::Bytes(&buffer[..len?])) {
                    return Ok(false);
                }
            }
        }
    }
}

/// Reads for ever, and starts again when the file is rotated or rewritten.
fn follow(
    mut file: File,
    path: &Path,
    mut start: Start,
    reading: &ReadOptions,
    take: Take,
) -> klump_table::Result<()> {
    loop {
        let mark = if let Start::InFile(mark) = &start { mark.clone() } else { Mark::default() };
        if !(read_all(Growing { file, path, mark }, &start, reading, take)?
            && take(Piece::Replaced))
        {
            return Ok(());
        }
        (file, start) = (File::open(path)?, Start::Top);
    }
}

/// A file that ends only when it is rotated or rewritten.
struct Growing<'a> {
    file: File,
    path: &'a Path,
    mark: Mark,
}

impl Growing<'_> {
    fn is_rotated(&self) -> bool {
        File::open(self.path).and_then(Handle::from_file).is_ok_and(|named| {
            let has_lines = named.as_file().metadata().is_ok_and(|found| found.len() > 0);
            let open = || self.file.try_clone().and_then(Handle::from_file);
            has_lines && open().is_ok_and(|open| open != named)
        })
    }
}

impl Read for Growing<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            // Looked up before the old file is read to its end, so that none of its lines is lost.
            let is_rotated = self.is_rotated();
            if !self.mark.seek(&self.file)? {
                return Ok(0);
            }
            let len = self.file.read(buffer)?;
            if len > 0 || is_rotated || buffer.is_empty() {
                self.mark.advance(&buffer[..len]);
                return Ok(len);
            }
            std::thread::sleep(POLL);
        }
    }
}
