//! The rule that picks K from a sweep. A K's score depends on its own partition and the errors of
//! its neighbours, never on the range searched.

use std::ops::RangeInclusive;

use super::search::Step;
use super::separation::Separation;
use super::valley::{self, Valleys};
use crate::metrics::{Groups, Vectors};
use crate::{Result, Run};

/// The steps after K that its elbow looks at, since one poor step is no elbow.
pub(super) const LOOKAHEAD: usize = 3;
/// Clusters are clear if the rows between them are at least this much thinner,
const LEAST_DEPTH: f64 = 0.2;
/// by this many standard deviations,
const LEAST_EVIDENCE: f64 = 3.0;
/// and they have this many rows on average.
const LEAST_ROWS: usize = 3;
/// With this share of cuts through peaks, they are true clusters in slices.
const MOST_PEAKED: f64 = 0.4;
/// Errors are noisier at large K, and there are more Ks to be fooled by, so scores fall as this
/// power of K.
const THRIFT: f64 = 0.3;
/// So an elbow must be 1.2 at K = 10 and 2.4 at K = 100, which noise seldom reaches.
const LEAST_PROMISE: f64 = 0.6;

/// A K whose clusters are clear.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub k: usize,
    pub elbow: f64,
    pub depth: f64,
}

impl Candidate {
    pub fn score(&self) -> f64 {
        promise(self.k, self.elbow) * self.depth
    }
}

/// The most that a K with this elbow can score.
fn promise(k: usize, elbow: f64) -> f64 {
    elbow * (k as f64).powf(-THRIFT)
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

/// The probe's rows, in the columns that partitions are judged on.
pub(super) struct Judge<'a, V> {
    /// Where there are categories, valleys prove nothing unless the clusters are separate too.
    pub separation: Option<&'a Separation<'a>>,
    pub vectors: &'a V,
    pub rows: &'a [u32],
    pub run: &'a Run,
}

impl<V: Vectors> Judge<'_, V> {
    /// The depth of the valleys between these clusters, if they are clear.
    pub fn clear_depth(&self, labels: &[u32]) -> Result<Option<f64>> {
        Ok(self.clear_valleys(labels)?.map(|valleys| valleys.depth))
    }

    fn clear_valleys(&self, labels: &[u32]) -> Result<Option<Valleys>> {
        let groups = Groups::of(self.rows.iter().copied(), labels);
        if !(2..=self.rows.len() / LEAST_ROWS).contains(&groups.n_clusters())
            || self.separation.is_some_and(|separation| !separation.is_mostly_separate(labels))
        {
            return Ok(None);
        }
        let valleys = valley::measure(self.vectors, &groups, self.run)?;
        Ok((valleys.depth >= LEAST_DEPTH && valleys.evidence >= LEAST_EVIDENCE).then_some(valleys))
    }

    /// The best two of these steps and their elbows, as far as any are clear.
    pub fn rank(&self, mut steps: Vec<(&Step, f64)>) -> Result<Vec<Candidate>> {
        steps.retain(|&(step, elbow)| elbow >= 1.0 && promise(step.k, elbow) >= LEAST_PROMISE);
        steps.sort_by(|a, b| promise(b.0.k, b.1).total_cmp(&promise(a.0.k, a.1)));
        let mut best: Vec<Candidate> = Vec::new();
        for (step, elbow) in steps {
            if best.get(1).is_some_and(|second| second.score() >= promise(step.k, elbow)) {
                break;
            }
            let valleys =
                self.clear_valleys(&step.labels)?.filter(|found| found.peaked < MOST_PEAKED);
            best.extend(valleys.map(|Valleys { depth, .. }| Candidate { k: step.k, elbow, depth }));
            best.sort_by(|a, b| b.score().total_cmp(&a.score()));
        }
        best.truncate(2);
        Ok(best)
    }
}
