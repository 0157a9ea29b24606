//! Excel workbooks. Cells are streamed, so a stray one in the sheet's far corner costs nothing.

use std::io::{Cursor, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use klump::for_caller;

use super::footer::{self, TOTALS, Totals};
use super::layout::{Layout, PREVIEW_ROWS, Row};
use super::xlsx_gaps::{check_formulas, merged_cells};
use super::xlsx_values::{SheetValues, is_code};
use super::{ReadOptions, damaged};
use crate::spelling::number::point_may_group;
use crate::spelling::percent::from_share;
use crate::spelling::quoted;
use crate::table::Lines;
use crate::{Cell, Cells, Column, Error, Result, Table, limits};

pub(super) const KIND: &str = "workbook";
pub(super) type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn read(bytes: &[u8], options: &ReadOptions) -> Result<Table> {
    check_archive(bytes, limits::unpack_allowance(bytes.len() as u64))?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(|error| damaged(KIND, error))?;
    let sheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let wanted = sheets.filter(|sheet| match &options.sheet {
        Some(name) => sheet.name.to_lowercase() == name.to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    });
    let names: Vec<String> = wanted.map(|sheet| sheet.name.clone()).collect();
    let mut fullest: Option<(&str, Sheet)> = None;
    for name in &names {
        let sheet = Sheet::read(&mut workbook, name, options)?;
        if fullest.as_ref().is_none_or(|(_, best)| sheet.values.len() > best.values.len()) {
            fullest = Some((name, sheet));
        }
    }
    let Some((name, sheet)) = fullest else {
        let sheets: Vec<_> = workbook.sheet_names().iter().map(|name| quoted(name)).collect();
        return Err(Error::new(format!(
            "there is no such sheet; give {} one of {}",
            for_caller("`sheet`"),
            sheets.join(", ")
        )));
    };
    let mut table = sheet.into_table(&mut workbook, name, options)?;
    if names.len() > 1 {
        table.notes.insert(
            0,
            format!(
                "sheet {} has the most cells and is used ({} picks another)",
                quoted(name),
                for_caller("`sheet`")
            ),
        );
    }
    Ok(table)
}

/// Unpacks the archive once into nothing, because the sizes that it states may be false.
fn check_archive(bytes: &[u8], mut allowance: u64) -> Result<()> {
    let mut archive =
        zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| damaged(KIND, error))?;
    if archive.index_for_name("[Content_Types].xml").is_none() {
        return Err(Error::new(
            "this is a zip archive, not an .xlsx workbook; unpack it, or save the table as .xlsx",
        ));
    }

    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|error| damaged(KIND, error))?;
        let size = std::io::copy(&mut part.take(allowance + 1), &mut std::io::sink())
            .map_err(|e| damaged(KIND, e))?;
        allowance = allowance
            .checked_sub(size)
            .ok_or_else(|| Error::new(limits::unpacks_too_far("save it as CSV")))?;
    }
    Ok(())
}

/// Whether a number format multiplies by 100. A quoted or escaped `%` is only a sign.
fn shows_percent(format: &str) -> bool {
    let mut unquoted = format.split('"').step_by(2);
    unquoted.any(|part| part.replace("\\%", "").replace("_%", "").contains('%'))
}

/// A share as its sheet shows it and exports it to CSV, but with every digit: 0.35 is `35%`.
fn as_percent(share: f64) -> String {
    let digits = Cell::Number(from_share(share)).text();
    // A fourth decimal tells 7.125 from thousands.
    let padding = if point_may_group(digits.as_bytes()) { "0" } else { "" };
    format!("{digits}{padding}%")
}

/// The filled cells of a sheet, row by row.
#[derive(Default)]
struct Sheet {
    values: Cells,
    /// The row and column of each value, from 0.
    positions: Vec<(u32, u32)>,
    originals: SheetValues,
    /// Whether it stores a cell without a value, as a formula may be.
    has_empty_cells: bool,
}

impl Sheet {
    fn read(workbook: &mut Workbook<'_>, name: &str, options: &ReadOptions) -> Result<Self> {
        let (mut sheet, skip) = (Self::default(), options.skip.unwrap_or(0));
        let mut reader =
            workbook.worksheet_cells_reader(name).map_err(|error| damaged(KIND, error))?;
        let formats = reader.styles().iter().map(|style| style.number_format.as_ref());
        let codes =
            formats.clone().map(|it| Some(it?.format_code.clone()).filter(|it| is_code(it)));
        let codes: Vec<Option<String>> = codes.collect();
        let is_percent: Vec<bool> =
            formats.map(|format| format.is_some_and(|it| shows_percent(&it.format_code))).collect();
        while let Some((cell, style)) =
            reader.next_cell_with_style_id().map_err(|error| damaged(KIND, error))?
        {
            options.check_stop()?;
            let text;
            let value = match cell.get_value() {
                DataRef::Empty => {
                    sheet.has_empty_cells = true;
                    continue;
                }
                &DataRef::Int(integer) => Cell::Number(integer as f64),
                &DataRef::Float(share) if is_percent.get(style) == Some(&true) => {
                    text = as_percent(share);
                    Cell::Text(&text)
                }
                &DataRef::Float(number) => Cell::Number(number),
                DataRef::SharedString(text) => Cell::Text(text),
                DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                    Cell::Text(text)
                }
                DataRef::Bool(flag) => Cell::Text(if *flag { "true" } else { "false" }),
                DataRef::DateTime(span) if span.is_duration() => {
                    Cell::Number(span.as_f64() * 86_400.0)
                }
                DataRef::DateTime(moment) => {
                    text = match moment.to_ymd_hms_milli() {
                        // A time without a date is stored as a part of day zero.
                        (.., h, m, s, _) if (0.0..1.0).contains(&moment.as_f64()) => {
                            format!("{h:02}:{m:02}:{s:02}")
                        }
                        (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
                        (year, month, day, h, m, s, _) => {
                            format!("{year}-{month:02}-{day:02} {h:02}:{m:02}:{s:02}")
                        }
                    };
                    Cell::Text(&text)
                }
                DataRef::Error(error) => {
                    text = error.to_string();
                    Cell::Text(&text)
                }
            };
            let position = cell.get_position();
            if sheet.positions.last().is_some_and(|&last| last >= position) {
                return Err(damaged(KIND, "its cells are out of order"));
            }
            if u64::from(position.0) >= skip
                && !matches!(value, Cell::Text(text) if text.trim().is_empty())
            {
                let code = codes.get(style).and_then(Option::as_deref);
                sheet.originals.note(position, cell.get_value(), value, code);
                sheet.values.push(value);
                sheet.positions.push(position);
            }
        }
        Ok(sheet)
    }

