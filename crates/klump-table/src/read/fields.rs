//! Splits delimited text into fields.
//!
//! The `csv` crate cannot start in the middle of a file, parse a number in place, or allow a space before a quote.
//! The tests hold this splitter to its results.

use std::borrow::Cow;

use super::blocks::{after_last_line, count_lines};
use crate::spelling::number::plain_prefix;
use crate::{Error, Place, Result};

/// A position in text that holds whole records. A space as the delimiter means any run of spaces.
pub(super) struct Fields<'a> {
    text: &'a str,
    delimiter: u8,
    pub at: usize,
    /// Line ends passed so far.
    pub lines: u64,
}

impl<'a> Fields<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        Self { text, delimiter, at: 0, lines: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    fn ends_field(&self, byte: Option<&u8>) -> bool {
        byte.is_none_or(|&byte| (byte == self.delimiter) | (byte == b'\n') | (byte == b'\r'))
    }

    fn skip_spaces(&mut self) {
        self.at += self.rest().iter().take_while(|&&byte| byte == b' ').count();
    }

    /// Takes the next field if it is a plain number that `accept`s its spelling.
    #[inline(always)]
    pub fn number(&mut self, accept: impl FnOnce(&[u8]) -> bool) -> Option<f64> {
        let rest = self.rest();
        let (value, len) = plain_prefix(rest)?;
        (self.ends_field(rest.get(len)) && accept(&rest[..len])).then(|| {
            self.at += len;
            value
        })
    }

    /// Takes the next field, without its quotes.
    pub fn text(&mut self) -> Result<Cow<'a, str>> {
        self.skip_spaces();
        let start = self.at;
        if self.rest().first() == Some(&b'"')
            && is_stray(self.text.as_bytes(), start, self.delimiter) == Some(false)
        {
            let unclosed = || {
                Error::new("a quote opens here and is not closed at the end of a field; remove it or double it")
                    .at(Place::Line(self.lines + 1))
            };
            let close = closing_quote(self.text.as_bytes(), start).ok_or_else(unclosed)?;
            let inner = &self.text[start + 1..close];
            let spaces = self.text[close + 1..]
                .bytes()
                .take_while(|&b| b == b' ' && self.delimiter != b' ')
                .count();
            let lines = count_lines(inner.as_bytes());
            if self.ends_field(self.text.as_bytes().get(close + 1 + spaces)) {
                self.at = close + 1 + spaces;
                self.lines += lines;
                return Ok(if inner.contains('"') {
                    inner.replace("\"\"", "\"").into()
                } else {
                    inner.into()
                });
            }
            // `"Big" Joe` is only text, but two stray quotes on different lines would swallow the rows between.
            if lines > 0 {
                return Err(unclosed());
            }
            self.at = close;
        }
        self.at +=
            memchr::memchr3(self.delimiter, b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
        Ok(self.text[start..self.at].into())
    }

    /// Steps over the rest of the line, whatever its quotes.
    pub fn skip_line(&mut self) {
        self.at += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
        self.advance();
    }

    /// Steps over what follows a field, and returns whether the record has another.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        if self.rest().first() == Some(&self.delimiter) {
            self.at += 1;
            if self.delimiter != b' ' {
                return true;
            }
            self.skip_spaces();
            if !self.ends_field(self.rest().first()) {
                return true;
            }
        }
        self.at += if self.rest().starts_with(b"\r\n") { 2 } else { self.rest().len().min(1) };
        self.lines += 1;
        false
    }
}

fn closing_quote(bytes: &[u8], opening: usize) -> Option<usize> {
    let mut at = opening + 1;
    loop {
        at += memchr::memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// Whether a quote that opens a field is only text. Many programs write TSV without any quoting, and
/// there it would swallow tabs and whole rows: lines that have as many tabs as its own.
/// `None` if `bytes` end before that is certain.
#[inline]
fn is_stray(bytes: &[u8], opening: usize, delimiter: u8) -> Option<bool> {
    const ENOUGH_ROWS: usize = 8;
    if delimiter != b'\t' {
        return Some(false);
    }
    let close = closing_quote(bytes, opening).unwrap_or(bytes.len());
    let span = &bytes[opening..close];
    if close < bytes.len() && (count_lines(span) == 0 || !span.contains(&b'\t')) {
        return Some(false);
    }
    let tabs = |line: &[u8]| memchr::memchr_iter(b'\t', line).count();
    let start = memchr::memrchr2(b'\n', b'\r', &bytes[..opening]).map_or(0, |at| at + 1);
    let (mut end, mut own_tabs, mut is_indented) = (start, None, false);
    for _ in 0..=ENOUGH_ROWS {
        let rest = &bytes[end..];
        let (line, line_end) =
            rest.split_at(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
        if tabs(line) != *own_tabs.get_or_insert(tabs(line).max(1)) {
            return Some(false);
        }
        is_indented |= line.starts_with(b"\t") && bytes[start] != b'\t';
        if let Some(after) = bytes.get(close + 1..end + line.len()) {
            // As quoted text it must make a row too, or the equal counts are chance.
            let is_row = Some(tabs(&bytes[start..opening]) + tabs(after)) == own_tabs;
            return Some(
                after.first().is_some_and(|&byte| byte != b'\t') || (is_row && !is_indented),
            );
        }
        end += line.len() + if line_end.starts_with(b"\r\n") { 2 } else { 1 };
        if end >= bytes.len() {
            break;
        }
    }
    (end < bytes.len()).then_some(true)
}

/// The position just past the last line end outside quotes. `bytes` start at a record.
pub(super) fn after_last_record(bytes: &[u8], delimiter: u8) -> Option<usize> {
    let bytes = &bytes[..after_last_line(bytes)?];
    let mut quoted = Vec::new();
    let mut at = 0;
    while let Some(quote) =
        bytes.get(at..).and_then(|rest| memchr::memchr(b'"', rest)).map(|found| at + found)
    {
        let before = bytes[..quote].iter().rfind(|&&byte| byte != b' ' || delimiter == b' ');
        at = quote + 1;
        if before.is_none_or(|byte| [delimiter, b'\n', b'\r'].contains(byte)) {
            at = match is_stray(bytes, quote, delimiter) {
                Some(true) => continue,
                Some(false) => closing_quote(bytes, quote).unwrap_or(bytes.len()) + 1,
                None => bytes.len() + 1,
            };
            quoted.push(quote..at);
        }
    }
    let mut end = bytes.len();
    for span in quoted.iter().rev() {
        if span.contains(&(end - 1)) {
            end = after_last_line(&bytes[..=span.start])?;
        }
    }
    Some(end)
}
