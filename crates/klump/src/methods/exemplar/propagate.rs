//! Affinity propagation: sweeps until the exemplars hold still, and what to do when they will not.

use rand::RngExt;

use super::facility::{FacilityLocation, NearestTwo, Solution};
use super::messages::{Alternatives, Layer};
use super::thresholds::{
    CLEAR_GAIN, FALLBACK_DAMPINGS, MAX_SEARCHES, OSCILLATION_WINDOW, SPURIOUS_RATIO, TIE_NOISE,
    UNDECIDED,
};
use crate::Result;
use crate::base::parallel;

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
    pub solution: Solution,
    pub n_iter: usize,
    pub converged: bool,
    pub damping: f64,
}

/// Watches a set from one iteration to the next.
#[derive(Default)]
pub(super) struct StableSet {
    pub members: Vec<usize>,
    /// The iterations, up to the last, that gave these members.
    pub age: usize,
}

impl StableSet {
    pub fn see(&mut self, members: impl Iterator<Item = usize>) {
        let members: Vec<usize> = members.collect();
        self.age = if members == self.members { self.age + 1 } else { 1 };
        self.members = members;
    }

    pub fn holds_for(&self, window: usize) -> bool {
        self.age >= window && !self.members.is_empty()
    }
}

/// Whether any point joins and leaves, or leaves and joins, in the course of these sets.
fn oscillates(sets: &[Vec<usize>], n: usize) -> bool {
    let mut changes = vec![0; n];
    for (before, after) in sets.iter().zip(sets.iter().skip(1)) {
        for (these, those) in [(before, after), (after, before)] {
            let changed = these.iter().filter(|point| those.binary_search(point).is_err());
            changed.for_each(|&point| changes[point] += 1);
        }
    }
    changes.iter().any(|&count| count > 1)
}

