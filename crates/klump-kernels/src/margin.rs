//! Turns a score into an interval around the true distance.
//!
//! With `x'` and `c'` the rounded row and centre, `|x − c|` differs from `|x' − c'|` by at most the
//! two rounding errors. A centre's error is bounded both absolutely and, so that one remote centre
//! does not blunt the rest, relative to its length, which is at most `|x'| + |x' − c'|`.

use fearless_simd::{f32x16, prelude::*};

use crate::round::UNBOUNDED_ERROR;

/// Distances below this, in frame units, are left to the exact routine.
pub(crate) const RESOLUTION: f32 = 1e-12;
/// A score errs by at most `2ε(|x| + |c|)²`, and `(|x| + |c|)² ≤ 4.5|x|² + 9|x − c|²`.
const NORM_ROUNDING: f32 = 10.0 * f32::EPSILON;
const SCORE_ROUNDING: f32 = 32.0 * f32::EPSILON;

/// The rounding errors of a set of centres.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Margin {
    absolute: f32,
    relative: f32,
    floor: f32,
    /// The share of the worst rounding error that is allowed for; one, for a proof.
    pub error_share: f32,
}

impl Margin {
    /// The margin of no centres.
    pub fn new(error_share: f32) -> Self {
        Self { absolute: 0.0, relative: 0.0, floor: RESOLUTION, error_share }
    }

    /// Widens the margin for a centre with these header fields.
    pub fn admit(&mut self, squared_norm: f32, error: f32) {
        let relative = 1.001 * error / squared_norm.sqrt();
        if relative < 0.5 {
            self.absolute = self.absolute.max(error);
            self.relative = self.relative.max(relative);
        } else {
            self.floor = self.floor.max(error + RESOLUTION);
        }
    }

    /// Whether the scores of every centre mean anything.
    pub fn is_in_range(&self) -> bool {
        self.floor < UNBOUNDED_ERROR
    }

    /// The margin around rows with these squared lengths and errors.
    #[inline(always)]
    pub fn around<S: Simd>(self, (squared_norm, error): (f32x16<S>, f32x16<S>)) -> RowMargin<S> {
        RowMargin {
            centers: self,
            norm: squared_norm.sqrt(),
            rounding: squared_norm * NORM_ROUNDING,
            error: error.mul_add(self.error_share, self.floor),
        }
    }
}

/// A [`Margin`] for sixteen rows.
#[derive(Clone, Copy)]
pub(crate) struct RowMargin<S: Simd> {
    centers: Margin,
    norm: f32x16<S>,
    rounding: f32x16<S>,
    error: f32x16<S>,
}

impl<S: Simd> RowMargin<S> {
    /// No centre with this score or more is nearer than the result.
    #[inline(always)]
    pub fn lower(&self, score: f32x16<S>) -> f32x16<S> {
        let distance = score.mul_sub(1.0 - SCORE_ROUNDING, self.rounding).max(0.0).sqrt();
        distance - self.slack(distance)
    }

    /// No centre with this score or less is farther than the result.
    #[inline(always)]
    pub fn upper(&self, score: f32x16<S>) -> f32x16<S> {
        let distance = score.max(0.0).mul_add(1.0 + SCORE_ROUNDING, self.rounding).sqrt();
        distance + self.slack(distance)
    }

    /// No centre with a higher score than the result is within `reach`.
    #[inline(always)]
    pub fn highest_score(&self, reach: f32x16<S>) -> f32x16<S> {
        // The slack grows with the distance, by less than half of it.
        let distance = self.slack(reach).mul_add(1.001 + 2.0 * self.centers.relative, reach);
        distance.mul_add(distance, self.rounding) * (1.0 + 2.0 * SCORE_ROUNDING)
    }

    #[inline(always)]
    fn slack(&self, distance: f32x16<S>) -> f32x16<S> {
        let Margin { absolute, relative, error_share, .. } = self.centers;
        ((self.norm + distance) * relative).min(absolute).mul_add(error_share, self.error)
    }
}
