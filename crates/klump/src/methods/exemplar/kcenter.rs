//! k-center by farthest-first traversal (Gonzalez, 1985).
//!
//! It takes time in proportion to rows × clusters × columns, but far fewer passes than clusters.

use garde::Validate;
use klump_kernels::distances_to_own;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::distinct::{sample, weighted_rows};
use super::thresholds::{LEAST_SHORTLIST, PROBES, SHORTLIST_RATIO};
use super::{centered_on, gather};
use crate::data::Points;
use crate::engine::Space;
use crate::result::predictors::PredictorKind;
use crate::result::{Limits, Solver};
use crate::{Data, Detail, Fit, Metric, Model, Result, Run, Stop, Strategy};

/// k-center: rows chosen farthest-first, so that no row is far from its centre. The largest such
/// distance is at most twice the least possible. Outliers are chosen early.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
pub struct KCenter {
    /// The number of clusters.
    #[garde(range(min = 1))]
    pub n_clusters: usize,
}

impl Default for KCenter {
    fn default() -> Self {
        Self::new(8)
    }
}

impl KCenter {
    /// With this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters }
    }

    /// Distances only fall, so while a shortlisted row is still above the cutoff it is the farthest
    /// of all. Many centres are thus chosen between two passes, which take them all at once.
    fn traverse(&self, data: &Data, points: Points, first: usize, run: &Run) -> Result<Vec<u32>> {
        let (isa, n_cols) = (run.isa()?, points.n_cols());
        let (mut chosen, mut n_measured) = (vec![first as u32], 0);
        // A row without weight is never far.
        let start = |row| if points.weight(row) > 0.0 { f64::INFINITY } else { 0.0 };
        let mut squares = Vec::from_iter((0..points.len()).map(start));
        while n_measured < chosen.len() && chosen.len() < self.n_clusters {
            run.report("centres", chosen.len(), self.n_clusters, None);
            let newest =
                Model::fitted(gather(data, &chosen[n_measured..])?, n_cols, Metric::Euclidean);
            lower(&mut squares, &newest.assign(data, run)?.squared_distances);
            n_measured = chosen.len();

            let cutoff = cutoff(&squares);
            let listed = (0..).zip(squares.iter().copied()).filter(|&(_, square)| square >= cutoff);
            let (mut rows, mut listed): (Vec<u32>, Vec<f64>) = listed.unzip();
            let (zeros, mut fresh) = (vec![0; rows.len()], vec![0.0; rows.len()]);
            while !rows.is_empty() && chosen.len() < self.n_clusters {
                run.check()?;
                let is_farther =
                    |best: usize, at: usize| if listed[at] > listed[best] { at } else { best };
                let row = rows[(0..rows.len()).fold(0, is_farther)];
                chosen.push(row);
                let (center, view) =
                    (points.rows.gather([row as usize]), points.rows.select(&rows));
                distances_to_own(isa, &view, 0, &center, &zeros, &mut fresh[..rows.len()]);
                lower(&mut listed, &fresh);
                let mut is_above = listed.iter().map(|&square| square >= cutoff);
                rows.retain(|_| is_above.next() == Some(true));
                listed.retain(|&square| square >= cutoff);
            }
        }
        Ok(chosen)
    }
}

fn lower(squares: &mut [f64], others: &[f64]) {
    squares.iter_mut().zip(others).for_each(|(own, &other)| *own = other.min(*own));
}

/// A positive value that about as many `squares` reach as should be shortlisted.
fn cutoff(squares: &[f64]) -> f64 {
    let step = squares.len().div_ceil(PROBES);
    let mut probes = Vec::from_iter(squares.iter().copied().step_by(step));
    let rank = (squares.len() / SHORTLIST_RATIO).max(LEAST_SHORTLIST) / step;
    match rank < probes.len() {
        true => probes.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1.max(f64::MIN_POSITIVE),
        false => f64::MIN_POSITIVE,
    }
}

impl Solver for KCenter {
    const NAME: &'static str = "kcenter";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let points = data.points("k-center")?;
        data.check_cells()?;
        // Refuses rows so close that their squared distances vanish.
        Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, run)?;
        let drawn = sample(weighted_rows(data), 1, &mut run.random(0));
        let first = drawn.into_iter().chain(weighted_rows(data)).next().map_or(0, |(row, _)| row);
        let rows = self.traverse(data, points, first, run)?;
        let (model, details) = centered_on(data, &rows)?;
        let assignment = model.assign(data, run)?;
        let squares = weighted_rows(data).map(|(row, _)| assignment.squared_distances[row]);
        let radius = Detail::number(squares.fold(0.0, f64::max).sqrt());
        let model = model.with_predictor(PredictorKind::Centers, details.with("radius", radius))?;
        let fit = Fit::assigned(model, data, assignment, rows.len(), Stop::Converged);
        fit.numbered_by_size(data, run)
    }
}
