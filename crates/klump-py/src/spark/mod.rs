//! The native side of `klump.spark`. Python only carries bytes and Arrow batches about.

mod rows;

use arrow_array::RecordBatch;
use klump::distributed::{self, Block, DistributedKMeans, Partial};
use klump::{Algorithm, Error, KMeans, Metric, ModelFile, Run};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::call::{Failure, detached, on_threads, parse};
use crate::model::{Model, labels};
use crate::table::arrow_batches;

/// Fits by calling `run_pass(job, fan_in)`, which returns the partial results of all partitions.
/// Returns the model, the passes, and the warnings.
#[pyfunction]
pub(crate) fn fit_partitions(
    py: Python,
    params: &str,
    run_pass: Py<PyAny>,
    columns: Option<Vec<String>>,
    seed: u64,
) -> Result<(Model, usize, Vec<String>), Failure> {
    let params: DistributedKMeans = parse(params)?;
    let outcome = detached(py, Run::new().with_seed(seed), |run| {
        let mut raised = None;
        let outcome = params.fit(run, &mut |job| {
            let merged = Python::attach(|py| {
                let partials = run_pass.bind(py).call1((job.to_bytes(), job.fan_in()))?;
                merged(&partials, run)
            });
            merged.map_err(|failure| {
                raised = Some(failure);
                Error::Cancelled
            })
        });
        outcome.map_err(|error| raised.unwrap_or_else(|| error.into()))
    })?;
    let (model, n_clusters) = (outcome.model, outcome.training.sizes.len());
    let unclear = format!("no clear clusters; the data was cut into {n_clusters} parts anyway");
    let warnings = outcome.warnings.iter().map(ToString::to_string);
    let warnings = warnings.chain(outcome.is_unclear.then_some(unclear)).collect();
    let file = ModelFile {
        method: if model.metric() == Metric::Cosine { "spherical" } else { "kmeans" }.into(),
        params: KMeans::new(n_clusters).params(),
        columns: columns.filter(|names| names.len() == model.n_cols()),
        preparation: None,
        training: Some(outcome.training),
        model,
    };
    Ok((Model { file }, outcome.n_passes, warnings))
}

/// What each partition is to do in one pass.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Job(distributed::Job);

#[pymethods]
impl Job {
    #[new]
    fn from_bytes(bytes: &[u8]) -> Result<Self, Failure> {
        Ok(Self(distributed::Job::from_bytes(bytes)?))
    }

    /// One partition's partial result, from an iterator of its Arrow batches.
    fn run(
        &self,
        batches: &Bound<PyAny>,
        partition: u32,
        threads: usize,
    ) -> Result<Vec<u8>, Failure> {
        let (py, run) = (batches.py(), on_threads(Some(threads)));
        let mut task = self.0.start(partition, run.clone());
        let mut pushed = Ok(());
        for batch in batches.try_iter()? {
            let batches = imported(&batch?)?;
            pushed = py.detach(|| {
                batches.iter().try_for_each(|batch| {
                    rows::for_each_row(batch, task.next_row(), |row, weight| task.push(row, weight))
                })
            });
            if pushed.is_err() {
                break;
            }
        }
        Ok(py.detach(|| task.finish(pushed).into_bytes(&run))?)
    }
}

/// Merges an iterator of partial results, in its order.
#[pyfunction]
pub(crate) fn merge_partials(partials: &Bound<PyAny>, threads: usize) -> Result<Vec<u8>, Failure> {
    let run = on_threads(Some(threads));
    let all = merged(partials, &run)?;
    Ok(partials.py().detach(|| all.into_bytes(&run))?)
}

/// The cluster of each row of an Arrow batch. Errors count rows from `first_row`.
#[pyfunction]
pub(crate) fn label_batch<'py>(
    model: &Model,
    batch: &Bound<'py, PyAny>,
    first_row: usize,
    threads: usize,
) -> Result<Bound<'py, PyArray1<i32>>, Failure> {
    let (model, batches) = (&model.file.model, imported(batch)?);
    let found = detached(batch.py(), on_threads(Some(threads)), |run| {
        let mut block = Block::new(Some(model.n_cols()), first_row);
        for batch in &batches {
            rows::for_each_row(batch, block.next_row(), |row, _| block.push(row, 1.0))?;
        }
        block.drain(|data| model.predict_with(data, run))
    })?;
    Ok(labels(batch.py(), found))
}

fn merged(partials: &Bound<PyAny>, run: &Run) -> Result<Partial, Failure> {
    let mut all = Partial::default();
    for bytes in partials.try_iter()? {
        let bytes = bytes?.cast_into::<PyBytes>().map_err(PyErr::from)?;
        let bytes = bytes.as_bytes();
        partials.py().detach(|| Partial::from_bytes(bytes).map(|other| all.merge(other, run)))?;
    }
    Ok(all)
}

fn imported(batch: &Bound<PyAny>) -> PyResult<Vec<RecordBatch>> {
    Ok(arrow_batches(batch.call_method0("__arrow_c_stream__")?.cast()?)?.1)
}
