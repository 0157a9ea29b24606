//! The spanning tree under mutual reachability, which several methods cut in their own ways.

use crate::methods::points::PointInput;
use crate::neighbors::Edge;
use crate::{Hierarchy, Result};

/// Its heights are distances, and not reduced ones.
#[derive(Clone)]
pub(in crate::methods) struct ReachabilityTree {
    pub edges: Vec<Edge>,
    /// By point, the distance within which the points weigh enough.
    cores: Vec<f64>,
    alpha: f64,
}

impl ReachabilityTree {
    /// `alpha` divides the distances between points, but not their core distances. If all points
    /// weigh less than `min_weight`, each reaches to the farthest.
    pub fn new(input: &PointInput, min_weight: f64, alpha: f64) -> Result<Self> {
        let (search, metric) = (input.search(), input.points.metric);
        let min_weight = min_weight.min(input.total_weight() * (1.0 - 1e-9));
        let mut cores = search.cores(&input.points.weights, min_weight)?;
        if alpha != 1.0 {
            cores
                .distances
                .iter_mut()
                .for_each(|core| *core = metric.reduce(metric.restore(*core) * alpha));
        }
        let (mut edges, restore) =
            (search.spanning_tree(&cores)?, |reduced| metric.restore(reduced) / alpha);
        edges.iter_mut().for_each(|edge| edge.height = restore(edge.height));
        Ok(Self { edges, cores: cores.distances.into_iter().map(restore).collect(), alpha })
    }

    pub fn into_hierarchy(self, input: &PointInput) -> Result<Hierarchy> {
        input.hierarchy(self.edges, |point, distance| self.cores[point].max(distance / self.alpha))
    }
}
