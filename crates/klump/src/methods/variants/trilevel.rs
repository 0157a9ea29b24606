//! An adaptation of tri-level k-means (Yu et al., 2018).

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::part::{Part, lloyd, quick};
use crate::base::memory::check_centers_fit;
use crate::base::params::within;
use crate::result::{Limits, Solver};
use crate::{Data, Fit, KMeans, Result, Run};

/// Tri-level k-means: forms a few large clusters, splits each by its size and radius, and runs
/// Lloyd's algorithm from there.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct TriLevelKMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: usize,
    /// The most passes over all rows at the last level.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Stop when the squared shifts of the centres add up to this share of the variance within clusters.
    #[garde(custom(within(0.0..)))]
    pub tol: f64,
}

impl Default for TriLevelKMeans {
    fn default() -> Self {
        Self::new(8)
    }
}

impl TriLevelKMeans {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters, max_iter: 300, tol: 1e-4 }
    }
}

/// One centre for each part, and each further one to the part that is furthest below its quota by
/// size times radius. That is the method of largest remainders, with no more centres than rows.
fn apportion(parts: &[Part], n_clusters: usize) -> Vec<usize> {
    let claims = Vec::from_iter(parts.iter().map(|part| part.weight * part.radius()));
    let (total, spare) = (claims.iter().sum::<f64>(), n_clusters - parts.len());
    let mut counts = vec![1; parts.len()];
    for _ in 0..spare {
        let lack = |at: usize| claims[at] / total * spare as f64 - counts[at] as f64;
        let open =
            (0..parts.len()).rev().filter(|&at| claims[at] > 0.0 && counts[at] < parts[at].len());
        let Some(next) = open.max_by(|&a, &b| lack(a).total_cmp(&lack(b))) else { break };
        counts[next] += 1;
    }
    counts
}

impl Solver for TriLevelKMeans {
    const NAME: &'static str = "trilevel";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, self.max_iter)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let Self { n_clusters, max_iter, tol } = *self;
        data.dense("TriLevelKMeans")?;
        check_centers_fit(n_clusters, data.n_cols())?;
        let large = Part::whole(data).split(quick((n_clusters - 1).isqrt() + 1), data, run)?;
        let mut centers = Vec::new();
        for (part, count) in large.iter().zip(apportion(&large, n_clusters)) {
            centers.extend(
                part.split(quick(count), data, run)?.into_iter().flat_map(|one| one.center),
            );
        }
        drop(large);
        let kmeans = KMeans { max_iter, tol: Some(tol), ..KMeans::new(n_clusters) };
        lloyd(kmeans, &centers, data, run)?.numbered_by_size(data, run)
    }
}
