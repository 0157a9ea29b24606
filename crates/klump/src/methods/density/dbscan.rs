//! DBSCAN (Ester, Kriegel, Sander and Xu, 1996), in memory that is linear in the rows.
//!
//! The paper gives a border row to whichever cluster reaches it first. Here it joins its nearest
//! core row, as a new row does, so that its cluster does not depend on the order of the rows.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::thresholds::{MIN_SAMPLES, NEARLY_ALL};
use crate::base::parallel;
use crate::base::params::{POSITIVE, within};
use crate::methods::points::{PointClusters, PointInput};
use crate::neighbors::{Queries, renumber};
use crate::result::Solver;
use crate::{Cells, Data, Detail, Details, Fit, HDBSCAN, NeighborMetric, Result, Run};

/// DBSCAN: clusters of any shape where rows lie densely, and noise elsewhere.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct DBSCAN {
    /// The distance within which two rows are neighbours. Without one, it is the distance that best
    /// keeps the clusters of HDBSCAN whole and apart.
    #[garde(custom(within(POSITIVE)))]
    #[schemars(extend("unit" = "distance"))]
    pub eps: Option<f64>,
    /// The neighbours, or their weight, that make a row a core row. It counts itself.
    #[garde(range(min = 1))]
    pub min_samples: usize,
    /// The distance between two rows.
    pub metric: NeighborMetric,
}

impl Default for DBSCAN {
    fn default() -> Self {
        Self { eps: None, min_samples: MIN_SAMPLES, metric: NeighborMetric::Euclidean }
    }
}

impl DBSCAN {
    /// The defaults, with this `eps`.
    pub fn new(eps: f64) -> Self {
        Self { eps: Some(eps), ..Self::default() }
    }

    fn fit_points(&self, input: PointInput) -> Result<Fit> {
        let (search, points) = (input.search(), &input.points);
        let eps = self.eps.map_or_else(|| self.choose_eps(&input), Ok)?;
        let reach = self.metric.reduce(eps);
        let is_core = search.are_dense(reach, &points.weights, self.min_samples as f64)?;
        let mut labels = search.components(reach, &is_core)?;
        let n_clusters = renumber(&mut labels, points.len());

        let mut others = search.all_points();
        others.retain(|&point| !is_core[point as usize]);
        let cores = points.index.tags(labels.clone());
        let nearest =
            search.nearest_point(Queries::points(&others).ignoring(&cores), reach, None)?;
        for point in others {
            if let Some(core) = nearest[point as usize].point() {
                labels[point as usize] = labels[core as usize];
            }
        }

        let is_core_row = points.by_row(&is_core, false);
        let core_rows = (0..is_core_row.len() as u32).filter(|&row| is_core_row[row as usize]);
        let details = Details::default()
            .with("core_sample_indices", Detail::list(Cells::Rows(core_rows.collect())))
            .with("eps", Detail::number(eps));
        let (radii, is_prototype) = (Some(vec![reach; n_clusters]), Some(is_core));
        input.conclude(PointClusters { labels, n_clusters, radii, is_prototype, details })
    }

    /// The least distance at which nearly as many rows are in HDBSCAN's clusters as at any. Below
    /// it rows fall into noise or fragments, and well above it clusters merge.
    fn choose_eps(&self, input: &PointInput) -> Result<f64> {
        let hdbscan = HDBSCAN {
            min_samples: Some(self.min_samples),
            metric: self.metric,
            ..HDBSCAN::default()
        };
        let hierarchy = hdbscan.hierarchy(input)?;
        let (mut changes, mut weight) = (Vec::new(), 0.0);
        for (heights, weight) in hdbscan.memberships(&hierarchy) {
            changes.extend([(heights.start, weight), (heights.end, -weight)]);
        }
        parallel::sort_by_key(&mut changes, |change| change.0.to_bits());
        let totals = changes.chunk_by(|a, b| a.0 == b.0).map(|changes| {
            weight += changes.iter().map(|change| change.1).sum::<f64>();
            (changes[0].0, weight)
        });
        let totals = Vec::from_iter(totals);
        let most = totals.iter().fold(0.0, |most, total| total.1.max(most));
        let eps =
            totals.iter().find(|total| total.1 >= NEARLY_ALL * most).map_or(0.0, |total| total.0);
        // Rounding must not leave out the rows that are exactly this far apart.
        Ok(eps * (1.0 + 1e-9))
    }
}

impl Solver for DBSCAN {
    const NAME: &'static str = "dbscan";

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        PointInput::fit(data, self.metric, run, |input| self.fit_points(input))
    }
}
