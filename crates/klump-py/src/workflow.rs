//! The table workflow and the command line.

use std::ffi::OsString;
use std::path::PathBuf;

use klump_workflow::{Clustering, FitOptions, Labelled, files};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};

use crate::call::{Failure, detached, on_threads, parse, with_memory};
use crate::labels::{Draft, Output, Rows, rows};
use crate::pipeline::Pipeline;
use crate::table::{Input, Table};

/// The width of a summary's text, which fits a notebook's cell.
pub(crate) const TEXT_WIDTH: u16 = 110;

/// Runs the `klump` command and returns its exit status.
#[pyfunction]
pub(crate) fn main(py: Python, args: Vec<OsString>) -> u8 {
    py.detach(|| klump_cli::main(args))
}

/// The pipeline, the rows, and the summary as JSON, as text and as a report.
type Explained<'py> = (Pipeline, Rows<'py>, String, String, Report);

#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub(crate) fn fit_table<'py>(
    py: Python<'py>,
    input: Input,
    options: &str,
    like: Option<&Pipeline>,
    start: Option<&Table>,
    output: Output,
    seed: u64,
    threads: Option<usize>,
    memory: Option<&str>,
) -> Result<Explained<'py>, Failure> {
    let (like, start) = (like.map(|like| like.0.clone()), start.map(|start| start.0.clone()));
    let options = FitOptions { like, start, ..parse(options)? };
    let run = with_memory(on_threads(threads).with_seed(seed), memory)?;
    let clustering = match input {
        Input::Table(table) => {
            let table = table.get();
            detached(py, run, |run| {
                let mut clustering = klump_workflow::fit(&table.0, &options, run)?;
                let Clustering { pipeline, rows, summary, .. } = &mut clustering;
                output
                    .deliver_whole(&table.0, pipeline, rows, &mut summary.warnings, run)
                    .map(|()| clustering)
            })?
        }
        Input::File(path, reading) => {
            let (reading, mut rows) = (output.reading(&reading)?, Labelled::default());
            let mut clustering = detached(py, run, |run| {
                let mut draft = Draft::default();
                let deliver = |pass: files::Pass| output.deliver(pass, &mut rows, &mut draft, run);
                let mut found = klump_workflow::fit_file(&path, &reading, &options, deliver, run)?;
                draft.commit(&mut found.summary.warnings).map(|()| found)
            })?;
            clustering.rows = rows;
            clustering
        }
    };
    explained(py, clustering)
}

/// Returns the comparison as JSON, as text and as a report, and the best method's clustering.
#[pyfunction]
pub(crate) fn compare_table<'py>(
    py: Python<'py>,
    input: Input,
    options: &str,
    output: Output,
    seed: u64,
    threads: Option<usize>,
    memory: Option<&str>,
) -> Result<(String, String, String, Explained<'py>), Failure> {
    let (options, run) =
        (parse(options)?, with_memory(on_threads(threads).with_seed(seed), memory)?);
    let reading = |json: &str| output.reading(json);
    let comparison = input.whole(py, reading, run, |table, run| {
        let mut comparison = klump_workflow::compare(table, &options, run)?;
        let Clustering { pipeline, rows, .. } = &comparison.best;
        output
            .deliver_whole(table, pipeline, rows, &mut comparison.summary.warnings, run)
            .map(|()| comparison)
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
