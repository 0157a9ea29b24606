//! Spectral clustering by the normalised cut (Shi and Malik, 2000).

use std::sync::OnceLock;

use garde::Validate;
use klump_kernels::near::ABSENT;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rotation;
use crate::base::memory::PairMemory;
use crate::base::params::within;
use crate::methods::points::{PointClusters, PointInput, order_by_weight};
use crate::neighbors::graph::Graph;
use crate::neighbors::{Neighbor, Queries, renumber};
use crate::result::numbering::new_numbers;
use crate::result::{Limits, Solver};
use crate::{Algorithm, Data, Error, Fit, HDBSCAN, KMeans, NeighborMetric, Result, Run, Warning};

/// A Gaussian link is dropped where it is this many powers of e weaker than the strongest link at
/// each of its ends. That is about five millionths.
const NEGLIGIBLE: f64 = 12.0;

const MEMORY: PairMemory = PairMemory {
    method: "spectral clustering with a Gaussian affinity",
    bytes: 20,
    remedy: "use the affinity \"nearest_neighbors\"",
};

/// Spectral clustering: the parts of a graph of similar rows that few links join.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct SpectralClustering {
    /// The number of clusters. Without it, as many as HDBSCAN finds.
    #[garde(range(min = 1))]
    pub n_clusters: Option<usize>,
    /// The eigenvectors on which k-means runs. Without it, one for each cluster. The first is
    /// constant, so at least two are used.
    #[garde(range(min = 1))]
    pub n_components: Option<usize>,
    /// How rows are linked.
    pub affinity: GraphAffinity,
    /// For "rbf", how fast a link weakens with the squared distance.
    #[garde(custom(within(0.0..)))]
    pub gamma: f64,
    /// For a graph of neighbours, the nearest rows to which each row is linked. It counts itself.
    #[garde(range(min = 2))]
    pub n_neighbors: usize,
    /// How the eigenvectors become labels.
    pub assign_labels: LabelAssignment,
    /// The distance between two rows.
    pub metric: NeighborMetric,
}

/// How rows are linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GraphAffinity {
    /// Each to its nearest. Equal rows count once.
    NearestNeighbors,
    /// All to all, by a Gaussian of their distance. Time and memory grow with the square of the rows.
    Rbf,
    /// The input is a square matrix of the links' weights.
    Precomputed,
    /// The input is a square matrix of distances, from which each row's nearest are taken.
    PrecomputedNearestNeighbors,
}

/// How the eigenvectors become labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LabelAssignment {
    /// By k-means.
    Kmeans,
    /// By the rotation that lays the clusters along the axes.
    Discretize,
    /// By such a rotation in one step.
    ClusterQr,
}

impl Default for SpectralClustering {
    fn default() -> Self {
        Self {
            n_clusters: None,
            n_components: None,
            affinity: GraphAffinity::NearestNeighbors,
            gamma: 1.0,
            n_neighbors: 10,
            assign_labels: LabelAssignment::Kmeans,
            metric: NeighborMetric::Euclidean,
        }
    }
}

