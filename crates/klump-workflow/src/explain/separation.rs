//! A score that is fair to clusters of any shape: how much of a partition follows gaps between the rows.
//!
//! A row's reach is the distance to its tenth nearest row. A cluster stands apart if the reach at its
//! border is well above that of its median row. The score is the entropy of the partition, in which each
//! cluster counts as far as it stands apart. So a cut through a group loses both parts, joining two
//! separate groups loses the information that told them apart, and noise carries none.

use klump::{Metric, NOISE, NearestNeighbors, Neighbors, Run, count_labels, intrinsic_dimension};
use klump_table::stats::{Quantiles, spread};

use crate::prepare::features::Features;
use crate::{Labelled, Result};

const SAMPLE_ROWS: usize = 5000;
/// The neighbours that give a row its reach. A border takes as many links, so that a few stray
/// rows are none, and a cluster takes more rows than that.
const NEIGHBORS: usize = 10;
/// The reach at a border over that inside, in a plane: up to the first by chance in an even spread,
/// and from the second at a clear gap.
const CONTRAST: [f64; 2] = [1.1, 1.9];

/// Distinct rows with their nearest others.
pub(crate) struct NeighborGraph {
    rows: Features,
    metric: Metric,
    /// Empty if there are too few rows.
    neighbors: Neighbors,
    reaches: Vec<f64>,
    /// Turns a ratio of reaches into the one that the same ratio of densities has in a plane.
    power: f64,
}

impl NeighborGraph {
    pub fn new(features: &Features, metric: Metric, run: &Run) -> Result<Self> {
        let counts = |&row: &usize| features.weights.as_ref().is_none_or(|all| all[row] > 0.0);
        let counted = Vec::from_iter((0..features.n_rows()).filter(counts));
        let sample = only(features, spread(counted.len(), SAMPLE_ROWS).map(|at| counted[at]));
        // Equal rows would make an island of every value that repeats.
        let index = NearestNeighbors::new(&sample.data()?, metric.into(), run)?;
        let rows = only(&sample, index.duplicates(0.0, run)?.kept());
        let mut neighbors = Neighbors::default();
        if rows.n_rows() > NEIGHBORS {
            let index = NearestNeighbors::new(&rows.data()?, metric.into(), run)?;
            neighbors = index.nearest(None, NEIGHBORS, run)?;
        }
        if metric == Metric::Cosine {
            neighbors.distances.iter_mut().for_each(|distance| *distance = distance.sqrt());
        }
        let lists = neighbors.distances.chunks(NEIGHBORS);
        let reaches = lists.map(|distances| distances[NEIGHBORS - 1]).collect();
        let power = (intrinsic_dimension(neighbors.distances.chunks(NEIGHBORS)) / 2.0).max(1.0);
        Ok(Self { rows, metric, neighbors, reaches, power })
    }

    /// In bits: 1 for two equal clusters that lie apart, 2 for four, and 0 for cuts through one group.
    pub fn separation(&self, labelled: &Labelled, n_clusters: usize, run: &Run) -> Result<f64> {
        let own = labelled.clusters_of(&self.rows);
        if self.reaches.is_empty() || own.iter().all(|&label| label == NOISE) {
            return Ok(0.0);
        }
        let labels = self.without_noise(&own, run)?;
        let (mut insides, mut borders) =
            (vec![Vec::new(); n_clusters], vec![Vec::new(); n_clusters]);
        for (row, (&label, &reach)) in labels.iter().zip(&self.reaches).enumerate() {
            insides[label as usize].push(reach);
            for other in self.neighbors.of(row).0.iter().map(|&other| other as usize) {
                for cluster in [label, labels[other]].into_iter().filter(|_| labels[other] != label)
                {
                    borders[cluster as usize].push(reach.max(self.reaches[other]));
                }
            }
        }
        let (n_rows, mut bits) = (labels.len() as f64, 0.0);
        let clusters = insides.iter().zip(&mut borders).zip(count_labels(&own, n_clusters));
        for ((inside, border), size) in clusters.filter(|((inside, _), _)| inside.len() > NEIGHBORS)
        {
            border.sort_by(f64::total_cmp);
            let densest = border.get(NEIGHBORS - 1).copied().unwrap_or(f64::INFINITY);
            let contrast = (densest / Quantiles::of(inside).at(0.5)).powf(self.power);
            let apart = ((contrast - CONTRAST[0]) / (CONTRAST[1] - CONTRAST[0])).clamp(0.0, 1.0);
            bits += apart * size as f64 / n_rows * (n_rows / inside.len() as f64).log2();
        }
        Ok(bits)
    }

    /// Noise joins the nearest cluster, so that calling rows noise opens no gap.
    fn without_noise(&self, labels: &[u32], run: &Run) -> Result<Vec<u32>> {
        let (noise, members): (Vec<_>, Vec<_>) =
            (0..labels.len()).partition(|&row| labels[row] == NOISE);
        let mut labels = labels.to_vec();
        if !noise.is_empty() {
            let [queries, held] =
                [&noise, &members].map(|rows| only(&self.rows, rows.iter().copied()));
            let index = NearestNeighbors::new(&held.data()?, self.metric.into(), run)?;
            let nearest = index.nearest(Some(&queries.data()?), 1, run)?;
            for (row, member) in noise.into_iter().zip(nearest.rows) {
                labels[row] = labels[members[member as usize]];
            }
        }
        Ok(labels)
    }
}

/// These rows of the features, without weights.
fn only(features: &Features, rows: impl Iterator<Item = usize>) -> Features {
    let mut is_kept = vec![false; features.n_table_rows];
    rows.for_each(|row| is_kept[features.table_row(row)] = true);
    features.clone().unweighted().retain(|row| is_kept[row])
}

impl Labelled {
    /// The cluster of each row of `features`, which may be another preparation of the same table.
    pub(crate) fn clusters_of(&self, features: &Features) -> Vec<u32> {
        let label = |row| self.labels[features.table_row(row)].try_into().unwrap_or(NOISE);
        (0..features.n_rows()).map(label).collect()
    }
}
