//! k-means on sparse rows, which are never made dense.
//!
//! From given centres this is plain Lloyd. Otherwise each start seeds, then moves single rows by
//! [Hartigan's rule](hartigan), and Lloyd's steps finish the best start exactly. A pass costs one
//! multiplication per non-zero and cluster.

mod hartigan;
mod lloyd;
mod packed;
mod seeds;

use std::sync::Arc;

use lloyd::Lloyd;
use packed::Packed;
use rayon::prelude::*;

use crate::base::memory::check_centers_fit;
use crate::base::parallel;
use crate::data::sparse::{Columns, Points};
use crate::data::sphere;
use crate::engine::Goal;
use crate::engine::sparse::Centers;
use crate::{Csr, Effort, Fit, KMeans, Metric, Result, Run, Stop, Warning};

/// Where the error is a smaller share than this of the rows' squared lengths, as it is beside a
/// column of dates, `f32` inner products cannot tell the clusters apart.
const LEAST_RESOLVED_ERROR: f64 = 1e-3;
/// Candidates serve for more picks until the error has fallen to this share of what it was when
/// they were drawn. On text it hardly falls, so a few passes find all seeds.
const STILL_REPRESENTATIVE: f64 = 0.9;
/// The most seeds from one draw of sixteen. More would save passes, but leave each less choice.
const MOST_PICKS: usize = 6;
/// The first temperature, as a share of the median margin between a row's two cheapest clusters.
/// From about one up, the clusters melt.
const FIRST_TEMPERATURE: f32 = 0.6;
/// The last temperature, as a share of the first.
const LAST_TEMPERATURE: f32 = 0.3;
/// A row whose margin is wide is visited in one of this many passes.
const REVISIT_PERIOD: usize = 3;

/// What each effort spends.
#[derive(Clone, Copy)]
struct Schedule {
    starts: usize,
    /// The passes of a start in which rows may move uphill.
    warm_passes: usize,
    /// Hartigan's rule ends when no larger share of the rows moves in a pass.
    moved_share: f64,
    /// Lloyd's steps end when one gains this share of the error.
    gain: f64,
}

impl Schedule {
    fn new(params: &KMeans, points: &Points) -> Self {
        let (starts, warm_passes, moved_share, gain) = match params.effort {
            Effort::Fast => {
                return Self { starts: 1, warm_passes: 4, moved_share: 1e-2, gain: 1e-3 };
            }
            Effort::Balanced => (2, 12, 2e-3, 2e-5),
            Effort::Thorough => (8, 30, 0.0, 2e-6),
        };
        // Few rows have the roughest objective, and a longer search costs them a millisecond.
        let spare = (100_000 / points.pass_cycles(params.n_clusters)).clamp(1, 4);
        Self { starts: starts * spare.min(3), warm_passes: warm_passes * spare, moved_share, gain }
    }

    fn goal(self, params: &KMeans) -> Goal {
        params.tol.map_or(Goal::Gain(self.gain), Goal::Shift)
    }
}

/// A partition that one start found.
pub(crate) struct Start {
    /// By row of the input. Rows without weight have any label.
    pub labels: Vec<u32>,
    /// The inertia, to about six digits.
    pub error: f64,
    passes: usize,
}

pub(super) fn fit(
    params: &KMeans,
    metric: Metric,
    matrix: Csr,
    weights: Option<&[f64]>,
    run: &Run,
) -> Result<Fit> {
    let (n_clusters, n_cols) = (params.n_clusters, matrix.n_cols());
    check_centers_fit(n_clusters, n_cols)?;
    let points = Points::new(matrix, weights, metric)?;
    points.check_fittable()?;
    let distinct = points.distinct_rows(n_clusters + 1);
    let given = params.initial_centers.as_deref();
    let columns = Arc::new(Columns::used_by(Some(&matrix), given.unwrap_or_default(), n_cols));

    // A fit is some twenty passes, and its starts run side by side.
    let mut fit =
        run.install_for(points.pass_cycles(n_clusters).saturating_mul(4), || match given {
            Some(centers) => {
                let mut centers = centers.to_vec();
                sphere::project(metric, &mut centers, n_cols);
                let mut lloyd =
                    Lloyd::from_centers(&points, Centers::from_dense(columns, &centers), run)?;
                let stop = lloyd.converge(params.plain_goal(), params.max_iter)?;
                Ok(lloyd.into_fit(stop))
            }
            None if distinct.len() <= n_clusters => {
                let rows = distinct.iter().copied().cycle().take(n_clusters).collect::<Vec<_>>();
                Lloyd::on_rows(&points, columns, &rows, run)?.into_sorted_fit(Stop::Converged)
            }
            None => Search::new(&points, columns, run).fit(params),
        })?;

    if let count @ 1.. = points.n_without_direction() {
        fit.warnings.push(Warning::ZeroRows { count });
    }
    Ok(fit)
}

