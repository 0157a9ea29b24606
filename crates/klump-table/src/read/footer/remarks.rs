//! Remarks below a table. None of their lines can be a record, and the first must stand out from the
//! rows above, by its wording or by a gap. A file that was cut off also ends in a short line, but
//! that one does not stand out, and so stays an error.

use super::summary::{TOTALS, is_labelled};
use super::{MIN_ROWS, filled};
use crate::read::fields::Fields;
use crate::read::layout::{is_value, is_word};
use crate::spelling::{category_key, counted, quoted};
use crate::table::Lines;
use crate::{Cell, Cells, Column, Place, Table};

/// The most lines of remarks.
const MAX_LINES: usize = 20;
/// The last rows of data, which show what each column holds.
const WITNESS_ROWS: usize = 100;

/// Words that open a remark when a colon follows.
const HEADINGS: &str =
    "source|sources|data source|note|notes|quelle|fuente|fonte|注|备注|来源|数据来源|资料来源";
/// Words that open one by themselves.
const LEGENDS: &str = "legend|footnotes|special value|special values|available flags";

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
        let heading = key.split(':').next().unwrap_or_default().trim();
        let is_one_of = |list: &str| list.split('|').any(|known| known == heading);
        let mut words = key.trim_matches(['(', ')']).split(' ');
        let is_count = words.next().is_some_and(|n| n.replace(',', "").parse::<u64>().is_ok())
            && matches!(words.next(), Some("rows" | "row" | "records" | "row(s)"));
        if is_count
            || is_labelled(text, &TOTALS)
            || is_one_of(LEGENDS)
            || (is_one_of(HEADINGS) && key.contains(':'))
            || ["# ", "* ", "©", "```"].iter().any(|mark| key.starts_with(mark))
        {
            Self::Remark
        } else if key.contains(": ") || key.split(' ').filter(|w| is_spelled(w)).count() >= 4 {
            Self::Prose
        } else {
            Self::Value
        }
    }
}

fn is_spelled(word: &str) -> bool {
    word.contains(char::is_alphabetic)
}

/// A line that is not blank, at the end of a table.
struct Line {
    number: u64,
    /// Its filled cells, with the positions of their columns.
    cells: Vec<(usize, String)>,
    /// Whether it was read as a row. If not, it is either a remark or an error.
    is_row: bool,
}

/// What a column holds above a line.
#[derive(PartialEq)]
enum Holds {
    Values,
    Labels,
    Prose,
    Nothing,
}

/// The rows above a line.
struct Above<'a> {
    columns: &'a [&'a Cells],
    lines: &'a Lines,
    n_rows: usize,
}

impl Above<'_> {
    fn holds(&self, column: usize) -> Holds {
        let Some(cells) = self.columns.get(column) else { return Holds::Nothing };
        let witnesses = self.n_rows.saturating_sub(WITNESS_ROWS)..self.n_rows;
        let texts: Vec<_> = witnesses.map(|row| cells.get(row).text()).collect();
        let words = || texts.iter().filter(|text| is_word(text));
        if texts.iter().filter(|text| is_value(text)).count() > words().count() {
            Holds::Values
        } else if words().any(|text| Wording::of(text) > Wording::Value) {
            Holds::Prose
        } else if words().next().is_some() {
            Holds::Labels
        } else {
            Holds::Nothing
        }
    }

    /// The rows that are not blank, from the last, with how many cells each has.
    fn filled_rows(&self) -> impl Iterator<Item = (usize, usize)> {
        let n_filled = |row| self.columns.iter().filter(|c| c.get(row) != Cell::Empty).count();
        (0..self.n_rows).rev().map(move |row| (row, n_filled(row))).filter(|&(_, n)| n > 0)
    }

    /// Whether `line` has nothing that a record would have.
    fn is_no_record(&self, line: &Line) -> bool {
        let is_misplaced = |(column, text): &(usize, String)| {
            is_word(text) && self.holds(*column) == Holds::Values
        };
        match &line.cells[..] {
            [(_, first), ..] if !line.is_row && Wording::of(first) == Wording::Remark => true,
            [(_, only)] => {
                Wording::of(only) > Wording::Value || (is_word(only) && is_spelled(only))
            }
            cells => {
                !cells.iter().any(|(_, text)| is_value(text)) && cells.iter().any(is_misplaced)
            }
        }
    }

    /// Whether a blank line stands above `line`, in a table of values whose own rows have none between them.
    fn is_set_off(&self, line: &Line) -> bool {
        let mut numbers = self.filled_rows().map(|(row, _)| self.lines.of(row));
        let (Some(last), Some(before)) = (numbers.next(), numbers.next()) else { return false };
        line.number > last + 1
            && last == before + 1
            && (0..self.columns.len()).any(|column| self.holds(column) == Holds::Values)
    }

    /// Whether `line`, which is no record, is so unlike the rows that remarks start with it.
    fn stands_out(&self, line: &Line) -> bool {
        let (column, text) = &line.cells[0];
        let (holds, is_alone) = (self.holds(*column), line.cells.len() == 1);
        // Where the data has rows of one text too, as a list of titles does, this is one more.
        let is_one_more = line.is_row
            && holds != Holds::Values
            && self.filled_rows().next().is_none_or(|(_, n_filled)| n_filled == 1);
        let explains_sign =
            matches!(line.cells[..], [(0, _), (1, _)]) && !text.contains(char::is_alphanumeric);
        match Wording::of(text) {
            _ if is_one_more || self.n_rows < MIN_ROWS => false,
            // Below prose, only several empty cells beside it tell a remark from one more document.
            Wording::Remark => holds != Holds::Prose || !line.is_row || self.columns.len() > 2,
            _ if holds == Holds::Prose => false,
            // Among labels, a whole row of prose may be a long name whose other cells are empty.
            Wording::Prose if is_alone && (holds != Holds::Labels || !line.is_row) => true,
            _ => explains_sign || self.is_set_off(line),
        }
    }
}

