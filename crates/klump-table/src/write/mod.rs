//! Writes results beside the input's own columns, as CSV, JSON Lines or Parquet.

mod arrow_values;
mod keep;
mod parquet;
pub(crate) mod text;
mod values;

use std::io::{self, Write};
use std::path::Path;

pub use keep::Keep;
pub(crate) use keep::kept_name;

use crate::{Column, Error, Result};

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

/// Writes a table block by block.
pub struct TableWriter<W: Write + Send> {
    format: OutputFormat,
    /// Until the Parquet writer takes it, which needs the first block's types.
    out: Option<W>,
    parquet: Option<parquet::Writer<W>>,
    has_begun: bool,
    n_marked: usize,
}

impl<W: Write + Send> TableWriter<W> {
    /// A writer that has written nothing yet.
    pub fn new(out: W, format: OutputFormat) -> Self {
        Self { format, out: Some(out), parquet: None, has_begun: false, n_marked: 0 }
    }

    /// The same for text that follows a header already.
    pub fn continuing(self) -> Self {
        Self { has_begun: true, ..self }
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
                self.n_marked += text::write_delimited(out, delimiter, is_first, n_rows, &columns)?;
                Ok(())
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

    /// How many cells so far got an apostrophe, since a spreadsheet would run them as formulas.
    pub fn n_marked(&self) -> usize {
        self.n_marked
    }

    /// Ends the file.
    pub fn finish(self) -> io::Result<()> {
        self.parquet.map_or(Ok(()), parquet::Writer::close)?;
        self.out.map_or(Ok(()), |mut out| out.flush())
    }
}
