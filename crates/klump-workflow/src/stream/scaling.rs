//! A scaling that is fixed by the warm-up, since the summary cannot be scaled again.

use klump_table::Scale;
use klump_table::spelling::{quoted, rounded};
use serde::{Deserialize, Serialize};

/// A value this many times the warm-up's range outside it is far.
const FAR: f64 = 10.0;

/// It is stored in checkpoints, so its fields must keep their names.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Scaling(Vec<Axis>);

#[derive(Clone, Serialize, Deserialize)]
struct Axis {
    name: String,
    center: f64,
    spread: f64,
    /// The warm-up's lowest and highest value, if the feature is scaled.
    range: Option<(f64, f64)>,
    /// How far outside it the last value that was reported lay.
    reported: f64,
}

impl Scaling {
    /// Standardises the `features` that `scale` asks for. A constant one keeps its units.
    pub fn fit(features: Vec<(String, bool)>, rows: &[&[f64]], scale: Scale) -> Self {
        let axis = |(at, (name, is_column)): (usize, (String, bool))| {
            let plain = Axis { name, center: 0.0, spread: 1.0, range: None, reported: 0.0 };
            if scale == Scale::None || (scale == Scale::Auto && !is_column) {
                return plain;
            }
            let (values, count) = (|| rows.iter().map(|row| row[at]), rows.len() as f64);
            let (low, high) =
                values().fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
            let center = low + values().map(|x| x - low).sum::<f64>() / count;
            let spread = (values().map(|x| (x - center).powi(2)).sum::<f64>() / count).sqrt();
            // Values that differ only by rounding are constant too.
            let varies = spread > 1e-14 * center.abs();
            Axis {
                center,
                spread: if varies { spread } else { 1.0 },
                range: Some((low, high)),
                ..plain
            }
        };
        Self(features.into_iter().enumerate().map(axis).collect())
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.iter().map(|axis| axis.name.as_str()).collect()
    }

    pub fn is_sound(&self) -> bool {
        self.0.iter().all(|axis| axis.spread > 0.0)
    }

    /// The names of the scaled features that were constant.
    pub fn constant(&self) -> Vec<String> {
        let is_constant = |axis: &&Axis| axis.range.is_some_and(|(low, high)| low == high);
        self.0.iter().filter(is_constant).map(|axis| quoted(&axis.name)).collect()
    }

    /// Appends `row` to `out`, scaled.
    pub fn apply(&self, row: &[f64], out: &mut Vec<f64>) {
        out.extend(self.0.iter().zip(row).map(|(axis, value)| (value - axis.center) / axis.spread));
    }

    /// What is subtracted from each feature, and what it is then multiplied by.
    pub fn shifts_and_scales(&self) -> Vec<(f64, f64)> {
        self.0.iter().map(|axis| (axis.center, axis.spread.recip())).collect()
    }

    /// A scaled centre in the units of the input.
    pub fn undo(&self, center: &[f64]) -> Vec<f64> {
        self.0.iter().zip(center).map(|(axis, value)| value * axis.spread + axis.center).collect()
    }

    /// Whether `row` has a far value. Each feature's first is reported, and any ten times as far.
    pub fn is_far(&mut self, row: &[f64], mut report: impl FnMut(&str, String)) -> bool {
        let is_usual = |(axis, &value): (&Axis, &f64)| {
            axis.range.is_none_or(|(low, high)| (low <= value) & (value <= high))
        };
        if self.0.iter().zip(row).all(is_usual) {
            return false;
        }
        let mut is_far = false;
        for (axis, &value) in self.0.iter_mut().zip(row) {
            let Some((low, high)) = axis.range else { continue };
            let excess = (low - value).max(value - high);
            is_far |= excess > FAR * (high - low);
            if excess > FAR * (high - low).max(axis.reported) {
                axis.reported = excess;
                let (value, range) =
                    (rounded(value), format!("{} to {}", rounded(low), rounded(high)));
                report(
                    &axis.name,
                    format!(
                        "{value} is far outside the warm-up's range ({range}), so this column may count for too much or too little; \
                     if such values are usual, start again with a longer --warm-up"
                    ),
                );
            }
        }
        is_far
    }
}
