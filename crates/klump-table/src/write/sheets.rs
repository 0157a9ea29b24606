//! Small tables of results, as the sheets of one workbook. Text goes into cells of text.

use std::io;

use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};
use serde::{Deserialize, Serialize};

use crate::spelling::{date_of, shortened};

/// A cell holds no more, with an ellipsis.
const MAX_CHARS: usize = 32_766;
/// Wider columns, in pixels, would push the others out of sight.
const MAX_WIDTH: u32 = 600;
/// The number that a spreadsheet gives 1 January 1970, and the first that every spreadsheet agrees on.
const UNIX_EPOCH: f64 = 25_569.0;
const FIRST_DAY: f64 = 61.0;

/// One cell of a [`Sheet`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// Words.
    Text(String),
    /// A whole number.
    Count(i64),
    /// Any number.
    Number(f64),
    /// A number that is shown as a percentage.
    Share(f64),
    /// Days since 1970.
    Date(f64),
}

/// A table with a name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sheet {
    /// What its tab says.
    pub name: String,
    /// Each column's title and cells.
    pub columns: Vec<(String, Vec<Option<Entry>>)>,
}

impl Sheet {
    /// A sheet without columns.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), columns: Vec::new() }
    }

    /// Adds a column. A number that is not finite leaves its cell empty.
    pub fn push(
        &mut self,
        title: impl Into<String>,
        cells: impl IntoIterator<Item = Option<Entry>>,
    ) {
        let is_known = |entry: &Entry| match entry {
            Entry::Number(x) | Entry::Share(x) | Entry::Date(x) => x.is_finite(),
            _ => true,
        };
        let cells = cells.into_iter().map(|cell| cell.filter(is_known));
        self.columns.push((title.into(), cells.collect()));
    }

    /// The same with a line for each column, whose title goes under `corner`. `titles` name the rows.
    pub fn transposed(&self, corner: &str, titles: impl IntoIterator<Item = String>) -> Self {
        let mut sheet = Self::new(&self.name);
        sheet.push(corner, self.columns.iter().map(|(title, _)| Some(Entry::Text(title.clone()))));
        for (row, title) in titles.into_iter().enumerate() {
            sheet.push(title, self.columns.iter().map(|(_, cells)| cells.get(row)?.clone()));
        }
        sheet
    }

    /// The bytes of a workbook of these sheets.
    pub fn workbook(sheets: &[Self]) -> io::Result<Vec<u8>> {
        let mut book = Workbook::new();
        for sheet in sheets {
            sheet.write(book.add_worksheet()).map_err(|error| match error {
                XlsxError::RowColumnLimitError => io::Error::other(format!(
                    "the sheet {} needs over 16,384 columns or 1,048,576 rows; use the summary as JSON",
                    sheet.name
                )),
                error => io::Error::other(error),
            })?;
        }
        book.save_to_buffer().map_err(io::Error::other)
    }

    fn write(&self, sheet: &mut Worksheet) -> Result<(), XlsxError> {
        let bold = Format::new().set_bold().set_text_wrap();
        let [whole, amount, share, date] = ["#,##0", "#,##0.00", "0.0%", "yyyy-mm-dd"]
            .map(|format| Format::new().set_num_format(format));
        for (at, (title, cells)) in (0..=u16::MAX).zip(&self.columns) {
            sheet.write_string_with_format(0, at, shortened(title, MAX_CHARS), &bold)?;
            for (row, cell) in (1..).zip(cells) {
                match *cell {
                    None => continue,
                    Some(Entry::Text(ref text)) => {
                        sheet.write_string(row, at, shortened(text, MAX_CHARS))
                    }
                    Some(Entry::Count(n)) => sheet.write_with_format(row, at, n as f64, &whole),
                    // Two decimals would hide a small number.
                    Some(Entry::Number(x)) if x.abs() < 0.1 => sheet.write_number(row, at, x),
                    Some(Entry::Number(x)) => sheet.write_with_format(row, at, x, &amount),
                    Some(Entry::Share(x)) => sheet.write_with_format(row, at, x, &share),
                    Some(Entry::Date(days)) if days + UNIX_EPOCH < FIRST_DAY => {
                        sheet.write_string(row, at, date_of(days))
                    }
                    Some(Entry::Date(days)) => {
                        sheet.write_with_format(row, at, days.floor() + UNIX_EPOCH, &date)
                    }
                }?;
            }
        }
        sheet.set_name(&self.name)?.set_freeze_panes(1, 1)?;
        sheet.set_autofit_max_width(MAX_WIDTH).autofit();
        Ok(())
    }
}
