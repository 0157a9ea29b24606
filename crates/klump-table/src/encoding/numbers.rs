//! Learns how a column of numbers is scaled: as a flag, or standardised, perhaps after a logarithm.

use std::f64::consts::SQRT_2;

use super::modes::spoils_groups;
use super::{Transform, soft_log};
use crate::stats::{Limits, MOST_STEPS, Moments, Quantiles, spread};

/// The share of rows at each end that has no say in where a column's ordinary values end.
const TRIMMED: f64 = 0.01;
/// The fewest remote values that can be a group, and their least share.
const LEAST_GROUP: usize = 8;
const LEAST_GROUP_SHARE: f64 = 0.002;
/// How much likelier, in logarithms per row, the logged values must be. Rows that are not yet in
/// groups need more, since one small group of high values looks like skew.
const LEAST_GAIN: f64 = 0.05;
const LEAST_GAIN_IN_GROUPS: f64 = 0.02;
/// Logarithms are slow, and this many give a scale to within half a percent.
const LOGGED_ROWS: usize = 1 << 16;

/// A column with a sorted sample of it.
pub(super) struct Numbers<'a> {
    pub values: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub sample: Quantiles,
}

/// The fields of [`Transform::Number`] that place a value.
#[derive(Clone, Copy)]
pub(super) struct Scaling {
    pub flag: bool,
    pub knee: Option<f64>,
    pub limits: Option<Limits>,
    pub shift: f64,
    pub scale: f64,
}

impl Scaling {
    pub const NONE: Self = Self { flag: false, knee: None, limits: None, shift: 0.0, scale: 1.0 };

    pub fn standardising(moments: &Moments) -> Self {
        let scale = if moments.deviation == 0.0 { 1.0 } else { moments.deviation.recip() };
        Self { shift: moments.mean, scale, ..Self::NONE }
    }
}

impl<'a> Numbers<'a> {
    pub fn new(values: &'a [f64], weights: Option<&'a [f64]>) -> Self {
        Self { values, weights, sample: Quantiles::of(values) }
    }

    pub fn transform(&self, scaling: Scaling, date: bool, unit: &str) -> Transform {
        let Scaling { flag, knee, limits, shift, scale } = scaling;
        let percentiles = Some([0.05, 0.5, 0.95].map(|share| self.sample.at(share)))
            .filter(|percentiles| percentiles.iter().all(|x| x.is_finite()));
        Transform::Number { date, flag, knee, limits, shift, scale, unit: unit.into(), percentiles }
    }

    /// For a column of two values, 0 for the commoner (or the first), and the distance of two levels
    /// for the other. Standardising would put a rare flag's rows far from all others.
    pub fn as_flag(&self) -> Option<Scaling> {
        let mut present = self.values.iter().copied().filter(|value| !value.is_nan());
        let (first, mut other, mut lead) = (present.next()?, None, 1_isize);
        for value in present {
            if value != first && *other.get_or_insert(value) != value {
                return None;
            }
            lead += if value == first { 1 } else { -1 };
        }
        let (usual, rare) = if lead >= 0 { (first, other?) } else { (other?, first) };
        Some(Scaling { flag: true, shift: usual, scale: SQRT_2 / (rare - usual), ..Scaling::NONE })
    }

    /// Standardises by the ordinary values, after a logarithm if there is a `knee`.
    pub fn robustly(&self, knee: Option<f64>) -> Scaling {
        let Some(knee) = knee else {
            return scaling(self.values, self.weights, self.sample.values());
        };
        let rows: Vec<usize> = spread(self.values.len(), LOGGED_ROWS).collect();
        let values: Vec<f64> = rows.iter().map(|&row| soft_log(self.values[row], knee)).collect();
        let weights: Option<Vec<f64>> =
            self.weights.map(|all| rows.iter().map(|&row| all[row]).collect());
        let sorted: Vec<f64> = self.sample.values().iter().map(|&x| soft_log(x, knee)).collect();
        Scaling { knee: Some(knee), ..scaling(&values, weights.as_deref(), &sorted) }
    }

