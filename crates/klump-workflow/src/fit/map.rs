//! Two coordinates for each row. A sample is laid out, and any other rows are placed among it.

use std::sync::Arc;

use klump::{Metric, NearestNeighbors, NeighborIndex, Run, UMAP};
use klump_table::stats::spread;

use crate::prepare::PreparedTable;
use crate::prepare::features::Features;
use crate::{Labelled, Result};

/// More dots than this show no more.
const SAMPLE_ROWS: usize = 100_000;
/// The search among texts takes time by the pair.
const SAMPLE_TEXTS: usize = 20_000;
/// About what the layout takes for each row, beside its cells.
const ROW_BYTES: usize = 2000;
/// A sample that any budget is allowed.
const FEWEST_ROWS: usize = 1000;
/// The rows that are placed at a time, which bounds the memory of their neighbours.
const BATCH_ROWS: usize = 1 << 16;

/// The rows that were laid out, with their places.
pub(crate) struct SampleMap {
    features: Features,
    index: NeighborIndex,
    embedding: Vec<f32>,
}

impl PreparedTable<'_> {
    /// If a map is wanted, adds the places of the rows. For the sample of a file, returns it instead.
    pub fn map(
        &self,
        rows: &mut Labelled,
        features: &Features,
        metric: Metric,
    ) -> Result<Option<Arc<SampleMap>>> {
        if self.options.map {
            let map = SampleMap::draw(features, metric, self.run)?;
            if self.table.is_sample() {
                return Ok(Some(Arc::new(map)));
            } else if map.features.n_rows() < features.n_rows() {
                map.place(rows, features, self.run)?;
            } else {
                add(rows, features, &map.embedding);
            }
        }
        Ok(None)
    }
}

impl SampleMap {
    fn draw(features: &Features, metric: Metric, run: &Run) -> Result<Self> {
        let most = if features.text.is_some() { SAMPLE_TEXTS } else { SAMPLE_ROWS };
        let room = run.memory() / 4 / (ROW_BYTES + 10 * features.matrix.width);
        let rows = Vec::from_iter(spread(features.n_rows(), most.min(room.max(FEWEST_ROWS))));
        let features = features.select(&rows).unweighted();
        let neighbors = NearestNeighbors::new(&features.data()?, metric.into(), run)?;
        let embedding = UMAP::default().fit_indexed(neighbors.clone(), run)?.embedding().to_vec();
        Ok(Self { index: neighbors.detach(), features, embedding })
    }

    /// Adds the places of any rows.
    pub fn place(&self, rows: &mut Labelled, features: &Features, run: &Run) -> Result<()> {
        let neighbors = self.index.attach(&self.features.data()?)?;
        let map = UMAP::default().restore(neighbors, self.embedding.clone())?;
        let (len, mut places) = (BATCH_ROWS.min(run.memory() / 4 / ROW_BYTES).max(1), Vec::new());
        for first in (0..features.n_rows()).step_by(len) {
            let batch = features.select(&Vec::from_iter(first..features.n_rows().min(first + len)));
            places.extend(map.transform(&batch.unweighted().data()?, &run.unobserved())?);
        }
        add(rows, features, &places);
        Ok(())
    }
}

fn add(rows: &mut Labelled, features: &Features, places: &[f32]) {
    for (axis, name) in Labelled::MAP.into_iter().enumerate() {
        // The digits beyond these are noise, and would double the size of a text file.
        let rounded = |place: &[f32]| (f64::from(place[axis]) * 1e5).round() / 1e5;
        rows.values
            .push((name, features.spread_out(places.chunks(2).map(rounded).collect(), f64::NAN)));
    }
}

impl std::fmt::Debug for SampleMap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SampleMap").field("n_rows", &self.features.n_rows()).finish_non_exhaustive()
    }
}
