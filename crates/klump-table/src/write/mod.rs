//! Writes results beside the input's own columns, as CSV, JSON Lines, Parquet, Arrow or xlsx.

mod arrow_values;
mod batch;
mod ipc;
mod keep;
mod parquet;
mod sheets;
mod spark_schema;
pub(crate) mod text;
mod values;
mod xlsx;

use std::io::{self, Write};
use std::path::Path;

use arrow_array::RecordBatch;
pub use keep::Keep;
pub(crate) use keep::kept_name;
pub use sheets::{Entry, Sheet};

use crate::{Column, Error, Packing, Result};

/// A kind of output file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    /// Text with this separator.
    Delimited(u8),
    /// One JSON object a line.
    Jsonl,
    /// Apache Parquet.
    Parquet,
    /// An Arrow IPC file, also called Feather.
    Arrow,
    /// An Excel workbook.
    Xlsx,
}

/// Names that promise something other than text, which no reader would forgive.
const UNWRITTEN: [&str; 33] = [
    "7z",
    "arrows",
    "avro",
    "br",
    "bz2",
    "db",
    "dta",
    "duckdb",
    "fbin",
    "fvecs",
    "gz",
    "h5",
    "hdf5",
    "json",
    "lz4",
    "mat",
    "npy",
    "npz",
    "ods",
    "orc",
    "pickle",
    "pkl",
    "rds",
    "safetensors",
    "sav",
    "sqlite",
    "tar",
    "xls",
    "xlsb",
    "xlsm",
    "xz",
    "zip",
    "zst",
];

impl OutputFormat {
    /// The format that a file name asks for; CSV unless its extension says otherwise.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "tsv" | "tab" => Ok(Self::Delimited(b'\t')),
            "jsonl" | "ndjson" => Ok(Self::Jsonl),
            "parquet" | "parq" | "pq" => Ok(Self::Parquet),
            "feather" | "arrow" | "ipc" => Ok(Self::Arrow),
            "xlsx" => Ok(Self::Xlsx),
            other if UNWRITTEN.contains(&other) => {
                let problem = format!(
                    "labels cannot be written as .{other}; use .csv, .tsv, .jsonl, .parquet, .feather or .xlsx"
                );
                Err(Error::new(problem).in_file(&path.display().to_string()))
            }
            _ => Ok(Self::Delimited(b',')),
        }
    }

    /// Like [`of`](Self::of), for a name that may end in `.gz` or `.zst`.
    pub fn with_packing(path: &Path) -> Result<(Self, Option<Packing>)> {
        let (packing, inner) = Packing::split(path);
        match Self::of(&inner)? {
            Self::Parquet | Self::Arrow | Self::Xlsx if packing.is_some() => {
                let problem =
                    "only .csv, .tsv and .jsonl are written packed; drop the last extension";
                Err(Error::new(problem).in_file(&path.display().to_string()))
            }
            format => Ok((format, packing)),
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
    /// Words, or nothing.
    Texts(&'a [Option<&'a str>]),
}

/// The writer of a format that has types.
enum BatchWriter<W: Write + Send> {
    Parquet(Box<parquet::Writer<W>>),
    Arrow(Box<ipc::Writer<W>>),
    Xlsx(Box<xlsx::Writer<W>>),
}

impl<W: Write + Send> BatchWriter<W> {
    fn new(out: W, format: OutputFormat, first: &RecordBatch) -> io::Result<Self> {
        Ok(match format {
            OutputFormat::Arrow => Self::Arrow(ipc::Writer::new(out, first)?.into()),
            OutputFormat::Xlsx => Self::Xlsx(xlsx::Writer::new(out, first)?.into()),
            _ => Self::Parquet(parquet::Writer::new(out, first)?.into()),
        })
    }

    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        match self {
            Self::Parquet(writer) => writer.write(batch),
            Self::Arrow(writer) => writer.write(batch),
            Self::Xlsx(writer) => writer.write(batch),
        }
    }

    fn close(self) -> io::Result<()> {
        match self {
            Self::Parquet(writer) => writer.close(),
            Self::Arrow(writer) => writer.close(),
            Self::Xlsx(writer) => writer.close(),
        }
    }
}

/// Writes a table block by block.
pub struct TableWriter<W: Write + Send> {
    format: OutputFormat,
    /// Until `batches` takes it, which needs the first block's types.
    out: Option<W>,
    batches: Option<BatchWriter<W>>,
    has_begun: bool,
    n_marked: usize,
}

impl<W: Write + Send> TableWriter<W> {
    /// A writer that has written nothing yet.
    pub fn new(out: W, format: OutputFormat) -> Self {
        Self { format, out: Some(out), batches: None, has_begun: false, n_marked: 0 }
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
                // An Arrow file cannot change its dictionaries from one block to the next.
                let batch = batch::batch_of(&columns, self.format == OutputFormat::Parquet)?;
                if let Some(out) = self.out.take() {
                    self.batches = Some(BatchWriter::new(out, self.format, &batch)?);
                }
                self.batches.as_mut().map_or(Ok(()), |writer| writer.write(&batch))
            }
        }
    }

    /// How many cells so far got an apostrophe, since a spreadsheet would run them as formulas.
    pub fn n_marked(&self) -> usize {
        self.n_marked
    }

    /// Ends the file.
    pub fn finish(self) -> io::Result<()> {
        self.batches.map_or(Ok(()), BatchWriter::close)?;
        self.out.map_or(Ok(()), |mut out| out.flush())
    }
}
