//! Repeats Lloyd's steps until a goal is met.
//!
//! The loop only moves rows and centres. [`Monitor`] decides what follows each pass, and
//! [`Reseeding`] whether empty clusters get new centres. Neither sees any rows.

use super::thresholds::{MAX_MOMENTUM, OVERSHOOT};
use super::{Clusters, Lloyd, Prepared};
use crate::Result;
use crate::data::sphere;

/// When the centres are good enough.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    /// Their squared shifts add up to this share of the variance within clusters, per column.
    Shift(f64),
    /// A pass lowers the error by this share of it.
    Gain(f64),
}

/// How far the centres moved, beside the spread of their rows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shift {
    /// The sum of the centres' squared shifts.
    pub squared: f64,
    /// The error of the rows, and their weight.
    pub error: f64,
    pub weight: f64,
    pub n_cols: usize,
}

impl Shift {
    /// Whether it meets [`Goal::Shift`].
    pub fn is_within(self, tol: f64) -> bool {
        self.squared <= tol * (self.error / (self.weight * self.n_cols as f64))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct LloydOptions {
    pub goal: Goal,
    /// At least one.
    pub max_iter: usize,
    /// Whether centres run ahead of the means. Lloyd's algorithm is gradient descent with a small
    /// step, and momentum cuts its long slow tail several times.
    pub momentum: bool,
    /// The stage to report to the observer, if any.
    pub stage: Option<&'static str>,
}

impl LloydOptions {
    /// With momentum, and without reports.
    pub const fn accelerated(goal: Goal, max_iter: usize) -> Self {
        Self { goal, max_iter, momentum: true, stage: None }
    }
}

pub(crate) struct Outcome {
    /// The last assignment. The centres have moved to its means, but rows are not yet reassigned.
    pub clusters: Clusters,
    pub n_iter: usize,
    pub converged: bool,
}

/// Whether empty clusters still get new centres. A reseeding that gains nothing was undone by
/// rounding, and so would every later one be.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Reseeding {
    #[default]
    Allowed,
    /// One was just made, and the next error must be below this.
    OnTrial(f64),
    Abandoned,
}

impl Reseeding {
    /// Takes the error of a pass, and returns whether its empty clusters may be reseeded.
    pub fn allows(&mut self, error: f64) -> bool {
        if let Self::OnTrial(before) = *self {
            *self = if error < before { Self::Allowed } else { Self::Abandoned };
        }
        *self == Self::Allowed
    }
}

/// What a pass changed.
#[derive(Clone, Copy)]
enum Change {
    /// An empty cluster got a new centre.
    Reseeded,
    /// The new means are the old centres.
    Nothing,
    Means,
}

/// What follows a pass.
#[derive(Debug, PartialEq)]
enum Next {
    /// Move to the means and end.
    Stop { converged: bool },
    /// Move to the means.
    Step,
    /// Move beyond the means, with this momentum.
    Extrapolate(f64),
}

/// The stopping rule, and the momentum, which restarts whenever the error fails to fall.
struct Monitor {
    options: LloydOptions,
    /// Of each pass so far.
    errors: Vec<f64>,
    /// The extrapolations in a row that led to the present centres.
    streak: u32,
}

impl Monitor {
    fn after(&mut self, change: Change, error: f64, shift: impl FnOnce() -> Shift) -> Next {
        let improved = self.errors.last().is_some_and(|&last| error < last);
        self.errors.push(error);
        let converged = match (change, self.options.goal) {
            (Change::Reseeded, _) => false,
            (Change::Nothing, _) => true,
            (Change::Means, Goal::Shift(tol)) => shift().is_within(tol),
            // Judged over several passes, since one that overshoots gains nothing.
            (Change::Means, Goal::Gain(gain)) => {
                let window = (self.errors.len() / 4 + 1).min(self.errors.len() - 1);
                let before = self.errors[self.errors.len() - 1 - window];
                window > 0 && (before - error).abs() <= gain * window as f64 * error
            }
        };
        let accelerates = self.options.momentum && improved && matches!(change, Change::Means);
        self.streak = if accelerates { self.streak + 1 } else { 0 };
        match f64::from(self.streak) {
            _ if converged || self.errors.len() >= self.options.max_iter => {
                Next::Stop { converged }
            }
            0.0 => Next::Step,
            streak => Next::Extrapolate(((streak + 1.0) / (streak + 3.0)).min(MAX_MOMENTUM)),
        }
    }
}

impl<'a> Lloyd<'a> {
    /// Converges from `centers`. With momentum, the bounds are approximate too.
    pub fn solve(
        data: &'a Prepared<'a>,
        centers: Vec<f64>,
        options: LloydOptions,
    ) -> Result<(Self, Outcome)> {
        let start = if options.momentum { Self::approximate } else { Self::new };
        let mut lloyd = start(data, centers);
        lloyd.converge(options).map(|outcome| (lloyd, outcome))
    }

