//! A streaming method in mid-stream.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use klump::stream::State;
use klump::{Data, Error, ModelFile, Run};
use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use serde_json::json;

use crate::call::{Failure, detached, on_threads};
use crate::matrix::{Matrix, Weights, cells};
use crate::model::{Fitted, Model, fitted};

/// Up to this many cells take less time than letting go of the GIL would.
const FEW_CELLS: usize = 64;

/// One thread may feed it while others ask. Signal handlers wait until a call has returned, so one
/// can save the stream.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Stream {
    columns: Option<Vec<String>>,
    inner: Mutex<Inner>,
}

struct Inner {
    state: State,
    /// The model, until the state changes.
    answer: Option<Py<Model>>,
    /// For the short path, which has no time to make one.
    run: Run,
}

impl Stream {
    fn new(state: State, columns: Option<Vec<String>>) -> Self {
        Self { columns, inner: Mutex::new(Inner { state, answer: None, run: Run::new() }) }
    }

    fn lock(&self, py: Python) -> MutexGuard<'_, Inner> {
        self.inner.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    fn change(
        &self,
        py: Python,
        change: impl FnOnce(&mut State, &Run) -> klump::Result<()> + Send,
    ) -> Result<(), Failure> {
        let Inner { state, answer, run } = &mut *self.lock(py);
        *answer = None;
        Ok(py.detach(|| change(state, run))?)
    }
}

#[pymethods]
impl Stream {
    #[new]
    fn from_bytes(bytes: &[u8]) -> Result<Self, Failure> {
        let (state, columns) = State::from_bytes(bytes)?;
        Ok(Self::new(state, columns))
    }

    fn __getnewargs__(&self, py: Python) -> (Vec<u8>,) {
        (self.lock(py).state.to_bytes(self.columns.clone()),)
    }

    #[staticmethod]
    fn start(
        method: &str,
        params: &str,
        n_cols: usize,
        columns: Option<Vec<String>>,
        seed: u64,
    ) -> Result<Self, Failure> {
        Ok(Self::new(State::start(method, serde_json::from_str(params)?, n_cols, seed)?, columns))
    }

    /// `None` if the file is not a saved stream.
    #[staticmethod]
    fn load(path: PathBuf) -> Result<Option<Self>, Failure> {
        let bytes =
            std::fs::read(&path).map_err(|source| Error::Io { path: path.clone(), source })?;
        let loaded = State::recognises(&bytes).then(|| State::from_bytes(&bytes)).transpose();
        let named = |error| Error::ModelFile(format!("{}: {error}", path.display()));
        Ok(loaded.map_err(named)?.map(|(state, columns)| Self::new(state, columns)))
    }

    fn save(&self, py: Python, path: PathBuf) -> Result<(), Failure> {
        let (bytes,) = self.__getnewargs__(py);
        Ok(py.detach(|| klump::write_atomically(path, |file| file.write_all(&bytes)))?)
    }

    /// The method, its parameters and the column names, as JSON.
    fn header(&self, py: Python) -> String {
        let (method, params) = self.lock(py).state.method();
        json!({"method": method, "params": params, "columns": self.columns, "prepared": false})
            .to_string()
    }

    #[getter]
    fn shape(&self, py: Python) -> (u64, usize) {
        self.lock(py).state.shape()
    }

    fn configure(&self, py: Python, params: &str, threads: Option<usize>) -> Result<(), Failure> {
        let params = serde_json::from_str(params)?;
        self.lock(py).run = on_threads(threads);
        self.change(py, |state, _| state.configure(params))
    }

    /// Takes a plain `float64` matrix of the right width, and says whether `rows` was one.
    fn push(&self, py: Python, rows: &Bound<PyAny>) -> Result<bool, Failure> {
        let is_plain = |array: &&Bound<PyArray2<f64>>| {
            rows.get_type().is(array_type(py)) && array.is_c_contiguous()
        };
        let Some(array) = rows.cast::<PyArray2<f64>>().ok().filter(is_plain) else {
            return Ok(false);
        };
        let array: PyReadonlyArray2<f64> = array.readonly();
        let Inner { state, answer, run } = &mut *self.lock(py);
        let n_cols = state.shape().1;
        let Some(values) = array.as_slice().ok().filter(|_| array.shape()[1] == n_cols) else {
            return Ok(false);
        };
        *answer = None;
        let mut insert = || state.insert(&Data::new(values, n_cols)?, None, run);
        if values.len() <= FEW_CELLS { insert() } else { py.detach(insert) }?;
        Ok(true)
    }

