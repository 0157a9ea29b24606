//! Results as CSV or JSON Lines.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::Output;
use super::values::Values;
use crate::spelling::number::Written;
use crate::typed::{Kind, push_json};

/// Rows are formatted in parallel in runs of this many.
const RUN_ROWS: usize = 4096;

fn write_rows(
    out: &mut dyn Write,
    n_rows: usize,
    format_rows: impl Fn(Range<usize>, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let starts: Vec<usize> = (0..n_rows).step_by(RUN_ROWS).collect();
    let format_run = |&start: &usize| {
        let mut text = Vec::new();
        format_rows(start..n_rows.min(start + RUN_ROWS), &mut text);
        text
    };
    for wave in starts.chunks(8 * rayon::current_num_threads()) {
        wave.par_iter()
            .map(format_run)
            .collect::<Vec<_>>()
            .iter()
            .try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}

/// Some rows of a column to write.
enum Run<'a> {
    Input(Values<'a>),
    Integers(&'a [i32]),
    Numbers(&'a [f64]),
    Flags(&'a [bool]),
    Texts(&'a [Option<&'a str>]),
}

impl<'a> Run<'a> {
    fn of(output: Output<'a>, kind: Kind, rows: &Range<usize>) -> Self {
        match output {
            Output::Input(column) => Self::Input(Values::of(column, kind, rows.clone())),
            Output::Integers(integers) => Self::Integers(integers),
            Output::Numbers(numbers) => Self::Numbers(numbers),
            Output::Flags(flags) => Self::Flags(flags),
            Output::Texts(texts) => Self::Texts(texts),
        }
    }
}

/// Returns how many cells got an apostrophe.
///
/// A row of labels takes 25 ns here and 49 ns through `csv::Writer`, which also cannot quote for
/// several separators at once.
pub(super) fn write_delimited(
    out: &mut dyn Write,
    delimiter: u8,
    with_header: bool,
    n_rows: usize,
    columns: &[(String, Output)],
) -> io::Result<usize> {
    let end = |at: usize| if at + 1 == columns.len() { b'\n' } else { delimiter };
    let (mut header, mut in_header) = (Vec::new(), 0);
    for (at, (name, _)) in columns.iter().enumerate().filter(|_| with_header) {
        in_header += usize::from(push_field(&mut header, name, delimiter));
        header.push(end(at));
    }
    out.write_all(&header)?;
    let n_marked = AtomicUsize::new(in_header);
    write_rows(out, n_rows, |rows, text| {
        let runs: Vec<_> = columns.iter().map(|c| Run::of(c.1, Kind::Text, &rows)).collect();
        let mut in_run = 0;
        for row in rows {
            for (at, run) in runs.iter().enumerate() {
                match run {
                    Run::Input(values) => {
                        in_run += usize::from(push_field(text, &values.get(row).text, delimiter))
                    }
                    Run::Integers(integers) => push_json(text, &integers[row]),
                    Run::Texts(texts) => {
                        in_run += usize::from(push_field(text, texts[row].unwrap_or(""), delimiter))
                    }
                    Run::Numbers(numbers) if numbers[row].is_nan() => {}
                    Run::Numbers(numbers) => push_json(text, &numbers[row]),
                    Run::Flags(flags) => push_json(text, &flags[row]),
                }
                text.push(end(at));
            }
        }
        n_marked.fetch_add(in_run, Relaxed);
    })?;
    Ok(n_marked.into_inner())
}

/// A spreadsheet would run a field such as `=HYPERLINK(...)`; an apostrophe before it makes it text.
/// Returns whether it got one.
pub(crate) fn push_field(text: &mut Vec<u8>, field: &str, delimiter: u8) -> bool {
    let is_number = || {
        crate::spelling::number::plain(field).is_some()
            || Written::parse(field).is_some_and(|n| !n.unit.contains(char::is_alphabetic))
    };
    let start = field.trim_start_matches([' ', '\n']);
    let is_formula =
        start.len() > 1 && start.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number();
    // Other separators are quoted too: a spreadsheet set to another country splits on them.
    let needs_quotes = field.bytes().any(|byte| {
        matches!(byte, b'"' | b'\n' | b'\r' | b',' | b';' | b'\t') || byte == delimiter
    });
    text.extend(needs_quotes.then_some(b'"'));
    text.extend(is_formula.then_some(b'\''));
    if needs_quotes {
        let start = text.len();
        text.resize(start + 2 * field.len(), 0);
        let (.., len) = csv_core::quote(field.as_bytes(), &mut text[start..], b'"', b'"', true);
        text.truncate(start + len);
        text.push(b'"');
    } else {
        text.extend_from_slice(field.as_bytes());
    }
    is_formula
}

pub(super) fn write_json_lines(
    out: &mut dyn Write,
    n_rows: usize,
    columns: &[(String, Output)],
) -> io::Result<()> {
    let kind = |(_, output): &(String, Output)| match output {
        Output::Input(column) => column.kind_in_file(),
        _ => Kind::Other,
    };
    let kinds: Vec<Kind> = columns.iter().map(kind).collect();
    write_rows(out, n_rows, |rows, text| {
        let runs = columns.iter().zip(&kinds);
        let runs: Vec<_> =
            runs.map(|((name, c), &kind)| (name, Run::of(*c, kind, &rows))).collect();
        for row in rows {
            for (at, (name, run)) in runs.iter().enumerate() {
                text.push(if at == 0 { b'{' } else { b',' });
                push_json(text, name);
                text.push(b':');
                match run {
                    Run::Input(values) => values.get(row).push_json(text),
                    Run::Texts(texts) => push_json(text, &texts[row]),
                    Run::Integers(integers) => push_json(text, &integers[row]),
                    Run::Numbers(numbers) => push_json(text, &numbers[row]),
                    Run::Flags(flags) => push_json(text, &flags[row]),
                }
            }
            text.extend_from_slice(b"}\n");
        }
    })
}
