//! What a line of JSON may look like.

use std::borrow::Cow;

use serde_json::value::RawValue;

/// What Python writes for the numbers that JSON lacks, and JSON that means the same here.
const NON_FINITE: [(&str, &str); 3] =
    [("NaN", "null"), ("Infinity", "\"Infinity\""), ("-Infinity", "\"-Infinity\"")];

/// Whether a line, which may be cut short, starts an object or an array. The header `[id],[name]` does not.
pub(super) fn starts_json(line: &str) -> bool {
    let Some(rest) = line.strip_prefix('[').map(str::trim_start) else {
        return line.starts_with('{');
    };
    let first_item = rest.split([',', ']']).next().unwrap_or(rest).trim_end();
    rest.is_empty()
        || rest.starts_with(|c: char| c.is_ascii_digit() || "{[\"-".contains(c))
        || ["null", "true", "false", "NaN", "Infinity"].contains(&first_item)
}

/// The items of an array, not yet parsed.
pub(super) fn items(line: &str) -> serde_json::Result<Vec<&RawValue>> {
    serde_json::from_str(line)
}

/// A line with standard JSON in place of `NaN` and `Infinity`.
#[inline]
pub(super) fn standardised(line: &str) -> Cow<'_, str> {
    let bytes = line.as_bytes();
    let word_at =
        |at: usize| NON_FINITE.iter().find(|(word, _)| bytes[at..].starts_with(word.as_bytes()));
    if !memchr::memchr2_iter(b'N', b'I', bytes).any(|at| word_at(at).is_some()) {
        return line.into();
    }
    let (mut json, mut copied, mut at, mut in_string) = (String::new(), 0, 0, false);
    while let Some(&byte) = bytes.get(at) {
        in_string ^= byte == b'"';
        if !in_string && let Some((word, standard)) = word_at(at) {
            json.extend([&line[copied..at], standard]);
            at += word.len();
            copied = at;
        } else {
            at += if byte == b'\\' { 2 } else { 1 };
        }
    }
    (json + &line[copied..]).into()
}