impl SpectralClustering {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters: Some(n_clusters), ..Self::default() }
    }

    fn graph(&self, input: &PointInput) -> Result<Graph> {
        let (search, run) = (input.search(), input.run);
        match self.affinity {
            GraphAffinity::Rbf => self.gaussian_graph(input),
            GraphAffinity::Precomputed => {
                let (space, mut greatest) = (search.space, f64::MIN_POSITIVE);
                (0..space.n_rows() as u32)
                    .for_each(|row| space.for_each_entry(row, |_, x| greatest = x.max(greatest)));
                let one_way = Graph::new(space.n_rows(), usize::MAX, run, |node, links| {
                    space.for_each_entry(node, |other, weight| {
                        let link = (other as u32, (weight / greatest) as f32);
                        links.extend(
                            (link.0 != node && link.1 >= f32::MIN_POSITIVE).then_some(link),
                        );
                    })
                })?;
                one_way.symmetrized(|a, b| (a + b) / 2.0, run)
            }
            _ => Graph::of_neighbors(&search.neighbor_lists(self.n_neighbors - 1, true)?, run),
        }
    }

    fn gaussian_graph(&self, input: &PointInput) -> Result<Graph> {
        let (search, points, metric) = (input.search(), &input.points, input.points.metric);
        MEMORY.check(points.len(), input.run)?;
        let exponent = |reduced: f64| match metric {
            NeighborMetric::Euclidean => self.gamma * reduced,
            _ => self.gamma * metric.restore(reduced).powi(2),
        };
        let nearest = search.neighbor_lists(1, true)?;
        let floors =
            Vec::from_iter((0..points.len() as u32).map(|point| exponent(nearest.floor(point))));
        // Only ratios matter, and so the strongest link gets the weight one.
        let least = floors.iter().fold(f64::MAX, |least, &floor| least.min(floor));
        let lists = Vec::from_iter(floors.iter().map(|_| OnceLock::new()));
        search.within(Queries::points(&search.all_points()), f64::MAX, &|point, found| {
            let link = |one: &Neighbor| {
                let (a, b, exponent) = (point as usize, one.point as usize, exponent(one.cost));
                let counts = a != b && exponent <= floors[a].max(floors[b]) + NEGLIGIBLE;
                let weight = counts.then(|| {
                    ((least - exponent) as f32).exp()
                        * (points.weights[a] * points.weights[b]) as f32
                });
                weight
                    .filter(|&weight| weight >= f32::MIN_POSITIVE)
                    .map(|weight| (one.point, weight))
            };
            lists[point as usize].get_or_init(|| Vec::from_iter(found.iter().filter_map(link)));
        })?;
        let mut graph = Graph::new(points.len(), usize::MAX, input.run, |node, links| {
            links.extend(lists[node as usize].get().into_iter().flatten());
        })?;
        // The links among equal rows.
        for (volume, weight) in
            graph.volumes.iter_mut().zip(&points.weights).filter(|(_, weight)| **weight > 1.0)
        {
            *volume += weight * (weight - 1.0) * least.min(30.0).exp();
        }
        Ok(graph)
    }

    fn fit_points(&self, input: PointInput) -> Result<Fit> {
        let (points, run) = (&input.points, input.run);
        let n_clusters = match self.n_clusters {
            Some(n_clusters) => n_clusters.min(points.len()),
            None if self.affinity == GraphAffinity::Precomputed => {
                return Err(Error::Parameter(
                    "a precomputed affinity needs the number of clusters".into(),
                ));
            }
            None => HDBSCAN::count_clusters_in(&input)?,
        };
        let graph = self.graph(&input)?;
        let (parts, n_parts) = graph.components();
        let mut labels = if n_parts >= n_clusters {
            self.largest_parts(&input, (parts, n_parts), n_clusters)?
        } else {
            let width = self.n_components.filter(|_| self.assign_labels == LabelAssignment::Kmeans);
            let width = width.unwrap_or(n_clusters).max(2).min(points.len());
            let embedding = graph.eigenvectors(width, run)?;
            match self.assign_labels {
                LabelAssignment::Discretize => rotation::by_turns(embedding, width, run)?,
                LabelAssignment::ClusterQr => rotation::by_pivots(&embedding, width, run)?,
                LabelAssignment::Kmeans => {
                    let rows = Data::new(&embedding, width)?;
                    let rows = if points.len() < points.point_of.len() {
                        rows.with_weights(&points.weights)?
                    } else {
                        rows
                    };
                    KMeans::new(n_clusters).fit_with(&rows, &run.unobserved())?.labels
                }
            }
        };
        let n_found = renumber(&mut labels, n_clusters);
        let mut fit = input.conclude(PointClusters::new((labels, n_found)))?;
        fit.warnings.extend(
            (n_parts > n_clusters && n_clusters > 1)
                .then_some(Warning::Disconnected { n_parts, n_clusters }),
        );
        if self.affinity == GraphAffinity::Precomputed {
            fit.model = fit.model.by_similarity()?;
        }
        Ok(fit)
    }

    /// Where no link need be cut, the largest parts are the clusters, and each other part joins the
    /// one that it comes nearest to.
    fn largest_parts(
        &self,
        input: &PointInput,
        (parts, n_parts): (Vec<u32>, usize),
        n_clusters: usize,
    ) -> Result<Vec<u32>> {
        let numbers =
            new_numbers(&order_by_weight(&parts, input.points.weights.iter().copied(), n_parts));
        let number = |point: u32| numbers[parts[point as usize] as usize];
        let (search, is_kept) =
            (input.search(), |point: u32| (number(point) as usize) < n_clusters);
        let (all, mut joins) = (search.all_points(), vec![(f64::INFINITY, 0); n_parts]);
        if self.affinity != GraphAffinity::Precomputed {
            let kept = search
                .index
                .tags(all.iter().map(|&point| if is_kept(point) { 0 } else { ABSENT }).collect());
            let others = Vec::from_iter(all.iter().copied().filter(|&point| !is_kept(point)));
            let nearest = search.nearest_point(
                Queries::points(&others).ignoring(&kept),
                f64::INFINITY,
                None,
            )?;
            for point in others {
                let (one, join) = (nearest[point as usize], &mut joins[number(point) as usize]);
                *join = if one.cost < join.0 { (one.cost, number(one.point)) } else { *join };
            }
        }
        Ok(all
            .into_iter()
            .map(
                |point| {
                    if is_kept(point) { number(point) } else { joins[number(point) as usize].1 }
                },
            )
            .collect())
    }
}

impl Solver for SpectralClustering {
    const NAME: &'static str = "spectral";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        data.refuse_weights("SpectralClustering")?;
        let is_given = matches!(
            self.affinity,
            GraphAffinity::Precomputed | GraphAffinity::PrecomputedNearestNeighbors
        );
        let metric = if is_given { NeighborMetric::Precomputed } else { self.metric };
        PointInput::fit(data, metric, run, |input| self.fit_points(input))
    }
}
