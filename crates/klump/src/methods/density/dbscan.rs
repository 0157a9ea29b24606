//! DBSCAN (Ester, Kriegel, Sander and Xu, 1996), in memory that is linear in the rows.
//!
//! The paper gives a border row to whichever cluster reaches it first. Here it joins its nearest
//! core row, as a new row does, so that its cluster does not depend on the order of the rows.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::thresholds::{EPS_SAMPLE, MIN_SAMPLES};
use crate::base::params::{POSITIVE, within};
use crate::methods::points::{PointClusters, PointInput};
use crate::neighbors::{Queries, renumber};
use crate::result::Solver;
use crate::{Cells, Data, Detail, Details, Fit, NeighborMetric, Result, Run};

/// DBSCAN: clusters of any shape where rows lie densely, and noise elsewhere.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct DBSCAN {
    /// The distance within which two rows are neighbours. Without one, it is the distance that sets
    /// the dense rows apart from the sparse.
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

    /// The knee of the sorted core distances: the one that lies farthest below the line from the
    /// least to the greatest.
    fn choose_eps(&self, input: &PointInput) -> Result<f64> {
        let (search, points) = (input.search(), &input.points);
        let sample =
            Vec::from_iter((0..points.len() as u32).step_by(points.len().div_ceil(EPS_SAMPLE)));
        let cores =
            search.core_distances(&sample, &points.weights, self.min_samples.max(2) as f64)?;
        let mut distances = Vec::from_iter(cores.into_iter().map(|core| self.metric.restore(core)));
        distances.retain(|distance| distance.is_finite() && *distance > 0.0);
        distances.sort_by(f64::total_cmp);
        let (Some(&least), Some(&greatest)) = (distances.first(), distances.last()) else {
            return Ok(0.0);
        };
        let slope = (greatest - least) / distances.len() as f64;
        let below = |at: &usize| slope * *at as f64 - distances[*at];
        let knee =
            (distances.len() / 2..distances.len()).max_by(|a, b| below(a).total_cmp(&below(b)));
        // Rounding must not leave out the rows that are exactly this far apart.
        Ok(knee.map_or(greatest, |at| distances[at]) * (1.0 + 1e-9))
    }
}

impl Solver for DBSCAN {
    const NAME: &'static str = "dbscan";

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        PointInput::fit(data, self.metric, run, |input| self.fit_points(input))
    }
}