    pub fn converge(&mut self, options: LloydOptions) -> Result<Outcome> {
        let (space, n_cols) = (self.data.space, self.data.points.n_cols());
        let (mut clusters, mut previous) = (Clusters::default(), Clusters::default());
        let mut monitor = Monitor { options, errors: Vec::new(), streak: 0 };
        let (mut reseeding, mut centers) = (Reseeding::Allowed, Vec::new());
        loop {
            std::mem::swap(&mut clusters, &mut previous);
            let moved = self.assign()?;
            self.average(&mut clusters)?;
            let (n_iter, error) = (monitor.errors.len() + 1, clusters.error());
            if let Some(stage) = options.stage {
                space.run.report(stage, n_iter, options.max_iter, Some(error));
            }

            let is_rounding = |(mean, old): (&f64, &f64)| (mean - old).abs() <= 1e-12 * old.abs();
            let change = if reseeding.allows(error)
                && self.reseed_empty(&clusters.weights, &mut clusters.means)?
            {
                reseeding = Reseeding::OnTrial(error);
                Change::Reseeded
            } else if n_iter > 1 && moved == Some(0) && monitor.streak == 0
                || reseeding == Reseeding::Abandoned
                    && clusters.means.iter().zip(self.centers()).all(is_rounding)
            {
                Change::Nothing
            } else {
                Change::Means
            };
            let next = monitor.after(change, error, || self.shift_to(&clusters));

            centers.clone_from(&clusters.means);
            if let Next::Extrapolate(momentum) = next {
                let cells = centers.iter_mut().zip(&previous.means).zip(self.centers());
                for ((mean, before), center) in cells {
                    *mean += momentum * (*mean - before) + OVERSHOOT * (*mean - center);
                }
                sphere::project(space.metric, &mut centers, n_cols);
            }
            self.move_to(&mut centers);
            if let Next::Stop { converged } = next {
                return Ok(Outcome { clusters, n_iter, converged });
            }
        }
    }

    /// From the centres to the means of `clusters`.
    pub fn shift_to(&self, clusters: &Clusters) -> Shift {
        let squared = self.squared_shifts(&clusters.means).iter().sum();
        let (error, weight) = (clusters.error(), clusters.weights.iter().sum());
        Shift { squared, error, weight, n_cols: self.data.points.n_cols() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What follows each of these passes, whose squared shift equals the variance.
    fn follow(options: LloydOptions, passes: &[(Change, f64)]) -> Vec<Next> {
        let mut monitor = Monitor { options, errors: Vec::new(), streak: 0 };
        let shift = || Shift { squared: 1.0, error: 12.0, weight: 4.0, n_cols: 3 };
        passes.iter().map(|&(change, error)| monitor.after(change, error, shift)).collect()
    }

    const CONVERGED: Next = Next::Stop { converged: true };

    #[test]
    fn momentum_grows_and_restarts_after_a_rise_or_a_reseeding() {
        let mut passes = [90.0, 80.0, 70.0, 75.0, 60.0, 50.0].map(|error| (Change::Means, error));
        passes[5].0 = Change::Reseeded;
        let options = LloydOptions::accelerated(Goal::Gain(0.0), 100);
        let [first, second] = [0.5, 0.6];
        use Next::{Extrapolate, Step};
        let expected =
            [Step, Extrapolate(first), Extrapolate(second), Step, Extrapolate(first), Step];
        assert_eq!(follow(options, &passes), expected);
        let plain = follow(LloydOptions { momentum: false, ..options }, &passes);
        assert!(plain.iter().all(|next| *next == Step));
        let long: Vec<_> = (0..40).map(|pass| (Change::Means, f64::from(99 - pass))).collect();
        assert_eq!(follow(options, &long)[39], Extrapolate(MAX_MOMENTUM));
    }

    #[test]
    fn a_shift_is_measured_against_the_variance_per_column() {
        let after =
            |tol, change| follow(LloydOptions::accelerated(Goal::Shift(tol), 9), &[(change, 12.0)]);
        assert_eq!(after(1.0, Change::Means), [CONVERGED]);
        assert_eq!(after(0.99, Change::Means), [Next::Step]);
        assert_eq!(after(0.0, Change::Nothing), [CONVERGED]);
        assert_eq!(after(1.0, Change::Reseeded), [Next::Step]);
    }

    #[test]
    fn one_flat_pass_ends_a_short_run_but_not_a_long_one() {
        let last = |errors: &[f64], max_iter| {
            let passes: Vec<_> = errors.iter().map(|&error| (Change::Means, error)).collect();
            follow(LloydOptions::accelerated(Goal::Gain(0.01), max_iter), &passes).pop().unwrap()
        };
        assert_eq!(last(&[50.0, 50.0], 2), CONVERGED);
        assert_eq!(last(&[90.0, 70.0, 50.0, 50.0], 9), Next::Step);
        assert_eq!(last(&[90.0, 70.0, 50.0, 50.0, 50.0], 9), CONVERGED);
        assert_eq!(last(&[90.0, 70.0], 2), Next::Stop { converged: false });
    }

    #[test]
    fn a_reseeding_that_gains_nothing_is_the_last() {
        assert!(Reseeding::OnTrial(5.0).allows(4.0));
        let mut reseeding = Reseeding::OnTrial(5.0);
        assert!(!reseeding.allows(5.0) && !reseeding.allows(1.0));
    }
}
