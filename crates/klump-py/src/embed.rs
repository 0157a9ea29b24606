//! The model behind `klump.text.Embedder`, and the progress of whatever runs one.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use klump::{Progress, Run};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::call::{Failure, detached, on_threads, parse};

/// Work that ends sooner shows no progress.
const PATIENCE: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(250);

/// An open sentence-transformers model.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Embedder(klump_embed::Embedder);

#[pymethods]
impl Embedder {
    /// With the `identity` of an earlier one, opens that one.
    #[new]
    fn new(
        py: Python,
        model: &str,
        identity: Option<&str>,
        threads: Option<usize>,
    ) -> Result<Self, Failure> {
        let identity = identity.map(parse).transpose()?;
        Ok(Self(showing_progress(py, on_threads(threads), |run| match &identity {
            Some(identity) => klump_embed::Embedder::reopen(identity, run),
            None => klump_embed::Embedder::open(model, run),
        })?))
    }

    fn identity(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(self.0.identity())?)
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.width()
    }

    /// The vectors, flattened.
    fn embed<'py>(
        &self,
        py: Python<'py>,
        texts: Vec<PyBackedStr>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let vectors = showing_progress(py, on_threads(threads), |run| self.0.embed(&texts, run))?;
        Ok(vectors.into_pyarray(py))
    }
}

/// Like [`detached`], and shows how far any download or embedding has come.
pub(crate) fn showing_progress<T: Send, E: Into<Failure> + Send>(
    py: Python,
    run: Run,
    job: impl FnOnce(&Run) -> Result<T, E> + Send,
) -> PyResult<T> {
    let line = py.import("klump._progress")?.getattr("Line")?.call0()?;
    let (shown, due) = (line.clone().unbind(), Mutex::new(Instant::now() + PATIENCE));
    let run = run.with_observer(move |Progress { stage, done, limit, .. }| {
        if ["downloading", "embedding"].contains(&stage)
            && let Ok(mut due) = due.try_lock()
            && Instant::now() >= *due
        {
            *due = Instant::now() + REFRESH;
            // A broken stderr should not end the work.
            Python::attach(|py| drop(shown.call_method1(py, "show", (stage, done, limit))));
        }
    });
    let result = detached(py, run, job);
    drop(line.call_method0("clear"));
    result
}

impl From<klump_embed::Error> for Failure {
    fn from(error: klump_embed::Error) -> Self {
        klump_workflow::Error::from(error).into()
    }
}
