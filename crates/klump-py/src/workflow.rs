//! The table workflow and the command line.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use klump_workflow::{Clustering, DuplicateOptions, ExplainOptions, FitOptions, Sheets, files};
use numpy::{IntoPyArray, PyArray1};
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

/// The clusters are in `labels`, or else in a column of the input.
#[pyfunction]
pub(crate) fn explain_table<'py>(
    py: Python<'py>,
    request: Request,
    labels: Option<&Table>,
) -> Result<Explained<'py>, Failure> {
    let labels = labels.map(|labels| labels.0.clone());
    let options = ExplainOptions { labels, ..parse(&request.options)? };
    let clustering = request
        .run(py, |source, _, run| klump_workflow::explain(&*source.whole(run)?, &options, run))?;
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

/// Each row's group, whether it is kept, and its distance; and the summary as JSON and as text.
type Duplicates<'py> = (
    Bound<'py, PyArray1<i32>>,
    Bound<'py, PyArray1<bool>>,
    Bound<'py, PyArray1<f64>>,
    String,
    String,
);

#[pyfunction]
pub(crate) fn duplicates<'py>(
    py: Python<'py>,
    request: Request,
) -> Result<Duplicates<'py>, Failure> {
    let options: DuplicateOptions = parse(&request.options)?;
    let found = request.run(py, |source, labels, run| {
        let table = match source {
            Source::File(paths, reading) => {
                Cow::Owned(files::read(paths, &options.reading(reading)?, run)?)
            }
            Source::Table(table) => Cow::Borrowed(table),
        };
        let mut found = klump_workflow::duplicates(&table, &options, run)?;
        labels.commit_duplicates(&mut found, &table, options.unique.as_deref(), run)?;
        Ok(found)
    })?;
    let (json, text) = (serde_json::to_string(&found.summary)?, found.summary.to_text(TEXT_WIDTH));
    let (groups, keep) = (found.groups().into_pyarray(py), found.keep().into_pyarray(py));
    Ok((groups, keep, found.distances.into_pyarray(py), json, text))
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

    /// The tables of its summary, as JSON.
    fn sheets(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.0.summary.sheets())?)
    }

    /// The same clustering, without its rows, once some clusters have these names.
    fn with_names<'py>(
        &self,
        py: Python<'py>,
        names: Vec<(usize, String)>,
    ) -> Result<Explained<'py>, Failure> {
        let mut clustering = self.0.clone();
        clustering.rename(&names)?;
        explained(py, clustering)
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

/// Writes the tables of a summary, which come as JSON, by rename.
#[pyfunction]
pub(crate) fn write_workbook(path: PathBuf, sheets: &str) -> Result<(), Failure> {
    files::check_is_workbook(&path)?;
    let sheets: Sheets = serde_json::from_str(sheets)?;
    Ok(klump::write_atomically(&path, |file| file.write_all(&sheets.workbook()?))?)
}

/// Refuses outputs that cannot be written, or would replace an input or each other.
#[pyfunction(signature = (inputs, *outputs))]
pub(crate) fn check_output(inputs: Vec<PathBuf>, outputs: Vec<PathBuf>) -> Result<(), Failure> {
    let [inputs, outputs] =
        [&inputs, &outputs].map(|paths| Vec::from_iter(paths.iter().map(PathBuf::as_path)));
    Ok(files::check_outputs(&inputs, &outputs)?)
}
