//! Lines from a pipe, a file or a growing file, as soon as they are there.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use klump_table::limits::MAX_LINE_BYTES;
use klump_table::{Feed, Place};
use same_file::Handle;

use super::ahead::{Rows, line_ends, text_of};
use super::checkpoint::{Mark, Position};
use super::{StreamOptions, refusal};
use crate::Result;
use crate::files::is_standard_stream;

const READ_BYTES: usize = 256 << 10;
/// How often a followed file is looked at.
const POLL: Duration = Duration::from_millis(25);

pub(super) struct Line<'a> {
    pub number: u64,
    /// With its line end. `None` if it is longer than any record.
    pub text: Option<&'a str>,
    /// Its row, if that has been read ahead.
    pub row: Option<&'a [f64]>,
    /// Whether a live input ended in it, as when its writer was killed.
    pub may_be_cut: bool,
}

pub(super) enum Event {
    Lines,
    Silence,
    /// The followed file was rotated or emptied, and the new one comes next.
    Replaced,
    End,
}

enum Message {
    Bytes(Vec<u8>, Rows),
    Replaced,
    Failed(io::Error),
}

/// The reading thread's end.
struct Sender {
    messages: SyncSender<Message>,
    feed: Arc<OnceLock<Feed>>,
}

type Take<'a> = &'a mut dyn FnMut(Line) -> Result<()>;

pub(super) struct Input {
    name: String,
    is_live: bool,
    resumes: bool,
    /// From a thread that reads, so that waiting for a pipe never keeps a signal waiting.
    messages: Receiver<Message>,
    feed: Arc<OnceLock<Feed>>,
    /// The end of the last whole line, and the bytes after it.
    position: Position,
    rest: Vec<u8>,
    /// The bytes of an overlong line that were not kept.
    dropped: u64,
}

impl Input {
    /// Opens the input, and goes on from `saved` if that was a place in a file and this is a file.
    pub fn open(options: &StreamOptions, saved: Option<&Position>) -> Result<Self> {
        let (path, is_stdin) = (&options.input, is_standard_stream(&options.input));
        let name = if is_stdin { "standard input".into() } else { path.display().to_string() };
        let cannot = |error: io::Error| refusal(&name, format!("cannot open it: {error}"));
        let file = (!is_stdin).then(|| File::open(path)).transpose().map_err(cannot)?;
        let is_file = !is_stdin && path.is_file();
        let saved = saved.filter(|saved| saved.is_file && is_file);
        if let Some((saved, file)) = saved.zip(file.as_ref())
            && !saved.mark.seek(file).map_err(cannot)?
        {
            return Err(refusal(
                name,
                format!(
                    "this is not the file of which the state has read {} lines; pipe in the rest of that one, if any, and the next run will read this from its start",
                    saved.lines
                ),
            ));
        }
        let (sender, messages) = mpsc::sync_channel(2);
        let feed = Arc::new(OnceLock::new());
        let sender = Sender { messages: sender, feed: feed.clone() };
        let followed = (options.follow && is_file).then(|| path.clone());
        let is_live = followed.is_some() || !is_file;
        let mark = saved.map(|saved| saved.mark.clone()).unwrap_or_default();
        std::thread::spawn(move || {
            let outcome = match (file, followed) {
                (Some(file), Some(path)) => follow(file, path, mark, &sender),
                (Some(file), None) => send_all(file, &sender),
                (None, _) => send_all(io::stdin(), &sender),
            };
            outcome.or_else(|error| sender.messages.send(Message::Failed(error)).map_err(drop))
        });
        let position = saved.cloned().unwrap_or(Position { is_file, ..Position::default() });
        Ok(Self {
            name,
            is_live,
            resumes: saved.is_some(),
            messages,
            feed,
            position,
            rest: vec![],
            dropped: 0,
        })
    }

    pub fn name(&self) -> String {
        self.name.clone()
    }

    /// Whether rows may come at any pace.
    pub fn is_live(&self) -> bool {
        self.is_live
    }

    /// Whether it goes on from where the state had reached.
    pub fn resumes(&self) -> bool {
        self.resumes
    }

    pub fn position(&self) -> Position {
        self.position.clone()
    }

    /// Has the reading thread turn lines into rows from now on.
    pub fn read_ahead_with(&self, feed: &Feed) {
        self.feed.get_or_init(|| feed.clone());
    }

