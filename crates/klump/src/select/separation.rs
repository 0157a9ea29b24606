//! How far apart two clusters lie, in units of their own spread.
//!
//! The rows of both are projected onto the line that best tells them apart, column by column. The
//! separation is the gap between the two means over the root mean square of the two deviations
//! (Ashman, Bird and Zepf, 1994). Halving a Gaussian gives 2.7, and halving an even spread, which
//! has no peak at all, gives √12 ≈ 3.5. Two Gaussians six deviations apart give 6.
//!
//! Discrete values would have no spread at all, so the coarsest step along the line counts as
//! rounding. A cut between the two values of a flag then gives √12 too, and only several columns
//! that agree give more.

use klump_kernels::Rows;

use super::granularity::Granularity;
use super::thresholds::*;
use crate::metrics::Groups;

/// Rows whose partitions are judged.
pub(super) struct Separation<'a> {
    values: Vec<f64>,
    granularity: &'a Granularity,
}

struct Cluster<'a> {
    rows: &'a [u32],
    means: Vec<f64>,
    variances: Vec<f64>,
    /// For each column, the step that its values take in this cluster.
    steps: Vec<f64>,
}

/// Whether most `rows` are in a cluster that is separate from the one nearest to it.
pub(crate) fn is_mostly_separate(rows: &Rows, labels: &[u32]) -> bool {
    rows.n_cols() <= MOST_COLUMNS
        && Separation::new(rows, &Granularity::of(rows)).is_mostly_separate(labels)
}

impl<'a> Separation<'a> {
    pub fn new(rows: &Rows, granularity: &'a Granularity) -> Self {
        Self { values: rows.gather(0..rows.n_rows()), granularity }
    }

    /// The number of clusters, strays apart, if every two of them are separate.
    pub fn count_if_separate(&self, labels: &[u32], has_elbow: bool) -> Option<usize> {
        let groups = Groups::of(0.., labels);
        let clusters = self.clusters(&groups);
        let n_strays = labels.len() - clusters.iter().map(|one| one.rows.len()).sum::<usize>();
        if clusters.len() < 2 || n_strays as f64 > MOST_STRAYS * labels.len() as f64 {
            return None;
        }
        let mut pairs: Vec<_> = (1..clusters.len())
            .flat_map(|a| (0..a).map(move |b| (a, b)))
            .map(|(a, b)| (clusters[a].diagonal_separation(&clusters[b]), a, b))
            .collect();
        // The nearest pair nearly always settles it.
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let least = self.least(has_elbow);
        let is_separate = |&(_, a, b): &_| self.are_separate(&clusters[a], &clusters[b], least);
        pairs.iter().all(is_separate).then_some(clusters.len())
    }

    /// Whether most rows are in a cluster that is separate from the one nearest to it.
    pub fn is_mostly_separate(&self, labels: &[u32]) -> bool {
        let groups = Groups::of(0.., labels);
        let clusters = self.clusters(&groups);
        let is_separate = |&(at, one): &(usize, &Cluster)| {
            let others = clusters.iter().enumerate().filter(|&(other, _)| other != at);
            let nearest = others.map(|(_, other)| (one.diagonal_separation(other), other));
            let nearest = nearest.min_by(|a, b| a.0.total_cmp(&b.0));
            nearest.is_some_and(|(_, other)| self.are_separate(one, other, self.least(true)))
        };
        let separate = clusters.iter().enumerate().filter(is_separate);
        2 * separate.map(|(_, one)| one.rows.len()).sum::<usize>() > labels.len()
    }

    fn least(&self, has_elbow: bool) -> f64 {
        let has_ring = self.granularity.grains.iter().any(|grain| grain.is_on_ring);
        if has_elbow && !has_ring { LEAST_SEPARATION } else { LEAST_ON_A_RING }
    }

    fn row(&self, row: u32) -> &[f64] {
        let n_cols = self.granularity.grains.len();
        &self.values[row as usize * n_cols..][..n_cols]
    }

