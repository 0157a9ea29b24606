//! Results as a workbook. Text goes into cells of text, so nothing in it is run or converted.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_schema::DataType;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

use super::arrow_values;
use crate::spelling::quoted;

const MAX_ROWS: usize = 1 << 20;
const MAX_COLUMNS: usize = 1 << 14;
/// A spreadsheet shows, and saves again, only so many digits of a number.
const MAX_DIGITS: usize = 15;
/// Earlier years, and those with a sign, sort before this. The library takes the day before for no date.
const FIRST_YEAR: &str = "1900";
/// Rows are spelled in runs of this many.
const RUN_ROWS: usize = 4096;

pub(super) struct Writer<W> {
    out: W,
    book: Workbook,
    /// With the header.
    n_rows: usize,
}

fn past_limit(limit: &str) -> io::Error {
    io::Error::other(format!("{limit}; write the labels as .csv or .parquet"))
}

fn io_error(error: XlsxError) -> io::Error {
    match error {
        XlsxError::IoError(error) => error,
        error => io::Error::other(error),
    }
}

impl<W: Write + Send> Writer<W> {
    pub fn new(out: W, first: &RecordBatch) -> io::Result<Self> {
        if first.num_columns() > MAX_COLUMNS {
            return Err(past_limit("a sheet holds at most 16,384 columns"));
        }
        let (mut book, bold) = (Workbook::new(), Format::new().set_bold());
        let schema = first.schema();
        let names = schema.fields().iter().map(|field| field.name());
        book.add_worksheet_with_constant_memory()
            .and_then(|sheet| sheet.set_name("labels"))
            .and_then(|sheet| sheet.set_freeze_panes(1, 0))
            // A date that is wider than its column shows as ####.
            .and_then(|sheet| {
                let mut dates =
                    (0..).zip(schema.fields()).filter(|(_, f)| f.data_type().is_temporal());
                dates.try_fold(sheet, |sheet, (at, _)| sheet.set_column_width(at, 19))
            })
            .and_then(|sheet| sheet.write_row_with_format(0, 0, names, &bold))
            .map_err(io_error)?;
        Ok(Self { out, book, n_rows: 1 })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        if self.n_rows + batch.num_rows() > MAX_ROWS {
            return Err(past_limit("a sheet holds at most 1,048,575 rows below its header"));
        }
        let sheet = self.book.worksheet_from_index(0).map_err(io_error)?;
        let formats =
            ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"].map(|f| Format::new().set_num_format(f));
        for start in (0..batch.num_rows()).step_by(RUN_ROWS) {
            let rows = start..batch.num_rows().min(start + RUN_ROWS);
            let arrays = batch.columns().chunks(1);
            let run: Vec<_> =
                arrays.map(|array| arrow_values::of_rows(array, rows.clone())).collect();
            for row in 0..rows.len() {
                for (at, (values, field)) in (0..).zip(run.iter().zip(batch.schema_ref().fields()))
                {
                    let (cell, text) = ((self.n_rows as u32, at), values.get(row).text);
                    match write_cell(sheet, cell, &text, field.data_type(), &formats) {
                        Err(XlsxError::MaxStringLengthExceeded) => Err(past_limit(&format!(
                            "a cell holds at most 32,767 characters, and row {} of {} has more",
                            self.n_rows,
                            quoted(field.name())
                        ))),
                        written => written.map_err(io_error),
                    }?;
                }
                self.n_rows += 1;
            }
        }
        Ok(())
    }

    pub fn close(mut self) -> io::Result<()> {
        self.book.save_to_writer(&mut self.out).map_err(io_error)?;
        self.out.flush()
    }
}

/// What a sheet would change stays text: long ids, infinities, zoned times, and dates before 1900.
fn write_cell(
    sheet: &mut Worksheet,
    (row, at): (u32, u16),
    text: &str,
    data_type: &DataType,
    [date, moment]: &[Format; 2],
) -> Result<(), XlsxError> {
    let n_digits = || text.bytes().filter(u8::is_ascii_digit).skip_while(|&d| d == b'0').count();
    let is_measured = data_type.is_floating() || matches!(data_type, DataType::Duration(_));
    let is_number = is_measured || data_type.is_numeric() && n_digits() <= MAX_DIGITS;
    let format = match data_type {
        DataType::Date32 | DataType::Date64 => Some(date),
        DataType::Timestamp(_, None) => Some(moment),
        _ => None,
    };
    if is_number && let Some(number) = text.parse().ok().filter(|x: &f64| x.is_finite()) {
        sheet.write_number(row, at, number)
    } else if let (DataType::Boolean, Ok(flag)) = (data_type, text.parse()) {
        sheet.write_boolean(row, at, flag)
    } else if let Some(format) = format.filter(|_| text >= FIRST_YEAR)
        && let Ok(moment) = ExcelDateTime::parse_from_str(text)
    {
        sheet.write_datetime_with_format(row, at, moment, format)
    } else {
        sheet.write_string(row, at, text)
    }
    .map(drop)
}
