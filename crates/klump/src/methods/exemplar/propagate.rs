//! Affinity propagation: sweeps until the exemplars hold still, and what to do when they will not.

use rand::RngExt;

use super::messages::{Layer, Options};
use super::problem::{Choice, Problem, Service};
use crate::Result;
use crate::base::parallel;

/// Seeded noise on the preferences, relative to the stakes, which breaks exact ties.
const NOISE: f64 = 1e-12;
/// The dampings to go on with when messages oscillate.
const CALMER: [f64; 2] = [0.75, 0.9];
/// A site whose belief is within this share of its stake may be caught in a tie.
const UNDECIDED: f64 = 0.02;
/// Such a site is flipped if that gains this share of its stake, against what the messages say.
const CLEAR_GAIN: f64 = 0.1;
/// Oscillation is judged by this many iterations at the end.
const RECENT: usize = 50;
/// Exemplars that cost this many times what they save are no fixed point.
const ABSURD: f64 = 4.0;
const MAX_SEARCHES: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub damping: f64,
    /// At one damping.
    pub max_iter: usize,
    /// The iterations for which the exemplars must stay the same.
    pub window: usize,
}

impl Schedule {
    /// Slower messages must hold still for longer.
    fn damped(self, damping: f64) -> Self {
        let window = (self.window as f64 * (1.0 - self.damping) / (1.0 - damping)) as usize;
        Self { damping, window: window.min(self.max_iter / 4).max(self.window), ..self }
    }
}

pub(super) struct Outcome {
    pub choice: Choice,
    pub n_iter: usize,
    pub converged: bool,
    pub damping: f64,
}

/// Watches a set from one iteration to the next.
#[derive(Default)]
pub(super) struct Watch {
    pub members: Vec<usize>,
    /// The iterations, up to the last, that gave these members.
    pub age: usize,
}

impl Watch {
    pub fn see(&mut self, members: impl Iterator<Item = usize>) {
        let members: Vec<usize> = members.collect();
        self.age = if members == self.members { self.age + 1 } else { 1 };
        self.members = members;
    }

    pub fn holds_for(&self, window: usize) -> bool {
        self.age >= window && !self.members.is_empty()
    }
}

/// Whether any site joins and leaves, or leaves and joins, in the course of these sets.
fn oscillates(sets: &[Vec<usize>], n: usize) -> bool {
    let mut changes = vec![0; n];
    for (before, after) in sets.iter().zip(sets.iter().skip(1)) {
        for (these, those) in [(before, after), (after, before)] {
            let changed = these.iter().filter(|site| those.binary_search(site).is_err());
            changed.for_each(|&site| changes[site] += 1);
        }
    }
    changes.iter().any(|&count| count > 1)
}

