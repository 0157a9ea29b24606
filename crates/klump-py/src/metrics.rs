//! The scores of `klump.metrics`.

use klump::{Metric, metrics};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::{from_value, json};

use crate::call::{Failure, detached, on_threads};
use crate::matrix::{Matrix, cells};

type Labels<'py> = PyReadonlyArray1<'py, u32>;

#[pyfunction]
pub(crate) fn silhouettes<'py>(
    py: Python<'py>,
    matrix: Matrix,
    labels: Labels,
    metric: &str,
    threads: Option<usize>,
) -> Result<Bound<'py, PyArray1<f64>>, Failure> {
    let (data, labels, metric) = (matrix.data(&None)?, cells(&labels)?, from_value(json!(metric))?);
    let values = detached(py, on_threads(threads), |run| {
        metrics::silhouette_samples(&data, labels, metric, run)
    })?;
    Ok(values.into_pyarray(py))
}

/// Returns the estimate and the ends of its interval.
#[pyfunction]
pub(crate) fn sampled_silhouette(
    py: Python,
    matrix: Matrix,
    labels: Labels,
    metric: &str,
    sample_size: usize,
    seed: u64,
    threads: Option<usize>,
) -> Result<(f64, f64, f64), Failure> {
    let (data, labels) = (matrix.data(&None)?, cells(&labels)?);
    let metric: Metric = from_value(json!(metric))?;
    let found = detached(py, on_threads(threads).with_seed(seed), |run| {
        metrics::sampled_silhouette(&data, labels, metric, sample_size, run)
    })?;
    Ok((found.mean, found.low, found.high))
}

#[pyfunction]
pub(crate) fn calinski_harabasz(
    py: Python,
    matrix: Matrix,
    labels: Labels,
    threads: Option<usize>,
) -> PyResult<f64> {
    let (data, labels) = (matrix.data(&None)?, cells(&labels)?);
    detached(py, on_threads(threads), |run| metrics::calinski_harabasz(&data, labels, run))
}

#[pyfunction]
pub(crate) fn davies_bouldin(
    py: Python,
    matrix: Matrix,
    labels: Labels,
    threads: Option<usize>,
) -> PyResult<f64> {
    let (data, labels) = (matrix.data(&None)?, cells(&labels)?);
    detached(py, on_threads(threads), |run| metrics::davies_bouldin(&data, labels, run))
}

/// Scores of the agreement of two labellings, by the names of their methods.
#[pyfunction]
pub(crate) fn agreement(
    py: Python,
    scores: Vec<String>,
    truth: Labels,
    predicted: Labels,
    average: &str,
) -> Result<Vec<f64>, Failure> {
    let (truth, predicted) = (cells(&truth)?, cells(&predicted)?);
    let average = from_value(json!(average))?;
    py.detach(|| {
        let table = metrics::Agreement::new(truth, predicted)?.with_average(average);
        let value = |score: &String| Ok(match score.as_str() {
            "nmi" => table.nmi(),
            "ami" => table.ami(),
            "mutual_information" => table.mutual_information(),
            "homogeneity" => table.homogeneity(),
            "completeness" => table.completeness(),
            "rand" => table.rand(),
            "ari" => table.ari(),
            "pair_precision" => table.pair_precision(),
            "pair_recall" => table.pair_recall(),
            "fowlkes_mallows" => table.fowlkes_mallows(),
            "purity" => table.purity(),
            "accuracy" => table.accuracy()?,
            _ => return Err(PyValueError::new_err(format!("there is no score {score:?}")).into()),
        });
        scores.iter().map(value).collect()
    })
}
