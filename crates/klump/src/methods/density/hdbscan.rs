//! HDBSCAN (Campello, Moulavi and Sander, 2013), from the exact spanning tree.

use std::ops::Range;

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ReachabilityTree;
use super::condensed::{CondensedTree, Place};
use super::thresholds::{min_cluster_size, min_samples};
use crate::base::params::{POSITIVE, check_params, within};
use crate::methods::points::{PointClusters, PointInput};
use crate::neighbors::at_least;
use crate::result::Solver;
use crate::{
    Data, Detail, Error, Fit, Hierarchy, NOISE, NeighborMetric, Partition, Result, Run, option_name,
};

/// HDBSCAN: clusters of any shape and of different densities, and noise elsewhere.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct HDBSCAN {
    /// The fewest rows, or the least weight, of a cluster. Without one, it is the square root of the
    /// number of rows.
    #[garde(range(min = 2))]
    pub min_cluster_size: Option<usize>,
    /// The neighbours, or their weight, whose reach measures the density at a row. It counts
    /// itself. More of them leave more noise. Without it, `min_cluster_size`, or else
    /// from 5 to 15 by the number of rows.
    #[garde(range(min = 1))]
    pub min_samples: Option<usize>,
    /// Clusters that are nearer to each other than this are one.
    #[garde(custom(within(0.0..)))]
    #[schemars(extend("unit" = "distance"))]
    pub cluster_selection_epsilon: f64,
    /// The most rows, or the greatest weight, of a cluster that has smaller ones inside.
    #[garde(range(min = 1))]
    pub max_cluster_size: Option<usize>,
    /// The distance between two rows.
    pub metric: NeighborMetric,
    /// Divides the distances between rows, but not their core distances.
    #[garde(custom(within(POSITIVE)))]
    pub alpha: f64,
    /// Which clusters of the hierarchy are taken.
    pub cluster_selection_method: ClusterSelection,
    /// Whether all rows together may be the only cluster.
    pub allow_single_cluster: bool,
}

/// Which clusters of the hierarchy are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ClusterSelection {
    /// Those that last longest, by their excess of mass.
    Eom,
    /// The smallest.
    Leaf,
}

impl Default for HDBSCAN {
    fn default() -> Self {
        Self {
            min_cluster_size: None,
            min_samples: None,
            cluster_selection_epsilon: 0.0,
            max_cluster_size: None,
            metric: NeighborMetric::Euclidean,
            alpha: 1.0,
            cluster_selection_method: ClusterSelection::Eom,
            allow_single_cluster: false,
        }
    }
}

/// The clusters that were taken from a hierarchy.
struct Selected {
    /// By row.
    labels: Vec<u32>,
    /// By row, the height from which it is in its whole cluster.
    entries: Vec<f64>,
    /// By cluster, the distance within which rows belong to it.
    radii: Vec<f64>,
    /// By cluster, the height below which it is no more.
    deaths: Vec<f64>,
}

impl HDBSCAN {
    /// The defaults, with this least size of a cluster.
    pub fn new(min_cluster_size: usize) -> Self {
        Self { min_cluster_size: Some(min_cluster_size), ..Self::default() }
    }

    /// The clusters that these parameters take from the hierarchy of an earlier fit, whose
    /// `min_samples`, `metric` and `alpha` still hold.
    pub fn cut(&self, hierarchy: &Hierarchy) -> Result<Partition> {
        check_params(self)?;
        let Selected { labels, radii, .. } = self.select(hierarchy);
        Ok(hierarchy.numbered((labels, radii.len())))
    }

    /// The number of clusters that the defaults take from a hierarchy, and at least one.
    pub(in crate::methods) fn count_clusters(hierarchy: &Hierarchy) -> usize {
        Self::default().select(hierarchy).radii.len().max(1)
    }

    /// The same among some points.
    pub(in crate::methods) fn count_clusters_in(input: &PointInput) -> Result<usize> {
        Ok(Self::count_clusters(&Self::default().hierarchy(input)?))
    }

    pub(super) fn hierarchy(&self, input: &PointInput) -> Result<Hierarchy> {
        let (min_weight, total) = (self.min_weight(input), input.total_weight());
        if self.min_samples.or(self.min_cluster_size).is_some() && total < at_least(min_weight) {
            return Err(Error::Data(format!(
                "n_samples={} with a total weight of {total} is less than {}, {min_weight}; lower \
                 it, or give weights that count rows",
                input.counted_rows().0,
                option_name("min_samples")
            )));
        }
        ReachabilityTree::new(input, min_weight, self.alpha)?.into_hierarchy(input)
    }

    fn min_weight(&self, input: &PointInput) -> f64 {
        let given = self.min_samples.or(self.min_cluster_size);
        let (n_rows, mean_weight) = input.counted_rows();
        given.map_or(min_samples(n_rows) as f64 * mean_weight, |given| given as f64)
    }