    /// Rows and columns without a value are left out.
    fn into_table(
        self,
        workbook: &mut Workbook<'_>,
        name: &str,
        options: &ReadOptions,
    ) -> Result<Table> {
        let mut used: Vec<u32> = self.positions.iter().map(|&(_, column)| column).collect();
        used.sort_unstable();
        used.dedup();
        let rows: Vec<&[(u32, u32)]> = self.positions.chunk_by(|a, b| a.0 == b.0).collect();
        limits::check_sparse_shape(rows.len(), used.len(), self.values.len())?;

        let mut grid = vec![Cells::default(); used.len()];
        let mut values = self.values.iter();
        for (index, row) in rows.iter().enumerate() {
            for (&(_, column), value) in row.iter().zip(&mut values) {
                let cells = &mut grid[used.partition_point(|&other| other < column)];
                cells.resize(index);
                cells.push(value);
            }
        }
        grid.iter_mut().for_each(|cells| cells.resize(rows.len()));

        let line = |index: usize| u64::from(rows[index][0].0) + 1;
        let is_record = |(index, at): (usize, usize)| {
            let is_total = |cells: &Cells| {
                let label = cells.get(index).text();
                TOTALS.iter().any(|total| total.eq_ignore_ascii_case(label.trim_end_matches(':')))
            };
            (rows[index].len() > 1 || at > 0) && !is_total(&grid[at])
        };
        // Merged cells and formulas each take another pass over the sheet, which a full one is spared.
        let tops: Vec<u32> = rows.iter().map(|row| row[0].0).collect();
        let is_partial = |row: &&[(u32, u32)]| row.len() < used.len();
        let has_gaps = rows.iter().any(is_partial);
        let merged = has_gaps.then(|| merged_cells(workbook, name, &tops, &used, is_record));
        let merged = merged.transpose()?.unwrap_or_default();
        let source = |index: usize, at: usize| {
            merged.get(&(index, at)).copied().filter(|_| grid[at].get(index) == Cell::Empty)
        };

        let field = |index: usize, at: usize| {
            // Beside the name of a group, a name spans both rows of the header.
            let above =
                source(index, at).filter(|&(top, left)| left == at && is_partial(&rows[top]));
            grid[at].get(above.map_or(index, |(top, _)| top)).text().into_owned()
        };
        let preview: Vec<_> = (0..rows.len().min(PREVIEW_ROWS))
            .map(|i| Row {
                line: line(i),
                fields: (0..used.len()).map(|at| field(i, at)).collect(),
            })
            .collect();
        let Layout { mut names, first_row, notes } = Layout::find(&preview, options);
        names.resize(used.len(), String::new());

        let mut lines = Lines::default();
        (first_row..rows.len()).for_each(|index| lines.note(index - first_row, line(index)));
        let columns = names.iter().enumerate().map(|(at, name)| {
            let sources = (first_row..rows.len()).map(|index| {
                source(index, at).filter(|&(top, _)| top >= first_row).unwrap_or((index, at))
            });
            let cells = sources.clone().map(|(index, at)| grid[at].get(index));
            let mut column = Column::new(name, cells.collect());
            if options.keep.may_include(&column.name) {
                let positions = sources.map(|(index, at)| (tops[index], used[at]));
                self.originals.attach(&mut column, positions);
            }
            column
        });
        let is_real = |column: &Column| {
            !column.name.is_empty()
                || column.cells().is_some_and(|cells| cells.iter().any(|cell| cell != Cell::Empty))
        };
        let mut table =
            Table { lines, notes, ..Table::new("", columns.filter(is_real).collect())? };
        footer::remove(&mut table, &Totals::of)?;
        if self.has_empty_cells {
            let above = first_row.checked_sub(1).map_or(options.skip.unwrap_or(0), line);
            let name_of = |column| Some(names[used.binary_search(&column).ok()?].clone());
            check_formulas(workbook, name, &table, above.saturating_add(1), name_of)?;
        }
        Ok(table)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn all_parts_count_toward_the_allowance() {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for name in ["[Content_Types].xml", "xl/sharedStrings.xml"] {
            archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(&[b' '; 600]).unwrap();
        }
        let bytes = archive.finish().unwrap().into_inner();
        assert!(check_archive(&bytes, 1200).is_ok());
        assert!(check_archive(&bytes, 1199).unwrap_err().to_string().contains("the limit"));
    }
}
