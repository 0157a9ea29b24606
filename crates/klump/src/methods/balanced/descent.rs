//! Lloyd's steps with limits, from several starts on a small sample to one on all rows. Each
//! assignment begins at the prices of the last, so that few rows have to move.

use klump_kernels::squared_distance;

use super::limits::{Capacities, Shares};
use super::scan::{Prices, Problem};
use super::thresholds::{FIRST_SAMPLE, GROWTH, MAX_MOMENTUM, SAMPLE_TOLERANCE};
use super::transport::Transport;
use crate::Result;
use crate::base::{Random, parallel};
use crate::data::{Points, sphere};
use crate::engine::{Space, sum_clusters};
use crate::sample::Sample;

/// Centres and their prices.
#[derive(Clone)]
pub(super) struct Start {
    pub centers: Vec<f64>,
    pub prices: Prices,
}

/// The cheapest assignment to the centres at which a descent ended.
pub(super) struct Solution {
    pub start: Start,
    pub labels: Vec<u32>,
    pub mean_cost: f64,
    pub n_iter: usize,
    pub converged: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Descent<'a> {
    pub space: &'a Space<'a>,
    pub shares: &'a Shares,
    /// Whether no cluster may be empty.
    pub fills: bool,
    pub tol: f64,
    /// With one, the centres stay where they are.
    pub max_iter: usize,
}

/// The sizes of the samples that lead up to all rows, from the smallest.
pub(super) fn sample_sizes(n_rows: usize, n_clusters: usize) -> Vec<usize> {
    let least = (FIRST_SAMPLE.0 * n_clusters).max(FIRST_SAMPLE.1);
    let sizes = std::iter::successors(Some(n_rows / GROWTH), |size| Some(size / GROWTH));
    let mut sizes = Vec::from_iter(sizes.take_while(|&size| 2 * size > least));
    sizes.reverse();
    sizes
}

impl Descent<'_> {
    /// Follows the `starts` through samples of these `sizes`, each of which drops most of them.
    pub fn through_samples(
        self,
        points: Points,
        sizes: &[usize],
        mut starts: Vec<Start>,
        random: &mut Random,
    ) -> Result<Solution> {
        let n_clusters = self.shares.min.len();
        for (stage, &size) in sizes.iter().enumerate() {
            let sample = Sample::draw(&points, size, random);
            let tol = self.tol.max(SAMPLE_TOLERANCE * n_clusters as f64 / size as f64);
            let ranked = Self { tol, ..self }.ranked(sample.view(&points), starts, "sample")?;
            let kept = if stage + 1 == sizes.len() { 1 } else { ranked.len().div_ceil(3) };
            starts = ranked.into_iter().take(kept).map(|solution| solution.start).collect();
        }
        Ok(self.ranked(points, starts, "all rows")?.swap_remove(0))
    }

    /// The solution from each start, the best first.
    fn ranked(
        self,
        points: Points,
        starts: Vec<Start>,
        stage: &'static str,
    ) -> Result<Vec<Solution>> {
        let capacities = Capacities::new(self.shares, &points, self.fills);
        let cycles = points.pass_cycles(self.shares.min.len());
        let mut solutions = parallel::map(self.space.run, cycles, starts, |index, start| {
            self.descend(points, &capacities, start, (index == 0).then_some(stage))
        })?;
        solutions.sort_by(|a, b| a.mean_cost.total_cmp(&b.mean_cost));
        Ok(solutions)
    }

    fn descend(
        self,
        points: Points,
        capacities: &Capacities,
        Start { mut centers, mut prices }: Start,
        stage: Option<&'static str>,
    ) -> Result<Solution> {
        let (run, n_cols) = (self.space.run, points.n_cols());
        let (mut last_means, mut last_cost, mut streak) = (centers.clone(), f64::INFINITY, 0.0_f64);
        for n_iter in 1.. {
            let problem = Problem { rows: points.rows, capacities, centers: &centers, run };
            let transport = Transport::solve(problem, &mut prices)?;
            let (mean_cost, strict) = (transport.mean_cost(), transport.strict_prices());
            let labels = transport.into_labels();
            stage.inspect(|stage| run.report(stage, n_iter, self.max_iter, None));
            run.check()?;

            let (means, gain) = self.means(points, &labels, &centers)?;
            // Rounding divided rows can undo the gain of a plain step.
            let is_stuck = mean_cost >= last_cost && streak <= 1.0;
            let converged = n_iter > 1 && (gain <= self.tol * mean_cost || is_stuck);
            if converged || n_iter >= self.max_iter {
                prices.values = strict;
                let start = Start { centers, prices };
                return Ok(Solution { start, labels, mean_cost, n_iter, converged });
            }
            // As in plain k-means, centres run ahead of the means for as long as the cost falls.
            streak = if mean_cost < last_cost { streak + 1.0 } else { 0.0 };
            let momentum = ((streak - 1.0) / (streak + 1.0)).clamp(0.0, MAX_MOMENTUM);
            let ahead = |(mean, last): (&f64, &f64)| mean + momentum * (mean - last);
            centers = means.iter().zip(&last_means).map(ahead).collect();
            sphere::project(self.space.metric, &mut centers, n_cols);
            (last_means, last_cost) = (means, mean_cost);
        }
        unreachable!("the iterations are limited")
    }

    /// The means of the clusters, and how much moving the `centers` there would lower the mean cost.
    fn means(self, points: Points, labels: &[u32], centers: &[f64]) -> Result<(Vec<f64>, f64)> {
        let Space { packer, metric, run, .. } = self.space;
        let (n_clusters, n_cols) = (self.shares.min.len(), points.n_cols());
        let sums = sum_clusters(
            &points.rows,
            |row| points.weight(row),
            (labels, n_clusters),
            packer,
            run,
        )?;
        let (mut means, mut gain) = (centers.to_vec(), 0.0);
        let total: f64 = (0..n_clusters).map(|cluster| sums.weight(cluster)).sum();
        let pairs = means.chunks_mut(n_cols).zip(centers.chunks(n_cols)).enumerate();
        for (cluster, (mean, center)) in pairs.filter(|(cluster, _)| sums.count(*cluster) > 0) {
            sums.mean(packer, cluster, mean);
            let length =
                if *metric == crate::Metric::Cosine { sphere::normalize(mean) } else { 1.0 };
            if length == 0.0 {
                mean.copy_from_slice(center);
            }
            gain += sums.weight(cluster) / total * length * squared_distance(mean, center);
        }
        Ok((means, gain))
    }
}