fn note(place: Place, lines: &[Line]) -> String {
    let (count, first) = (counted(lines.len(), "line"), quoted(&lines[0].cells[0].1));
    format!("skipped {count} below the table, from {place} ({first})")
}

/// The first of the last rows of `table` that are remarks, and the note about them.
pub(super) fn find(table: &Table) -> Option<(usize, String)> {
    let columns: Vec<&Cells> = table.columns.iter().filter_map(Column::cells).collect();
    let above = |n_rows| Above { columns: &columns, lines: &table.lines, n_rows };
    let candidate = |row: usize| {
        // An ordinary table ends here, at the first number of its last row.
        let texts = filled(table, row).map(|(column, cell)| match cell {
            Cell::Text(text) => Some((column, text.to_owned())),
            _ => None,
        });
        let cells: Vec<_> = texts.collect::<Option<_>>()?;
        let line = Line { number: table.lines.of(row), cells, is_row: true };
        above(row).is_no_record(&line).then_some((row, line))
    };
    let rows = (0..table.n_rows()).rev().filter(|&row| !table.is_blank(row));
    let (mut rows, mut lines): (Vec<_>, Vec<_>) = rows.map_while(candidate).take(MAX_LINES).unzip();
    rows.reverse();
    lines.reverse();
    let first = (0..rows.len()).find(|&at| above(rows[at]).stands_out(&lines[at]))?;
    Some((rows[first], note(table.place(rows[first]), &lines[first..])))
}

/// The note about `rest`, the end of a text from line `number` on, if it is remarks that do not fit
/// the table's width. `columns` and `lines` are those of the rows so far.
pub(in crate::read) fn loose_remarks(
    rest: &str,
    delimiter: u8,
    number: u64,
    columns: &[Cells],
    lines: &Lines,
) -> Option<String> {
    let (n_rows, columns) = (columns.first()?.len(), columns.iter().collect::<Vec<_>>());
    let above = Above { columns: &columns, lines, n_rows };
    // Spaces separate the words of a remark, not its fields.
    let mut fields = Fields::new(rest, if delimiter == b' ' { b'\t' } else { delimiter });
    let mut remarks = Vec::new();
    while !fields.is_done() {
        let mut line = Line { number: number + fields.lines, cells: Vec::new(), is_row: false };
        for column in 0.. {
            let text = fields.text().ok()?.trim().to_owned();
            line.cells.extend((!text.is_empty()).then_some((column, text)));
            if !fields.advance() {
                break;
            }
        }
        if !line.cells.is_empty() {
            (remarks.len() < MAX_LINES && above.is_no_record(&line)).then(|| remarks.push(line))?;
        }
    }
    above.stands_out(remarks.first()?).then(|| note(Place::Line(remarks[0].number), &remarks))
}