impl Problem<'_> {
    /// What each site would pay at its cheapest link; infinity if it has none.
    pub(super) fn cheapest_links(&self) -> Result<Vec<f64>> {
        let least = |site: usize| {
            let mut least = f64::INFINITY;
            self.links.for_each(site, |to, cost| {
                if cost < least && to != site {
                    least = cost;
                }
            });
            least * self.weights[site]
        };
        let blocks =
            parallel::map(self.run, self.links.n_links(), self.links.blocks(), |_, sites| {
                Ok(Vec::from_iter(sites.map(least)))
            })?;
        Ok(blocks.concat())
    }

    /// The preferences, with noise.
    pub(super) fn options(&self) -> Vec<Options> {
        let mut random = self.run.random(0);
        let noisy = |price: &f64| -price - NOISE * price.abs() * random.random::<f64>();
        self.prices.iter().map(noisy).map(Options::preferring).collect()
    }

    /// Each damping gets all its iterations before the next is tried, since messages can converge
    /// after a long oscillation, and the result should then be that of the plain method.
    pub(super) fn propagate(&self, mut schedule: Schedule) -> Result<Outcome> {
        let (n, options) = (self.links.len(), self.options());
        let (mut n_iter, mut seen) = (0, Vec::new());
        loop {
            let Schedule { damping, max_iter, window } = schedule;
            let mut layer = Layer::new(self.links, self.weights, damping, self.run)?;
            let (mut watch, mut recent) = (Watch::default(), Vec::new());
            let mut is_absurd = false;
            for iteration in 1..=max_iter {
                layer.sweep(&options)?;
                n_iter += 1;
                self.run.report("messages", iteration, max_iter, None);
                watch.see((0..n).filter(|&site| layer.belief(site) > 0.0));
                if iteration > window && watch.holds_for(window) || n == 1 {
                    let choice = self.decode(watch.members)?;
                    is_absurd = self.is_absurd(&choice);
                    if is_absurd {
                        break;
                    }
                    let choice = self.break_ties(choice, &layer)?;
                    return Ok(Outcome { choice, n_iter, converged: true, damping });
                }
                if watch.age == 1 && !watch.members.is_empty() {
                    seen.push(watch.members.clone());
                    if seen.iter().map(Vec::len).sum::<usize>() > 256 * n {
                        seen = vec![self.best_of(seen)?.exemplars];
                    }
                }
                if max_iter - iteration < RECENT && recent.last() != Some(&watch.members) {
                    recent.push(watch.members.clone());
                }
            }
            let calmer = CALMER.into_iter().find(|&calmer| calmer > damping + 0.05);
            let Some(calmer) = calmer.filter(|_| is_absurd || oscillates(&recent, n)) else {
                let choice = self.mend(self.refine(&self.best_of(seen)?)?, |_| 0.0)?;
                return Ok(Outcome { choice, n_iter, converged: false, damping });
            };
            schedule = schedule.damped(calmer);
        }
    }

    /// Whether the exemplars cost several times what they save. Wide oscillations can rest for
    /// long on such a set, often that of all sites.
    fn is_absurd(&self, choice: &Choice) -> bool {
        let prices: f64 = choice.exemplars.iter().map(|&site| self.prices[site]).sum();
        let saving = |(site, service): (usize, &Service)| {
            service.second.1 - if choice.has(site) { 0.0 } else { service.first.1 }
        };
        let savings: f64 = choice.sites.iter().enumerate().map(saving).sum();
        choice.len() > 2 && savings >= 0.0 && ABSURD * savings < prices
    }

    /// Two sites with an equal claim can both stay exemplars, or both stand back, for longer than
    /// the noise takes to tell them apart.
    fn break_ties(&self, choice: Choice, layer: &Layer) -> Result<Choice> {
        let hurdle = |(site, cheapest): (usize, f64)| {
            let stake = (self.prices[site] - cheapest).abs();
            let is_undecided = layer.belief(site).abs() <= UNDECIDED * stake;
            if is_undecided { CLEAR_GAIN * stake } else { f64::INFINITY }
        };
        let hurdles = Vec::from_iter(self.cheapest_links()?.into_iter().enumerate().map(hurdle));
        self.mend(choice, |site| hurdles[site])
    }

    /// Assigns and refines once. Without exemplars, the site that serves all best is taken.
    pub(super) fn decode(&self, mut exemplars: Vec<usize>) -> Result<Choice> {
        if exemplars.is_empty() {
            exemplars.extend(self.cheapest(&Vec::from_iter(0..self.links.len()))?);
        }
        self.refine(&self.assign(exemplars)?)
    }

    fn best_of(&self, mut sets: Vec<Vec<usize>>) -> Result<Choice> {
        // No site pays less than its cheapest link, which rules out most large sets unseen.
        let cheapest = self.cheapest_links()?.into_iter();
        let floors =
            Vec::from_iter(cheapest.zip(&self.prices).map(|(cost, &price)| price.min(cost)));
        let floor: f64 = floors.iter().sum();
        sets.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        sets.dedup();
        let mut best = self.decode(Vec::new())?;
        for set in sets {
            if floor + set.iter().map(|&at| self.prices[at] - floors[at]).sum::<f64>() < best.cost {
                let choice = self.assign(set)?;
                best = if choice.cost < best.cost { choice } else { best };
            }
        }
        Ok(best)
    }

    /// The same problem with the prices raised by `extra`.
    pub(super) fn dearer(&self, extra: f64) -> Self {
        Self { prices: self.prices.iter().map(|price| price + extra).collect(), ..*self }
    }

    /// Searches for a shift of all prices that gives about `count` exemplars, and then adds or
    /// drops the rest. Counts can jump, so no search alone would do. `free` is the shift at which
    /// exemplars cost nothing, and `step` the first to try above it. Returns the shift too.
    pub(super) fn propagate_to(
        &self,
        count: usize,
        (free, mut step): (f64, f64),
        schedule: Schedule,
    ) -> Result<(Outcome, f64)> {
        if count >= self.links.len() {
            return Ok((self.dearer(free).all_exemplars(1, schedule)?, free));
        }
        let (mut low, mut high) = (0.0, f64::INFINITY);
        let mut best = (self.dearer(free + step).propagate(schedule)?, free + step);
        let (mut found, mut n_iter) = (best.0.choice.len(), best.0.n_iter);
        let miss = |found: usize| (found as f64 / count as f64).ln().abs();
        for _ in 1..MAX_SEARCHES {
            if miss(found) < 0.1 || !best.0.converged {
                break;
            }
            (low, high) = if found > count { (step, high) } else { (low, step) };
            let guess = step * (found as f64 / count as f64).powf(1.5).clamp(1.0 / 16.0, 16.0);
            step = if low < guess && guess < high { guess } else { low.sqrt() * high.sqrt() };
            // Few, dear exemplars nearly always oscillate under little damping.
            let damping = best.0.damping.max(if found > 2 * count { CALMER[1] } else { 0.0 });
            let outcome = self.dearer(free + step).propagate(schedule.damped(damping))?;
            (found, n_iter) = (outcome.choice.len(), n_iter + outcome.n_iter);
            if !outcome.converged {
                break;
            } else if miss(found) <= miss(best.0.choice.len()) {
                best = (outcome, free + step);
            }
        }
        let (outcome, shift) = best;
        let choice = self.dearer(shift).resize(outcome.choice, count)?;
        Ok((Outcome { choice, n_iter, ..outcome }, shift))
    }

    /// Quarters the prices until there are `count` exemplars.
    pub(super) fn propagate_past(&mut self, count: usize, schedule: Schedule) -> Result<Outcome> {
        let (n, mut n_iter) = (self.links.len(), 0);
        for _ in 0..if count < n { 20 } else { 0 } {
            let outcome = self.propagate(schedule)?;
            n_iter += outcome.n_iter;
            if outcome.choice.len() >= count {
                return Ok(Outcome { n_iter, ..outcome });
            }
            self.prices.iter_mut().for_each(|price| *price /= 4.0);
        }
        self.all_exemplars(n_iter.max(1), schedule)
    }

    /// Each site stands for itself, which takes no messages.
    fn all_exemplars(&self, n_iter: usize, schedule: Schedule) -> Result<Outcome> {
        let choice = self.assign((0..self.links.len()).collect())?;
        Ok(Outcome { choice, n_iter, converged: true, damping: schedule.damping })
    }
}
