//! The two levels of FRSMEAP's default, solved in turn: weighted affinity propagation, then
//! weighted PAM on its exemplars.

use super::facility::{FacilityLocation, Solution};
use super::hierarchy::{ExemplarCosts, Hierarchy, HierarchyFit, Upper};
use super::propagate::{Outcome, Schedule};
use super::thresholds::{
    CLEAR_LEAD, CLEAR_LEAD_SHARE, CLEAR_SILHOUETTE, EXEMPLARS_PER_CLUSTER, FEW_POINTS,
    MAX_CLUSTERS, MAX_RESCANS,
};
use crate::Result;
use crate::metrics::contrast;

const SCHEDULE: Schedule = Schedule { damping: 0.9, max_iter: 1000, window: 30 };

/// The weights, scaled to a mean of one.
pub(super) fn relative(mut weights: Vec<f64>) -> Vec<f64> {
    let mean = weights.iter().sum::<f64>() / weights.len() as f64;
    weights.iter_mut().for_each(|weight| *weight /= mean);
    weights
}

fn lower_level(problem: &mut FacilityLocation, wanted: usize) -> Result<(Outcome, ExemplarCosts)> {
    let n = problem.links.len();
    let outcome = problem.propagate_past(if n <= FEW_POINTS { n } else { wanted }, SCHEDULE)?;
    let mass = |members: &Vec<usize>| members.iter().map(|&point| problem.weights[point]).sum();
    let masses = relative(outcome.solution.members().iter().map(mass).collect());
    let among = ExemplarCosts::new(problem.links, &outcome.solution.exemplars, masses);
    Ok((outcome, among))
}

fn found(outcome: &Outcome, upper: Upper) -> HierarchyFit {
    let hierarchy = Hierarchy { lower: outcome.solution.clone(), upper };
    HierarchyFit { hierarchy, n_iter: outcome.n_iter, converged: outcome.converged }
}

pub(super) fn with_count(mut problem: FacilityLocation, count: usize) -> Result<HierarchyFit> {
    let (outcome, among) = lower_level(&mut problem, EXEMPLARS_PER_CLUSTER * count)?;
    Ok(found(&outcome, among.cut(count, problem.run)?))
}

/// The number of clusters that pays best at `penalty` each, unless more are clearly better
/// separated. `counts` are the rows that each point stands for.
pub(super) fn choosing(
    mut problem: FacilityLocation,
    counts: &[f64],
    penalty: f64,
) -> Result<HierarchyFit> {
    let (mut outcome, mut among) = lower_level(&mut problem, 1)?;
    let mut path = among.path(MAX_CLUSTERS, problem.run)?;
    let total = |upper: &&Upper| upper.cost + penalty * upper.supers.len() as f64;
    let cheapest = path.iter().min_by(|a, b| total(a).total_cmp(&total(b)));
    let coarse = found(&outcome, cheapest.expect("there is an exemplar").clone());
    let n_coarse = coarse.hierarchy.upper.supers.len();
    let mut silhouettes = Silhouettes::new(&problem, &outcome.solution, counts);
    let plain = silhouettes.mean(&coarse.hierarchy.upper);
    let threshold = CLEAR_SILHOUETTE.max(plain + CLEAR_LEAD.min(CLEAR_LEAD_SHARE * (1.0 - plain)));
    let mut best: Option<(f64, HierarchyFit)> = None;
    for rescans in 0.. {
        let scored = path.into_iter().skip(n_coarse).map(|upper| (silhouettes.mean(&upper), upper));
        let Some((score, upper)) = scored.rev().max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        let (n_clusters, n_exemplars) = (upper.supers.len(), outcome.solution.len());
        if best.as_ref().is_none_or(|best| score > best.0) {
            best = Some((score, found(&outcome, upper)));
        }
        // With hardly two exemplars to a cluster, some may straddle clusters.
        if rescans == MAX_RESCANS
            || 2 * n_clusters <= n_exemplars
            || 4 * n_exemplars >= counts.len()
        {
            break;
        }
        problem.penalties.iter_mut().for_each(|penalty| *penalty /= 4.0);
        (outcome, among) = lower_level(&mut problem, 1)?;
        path = among.path(MAX_CLUSTERS, problem.run)?;
        silhouettes = Silhouettes::new(&problem, &outcome.solution, counts);
    }
    Ok(best.filter(|best| best.0 >= threshold).map_or(coarse, |best| best.1))
}

/// The silhouette of any grouping of the exemplars, from the sums of distances to each one's
/// points.
struct Silhouettes<'a> {
    counts: &'a [f64],
    /// The place of each point's exemplar.
    places: Vec<usize>,
    /// By point and then exemplar.
    sums: Vec<f64>,
}

impl<'a> Silhouettes<'a> {
    fn new(problem: &FacilityLocation, solution: &Solution, counts: &'a [f64]) -> Self {
        let (places, mut sums) = (solution.labels(), vec![0.0; counts.len() * solution.len()]);
        for (point, sums) in sums.chunks_mut(solution.len()).enumerate() {
            problem
                .links
                .for_each(point, |to, square| sums[places[to]] += counts[to] * square.sqrt());
        }
        Self { counts, places, sums }
    }

    fn mean(&self, upper: &Upper) -> f64 {
        let cluster = |point: usize| upper.labels[self.places[point]] as usize;
        let mut sizes = vec![0.0; upper.supers.len()];
        self.counts.iter().enumerate().for_each(|(point, count)| sizes[cluster(point)] += count);
        let (mut total, mut sums) = (0.0, sizes.clone());
        for (point, by_exemplar) in self.sums.chunks(upper.labels.len()).enumerate() {
            sums.fill(0.0);
            upper.labels.iter().zip(by_exemplar).for_each(|(&at, sum)| sums[at as usize] += sum);
            let own = cluster(point);
            let others = (0..sizes.len()).filter(|&at| at != own).map(|at| sums[at] / sizes[at]);
            if let Some(nearest) = others.reduce(f64::min).filter(|_| sizes[own] > 1.0) {
                total += self.counts[point] * contrast(sums[own] / (sizes[own] - 1.0), nearest);
            }
        }
        total / sizes.iter().sum::<f64>()
    }
}
