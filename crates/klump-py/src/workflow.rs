//! The table workflow and the command line.

use std::ffi::OsString;
use std::path::PathBuf;

use klump::{ModelFile, Run};
use klump_workflow::files::{self, Pass, parse_size};
use klump_workflow::{Clustering, FitOptions, Labelled, Prediction};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};

use crate::call::{Failure, detached, on_threads, parse};
use crate::model::Model;
use crate::table::Table;

/// The width of a summary's text, which fits a notebook's cell.
const TEXT_WIDTH: u16 = 110;

type Column<'py, T> = Bound<'py, PyArray1<T>>;
/// Labels, distances, outlier flags, and the memberships in each cluster.
type Rows<'py> =
    (Column<'py, i32>, Column<'py, f64>, Option<Column<'py, bool>>, Vec<Column<'py, f64>>);

fn rows(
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

/// Runs the `klump` command and returns its exit status.
#[pyfunction]
pub(crate) fn main(py: Python, args: Vec<OsString>) -> u8 {
    py.detach(|| klump_cli::main(args))
}

/// A table, or a path with the options for reading it as JSON.
#[derive(FromPyObject)]
pub(crate) enum Input<'py> {
    Table(Bound<'py, Table>),
    File(PathBuf, String),
}

fn with_memory(run: Run, memory: Option<&str>) -> Result<Run, Failure> {
    let Some(size) = memory else { return Ok(run) };
    let invalid = |remedy| klump::Error::Parameter(format!("memory: {remedy}"));
    Ok(run.with_memory(parse_size(size).map_err(invalid)?))
}

fn collect(pass: Pass, all: &mut Labelled) -> klump_workflow::Result<()> {
    pass(&mut |_, _, rows| {
        all.append(rows);
        Ok(())
    })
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
            detached(py, run, |run| klump_workflow::fit(&table.0, &options, run))?
        }
        Input::File(path, reading) => {
            let (reading, mut rows) = (parse(&reading)?, Labelled::default());
            let mut clustering = detached(py, run, |run| {
                klump_workflow::fit_file(
                    &path,
                    &reading,
                    &options,
                    |pass| collect(pass, &mut rows),
                    run,
                )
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
    seed: u64,
    threads: Option<usize>,
    memory: Option<&str>,
) -> Result<(String, String, String, Explained<'py>), Failure> {
    let (options, run) =
        (parse(options)?, with_memory(on_threads(threads).with_seed(seed), memory)?);
    let comparison = match input {
        Input::Table(table) => {
            let table = table.get();
            detached(py, run, |run| klump_workflow::compare(&table.0, &options, run))?
        }
        Input::File(path, reading) => {
            let reading = parse(&reading)?;
            detached(py, run, |run| {
                klump_workflow::compare(&files::read(&path, &reading, run)?, &options, run)
            })?
        }
    };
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

/// A model with its preparation. Pickling wraps the bytes of its file.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Pipeline(klump_workflow::Pipeline);

#[pymethods]
impl Pipeline {
    #[new]
    fn from_bytes(bytes: &[u8]) -> Result<Self, Failure> {
        Ok(Self(klump_workflow::Pipeline::from_file(ModelFile::from_bytes(bytes)?)?))
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,), Failure> {
        Ok((self.0.file().to_bytes()?,))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> Result<Self, Failure> {
        Ok(Self(klump_workflow::Pipeline::load(path)?))
    }

    fn with_memberships(&self) -> Result<Self, Failure> {
        Ok(Self(self.0.clone().with_memberships()?))
    }

    fn model(&self) -> Model {
        Model { file: self.0.file().clone() }
    }

    /// Returns the rows, and the summary as JSON and as text.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        input: Input,
        na: Vec<String>,
        truth: Option<&str>,
        threads: Option<usize>,
        memory: Option<&str>,
    ) -> Result<(Rows<'py>, String, String), Failure> {
        let run = with_memory(on_threads(threads), memory)?;
        let Prediction { rows: labelled, summary } = match input {
            Input::Table(table) => {
                let table = table.get();
                detached(py, run, |run| self.0.predict(&table.0, &na, truth, run))?
            }
            Input::File(path, reading) => {
                let (reading, mut rows) = (parse(&reading)?, Labelled::default());
                let summary = detached(py, run, |run| {
                    self.0.predict_file(
                        &path,
                        &reading,
                        &na,
                        truth,
                        |pass| collect(pass, &mut rows),
                        run,
                    )
                })?;
                Prediction { rows, summary }
            }
        };
        Ok((rows(py, labelled), serde_json::to_string(&summary)?, summary.to_text(TEXT_WIDTH)))
    }
}