impl FacilityLocation<'_> {
    /// What each point would pay at its cheapest link; infinity if it has none.
    pub(super) fn cheapest_links(&self) -> Result<Vec<f64>> {
        let least = |point: usize| {
            let mut least = f64::INFINITY;
            self.links.for_each(point, |to, cost| {
                if cost < least && to != point {
                    least = cost;
                }
            });
            least * self.weights[point]
        };
        let blocks =
            parallel::map(self.run, self.links.n_links(), self.links.blocks(), |_, points| {
                Ok(Vec::from_iter(points.map(least)))
            })?;
        Ok(blocks.concat())
    }

    /// The preferences, with noise.
    pub(super) fn options(&self) -> Vec<Alternatives> {
        let mut random = self.run.random(0);
        let noisy = |penalty: &f64| -penalty - TIE_NOISE * penalty.abs() * random.random::<f64>();
        self.penalties.iter().map(noisy).map(Alternatives::preferring).collect()
    }

    /// Each damping gets all its iterations before the next is tried, since messages can converge
    /// after a long oscillation, and the result should then be that of the plain method.
    pub(super) fn propagate(&self, mut schedule: Schedule) -> Result<Outcome> {
        let (n, options) = (self.links.len(), self.options());
        let (mut n_iter, mut seen) = (0, Vec::new());
        loop {
            let Schedule { damping, max_iter, window } = schedule;
            let mut layer = Layer::new(self.links, self.weights, damping, self.run)?;
            let (mut exemplars, mut recent) = (StableSet::default(), Vec::new());
            let mut is_spurious = false;
            for iteration in 1..=max_iter {
                layer.sweep(&options)?;
                n_iter += 1;
                self.run.report("messages", iteration, max_iter, None);
                exemplars.see((0..n).filter(|&point| layer.belief(point) > 0.0));
                if iteration > window && exemplars.holds_for(window) || n == 1 {
                    let solution = self.decode(exemplars.members)?;
                    is_spurious = self.is_spurious(&solution);
                    if is_spurious {
                        break;
                    }
                    let solution = self.break_ties(solution, &layer)?;
                    return Ok(Outcome { solution, n_iter, converged: true, damping });
                }
                if exemplars.age == 1 && !exemplars.members.is_empty() {
                    seen.push(exemplars.members.clone());
                    if seen.iter().map(Vec::len).sum::<usize>() > 256 * n {
                        seen = vec![self.best_of(seen)?.exemplars];
                    }
                }
                if max_iter - iteration < OSCILLATION_WINDOW
                    && recent.last() != Some(&exemplars.members)
                {
                    recent.push(exemplars.members.clone());
                }
            }
            let higher = FALLBACK_DAMPINGS.into_iter().find(|&higher| higher > damping + 0.05);
            let Some(higher) = higher.filter(|_| is_spurious || oscillates(&recent, n)) else {
                let solution = self.improve(self.refine(&self.best_of(seen)?)?, |_| 0.0)?;
                return Ok(Outcome { solution, n_iter, converged: false, damping });
            };
            schedule = schedule.damped(higher);
        }
    }

    /// Whether the exemplars cost several times what they save. Wide oscillations can rest for
    /// long on such a set, often that of all points.
    fn is_spurious(&self, solution: &Solution) -> bool {
        let penalties: f64 = solution.exemplars.iter().map(|&point| self.penalties[point]).sum();
        let saving = |(point, nearest): (usize, &NearestTwo)| {
            nearest.second.1 - if solution.has(point) { 0.0 } else { nearest.first.1 }
        };
        let savings: f64 = solution.points.iter().enumerate().map(saving).sum();
        solution.len() > 2 && savings >= 0.0 && SPURIOUS_RATIO * savings < penalties
    }

    /// Two points with an equal claim can both stay exemplars, or both stand back, for longer than
    /// the noise takes to tell them apart.
    fn break_ties(&self, solution: Solution, layer: &Layer) -> Result<Solution> {
        let threshold = |(point, cheapest): (usize, f64)| {
            let stake = (self.penalties[point] - cheapest).abs();
            let is_undecided = layer.belief(point).abs() <= UNDECIDED * stake;
            if is_undecided { CLEAR_GAIN * stake } else { f64::INFINITY }
        };
        let thresholds =
            Vec::from_iter(self.cheapest_links()?.into_iter().enumerate().map(threshold));
        self.improve(solution, |point| thresholds[point])
    }

    /// Assigns and refines once. Without exemplars, the point that serves all best is taken.
    pub(super) fn decode(&self, mut exemplars: Vec<usize>) -> Result<Solution> {
        if exemplars.is_empty() {
            exemplars.extend(self.cheapest(&Vec::from_iter(0..self.links.len()))?);
        }
        self.refine(&self.assign(exemplars)?)
    }

    fn best_of(&self, mut sets: Vec<Vec<usize>>) -> Result<Solution> {
        // No point pays less than its cheapest link, which rules out most large sets unseen.
        let cheapest = self.cheapest_links()?.into_iter();
        let floors =
            Vec::from_iter(cheapest.zip(&self.penalties).map(|(cost, &penalty)| penalty.min(cost)));
        let floor: f64 = floors.iter().sum();
        sets.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        sets.dedup();
        let mut best = self.decode(Vec::new())?;
        for set in sets {
            if floor + set.iter().map(|&at| self.penalties[at] - floors[at]).sum::<f64>()
                < best.cost
            {
                let solution = self.assign(set)?;
                best = if solution.cost < best.cost { solution } else { best };
            }
        }
        Ok(best)
    }

    /// The same problem with the penalties raised by `extra`.
    pub(super) fn with_extra_penalty(&self, extra: f64) -> Self {
        Self { penalties: self.penalties.iter().map(|penalty| penalty + extra).collect(), ..*self }
    }

    /// Searches for a shift of all penalties that gives about `count` exemplars, and then adds or
    /// drops the rest. Counts can jump, so no search alone would do. `free` is the shift at which
    /// exemplars cost nothing, and `step` the first to try above it. Returns the shift too.
    pub(super) fn propagate_to(
        &self,
        count: usize,
        (free, mut step): (f64, f64),
        schedule: Schedule,
    ) -> Result<(Outcome, f64)> {
        if count >= self.links.len() {
            return Ok((self.with_extra_penalty(free).all_exemplars(1, schedule)?, free));
        }
        let (mut low, mut high) = (0.0, f64::INFINITY);
        let mut best = (self.with_extra_penalty(free + step).propagate(schedule)?, free + step);
        let (mut found, mut n_iter) = (best.0.solution.len(), best.0.n_iter);
        let miss = |found: usize| (found as f64 / count as f64).ln().abs();
        for _ in 1..MAX_SEARCHES {
            if miss(found) < 0.1 || !best.0.converged {
                break;
            }
            (low, high) = if found > count { (step, high) } else { (low, step) };
            let guess = step * (found as f64 / count as f64).powf(1.5).clamp(1.0 / 16.0, 16.0);
            step = if low < guess && guess < high { guess } else { low.sqrt() * high.sqrt() };
            // Few exemplars with high penalties nearly always oscillate under little damping.
            let damping =
                best.0.damping.max(if found > 2 * count { FALLBACK_DAMPINGS[1] } else { 0.0 });
            let outcome =
                self.with_extra_penalty(free + step).propagate(schedule.damped(damping))?;
            (found, n_iter) = (outcome.solution.len(), n_iter + outcome.n_iter);
            if !outcome.converged {
                break;
            } else if miss(found) <= miss(best.0.solution.len()) {
                best = (outcome, free + step);
            }
        }
        let (outcome, shift) = best;
        let solution = self.with_extra_penalty(shift).resize(outcome.solution, count)?;
        Ok((Outcome { solution, n_iter, ..outcome }, shift))
    }

    /// Quarters the penalties until there are `count` exemplars.
    pub(super) fn propagate_past(&mut self, count: usize, schedule: Schedule) -> Result<Outcome> {
        let (n, mut n_iter) = (self.links.len(), 0);
        for _ in 0..if count < n { 20 } else { 0 } {
            let outcome = self.propagate(schedule)?;
            n_iter += outcome.n_iter;
            if outcome.solution.len() >= count {
                return Ok(Outcome { n_iter, ..outcome });
            }
            self.penalties.iter_mut().for_each(|penalty| *penalty /= 4.0);
        }
        self.all_exemplars(n_iter.max(1), schedule)
    }

    /// Each point stands for itself, which takes no messages.
    fn all_exemplars(&self, n_iter: usize, schedule: Schedule) -> Result<Outcome> {
        let solution = self.assign((0..self.links.len()).collect())?;
        Ok(Outcome { solution, n_iter, converged: true, damping: schedule.damping })
    }
}
