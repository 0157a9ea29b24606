//! A model that takes tables.

use std::path::PathBuf;

use klump::ModelFile;
use klump_table::RoleOptions;
use klump_workflow::SqlOptions;
use klump_workflow::files::Pass;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::call::{Failure, parse};
use crate::labels::{Rows, rows};
use crate::model::Model;
use crate::request::{Request, Source};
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

    #[staticmethod]
    fn of(model: &Model) -> Result<Self, Failure> {
        Ok(Self(klump_workflow::Pipeline::from_file(model.file.clone())?))
    }

    fn with_memberships(&self) -> Result<Self, Failure> {
        Ok(Self(self.0.clone().with_memberships()?))
    }

    fn with_margins(&self) -> Result<Self, Failure> {
        Ok(Self(self.0.clone().with_margins()?))
    }

    fn with_names(&self, names: Vec<(usize, String)>) -> Result<Self, Failure> {
        let mut pipeline = self.0.clone();
        pipeline.rename(&names)?;
        Ok(Self(pipeline))
    }

    fn names(&self) -> Vec<String> {
        self.0.names()
    }

    fn level_names(&self) -> Vec<Vec<String>> {
        self.0.level_names()
    }

    /// The centres in the table's own units, as a sheet in JSON.
    fn centers_sheet(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.0.centers_sheet()?)?)
    }

    fn keeping_limits(&self) -> Result<Self, Failure> {
        Ok(Self(self.0.clone().keeping_limits()?))
    }

    fn with_text(&self, columns: Vec<String>) -> Result<Self, Failure> {
        Ok(Self(self.0.clone().with_text(columns)?))
    }

    fn with_embedding_model(&self, model: Option<String>) -> Result<Self, Failure> {
        Ok(Self(self.0.clone().with_embedding_model(model)?))
    }

    #[getter]
    fn n_clusters(&self) -> usize {
        self.0.file().model.n_clusters()
    }

    fn topics(&self) -> Vec<Vec<String>> {
        self.0.topics().to_vec()
    }

    /// The rules, as JSON.
    fn rules(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(self.0.rules())?)
    }

    fn rules_accuracy(&self) -> Option<f64> {
        self.0.rules_accuracy()
    }

    fn to_sql(
        &self,
        dialect: &str,
        table: String,
        rules: bool,
        column: String,
    ) -> Result<String, Failure> {
        let dialect = dialect.parse().map_err(klump_workflow::Error::Table)?;
        Ok(self.0.to_sql(&SqlOptions { dialect, table, column, rules })?)
    }

    /// Learns only the preparation, and returns it with the warnings.
    #[staticmethod]
    fn preparing(py: Python, request: Request) -> Result<(Self, Vec<String>), Failure> {
        let options = parse(&request.options)?;
        let (pipeline, warnings) = request.run(py, |source, _, run| {
            klump_workflow::Pipeline::preparing(&*source.whole(run)?, &options, run)
        })?;
        Ok((Self(pipeline), warnings))
    }

    fn dimensions(&self) -> Vec<String> {
        self.0.dimensions()
    }

    /// Returns the prepared rows, flattened, and the warnings.
    fn prepare<'py>(
        &self,
        py: Python<'py>,
        request: Request,
    ) -> Result<(Bound<'py, PyArray1<f64>>, Vec<String>), Failure> {
        let (rows, warnings) =
            request.run(py, |source, _, run| self.0.prepare(&*source.whole(run)?, run))?;
        Ok((rows.into_pyarray(py), warnings))
    }

    fn model(&self) -> Model {
        Model { file: self.0.file().clone() }
    }

    /// Returns the rows, and the summary as JSON and as text.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        request: Request,
    ) -> Result<(Rows<'py>, String, String), Failure> {
        let RoleOptions { na, truth, .. } = parse(&request.options)?;
        let (labelled, summary) = request.run(py, |source, mut labels, run| {
            let mut summary = match source {
                Source::Table(table) => {
                    let mut found = self.0.predict(table, &na, truth.as_deref(), run)?;
                    labels.take_table(table, self.0.id(), &mut found.rows, run)?;
                    found.summary
                }
                Source::File(path, reading) => {
                    let deliver = |pass: Pass| labels.take_pass(pass, run);
                    self.0.predict_file(path, reading, &na, truth.as_deref(), deliver, run)?
                }
            };
            Ok((labels.commit(&mut summary.warnings)?, summary))
        })?;
        Ok((rows(py, labelled), serde_json::to_string(&summary)?, summary.to_text(TEXT_WIDTH)))
    }

    /// Returns the distances to all centres, flattened, and the warnings.
    fn transform<'py>(
        &self,
        py: Python<'py>,
        request: Request,
    ) -> Result<(Bound<'py, PyArray1<f64>>, Vec<String>), Failure> {
        let RoleOptions { na, .. } = parse(&request.options)?;
        let (distances, summary) =
            request.run(py, |source, _, run| self.0.transform(&*source.whole(run)?, &na, run))?;
        Ok((distances.into_pyarray(py), summary.warnings))
    }
}
