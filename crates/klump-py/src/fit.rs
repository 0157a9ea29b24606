//! The ways in which an estimator is fitted to a matrix.

use klump::{Algorithm, Data, Fit, GaussianMixture, MiniBatchKMeans, ModelFile, Run, catalog};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use serde_json::{Map, Value, json};

use crate::call::{Failure, detached, on_threads, parse};
use crate::fork::NoFork;
use crate::matrix::{Matrix, Weights, cells};
use crate::model::{Labels, Model, RowValues, labels, row_values};

/// The model, the labels, whether it converged, the warnings, and any other values of the rows.
pub(crate) type Fitted<'py> = (Model, Labels<'py>, bool, Vec<String>, RowValues<'py>);

type Centers<'py> = Option<PyReadonlyArray2<'py, f64>>;
type Flat<'py> = Option<PyReadonlyArray1<'py, f64>>;

/// What every fit is given, as a dict.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Task<'py> {
    method: String,
    /// As JSON.
    params: String,
    matrix: Matrix<'py>,
    weights: Weights<'py>,
    columns: Option<Vec<String>>,
    seed: u64,
    threads: Option<usize>,
    verbose: bool,
}

impl Task<'_> {
    fn data(&self) -> Result<Data<'_>, Failure> {
        self.matrix.data(&self.weights)
    }

    fn run(&self) -> Run {
        let run = on_threads(self.threads).with_seed(self.seed);
        if self.verbose { run.with_observer(print_progress) } else { run }
    }

    fn fit<'py>(self, py: Python<'py>, algorithm: &dyn Algorithm) -> Result<Fitted<'py>, Failure> {
        let data = self.data()?;
        let fit = detached(py, self.run(), |run| algorithm.fit_with(&data, run))?;
        Ok(fitted(py, &self.method, algorithm.params(), self.columns, fit))
    }
}

/// Fits one method of the catalogue.
#[pyfunction]
pub(crate) fn fit<'py>(
    py: Python<'py>,
    task: Task,
    centers: Centers,
) -> Result<Fitted<'py>, Failure> {
    let mut algorithm = catalog::find(&task.method)?.configure(parse(&task.params)?)?;
    if let Some(centers) = centers {
        algorithm.start_from(cells(&centers)?.to_vec())?;
    }
    task.fit(py, &*algorithm)
}

/// Fits from flattened weights, means and precisions, and a lower bound; any may be missing.
#[pyfunction]
pub(crate) fn fit_mixture<'py>(
    py: Python<'py>,
    task: Task,
    start: (Flat, Flat, Flat, Option<f64>),
) -> Result<Fitted<'py>, Failure> {
    let cells = |given: Flat| given.map(|array| array.as_array().to_vec());
    let mixture = GaussianMixture {
        weights_init: cells(start.0),
        means_init: cells(start.1),
        precisions_init: cells(start.2),
        lower_bound_init: start.3,
        ..parse(&task.params)?
    };
    task.fit(py, &mixture)
}

/// One mini-batch step from the model `before`, or else from `centers` or the batch alone.
#[pyfunction]
pub(crate) fn partial_fit<'py>(
    py: Python<'py>,
    task: Task,
    before: Option<&Model>,
    centers: Centers,
) -> Result<Fitted<'py>, Failure> {
    let mut kmeans: MiniBatchKMeans = parse(&task.params)?;
    if let Some(centers) = centers {
        kmeans.start_from(cells(&centers)?.to_vec())?;
    }
    let (before, batch) = (before.map(|model| &model.file.model), task.data()?);
    let _no_fork = NoFork::new(py);
    let fit = detached(py, task.run(), |run| kmeans.partial_fit(before, &batch, run))?;
    Ok(fitted(py, &task.method, kmeans.params(), task.columns, fit))
}

/// Returns the choice as JSON, and its fit.
#[pyfunction]
pub(crate) fn choose_k<'py>(
    py: Python<'py>,
    task: Task,
    ks: Option<Vec<usize>>,
) -> Result<(String, Fitted<'py>), Failure> {
    let (method, data) = (catalog::find(&task.method)?, task.data()?);
    let mut params: Map<String, Value> = parse(&task.params)?;
    // A mixture's name for `n_clusters`.
    params.remove("n_components");
    let choice = detached(py, task.run(), |run| method.choose_k(&params, ks, &data, run))?;
    params.insert("n_clusters".into(), choice.fit.sizes.len().into());
    let params = method.configure(params.into())?.params();
    let summary = json!({
        "best_k": choice.best_k,
        "runner_up": choice.runner_up,
        "stability": choice.stability,
        "curve": choice.curve,
    });
    Ok((summary.to_string(), fitted(py, &task.method, params, task.columns, choice.fit)))
}

pub(crate) fn fitted<'py>(
    py: Python<'py>,
    method: &str,
    params: Value,
    columns: Option<Vec<String>>,
    fit: Fit,
) -> Fitted<'py> {
    let file = ModelFile { columns, ..ModelFile::new(method, params, &fit) };
    let warnings = fit.warnings.iter().map(ToString::to_string).collect();
    let values = row_values(py, fit.row_values);
    (Model { file }, labels(py, fit.labels), fit.stop == klump::Stop::Converged, warnings, values)
}

fn print_progress(progress: klump::Progress) {
    let objective =
        progress.objective.map_or(String::new(), |value| format!(", objective {value}"));
    let line = format!("{} {}{objective}\n", progress.stage, progress.done);
    // A broken stdout should not end the fit.
    let _ = Python::attach(|py| {
        py.import("sys")?.getattr("stdout")?.call_method1("write", (line,)).map(drop)
    });
}
