//! A cut of the spanning tree that resists outliers, after the idea of Lumbermark (Gagolewski,
//! 2026): the longest edges go first, but only where both sides are heavy enough.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::params::within;
use crate::methods::density::ReachabilityTree;
use crate::methods::points::{PointClusters, PointInput};
use crate::neighbors::{Edge, Groups};
use crate::result::{Limits, Solver};
use crate::{Data, Fit, HDBSCAN, NOISE, NeighborMetric, Result, Run};

/// Clusters of any shape, from cutting the longest edges of the spanning tree. No cut may leave a
/// small part, so outliers do not become clusters as they do under single linkage.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct SpanningTreeCut {
    /// The number of clusters. Without it, as many as HDBSCAN finds.
    #[garde(range(min = 1))]
    pub n_clusters: Option<usize>,
    /// The least size of a cluster, as a share of the mean size. It is lowered where it must be.
    #[garde(custom(within(0.0..=1.0)))]
    pub min_share: f64,
    /// The neighbours, or their weight, below whose reach no edge of a row counts. It counts itself,
    /// and is at most half the mean size of a cluster.
    #[garde(range(min = 1))]
    pub min_samples: usize,
    /// The distance between two rows.
    pub metric: NeighborMetric,
}

impl Default for SpanningTreeCut {
    fn default() -> Self {
        Self {
            n_clusters: None,
            min_share: 0.25,
            min_samples: 5,
            metric: NeighborMetric::Euclidean,
        }
    }
}

impl SpanningTreeCut {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters: Some(n_clusters), ..Self::default() }
    }

    fn fit_points(&self, input: PointInput) -> Result<Fit> {
        // Weights that are shares, and not counts, must not make a few samples most of the rows.
        let min_weight = self.min_samples as f64 * input.counted_rows().1.min(1.0);
        // A reach beyond a row's own cluster would hide the gaps.
        let most = self.n_clusters.map_or(f64::MAX, |k| input.total_weight() / 2.0 / k as f64);
        let tree = ReachabilityTree::new(&input, min_weight.min(most), 1.0)?;
        let n_clusters = match self.n_clusters {
            Some(n_clusters) => n_clusters,
            None => HDBSCAN::count_clusters(&tree.clone().into_hierarchy(&input)?),
        };
        let n_clusters = n_clusters.clamp(1, input.points.len());
        let tree = RootedTree::new(&tree.edges, &input.points.weights);
        input.conclude(PointClusters::new((
            tree.parts(n_clusters, self.min_share, input.run)?,
            n_clusters,
        )))
    }
}

/// The points in preorder, so that each one's descendants follow it.
pub(in crate::methods) struct RootedTree {
    points: Vec<u32>,
    /// By place: the parent's place, the place after the last descendant, and their weight with its own.
    parents: Vec<u32>,
    ends: Vec<usize>,
    weights: Vec<f64>,
    /// The places, by the length of the edge to their parent, longest first.
    by_length: Vec<u32>,
    lightest: f64,
}

impl RootedTree {
    pub fn new(edges: &[Edge], own_weights: &[f64]) -> Self {
        let ends_of_edges = Vec::from_iter(edges.iter().flat_map(|edge| [edge.a, edge.b]));
        let incident = Groups::new(&ends_of_edges, own_weights.len());
        let (mut points, mut parents, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        let mut stack = vec![(0, NOISE, 0.0_f64)];
        while let Some((point, parent, length)) = stack.pop() {
            let (place, from) = (points.len() as u32, points.get(parent as usize).copied());
            for &end in incident.of(point) {
                let other = ends_of_edges[end as usize ^ 1];
                stack.extend((Some(other) != from).then_some((
                    other,
                    place,
                    edges[end as usize / 2].height,
                )));
            }
            points.push(point);
            parents.push(parent);
            lengths.push((std::cmp::Reverse(length.to_bits()), place));
        }
        let mut weights = Vec::from_iter(points.iter().map(|&point| own_weights[point as usize]));
        let mut ends = Vec::from_iter(1..=points.len());
        for (place, &parent) in parents.iter().enumerate().skip(1).rev() {
            weights[parent as usize] += weights[place];
            ends[parent as usize] = ends[parent as usize].max(ends[place]);
        }
        crate::base::parallel::sort(&mut lengths[1..]);
        Self {
            points,
            parents,
            ends,
            weights,
            by_length: lengths[1..].iter().map(|&(_, place)| place).collect(),
            lightest: own_weights.iter().copied().fold(f64::MAX, f64::min),
        }
    }

    /// The label of each point, of which there must be `n_clusters` or more. See [`SpanningTreeCut`].
    pub fn parts(&self, n_clusters: usize, min_share: f64, run: &Run) -> Result<Vec<u32>> {
        let mut least = min_share * self.weights[0] / n_clusters as f64;
        loop {
            if let Some(labels) = self.cut(n_clusters, least, run)? {
                return Ok(labels);
            }
            least = if least > self.lightest { least / 2.0 } else { f64::NEG_INFINITY };
        }
    }

    /// The label of each point, unless too few cuts leave `least` on both sides.
    fn cut(&self, n_clusters: usize, least: f64, run: &Run) -> Result<Option<Vec<u32>>> {
        // By place: its cluster, and the weight of it and its descendants in that cluster.
        let (mut clusters, mut weights) = (vec![0; self.points.len()], self.weights.clone());
        let mut tops = vec![0];
        for place in self.by_length.iter().map(|&place| place as usize) {
            let (cluster, weight) = (clusters[place], weights[place]);
            let top = tops[cluster as usize];
            if tops.len() == n_clusters {
                break;
            } else if weight < least || weights[top] - weight < least {
                continue;
            }
            run.check()?;
            let mut ancestor = place;
            while ancestor != top {
                ancestor = self.parents[ancestor] as usize;
                weights[ancestor] -= weight;
            }
            let below = clusters[place..self.ends[place]].iter_mut();
            below.filter(|other| **other == cluster).for_each(|other| *other = tops.len() as u32);
            tops.push(place);
        }
        let mut labels = vec![0; clusters.len()];
        self.points
            .iter()
            .zip(clusters)
            .for_each(|(&point, cluster)| labels[point as usize] = cluster);
        Ok((tops.len() == n_clusters).then_some(labels))
    }
}

impl Solver for SpanningTreeCut {
    const NAME: &'static str = "mst";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        PointInput::fit(data, self.metric, run, |input| self.fit_points(input))
    }
}
