//! Cells of a sheet that store no value, though its owner sees one: merged cells, and formulas that
//! no spreadsheet has calculated.

use calamine::{DataRef, Dimensions};
use foldhash::HashMap;

use super::damaged;
use super::xlsx::{KIND, Workbook};
use crate::{Error, Place, Result, Table};

/// How many rows of formulas below a table are taken for its totals.
const MAX_TOTAL_ROWS: usize = 2;

/// A row and a column among those that hold any value.
type Index = (usize, usize);

/// For each cell that a merged cell covers, the one that holds the value.
/// `rows` and `columns` are the positions in the sheet of those that hold any value.
pub(super) fn merged_cells(
    workbook: &mut Workbook<'_>,
    sheet: &str,
    rows: &[u32],
    columns: &[u32],
    is_record: impl Fn(Index) -> bool,
) -> Result<HashMap<Index, Index>> {
    let regions = workbook.merge_cells_by_sheet_name(sheet).map_err(|e| damaged(KIND, e))?;
    let mut sources = HashMap::default();
    for Dimensions { start, end } in regions {
        let (Ok(top), Ok(left)) = (rows.binary_search(&start.0), columns.binary_search(&start.1))
        else {
            continue;
        };
        // A title, a remark or the label of a total spans columns only for its looks.
        let last_column = if is_record((top, left)) { end.1 } else { start.1 };
        for row in top..rows.partition_point(|&row| row <= end.0) {
            for column in left..columns.partition_point(|&column| column <= last_column) {
                if sources.insert((row, column), (top, left)).is_some() {
                    return Err(damaged(KIND, "its merged cells overlap"));
                }
            }
        }
    }
    Ok(sources)
}

/// Refuses a sheet whose `table` lacks the result of a formula. `name_of` names a column of the sheet.
pub(super) fn check_formulas(
    workbook: &mut Workbook<'_>,
    sheet: &str,
    table: &Table,
    first_line: u64,
    name_of: impl Fn(u32) -> Option<String>,
) -> Result<()> {
    let last_line = table.n_rows().checked_sub(1).map(|row| table.lines.of(row));
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(|e| damaged(KIND, e))?;
    let mut found: Vec<(u64, u32)> = Vec::new();
    while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(|e| damaged(KIND, e))? {
        let line = u64::from(cell.pos.0) + 1;
        let is_new_row = line >= first_line && found.last().is_none_or(|&(last, _)| last < line);
        if !(is_new_row && cell.formula.is_some() && cell.value == DataRef::Empty) {
            continue;
        }
        found.push((line, cell.pos.1));
        if last_line.is_none_or(|last| line <= last) || found.len() > MAX_TOTAL_ROWS {
            let error = Error::new(
                "this formula has never been calculated, so it has no value; open the workbook in Excel or LibreOffice and save it",
            )
            .at(Place::Row(found[0].0));
            return Err(name_of(found[0].1)
                .iter()
                .fold(error, |error, name| error.in_column(name)));
        }
    }
    Ok(())
}
