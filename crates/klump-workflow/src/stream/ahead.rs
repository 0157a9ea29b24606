//! Lines into rows. The thread that reads the input does this ahead of the one that learns.

use std::borrow::Cow;

use klump_table::{Error, Feed, Record};

use super::learner::is_too_large;

/// Stands for a line that was too long to keep. No line goes on after a line end.
pub(super) const OVERLONG: &str = "\n…";
/// The quick way of reading a number looks this far ahead.
const PADDING: &str = "\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n";

/// The rows among the lines of one read. Every other line is left to be read again, in its turn,
/// so that faults are found and told in one place.
#[derive(Default)]
pub(super) struct Rows {
    /// For each line end, where its row starts in `values`.
    starts: Vec<Option<usize>>,
    values: Vec<f64>,
    width: usize,
}

impl Rows {
    pub fn of(bytes: &[u8], feed: &Feed) -> Self {
        let (mut row, mut padded, mut start) = (blank_row(feed), String::new(), None);
        let mut rows = Self { width: row.len(), ..Self::default() };
        for end in line_ends(bytes) {
            // The first line may have begun in an earlier read.
            let line = start.replace(end + 1).map(|start| &bytes[start..=end]);
            let is_row = line.filter(|line| line.len() > 1).is_some_and(|line| {
                padded.clear();
                padded.extend([&text_of(line), PADDING]);
                matches!(read(feed, &padded, &mut row), Ok(Record::Row))
            });
            rows.starts.push(is_row.then_some(rows.values.len()));
            if is_row {
                rows.values.extend_from_slice(&row);
            }
        }
        rows
    }

    pub fn get(&self, line: usize) -> Option<&[f64]> {
        Some(&self.values[(*self.starts.get(line)?)?..][..self.width])
    }
}

pub(super) fn line_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', bytes)
}

pub(super) fn text_of(line: &[u8]) -> Cow<'_, str> {
    let bytes = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// Room for the features, and a weight and a time of one.
pub(super) fn blank_row(feed: &Feed) -> Vec<f64> {
    vec![1.0; feed.n_features() + 2]
}

/// Reads a line into `row`, with values that the core can take.
pub(super) fn read(feed: &Feed, text: &str, row: &mut [f64]) -> klump_table::Result<Record> {
    if text.starts_with(OVERLONG) {
        return Ok(Record::Broken(Error::new("this line is longer than any record")));
    }
    Ok(match feed.read(text, row)? {
        Record::Row if is_too_large(row) => Record::Broken(too_large()),
        record => record,
    })
}

pub(super) fn too_large() -> Error {
    Error::new("a value is outside the supported range of ±1e130")
}
