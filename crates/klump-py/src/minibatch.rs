//! `MiniBatchKMeans.partial_fit`.

use klump::{Algorithm, MiniBatchKMeans, ModelFile};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::call::{Failure, detached, on_threads};
use crate::matrix::{Matrix, Weights, cells};
use crate::model::{Fitted, Model, fitted};

/// One step from the model `before`, or else from `centers` or the batch alone.
#[pyfunction]
#[pyo3(signature = (before, params, matrix, *, weights, centers, columns, seed, threads))]
#[allow(clippy::too_many_arguments)]
pub(crate) fn partial_fit<'py>(
    py: Python<'py>,
    before: Option<&Model>,
    params: &str,
    matrix: Matrix<'py>,
    weights: Weights<'py>,
    centers: Option<PyReadonlyArray2<'py, f64>>,
    columns: Option<Vec<String>>,
    seed: u64,
    threads: Option<usize>,
) -> Result<Fitted<'py>, Failure> {
    let mut kmeans: MiniBatchKMeans = klump::catalog::parse(serde_json::from_str(params)?)?;
    if let Some(centers) = centers {
        kmeans.start_from(cells(&centers)?.to_vec())?;
    }
    let (before, batch) = (before.map(|model| &model.file.model), matrix.data(&weights)?);
    let run = on_threads(threads).with_seed(seed);
    let fit = detached(py, run, |run| kmeans.partial_fit(before, &batch, run))?;
    let file = ModelFile { columns, ..ModelFile::new("minibatch", kmeans.params(), &fit) };
    Ok(fitted(py, file, fit))
}
