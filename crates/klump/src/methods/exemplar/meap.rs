//! Multi-exemplar affinity propagation (Wang, Lai, Suen and Zhu, 2013).
//!
//! Its seven messages are two layers of affinity propagation. In the lower, a point's preference
//! grows by the value of its best super-exemplar. In the upper, a point may opt out by not being an
//! exemplar.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::costs;
use super::distinct::{DistinctRows, mean_weight, weighted_rows};
use super::facility::{FacilityLocation, Solution};
use super::hierarchy::{ExemplarCosts, Hierarchy, HierarchyFit, Prototypes};
use super::links::Links;
use super::median::{Pairs, median};
use super::messages::{Alternatives, Layer};
use super::propagate::{Schedule, StableSet};
use super::thresholds::{MAX_CLUSTERS, MAX_SEARCHED_COLUMNS};
use crate::base::memory::PairMemory;
use crate::base::params::within;
use crate::data::Matrix;
use crate::result::{Limits, Solver};
use crate::{Algorithm, Data, Detail, FRSMEAP, Fit, Result, Run};

pub(super) const MEMORY: PairMemory = PairMemory {
    method: "MEAP",
    bytes: 16,
    remedy: "use the method frsmeap, which takes any number",
};

/// Multi-exemplar affinity propagation: rows choose exemplars, and exemplars choose
/// super-exemplars, one to a cluster. Time and memory grow with the square of the distinct rows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct MEAP {
    /// The number of clusters. By default it is found as by FRSMEAP, unless `super_preference`
    /// is given or `safeguard` is off, and then the preferences decide.
    #[garde(range(min = 1))]
    pub n_clusters: Option<usize>,
    /// The similarity of a row to itself as an exemplar. Higher gives more exemplars. By default
    /// the median similarity, which is minus the median squared distance.
    #[garde(custom(within(..)))]
    pub preference: Option<f64>,
    /// The linkage of an exemplar to itself as a super-exemplar. Higher gives more clusters. By
    /// default the median linkage.
    #[garde(custom(within(..)))]
    pub super_preference: Option<f64>,
    /// The linkage between two exemplars is their similarity times this. By default one over the
    /// number of rows.
    #[garde(custom(within(1e-140..=1e10)))]
    pub linkage: Option<f64>,
    /// The share of each message that is kept from the last iteration, from 0.5 to below 1.
    #[garde(custom(within(0.5..1.0)))]
    pub damping: f64,
    /// The most iterations.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Stop when exemplars and super-exemplars have been the same for this many iterations.
    #[garde(range(min = 1))]
    pub convergence_iter: usize,
    /// Also solve the two levels one after the other, and keep the better result. The joint
    /// messages alone often oscillate.
    pub safeguard: bool,
}

impl Default for MEAP {
    fn default() -> Self {
        Self {
            n_clusters: None,
            preference: None,
            super_preference: None,
            linkage: None,
            damping: 0.9,
            max_iter: 1000,
            convergence_iter: 100,
            safeguard: true,
        }
    }
}

/// The objective: that of the lower level, and the linkages above it.
pub(super) struct Levels<'a> {
    pub lower: FacilityLocation<'a>,
    pub linkage: f64,
    pub super_penalty: f64,
}

/// The messages of both levels.
struct Joint<'a> {
    lower: Layer<'a>,
    upper: Layer<'a>,
    preferences: Vec<Alternatives>,
    super_preferences: Vec<Alternatives>,
    /// For each point, the gain of being an exemplar, leaving the upper level aside.
    margins: Vec<f64>,
}

impl<'a> Joint<'a> {
    fn new(levels: &Levels<'a>, damping: f64) -> Result<Self> {
        let FacilityLocation { links, weights, run, .. } = levels.lower;
        let n = links.len();
        let mut lower = Layer::new(links, weights, damping, run)?;
        let mut upper = Layer::new(links, &vec![levels.linkage; n], damping, run)?;
        lower.receive()?;
        upper.receive()?;
        let above = FacilityLocation { penalties: vec![levels.super_penalty; n], ..levels.lower };
        let (preferences, super_preferences) = (levels.lower.options(), above.options());
        Ok(Self { lower, upper, preferences, super_preferences, margins: vec![0.0; n] })
    }

