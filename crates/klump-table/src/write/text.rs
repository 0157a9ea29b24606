//! Results as CSV or JSON Lines.

use std::io::{self, Write};

use rayon::prelude::*;

use super::{Kind, Output};
use crate::Cell;
use crate::spelling::number::Written;

/// Rows are formatted in parallel in runs of this many.
const RUN_ROWS: usize = 4096;

fn write_rows(
    out: &mut dyn Write,
    n_rows: usize,
    format_row: impl Fn(usize, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let starts: Vec<usize> = (0..n_rows).step_by(RUN_ROWS).collect();
    let format_run = |&start: &usize| {
        let mut text = Vec::new();
        (start..n_rows.min(start + RUN_ROWS)).for_each(|row| format_row(row, &mut text));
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

pub(crate) fn push_json(text: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(text, value).expect("a scalar can always be written to memory");
}

pub(super) fn write_delimited(
    out: &mut dyn Write,
    delimiter: u8,
    with_header: bool,
    n_rows: usize,
    columns: &[(String, Output)],
) -> io::Result<()> {
    let end = |at: usize| if at + 1 == columns.len() { b'\n' } else { delimiter };
    let mut header = Vec::new();
    for (at, (name, _)) in columns.iter().enumerate().filter(|_| with_header) {
        push_field(&mut header, name, delimiter);
        header.push(end(at));
    }
    out.write_all(&header)?;
    write_rows(out, n_rows, |row, text| {
        for (at, (_, values)) in columns.iter().enumerate() {
            match values {
                Output::Input(column) => push_field(text, &column.text(row), delimiter),
                Output::Integers(integers) => push_json(text, &integers[row]),
                Output::Numbers(numbers) if numbers[row].is_nan() => {}
                Output::Numbers(numbers) => push_json(text, &numbers[row]),
                Output::Flags(flags) => push_json(text, &flags[row]),
            }
            text.push(end(at));
        }
    })
}

/// A spreadsheet would run a field such as `=HYPERLINK(...)`; an apostrophe before it makes it text.
pub(crate) fn push_field(text: &mut Vec<u8>, field: &str, delimiter: u8) {
    let is_number = || {
        crate::spelling::number::plain(field).is_some()
            || Written::parse(field).is_some_and(|n| !n.unit.contains(char::is_alphabetic))
    };
    let is_formula =
        field.len() > 1 && field.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number();
    // Other separators are quoted too: a spreadsheet set to another country splits on them.
    let needs_quotes = field.bytes().any(|byte| {
        matches!(byte, b'"' | b'\n' | b'\r' | b',' | b';' | b'\t') || byte == delimiter
    });
    text.extend(needs_quotes.then_some(b'"'));
    text.extend(is_formula.then_some(b'\''));
    if needs_quotes {
        text.extend_from_slice(field.replace('"', "\"\"").as_bytes());
        text.push(b'"');
    } else {
        text.extend_from_slice(field.as_bytes());
    }
}

pub(super) fn write_json_lines(
    out: &mut dyn Write,
    n_rows: usize,
    columns: &[(String, Output)],
) -> io::Result<()> {
    let is_numeric = |(_, values): &(String, Output)| matches!(values, Output::Input(column) if Kind::of_column(column) != Kind::Text);
    let is_numeric: Vec<bool> = columns.iter().map(is_numeric).collect();
    write_rows(out, n_rows, |row, text| {
        for (at, (name, values)) in columns.iter().enumerate() {
            text.push(if at == 0 { b'{' } else { b',' });
            push_json(text, name);
            text.push(b':');
            match values {
                Output::Input(column) => match column.cells().map(|cells| cells.get(row)) {
                    Some(Cell::Empty) => text.extend_from_slice(b"null"),
                    // JSON has no infinity.
                    Some(Cell::Number(number)) if number.is_infinite() => {
                        push_json(text, &column.text(row))
                    }
                    Some(cell) if is_numeric[at] => text.extend_from_slice(cell.text().as_bytes()),
                    Some(_) => push_json(text, &column.text(row)),
                    None => text.extend_from_slice(column.text(row).as_bytes()),
                },
                Output::Integers(integers) => push_json(text, &integers[row]),
                Output::Numbers(numbers) => push_json(text, &numbers[row]),
                Output::Flags(flags) => push_json(text, &flags[row]),
            }
        }
        text.extend_from_slice(b"}\n");
    })
}
