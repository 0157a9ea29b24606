//! Centres that follow each row (MacQueen, 1967), and the cost of the partition that this makes.

use klump_kernels::{Isa, squared_distance};
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::bucket::Decay;
use crate::neighbors::cluster_feature::{Feature, Features};

/// The clusters of all rows so far. Saved streams hold these fields in this order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Online {
    pub clusters: Features,
    /// The part of the cost that is in no cluster's scatter.
    pub residual: f64,
    /// The cost when the clusters were last solved for.
    pub solved_cost: f64,
    /// The same for each unit of weight.
    pub solved_mean_cost: f64,
    /// The time at which weights and costs hold.
    pub time: f64,
    /// Present if the clusters were solved for on a sample, so that their cost is only an estimate.
    /// It is saved apart.
    #[serde(skip)]
    pub cells: Option<Cells>,
}

/// A partition of all rows, by the cluster that their cell of the summary is nearest to. Saved
/// streams hold these fields in this order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Cells {
    /// The scatter within the cells.
    pub residual: f64,
    pub by_cluster: Vec<Feature>,
}

impl Online {
    pub fn new(clusters: Features, residual: f64, time: f64) -> Self {
        let online =
            Self { clusters, residual, solved_cost: 0.0, solved_mean_cost: 0.0, time, cells: None };
        Self { solved_cost: online.cost(), solved_mean_cost: online.mean_cost(), ..online }
    }

    /// Whether the clusters should be solved for again. The cost of a steady stream grows with its
    /// weight, so a rise beyond that is a sharper sign of change than the paper's factor alone.
    pub fn has_grown(&self, alpha: f64) -> bool {
        self.cost() > alpha * self.solved_cost
            || self.mean_cost() > (1.0 + (alpha - 1.0) / 4.0) * self.solved_mean_cost
    }

    fn mean_cost(&self) -> f64 {
        let weight: f64 = self.clusters.iter().map(|cluster| cluster.weight).sum();
        self.cost() / weight.max(f64::MIN_POSITIVE)
    }

    pub fn cost(&self) -> f64 {
        self.clusters.iter().map(|cluster| cluster.scatter).sum::<f64>() + self.residual
    }

    /// The cost of a partition of all rows about the centres, which their inertia cannot exceed.
    pub fn bound(&self) -> f64 {
        let Some(Cells { residual, by_cluster }) = &self.cells else { return self.cost() };
        let cost = |(rows, center): (&Feature, &Feature)| {
            rows.scatter + rows.weight * squared_distance(&rows.mean, &center.mean)
        };
        by_cluster.iter().zip(self.clusters.iter()).map(cost).sum::<f64>() + residual
    }

    /// Moves the nearest centre towards each row, or starts one there while there are too few.
    pub fn follow(&mut self, batch: &Batch, n_clusters: usize, decay: Decay, isa: Isa) {
        let mut values = Vec::new();
        for row in 0..batch.rows.n_rows() {
            let mut weight = batch.weight(row);
            if let Some(times) = batch.times {
                self.advance(times[row], decay);
                weight = (weight * decay.after(self.time - times[row])).max(f64::MIN_POSITIVE);
            }
            values.clear();
            batch.rows.append_row(row, &mut values);
            match self.clusters.nearest(isa, &values) {
                (_, squared) if squared > 0.0 && self.clusters.len() < n_clusters => {
                    self.clusters.push(Feature::of_row(&values, weight));
                }
                (at, squared) => {
                    self.clusters.change(at, |c| c.add_row(&values, weight, squared));
                    if let Some(Cells { by_cluster, .. }) = &mut self.cells {
                        let squared = squared_distance(&by_cluster[at].mean, &values);
                        by_cluster[at].add_row(&values, weight, squared);
                    }
                }
            }
        }
    }

    /// Fades everything to `time`. The solved cost fades too, or a change would go unnoticed.
    fn advance(&mut self, time: f64, decay: Decay) {
        if time > self.time {
            let left = decay.after(time - self.time);
            self.clusters.fade(left);
            (self.residual, self.solved_cost) = (self.residual * left, self.solved_cost * left);
            self.time = time;
        }
    }
}
