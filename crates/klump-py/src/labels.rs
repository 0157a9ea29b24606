//! The labelled rows of a table: kept for Python, and perhaps written to a file on their way.

use std::path::PathBuf;

use klump::Run;
use klump_table::{Keep, OutputFormat, ReadOptions, Table};
use klump_workflow::files::{LabelsFile, Pass};
use klump_workflow::{Labelled, Pipeline, Result};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::call::{Failure, parse};

type Column<'py, T> = Bound<'py, PyArray1<T>>;
/// Labels, distances, outlier flags, and the memberships in each cluster.
pub(crate) type Rows<'py> =
    (Column<'py, i32>, Column<'py, f64>, Option<Column<'py, bool>>, Vec<Column<'py, f64>>);

pub(crate) fn rows(
    py: Python<'_>,
    Labelled { labels, distances, outliers, memberships }: Labelled,
) -> Rows<'_> {
    (
        labels.into_pyarray(py),
        distances.into_pyarray(py),
        outliers.map(|outliers| outliers.into_pyarray(py)),
        memberships.into_iter().map(|column| column.into_pyarray(py)).collect(),
    )
}

/// What the flags `--labels`, `--keep` and `--distances` say.
#[derive(FromPyObject)]
pub(crate) struct Output(Option<PathBuf>, String, bool);

impl Output {
    /// The options for reading, with what the file of labels needs.
    pub fn reading(&self, json: &str) -> Result<ReadOptions, Failure> {
        let Self(Some(path), keep, _) = self else { return parse(json) };
        let keeps_types = !matches!(OutputFormat::of(path)?, OutputFormat::Delimited(_));
        Ok(ReadOptions { keep: keep.clone().into(), keeps_types, ..parse(json)? })
    }

    /// Runs the pass over a file, and gathers its rows in `all`.
    pub fn deliver(&self, pass: Pass, all: &mut Labelled, run: &Run) -> Result<()> {
        if self.0.is_none() {
            return pass(&mut |_, _, rows| {
                all.append(rows);
                Ok(())
            });
        }
        let gathering: Pass = Box::new(|sink| {
            pass(&mut |table, id, rows| {
                all.append(rows.clone());
                sink(table, id, rows)
            })
        });
        self.write(gathering, run)
    }

    /// The same for a table in memory.
    pub fn deliver_whole(
        &self,
        table: &Table,
        pipeline: &Pipeline,
        rows: &Labelled,
        run: &Run,
    ) -> Result<()> {
        let write = || self.write(Box::new(|sink| sink(table, pipeline.id(), rows.clone())), run);
        if self.0.is_none() { Ok(()) } else { run.install(|| Ok(write()))? }
    }

    fn write(&self, pass: Pass, run: &Run) -> Result<()> {
        let &Self(Some(ref path), ref keep, with_distances) = self else { return Ok(()) };
        let keep = &Keep::from(keep.clone());
        LabelsFile { keep, with_distances, outlasts_reader: true }.write(path, pass, run)
    }
}
