//! A streaming method in mid-stream.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use klump::stream::State;
use klump::{Data, Element, Error, ModelFile, Run};
use numpy::{PyArray2, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{PyFloat, PyInt};
use serde_json::json;

use crate::call::{Failure, detached, on_threads, parse};
use crate::fit::{Fitted, fitted};
use crate::fork::NoFork;
use crate::matrix::{Matrix, Weights, cells};
use crate::model::Model;

/// Up to this many cells take less time than letting go of the GIL would.
const FEW_CELLS: usize = 64;

/// One thread may feed it while others ask. Signal handlers wait until a call has returned, so one
/// can save the stream.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Stream {
    n_cols: usize,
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
        Self {
            n_cols: state.shape().1,
            columns,
            inner: Mutex::new(Inner { state, answer: None, run: Run::new() }),
        }
    }

    fn lock<'py>(&self, py: Python<'py>) -> (MutexGuard<'_, Inner>, NoFork<'py>) {
        let no_fork = NoFork::new(py);
        (self.lock_unshared(py), no_fork)
    }

    /// For a stream that no child could reach, so that forks need not wait.
    fn lock_unshared(&self, py: Python) -> MutexGuard<'_, Inner> {
        self.inner.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    fn push_typed<T: Element + numpy::Element>(
        &self,
        rows: &Bound<PyArray2<T>>,
        weight: Option<f64>,
        time: Option<f64>,
    ) -> Result<bool, Failure> {
        let (py, rows) = (rows.py(), rows.readonly());
        let (Ok(values), &[n_rows, n_cols]) = (cells(&rows), rows.shape()) else {
            return Ok(false);
        };
        if n_cols != self.n_cols {
            return Ok(false);
        }
        let [weights, times] = [weight, time].map(|value| value.map(|value| vec![value; n_rows]));
        self.take(py, Data::new(values, n_cols)?, weights.as_deref(), times.as_deref())
            .map(|()| true)
    }

    fn take(
        &self,
        py: Python,
        data: Data,
        weights: Option<&[f64]>,
        times: Option<&[f64]>,
    ) -> Result<(), Failure> {
        let data = weights.map_or(Ok(data), |weights| data.with_batch_weights(weights))?;
        let warning = {
            let Inner { state, answer, run } = &mut *self.lock(py).0;
            *answer = None;
            let mut insert = || state.insert(&data, times, run);
            if data.n_rows() * data.n_cols() <= FEW_CELLS { insert() } else { py.detach(insert) }?;
            times.and_then(<[f64]>::last).and_then(|&time| state.time_warning(time))
        };
        if let Some(warning) = warning {
            py.import("warnings")?.call_method1("warn", (warning.to_string(), py.None(), 2))?;
        }
        Ok(())
    }

    fn change(
        &self,
        py: Python,
        change: impl FnOnce(&mut State, &Run) -> klump::Result<()> + Send,
    ) -> Result<(), Failure> {
        let Inner { state, answer, run } = &mut *self.lock(py).0;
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
        (self.lock(py).0.state.to_bytes(self.columns.clone()),)
    }

    #[staticmethod]
    fn start(
        method: &str,
        params: &str,
        n_cols: usize,
        columns: Option<Vec<String>>,
        seed: u64,
    ) -> Result<Self, Failure> {
        Ok(Self::new(State::start(method, parse(params)?, n_cols, seed)?, columns))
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
        let (method, params) = self.lock(py).0.state.method();
        json!({"method": method, "params": params, "columns": self.columns}).to_string()
    }

    #[getter]
    fn shape(&self, py: Python) -> (u64, usize) {
        self.lock(py).0.state.shape()
    }

    fn configure(&self, py: Python, params: &str) -> Result<(), Failure> {
        let params = parse(params)?;
        self.change(py, |state, _| state.configure(params))
    }

    fn set_threads(&self, py: Python, threads: Option<usize>) {
        self.lock(py).0.run = on_threads(threads);
    }

    /// The short path. Takes a plain matrix of floats, with one weight and time for all its rows,
    /// and says whether it was given those.
    fn push(
        &self,
        rows: &Bound<PyAny>,
        weight: Option<&Bound<PyAny>>,
        time: Option<&Bound<PyAny>>,
    ) -> Result<bool, Failure> {
        // Subclasses, such as masked arrays, must take the long way.
        let is_plain = rows.is_exact_instance_of::<PyUntypedArray>();
        let (true, Ok(weight), Ok(time)) =
            (is_plain, weight.map(number).transpose(), time.map(number).transpose())
        else {
            return Ok(false);
        };
        match rows.cast::<PyArray2<f64>>() {
            Ok(rows) => self.push_typed(rows, weight, time),
            Err(_) => rows
                .cast::<PyArray2<f32>>()
                .map_or(Ok(false), |rows| self.push_typed(rows, weight, time)),
        }
    }

    fn insert(
        &self,
        py: Python,
        matrix: Matrix,
        weights: Weights,
        times: Weights,
    ) -> Result<(), Failure> {
        let (weights, times) =
            (weights.as_ref().map(cells).transpose()?, times.as_ref().map(cells).transpose()?);
        self.take(py, matrix.data(&None)?, weights, times)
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
        let Inner { state, run, .. } = &mut *self.lock_unshared(py);
        let fit = detached(py, run.clone().with_cancel(Arc::default()), |run| {
            state.fit(&data, times, run)
        })?;
        let (method, params) = state.method();
        Ok(fitted(py, method, params, self.columns.clone(), fit))
    }

    /// The present model, and any warning about it if it is new.
    fn model(&self, py: Python) -> Result<(Py<Model>, Option<String>), Failure> {
        let Inner { state, answer, run } = &mut *self.lock(py).0;
        if let Some(model) = answer {
            return Ok((model.clone_ref(py), None));
        }
        let file = py.detach(|| state.model_file(self.columns.clone(), run))?;
        let warning = state.warning(&file.model).map(|warning| warning.to_string());
        Ok((answer.insert(Py::new(py, Model { file })?).clone_ref(py), warning))
    }

    /// Takes over the model that `fit` made, so that it is not made again.
    fn remember(&self, py: Python, model: Py<Model>) {
        self.lock(py).0.answer = Some(model);
    }

    fn refresh(&self, py: Python) -> Result<(), Failure> {
        self.change(py, |state, run| match state {
            State::KMeans(stream) => stream.refresh(run).map(drop),
            _ => Ok(()),
        })
    }

    fn merge(&self, py: Python, other: &Self) -> Result<(), Failure> {
        // A copy shares its buckets, and holding both locks could deadlock.
        let theirs = other.lock(py).0.state.clone();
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
        let Inner { state, run, .. } = &*self.lock(py).0;
        let State::CluStream(micro) = state else {
            return Err(Error::Parameter("only CluStream keeps a history".into()).into());
        };
        let model = py.detach(|| micro.model_within(horizon, run))?;
        let params = json!(klump::KMeans::new(model.n_clusters()));
        Ok(Model { file: ModelFile::of_model("kmeans", params, self.columns.clone(), model) })
    }
}

fn number(value: &Bound<PyAny>) -> Result<f64, ()> {
    let is_number = value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>();
    is_number.then(|| value.extract().ok()).flatten().ok_or(())
}
