//! The labelled rows of a table: kept for Python, and perhaps written to a file on their way.

use std::path::Path;

use klump::{Drafts, Run};
use klump_table::Table;
use klump_workflow::files::{LabelsFile, Pass, Sink};
use klump_workflow::{Duplicates, Labelled, Result};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::model::{RowValues, row_values};

type Column<'py, T> = Bound<'py, PyArray1<T>>;
/// Labels, distances, outlier flags, the memberships in each cluster, noise flags, the method's own values, any levels, and any runners-up with their margins.
pub(crate) type Rows<'py> = (
    Column<'py, i32>,
    Column<'py, f64>,
    Option<Column<'py, bool>>,
    Vec<Column<'py, f64>>,
    Option<Column<'py, bool>>,
    RowValues<'py>,
    Vec<Column<'py, i32>>,
    Option<(Column<'py, i32>, Column<'py, f64>)>,
);

pub(crate) fn rows(
    py: Python<'_>,
    Labelled { labels, levels, distances, outliers, memberships, noise, values, margins, .. }: Labelled,
) -> Rows<'_> {
    (
        labels.into_pyarray(py),
        distances.into_pyarray(py),
        outliers.map(|outliers| outliers.into_pyarray(py)),
        memberships.into_iter().map(|column| column.into_pyarray(py)).collect(),
        noise.map(|noise| noise.into_pyarray(py)),
        row_values(py, values),
        levels.into_iter().map(|column| column.into_pyarray(py)).collect(),
        margins.map(|(clusters, margins)| (clusters.into_pyarray(py), margins.into_pyarray(py))),
    )
}

/// Gathers the rows of one call. Its file replaces the older one only once the whole call has succeeded.
#[derive(Default)]
pub(crate) struct Labels<'a> {
    file: Option<(&'a Path, LabelsFile<'a>)>,
    rows: Labelled,
    drafts: Drafts,
    warning: Option<String>,
}

impl<'a> Labels<'a> {
    pub fn new(file: Option<(&'a Path, LabelsFile<'a>)>) -> Self {
        Self { file, ..Self::default() }
    }

    /// Takes the rows of a pass over a file.
    pub fn take_pass(&mut self, pass: Pass, run: &Run) -> Result<()> {
        let all = &mut self.rows;
        let Some((path, file)) = self.file else {
            return pass(&mut |_, _, rows| {
                all.append(rows);
                Ok(())
            });
        };
        let gathering: Pass = Box::new(|sink| {
            pass(&mut |table, id, rows| {
                all.append(rows.clone());
                sink(table, id, rows)
            })
        });
        self.warning = file.write(path, gathering, &self.drafts, run)?;
        Ok(())
    }

    /// Takes the rows of a table in memory, in which the column `id` identifies a row.
    pub fn take_table(
        &mut self,
        table: &Table,
        id: Option<&str>,
        rows: &mut Labelled,
        run: &Run,
    ) -> Result<()> {
        let pass = |sink: Sink| sink(table, id, std::mem::take(rows));
        run.install(|| Ok(self.take_pass(Box::new(pass), run)))?
    }

    /// Writes the groups of `table`'s rows in place of clusters, and the rows to keep as `unique`.
    pub fn commit_duplicates(
        self,
        found: &mut Duplicates,
        table: &Table,
        unique: Option<&Path>,
        run: &Run,
    ) -> Result<()> {
        let labels = self.file.map(|(path, file)| (path, file.keep));
        found.write(table, labels, unique, &self.drafts, run)?;
        Ok(self.drafts.commit()?)
    }

    /// Puts the file in its place, adds to `warnings` what there is to say about it, and returns the rows.
    pub fn commit(self, warnings: &mut Vec<String>) -> Result<Labelled> {
        warnings.splice(..0, self.warning);
        self.drafts.commit()?;
        Ok(self.rows)
    }
}