    /// The value to a point of being its own super-exemplar, and of following the best other.
    fn prospects(&self, point: usize) -> (f64, f64) {
        let sender = &self.upper.senders()[point];
        (self.super_preferences[point].preference + sender.own_availability, sender.best)
    }

    fn best_prospect(&self, point: usize) -> f64 {
        let (own, other) = self.prospects(point);
        own.max(other)
    }

    fn iterate(&mut self) -> Result<()> {
        let points = 0..self.margins.len();
        let raised = |point: usize| self.preferences[point].preference + self.best_prospect(point);
        let options: Vec<Alternatives> =
            points.clone().map(raised).map(Alternatives::preferring).collect();
        self.lower.send(&options)?;
        self.lower.receive()?;
        for (point, sender) in points.zip(self.lower.senders()) {
            let own = self.preferences[point].preference + sender.own_availability;
            self.margins[point] = own - sender.best;
            self.super_preferences[point].opt_out = sender.best - own;
        }
        self.upper.send(&self.super_preferences)?;
        self.upper.receive()
    }

    /// Positive for an exemplar.
    fn belief(&self, point: usize) -> f64 {
        self.margins[point] + self.best_prospect(point)
    }
}

impl Levels<'_> {
    /// Minus the objective.
    fn cost(&self, Hierarchy { lower, upper }: &Hierarchy) -> f64 {
        lower.cost + self.linkage * upper.cost + self.super_penalty * upper.supers.len() as f64
    }

    fn among(&self, lower: &Solution) -> ExemplarCosts {
        ExemplarCosts::new(self.lower.links, &lower.exemplars, vec![1.0; lower.len()])
    }

    fn by_messages(&self, schedule: Schedule, count: Option<usize>) -> Result<HierarchyFit> {
        let (points, run) = (0..self.lower.links.len(), self.lower.run);
        let mut joint = Joint::new(self, schedule.damping)?;
        let (mut exemplars, mut supers) = (StableSet::default(), StableSet::default());
        let (mut n_iter, mut converged) = (0, points.len() == 1);
        while n_iter < schedule.max_iter && !converged {
            joint.iterate()?;
            n_iter += 1;
            run.report("joint messages", n_iter, schedule.max_iter, None);
            exemplars.see(points.clone().filter(|&point| joint.belief(point) > 0.0));
            let leads = |&point: &usize| joint.prospects(point).0 >= joint.prospects(point).1;
            supers.see(exemplars.members.iter().copied().filter(leads));
            converged = exemplars.holds_for(schedule.window) && supers.holds_for(schedule.window);
        }
        let mut lower = match exemplars.members {
            none if none.is_empty() => self.lower.decode(none)?,
            members => self.lower.assign(members)?,
        };
        if let Some(count) = count.filter(|&count| lower.len() < count) {
            lower = self.lower.resize(lower, count)?;
        }
        let among = self.among(&lower);
        let places: Vec<usize> = supers
            .members
            .iter()
            .filter_map(|point| lower.exemplars.binary_search(point).ok())
            .collect();
        let upper = match count.unwrap_or(places.len().max(1)) {
            count if count == places.len() => among.under(&places, run)?,
            count => among.cut(count, run)?,
        };
        Ok(HierarchyFit { hierarchy: Hierarchy { lower, upper }, n_iter: n_iter.max(1), converged })
    }

    /// Affinity propagation, and then PAM on its exemplars.
    fn in_stages(&self, schedule: Schedule, count: Option<usize>) -> Result<HierarchyFit> {
        let (outcome, run) = (self.lower.propagate(schedule)?, self.lower.run);
        let lower = match count {
            Some(count) if outcome.solution.len() < count => {
                self.lower.resize(outcome.solution, count)?
            }
            _ => outcome.solution,
        };
        let among = self.among(&lower);
        let uppers = match count {
            Some(count) => vec![among.cut(count, run)?],
            None => among.path(MAX_CLUSTERS, run)?,
        };
        let each = uppers.into_iter().map(|upper| Hierarchy { lower: lower.clone(), upper });
        let hierarchy = each.min_by(|a, b| self.cost(a).total_cmp(&self.cost(b)));
        let hierarchy = hierarchy.expect("there is an exemplar");
        Ok(HierarchyFit { hierarchy, n_iter: outcome.n_iter, converged: outcome.converged })
    }
}

