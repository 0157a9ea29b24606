//! The two levels of FRSMEAP's default, solved in turn: weighted affinity propagation, then
//! weighted PAM on its exemplars.

use super::hierarchy::{Among, Found, Hierarchy, MAX_CLUSTERS, Upper};
use super::problem::{Choice, Problem};
use super::propagate::{Outcome, Schedule};
use crate::Result;
use crate::metrics::contrast;

const SCHEDULE: Schedule = Schedule { damping: 0.9, max_iter: 1000, window: 30 };
/// So few sites are all exemplars.
const FEW_SITES: usize = 16;
const EXEMPLARS_PER_CLUSTER: usize = 3;
const MAX_RESCANS: usize = 3;
/// A finer clustering is taken if its silhouette is this high,
const CLEAR_SILHOUETTE: f64 = 0.5;
/// and above the coarser one's by this much or, near the top, by this share of what is left.
const CLEAR_LEAD: (f64, f64) = (0.1, 0.25);

/// The weights, scaled to a mean of one.
pub(super) fn relative(mut weights: Vec<f64>) -> Vec<f64> {
    let mean = weights.iter().sum::<f64>() / weights.len() as f64;
    weights.iter_mut().for_each(|weight| *weight /= mean);
    weights
}

fn lower_level(problem: &mut Problem, wanted: usize) -> Result<(Outcome, Among)> {
    let n = problem.links.len();
    let outcome = problem.propagate_past(if n <= FEW_SITES { n } else { wanted }, SCHEDULE)?;
    let mass = |members: &Vec<usize>| members.iter().map(|&site| problem.weights[site]).sum();
    let masses = relative(outcome.choice.members().iter().map(mass).collect());
    let among = Among::new(problem.links, &outcome.choice.exemplars, masses);
    Ok((outcome, among))
}

fn found(outcome: &Outcome, upper: Upper) -> Found {
    let hierarchy = Hierarchy { lower: outcome.choice.clone(), upper };
    Found { hierarchy, n_iter: outcome.n_iter, converged: outcome.converged }
}

pub(super) fn with_count(mut problem: Problem, count: usize) -> Result<Found> {
    let (outcome, among) = lower_level(&mut problem, EXEMPLARS_PER_CLUSTER * count)?;
    Ok(found(&outcome, among.cut(count, problem.run)?))
}

/// The number of clusters that pays best at `price` each, unless more are clearly better separated.
/// `counts` are the rows that each site stands for.
pub(super) fn choosing(mut problem: Problem, counts: &[f64], price: f64) -> Result<Found> {
    let (mut outcome, mut among) = lower_level(&mut problem, 1)?;
    let mut path = among.path(MAX_CLUSTERS, problem.run)?;
    let total = |upper: &&Upper| upper.cost + price * upper.leaders.len() as f64;
    let cheapest = path.iter().min_by(|a, b| total(a).total_cmp(&total(b)));
    let coarse = found(&outcome, cheapest.expect("there is an exemplar").clone());
    let n_coarse = coarse.hierarchy.upper.leaders.len();
    let mut silhouettes = Silhouettes::new(&problem, &outcome.choice, counts);
    let plain = silhouettes.mean(&coarse.hierarchy.upper);
    let hurdle = CLEAR_SILHOUETTE.max(plain + CLEAR_LEAD.0.min(CLEAR_LEAD.1 * (1.0 - plain)));
    let mut best: Option<(f64, Found)> = None;
    for rescans in 0.. {
        let scored = path.into_iter().skip(n_coarse).map(|upper| (silhouettes.mean(&upper), upper));
        let Some((score, upper)) = scored.rev().max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        let (n_clusters, n_exemplars) = (upper.leaders.len(), outcome.choice.len());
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
        problem.prices.iter_mut().for_each(|price| *price /= 4.0);
        (outcome, among) = lower_level(&mut problem, 1)?;
        path = among.path(MAX_CLUSTERS, problem.run)?;
        silhouettes = Silhouettes::new(&problem, &outcome.choice, counts);
    }
    Ok(best.filter(|best| best.0 >= hurdle).map_or(coarse, |best| best.1))
}

/// The silhouette of any grouping of the exemplars, from the sums of distances to each one's sites.
struct Silhouettes<'a> {
    counts: &'a [f64],
    /// The place of each site's exemplar.
    places: Vec<usize>,
    /// By site and then exemplar.
    sums: Vec<f64>,
}

impl<'a> Silhouettes<'a> {
    fn new(problem: &Problem, choice: &Choice, counts: &'a [f64]) -> Self {
        let (places, mut sums) = (choice.labels(), vec![0.0; counts.len() * choice.len()]);
        for (site, sums) in sums.chunks_mut(choice.len()).enumerate() {
            problem
                .links
                .for_each(site, |to, square| sums[places[to]] += counts[to] * square.sqrt());
        }
        Self { counts, places, sums }
    }

    fn mean(&self, upper: &Upper) -> f64 {
        let cluster = |site: usize| upper.labels[self.places[site]] as usize;
        let mut sizes = vec![0.0; upper.leaders.len()];
        self.counts.iter().enumerate().for_each(|(site, count)| sizes[cluster(site)] += count);
        let (mut total, mut sums) = (0.0, sizes.clone());
        for (site, by_exemplar) in self.sums.chunks(upper.labels.len()).enumerate() {
            sums.fill(0.0);
            upper.labels.iter().zip(by_exemplar).for_each(|(&at, sum)| sums[at as usize] += sum);
            let own = cluster(site);
            let others = (0..sizes.len()).filter(|&at| at != own).map(|at| sums[at] / sizes[at]);
            if let Some(nearest) = others.reduce(f64::min).filter(|_| sizes[own] > 1.0) {
                total += self.counts[site] * contrast(sums[own] / (sizes[own] - 1.0), nearest);
            }
        }
        total / sizes.iter().sum::<f64>()
    }
}