    fn clusters<'g>(&self, groups: &'g Groups) -> Vec<Cluster<'g>> {
        let least = LEAST_ROWS.max((LEAST_SHARE * groups.rows.len() as f64) as usize);
        groups.members().filter(|rows| rows.len() >= least).map(|rows| self.cluster(rows)).collect()
    }

    fn cluster<'g>(&self, rows: &'g [u32]) -> Cluster<'g> {
        let (grains, share) = (&self.granularity.grains, (rows.len() as f64).recip());
        let (mut means, mut variances) = (vec![0.0; grains.len()], vec![0.0; grains.len()]);
        for &row in rows {
            means.iter_mut().zip(self.row(row)).for_each(|(mean, x)| *mean += x * share);
        }
        for &row in rows {
            for ((variance, mean), x) in variances.iter_mut().zip(&means).zip(self.row(row)) {
                *variance += (x - mean) * (x - mean) * share;
            }
        }
        let steps = grains.iter().enumerate().map(|(column, grain)| {
            let has_spike = |&(spike, _): &(f64, f64)| {
                2 * rows.iter().filter(|&&row| self.row(row)[column] == spike).count() > rows.len()
            };
            grain.spike.filter(has_spike).map_or(grain.step_at(means[column]), |(_, width)| width)
        });
        Cluster { steps: steps.collect(), rows, means, variances }
    }

    fn are_separate(&self, a: &Cluster, b: &Cluster, least: f64) -> bool {
        let n_rows = a.rows.len().min(b.rows.len()) as f64;
        self.between(a, b) >= least + SAMPLING_MARGIN / n_rows.sqrt()
    }

    fn between(&self, a: &Cluster, b: &Cluster) -> f64 {
        let columns = 0..a.means.len();
        let precisions: Vec<f64> = columns.clone().map(|at| a.precision(b, at)).collect();
        let project = |own: &Cluster, other: &Cluster| {
            // Each row is projected on the line that the others give. In many dimensions its own
            // pull on that line would open a gap in pure noise.
            let pull = ((own.rows.len() - 1) as f64).recip();
            let along = |&row: &u32| -> f64 {
                let cells = self.row(row).iter().zip(&precisions);
                let term = |((x, precision), (own, other)): ((&f64, &f64), (&f64, &f64))| {
                    (own - other - (x - own) * pull) * (x - (own + other) / 2.0) * precision
                };
                cells.zip(own.means.iter().zip(&other.means)).map(term).sum()
            };
            let positions: Vec<f64> = own.rows.iter().map(along).collect();
            super::valley::mean_and_deviation(positions.iter().copied())
        };
        let ((from_a, spread_a), (from_b, spread_b)) = (project(a, b), project(b, a));
        let step_along =
            |at: usize| (a.means[at] - b.means[at]) * precisions[at] * a.steps[at].max(b.steps[at]);
        let steps = self.granularity.variables.iter().map(|columns| {
            let steps = columns.clone().map(step_along);
            steps.clone().fold(0.0, f64::max) - steps.fold(0.0, f64::min)
        });
        let rounding = steps.fold(0.0, f64::max).powi(2) / 12.0;
        (from_a + from_b) / ((spread_a.powi(2) + spread_b.powi(2)) / 2.0 + rounding).sqrt()
    }
}

impl Cluster<'_> {
    /// One over the variance of a column within two clusters.
    fn precision(&self, other: &Self, column: usize) -> f64 {
        let (step, gap) =
            (self.steps[column].max(other.steps[column]), self.means[column] - other.means[column]);
        let variance = (self.variances[column] + other.variances[column]) / 2.0;
        let variance = variance + step * step / 12.0 + 1e-12 * gap * gap;
        if variance > 1e-290 { variance.recip() } else { 0.0 }
    }

    /// The squared separation, were the columns independent.
    fn diagonal_separation(&self, other: &Self) -> f64 {
        let term =
            |at: usize| (self.means[at] - other.means[at]).powi(2) * self.precision(other, at);
        (0..self.means.len()).map(term).sum()
    }
}
