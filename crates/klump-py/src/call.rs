//! Running Rust work for Python: without the GIL, stoppable by Ctrl-C, with Python's exceptions.

use std::sync::{Arc, OnceLock};

use klump::{Error, Run};
use pyo3::exceptions::{PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;

/// Runs `job` with the GIL released. An exception from a signal handler cancels it and is raised.
pub(crate) fn detached<T: Send, E: Into<Failure> + Send>(
    py: Python,
    run: Run,
    job: impl FnOnce(&Run) -> Result<T, E> + Send,
) -> PyResult<T> {
    let raised = Arc::new(OnceLock::new());
    let slot = Arc::clone(&raised);
    let run = run.with_interrupt(move || {
        Python::attach(|py| py.check_signals()).map_err(|error| slot.set(error)).is_err()
    });
    let result = py.detach(|| job(&run));
    match raised.get() {
        Some(error) => Err(error.clone_ref(py)),
        None => result.map_err(|error| error.into().0),
    }
}

/// A run on `threads` threads, or the default number.
pub(crate) fn on_threads(threads: Option<usize>) -> Run {
    Run::new().with_threads(threads.unwrap_or(0))
}

/// Reads settings that Python sent as JSON. An error names the one that is wrong.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Failure> {
    Ok(klump::catalog::parse(serde_json::from_str(json)?)?)
}

/// A Python exception that `?` can make from klump's errors.
pub(crate) struct Failure(pub PyErr);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(match &error {
            Error::Io { path, source } => match source.raw_os_error() {
                // With its number, Python picks the subclass, such as `FileNotFoundError`. On Windows
                // the number is no errno, and Python works one out from the last argument, which it
                // ignores elsewhere.
                Some(code) => PyOSError::new_err((
                    code,
                    source.to_string(),
                    path.as_os_str().to_owned(),
                    code,
                )),
                None => PyOSError::new_err(error.to_string()),
            },
            Error::Resources(_) => PyMemoryError::new_err(error.to_string()),
            _ => PyValueError::new_err(error.to_string()),
        })
    }
}

impl From<klump_table::Error> for Failure {
    fn from(error: klump_table::Error) -> Self {
        Self(PyValueError::new_err(error.to_string()))
    }
}

impl From<klump_workflow::Error> for Failure {
    fn from(error: klump_workflow::Error) -> Self {
        match error {
            klump_workflow::Error::Core(error) => error.into(),
            error => Self(PyValueError::new_err(error.to_string())),
        }
    }
}

impl From<klump_text::Error> for Failure {
    fn from(error: klump_text::Error) -> Self {
        match error {
            klump_text::Error::Run(error) => error.into(),
            _ => Self(PyValueError::new_err(error.to_string())),
        }
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self(PyValueError::new_err(format!("invalid parameter: {error}")))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
