//! Agglomerative clustering. Ward's linkage, single linkage and average linkage by cosine take
//! memory that is linear in the rows. The others hold the distance of every pair.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::params::within;
use crate::methods::points::{PointClusters, PointInput};
use crate::neighbors::linkage::{MeanLinkage, TableLinkage, by_means, by_table};
use crate::neighbors::{Edge, Space};
use crate::result::{Limits, Solver};
use crate::select::ChooseK;
use crate::{Data, Error, Fit, HDBSCAN, NeighborMetric, Result, Run, for_caller};

/// Agglomerative clustering: the nearest two clusters merge, again and again, into a hierarchy.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct AgglomerativeClustering {
    /// The number of clusters. Without it or a threshold, it is chosen as for k-means.
    #[garde(range(min = 1))]
    pub n_clusters: Option<usize>,
    /// The distance between two rows.
    pub metric: NeighborMetric,
    /// The distance between two clusters.
    pub linkage: Linkage,
    /// Clusters that are this far apart, or further, stay apart.
    #[garde(custom(within(0.0..)))]
    #[schemars(extend("unit" = "distance"))]
    pub distance_threshold: Option<f64>,
}

/// The distance between two clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Linkage {
    /// The root of twice the growth of the sum of squares. By cosine, that of the rows at unit length.
    #[default]
    Ward,
    /// The mean distance between their rows.
    Average,
    /// The greatest.
    Complete,
    /// The least.
    Single,
}

impl AgglomerativeClustering {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters: Some(n_clusters), ..Self::default() }
    }

    fn merges(&self, input: &mut PointInput) -> Result<Vec<Edge>> {
        let linkage = match (self.linkage, self.metric) {
            (Linkage::Single, metric) => {
                let cores = input.search().cores(&input.points.weights, 0.0)?;
                let mut edges = input.search().spanning_tree(&cores)?;
                edges.iter_mut().for_each(|edge| edge.height = metric.restore(edge.height));
                return Ok(edges);
            }
            (Linkage::Ward, _) => MeanLinkage::Ward,
            (Linkage::Average, NeighborMetric::Cosine) => MeanLinkage::MeanSquare,
            (Linkage::Average, _) => {
                return by_table(TableLinkage::Average, &input.points, &input.search());
            }
            (Linkage::Complete, _) => {
                return by_table(TableLinkage::Complete, &input.points, &input.search());
            }
        };
        input.points.shed_index();
        let Space::Dense(rows) = input.search().space else {
            return Err(Error::Parameter(for_caller(
                "Ward's `linkage` needs the rows, and not precomputed distances; choose another",
            )));
        };
        let mut edges =
            by_means(linkage, (rows, &input.points.index.rows), &input.points.weights, input.run)?;
        let height =
            |cost: f64| if linkage == MeanLinkage::Ward { (2.0 * cost).sqrt() } else { cost / 2.0 };
        edges.iter_mut().for_each(|edge| edge.height = height(edge.height));
        Ok(edges)
    }

    fn fit_points(&self, mut input: PointInput) -> Result<Fit> {
        let edges = self.merges(&mut input)?;
        let hierarchy = input.hierarchy(edges, |_, _| 0.0)?;
        let (labels, n_clusters) = match (self.n_clusters, self.distance_threshold) {
            (Some(n_clusters), _) => hierarchy.labels_for(n_clusters),
            (None, Some(threshold)) => hierarchy.labels_below(threshold),
            (None, None) => hierarchy.labels_for(self.choose_k(&input)?),
        };
        let clusters = PointClusters::new((input.by_point(&labels), n_clusters));
        input.conclude(PointClusters { details: hierarchy.details(), ..clusters })
    }

    fn choose_k(&self, input: &PointInput) -> Result<usize> {
        let Space::Dense(rows) = input.search().space else {
            return HDBSCAN::count_clusters_in(input);
        };
        // The points, whose order does not depend on that of the rows.
        let cells = rows.gather(input.points.index.rows.iter().map(|&row| row as usize));
        let data = Data::new(&cells, rows.n_cols())?;
        let are_even = input.points.weights.iter().all(|&weight| weight == 1.0);
        let data = if are_even { data } else { data.with_weights(&input.points.weights)? };
        Ok(ChooseK::default().choose(&data, input.run)?.fit.sizes.len())
    }
}

impl Solver for AgglomerativeClustering {
    const NAME: &'static str = "agglomerative";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        if self.n_clusters.is_some() && self.distance_threshold.is_some() {
            return Err(Error::Parameter(for_caller(
                "give either the number of clusters or `distance_threshold`, and leave the other out",
            )));
        }
        data.dense("AgglomerativeClustering")?;
        PointInput::fit(data, self.metric, run, |input| self.fit_points(input))
    }
}
