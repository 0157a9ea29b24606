//! Multi-exemplar affinity propagation (Wang, Lai, Suen and Zhu, 2013).
//!
//! Its seven messages are two layers of affinity propagation. In the lower, a site's preference
//! grows by the value of its best super-exemplar. In the upper, a site may opt out by not being an
//! exemplar.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hierarchy::{Among, Found, Hierarchy, MAX_CLUSTERS, Prototypes};
use super::links::Links;
use super::median::{Pairs, median};
use super::messages::{Layer, Options};
use super::problem::{Choice, Problem};
use super::propagate::{Schedule, Watch};
use super::sites::{Sites, mean_weight, weighted_rows};
use super::{costs, is_damping, is_finite, is_positive};
use crate::base::memory::PairMemory;
use crate::result::{Limits, Solver};
use crate::{Data, Detail, Fit, Result, Run};

pub(super) const MEMORY: PairMemory = PairMemory {
    method: "MEAP",
    bytes: 16,
    remedy: "use FRSMEAP (--method frsmeap), which takes any number",
};

/// Multi-exemplar affinity propagation: rows choose exemplars, and exemplars choose
/// super-exemplars, one to a cluster. Time and memory grow with the square of the distinct rows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct MEAP {
    /// The number of clusters. By default the preferences decide.
    #[garde(range(min = 1))]
    pub n_clusters: Option<usize>,
    /// The similarity of a row to itself as an exemplar. Higher gives more exemplars. By default
    /// the median similarity, which is minus the median squared distance.
    #[garde(custom(is_finite))]
    pub preference: Option<f64>,
    /// The linkage of an exemplar to itself as a super-exemplar. Higher gives more clusters. By
    /// default the median linkage.
    #[garde(custom(is_finite))]
    pub super_preference: Option<f64>,
    /// The linkage between two exemplars is their similarity times this. By default one over the
    /// number of rows.
    #[garde(custom(is_positive), range(max = 1e10))]
    pub linkage: Option<f64>,
    /// The share of each message that is kept from the last iteration, from 0.5 to below 1.
    #[garde(custom(is_damping))]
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
    pub lower: Problem<'a>,
    pub linkage: f64,
    pub super_price: f64,
}

/// The messages of both levels.
struct Joint<'a> {
    lower: Layer<'a>,
    upper: Layer<'a>,
    preferences: Vec<Options>,
    super_preferences: Vec<Options>,
    /// For each site, the gain of being an exemplar, leaving the upper level aside.
    margins: Vec<f64>,
}

impl<'a> Joint<'a> {
    fn new(levels: &Levels<'a>, damping: f64) -> Result<Self> {
        let Problem { links, weights, run, .. } = levels.lower;
        let n = links.len();
        let mut lower = Layer::new(links, weights, damping, run)?;
        let mut upper = Layer::new(links, &vec![levels.linkage; n], damping, run)?;
        lower.receive()?;
        upper.receive()?;
        let above = Problem { prices: vec![levels.super_price; n], ..levels.lower };
        let (preferences, super_preferences) = (levels.lower.options(), above.options());
        Ok(Self { lower, upper, preferences, super_preferences, margins: vec![0.0; n] })
    }

    /// The value to a site of being its own super-exemplar, and of following the best other.
    fn prospects(&self, site: usize) -> (f64, f64) {
        let sender = &self.upper.senders()[site];
        (self.super_preferences[site].preference + sender.own_availability, sender.best)
    }

    fn best_prospect(&self, site: usize) -> f64 {
        let (own, other) = self.prospects(site);
        own.max(other)
    }

    fn iterate(&mut self) -> Result<()> {
        let sites = 0..self.margins.len();
        let raised = |site: usize| self.preferences[site].preference + self.best_prospect(site);
        let options: Vec<Options> = sites.clone().map(raised).map(Options::preferring).collect();
        self.lower.send(&options)?;
        self.lower.receive()?;
        for (site, sender) in sites.zip(self.lower.senders()) {
            let own = self.preferences[site].preference + sender.own_availability;
            self.margins[site] = own - sender.best;
            self.super_preferences[site].opt_out = sender.best - own;
        }
        self.upper.send(&self.super_preferences)?;
        self.upper.receive()
    }

    /// Positive for an exemplar.
    fn belief(&self, site: usize) -> f64 {
        self.margins[site] + self.best_prospect(site)
    }
}

