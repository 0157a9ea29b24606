//! A model that takes tables.

use std::path::PathBuf;

use klump::ModelFile;
use klump_workflow::files::Pass;
use klump_workflow::{Labelled, Prediction};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::call::{Failure, detached, on_threads, parse, with_memory};
use crate::labels::{Draft, Output, Rows, rows};
use crate::model::Model;
use crate::table::Input;
use crate::workflow::TEXT_WIDTH;

/// A model with its preparation. Pickling wraps the bytes of its file.
#[pyclass(frozen, module = "klump._core")]
pub(crate) struct Pipeline(pub klump_workflow::Pipeline);

#[pymethods]
impl Pipeline {
    #[new]
    fn from_bytes(bytes: &[u8]) -> Result<Self, Failure> {
        Ok(Self(klump_workflow::Pipeline::from_file(ModelFile::from_bytes(bytes)?)?))
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,), Failure> {
        Ok((self.0.file().to_bytes()?,))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> Result<Self, Failure> {
        Ok(Self(klump_workflow::Pipeline::load(path)?))
    }

    fn with_memberships(&self) -> Result<Self, Failure> {
        Ok(Self(self.0.clone().with_memberships()?))
    }

    fn with_text(&self, columns: Vec<String>) -> Result<Self, Failure> {
        Ok(Self(self.0.clone().with_text(columns)?))
    }

    #[getter]
    fn n_clusters(&self) -> usize {
        self.0.file().model.n_clusters()
    }

    fn topics(&self) -> Vec<Vec<String>> {
        self.0.topics().to_vec()
    }

    fn model(&self) -> Model {
        Model { file: self.0.file().clone() }
    }

    /// Returns the rows, and the summary as JSON and as text.
    #[allow(clippy::too_many_arguments)]
    fn predict<'py>(
        &self,
        py: Python<'py>,
        input: Input,
        na: Vec<String>,
        truth: Option<&str>,
        output: Output,
        threads: Option<usize>,
        memory: Option<&str>,
    ) -> Result<(Rows<'py>, String, String), Failure> {
        let run = with_memory(on_threads(threads), memory)?;
        let Prediction { rows: labelled, summary } = match input {
            Input::Table(table) => {
                let table = table.get();
                detached(py, run, |run| {
                    let mut found = self.0.predict(&table.0, &na, truth, run)?;
                    output
                        .deliver_whole(
                            &table.0,
                            &self.0,
                            &found.rows,
                            &mut found.summary.warnings,
                            run,
                        )
                        .map(|()| found)
                })?
            }
            Input::File(path, reading) => {
                let (reading, mut rows) = (output.reading(&reading)?, Labelled::default());
                let summary = detached(py, run, |run| {
                    let mut draft = Draft::default();
                    let deliver = |pass: Pass| output.deliver(pass, &mut rows, &mut draft, run);
                    let mut summary =
                        self.0.predict_file(&path, &reading, &na, truth, deliver, run)?;
                    draft.commit(&mut summary.warnings).map(|()| summary)
                })?;
                Prediction { rows, summary }
            }
        };
        Ok((rows(py, labelled), serde_json::to_string(&summary)?, summary.to_text(TEXT_WIDTH)))
    }

    /// Returns the distances to all centres, flattened, and the warnings.
    fn transform<'py>(
        &self,
        py: Python<'py>,
        input: Input,
        na: Vec<String>,
        threads: Option<usize>,
    ) -> Result<(Bound<'py, PyArray1<f64>>, Vec<String>), Failure> {
        let (distances, summary) = input.whole(py, parse, on_threads(threads), |table, run| {
            self.0.transform(table, &na, run)
        })?;
        Ok((distances.into_pyarray(py), summary.warnings))
    }
}
