//! The search behind `klump.choose_k`.

use klump::ModelFile;
use pyo3::prelude::*;
use serde_json::{Map, Value, json};

use crate::call::{Failure, detached, on_threads};
use crate::matrix::{Matrix, Weights};
use crate::model::{Fitted, fitted};

/// Returns the choice as JSON, and its fit as `fit` does.
#[pyfunction]
#[pyo3(signature = (method, params, matrix, *, ks, weights, columns, seed, threads))]
#[allow(clippy::too_many_arguments)]
pub(crate) fn choose_k<'py>(
    py: Python<'py>,
    method: &str,
    params: &str,
    matrix: Matrix<'py>,
    ks: Option<Vec<usize>>,
    weights: Weights<'py>,
    columns: Option<Vec<String>>,
    seed: u64,
    threads: Option<usize>,
) -> Result<(String, Fitted<'py>), Failure> {
    let (entry, data) = (klump::catalog::find(method)?, matrix.data(&weights)?);
    let mut params: Map<String, Value> = serde_json::from_str(params)?;
    let run = on_threads(threads).with_seed(seed);
    let choice = detached(py, run, |run| entry.choose_k(&params, ks, &data, run))?;
    params.insert("n_clusters".into(), choice.fit.sizes.len().into());
    let params = entry.configure(params.into())?.params();
    let file = ModelFile { columns, ..ModelFile::new(method, params, &choice.fit) };
    let summary = json!({
        "best_k": choice.best_k,
        "runner_up": choice.runner_up,
        "stability": choice.stability,
        "curve": choice.curve,
    });
    Ok((summary.to_string(), fitted(py, file, choice.fit)))
}
