//! Affinity propagation (Frey and Dueck, 2007), with scikit-learn's parameters.
//!
//! Time and memory grow with the square of the distinct rows. Unlike in the paper, equal rows are
//! merged, and messages that oscillate start again with more damping.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::distinct::{DistinctRows, mean_weight, weighted_rows};
use super::facility::FacilityLocation;
use super::links::Links;
use super::median::{Pairs, median};
use super::propagate::{Outcome, Schedule};
use super::{center_rows, centered_on, check_square, costs};
use crate::base::memory::PairMemory;
use crate::base::params::within;
use crate::data::Matrix;
use crate::result::predictors::{Precomputed, PredictorKind};
use crate::result::{Limits, Solver};
use crate::{Data, Detail, Details, Error, Fit, Result, Run, Stop, Warning};

const MEMORY: PairMemory = PairMemory {
    method: "affinity propagation",
    bytes: 12,
    remedy: "use the method frsmeap, which takes any number",
};

/// Affinity propagation: rows pass messages until some emerge as exemplars, which finds the number
/// of clusters. Time and memory grow with the square of the distinct rows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct AffinityPropagation {
    /// The number of clusters, for which all preferences are shifted alike. By default the
    /// preferences decide.
    #[garde(range(min = 1))]
    pub n_clusters: Option<usize>,
    /// The share of each message that is kept from the last iteration, from 0.5 to below 1. If the
    /// messages oscillate, they start again with more.
    #[garde(custom(within(0.5..1.0)))]
    pub damping: f64,
    /// The most iterations at one damping.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Stop when the exemplars have been the same for this many iterations.
    #[garde(range(min = 1))]
    pub convergence_iter: usize,
    /// The similarity of a row to itself as an exemplar: one number, or one for each row. Higher
    /// gives more clusters. By default the median similarity.
    pub preference: Option<Preference>,
    /// Where the similarities come from.
    pub affinity: Affinity,
}

/// How much rows want to be exemplars.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a finite number, or one for each row")]
pub enum Preference {
    /// The same for all rows.
    All(f64),
    /// One for each row.
    Each(Vec<f64>),
}

/// Where the similarities come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Affinity {
    /// Minus the squared distance between rows.
    Euclidean,
    /// The input is a square matrix of similarities. Minus infinity, or a cell that a sparse matrix
    /// leaves out, is no link.
    Precomputed,
}

impl Default for AffinityPropagation {
    fn default() -> Self {
        Self {
            n_clusters: None,
            damping: 0.5,
            max_iter: 200,
            convergence_iter: 15,
            preference: None,
            affinity: Affinity::Euclidean,
        }
    }
}

impl AffinityPropagation {
    /// The preference of each row, or one for all, or none.
    fn preferences(&self, n_rows: usize) -> Result<&[f64]> {
        let given = match &self.preference {
            None => return Ok(&[]),
            Some(Preference::All(one)) => std::slice::from_ref(one),
            Some(Preference::Each(each)) => each,
        };
        let problem = if ![1, n_rows].contains(&given.len()) {
            format!("there are {} values for {n_rows} rows", given.len())
        } else if given.iter().all(|value| value.is_finite()) {
            return Ok(given);
        } else {
            "must be finite".into()
        };
        Err(Error::Parameter(format!("preference: {problem}")))
    }

    /// Of equal rows, the one with the highest preference stands for all.
    fn points(&self, data: &Data, preferences: &[f64], run: &Run) -> Result<DistinctRows> {
        let mut rows: Vec<(usize, f64)> = weighted_rows(data).collect();
        if preferences.len() > 1 {
            rows.sort_by(|a, b| preferences[b.0].total_cmp(&preferences[a.0]));
        }
        let limit = MEMORY.max_rows(run) + 1;
        let points = match (self.affinity, data.matrix) {
            (Affinity::Euclidean, _) => DistinctRows::merged(data, rows, limit, run)?,
            (Affinity::Precomputed, Matrix::Sparse(_)) => return Ok(DistinctRows::unmerged(rows)),
            (Affinity::Precomputed, Matrix::Dense(cells)) => {
                let are_twins = |a: usize, b: usize| {
                    let mut all = 0..cells.n_rows();
                    cells.cell(a, a).is_finite()
                        && all.all(|i| cells.cell(i, a) == cells.cell(i, b))
                };
                DistinctRows::merged_if(data, rows, limit, are_twins, run)?
            }
        };
        // Merging stops at the limit, so only the number of all rows is known beyond it.
        MEMORY.check(if points.len() < limit { points.len() } else { data.n_rows() }, run)?;
        Ok(points)
    }

