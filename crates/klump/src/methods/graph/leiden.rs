//! Leiden communities in the graph of nearest neighbours.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::params::{POSITIVE, within};
use crate::methods::points::{PointClusters, PointInput};
use crate::neighbors::graph::Graph;
use crate::result::Solver;
use crate::{Data, Detail, Details, Fit, NeighborMetric, Result, Run};

/// Leiden: groups of rows that are mostly each other's neighbours. It suits embeddings and images.
/// Equal rows count once.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct Leiden {
    /// The nearest rows to which each row is linked.
    #[garde(range(min = 1))]
    pub n_neighbors: usize,
    /// Higher values give more and smaller clusters.
    #[garde(custom(within(POSITIVE)))]
    pub resolution: f64,
    /// The distance between two rows.
    pub metric: NeighborMetric,
    /// Whether to find every neighbour. Otherwise up to one in 100 is missed, where that saves time.
    pub exact: bool,
    /// How often the communities are improved.
    #[garde(range(min = 1))]
    pub n_iterations: usize,
}

impl Default for Leiden {
    fn default() -> Self {
        Self {
            n_neighbors: 15,
            resolution: 1.0,
            metric: NeighborMetric::Euclidean,
            exact: true,
            n_iterations: 2,
        }
    }
}

impl Leiden {
    fn fit_points(&self, input: PointInput) -> Result<Fit> {
        let (run, search) = (input.run, input.search());
        let mut graph =
            Graph::fuzzy(&search.neighbor_lists(self.n_neighbors, self.exact)?, self.metric, run)?;
        if search.n_points() <= self.n_neighbors {
            // Every point is linked to every other, so only their repeats tell them apart.
            graph
                .volumes
                .iter_mut()
                .zip(&input.points.weights)
                .for_each(|(volume, weight)| *volume *= weight);
        }
        let (mut labels, mut n_clusters, mut random) = (search.all_points(), 0, run.random(0));
        for done in 0..self.n_iterations {
            run.report("finding communities", done, self.n_iterations, None);
            run.check()?;
            n_clusters =
                graph.improve_communities(&mut labels, self.resolution, &mut random, run)?;
        }
        let details = Details::default()
            .with("modularity", Detail::number(graph.modularity(&labels, self.resolution)));
        let fit = input
            .conclude(PointClusters { details, ..PointClusters::new((labels, n_clusters)) })?;
        Ok(Fit { n_iter: self.n_iterations, ..fit })
    }
}

impl Solver for Leiden {
    const NAME: &'static str = "leiden";

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        data.refuse_weights("Leiden")?;
        PointInput::fit(data, self.metric, run, |input| self.fit_points(input))
    }
}
