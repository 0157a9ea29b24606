//! Cuts a text stream into blocks of whole records, which can be parsed in any order.

use std::borrow::Cow;
use std::io::Read;

use super::Stream;
use super::decode::not_text;
use crate::limits::MAX_LINE_BYTES;
use crate::{Error, Place, Result};

/// Small enough that the text is parsed while it is still in the cache.
pub(super) const BLOCK_BYTES: usize = 256 << 10;
/// The last block has about this many rows or more, so that a footer is judged with the same rows
/// above it whatever the size of a block.
const END_ROWS: usize = 160;
const MIN_END_BYTES: usize = 4 << 10;
const MAX_END_BYTES: usize = 256 << 10;

/// The position just past the last line end in `bytes`. A final `\r` may be half of one, and does not count.
pub(super) fn after_last_line(bytes: &[u8]) -> Option<usize> {
    memchr::memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes)).map(|at| at + 1)
}

pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    let lone_returns =
        memchr::memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

/// `bytes` as text, or an error that names the line.
pub(super) fn as_text(bytes: &[u8]) -> Result<&str> {
    let line = |at: usize| Place::Line(count_lines(&bytes[..at]) + 1);
    simdutf8::compat::from_utf8(bytes).map_err(|invalid| not_text().at(line(invalid.valid_up_to())))
}

/// `bytes` as text and, if bad rows are skipped, the numbers of the lines that are not.
fn text_of(
    bytes: &[u8],
    lines_before: u64,
    skips_bad_rows: bool,
) -> Result<(Cow<'_, str>, Vec<u64>)> {
    match as_text(bytes) {
        Ok(text) => Ok((text.into(), Vec::new())),
        Err(error) if !skips_bad_rows => Err(error.after_lines(lines_before)),
        Err(_) => {
            let bad_lines = bytes.utf8_chunks().scan(lines_before + 1, |line, chunk| {
                *line += count_lines(chunk.valid().as_bytes());
                (!chunk.invalid().is_empty()).then_some(*line)
            });
            Ok((String::from_utf8_lossy(bytes), bad_lines.collect()))
        }
    }
}

/// Whole records.
pub(super) struct Block {
    bytes: Vec<u8>,
    pub lines_before: u64,
    pub n_lines: u64,
    pub is_last: bool,
}

impl Block {
    /// Records that more may follow.
    pub fn of(bytes: Vec<u8>, lines_before: u64) -> Self {
        Self { n_lines: count_lines(&bytes), bytes, lines_before, is_last: false }
    }

    /// The text, and the lines that are not text, in rising order.
    pub fn text(&self, skips_bad_rows: bool) -> Result<(Cow<'_, str>, Vec<u64>)> {
        text_of(&self.bytes, self.lines_before, skips_bad_rows)
    }
}

pub(super) struct Blocks<'a> {
    stream: Stream<'a>,
    block_bytes: usize,
    /// The least data that the last block has.
    end_bytes: usize,
    skips_bad_rows: bool,
    /// Read, but not yet handed out.
    pending: Vec<u8>,
    at_end: bool,
    lines_before: u64,
}

impl<'a> Blocks<'a> {
    pub fn new(stream: Stream<'a>, block_bytes: usize, skips_bad_rows: bool) -> Self {
        let (pending, end_bytes) = (Vec::new(), MIN_END_BYTES);
        Self {
            stream,
            block_bytes,
            end_bytes,
            skips_bad_rows,
            pending,
            at_end: false,
            lines_before: 0,
        }
    }

    /// The first few lines, which stay in the stream.
    pub fn preview(&mut self) -> Result<Cow<'_, str>> {
        const WANTED_LINES: u64 = 8;
        let mut head = Vec::new();
        while !self.at_end && head.len() <= MAX_LINE_BYTES && count_lines(&head) < WANTED_LINES {
            self.read_more(&mut head, BLOCK_BYTES)?;
        }
        let end = if self.at_end { Some(head.len()) } else { after_last_line(&head) };
        let end = end.ok_or_else(|| self.line_too_long())?;
        self.pending = head;
        Ok(text_of(&self.pending[..end], 0, self.skips_bad_rows)?.0)
    }

    /// Drops the first lines of the preview.
    pub fn skip(&mut self, lines: u64) {
        let bytes = &self.pending;
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        let start = [0].into_iter().chain(ends.map(|at| at + 1)).nth(lines as usize);
        self.pending.drain(..start.unwrap_or(self.pending.len()));
        self.lines_before += lines;
    }

    /// Makes the blocks at least this long.
    pub fn hold_at_least(&mut self, bytes: usize) {
        self.block_bytes = self.block_bytes.max(bytes);
    }

    /// Gives the last block room for enough rows of about this length.
    pub fn end_with_rows_of(&mut self, row_bytes: usize) {
        self.end_bytes = (END_ROWS * row_bytes).clamp(MIN_END_BYTES, MAX_END_BYTES);
        self.hold_at_least(self.end_bytes);
    }

    fn read_more(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<()> {
        let room = (MAX_LINE_BYTES + 1).saturating_sub(buffer.len());
        let wanted = wanted.max(buffer.len()).min(room).max(1);
        buffer.reserve(wanted);
        self.at_end = self.stream.by_ref().take(wanted as u64).read_to_end(buffer)? < wanted;
        Ok(())
    }

    fn next(&mut self, cut: &impl Fn(&[u8]) -> Option<usize>) -> Result<Option<Block>> {
        let mut bytes = std::mem::take(&mut self.pending);
        // The reach doubles, so that a long line is scanned only a few times.
        let mut reach = self.block_bytes;
        let end = loop {
            if !self.at_end && bytes.len() < reach + self.end_bytes {
                self.read_more(&mut bytes, reach)?;
            }
            if self.at_end && bytes.len() < reach + self.end_bytes {
                break bytes.len();
            }
            let filled = bytes.iter().rposition(u8::is_ascii_alphanumeric).unwrap_or(0);
            if let Some(end) = cut(&bytes[..filled.saturating_sub(self.end_bytes).min(reach)]) {
                break end;
            }
            if reach > MAX_LINE_BYTES {
                // A stray quote can hide every line end after it.
                let past_quote = || after_last_line(&bytes).filter(|_| self.skips_bad_rows);
                break cut(&bytes).or_else(past_quote).ok_or_else(|| self.line_too_long())?;
            }
            reach *= 2;
        };
        self.pending = bytes.split_off(end);
        let (lines_before, n_lines) = (self.lines_before, count_lines(&bytes));
        self.lines_before += n_lines;
        let is_last = self.at_end && self.pending.is_empty();
        Ok((end > 0).then_some(Block { bytes, lines_before, n_lines, is_last }))
    }

    /// The blocks. `cut` finds the end of the last whole record.
    pub fn cut_by(
        mut self,
        cut: impl Fn(&[u8]) -> Option<usize>,
    ) -> impl Iterator<Item = Result<Block>> {
        std::iter::from_fn(move || self.next(&cut).transpose())
    }

    fn line_too_long(&self) -> Error {
        let limit = MAX_LINE_BYTES >> 20;
        Error::new(format!(
            "this record is longer than the limit of {limit} MiB; look for a quote that is never closed"
        ))
        .at(Place::Line(self.lines_before + 1))
    }
}
