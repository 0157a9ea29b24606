//! What a caller can ask for. Each task takes a table or a file through the stages.

pub(crate) mod compare;
pub(crate) mod explain;
pub(crate) mod large;
pub(crate) mod live;
mod predict;
mod preparer;
pub(crate) mod score;
mod transform;

use std::path::Path;

use klump::{ModelFile, Run};
use klump_table::Table;

use crate::error::on_pool;
use crate::prepare::PreparedTable;
use crate::{Clustering, FitOptions, Pipeline, Result};

/// Clusters a table.
pub fn fit(table: &Table, options: &FitOptions, run: &Run) -> Result<Clustering> {
    on_pool(run, || PreparedTable::new(&options.view_of(table), options, None, run)?.cluster())
}

impl PreparedTable<'_> {
    pub fn cluster(mut self) -> Result<Clustering> {
        // A misspelt column is refused before the work.
        self.disclosed()?;
        let mut features = self.features()?;
        let clustering = self.solve(&mut features).and_then(|mut solution| {
            self.arrange(&mut solution, &features, 1.0)?;
            self.explain(solution, &mut features)
        });
        clustering.map_err(|error| features.locate_error(error, self.table, &self.encoding))
    }
}

impl Pipeline {
    /// Opens a model file, or the state of a stream.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        if let Some(pipeline) = crate::stream::load_pipeline(path.as_ref())? {
            return Ok(pipeline);
        }
        let named =
            |error| klump::Error::ModelFile(format!("{}: {error}", path.as_ref().display()));
        Ok(Self::from_file(ModelFile::load(&path)?).map_err(named)?)
    }
}
