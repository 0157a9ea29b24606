//! The rule for a sweep whose Ks start afresh, as on text.
//!
//! Each K lands in a local optimum of its own, so one step of the curve says little, and an elbow
//! is measured over several. Topics overlap the more there are, so the depth of the valleys only
//! decides whether a K is clear, not how good it is.

use std::ops::RangeInclusive;

use super::nested::Candidate;
use super::search::Step;
use super::valley::ValleyTest;
use crate::Result;

/// The numbers that the elbow at `k` looks at. Steps shrink as K grows, and the noise does not.
pub(super) fn window(k: usize) -> RangeInclusive<usize> {
    let reach = (k / 3).clamp(3, 6);
    k.saturating_sub(reach).max(1)..=k + reach
}

/// The elbow at each step: the mean fall of log error per cluster before it, over that after it.
pub(super) fn elbows(steps: &[Step], errors: &[f64]) -> Vec<Option<f64>> {
    let slope = |from: usize, to: usize| {
        let fall = errors[from] / errors[to];
        if fall > 1.0 { fall.min(1e12).ln() / (steps[to].k - steps[from].k) as f64 } else { 0.0 }
    };
    let elbow = |at: usize| {
        let window = window(steps[at].k);
        let first = steps.partition_point(|step| step.k < *window.start());
        let last = steps.partition_point(|step| step.k <= *window.end()) - 1;
        // Where the error does not fall at all afterwards, the elbow is large but finite.
        (first < at).then(|| slope(first, at) / slope(at, last).max(1e-9))
    };
    (0..steps.len()).map(elbow).collect()
}

/// The two sharpest elbows whose clusters are clear.
pub(super) fn rank(test: &ValleyTest, mut steps: Vec<(&Step, f64)>) -> Result<Vec<Candidate>> {
    steps.retain(|&(_, elbow)| elbow >= 1.0);
    steps.sort_by(|a, b| b.1.total_cmp(&a.1));
    let clear = |(step, elbow): (&Step, f64)| {
        let valleys = test.clear_valleys(&step.labels).transpose()?;
        Some(valleys.map(|valleys| Candidate { k: step.k, elbow, depth: valleys.depth }))
    };
    steps.into_iter().filter_map(clear).take(2).collect()
}
