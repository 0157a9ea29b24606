//! The two levels of FRSMEAP's default, solved in turn: weighted affinity propagation, then
//! weighted PAM on its exemplars.

use super::facility::{FacilityLocation, Solution};
use super::hierarchy::{ExemplarCosts, Hierarchy, HierarchyFit, Upper};
use super::propagate::{Outcome, Schedule};
use super::thresholds::{
    CLEAR_SHORTFALL, EXEMPLARS_PER_CLUSTER, FEW_POINTS, MAX_CLUSTERS, STRONG_SILHOUETTE,
};
use crate::metrics::contrast;
use crate::select::{Clarity, clear_centers};
use crate::{Data, Result, Run};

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

/// What is known of the number of clusters beforehand.
#[derive(Clone, Copy)]
pub(super) enum Evidence {
    /// Nothing, so the price decides.
    Absent,
    /// The rows thin out nowhere.
    NoGaps,
    /// They thin out between this many parts, some of which may belong together.
    Valleys(usize),
    /// There are this many separate groups.
    Separate(usize),
}

impl Evidence {
    /// That of the search for K, on rows of which `n_points` differ.
    pub fn of(data: &Data, n_points: usize, run: &Run) -> Result<Self> {
        if n_points <= FEW_POINTS {
            // Too few to show a valley, so any pairs may be clusters.
            return Ok(Self::Valleys(n_points.div_ceil(2)));
        }
        let run = &run.unobserved();
        let (centers, clarity) = run.install(|| clear_centers(data, None, run))?;
        let count = (centers.len() / data.n_cols()).min(MAX_CLUSTERS);
        Ok(match clarity {
            Clarity::Unclear => Self::NoGaps,
            Clarity::Valleys | Clarity::Separate => Self::Valleys(count),
            Clarity::AllSeparate => Self::Separate(count),
        })
    }
}

/// The number of clusters that pays best at `penalty` each, as corrected by the `evidence`. A price
/// knows only one scale, and cuts up a single cloud. `counts` are the rows that each point stands for.
pub(super) fn choosing(
    mut problem: FacilityLocation,
    counts: &[f64],
    penalty: f64,
    evidence: Evidence,
) -> Result<HierarchyFit> {
    let (mut outcome, mut among) = lower_level(&mut problem, 1)?;
    let total = |upper: &Upper| upper.cost + penalty * upper.supers.len() as f64;
    let path = among.path(MAX_CLUSTERS, problem.run)?;
    let priced = path.into_iter().min_by(|a, b| total(a).total_cmp(&total(b)));
    let priced = priced.expect("there is an exemplar");
    let n_priced = priced.supers.len();
    let (least, most) = match evidence {
        Evidence::Absent => return Ok(found(&outcome, priced)),
        Evidence::NoGaps => {
            let silhouette = Silhouettes::new(&problem, &outcome.solution, counts).mean(&priced);
            let is_kept = silhouette >= STRONG_SILHOUETTE;
            return Ok(found(&outcome, if is_kept { priced } else { among.cut(1, problem.run)? }));
        }
        Evidence::Valleys(count) => (count.min(n_priced), count.max(n_priced)),
        Evidence::Separate(count) => (count, count.max(n_priced)),
    };
    // With few exemplars to a cluster, some may straddle clusters.
    if most > n_priced && outcome.solution.len() < EXEMPLARS_PER_CLUSTER * most {
        (outcome, among) = lower_level(&mut problem, EXEMPLARS_PER_CLUSTER * most)?;
    }
    let silhouettes = Silhouettes::new(&problem, &outcome.solution, counts);
    let path = among.path(most, problem.run)?;
    let n_skipped = least.min(path.len()) - 1;
    let score = |upper: &Upper| {
        // Cutting a long cluster in two raises the silhouette a little, though there is no gap.
        let is_in_doubt = matches!(evidence, Evidence::Valleys(_)) && upper.supers.len() > n_priced;
        1.0 - (1.0 - silhouettes.mean(upper)) / if is_in_doubt { CLEAR_SHORTFALL } else { 1.0 }
    };
    let scored = path.into_iter().skip(n_skipped).map(|upper| (score(&upper), upper));
    let best = scored.rev().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is an exemplar");
    Ok(found(&outcome, best.1))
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
