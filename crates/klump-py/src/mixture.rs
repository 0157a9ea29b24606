//! What only a Gaussian mixture can tell.

use klump::GaussianMixture;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::{Failure, detached, on_threads};
use crate::matrix::{Matrix, Weights};
use crate::model::{Fitted, Model, fit_configured, labels};

type Flat<'py, T> = Bound<'py, PyArray1<T>>;

type Given<'py> = Option<PyReadonlyArray1<'py, f64>>;

/// Fits from flattened weights, means and precisions, and a lower bound; any may be missing.
#[pyfunction]
#[pyo3(signature = (params, matrix, *, weights, start, columns, seed, threads, verbose))]
#[allow(clippy::too_many_arguments)]
pub(crate) fn fit_mixture<'py>(
    py: Python<'py>,
    params: &str,
    matrix: Matrix<'py>,
    weights: Weights<'py>,
    start: (Given<'py>, Given<'py>, Given<'py>, Option<f64>),
    columns: Option<Vec<String>>,
    seed: u64,
    threads: Option<usize>,
    verbose: bool,
) -> Result<Fitted<'py>, Failure> {
    // The catalogue's errors name the parameter.
    let params = klump::catalog::find("gmm")?.configure(serde_json::from_str(params)?)?.params();
    let cells = |given: Given| given.map(|array| array.as_array().to_vec());
    let mixture = GaussianMixture {
        weights_init: cells(start.0),
        means_init: cells(start.1),
        precisions_init: cells(start.2),
        lower_bound_init: start.3,
        ..serde_json::from_value(params)?
    };
    let run = on_threads(threads).with_seed(seed);
    fit_configured(py, ("gmm", &mixture), &matrix.data(&weights)?, columns, run, verbose)
}

/// The mean log density of the rows, their BIC and their AIC.
#[pyfunction]
pub(crate) fn mixture_likelihood(
    py: Python,
    model: &Model,
    matrix: Matrix,
    weights: Weights,
    threads: Option<usize>,
) -> PyResult<(f64, f64, f64)> {
    let data = matrix.data(&weights)?;
    let found = detached(py, on_threads(threads), |run| {
        model.file.model.mixture()?.likelihood(&data, run)
    })?;
    Ok((found.mean, found.bic, found.aic))
}

/// The precisions or their Cholesky factors, flattened.
#[pyfunction]
pub(crate) fn mixture_precisions<'py>(
    py: Python<'py>,
    model: &Model,
    factored: bool,
) -> PyResult<Flat<'py, f64>> {
    let cells = detached(py, on_threads(None), |run| {
        let mixture = model.file.model.mixture()?;
        if factored { Ok(mixture.precision_factors()) } else { mixture.precisions(run) }
    })?;
    Ok(cells.into_pyarray(py))
}

/// Random rows, flattened, and the component of each.
#[pyfunction]
pub(crate) fn mixture_sample<'py>(
    py: Python<'py>,
    model: &Model,
    n_rows: usize,
    seed: u64,
) -> PyResult<(Flat<'py, f64>, Flat<'py, i32>)> {
    let run = on_threads(None).with_seed(seed);
    let (rows, components) =
        detached(py, run, |run| model.file.model.mixture()?.sample(n_rows, run))?;
    Ok((rows.into_pyarray(py), labels(py, components)))
}
