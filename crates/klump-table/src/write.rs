//! Writes results beside the input's own columns, as CSV, JSON Lines or Parquet.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int32Array, Int64Array, ListArray, RecordBatch,
    StringArray, types,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;
use serde::Deserialize;

use crate::roles::names::{Hint, hint};
use crate::spelling::name_key;
use crate::spelling::number::Written;
use crate::table::Original;
use crate::{Cell, Cells, Column, Content, Error, Result, Table};

/// Rows are formatted in parallel in runs of this many.
const RUN_ROWS: usize = 4096;
/// A row group of Parquet is held in memory until it is this large.
const ROW_GROUP_BYTES: usize = 16 << 20;

/// Which of the input's columns are written beside the results.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "String")]
pub enum Keep {
    /// The column that identifies a row, if there is one.
    #[default]
    Id,
    /// All of them.
    All,
    /// These.
    Named(Vec<String>),
}

impl From<String> for Keep {
    /// Reads `id`, `all`, `none`, or names with commas between them.
    fn from(text: String) -> Self {
        match text.as_str() {
            "id" => Self::Id,
            "all" => Self::All,
            "none" => Self::Named(Vec::new()),
            names => Self::Named(names.split(',').map(str::to_owned).collect()),
        }
    }
}

impl Keep {
    /// Whether a column called `name` may be written, as far as is known before its values are read.
    pub(crate) fn may_include(&self, name: &str) -> bool {
        match self {
            Self::Id => matches!(hint(name), Some(Hint::Id | Hint::MaybeId)),
            Self::All => true,
            Self::Named(names) => names.iter().any(|kept| name_key(kept) == name_key(name)),
        }
    }

    /// The columns to write. `id` names the column that identifies a row.
    pub fn columns<'a>(&self, table: &'a Table, id: Option<&str>) -> Result<Vec<&'a Column>> {
        match self {
            Self::Id => Ok(id
                .and_then(|id| table.position(id))
                .map(|at| &table.columns[at])
                .into_iter()
                .collect()),
            Self::All => Ok(table.columns.iter().collect()),
            Self::Named(names) => {
                names.iter().map(|name| table.column(name, "--keep names")).collect()
            }
        }
    }
}

/// A kind of output file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    /// Text with this separator.
    Delimited(u8),
    /// One JSON object a line.
    Jsonl,
    /// Apache Parquet.
    Parquet,
}

impl OutputFormat {
    /// The format that a file name asks for; CSV unless its extension says otherwise.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "tsv" | "tab" => Ok(Self::Delimited(b'\t')),
            "jsonl" | "ndjson" => Ok(Self::Jsonl),
            "parquet" | "pq" => Ok(Self::Parquet),
            other @ ("xlsx" | "xls" | "npy" | "json" | "gz" | "zip") => {
                let problem = format!(
                    "labels cannot be written as .{other}; use .csv, .tsv, .jsonl or .parquet"
                );
                Err(Error::new(problem).in_file(&path.display().to_string()))
            }
            _ => Ok(Self::Delimited(b',')),
        }
    }
}

