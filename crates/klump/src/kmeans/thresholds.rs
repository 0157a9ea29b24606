//! What dense k-means spends at each effort, and its other thresholds. The values are empirical:
//! each trades time against inertia in the way that its comment says.

use super::relocate::Breaths;
use super::rescue::RescueLimits;
use crate::Effort;
use crate::data::Points;
use crate::engine::{Goal, LloydOptions};

/// From here the fast effort trusts the two-level start, and mends it by exchanges.
pub(super) const MANY_CLUSTERS: usize = 1000;
/// About where local optima come to differ little, and a cluster's error to follow its size.
pub(super) const MANY_COLUMNS: usize = 16;
/// Dense rows take the sparse route if at most one cell in this many is not zero.
pub(super) const SPARSITY: usize = 50;

/// Errors that differ by less than this share are those of one optimum, found twice.
pub(super) const SAME_OPTIMUM: f64 = 1e-4;
/// Cutting a round group in two gains 0.64 / d of its error, which is below this from three columns.
pub(super) const SINGLE_GROUP: f64 = 0.25;
/// The most passes over one sample, whose centres the next will move anyway.
pub(super) const SAMPLE_PASSES: usize = 100;
/// Moving the centres to the means of a converged fit gains less than this share of the inertia.
pub(super) const SETTLED: f64 = 1e-4;

/// The run that ends a breath need only show whether it gained.
pub(super) const SETTLE: LloydOptions = LloydOptions::accelerated(Goal::Gain(1e-3), 12);
/// The run after its splits need only show which centres are of least use.
pub(super) const SETTLE_HALVES: LloydOptions = LloydOptions { max_iter: 5, ..SETTLE };
/// A breath that gains less than this share of the error has failed.
pub(super) const SUCCESS: f64 = 1e-3;
/// Up to here the first breath splits every cluster, even in few columns. It doubles the centres.
pub(super) const FULL_BREATH_CLUSTERS: usize = 64;

/// A freed centre must gain this multiple of its merger's cost, since gains are only estimates.
pub(super) const MERGER_MARGIN: f64 = 1.5;
/// Each round of rescue costs a pass over all rows, so after this many
pub(super) const RESCUE_ROUNDS: usize = 3;
/// it must gain this share of the whole error.
pub(super) const LATE_RESCUE_GAIN: f64 = 0.1;

/// A round of exchanges tries to split this share of the clusters, each in a few steps.
pub(super) const SPLIT_SHARE: f64 = 0.125;
pub(super) const HALVES: LloydOptions = LloydOptions { max_iter: 2, momentum: false, ..SETTLE };
/// It is worth another pass if it gains this share of the error,
pub(super) const EXCHANGE_GAIN: f64 = 0.04;
/// or if it is the first, and one exchange gains the error of so many clusters: a missed group.
pub(super) const GLARING_GAIN: f64 = 10.0;
/// A cluster of several groups may lose only one in each round.
pub(super) const EXCHANGE_ROUNDS: usize = 12;

pub(super) struct Schedule {
    /// The sizes of the samples fitted in turn, each well below the number of rows.
    pub samples: Vec<usize>,
    /// The number of seedings that compete on the samples.
    pub starts: usize,
    pub breaths: Breaths,
    /// Fitting a sample stops when a pass gains this share of the error.
    pub sample_gain: f64,
    /// The same for all rows; `None` if they are only labelled.
    pub final_gain: Option<f64>,
}

impl Schedule {
    pub fn new(effort: Effort, points: &Points, n_clusters: usize) -> Self {
        match effort {
            Effort::Fast => Self::fast(points, n_clusters),
            Effort::Balanced => Self::balanced(points.len(), n_clusters),
            Effort::Thorough => Self {
                samples: growing((256 * n_clusters).max(16_384), points.len()),
                starts: (1024 / n_clusters).clamp(1, 16),
                breaths: Breaths { most: 50, patience: 8 },
                sample_gain: 1e-5,
                final_gain: Some(2e-6),
            },
        }
    }

