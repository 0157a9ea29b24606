//! Fitting by name, and the fitted model.

use std::path::PathBuf;

use klump::{Algorithm, Cells, ModelFile};
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyReadwriteArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use serde_json::json;

use crate::call::{Failure, detached, on_threads};
use crate::matrix::{Matrix, Weights, cells};

type Labels<'py> = Bound<'py, PyArray1<i32>>;
/// The model, the labels, whether it converged, and the warnings.
pub(crate) type Fitted<'py> = (Model, Labels<'py>, bool, Vec<String>);

#[derive(FromPyObject)]
enum Output<'py> {
    F64(PyReadwriteArray2<'py, f64>),
    F32(PyReadwriteArray2<'py, f32>),
}

/// Every method with its schema and capabilities, as JSON.
#[pyfunction]
pub(crate) fn catalog() -> String {
    let methods = klump::catalog::methods().iter().map(|method| {
        json!({
            "name": method.name,
            "class": method.class,
            "capabilities": method.capabilities,
            "schema": method.schema(),
        })
    });
    json!(methods.collect::<Vec<_>>()).to_string()
}

/// The class of every method, without the cost of building the schemas.
#[pyfunction]
pub(crate) fn estimator_names() -> Vec<&'static str> {
    klump::catalog::methods().iter().map(|method| method.class).collect()
}

/// Fits one method of the catalogue.
#[pyfunction]
#[pyo3(signature = (method, params, matrix, *, weights, centers, columns, seed, threads, verbose))]
#[allow(clippy::too_many_arguments)]
pub(crate) fn fit<'py>(
    py: Python<'py>,
    method: &str,
    params: &str,
    matrix: Matrix<'py>,
    weights: Weights<'py>,
    centers: Option<PyReadonlyArray2<'py, f64>>,
    columns: Option<Vec<String>>,
    seed: u64,
    threads: Option<usize>,
    verbose: bool,
) -> Result<Fitted<'py>, Failure> {
    let mut algorithm = klump::catalog::find(method)?.configure(serde_json::from_str(params)?)?;
    if let Some(centers) = centers {
        algorithm.start_from(cells(&centers)?.to_vec())?;
    }
    let run = on_threads(threads).with_seed(seed);
    fit_configured(py, (method, &*algorithm), &matrix.data(&weights)?, columns, run, verbose)
}

pub(crate) fn fit_configured<'py>(
    py: Python<'py>,
    (method, algorithm): (&str, &dyn klump::Algorithm),
    data: &klump::Data,
    columns: Option<Vec<String>>,
    mut run: klump::Run,
    verbose: bool,
) -> Result<Fitted<'py>, Failure> {
    if verbose {
        run = run.with_observer(|progress| {
            let objective =
                progress.objective.map_or(String::new(), |value| format!(", objective {value}"));
            let line = format!("{} {}{objective}\n", progress.stage, progress.done);
            // A broken stdout should not end the fit.
            let _ = Python::attach(|py| {
                py.import("sys")?.getattr("stdout")?.call_method1("write", (line,)).map(drop)
            });
        });
    }
    let fit = detached(py, run, |run| algorithm.fit_with(data, run))?;
    let file = ModelFile { columns, ..ModelFile::new(method, algorithm.params(), &fit) };
    Ok(fitted(py, file, fit))
}

pub(crate) fn fitted(py: Python<'_>, file: ModelFile, fit: klump::Fit) -> Fitted<'_> {
    let warnings = fit.warnings.iter().map(ToString::to_string).collect();
    (Model { file }, labels(py, fit.labels), fit.stop == klump::Stop::Converged, warnings)
}

/// Labels as scikit-learn has them. There are never 2³¹ clusters.
pub(crate) fn labels(py: Python<'_>, labels: Vec<u32>) -> Labels<'_> {
    bytemuck::cast_vec::<u32, i32>(labels).into_pyarray(py)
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
        let params = entry.configure(serde_json::from_str(params)?)?.params();
        let model = klump::Model::new(cells(&centers)?.to_vec(), centers.shape()[1], entry.metric)?;
        Ok(Self { file: ModelFile::of_model(method, params, columns, model) })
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

    /// The method, its parameters, the column names and whether a table is prepared, as JSON.
    fn header(&self) -> String {
        let ModelFile { method, params, columns, preparation, .. } = &self.file;
        json!({"method": method, "params": params, "columns": columns, "prepared": preparation.is_some()}).to_string()
    }

    /// The inertia and passes of the fit, if there was one.
    #[getter]
    fn training(&self) -> Option<(f64, usize)> {
        self.file.training.as_ref().map(|training| (training.inertia, training.n_iter))
    }

    /// The rows in each cluster of the fit, if there was one.
    #[getter]
    fn sizes(&self) -> Option<Vec<usize>> {
        self.file.training.as_ref().map(|training| training.sizes.clone())
    }

    #[getter]
    fn is_cosine(&self) -> bool {
        self.file.model.metric() == klump::Metric::Cosine
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.file.model.n_clusters(), self.file.model.n_inputs())
    }

    #[getter]
    fn is_precomputed(&self) -> bool {
        self.file.model.is_precomputed()
    }

    fn centers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let model = &self.file.model;
        PyArray1::from_slice(py, model.centers()).reshape((model.n_clusters(), model.n_cols()))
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
        self.file.model.details().iter().map(|(name, detail)| Ok((name, array(detail)?))).collect()
    }

    fn memberships(
        &self,
        py: Python,
        matrix: Matrix,
        mut out: PyReadwriteArray2<f64>,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let (data, out) = (matrix.data(&None)?, out.as_slice_mut()?);
        detached(py, on_threads(threads), |run| self.file.model.memberships_into(&data, out, run))
    }

    fn log_densities(
        &self,
        py: Python,
        matrix: Matrix,
        mut out: numpy::PyReadwriteArray1<f64>,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let (data, out) = (matrix.data(&None)?, out.as_slice_mut()?);
        detached(py, on_threads(threads), |run| self.file.model.log_densities_into(&data, out, run))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        matrix: Matrix,
        threads: Option<usize>,
    ) -> PyResult<Labels<'py>> {
        let data = matrix.data(&None)?;
        Ok(labels(
            py,
            detached(py, on_threads(threads), |run| self.file.model.predict_with(&data, run))?,
        ))
    }

    /// Writes to an array of NumPy's own, whose huge pages spare most page faults.
    fn transform(
        &self,
        py: Python,
        matrix: Matrix,
        out: Output,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let (model, data, run) = (&self.file.model, matrix.data(&None)?, on_threads(threads));
        match out {
            Output::F64(mut out) => {
                let out = out.as_slice_mut()?;
                detached(py, run, |run| model.transform_into(&data, out, run))
            }
            Output::F32(mut out) => {
                let out = out.as_slice_mut()?;
                detached(py, run, |run| model.transform_into(&data, out, run))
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
        detached(py, on_threads(threads), |run| self.file.model.inertia(&data, run))
    }
}
