//! Cuts a text stream into blocks of whole records, which can be parsed in any order.

use std::io::Read;

use klump::for_caller;

use super::Stream;
use crate::limits::MAX_LINE_BYTES;
use crate::{Error, Place, Result};

/// Small enough that the text is parsed while it is still in the cache.
pub(super) const BLOCK_BYTES: usize = 256 << 10;
/// The last block has about this many rows or more, so that a footer is judged with the same rows
/// above it whatever the size of a block.
const END_ROWS: usize = 160;
const MIN_END_BYTES: usize = 4 << 10;
const MAX_END_BYTES: usize = 256 << 10;
/// Stands for a byte that is not UTF-8, and marks its row as bad.
pub(super) const SUBSTITUTE: u8 = 0x1a;

/// The position just past the last line end in `bytes`. A final `\r` may be half of one, and does not count.
pub(super) fn after_last_line(bytes: &[u8]) -> Option<usize> {
    memchr::memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes)).map(|at| at + 1)
}

pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    let lone_returns =
        memchr::memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

pub(super) fn not_text() -> Error {
    Error::new(for_caller(
        "this is not UTF-8 text; name its encoding with `encoding`, such as windows-1252, gbk or utf-16le",
    ))
}

/// `bytes` as text, or an error that names the line.
pub(super) fn as_text(bytes: &[u8]) -> Result<&str> {
    let error = |at: usize| not_text().at(Place::Line(count_lines(&bytes[..at]) + 1));
    // UTF-16 without a byte-order mark is valid UTF-8, but every other byte is zero.
    if let [0, _, 0, ..] | [_, 0, _, 0, ..] = bytes {
        return Err(error(0));
    }
    simdutf8::compat::from_utf8(bytes).map_err(|invalid| error(invalid.valid_up_to()))
}

/// Replaces every byte that is not UTF-8 by [`SUBSTITUTE`].
fn mark_invalid(mut bytes: &mut [u8]) {
    while let Err(invalid) = simdutf8::compat::from_utf8(bytes) {
        bytes = &mut bytes[invalid.valid_up_to()..];
        bytes[0] = SUBSTITUTE;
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

    pub fn text(&mut self, skips_bad_rows: bool) -> Result<&str> {
        if skips_bad_rows {
            mark_invalid(&mut self.bytes);
        }
        as_text(&self.bytes).map_err(|error| error.after_lines(self.lines_before))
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
    pub fn preview(&mut self) -> Result<&str> {
        const WANTED_LINES: u64 = 8;
        let mut head = Vec::new();
        while !self.at_end && head.len() <= MAX_LINE_BYTES && count_lines(&head) < WANTED_LINES {
            self.read_more(&mut head, BLOCK_BYTES)?;
        }
        let end = if self.at_end { Some(head.len()) } else { after_last_line(&head) };
        let end = end.ok_or_else(|| self.line_too_long())?;
        self.pending = head;
        if self.skips_bad_rows {
            mark_invalid(&mut self.pending[..end]);
        }
        as_text(&self.pending[..end])
    }

    /// Drops the first lines of the preview.
    pub fn skip(&mut self, bytes: usize, lines: u64) {
        self.pending.drain(..bytes);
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
