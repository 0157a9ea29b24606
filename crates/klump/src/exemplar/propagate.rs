//! Affinity propagation: sweeps until the exemplars hold still, and what to do when they will not.

use rand::RngExt;

use super::messages::{Layer, Options};
use super::problem::{Choice, Problem};
use crate::Result;

/// Seeded noise on the preferences, relative to the stakes, which breaks exact ties.
const NOISE: f64 = 1e-12;
/// The dampings to go on with when messages oscillate.
const CALMER: [f64; 2] = [0.75, 0.9];
/// A site whose belief is within this share of its stake may be caught in a tie.
const UNDECIDED: f64 = 0.02;
/// Such a site is flipped if that gains this share of its stake, against what the messages say.
const CLEAR_GAIN: f64 = 0.1;
const MAX_SEARCHES: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub damping: f64,
    /// At one damping.
    pub max_iter: usize,
    /// The iterations for which the exemplars must stay the same.
    pub window: usize,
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

/// Counts how often sites change their minds.
struct Swings {
    is_exemplar: Vec<bool>,
    counts: Vec<u8>,
    /// The periods in a row in which many sites swung.
    wild_periods: usize,
    any_swung: bool,
}

impl Swings {
    const PERIOD: usize = 25;

    fn new(n: usize) -> Self {
        Self { is_exemplar: vec![false; n], counts: vec![0; n], wild_periods: 0, any_swung: false }
    }

    fn see(&mut self, beliefs: &[f64], iteration: usize) {
        for ((was, count), &belief) in
            self.is_exemplar.iter_mut().zip(&mut self.counts).zip(beliefs)
        {
            *count += u8::from(std::mem::replace(was, belief > 0.0) != (belief > 0.0));
        }
        if iteration.is_multiple_of(Self::PERIOD) {
            let swung = self.counts.iter().filter(|&&count| count >= 2).count();
            let is_wild = swung > 8 && swung * 10 > self.counts.len();
            self.wild_periods = if is_wild { self.wild_periods + 1 } else { 0 };
            self.any_swung = swung > 0;
            self.counts.fill(0);
        }
    }
}

impl Problem<'_> {
    /// For each site, how far its price is from what it would pay at its cheapest link.
    fn stakes(&self, first_choices: impl Iterator<Item = f64>) -> Vec<f64> {
        let stake =
            |(price, best): (&f64, f64)| if best.is_finite() { (price + best).abs() } else { 0.0 };
        self.prices.iter().zip(first_choices).map(stake).collect()
    }

    /// The preferences, with noise.
    pub(super) fn options(&self) -> Vec<Options> {
        let mut random = self.run.random(0);
        let noisy = |price: &f64| -price - NOISE * price.abs() * random.random::<f64>();
        self.prices.iter().map(noisy).map(Options::preferring).collect()
    }

    pub(super) fn propagate(&self, mut schedule: Schedule) -> Result<Outcome> {
        let (n, options) = (self.links.len(), self.options());
        let (mut n_iter, mut seen, mut stakes) = (0, Vec::new(), Vec::new());
        loop {
            let Schedule { damping, max_iter, window } = schedule;
            let calmer = CALMER.into_iter().find(|&calmer| calmer > damping + 0.05);
            let mut layer = Layer::new(self.links, self.weights, damping, self.run)?;
            let (mut watch, mut swings) = (Watch::default(), Swings::new(n));
            for iteration in 1..=max_iter {
                layer.sweep(&options)?;
                n_iter += 1;
                self.run.report("messages", iteration, max_iter, None);
                let senders = layer.senders().iter();
                if n_iter == 1 {
                    stakes = self.stakes(senders.clone().map(|sender| sender.best));
                }
                let beliefs: Vec<f64> = senders
                    .map(|sender| sender.own_responsibility + sender.own_availability)
                    .collect();
                watch.see((0..n).filter(|&site| beliefs[site] > 0.0));
                if iteration > window && watch.holds_for(window) || n == 1 {
                    let hurdle = |site: usize| match beliefs[site].abs() <= UNDECIDED * stakes[site]
                    {
                        true => CLEAR_GAIN * stakes[site],
                        false => f64::INFINITY,
                    };
                    let choice = self.mend(self.decode(watch.members)?, hurdle)?;
                    return Ok(Outcome { choice, n_iter, converged: true, damping });
                }
                if watch.age == 1 && !watch.members.is_empty() {
                    seen.push(watch.members.clone());
                    if seen.iter().map(Vec::len).sum::<usize>() > 256 * n {
                        seen = vec![self.best_of(seen)?.exemplars];
                    }
                }
                swings.see(&beliefs, iteration);
                if swings.wild_periods >= 3 && calmer.is_some() {
                    break;
                }
            }
            match calmer.filter(|_| swings.any_swung) {
                Some(calmer) => {
                    let window = (window as f64 * (1.0 - damping) / (1.0 - calmer)) as usize;
                    schedule =
                        Schedule { damping: calmer, window: window.min(max_iter / 4), max_iter };
                }
                None => {
                    let choice = self.mend(self.refine(&self.best_of(seen)?)?, |_| 0.0)?;
                    return Ok(Outcome { choice, n_iter, converged: false, damping });
                }
            }
        }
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
        let floors: Vec<f64> = (0..self.links.len())
            .map(|site| self.links.costs(site).iter().fold(f64::INFINITY, |a, &b| a.min(b)))
            .zip(self.weights.iter().zip(&self.prices))
            .map(|(cost, (weight, &price))| price.min(cost * weight))
            .collect();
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
            let damping = best.0.damping;
            let outcome = self.dearer(free + step).propagate(Schedule { damping, ..schedule })?;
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
        let choice = self.assign((0..n).collect())?;
        Ok(Outcome { choice, n_iter: n_iter.max(1), converged: true, damping: schedule.damping })
    }
}
