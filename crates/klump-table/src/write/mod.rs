//! Writes results beside the input's own columns, as CSV, JSON Lines or Parquet.

mod keep;
mod parquet;
pub(crate) mod text;

use std::io::{self, Write};
use std::path::Path;

pub use keep::Keep;
pub(crate) use keep::kept_name;

use crate::{Cells, Column, Error, Result};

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
    parquet: Option<parquet::Writer<W>>,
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
            let others = inputs.iter().map(|other| &*other.name);
            let name = kept_name(&column.name, others, results.iter().map(|&(name, _)| name));
            columns.push((name, Output::Input(column)));
        }
        columns.extend(results.iter().map(|&(name, values)| (name.to_owned(), values)));
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        match (self.format, &mut self.out) {
            (OutputFormat::Delimited(delimiter), Some(out)) => {
                text::write_delimited(out, delimiter, is_first, n_rows, &columns)
            }
            (OutputFormat::Jsonl, Some(out)) => text::write_json_lines(out, n_rows, &columns),
            _ => {
                let batch = parquet::batch_of(&columns)?;
                if let Some(out) = self.out.take() {
                    self.parquet = Some(parquet::Writer::new(out, &batch)?);
                }
                self.parquet.as_mut().map_or(Ok(()), |writer| writer.write(&batch))
            }
        }
    }

    /// Ends the file.
    pub fn finish(self) -> io::Result<()> {
        self.parquet.map_or(Ok(()), parquet::Writer::close)?;
        self.out.map_or(Ok(()), |mut out| out.flush())
    }
}
