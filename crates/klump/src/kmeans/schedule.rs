//! What each effort spends, and where.

use super::relocate::Breaths;
use super::rescue::Scrutiny;
use crate::Effort;
use crate::data::Points;

const MANY_CLUSTERS: usize = 1000;

pub(super) struct Schedule {
    /// The sizes of the samples fitted in turn, each well below the number of rows.
    pub samples: Vec<usize>,
    /// The number of seedings that compete on the samples.
    pub contenders: usize,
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
                contenders: (1024 / n_clusters).clamp(1, 16),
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
        let most = usize::from(points.n_cols() <= 16 && points.len() > 10_000);
        let mut schedule = Self {
            samples: Vec::new(),
            contenders: 1,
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
            contenders: useful.min(affordable),
            // With many clusters some breath always gains a little, at a growing cost.
            breaths: Breaths { most: (1500 / n_clusters).clamp(3, 12), patience: 3 },
            sample_gain: 1e-4,
            final_gain: Some(2e-5),
        }
    }
}

pub(super) fn scrutiny(effort: Effort, n_clusters: usize) -> Scrutiny {
    match effort {
        // Among so many some merger always pays a little, so only a group with the error of
        // three whole clusters is worth another pass.
        Effort::Fast if n_clusters >= MANY_CLUSTERS => {
            Scrutiny { draws_per_cluster: 2, least_draws: 6.0 }
        }
        Effort::Fast => Scrutiny { draws_per_cluster: 8, least_draws: 2.0 },
        _ => Scrutiny { draws_per_cluster: 32, least_draws: 2.0 },
    }
}

/// Sizes from `first` up to but without `end`, in even steps of at most four.
fn growing(first: usize, end: usize) -> Vec<usize> {
    let growth = end as f64 / first as f64;
    let levels = if growth < 2.0 { 0 } else { growth.log(4.0).ceil() as i32 };
    let size = |level| first as f64 * growth.powf(f64::from(level) / f64::from(levels));
    (0..levels).map(|level| size(level) as usize).collect()
}