    /// The knee of the logarithm, if that makes the values likelier as Gaussians of one width (Box
    /// and Cox, 1964) and spoils no groups. `groups` has rows with their group; without it, all rows are one.
    pub fn knee(&self, groups: Option<&[(usize, u32)]>) -> Option<f64> {
        let sorted = self.sample.values();
        let has_many_values = sorted.chunk_by(|a, b| a == b).nth(MOST_STEPS).is_some();
        if !has_many_values || self.sample.at(0.02) < 0.0 {
            return None;
        }
        // Zeros then lie near the smallest amounts. Without any, the logarithm can be all but pure.
        let small = self.sample.above(0.0).at(0.05);
        let knee = if self.sample.at(0.02) > 0.0 { small / 8.0 } else { small };
        let logged: Vec<f64> = sorted.iter().map(|&x| soft_log(x, knee)).collect();
        let [low, high] = limits_of(sorted).unwrap_or(Limits::NONE).fences;
        let [_, highest] = limits_of(&logged).unwrap_or(Limits::NONE).fences;
        let mut rows: Vec<(f64, u32)> = match groups {
            Some(groups) => groups.iter().map(|&(row, group)| (self.values[row], group)).collect(),
            None => sorted.iter().map(|&x| (x, 0)).collect(),
        };
        rows.retain(|&(x, _)| x >= low && (x <= high || soft_log(x, knee) <= highest));
        rows.sort_by_key(|&(_, group)| group);
        let log_deviation = |scaled: &dyn Fn(f64) -> f64| {
            let squares = rows.chunk_by(|a, b| a.1 == b.1).map(|group| {
                let values: Vec<f64> = group.iter().map(|&(x, _)| scaled(x)).collect();
                Moments::of(&values, None).deviation.powi(2) * group.len() as f64
            });
            squares.sum::<f64>().ln() / 2.0
        };
        let stretch = rows.iter().map(|&(x, _)| -soft_log(x, knee).abs()).sum::<f64>();
        let gain = log_deviation(&|x| x / knee) - log_deviation(&|x| soft_log(x, knee))
            + stretch / rows.len() as f64;
        let is_likelier = gain > if groups.is_some() { LEAST_GAIN_IN_GROUPS } else { LEAST_GAIN };
        // A group near zero makes any logarithm likely, which then spreads it and squeezes the others together.
        (is_likelier && !spoils_groups(sorted, |x| soft_log(x, knee))).then_some(knee)
    }
}

fn scaling(values: &[f64], weights: Option<&[f64]>, sorted: &[f64]) -> Scaling {
    let limits = limits_of(sorted);
    let within = |limits| Moments::within(values, weights, limits);
    Scaling {
        limits,
        ..Scaling::standardising(&limits.map_or_else(|| Moments::of(values, weights), within))
    }
}

/// The edges are those of the trimmed range of `sorted`, and the fences as far beyond as that is wide.
fn limits_of(sorted: &[f64]) -> Option<Limits> {
    let trimmed = |sorted: &[f64]| {
        let count = ((TRIMMED * sorted.len() as f64) as usize).max((sorted.len() / 20).min(3));
        Some([*sorted.get(count)?, sorted[sorted.len() - 1 - count]])
    };
    let [mut low, mut high] = trimmed(sorted).filter(|_| sorted.len() >= 20)?;
    // If most rows share one value, such as zero, the others would all be trimmed.
    let median = sorted[sorted.len() / 2];
    let others: Vec<f64> = sorted.iter().copied().filter(|&x| x != median).collect();
    if 2 * others.len() < sorted.len() {
        let [lowest, highest] = trimmed(&others)?;
        (low, high) = (low.min(lowest), high.max(highest));
    }
    // Remote values that are many and lie together are a group.
    let width = high - low;
    let group = |remote: &[f64]| {
        let least = LEAST_GROUP.max((LEAST_GROUP_SHARE * sorted.len() as f64) as usize);
        let tenth = remote.len() / 10;
        let ends =
            (remote.len() >= least).then(|| [remote[tenth], remote[remote.len() - 1 - tenth]]);
        ends.filter(|[lowest, highest]| highest - lowest <= width)
    };
    let below = &sorted[..sorted.partition_point(|&x| x < low - width)];
    let above = &sorted[sorted.partition_point(|&x| x <= high + width)..];
    (low, high) =
        (group(below).map_or(low, |ends| ends[0]), group(above).map_or(high, |ends| ends[1]));
    let fences = [low - (high - low), high + (high - low)];
    ((high - low).is_normal() && fences.iter().all(|fence| fence.is_finite()))
        .then_some(Limits { fences, edges: [low, high] })
}