    fn insert(
        &self,
        py: Python,
        matrix: Matrix,
        weights: Weights,
        times: Weights,
    ) -> Result<(), Failure> {
        let (mut data, times) = (matrix.data(&None)?, times.as_ref().map(cells).transpose()?);
        if let Some(weights) = &weights {
            data = data.with_batch_weights(cells(weights)?)?;
        }
        self.change(py, |state, run| state.insert(&data, times, run))
    }

    /// Takes the first rows and labels them. Nobody else has the stream yet, so Ctrl-C can stop it.
    fn fit<'py>(
        &self,
        py: Python<'py>,
        matrix: Matrix,
        weights: Weights,
        times: Weights,
    ) -> Result<Fitted<'py>, Failure> {
        let (data, times) = (matrix.data(&weights)?, times.as_ref().map(cells).transpose()?);
        let Inner { state, run, .. } = &mut *self.lock(py);
        let fit = detached(py, run.clone().with_cancel(Arc::default()), |run| {
            state.fit(&data, times, run)
        })?;
        let (method, params) = state.method();
        let file =
            ModelFile { columns: self.columns.clone(), ..ModelFile::new(method, params, &fit) };
        Ok(fitted(py, file, fit))
    }

    /// The present model, and any doubt about it if it is new.
    fn model(&self, py: Python) -> Result<(Py<Model>, Option<String>), Failure> {
        let Inner { state, answer, run } = &mut *self.lock(py);
        if let Some(model) = answer {
            return Ok((model.clone_ref(py), None));
        }
        let file = py.detach(|| state.model_file(self.columns.clone(), run))?;
        let doubt = state.doubt(&file.model).map(|doubt| doubt.to_string());
        Ok((answer.insert(Py::new(py, Model { file })?).clone_ref(py), doubt))
    }

    /// Takes over the model that `fit` made, so that it is not made again.
    fn remember(&self, py: Python, model: Py<Model>) {
        self.lock(py).answer = Some(model);
    }

    fn refresh(&self, py: Python) -> Result<(), Failure> {
        self.change(py, |state, run| match state {
            State::KMeans(stream) => stream.refresh(run).map(drop),
            _ => Ok(()),
        })
    }

    fn merge(&self, py: Python, other: &Self) -> Result<(), Failure> {
        // A copy shares its buckets, and holding both locks could deadlock.
        let theirs = other.lock(py).state.clone();
        if self.columns.is_some() && other.columns.is_some() && self.columns != other.columns {
            return Err(Error::Data("the streams have different columns".into()).into());
        }
        self.change(py, |state, run| match (state, &theirs) {
            (State::KMeans(ours), State::KMeans(theirs)) => ours.merge(theirs, run),
            _ => Err(Error::Parameter("only two streams of k-means can be merged".into())),
        })
    }

    /// CluStream's model of the rows within a horizon.
    fn model_within(&self, py: Python, horizon: f64) -> Result<Model, Failure> {
        let Inner { state, run, .. } = &*self.lock(py);
        let State::CluStream(micro) = state else {
            return Err(Error::Parameter("only CluStream keeps a history".into()).into());
        };
        let model = py.detach(|| micro.model_within(horizon, run))?;
        let params = json!(klump::KMeans::new(model.n_clusters()));
        Ok(Model { file: ModelFile::of_model("kmeans", params, self.columns.clone(), model) })
    }
}

/// Subclasses, such as masked arrays, must take the long way.
fn array_type(py: Python<'_>) -> Bound<'_, pyo3::types::PyType> {
    py.get_type::<numpy::PyUntypedArray>()
}
