//! Files that only grow, and that a restart cuts back to where the checkpoint has them.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use klump_table::{Column, Output as Values, OutputFormat, Table, TableWriter};

use super::checkpoint::Mark;
use super::{io_error, refusal};
use crate::files::{apostrophe_warning, inert, is_standard_stream};
use crate::{Labelled, Result};

pub(super) struct Output {
    name: String,
    /// `None` for standard output.
    file: Option<File>,
    /// Whether it is an ordinary file, which alone can be cut back.
    is_file: bool,
    mark: Mark,
    /// A file that is to be replaced. It stays until there is something to write, in case the run fails.
    replaced: Option<PathBuf>,
    /// Whole lines that have yet to be written.
    pub pending: Vec<u8>,
}

impl Output {
    /// With a state, `saved` lists the files that it has written, and no other is overwritten.
    pub fn open(path: &Path, saved: Option<&[(String, Mark)]>) -> Result<Self> {
        let mut output = Self {
            name: "standard output".into(),
            file: None,
            is_file: false,
            mark: Mark::default(),
            replaced: None,
            pending: vec![],
        };
        if is_standard_stream(path) {
            return Ok(output);
        }
        output.name = path.display().to_string();
        if let Some(file) = klump::open_in_place(path).map_err(io_error(path))? {
            return Ok(Self { file: Some(file), ..output });
        }
        output.is_file = true;
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
            .map_err(io_error(path))?;
        if file.metadata().map_err(io_error(path))?.len() > 0 {
            if let Some(saved) = saved {
                let is_own = |(name, mark): &&(String, Mark)| {
                    (mark.offset > 0 || *name == output.name) && mark.seek(&file).unwrap_or(false)
                };
                let problem = "this holds lines that the state did not write; move it away, or name another file";
                output.mark = saved
                    .iter()
                    .find(is_own)
                    .ok_or_else(|| refusal(&output.name, problem))?
                    .1
                    .clone();
                cut(path, output.mark.offset)?;
            } else {
                output.replaced = Some(path.into());
            }
        }
        Ok(Self { file: Some(file), ..output })
    }

    pub fn is_empty(&self) -> bool {
        self.mark.offset == 0
    }

    pub fn flush(&mut self) -> Result<()> {
        if !self.pending.is_empty() {
            self.replaced.take().map_or(Ok(()), |path| cut(&path, 0))?;
            let outcome = match &mut self.file {
                Some(file) => file.write_all(&inert(&self.pending, file)),
                None => {
                    let mut out = io::stdout();
                    out.write_all(&inert(&self.pending, &out)).and_then(|()| out.flush())
                }
            };
            outcome.map_err(io_error(&self.name))?;
            self.mark.advance(&self.pending);
            self.pending.clear();
        }
        Ok(())
    }

    /// Puts all of a file on the disk, before a checkpoint says that it is there.
    pub fn settle(&mut self) -> Result<Option<(String, Mark)>> {
        self.flush()?;
        let Some(file) = self.file.as_ref().filter(|_| self.is_file) else { return Ok(None) };
        file.sync_data().map_err(io_error(&self.name))?;
        Ok(Some((self.name.clone(), self.mark.clone())))
    }
}

fn cut(path: &Path, len: u64) -> Result<()> {
    File::options()
        .write(true)
        .open(path)
        .and_then(|file| file.set_len(len))
        .map_err(io_error(path))
}

/// One line for each record, so that they line up with the input.
pub(super) struct Labels {
    pub output: Output,
    format: OutputFormat,
    /// False for a file that was begun without that column.
    pub flags_outliers: bool,
    n_marked: usize,
}

impl Labels {
    /// `flags_outliers` holds for a file that is continued.
    pub fn open(
        path: &Path,
        saved: Option<&[(String, Mark)]>,
        flags_outliers: bool,
    ) -> Result<Self> {
        let format = match path.extension().map(|kind| kind.to_ascii_lowercase()) {
            Some(kind) if kind == "csv" => OutputFormat::Delimited(b','),
            Some(kind) if kind == "tsv" => OutputFormat::Delimited(b'\t'),
            _ => OutputFormat::Jsonl,
        };
        let output = Output::open(path, saved)?;
        Ok(Self {
            flags_outliers: flags_outliers || output.is_empty(),
            output,
            format,
            n_marked: 0,
        })
    }

    /// About the cells that this run had to change.
    pub fn warning(&self) -> Option<String> {
        apostrophe_warning(&self.output.name, self.n_marked, ".jsonl")
    }

    /// Adds the `rows` of `table`, of which the first is record number `first`, with its `kept` columns.
    pub fn write(
        &mut self,
        first: u64,
        table: &Table,
        kept: &[&Column],
        rows: &Labelled,
    ) -> Result<()> {
        let results =
            &["row", "cluster", "distance", "outlier"][..3 + usize::from(self.flags_outliers)];
        let names: Vec<String> =
            kept.iter().map(|column| table.kept_name(column, results)).collect();
        let numbers = first..first + rows.labels.len() as u64;
        let (short, long): (Vec<i32>, Column);
        // Integers are written faster, but a stream can outgrow them.
        let numbers = if i32::try_from(numbers.end).is_ok() {
            short = numbers.map(|number| number as i32).collect();
            Values::Integers(&short)
        } else {
            long = Column::new("", numbers.map(|number| number as f64).collect::<Vec<_>>().into());
            Values::Input(&long)
        };
        let mut columns = vec![("row", numbers)];
        columns
            .extend(names.iter().zip(kept).map(|(name, column)| (&**name, Values::Input(column))));
        columns.push(("cluster", Values::Integers(&rows.labels)));
        columns.push(("distance", Values::Numbers(&rows.distances)));
        let outliers = rows.outliers.as_ref().filter(|_| self.flags_outliers);
        columns.extend(outliers.map(|outliers| ("outlier", Values::Flags(outliers))));

        let has_begun = !self.output.is_empty() || !self.output.pending.is_empty();
        let writer = TableWriter::new(&mut self.output.pending, self.format);
        let mut writer = if has_begun { writer.continuing() } else { writer };
        let written = writer.write(rows.labels.len(), &[], &columns);
        self.n_marked += writer.n_marked();
        written.and_then(|()| writer.finish()).map_err(io_error(&self.output.name))
    }
}