impl MEAP {
    pub(super) fn solve(&self, levels: &Levels) -> Result<HierarchyFit> {
        let Self { damping, max_iter, convergence_iter: window, n_clusters, .. } = *self;
        let schedule = Schedule { damping, max_iter, window };
        let n_points = levels.lower.links.len();
        if n_clusters.is_some_and(|count| count >= n_points) {
            let lower = levels.lower.assign((0..n_points).collect())?;
            let upper = levels.among(&lower).cut(n_points, levels.lower.run)?;
            return Ok(HierarchyFit {
                hierarchy: Hierarchy { lower, upper },
                n_iter: 1,
                converged: true,
            });
        }
        let joint = levels.by_messages(schedule, n_clusters)?;
        if !self.safeguard {
            return Ok(joint);
        }
        let staged = levels.in_stages(schedule, n_clusters)?;
        let (n_iter, converged) =
            (joint.n_iter + staged.n_iter, joint.converged || staged.converged);
        let is_better = levels.cost(&staged.hierarchy) < levels.cost(&joint.hierarchy);
        let hierarchy = if is_better { staged.hierarchy } else { joint.hierarchy };
        Ok(HierarchyFit { hierarchy, n_iter, converged })
    }

    /// The median preferences join any two exemplars that are nearer than the median distance,
    /// however clear the gap between them, so they decide only where nothing else can.
    fn count(&self, data: &Data, points: &DistinctRows, run: &Run) -> Result<Option<usize>> {
        let is_too_wide =
            matches!(data.matrix, Matrix::Sparse(_)) && data.n_cols() > MAX_SEARCHED_COLUMNS;
        let is_open = self.n_clusters.is_none() && self.super_preference.is_none();
        if !(is_open && self.safeguard) || is_too_wide {
            return Ok(self.n_clusters);
        }
        let values = super::gather(data, &points.rows)?;
        let merged = Data::new(&values, data.n_cols())?.with_weights(&points.weights)?;
        Ok(Some(FRSMEAP::default().fit_with(&merged, &run.unobserved())?.model.n_clusters()))
    }

    fn fit_points(&self, data: &Data, points: &DistinctRows, run: &Run) -> Result<Fit> {
        let links = Links::dense(costs::squared(data, &points.rows, run)?);
        let (usual, unit) =
            (median(&links, Pairs::Distinct, run)?.unwrap_or(0.0), mean_weight(data));
        let penalties = vec![self.preference.map_or(usual * unit, |value| -value); points.len()];
        let linkage = self.linkage.unwrap_or(unit / weighted_rows(data).count() as f64);
        let levels = Levels {
            lower: FacilityLocation::checked(&links, &points.weights, penalties, run)?,
            linkage,
            super_penalty: self.super_preference.map_or(usual * linkage, |value| -value),
        };
        let n_clusters = self.count(data, points, run)?;
        let found = Self { n_clusters, ..self.clone() }.solve(&levels)?;
        let lower = &found.hierarchy.lower;
        let prototypes = Prototypes::new(data, &points.rows_of(&lower.exemplars), run)?;
        let places = Vec::from_iter(0..lower.len());
        let extras = vec![("net_similarity", Detail::number(-levels.cost(&found.hierarchy)))];
        found.into_fit((data, &points.rows), (prototypes, &places), extras)
    }
}

impl Solver for MEAP {
    const NAME: &'static str = "meap";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        data.check_cells()?;
        let limit = MEMORY.max_rows(run);
        let points = DistinctRows::merged(data, weighted_rows(data), limit + 1, run)?;
        if points.len() > limit {
            MEMORY.check(data.n_rows(), run)?;
        }
        run.install_for(points.len().pow(2) * 4, || self.fit_points(data, &points, run))
    }
}

#[cfg(test)]
mod tests;
