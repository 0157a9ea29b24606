//! Summaries of a column of numbers in which NaN means missing.

use serde::{Deserialize, Serialize};

/// With no more values than this, a column is a rating, whose steps are equal by design.
pub(crate) const MOST_STEPS: usize = 11;
/// Independent accumulators, so that the loops below are vectorised and their rounding errors stay small.
const LANES: usize = 8;
/// How many values quantiles are taken from.
const QUANTILE_SAMPLE: usize = 8192;

/// At most `size` rising positions below `len`: one from each equal stretch, placed so as to miss any period.
pub fn spread(len: usize, size: usize) -> impl ExactSizeIterator<Item = usize> {
    let size = size.min(len);
    (0..size).map(move |index| {
        let [start, end] =
            [index, index + 1].map(|index| (index as u64 * len as u64 / size as u64) as usize);
        start + ((index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as usize % (end - start)
    })
}

/// A sorted sample of a column.
#[derive(Clone, Debug)]
pub struct Quantiles(Vec<f64>);

impl Quantiles {
    /// Samples the values that are present.
    pub fn of(values: &[f64]) -> Self {
        let present = |x: &f64| !x.is_nan();
        let mut sample: Vec<f64> =
            spread(values.len(), QUANTILE_SAMPLE).map(|row| values[row]).filter(present).collect();
        if values.len() > QUANTILE_SAMPLE && sample.len() < QUANTILE_SAMPLE / 8 {
            sample = values.iter().copied().filter(present).collect();
        }
        sample.sort_unstable_by(f64::total_cmp);
        Self(sample)
    }

    /// The sample, in rising order.
    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// The value below which `share` of the sample lies; NaN if the sample is empty.
    pub fn at(&self, share: f64) -> f64 {
        let position = share * self.0.len().saturating_sub(1) as f64;
        let at = |index: f64| self.0.get(index as usize).copied().unwrap_or(f64::NAN);
        let (below, above) = (at(position.floor()), at(position.ceil()));
        below + (above - below) * position.fract()
    }

    pub(crate) fn above(&self, floor: f64) -> Self {
        Self(self.0[self.0.partition_point(|&x| x <= floor)..].to_vec())
    }
}

/// Where a column's ordinary values end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// A value below the first or above the second is a stray.
    pub fences: [f64; 2],
    /// What such a value is replaced by.
    pub edges: [f64; 2],
}

impl Limits {
    pub(crate) const NONE: Self = Self::at([f64::NEG_INFINITY, f64::INFINITY]);

    /// Limits that move a stray to its fence.
    pub(crate) const fn at(fences: [f64; 2]) -> Self {
        Self { fences, edges: fences }
    }

    /// Whether `x` is a value and no stray.
    pub fn contain(&self, x: f64) -> bool {
        (self.fences[0] <= x) & (x <= self.fences[1])
    }

    /// `x`, or the edge that it strays beyond.
    #[inline(always)]
    pub fn pull_in(&self, x: f64) -> f64 {
        let raised = if x < self.fences[0] { self.edges[0] } else { x };
        if x > self.fences[1] { self.edges[1] } else { raised }
    }
}

/// The weighted moments of the values that are present. All are zero if none is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// The mean.
    pub mean: f64,
    /// The population standard deviation.
    pub deviation: f64,
}

/// Folds each value and its weight into `N` accumulators a lane. A missing value arrives as 0 with weight 0.
#[inline(always)]
fn fold<const N: usize>(
    values: &[f64],
    weights: Option<&[f64]>,
    step: impl Fn([f64; N], f64, f64) -> [f64; N],
) -> [[f64; LANES]; N] {
    let mut totals = [[0.0; LANES]; N];
    let mut add = |lane: usize, x: f64, weight: f64| {
        let (x, weight) = if x.is_nan() | (weight == 0.0) { (0.0, 0.0) } else { (x, weight) };
        let next = step(std::array::from_fn(|n| totals[n][lane]), x, weight);
        (0..N).for_each(|n| totals[n][lane] = next[n]);
    };
    if let Some(weights) = weights {
        values
            .iter()
            .zip(weights)
            .enumerate()
            .for_each(|(row, (&x, &weight))| add(row % LANES, x, weight));
    } else {
        let (chunks, rest) = values.as_chunks::<LANES>();
        chunks.iter().for_each(|chunk| (0..LANES).for_each(|lane| add(lane, chunk[lane], 1.0)));
        rest.iter().enumerate().for_each(|(lane, &x)| add(lane, x, 1.0));
    }
    totals
}

