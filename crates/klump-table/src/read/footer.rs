//! What people put below a table: totals, averages, and remarks such as a source or a count of rows.
//!
//! A file that was cut off also ends in a short line, and must stay an error. So a line counts as a
//! remark only if it is worded like one.

use super::fields::Fields;
use super::layout::TOTALS;
use crate::spelling::{category_key, counted, quoted};
use crate::table::Original;
use crate::{Cell, Cells, Column, Content, Place, Table};

/// The most lines of a footer.
const MAX_LINES: usize = 20;
/// A table keeps at least this many rows.
const MIN_ROWS: usize = 2;
/// The last rows of data, which show whether a column holds prose of its own.
const WITNESS_ROWS: usize = 100;

const AVERAGES: [&str; 7] = ["average", "avg", "mean", "mittelwert", "moyenne", "平均", "平均值"];
/// Words that open a remark when a colon follows.
const HEADINGS: [&str; 13] = [
    "source",
    "sources",
    "data source",
    "note",
    "notes",
    "quelle",
    "fuente",
    "fonte",
    "注",
    "备注",
    "来源",
    "数据来源",
    "资料来源",
];

/// How surely a text is a remark and no value.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Wording {
    Value,
    Prose,
    Remark,
}

impl Wording {
    fn of(text: &str) -> Self {
        let key = category_key(text);
        let heading = key.split_once(':').map(|(heading, _)| heading.trim());
        let mut words = key.trim_matches(['(', ')']).split(' ');
        let is_count = words.next().is_some_and(|n| n.replace(',', "").parse::<u64>().is_ok())
            && matches!(words.next(), Some("rows" | "row" | "records" | "row(s)"));
        if is_count
            || is_labelled(text, &TOTALS)
            || heading.is_some_and(|heading| HEADINGS.contains(&heading))
            || ["# ", "* ", "©", "```"].iter().any(|mark| key.starts_with(mark))
        {
            Self::Remark
        } else if key.contains(": ") || key.split(' ').filter(|w| is_spelled(w)).count() >= 4 {
            Self::Prose
        } else {
            Self::Value
        }
    }

    /// What a text must reach to stand out below the first `n_rows` of `cells`.
    fn needed_below(cells: &Cells, n_rows: usize) -> Self {
        let is_prose =
            |row| matches!(cells.get(row), Cell::Text(text) if Self::of(text) > Self::Value);
        let has_prose = (n_rows.saturating_sub(WITNESS_ROWS)..n_rows).any(is_prose);
        if has_prose { Self::Remark } else { Self::Prose }
    }
}

fn is_spelled(word: &str) -> bool {
    word.contains(char::is_alphabetic)
}

/// Whether `text` is one of `labels`, perhaps with a count, as in `Total (344 rows)`.
fn is_labelled(text: &str, labels: &[&str]) -> bool {
    let key = category_key(text);
    let (label, rest) = key.split_once([':', '(']).unwrap_or((&key, ""));
    labels.contains(&label.trim()) && rest.trim().chars().next().is_none_or(|c| c.is_ascii_digit())
}

fn remarks_note(place: Place, first: &str, n_lines: usize) -> String {
    let lines = counted(n_lines, "line");
    format!("skipped {lines} below the table, from {place} ({})", quoted(first))
}

/// The note about `rest`, the end of a text from `line` on, if it is remarks that do not fit the
/// table's width. `above` are the `n_rows` cells of the first column so far.
pub(super) fn loose_remarks(
    rest: &str,
    delimiter: u8,
    line: u64,
    above: &Cells,
    n_rows: usize,
) -> Option<String> {
    // Spaces separate the words of a remark, not its fields.
    let mut fields = Fields::new(rest, if delimiter == b' ' { b'\t' } else { delimiter });
    let (mut first, mut n_lines) = (None, 0);
    while !fields.is_done() {
        let (start, mut is_alone) = (fields.text().ok()?, true);
        while fields.advance() {
            is_alone &= fields.text().ok()?.trim().is_empty();
        }
        let start = start.trim();
        if start.is_empty() && is_alone {
            continue;
        }
        let wording = Wording::of(start);
        // With further fields, anything less may be a broken record, or a sound one after it.
        let fits = match first {
            _ if wording == Wording::Remark => true,
            None => is_alone && wording >= Wording::needed_below(above, n_rows),
            Some(_) => is_alone && is_spelled(start),
        };
        n_lines += 1;
        if !fits || n_lines > MAX_LINES {
            return None;
        }
        first.get_or_insert_with(|| start.to_owned());
    }
    first
        .filter(|_| n_rows >= MIN_ROWS)
        .map(|first| remarks_note(Place::Line(line), &first, n_lines))
}

/// Removes the blank rows, remarks, totals and averages that end a table, with a note for each.
/// Only a table that `is_whole` can show that a row holds its sums.
pub(super) fn remove(table: &mut Table, is_whole: bool) {
    let n_notes = table.notes.len();
    loop {
        let last = (0..table.n_rows()).rfind(|&row| !table.is_blank(row));
        truncate(table, last.map_or(0, |last| last + 1));
        let Some((first, note)) = remarks(table).or_else(|| summary(table, is_whole)) else {
            return;
        };
        table.notes.insert(n_notes, note);
        truncate(table, first);
    }
}

