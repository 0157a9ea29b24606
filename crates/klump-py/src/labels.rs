//! The labelled rows of a table: kept for Python, and perhaps written to a file on their way.

use std::path::PathBuf;

use klump::{Drafts, Run};
use klump_table::{Keep, OutputFormat, ReadOptions, Table};
use klump_workflow::files::{LabelsFile, Pass, Sink};
use klump_workflow::{Labelled, Pipeline, Result};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::call::{Failure, parse};
use crate::model::{RowValues, row_values};

type Column<'py, T> = Bound<'py, PyArray1<T>>;
/// Labels, distances, outlier flags, the memberships in each cluster, noise flags, and the method's own values.
pub(crate) type Rows<'py> = (
    Column<'py, i32>,
    Column<'py, f64>,
    Option<Column<'py, bool>>,
    Vec<Column<'py, f64>>,
    Option<Column<'py, bool>>,
    RowValues<'py>,
);

pub(crate) fn rows(
    py: Python<'_>,
    Labelled { labels, distances, outliers, memberships, noise, values }: Labelled,
) -> Rows<'_> {
    (
        labels.into_pyarray(py),
        distances.into_pyarray(py),
        outliers.map(|outliers| outliers.into_pyarray(py)),
        memberships.into_iter().map(|column| column.into_pyarray(py)).collect(),
        noise.map(|noise| noise.into_pyarray(py)),
        row_values(py, values),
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
    pub fn deliver(
        &self,
        pass: Pass,
        all: &mut Labelled,
        draft: &mut Draft,
        run: &Run,
    ) -> Result<()> {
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
        self.write(gathering, draft, run)
    }

    /// Writes the file for a table in memory, and adds to the `warnings`.
    pub fn deliver_whole(
        &self,
        table: &Table,
        pipeline: &Pipeline,
        rows: &Labelled,
        warnings: &mut Vec<String>,
        run: &Run,
    ) -> Result<()> {
        if self.0.is_none() {
            return Ok(());
        }
        let mut draft = Draft::default();
        let pass = |sink: Sink| sink(table, pipeline.id(), rows.clone());
        run.install(|| Ok(self.write(Box::new(pass), &mut draft, run)))??;
        draft.commit(warnings)
    }

    fn write(&self, pass: Pass, draft: &mut Draft, run: &Run) -> Result<()> {
        let &Self(Some(ref path), ref keep, with_distances) = self else { return Ok(()) };
        let keep = &Keep::from(keep.clone());
        let file = LabelsFile { keep, with_distances, outlasts_reader: true };
        draft.warning = file.write(path, pass, &draft.files, run)?;
        Ok(())
    }
}

/// A file of labels that replaces the older one only once the whole call has succeeded.
#[derive(Default)]
pub(crate) struct Draft {
    files: Drafts,
    warning: Option<String>,
}

impl Draft {
    /// Puts the file in its place, and adds to `warnings` what there is to say about it.
    pub fn commit(self, warnings: &mut Vec<String>) -> Result<()> {
        warnings.splice(..0, self.warning);
        Ok(self.files.commit()?)
    }
}
