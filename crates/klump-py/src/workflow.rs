//! The table workflow and the command line.

use std::ffi::OsString;
use std::path::PathBuf;

use klump_workflow::{Clustering, FitOptions, files};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};

use crate::call::{Failure, parse};
use crate::labels::{Rows, rows};
use crate::pipeline::Pipeline;
use crate::request::{Request, Source};
use crate::table::Table;

/// The width of a summary's text, which fits a notebook's cell.
pub(crate) const TEXT_WIDTH: u16 = 110;

/// Runs the `klump` command and returns its exit status.
#[pyfunction]
pub(crate) fn main(py: Python, args: Vec<OsString>) -> u8 {
    py.detach(|| klump_cli::main(args))
}

/// The keywords of `fit` and `compare`, as JSON.
#[pyfunction]
pub(crate) fn keywords() -> String {
    klump_cli::keywords().to_string()
}

/// The pipeline, the rows, and the summary as JSON, as text and as a report.
type Explained<'py> = (Pipeline, Rows<'py>, String, String, Report);

#[pyfunction]
pub(crate) fn fit_table<'py>(
    py: Python<'py>,
    request: Request,
    like: Option<&Pipeline>,
    start: Option<&Table>,
) -> Result<Explained<'py>, Failure> {
    let (like, start) = (like.map(|like| like.0.clone()), start.map(|start| start.0.clone()));
    let options = FitOptions { like, start, ..parse(&request.options)? };
    let clustering = request.run(py, |source, mut labels, run| {
        let mut found = match source {
            Source::Table(table) => {
                let mut found = klump_workflow::fit(table, &options, run)?;
                labels.take_table(table, found.pipeline.id(), &mut found.rows, run)?;
                found
            }
            Source::File(path, reading) => {
                let deliver = |pass: files::Pass| labels.take_pass(pass, run);
                klump_workflow::fit_file(path, reading, &options, deliver, run)?
            }
        };
        found.rows = labels.commit(&mut found.summary.warnings)?;
        Ok(found)
    })?;
    explained(py, clustering)
}

/// Returns the comparison as JSON, as text and as a report, and the best method's clustering.
#[pyfunction]
pub(crate) fn compare_table<'py>(
    py: Python<'py>,
    request: Request,
) -> Result<(String, String, String, Explained<'py>), Failure> {
    let options = parse(&request.options)?;
    let comparison = request.run(py, |source, mut labels, run| {
        let table = source.whole(run)?;
        let mut found = klump_workflow::compare(&table, &options, run)?;
        labels.take_table(&table, found.best.pipeline.id(), &mut found.best.rows, run)?;
        found.best.rows = labels.commit(&mut found.summary.warnings)?;
        Ok(found)
    })?;
    let (json, text) =
        (serde_json::to_string(&comparison.summary)?, comparison.summary.to_text(TEXT_WIDTH));
    Ok((json, text, comparison.report(), explained(py, comparison.best)?))
}

fn explained(py: Python<'_>, mut clustering: Clustering) -> Result<Explained<'_>, Failure> {
    let (json, text) =
        (serde_json::to_string(&clustering.summary)?, clustering.summary.to_text(TEXT_WIDTH));
    let rows = rows(py, std::mem::take(&mut clustering.rows));
    Ok((Pipeline(clustering.pipeline.clone()), rows, json, text, Report(clustering)))
}

/// A report that is drawn only when `str` asks for it. It is pickled as that string.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Report(Clustering);

#[pymethods]
impl Report {
    fn __str__(&self, py: Python) -> String {
        py.detach(|| self.0.report())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<PyString>(), (self.__str__(py),))
    }
}

/// Writes a report by rename.
#[pyfunction]
pub(crate) fn write_report(path: PathBuf, html: &str) -> Result<(), Failure> {
    Ok(klump_workflow::write_report(&path, html)?)
}

/// Refuses an output that cannot be written or is one of the inputs.
#[pyfunction]
pub(crate) fn check_output(inputs: Vec<PathBuf>, output: PathBuf) -> Result<(), Failure> {
    Ok(files::check_outputs(&inputs.iter().map(PathBuf::as_path).collect::<Vec<_>>(), &[&output])?)
}
