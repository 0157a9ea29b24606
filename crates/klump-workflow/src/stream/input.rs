//! The input as batches of numbered lines. The thread that reads them also parses them, ahead of the one that learns.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use klump_table::limits::MAX_LINE_BYTES;
use klump_table::{Error, Feed, Keep, Place, Records};

use super::checkpoint::Position;
use super::source::{Piece, READ_BYTES, Source};
use super::{StreamOptions, refusal};
use crate::Result;

/// The whole lines of one read.
pub(super) struct Lines {
    bytes: Vec<u8>,
    /// Where each lies, with its line end.
    spans: Vec<Range<usize>>,
    start: Position,
    /// Whether the first is longer than any record, and has lost its start.
    is_overlong: bool,
    /// What they hold, if that has been read ahead.
    pub records: Option<Records>,
}

impl Lines {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// A line with its number.
    pub fn get(&self, index: usize) -> (u64, &[u8]) {
        let line = &self.bytes[self.spans[index].clone()];
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let line = if self.is_overlong && index == 0 { Feed::OVERLONG } else { line };
        (self.start.lines + 1 + index as u64, line)
    }

    /// Whether the source ended in the last.
    pub fn is_cut(&self) -> bool {
        self.bytes.last().is_some_and(|byte| !b"\r\n".contains(byte))
    }

    /// The position once the first `count` have been taken.
    pub fn position_after(&self, count: usize) -> Position {
        let mut position = self.start.clone();
        let end = self.spans.get(count).map_or(self.bytes.len(), |span| span.start);
        position.mark.advance(&self.bytes[..end]);
        Position { lines: position.lines + count as u64, ..position }
    }
}

#[allow(clippy::large_enum_variant)]
pub(super) enum Event {
    Lines(Lines),
    Silence,
    /// The followed file was rotated or emptied, and the new one comes next.
    Replaced,
    End,
}

pub(super) struct Input {
    pub name: String,
    /// Whether rows may come at any pace.
    pub is_live: bool,
    /// Whether it goes on from where the state had reached.
    pub resumes: bool,
    /// The end of the last line that was taken.
    pub position: Position,
    events: Receiver<Result<Event>>,
    feed: Arc<OnceLock<Feed>>,
}

impl Input {
    /// Opens the input, and goes on from `saved` if that was a place in a file and this is a file.
    pub fn open(options: &StreamOptions, saved: Option<&Position>) -> Result<Self> {
        let mut source = Source::open(&options.input, options.follow, &options.reading)?;
        let (name, is_file, is_live) = (source.name.clone(), source.is_file, source.is_live());
        let saved = saved.filter(|saved| saved.is_file && is_file);
        if let Some(saved) = saved
            && !source.seek(&saved.mark)?
        {
            return Err(refusal(
                name,
                format!(
                    "this is not the file of which the state has read {} lines; pipe in the rest of that one, if any, and the next run will read this from its start",
                    saved.lines
                ),
            ));
        }
        let position = saved.cloned().unwrap_or(Position { is_file, ..Position::default() });
        let ((sender, events), feed) = (mpsc::sync_channel(2), Arc::new(OnceLock::new()));
        let mut splitter = Splitter {
            name: name.clone(),
            position: position.clone(),
            rest: Vec::new(),
            dropped: 0,
            feed: feed.clone(),
            keep: options.keep(),
        };
        std::thread::spawn(move || {
            let send =
                |event: Option<Result<Event>>| event.is_none_or(|it| sender.send(it).is_ok());
            let outcome = source.read(&mut |piece| match piece {
                Piece::Bytes(bytes) => send(splitter.split(bytes)),
                Piece::Replaced => {
                    let last = splitter.take(splitter.rest.len());
                    splitter.position = Position { is_file: true, ..Position::default() };
                    send(last) && send(Some(Ok(Event::Replaced)))
                }
            });
            send(
                outcome
                    .map_or_else(|error| Some(Err(error)), |()| splitter.take(splitter.rest.len())),
            );
        });
        Ok(Self { name, is_live, resumes: saved.is_some(), position, events, feed })
    }

    /// Has the reading thread parse the lines from now on.
    pub fn read_ahead_with(&self, feed: &Feed) {
        self.feed.get_or_init(|| feed.clone());
    }

    /// Waits up to `patience` for more lines.
    pub fn next(&mut self, patience: Duration) -> Result<Event> {
        match self.events.recv_timeout(patience) {
            Ok(Ok(Event::Replaced)) => {
                self.position = Position { is_file: true, ..Position::default() };
                Ok(Event::Replaced)
            }
            Ok(event) => event,
            Err(RecvTimeoutError::Timeout) => Ok(Event::Silence),
            Err(RecvTimeoutError::Disconnected) => Ok(Event::End),
        }
    }
}

struct Splitter {
    name: String,
    /// The end of the last whole line, and the bytes after it.
    position: Position,
    rest: Vec<u8>,
    /// The bytes of an overlong line that were not kept.
    dropped: u64,
    feed: Arc<OnceLock<Feed>>,
    keep: Keep,
}

impl Splitter {
    fn split(&mut self, bytes: &[u8]) -> Option<Result<Event>> {
        if self.position.mark.offset == 0
            && self.rest.is_empty()
            && let Err(error) = Feed::check_start(bytes)
        {
            return Some(Err(error.in_file(&self.name).into()));
        }
        let end = memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |at| self.rest.len() + at + 1);
        self.rest.extend_from_slice(bytes);
        if end == 0 && self.rest.len() > MAX_LINE_BYTES {
            self.dropped += self.rest.drain(..self.rest.len() - READ_BYTES).len() as u64;
        }
        self.take(end)
    }

    /// The lines in the first `len` bytes, if there are any.
    fn take(&mut self, len: usize) -> Option<Result<Event>> {
        let first = *self.rest[..len].first()?;
        let rest = self.rest.split_off(len);
        let (bytes, mut start) = (std::mem::replace(&mut self.rest, rest), self.position.clone());
        let is_overlong = self.dropped > 0;
        start.mark.offset += std::mem::take(&mut self.dropped);
        // The end of a line that was taken without it.
        let mut from = match (start.mark.last_byte(), first) {
            (Some(b'\r'), b'\n') => 1,
            (None | Some(b'\n' | b'\r'), _) => 0,
            (_, b'\n' | b'\r') => 1,
            _ => {
                let problem = "this line was read as the last, and has grown since; use --follow for a file that is being written";
                let error = Error::new(problem).in_file(&self.name).at(Place::Line(start.lines));
                return Some(Err(error.into()));
            }
        };
        let mut spans = Vec::new();
        for end in memchr::memchr2_iter(b'\n', b'\r', &bytes) {
            if end >= from && !(end > 0 && bytes[end - 1..=end] == *b"\r\n") {
                spans.push(from..end + 1);
            }
            from = end + 1;
        }
        spans.extend((from < len).then_some(from..len));
        let mut lines = Lines { bytes, spans, start, is_overlong, records: None };
        self.position = lines.position_after(lines.len());
        // An error is met again, and told, in its turn.
        let read = |feed: &Feed| feed.records((0..lines.len()).map(|at| lines.get(at)), &self.keep);
        lines.records = self.feed.get().and_then(|feed| read(feed).ok());
        Some(Ok(Event::Lines(lines)))
    }
}
