//! Centres that follow each row (MacQueen, 1967), and the cost of the partition that this makes.

use klump_kernels::Isa;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::bucket::Decay;
use crate::neighbors::cluster_feature::{Feature, Features};

/// A partition of all rows so far. Its cost bounds the inertia of its means from above. Saved
/// streams hold these fields in this order.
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
}

impl Online {
    pub fn new(clusters: Features, residual: f64, time: f64) -> Self {
        let online = Self { clusters, residual, solved_cost: 0.0, solved_mean_cost: 0.0, time };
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
                (at, squared) => self.clusters.change(at, |c| c.add_row(&values, weight, squared)),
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