/// One start for each number of clusters in `ks`, side by side on one packed copy. It is the first
/// start of a default fit, so fitting the chosen number gives that partition or a better one.
/// Each begins afresh, since a partition grown from the one before stays near it.
pub(crate) fn sweep(
    matrix: Csr,
    weights: Option<&[f64]>,
    metric: Metric,
    ks: &[usize],
    run: &Run,
) -> Result<Vec<Start>> {
    check_centers_fit(ks.iter().copied().max().unwrap_or(0), matrix.n_cols())?;
    let points = Points::new(matrix, weights, metric)?;
    points.check_fittable()?;
    let columns = Arc::new(Columns::used_by(Some(&matrix), &[], matrix.n_cols()));
    let search = Search::new(&points, columns, run);
    // A queue, because the larger numbers take several times as long.
    let start = |(index, &k): (usize, &usize)| Ok((index, search.start(&KMeans::new(k), 0)?));
    let mut starts: Vec<(usize, Start)> =
        run.install(|| ks.iter().enumerate().rev().par_bridge().map(start).collect())?;
    starts.sort_unstable_by_key(|&(index, _)| index);
    Ok(starts.into_iter().map(|(_, start)| start).collect())
}

/// Rows made ready for any number of starts.
struct Search<'a> {
    points: &'a Points<'a>,
    columns: Arc<Columns>,
    packed: Packed,
    run: &'a Run,
}

impl<'a> Search<'a> {
    fn new(points: &'a Points<'a>, columns: Arc<Columns>, run: &'a Run) -> Self {
        let packed = Packed::new(points, &columns, &mut run.random(u64::MAX));
        Self { points, columns, packed, run }
    }

    fn fit(self, params: &KMeans) -> Result<Fit> {
        let schedule = Schedule::new(params, self.points);
        let n_starts = params.n_init.unwrap_or(schedule.starts) as u64;
        let cycles = self.points.pass_cycles(params.n_clusters).saturating_mul(4);
        let mut best: Option<Start> = None;
        // In rounds, so that many starts do not hold all their labels at once.
        for first in (0..n_starts).step_by(64) {
            let numbers = first..n_starts.min(first + 64);
            let starts = parallel::map(self.run, cycles, numbers, |_, n| self.start(params, n))?;
            best = best.into_iter().chain(starts).min_by(|a, b| a.error.total_cmp(&b.error));
        }
        let Start { labels, passes, .. } = best.expect("n_init is at least one");

        drop(self.packed);
        let centers = Centers::zeros(self.columns, params.n_clusters);
        let mut lloyd = Lloyd::from_labels(self.points, centers, labels, passes, self.run);
        let stop = lloyd.converge(schedule.goal(params), params.max_iter)?;
        lloyd.into_sorted_fit(stop)
    }

    fn start(&self, params: &KMeans, number: u64) -> Result<Start> {
        let random = &mut self.run.random(number);
        let seeds = seeds::draw(self, params, random)?;
        if seeds.error >= LEAST_RESOLVED_ERROR * self.packed.total_square {
            return hartigan::descend(self, params, &seeds.rows, random);
        }
        let rows = seeds.rows.iter().map(|&row| self.packed.source(row)).collect();
        let rows = seeds::complete(self, rows, params.n_clusters, random)?;
        let mut lloyd = Lloyd::on_rows(self.points, self.columns.clone(), &rows, self.run)?;
        let goal = Schedule::new(params, self.points).goal(params);
        lloyd.converge(goal, params.max_iter.saturating_sub(1).max(1))?;
        Ok(lloyd.into_start())
    }
}