impl Moments {
    /// The moments of the values once their strays are pulled in. The edges give the place and the
    /// size of the values, so one pass is enough.
    pub fn within(values: &[f64], weights: Option<&[f64]>, limits: Limits) -> Self {
        let [low, high] = limits.edges;
        let (middle, unit) = (low.midpoint(high), high - low);
        let per_unit = unit.recip();
        let [total, first, second] = fold(values, weights, |[total, first, second], x, weight| {
            let d = (limits.pull_in(x) - middle) * per_unit;
            [total + weight, first + weight * d, second + weight * d * d]
        })
        .map(|lanes| lanes.iter().sum::<f64>());
        if total == 0.0 {
            return Self::default();
        }
        let (first, second) = (first / total, second / total);
        Self {
            mean: middle + first * unit,
            deviation: (second - first * first).max(0.0).sqrt() * unit,
        }
    }

    /// Two passes, the second about the mean and in units of the largest value, so nothing cancels or overflows.
    pub fn of(values: &[f64], weights: Option<&[f64]>) -> Self {
        let sum = |lanes: [f64; LANES]| lanes.iter().sum::<f64>();
        let [total, first, largest] =
            fold(values, weights, |[total, first, largest], x, weight| {
                [
                    total + weight,
                    first + weight * x,
                    if x.abs() > largest { x.abs() } else { largest },
                ]
            });
        let (total, largest) = (sum(total), largest.into_iter().fold(0.0, f64::max));
        if total == 0.0 || largest < f64::MIN_POSITIVE {
            return Self::default();
        }
        let (rough_mean, per_unit) = (sum(first) / total, largest.recip());
        let [first, second] = fold(values, weights, |[first, second], x, weight| {
            let d = (x - rough_mean) * per_unit;
            [first + weight * d, second + weight * d * d]
        })
        .map(|lanes| sum(lanes) / total);
        let deviation = (second - first * first).max(0.0).sqrt();
        Self { mean: rough_mean + first * largest, deviation: deviation * largest }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_survive_offsets_and_extreme_scales() {
        for (offset, scale) in [(0.0, 1.0), (1.7e12, 1.0), (0.0, 1e160), (0.0, 1e-160)] {
            let values = [0.0, 1.0, f64::NAN, 10.0, 11.0]
                .repeat(5)
                .iter()
                .map(|x| x * scale + offset)
                .collect::<Vec<_>>();
            let moments = Moments::of(&values, None);
            assert!(((moments.mean - offset) / scale - 5.5).abs() < 1e-9, "{moments:?}");
            assert!((moments.deviation / scale - 25.25f64.sqrt()).abs() < 1e-9, "{moments:?}");
        }
    }

    #[test]
    fn weights_act_as_repeats() {
        let weighted = Moments::of(&[1.0, 4.0, 1e9], Some(&[3.0, 1.0, 0.0]));
        assert_eq!(weighted, Moments::of(&[1.0, 1.0, 1.0, 4.0], None));
    }

    #[test]
    fn a_spread_sample_does_not_lock_onto_a_period() {
        let odd = spread(100_000, 1000).filter(|row| row % 2 == 1).count();
        assert!((400..600).contains(&odd), "{odd}");
        assert_eq!(spread(3, 10).collect::<Vec<_>>(), [0, 1, 2]);
    }
}
