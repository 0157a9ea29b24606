//! What only a Gaussian mixture can tell.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::call::{detached, on_threads};
use crate::matrix::{Matrix, Weights};
use crate::model::{Model, labels};

type Flat<'py, T> = Bound<'py, PyArray1<T>>;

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