    fn fast(points: &Points, n_clusters: usize) -> Self {
        const GAIN: f64 = 1.5e-3;
        let (first, last) = ((32 * n_clusters).max(512), (512 * n_clusters).max(8192));
        let sampled = 2 * last <= points.len();
        // In many dimensions, local optima differ by less than this effort gives away.
        let most = usize::from(points.n_cols() <= MANY_COLUMNS && points.len() > 10_000);
        let mut schedule = Self {
            samples: Vec::new(),
            starts: 1,
            breaths: Breaths { most, patience: 1 },
            sample_gain: GAIN,
            final_gain: None,
        };
        if sampled {
            schedule.samples = [growing(first, last), vec![last]].concat();
        } else if n_clusters >= MANY_CLUSTERS {
            // The two-level start is a fit of all rows, and from here costs less than refining it.
            schedule.breaths.most = 0;
        } else {
            schedule.samples = growing(first.max(2048), points.len());
            schedule.final_gain = Some(GAIN);
        }
        schedule
    }

    fn balanced(n_rows: usize, n_clusters: usize) -> Self {
        let mut samples = growing((64 * n_clusters).max(4096), n_rows);
        // Larger ones would bring the centres no closer than one pass over all rows does.
        samples.retain(|&size| size <= 8192 * n_clusters);
        // Two or three clusters have few optima, and with many, good and bad luck even out.
        let useful = n_clusters.min(128 / n_clusters).clamp(1, 8);
        let affordable = n_rows / samples.first().unwrap_or(&n_rows);
        Self {
            samples,
            starts: useful.min(affordable),
            // With many clusters some breath always gains a little, at a growing cost.
            breaths: Breaths { most: (1500 / n_clusters).clamp(3, 12), patience: 3 },
            sample_gain: 1e-4,
            final_gain: Some(2e-5),
        }
    }
}

pub(super) fn rescue_limits(effort: Effort) -> RescueLimits {
    RescueLimits {
        draws_per_cluster: if effort == Effort::Fast { 8 } else { 32 },
        least_draws: 2.0,
    }
}

/// Sizes from `first` up to but without `end`, in even steps of at most four.
fn growing(first: usize, end: usize) -> Vec<usize> {
    let growth = end as f64 / first as f64;
    let levels = if growth < 2.0 { 0 } else { growth.log(4.0).ceil() as i32 };
    let size = |level| first as f64 * growth.powf(f64::from(level) / f64::from(levels));
    (0..levels).map(|level| size(level) as usize).collect()
}

#[cfg(test)]
mod tests {
    use klump_kernels::Rows;

    use super::*;

    fn schedule(effort: Effort, n_rows: usize, n_cols: usize, k: usize) -> Schedule {
        let values = vec![0_u8; n_rows * n_cols];
        Schedule::new(effort, &Points::unweighted(Rows::new(&values, n_cols)), k)
    }

    #[test]
    fn the_fast_effort_converges_on_all_rows_only_if_they_are_few() {
        let converges = |n_rows, k| schedule(Effort::Fast, n_rows, 2, k).final_gain.is_some();
        assert!(converges(16_383, 4) && !converges(16_384, 4));
        assert!(converges(50_000, MANY_CLUSTERS - 1) && !converges(50_000, MANY_CLUSTERS));
    }

    #[test]
    fn the_fast_effort_relocates_only_many_narrow_rows() {
        let breaths = |n_rows, n_cols| schedule(Effort::Fast, n_rows, n_cols, 4).breaths.most;
        assert_eq!(
            [breaths(10_001, MANY_COLUMNS), breaths(10_001, MANY_COLUMNS + 1), breaths(10_000, 2)],
            [1, 0, 0]
        );
    }

    #[test]
    fn samples_start_at_half_the_rows_and_grow_at_most_fourfold() {
        assert_eq!(schedule(Effort::Balanced, 8191, 2, 8).samples, [0; 0]);
        assert_eq!(schedule(Effort::Balanced, 8192, 2, 8).samples, [4096]);
        let sizes = [schedule(Effort::Balanced, 500_000, 1, 64).samples, vec![500_000]].concat();
        assert!(sizes.len() == 5 && sizes.is_sorted_by(|a, b| a < b && *b <= 4 * a));
    }
}
