//! The tokenizer and the TF-IDF vectorizer behind `klump.text`.

use std::path::PathBuf;

use klump_text::Matrix;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::call::{Failure, detached, on_threads, parse};

/// The values, indices and row offsets, as SciPy takes them.
type Sparse<'py> =
    (Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<i32>>, Bound<'py, PyArray1<i32>>);

fn sparse(py: Python<'_>, Matrix { indptr, indices, values, .. }: Matrix) -> Sparse<'_> {
    (values.into_pyarray(py), indices.into_pyarray(py), indptr.into_pyarray(py))
}

/// The English and the Chinese stop words.
#[pyfunction]
pub(crate) fn stop_words() -> (Vec<&'static str>, Vec<&'static str>) {
    (klump_text::stop_words::english().collect(), klump_text::stop_words::chinese().collect())
}

/// The words in a file, as the command line reads them.
#[pyfunction]
pub(crate) fn read_words(path: PathBuf, encoding: Option<String>) -> Result<Vec<String>, Failure> {
    Ok(klump_workflow::files::read_words(&path, encoding)?)
}

/// Called with a document, returns its terms.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Tokenizer(klump_text::Tokenizer);

#[pymethods]
impl Tokenizer {
    #[new]
    fn new(settings: &str) -> Result<Self, Failure> {
        Ok(Self(klump_text::Tokenizer::new(parse(settings)?)?))
    }

    fn __getnewargs__(&self) -> Result<(String,), Failure> {
        Ok((serde_json::to_string(self.0.settings())?,))
    }

    fn __call__(&self, document: &str) -> Vec<String> {
        self.0.terms(document)
    }
}

/// A fitted vectorizer. Pickling wraps the JSON that model files hold.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Vectorizer(klump_text::Vectorizer);

#[pymethods]
impl Vectorizer {
    #[new]
    fn from_json(json: &str) -> Result<Self, Failure> {
        parse(json).map(Self)
    }

    fn __getnewargs__(&self) -> Result<(String,), Failure> {
        Ok((serde_json::to_string(&self.0)?,))
    }

    #[staticmethod]
    fn fit<'py>(
        py: Python<'py>,
        settings: &str,
        documents: Vec<PyBackedStr>,
        threads: Option<usize>,
    ) -> Result<(Self, Sparse<'py>), Failure> {
        let settings = parse(settings)?;
        let (vectorizer, matrix) = detached(py, on_threads(threads), |run| {
            klump_text::Vectorizer::fit(settings, &documents, run)
        })?;
        Ok((Self(vectorizer), sparse(py, matrix)))
    }

    fn transform<'py>(
        &self,
        py: Python<'py>,
        documents: Vec<PyBackedStr>,
        threads: Option<usize>,
    ) -> PyResult<Sparse<'py>> {
        Ok(sparse(py, detached(py, on_threads(threads), |run| self.0.transform(&documents, run))?))
    }

    fn terms(&self) -> Vec<&str> {
        self.0.terms()
    }

    fn idf<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, self.0.idf())
    }
}
