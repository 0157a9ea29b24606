//! What people put below a table: remarks, such as a source or a legend, and rows that sum it up.

mod remarks;
mod summary;

pub(super) use remarks::loose_remarks;
pub(super) use summary::{TOTALS, Totals};

use crate::table::Original;
use crate::{Cell, Column, Content, Result, Table};

/// A table keeps at least this many rows.
const MIN_ROWS: usize = 2;

/// Gives the totals of a file's rows above one row of a table, which may be only its last block.
pub(super) type TotalsAbove<'a> = &'a dyn Fn(&Table, usize) -> Result<Totals>;

/// Removes the blank rows, remarks, totals and averages that end a table, with a note for each.
pub(super) fn remove(table: &mut Table, totals_above: TotalsAbove) -> Result<()> {
    let n_notes = table.notes.len();
    loop {
        let last = (0..table.n_rows()).rfind(|&row| !table.is_blank(row));
        truncate(table, last.map_or(0, |last| last + 1));
        let footer = match remarks::find(table) {
            None => summary::find(table, totals_above)?,
            remarks => remarks,
        };
        let Some((first, note)) = footer else { return Ok(()) };
        table.notes.insert(n_notes, note);
        truncate(table, first);
    }
}

/// The filled cells of a row, with the positions of their columns.
fn filled(table: &Table, row: usize) -> impl Iterator<Item = (usize, Cell<'_>)> {
    let cells = table.columns.iter().filter_map(Column::cells).map(move |cells| cells.get(row));
    cells.enumerate().filter(|(_, cell)| *cell != Cell::Empty)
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

#[cfg(test)]
mod tests {
    use crate::{ReadOptions, Table};

    const NUMBERS: &str = "name,x,y\na,1,10\nb,2,20\nc,3,30\nd,4,40\ne,5,50\n";
    const LABELS: &str = "name,plan\na,basic\nb,pro\nc,pro\nd,basic\ne,pro\n";
    const PROSE: &str = "text,x\nit is very late,1\nb,2\nc,3\nd,4\ne,5\n";

    /// How many lines of `end` stay as rows below the five of `body`, or `None` for an error.
    fn kept(body: &str, end: &str) -> Option<usize> {
        let text = format!("{body}{end}");
        let table = Table::from_reader("t.csv", text.as_bytes(), &ReadOptions::default());
        table.ok().map(|table| table.n_rows() - 5)
    }

    #[test]
    fn remarks_and_summaries_are_no_rows() {
        for end in [
            "Source: the shop",
            "Source: the shop,,\nConfidential,,",
            "Source: Shop, Inc., 2024, page 3",
            "(5 rows)",
            "All figures are before tax",
            "\nConfidential",
            ",,\nSpecial value,,\n:,not available,",
            "\nSpecial value\n:,not available\n\nAvailable flags:\nb,break in series\np,provisional",
            "Legend,,\ne,estimated,",
            "..,no data,",
            "Total,1,2",
            "Yhteensä,15,150",
            ",15,150",
            "Average,3,30",
            "Total,15,150\nMean,3,30\n\nSource: the shop",
        ] {
            assert_eq!(kept(NUMBERS, end), Some(0), "{end}");
        }
    }

    #[test]
    fn records_that_resemble_a_footer_stay() {
        for (body, end) in [
            (NUMBERS, "f,,"),
            (NUMBERS, "Large blue garden chair,,"),
            (NUMBERS, "f,pending,pending"),
            (NUMBERS, "\nf,6,60"),
            (NUMBERS, "\nf,:,:"),
            (NUMBERS, "Total Energies,6,60"),
            (NUMBERS, "Average,5,10"),
            (NUMBERS, "Whale,900,9000"),
            (LABELS, "\nf,basic"),
            (LABELS, "\nf,"),
            (PROSE, "Note: it is lost,"),
            (PROSE, "\nlost,"),
        ] {
            assert_eq!(kept(body, end), Some(1), "{end}");
        }
        assert_eq!(kept(NUMBERS, "Total,6,60\nf,7,70\nTotal,8,80"), Some(3));
    }

    #[test]
    fn a_line_that_may_be_a_broken_record_is_an_error() {
        for (body, end) in [
            (NUMBERS, "f"),
            (NUMBERS, "f,6"),
            (NUMBERS, "\nf,6"),
            (NUMBERS, "\nf,6,60\n\ng"),
            (NUMBERS, "Source: the shop\nf,6,60"),
            (LABELS, "Source: the shop\nf,basic"),
            (PROSE, "it is far too"),
        ] {
            assert_eq!(kept(body, end), None, "{end}");
        }
    }
}