/// The filled cells of a row, with their columns.
fn filled(table: &Table, row: usize) -> impl Iterator<Item = (&Cells, Cell<'_>)> {
    let columns = table.columns.iter().filter_map(Column::cells);
    columns.map(move |cells| (cells, cells.get(row))).filter(|(_, cell)| *cell != Cell::Empty)
}

/// The first of the last rows that hold nothing but a remark, and the note about them.
fn remarks(table: &Table) -> Option<(usize, String)> {
    let lone = |row: usize| {
        let mut cells = filled(table, row);
        match (cells.next()?, cells.next()) {
            ((cells, Cell::Text(text)), None) if Wording::of(text) > Wording::Value => {
                Some((row, cells, text))
            }
            _ => None,
        }
    };
    let rows = (MIN_ROWS..table.n_rows()).rev().filter(|&row| !table.is_blank(row));
    let mut remarks: Vec<_> = rows.map_while(lone).take(MAX_LINES).collect();
    // In a column of text, mere prose may be a record whose other cells are empty.
    let opens = |&(row, cells, text): &(usize, &Cells, &str)| {
        let mut above = (row.saturating_sub(WITNESS_ROWS)..row).map(|row| cells.get(row));
        Wording::of(text) == Wording::Remark || !above.any(|cell| matches!(cell, Cell::Text(_)))
    };
    remarks.truncate(remarks.iter().rposition(opens)? + 1);
    let &(first, cells, text) = remarks.last()?;
    // Where the data has rows of one text too, as a list of titles does, this is one more.
    let above = (0..first).rfind(|&row| !table.is_blank(row))?;
    if filled(table, above).count() == 1 && matches!(cells.get(above), Cell::Text(_)) {
        return None;
    }
    // Below prose, only several empty cells beside it tell a remark from one more document.
    let needed = Wording::needed_below(cells, first);
    let stands_out =
        needed == Wording::Prose || (Wording::of(text) >= needed && table.columns.len() > 2);
    stands_out.then(|| (first, remarks_note(table.place(first), text, remarks.len())))
}

/// The last row and the note about it, if it is a total or an average.
fn summary(table: &Table, is_whole: bool) -> Option<(usize, String)> {
    let last = table.n_rows().checked_sub(1).filter(|&last| last >= MIN_ROWS)?;
    let calls_itself = |row: usize, labels: &[&str]| match filled(table, row).next() {
        // A label that other rows share is a category.
        Some((cells, cell @ Cell::Text(text))) => {
            is_labelled(text, labels) && cells.iter().filter(|&other| other == cell).count() == 1
        }
        _ => false,
    };
    let kind = if calls_itself(last, &TOTALS) || is_whole && adds_up(table, last) {
        "a total"
    } else if calls_itself(last, &AVERAGES)
        && (calls_itself(last - 1, &TOTALS) || averages(table, last))
    {
        "an average"
    } else {
        return None;
    };
    Some((last, format!("{} is {kind} and is left out", table.place(last))))
}

/// For each number in `row`, the numbers above it.
fn numbers(
    table: &Table,
    row: usize,
) -> impl Iterator<Item = (f64, impl Iterator<Item = f64> + Clone)> {
    let numbered = filled(table, row).filter(|(_, cell)| matches!(cell, Cell::Number(_)));
    numbered.map(move |(cells, _)| {
        (cells.numbers()[row], cells.numbers()[..row].iter().copied().filter(|x| !x.is_nan()))
    })
}

/// Whether most of a row's numbers are the sums of their columns, whatever it calls itself.
fn adds_up(table: &Table, row: usize) -> bool {
    /// Among fewer numbers, one may be the sum of the others by chance.
    const ENOUGH: usize = 8;
    let n_numbers = numbers(table, row).count();
    // A row without a label or a gap is a record. An ordinary one fails within a few cells.
    let is_sum =
        numbers(table, row).filter(|_| n_numbers < table.columns.len()).filter(|(last, above)| {
            above.clone().all(|x| 2.0 * x.abs() < last.abs())
                && *last != 0.0
                && (above.clone().sum::<f64>() - last).abs() <= 1e-4 * last.abs()
        });
    let addends: Vec<usize> =
        is_sum.map(|(_, above)| above.filter(|&x| x != 0.0).count()).collect();
    addends.iter().sum::<usize>() >= ENOUGH && 2 * addends.len() > n_numbers
}

/// Whether most of a row's numbers are the means of their columns. "Average" is a rating too.
fn averages(table: &Table, row: usize) -> bool {
    let is_mean = numbers(table, row).filter(|(last, above)| {
        let mean = above.clone().sum::<f64>() / above.clone().count() as f64;
        (mean - last).abs() <= 0.01 * last.abs()
    });
    2 * is_mean.count() > numbers(table, row).count()
}

fn truncate(table: &mut Table, n_rows: usize) {
    for column in &mut table.columns {
        if let Content::Cells(cells) = &mut column.content {
            cells.resize(n_rows);
        }
        if let Some(Original::Spelled(strings)) = &mut column.original {
            strings.truncate(n_rows);
        }
    }
}
