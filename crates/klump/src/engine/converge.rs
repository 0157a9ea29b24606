//! Repeats Lloyd's steps until a goal is met.

use super::{Clusters, Lloyd};
use crate::Result;
use crate::data::sphere;

/// The largest share of the means' last step that is added to the next (Nesterov, 1983).
const MAX_MOMENTUM: f64 = 0.9;
/// The share of its way by which a centre overshoots its mean, which shakes rows loose from
/// shallow optima.
const OVERSHOOT: f64 = 0.5;

/// When the centres are good enough.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    /// Their squared shifts add up to this share of the variance within clusters, per column.
    Shift(f64),
    /// A pass lowers the error by this share of it.
    Gain(f64),
}

#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub goal: Goal,
    pub max_iter: usize,
    /// Whether centres run ahead of the means. Lloyd's algorithm is gradient descent with a timid
    /// step, and momentum cuts its long slow tail several times.
    pub momentum: bool,
    /// The stage to report to the observer, if any.
    pub stage: Option<&'static str>,
}

pub(crate) struct Outcome {
    /// The last assignment. The centres have moved to its means, but rows are not yet reassigned.
    pub clusters: Clusters,
    pub n_iter: usize,
    pub converged: bool,
}

impl Lloyd<'_> {
    pub fn converge(&mut self, rule: Rule) -> Result<Outcome> {
        let (space, n_cols) = (self.data.space, self.data.points.n_cols());
        let (mut clusters, mut previous) = (Clusters::default(), Clusters::default());
        let (mut next, mut errors) = (Vec::new(), Vec::new());
        let (mut n_iter, mut converged, mut run_up) = (0, false, 0.0_f64);
        let (mut mended, mut futile) = (false, false);
        while n_iter < rule.max_iter && !converged {
            std::mem::swap(&mut clusters, &mut previous);
            let moved = self.assign()?;
            self.average(&mut clusters)?;
            n_iter += 1;
            let error = clusters.error();
            if let Some(stage) = rule.stage {
                space.run.report(stage, n_iter, rule.max_iter, Some(error));
            }
            let improved = errors.last().is_some_and(|&last| error < last);
            errors.push(error);

            // A mending that gains nothing chased the rounding of a mean, and would do so for ever.
            futile |= mended && !improved;
            mended = !futile && self.mend(&clusters.weights, &mut clusters.means)?;
            let rounding = |(mean, old): (&f64, &f64)| (mean - old).abs() <= 1e-12 * old.abs();
            let settled = n_iter > 1 && moved == Some(0) && run_up == 0.0
                || futile && clusters.means.iter().zip(self.centers()).all(rounding);
            converged = !mended && (settled || self.meets(rule.goal, &clusters, &errors));
            let last = converged || n_iter == rule.max_iter;
            run_up = if rule.momentum && improved && !mended && !last { run_up + 1.0 } else { 0.0 };

            next.clone_from(&clusters.means);
            if run_up > 0.0 {
                let push = ((run_up + 1.0) / (run_up + 3.0)).min(MAX_MOMENTUM);
                for ((next, before), center) in
                    next.iter_mut().zip(&previous.means).zip(self.centers())
                {
                    *next += push * (*next - before) + OVERSHOOT * (*next - center);
                }
                sphere::project(space.metric, &mut next, n_cols);
            }
            self.move_to(&mut next);
        }
        Ok(Outcome { clusters, n_iter, converged })
    }

    /// Whether moving to the means of `clusters`, after passes with these `errors`, is enough.
    pub fn meets(&self, goal: Goal, clusters: &Clusters, errors: &[f64]) -> bool {
        let (n_cols, error) = (self.data.points.n_cols(), clusters.error());
        match goal {
            Goal::Shift(tol) => {
                let shifts = self.squared_shifts(&clusters.means);
                let variance = error / (clusters.weights.iter().sum::<f64>() * n_cols as f64);
                shifts.iter().sum::<f64>() <= tol * variance
            }
            // Judged over several passes, since one that overshoots gains nothing.
            Goal::Gain(gain) => {
                let window = (errors.len() / 4 + 1).min(errors.len() - 1);
                let before = errors[errors.len() - 1 - window];
                window > 0 && (before - error).abs() <= gain * window as f64 * error
            }
        }
    }
}
