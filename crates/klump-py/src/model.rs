//! The fitted model.

use std::path::PathBuf;

use klump::{Algorithm, Cells, ModelFile, Run};
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyReadwriteArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use serde_json::json;

use crate::call::{Failure, detached, on_threads, parse};
use crate::fork::NoFork;
use crate::matrix::{Matrix, Weights, cells};

pub(crate) type Labels<'py> = Bound<'py, PyArray1<i32>>;

#[derive(FromPyObject)]
enum Output<'py> {
    F64(PyReadwriteArray2<'py, f64>),
    F32(PyReadwriteArray2<'py, f32>),
}

/// Labels as scikit-learn has them. There are never 2³¹ clusters, and noise becomes -1.
pub(crate) fn labels(py: Python<'_>, labels: Vec<u32>) -> Labels<'_> {
    bytemuck::cast_vec::<u32, i32>(labels).into_pyarray(py)
}

pub(crate) type RowValues<'py> = Vec<(&'static str, Bound<'py, PyArray1<f64>>)>;

pub(crate) fn row_values(
    py: Python<'_>,
    values: impl IntoIterator<Item = (&'static str, Vec<f64>)>,
) -> RowValues<'_> {
    values.into_iter().map(|(name, column)| (name, column.into_pyarray(py))).collect()
}

/// Runs a question to a model, which may fill the model's caches.
fn ask<T: Send>(
    py: Python,
    threads: Option<usize>,
    question: impl FnOnce(&Run) -> klump::Result<T> + Send,
) -> PyResult<T> {
    let _no_fork = NoFork::new(py);
    detached(py, on_threads(threads), question)
}

/// The contents of a model file. Pickling wraps the same bytes.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Model {
    pub file: ModelFile,
}

#[pymethods]
impl Model {
    #[new]
    fn from_bytes(bytes: &[u8]) -> Result<Self, Failure> {
        Ok(Self { file: ModelFile::from_bytes(bytes)? })
    }

    fn to_bytes(&self) -> Result<Vec<u8>, Failure> {
        Ok(self.file.to_bytes()?)
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,), Failure> {
        Ok((self.to_bytes()?,))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> Result<Self, Failure> {
        Ok(Self { file: ModelFile::load(path)? })
    }

    #[staticmethod]
    fn from_centers(
        method: &str,
        params: &str,
        centers: PyReadonlyArray2<f64>,
        columns: Option<Vec<String>>,
    ) -> Result<Self, Failure> {
        let entry = klump::catalog::find(method)?;
        let params = entry.configure(parse(params)?)?.params();
        let model = klump::Model::new(cells(&centers)?.to_vec(), centers.shape()[1], entry.metric)?;
        Ok(Self { file: ModelFile::of_model(method, params, columns, model) })
    }

    /// These centres, with the counts and steps of a mini-batch model.
    fn with_progress_of(&self, before: &Self) -> Result<Self, Failure> {
        let file = self.file.clone();
        let model = klump::MiniBatchKMeans::carry_over(&before.file.model, file.model)?;
        Ok(Self { file: ModelFile { model, ..file } })
    }

    /// The k-means model that a global fit had for `k` clusters.
    fn global_solution(&self, k: usize) -> Result<Self, Failure> {
        let (method, params) = ("kmeans".into(), klump::KMeans::new(k).params());
        let model = klump::GlobalKMeans::solution(&self.file.model, k)?;
        Ok(Self { file: ModelFile { method, params, model, training: None, ..self.file.clone() } })
    }

    fn save(&self, path: PathBuf) -> Result<(), Failure> {
        Ok(self.file.save(path)?)
    }

    /// The method, its parameters and the column names, as JSON.
    fn header(&self) -> String {
        let ModelFile { method, params, columns, .. } = &self.file;
        json!({"method": method, "params": params, "columns": columns}).to_string()
    }

    /// The inertia and passes of the fit, if there was one.
    #[getter]
    fn training(&self) -> Option<(Option<f64>, usize)> {
        self.file.training.as_ref().map(|training| (training.inertia, training.n_iter))
    }

    /// The rows in each cluster of the fit, if there was one.
    #[getter]
    fn sizes(&self) -> Option<Vec<usize>> {
        self.file.training.as_ref().map(|training| training.sizes.clone())
    }

    /// Whether it prepares the columns of a table itself.
    #[getter]
    fn is_prepared(&self) -> bool {
        self.file.preparation.is_some()
    }

    #[getter]
    fn is_cosine(&self) -> bool {
        self.file.model.metric() == klump::Metric::Cosine
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.file.model.n_clusters(), self.file.model.n_cols())
    }

    #[getter]
    fn is_precomputed(&self) -> bool {
        self.file.model.is_precomputed()
    }

    #[getter]
    fn has_centers(&self) -> bool {
        self.file.model.has_centers()
    }

    /// No rows if it has none.
    fn centers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let model = &self.file.model;
        PyArray1::from_slice(py, model.centers())
            .reshape((model.centers().len() / model.n_cols(), model.n_cols()))
    }

    /// The arrays that the method keeps beside its centres, by name.
    fn details<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&str, Bound<'py, PyAny>)>> {
        let array = |detail: &klump::Detail| match &detail.cells {
            Cells::Reals(reals) => {
                PyArray1::from_slice(py, reals).reshape(&*detail.dims).map(Bound::into_any)
            }
            Cells::Rows(indices) | Cells::Clusters(indices) => {
                let indices = indices.iter().map(|&index| i64::from(index));
                PyArray1::from_iter(py, indices).reshape(&*detail.dims).map(Bound::into_any)
            }
        };
        // A copy of all training rows would double the memory of the model.
        let model = &self.file.model;
        let is_shown = |name: &str| !name.starts_with("prototype") || model.n_held_rows().is_none();
        let shown = model.details().iter().filter(|(name, _)| is_shown(name));
        shown.map(|(name, detail)| Ok((name, array(detail)?))).collect()
    }

    /// The labels of the training rows at another place of their hierarchy.
    fn cut<'py>(
        &self,
        py: Python<'py>,
        n_clusters: Option<usize>,
        height: Option<f64>,
    ) -> Result<Labels<'py>, Failure> {
        let hierarchy = self.file.model.hierarchy()?;
        let partition = match (n_clusters, height) {
            (Some(n_clusters @ 1..), None) => hierarchy.cut(n_clusters),
            (None, Some(height @ 0.0..)) => hierarchy.cut_at(height),
            _ => {
                let problem = "give either n_clusters from 1, or a distance from 0";
                return Err(klump::Error::Parameter(problem.into()).into());
            }
        };
        Ok(labels(py, partition.labels))
    }

    /// The same by the parameters of HDBSCAN.
    fn cut_by_density<'py>(&self, py: Python<'py>, params: &str) -> Result<Labels<'py>, Failure> {
        let hdbscan: klump::HDBSCAN = parse(params)?;
        Ok(labels(py, hdbscan.cut(&self.file.model.hierarchy()?)?.labels))
    }

    fn memberships(
        &self,
        py: Python,
        matrix: Matrix,
        mut out: PyReadwriteArray2<f64>,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let (data, out) = (matrix.data(&None)?, out.as_slice_mut()?);
        ask(py, threads, |run| self.file.model.memberships_into(&data, out, run))
    }

    fn log_densities(
        &self,
        py: Python,
        matrix: Matrix,
        mut out: numpy::PyReadwriteArray1<f64>,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let (data, out) = (matrix.data(&None)?, out.as_slice_mut()?);
        ask(py, threads, |run| self.file.model.log_densities_into(&data, out, run))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        matrix: Matrix,
        threads: Option<usize>,
    ) -> PyResult<Labels<'py>> {
        let data = matrix.data(&None)?;
        Ok(labels(py, ask(py, threads, |run| self.file.model.predict_with(&data, run))?))
    }

    /// The labels of a batch within the limits that the `params` of `BalancedKMeans` set.
    fn predict_within<'py>(
        &self,
        py: Python<'py>,
        params: &str,
        matrix: Matrix,
        weights: Weights,
        threads: Option<usize>,
    ) -> Result<Labels<'py>, Failure> {
        let (limits, data) = (parse::<klump::BalancedKMeans>(params)?, matrix.data(&weights)?);
        Ok(labels(py, ask(py, threads, |run| limits.assign(&self.file.model, &data, run))?.labels))
    }

    /// The name of what `AutoCluster` chose, and its reason.
    #[getter]
    fn finding(&self) -> Option<(String, &'static str)> {
        let finding = self.file.model.finding()?;
        Some((json!(finding).as_str()?.to_owned(), finding.reason()))
    }

    fn levels_of<'py>(
        &self,
        py: Python<'py>,
        matrix: Matrix,
        own: numpy::PyReadonlyArray1<i32>,
        threads: Option<usize>,
    ) -> PyResult<Vec<Labels<'py>>> {
        let (data, own) = (matrix.data(&None)?, bytemuck::cast_slice(own.as_slice()?));
        let levels = ask(py, threads, |run| self.file.model.levels_of(&data, own, run))?;
        Ok(levels.into_iter().map(|level| labels(py, level)).collect())
    }

    /// Writes to an array of NumPy's own, whose huge pages spare most page faults.
    fn transform(
        &self,
        py: Python,
        matrix: Matrix,
        out: Output,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let (model, data) = (&self.file.model, matrix.data(&None)?);
        match out {
            Output::F64(mut out) => {
                let out = out.as_slice_mut()?;
                ask(py, threads, |run| model.transform_into(&data, out, run))
            }
            Output::F32(mut out) => {
                let out = out.as_slice_mut()?;
                ask(py, threads, |run| model.transform_into(&data, out, run))
            }
        }
    }

    fn inertia(
        &self,
        py: Python,
        matrix: Matrix,
        weights: Weights,
        threads: Option<usize>,
    ) -> PyResult<f64> {
        let data = matrix.data(&weights)?;
        ask(py, threads, |run| self.file.model.inertia(&data, run))
    }
}
