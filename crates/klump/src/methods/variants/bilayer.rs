//! An adaptation of bi-layer k-means (Yu et al., 2018).

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::part::{Part, quick};
use crate::result::predictors::PredictorKind;
use crate::result::{Limits, Solver};
use crate::{Cells, Data, Detail, Details, Fit, KMeans, Metric, Model, Result, Run, Stop};

/// Bi-layer k-means: splits the wider clusters of k-means into subclusters, and gives each row the
/// cluster of its nearest subcluster.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct BiLayerKMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: usize,
    /// The subclusters of each cluster whose radius is above the average.
    #[garde(range(min = 1, max = 10_000))]
    pub n_subclusters: usize,
}

impl Default for BiLayerKMeans {
    fn default() -> Self {
        Self::new(8)
    }
}

impl BiLayerKMeans {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters, n_subclusters: 4 }
    }
}

impl Solver for BiLayerKMeans {
    const NAME: &'static str = "bilayer";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let n_cols = data.dense("BiLayerKMeans")?.n_cols();
        let parts = Part::whole(data).split(KMeans::new(self.n_clusters), data, run)?;
        let average = parts.iter().map(Part::radius).sum::<f64>() / parts.len() as f64;
        let (mut centers, mut prototypes, mut labels) = (Vec::new(), Vec::new(), Vec::new());
        for (label, part) in (0..).zip(parts) {
            centers.extend_from_slice(&part.center);
            // Rounding must not decide among equal radii.
            let own = match part.radius() > (1.0 + 1e-9) * average {
                true => part.split(quick(self.n_subclusters), data, run)?,
                false => vec![part],
            };
            labels.extend(own.iter().map(|_| label));
            prototypes.extend(own.into_iter().flat_map(|one| one.center));
        }
        let details = Details::default()
            .with("prototypes", Detail::matrix(prototypes, n_cols))
            .with("prototype_labels", Detail::list(Cells::Clusters(labels)));
        let model = Model::fitted(centers, n_cols, Metric::Euclidean)
            .with_predictor(PredictorKind::Votes { n_neighbors: 1 }, details)?;
        Fit::of(model, data, 1, Stop::Converged, run)?.numbered_by_size(data, run)
    }
}