    /// Waits up to `patience` for more bytes, and hands their whole lines to `take`. A line that
    /// it refuses stays unread.
    pub fn next(&mut self, patience: Duration, take: Take) -> Result<Event> {
        match self.messages.recv_timeout(patience) {
            Ok(Message::Bytes(bytes, rows)) => {
                self.split(&bytes, &rows, take).map(|()| Event::Lines)
            }
            Ok(Message::Replaced) => {
                self.finish(take)?;
                self.position = Position { is_file: true, ..Position::default() };
                Ok(Event::Replaced)
            }
            Ok(Message::Failed(error)) => {
                Err(refusal(&self.name, format!("cannot read it: {error}")))
            }
            Err(RecvTimeoutError::Timeout) => Ok(Event::Silence),
            Err(RecvTimeoutError::Disconnected) => Ok(Event::End),
        }
    }

    /// Hands over a last line that has no line end.
    pub fn finish(&mut self, take: Take) -> Result<()> {
        let rest = std::mem::take(&mut self.rest);
        if rest.is_empty() { Ok(()) } else { self.pass(&rest, None, take) }
    }

    fn split(&mut self, bytes: &[u8], rows: &Rows, take: Take) -> Result<()> {
        if self.position.mark.offset == 0 && self.rest.is_empty() {
            Feed::check_start(bytes).map_err(|error| error.in_file(&self.name))?;
        }
        let mut start = 0;
        for (line, end) in line_ends(bytes).enumerate() {
            if self.rest.is_empty() {
                self.pass(&bytes[start..=end], rows.get(line), take)?;
            } else {
                self.rest.extend_from_slice(&bytes[start..=end]);
                self.finish(take)?;
            }
            start = end + 1;
        }
        self.rest.extend_from_slice(&bytes[start..]);
        if self.rest.len() > MAX_LINE_BYTES {
            self.dropped += self.rest.drain(..self.rest.len() - READ_BYTES).len() as u64;
        }
        Ok(())
    }

    fn pass(&mut self, line: &[u8], row: Option<&[f64]>, take: Take) -> Result<()> {
        let Position { lines, mark, .. } = &mut self.position;
        match (mark.last_byte(), line) {
            (Some(b'\r'), b"\n") => {}
            (None | Some(b'\n' | b'\r'), _) => {
                let text = text_of(line);
                let may_be_cut = self.is_live && !matches!(line.last(), Some(b'\n' | b'\r'));
                take(Line {
                    number: *lines + 1,
                    may_be_cut,
                    row,
                    text: (self.dropped == 0).then_some(&text),
                })?;
                *lines += 1;
            }
            (_, b"\n" | b"\r") => {}
            _ => {
                let problem = "this line was read as the last, and has grown since; use --follow for a file that is being written";
                return Err(klump_table::Error::new(problem)
                    .in_file(&self.name)
                    .at(Place::Line(*lines))
                    .into());
            }
        }
        mark.offset += std::mem::take(&mut self.dropped);
        mark.advance(line);
        Ok(())
    }
}

/// Sends the next bytes, which are none at the end. Fails if nobody listens any more.
fn send_some<'a>(
    mut source: impl Read,
    buffer: &'a mut [u8],
    sender: &Sender,
) -> io::Result<&'a [u8]> {
    let len = loop {
        match source.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            outcome => break outcome?,
        }
    };
    if len > 0 {
        let bytes = buffer[..len].to_vec();
        let rows = sender.feed.get().map(|feed| Rows::of(&bytes, feed)).unwrap_or_default();
        sender.messages.send(Message::Bytes(bytes, rows)).map_err(io::Error::other)?;
    }
    Ok(&buffer[..len])
}

fn send_all(mut source: impl Read, sender: &Sender) -> io::Result<()> {
    let mut buffer = vec![0; READ_BYTES];
    while !send_some(&mut source, &mut buffer, sender)?.is_empty() {}
    Ok(())
}

/// Reads on from `mark` for ever, and starts again when the file is rotated or rewritten.
fn follow(mut file: File, path: PathBuf, mut mark: Mark, sender: &Sender) -> io::Result<()> {
    let mut buffer = vec![0; READ_BYTES];
    loop {
        // Looked up before the old file is read to its end, so that none of its lines is lost.
        let named = File::open(&path).and_then(Handle::from_file).ok();
        let is_rotated = named.is_some_and(|named| {
            let has_lines = named.as_file().metadata().is_ok_and(|found| found.len() > 0);
            has_lines
                && file.try_clone().and_then(Handle::from_file).is_ok_and(|open| open != named)
        });
        let is_intact = mark.seek(&file)?;
        let bytes = if is_intact { send_some(&file, &mut buffer, sender)? } else { &[] };
        if !bytes.is_empty() {
            mark.advance(bytes);
        } else if is_rotated || !is_intact {
            (file, mark) = (File::open(&path)?, Mark::default());
            sender.messages.send(Message::Replaced).map_err(io::Error::other)?;
        } else {
            std::thread::sleep(POLL);
        }
    }
}
