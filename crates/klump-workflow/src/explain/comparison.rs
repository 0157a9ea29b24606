//! The outcome of a comparison of methods.

use klump_table::Decision;
use serde::Serialize;

use crate::{AllScores, Clustering};

/// The methods, ranked.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The scores.
    pub summary: ComparisonSummary,
    /// The clusters of the first method.
    pub best: Clustering,
}

/// What `klump compare --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ComparisonSummary {
    /// The table's name.
    pub source: String,
    /// Its rows.
    pub n_rows: usize,
    /// The number of clusters that every method was asked for, unless it finds its own.
    pub n_clusters: usize,
    /// The best first: by adjusted Rand if there are known classes, then by tier, mean rank and time.
    pub ranking: Vec<Contender>,
    /// The methods that did not run or end.
    pub skipped: Vec<Skipped>,
    /// What became of each column.
    pub columns: Vec<Decision>,
    /// What the reader skipped or assumed.
    pub notes: Vec<String>,
    /// What the user should check.
    pub warnings: Vec<String>,
}

/// How one method did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Contender {
    /// Its name in the catalogue.
    pub method: &'static str,
    /// The clusters that have rows.
    pub n_clusters: usize,
    /// The rows that it left out as noise.
    pub n_noise: usize,
    /// The time of its fit, without preparing and scoring.
    pub seconds: f64,
    /// The information in its clusters, in bits, as far as gaps between the rows set them apart.
    pub separation: f64,
    /// Methods of about the same separation share a tier, from 1. If the number of clusters was given,
    /// those that have it come first.
    pub tier: usize,
    /// The mean of its ranks by silhouette, Calinski-Harabasz and Davies-Bouldin, from 1.
    pub mean_rank: f64,
    /// Its scores.
    #[serde(flatten)]
    pub scores: AllScores,
    /// The fit's own warnings.
    pub warnings: Vec<String>,
}

/// A method without a result.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its name in the catalogue.
    pub method: &'static str,
    /// Why.
    pub reason: String,
}

impl Contender {
    pub(crate) fn agreement(&self) -> f64 {
        self.scores.external.as_ref().map_or(0.0, |scores| scores.ari)
    }
}
