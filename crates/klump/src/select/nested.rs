//! The rule that picks K from a sweep whose partitions grow from one another. A K's score
//! depends on its own partition and the errors of its neighbours, never on the range searched.

use std::ops::RangeInclusive;

use super::search::Step;
use super::thresholds::{K_PENALTY, LEAST_PENALIZED_ELBOW, LOOKAHEAD, MOST_PEAKED};
use super::valley::{ValleyTest, Valleys};
use crate::Result;

/// A K whose clusters are clear.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub k: usize,
    pub elbow: f64,
    pub depth: f64,
}

impl Candidate {
    pub fn score(&self) -> f64 {
        penalized(self.k, self.elbow) * self.depth
    }
}

/// The elbow, discounted for its K: the most that this K can score.
fn penalized(k: usize, elbow: f64) -> f64 {
    elbow * (k as f64).powf(-K_PENALTY)
}

/// The numbers that the elbow at `k` looks at. Steps shrink as K grows and their noise does not, so
/// a large K must also have a steep run-up.
pub(super) fn window(k: usize) -> RangeInclusive<usize> {
    (k - 1 - k / 12).max(1)..=k + LOOKAHEAD
}

/// The elbow at each step: the slope of log error against log K before it, over the steepest slope
/// just after. Without clusters that slope is steady, at about `2 / n_cols`.
pub(super) fn elbows(steps: &[Step], errors: &[f64], n_cols: usize) -> Vec<Option<f64>> {
    let slope = |from: usize, to: usize| {
        let [before, after] =
            [from, to].map(|k| steps.binary_search_by_key(&k, |step| step.k).ok());
        let fall = errors[before?] / errors[after?];
        Some(if fall > 1.0 { fall.min(1e12).ln() / (to as f64 / from as f64).ln() } else { 0.0 })
    };
    // Halving even a round Gaussian cluster gains more, so a flatter slope is only a poor fit.
    let flattest = 0.5 / n_cols as f64;
    let elbow = |&Step { k, .. }: &Step| {
        let before = slope(k - 1, k)?.min(slope(*window(k).start(), k)?);
        let after = (k..k + LOOKAHEAD).map_while(|k| slope(k, k + 1)).fold(flattest, f64::max);
        Some(before / after)
    };
    steps.iter().map(elbow).collect()
}

/// The best two of these steps and their elbows, as far as any are clear.
pub(super) fn rank(test: &ValleyTest, mut steps: Vec<(&Step, f64)>) -> Result<Vec<Candidate>> {
    steps
        .retain(|&(step, elbow)| elbow >= 1.0 && penalized(step.k, elbow) >= LEAST_PENALIZED_ELBOW);
    steps.sort_by(|a, b| penalized(b.0.k, b.1).total_cmp(&penalized(a.0.k, a.1)));
    let mut best: Vec<Candidate> = Vec::new();
    for (step, elbow) in steps {
        if best.get(1).is_some_and(|second| second.score() >= penalized(step.k, elbow)) {
            break;
        }
        let valleys = test.clear_valleys(&step.labels)?.filter(|found| found.peaked < MOST_PEAKED);
        best.extend(valleys.map(|Valleys { depth, .. }| Candidate { k: step.k, elbow, depth }));
        best.sort_by(|a, b| b.score().total_cmp(&a.score()));
    }
    best.truncate(2);
    Ok(best)
}
