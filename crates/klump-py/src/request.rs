//! What every call on a table is given.

use std::borrow::Cow;
use std::path::PathBuf;

use klump::Run;
use klump_table::ReadOptions;
use klump_workflow::Result;
use klump_workflow::files::{self, LabelsFile};
use pyo3::prelude::*;

use crate::call::{Failure, on_threads, parse};
use crate::embed::showing_progress;
use crate::labels::Labels;
use crate::table::Table;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Request<'py> {
    input: Input<'py>,
    /// All keywords as JSON, of which each struct of options takes its own.
    pub options: String,
    labels: Option<PathBuf>,
    distances: bool,
    seed: u64,
    threads: Option<usize>,
    memory: Option<String>,
}

#[derive(FromPyObject)]
enum Input<'py> {
    Table(Bound<'py, Table>),
    File(Vec<PathBuf>),
}

/// The input, without the GIL.
pub(crate) enum Source<'a> {
    Table(&'a klump_table::Table),
    File(&'a [PathBuf], &'a ReadOptions),
}

impl<'a> Source<'a> {
    /// All rows, which must fit in memory.
    pub fn whole(self, run: &Run) -> Result<Cow<'a, klump_table::Table>> {
        match self {
            Self::Table(table) => Ok(Cow::Borrowed(table)),
            Self::File(path, reading) => files::read(path, reading, run).map(Cow::Owned),
        }
    }
}

impl Request<'_> {
    /// Runs `job` without the GIL.
    pub fn run<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(Source, Labels, &Run) -> Result<T> + Send,
    ) -> Result<T, Failure> {
        let mut run = on_threads(self.threads).with_seed(self.seed);
        if let Some(size) = &self.memory {
            let invalid = |remedy| klump::Error::Parameter(format!("memory: {remedy}"));
            run = run.with_memory(files::parse_size(size).map_err(invalid)?);
        }
        let path = self.labels.as_deref();
        let reading = files::reading_for(path, parse(&self.options)?)?;
        let file = LabelsFile {
            keep: &reading.keep,
            with_distances: self.distances,
            outlasts_reader: true,
        };
        let source = match &self.input {
            Input::Table(table) => Source::Table(&table.get().0),
            Input::File(path) => Source::File(path, &reading),
        };
        Ok(showing_progress(py, run, |run| {
            job(source, Labels::new(path.map(|path| (path, file))), run)
        })?)
    }
}
