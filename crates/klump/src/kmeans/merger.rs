//! Merging two clusters to free a centre, at the cost that Ward (1963) gives it.

use klump_kernels::{Rows, Targets};

use super::thresholds::MERGER_MARGIN;
use crate::{Result, Run};

/// The centres whose gaps to all others are held at once.
const STRIPE: usize = 96;

#[derive(Clone, Copy)]
pub(crate) struct Merger {
    pub kept: usize,
    pub freed: usize,
    /// What it adds to the error.
    pub cost: f64,
    /// The share of `freed` in the weight of both.
    share: f64,
}

impl Merger {
    pub fn new(weights: &[f64], kept: usize, freed: usize, squared_gap: f64) -> Self {
        let share = weights[freed] / (weights[kept] + weights[freed]).max(f64::MIN_POSITIVE);
        Self { kept, freed, cost: weights[kept] * share * squared_gap, share }
    }

    /// Of two or more clusters, the pair that costs least. The lower number is kept.
    pub fn cheapest(means: &[f64], weights: &[f64], run: &Run) -> Result<Self> {
        let (isa, k, n_cols) = (run.isa()?, weights.len(), means.len() / weights.len());
        let (rows, targets) = (Rows::new(means, n_cols), Targets::new(means.to_vec(), n_cols));
        let (mut best, mut gaps) = (Self::new(weights, 0, 1, 0.0), Vec::new());
        best.cost = f64::INFINITY;
        for first in (0..k).step_by(STRIPE) {
            run.check()?;
            gaps.resize(STRIPE.min(k - first) * k, 0.0_f64);
            targets.distances(isa, &rows, first, &mut gaps);
            for (kept, gaps) in (first..).zip(gaps.chunks(k)) {
                for (freed, gap) in gaps.iter().enumerate().skip(kept + 1) {
                    let merger = Self::new(weights, kept, freed, gap * gap);
                    if (merger.cost, freed) < (best.cost, best.freed) {
                        best = merger;
                    }
                }
            }
        }
        Ok(best)
    }

    /// What the freed centre must gain elsewhere, for the merger clearly to pay.
    pub fn needed_gain(&self) -> f64 {
        MERGER_MARGIN * self.cost
    }

    /// Moves the kept centre to the mean of both clusters.
    pub fn apply(&self, centers: &mut [f64], n_cols: usize) {
        for col in 0..n_cols {
            let gap = centers[self.freed * n_cols + col] - centers[self.kept * n_cols + col];
            centers[self.kept * n_cols + col] += self.share * gap;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cheapest_pair_is_found_in_any_stripe() {
        for light in [0, STRIPE - 1, 2 * STRIPE + 5] {
            let mut means: Vec<f64> = (0..250).map(|cluster| f64::from(8 * cluster)).collect();
            let mut weights = vec![3.0; means.len()];
            (means[light], weights[light]) = (means[light] + 4.0, 1.0);
            let merger = Merger::cheapest(&means, &weights, &Run::new()).unwrap();
            assert_eq!((merger.kept, merger.freed, merger.cost), (light, light + 1, 12.0));
            merger.apply(&mut means, 1);
            assert_eq!(means[light], means[light + 1] - 1.0);
        }
    }
}