/// A column to write.
#[derive(Clone, Copy, Debug)]
pub enum Output<'a> {
    /// A column of the input.
    Input(&'a Column),
    /// Whole numbers.
    Integers(&'a [i32]),
    /// Numbers; NaN is written as missing.
    Numbers(&'a [f64]),
    /// True or false.
    Flags(&'a [bool]),
}

/// What the cells of a column can be written as, without losing anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    #[default]
    Integers,
    Numbers,
    Text,
}

impl Kind {
    pub fn of(cells: &Cells) -> Self {
        let is_whole = |x: &f64| x.is_nan() || (*x as i64 as f64 == *x && x.abs() < 1e15);
        match cells.n_texts() {
            0 if cells.numbers().iter().all(is_whole) => Self::Integers,
            0 => Self::Numbers,
            _ => Self::Text,
        }
    }

    /// The same for every block of a file.
    fn of_column(column: &Column) -> Self {
        let own = || column.cells().map_or(Self::Text, Self::of);
        column.habits.as_ref().map_or_else(own, |habits| habits.kind)
    }
}

/// Writes a table block by block.
pub struct TableWriter<W: Write + Send> {
    format: OutputFormat,
    /// Until the Parquet writer takes it, which needs the first block's types.
    out: Option<W>,
    parquet: Option<ArrowWriter<W>>,
    has_begun: bool,
}

impl<W: Write + Send> TableWriter<W> {
    /// A writer that has written nothing yet.
    pub fn new(out: W, format: OutputFormat) -> Self {
        Self { format, out: Some(out), parquet: None, has_begun: false }
    }

    /// Writes `inputs` and then `results`, all of `n_rows` rows. An input named like a result gets the prefix `input_`.
    pub fn write(
        &mut self,
        n_rows: usize,
        inputs: &[&Column],
        results: &[(&str, Output<'_>)],
    ) -> io::Result<()> {
        let mut columns: Vec<(String, Output)> = Vec::new();
        for &column in inputs {
            let mut name = column.name.clone();
            let is_input =
                |name: &str| name != column.name && inputs.iter().any(|other| other.name == name);
            while results.iter().any(|(result, _)| result.eq_ignore_ascii_case(&name))
                || is_input(&name)
            {
                name.insert_str(0, "input_");
            }
            columns.push((name, Output::Input(column)));
        }
        columns.extend(results.iter().map(|&(name, values)| (name.to_owned(), values)));
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        match (self.format, &mut self.out) {
            (OutputFormat::Delimited(delimiter), Some(out)) => {
                write_delimited(out, delimiter, is_first, n_rows, &columns)
            }
            (OutputFormat::Jsonl, Some(out)) => write_json_lines(out, n_rows, &columns),
            _ => self.write_parquet(&columns).map_err(io_error),
        }
    }

    fn write_parquet(&mut self, columns: &[(String, Output)]) -> parquet::errors::Result<()> {
        // Whether a block has nulls says nothing about the next.
        let arrays = columns.iter().map(|(name, values)| Ok((name, to_array(values)?, true)));
        let arrays: Vec<_> = arrays.collect::<parquet::errors::Result<_>>()?;
        let batch = RecordBatch::try_from_iter_with_nullable(arrays)?;
        if let Some(out) = self.out.take() {
            let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
            self.parquet =
                Some(ArrowWriter::try_new(out, batch.schema(), Some(properties.build()))?);
        }
        let Some(writer) = &mut self.parquet else { return Ok(()) };
        writer.write(&batch)?;
        if writer.in_progress_size() > ROW_GROUP_BYTES { writer.flush() } else { Ok(()) }
    }

    /// Ends the file.
    pub fn finish(self) -> io::Result<()> {
        self.parquet.map(ArrowWriter::close).transpose().map_err(io_error)?;
        self.out.map_or(Ok(()), |mut out| out.flush())
    }
}

/// The system's own error where there is one, such as a full disk.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => {
            cause.downcast().map_or_else(io::Error::other, |cause| *cause)
        }
        error => io::Error::other(error),
    }
}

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

fn push_json(text: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(text, value).expect("a scalar can always be written to memory");
}

fn write_delimited(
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
fn push_field(text: &mut Vec<u8>, field: &str, delimiter: u8) {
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

fn write_json_lines(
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

fn to_array(values: &Output) -> Result<ArrayRef, arrow_schema::ArrowError> {
    let present = |&number: &f64| (!number.is_nan()).then_some(number);
    let column = match values {
        Output::Integers(integers) => return Ok(Arc::new(Int32Array::from(integers.to_vec()))),
        Output::Numbers(numbers) => {
            return Ok(Arc::new(numbers.iter().map(present).collect::<Float64Array>()));
        }
        Output::Flags(flags) => return Ok(Arc::new(BooleanArray::from(flags.to_vec()))),
        Output::Input(column) => column,
    };
    Ok(match (&column.original, &column.content) {
        (Some(Original::Arrow(arrays)), _) => {
            arrow_select::concat::concat(&arrays.iter().map(|a| &**a).collect::<Vec<_>>())?
        }
        (_, Content::Vectors(matrix)) => {
            let rows = (0..matrix.n_rows()).map(|row| Some(matrix.row(row).into_iter().map(Some)));
            Arc::new(ListArray::from_iter_primitive::<types::Float64Type, _, _>(rows))
        }
        (_, Content::Cells(cells)) => {
            let numbers = cells.numbers().iter().map(present);
            let text = |row| Some(column.text(row)).filter(|text| !text.is_empty());
            match Kind::of_column(column) {
                Kind::Integers => {
                    Arc::new(numbers.map(|x| Some(x? as i64)).collect::<Int64Array>())
                }
                Kind::Numbers => Arc::new(numbers.collect::<Float64Array>()),
                Kind::Text => Arc::new((0..cells.len()).map(text).collect::<StringArray>()),
            }
        }
    })
}