    fn solve(
        &self,
        data: &Data,
        points: &DistinctRows,
        run: &Run,
    ) -> Result<(Outcome, Option<f64>)> {
        let mut links = match self.affinity {
            Affinity::Euclidean => Links::dense(costs::squared(data, &points.rows, run)?),
            Affinity::Precomputed => Links::precomputed(data, points, true, run)?,
        };
        let (given, unit) = (self.preferences(data.n_rows())?, mean_weight(data));
        let usual = match given.is_empty() || self.n_clusters.is_some() {
            true => usual_cost(&links, points, run)? * unit,
            false => 0.0,
        };
        let penalty = |(point, &row): (usize, &u32)| {
            let own = given.get(row as usize).or(given.first()).map_or(usual, |value| -value);
            // The rows that were merged into an exemplar follow it like any others.
            let merged = points.weights[point] - data.weights.map_or(1.0, |all| all[row as usize]);
            if merged > 0.0 { own + merged * links.cost(point, point) } else { own }
        };
        let penalties: Vec<f64> = points.rows.iter().enumerate().map(penalty).collect();
        links.clear_diagonal();
        let problem = FacilityLocation::checked(&links, &points.weights, penalties, run)?;
        let Self { damping, max_iter, convergence_iter: window, .. } = *self;
        let schedule = Schedule { damping, max_iter, window };
        let shared = (given.len() <= 1).then(|| given.first().map_or(-usual, |&value| value));
        let Some(count) = self.n_clusters else {
            return Ok((problem.propagate(schedule)?, shared));
        };
        let linked = problem.cheapest_links()?.into_iter().filter(|cost| cost.is_finite());
        let cheapest = linked.reduce(f64::min).unwrap_or(0.0);
        let free = cheapest - problem.penalties.iter().copied().fold(f64::INFINITY, f64::min);
        let step = Some(usual - cheapest).filter(|&step| step > 0.0).unwrap_or(unit);
        let (outcome, shift) = problem.propagate_to(count, (free, step), schedule)?;
        Ok((outcome, shared.map(|preference| preference - shift)))
    }
}

/// The median of the whole matrix, as in scikit-learn. Where duplicates make up half of it, that is
/// a point's cost to itself and would make every point an exemplar, so distinct pairs decide.
fn usual_cost(links: &Links, points: &DistinctRows, run: &Run) -> Result<f64> {
    let usual = median(links, Pairs::Weighted(&points.weights), run)?;
    let total: f64 = points.weights.iter().sum();
    if points.weights.iter().map(|weight| (weight / total).powi(2)).sum::<f64>() > 0.5
        && let Some(distinct) = median(links, Pairs::Distinct, run)?
    {
        return Ok(distinct);
    }
    Ok(usual.unwrap_or(0.0))
}

impl Solver for AffinityPropagation {
    const NAME: &'static str = "affinity";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        match self.affinity {
            Affinity::Euclidean => data.check_cells()?,
            Affinity::Precomputed => check_square(data, "similarities")?,
        }
        let points = self.points(data, self.preferences(data.n_rows())?, run)?;
        let cycles = points.len().pow(2) * 4;
        let (outcome, preference) = run.install_for(cycles, || self.solve(data, &points, run))?;
        let Outcome { solution, n_iter, converged, damping } = outcome;
        let stop = if converged { Stop::Converged } else { Stop::MaxIter };
        // Clusters are numbered in the order of their exemplars, as in scikit-learn.
        let mut rows = points.rows_of(&solution.exemplars);
        rows.sort_unstable();
        let described = |details: Details| {
            let details = (details.with("net_similarity", Detail::number(-solution.cost)))
                .with("damping", Detail::number(damping));
            preference.iter().fold(details, |all, &p| all.with("preference", Detail::number(p)))
        };
        let mut fit = if self.affinity == Affinity::Euclidean {
            let (model, details) = centered_on(data, &rows)?;
            let model = model.with_predictor(PredictorKind::Centers, described(details))?;
            Fit::of(model, data, n_iter, stop, run)?
        } else {
            let details = Details::default().with("cluster_centers_indices", center_rows(&rows));
            let (model, assignment) = Precomputed::fitted(data, true, described(details), run)?;
            Fit::assigned(model, data, assignment, n_iter, stop)
        };
        fit.warnings.extend((!converged).then_some(Warning::Unsettled { n_iter }));
        if let Some(n_clusters) = self.n_clusters.filter(|&wanted| wanted < rows.len()) {
            fit.warnings.push(Warning::Unlinked { found: rows.len(), n_clusters });
        }
        Ok(fit)
    }
}