impl Levels<'_> {
    /// Minus the objective.
    fn cost(&self, Hierarchy { lower, upper }: &Hierarchy) -> f64 {
        lower.cost + self.linkage * upper.cost + self.super_price * upper.leaders.len() as f64
    }

    fn among(&self, lower: &Choice) -> Among {
        Among::new(self.lower.links, &lower.exemplars, vec![1.0; lower.len()])
    }

    fn by_messages(&self, schedule: Schedule, count: Option<usize>) -> Result<Found> {
        let (sites, run) = (0..self.lower.links.len(), self.lower.run);
        let mut joint = Joint::new(self, schedule.damping)?;
        let (mut exemplars, mut leaders) = (Watch::default(), Watch::default());
        let (mut n_iter, mut converged) = (0, sites.len() == 1);
        while n_iter < schedule.max_iter && !converged {
            joint.iterate()?;
            n_iter += 1;
            run.report("joint messages", n_iter, schedule.max_iter, None);
            exemplars.see(sites.clone().filter(|&site| joint.belief(site) > 0.0));
            let leads = |&site: &usize| joint.prospects(site).0 >= joint.prospects(site).1;
            leaders.see(exemplars.members.iter().copied().filter(leads));
            converged = exemplars.holds_for(schedule.window) && leaders.holds_for(schedule.window);
        }
        let mut lower = match exemplars.members {
            none if none.is_empty() => self.lower.decode(none)?,
            members => self.lower.assign(members)?,
        };
        if let Some(count) = count.filter(|&count| lower.len() < count) {
            lower = self.lower.resize(lower, count)?;
        }
        let among = self.among(&lower);
        let places: Vec<usize> = leaders
            .members
            .iter()
            .filter_map(|site| lower.exemplars.binary_search(site).ok())
            .collect();
        let upper = match count.unwrap_or(places.len().max(1)) {
            count if count == places.len() => among.under(&places, run)?,
            count => among.cut(count, run)?,
        };
        Ok(Found { hierarchy: Hierarchy { lower, upper }, n_iter: n_iter.max(1), converged })
    }

    /// Affinity propagation, and then PAM on its exemplars.
    fn in_stages(&self, schedule: Schedule, count: Option<usize>) -> Result<Found> {
        let (outcome, run) = (self.lower.propagate(schedule)?, self.lower.run);
        let lower = match count {
            Some(count) if outcome.choice.len() < count => {
                self.lower.resize(outcome.choice, count)?
            }
            _ => outcome.choice,
        };
        let among = self.among(&lower);
        let uppers = match count {
            Some(count) => vec![among.cut(count, run)?],
            None => among.path(MAX_CLUSTERS, run)?,
        };
        let each = uppers.into_iter().map(|upper| Hierarchy { lower: lower.clone(), upper });
        let hierarchy = each.min_by(|a, b| self.cost(a).total_cmp(&self.cost(b)));
        let hierarchy = hierarchy.expect("there is an exemplar");
        Ok(Found { hierarchy, n_iter: outcome.n_iter, converged: outcome.converged })
    }
}

impl MEAP {
    pub(super) fn solve(&self, levels: &Levels) -> Result<Found> {
        let Self { damping, max_iter, convergence_iter: window, n_clusters, .. } = *self;
        let schedule = Schedule { damping, max_iter, window };
        let n_sites = levels.lower.links.len();
        if n_clusters.is_some_and(|count| count >= n_sites) {
            let lower = levels.lower.assign((0..n_sites).collect())?;
            let upper = levels.among(&lower).cut(n_sites, levels.lower.run)?;
            return Ok(Found { hierarchy: Hierarchy { lower, upper }, n_iter: 1, converged: true });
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
        Ok(Found { hierarchy, n_iter, converged })
    }

    fn fit_sites(&self, data: &Data, sites: &Sites, run: &Run) -> Result<Fit> {
        let links = Links::dense(costs::squared(data, &sites.rows, run)?);
        let (usual, unit) =
            (median(&links, Pairs::Distinct, run)?.unwrap_or(0.0), mean_weight(data));
        let prices = vec![self.preference.map_or(usual * unit, |value| -value); sites.len()];
        let linkage = self.linkage.unwrap_or(unit / weighted_rows(data).count() as f64);
        let levels = Levels {
            lower: Problem::checked(&links, &sites.weights, prices, run)?,
            linkage,
            super_price: self.super_preference.map_or(usual * linkage, |value| -value),
        };
        let found = self.solve(&levels)?;
        let lower = &found.hierarchy.lower;
        let prototypes = Prototypes::new(data, &sites.rows_of(&lower.exemplars), run)?;
        let places = Vec::from_iter(0..lower.len());
        let extras = vec![("net_similarity", Detail::number(-levels.cost(&found.hierarchy)))];
        found.into_fit((data, &sites.rows), (prototypes, &places), extras)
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
        let sites = Sites::merged(data, weighted_rows(data), limit + 1, run)?;
        if sites.len() > limit {
            MEMORY.check(data.n_rows(), run)?;
        }
        run.install_for(sites.len().pow(2) * 4, || self.fit_sites(data, &sites, run))
    }
}

#[cfg(test)]
mod tests;