    fn min_cluster_weight(&self, hierarchy: &Hierarchy) -> f64 {
        let chosen = || {
            let Some(weights) = hierarchy.row_weights() else {
                return min_cluster_size(hierarchy.n_rows()) as f64;
            };
            let n_rows = weights.iter().filter(|&&weight| weight > 0.0).count();
            min_cluster_size(n_rows) as f64 * weights.iter().sum::<f64>() / n_rows as f64
        };
        self.min_cluster_size.map_or_else(chosen, |size| size as f64)
    }

    fn select(&self, hierarchy: &Hierarchy) -> Selected {
        let min_weight = self.min_cluster_weight(hierarchy);
        let tree = CondensedTree::new(hierarchy, at_least(min_weight));
        let (clusters, epsilon) = (&tree.clusters, self.cluster_selection_epsilon);
        let (mut is_taken, mut below) = (vec![false; clusters.len()], vec![0.0; clusters.len()]);
        for (at, cluster) in clusters.iter().enumerate().rev() {
            let is_too_large =
                self.max_cluster_size.is_some_and(|most| cluster.weight > most as f64);
            is_taken[at] = match self.cluster_selection_method {
                _ if at == 0 && !(self.allow_single_cluster && cluster.weight >= min_weight) => {
                    false
                }
                ClusterSelection::Eom => cluster.stability >= below[at] && !is_too_large,
                ClusterSelection::Leaf => cluster.is_leaf,
            };
            let best = if is_taken[at] { cluster.stability } else { below[at] };
            below.get_mut(cluster.parent as usize).into_iter().for_each(|sum| *sum += best);
        }
        // One that parts from its siblings below epsilon gives way to its parent.
        for (at, cluster) in clusters.iter().enumerate().skip(1).rev() {
            if is_taken[at]
                && cluster.birth < epsilon
                && (cluster.parent > 0 || self.allow_single_cluster)
            {
                is_taken[cluster.parent as usize] = true;
            }
        }

        let (mut numbers, mut taken) = (Vec::with_capacity(clusters.len()), Vec::new());
        for (cluster, is_taken) in clusters.iter().zip(is_taken) {
            let mut number = numbers.get(cluster.parent as usize).copied().unwrap_or(NOISE);
            if number == NOISE && is_taken {
                number = taken.len() as u32;
                // The root has no birth to set it apart from noise, and keeps its densest rows.
                taken.push((
                    if cluster.parent == NOISE {
                        cluster.death.max(epsilon)
                    } else {
                        cluster.birth
                    },
                    cluster.death,
                ));
            }
            numbers.push(number);
        }
        let member = |&Place { cluster, exit, .. }: &Place| {
            let label = numbers[cluster as usize];
            match taken.get(label as usize) {
                Some(&(radius, death)) if exit <= radius => (label, exit.max(death)),
                _ => (NOISE, f64::INFINITY),
            }
        };
        let (labels, entries) = tree.places.iter().map(member).unzip();
        let (radii, deaths) = taken.into_iter().unzip();
        Selected { labels, entries, radii, deaths }
    }

    /// For each row of a cluster: the heights at which it is in that cluster, whole and by itself,
    /// and its weight. If there are no clusters, all rows are one.
    pub(super) fn memberships(&self, hierarchy: &Hierarchy) -> Vec<(Range<f64>, f64)> {
        let Selected { labels, entries, radii, .. } = self.select(hierarchy);
        let weight = |row: usize| hierarchy.row_weights().map_or(1.0, |weights| weights[row]);
        if radii.is_empty() {
            let tree = CondensedTree::new(hierarchy, at_least(self.min_cluster_weight(hierarchy)));
            let exits = tree.places.iter().enumerate();
            return exits.map(|(row, place)| (place.exit..f64::INFINITY, weight(row))).collect();
        }
        let member =
            |row: usize| Some((entries[row]..*radii.get(labels[row] as usize)?, weight(row)));
        (0..labels.len()).filter_map(member).collect()
    }

    fn fit_points(&self, input: PointInput) -> Result<Fit> {
        let hierarchy = self.hierarchy(&input)?;
        let Selected { labels, entries: mut probabilities, radii, deaths } =
            self.select(&hierarchy);
        for (entry, &label) in probabilities.iter_mut().zip(&labels) {
            *entry = deaths.get(label as usize).map_or(0.0, |death| death / *entry);
        }
        let details = hierarchy
            .details()
            .with("min_cluster_size", Detail::number(self.min_cluster_weight(&hierarchy)))
            .with("min_samples", Detail::number(self.min_weight(&input)));
        let fit = input.conclude(PointClusters {
            details,
            radii: Some(
                radii.iter().map(|&radius| self.metric.reduce(radius * self.alpha)).collect(),
            ),
            ..PointClusters::new((input.by_point(&labels), radii.len()))
        })?;
        for row in
            input.points.left_out().into_iter().filter(|&row| fit.labels[row as usize] == NOISE)
        {
            probabilities[row as usize] = 0.0;
        }
        Ok(Fit { row_values: [("probabilities", probabilities)].into(), ..fit })
    }
}

impl Solver for HDBSCAN {
    const NAME: &'static str = "hdbscan";

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        PointInput::fit(data, self.metric, run, |input| self.fit_points(input))
    }
}
