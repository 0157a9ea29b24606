//! Columns that hold both `45%` and numbers without the sign.

use serde::{Deserialize, Serialize};

use super::number::Written;
use crate::stats::{Quantiles, spread};
use crate::{Cell, Cells};

pub(crate) const PERCENT: &str = "%";
/// How many text cells are looked at.
const SAMPLE: usize = 2000;

/// What the numbers without a sign mean beside percentages.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Bare {
    /// 0.45 is 45%.
    Shares,
    /// 45 is 45%.
    Percentages,
}

impl Bare {
    /// The reading that gives both spellings a like size. `None` if a column has only one of them,
    /// or its numbers are too large to be either.
    pub fn of(cells: &Cells) -> Option<Self> {
        let texts = || spread(cells.n_texts(), SAMPLE).map(|index| cells.nth_text(index));
        if !texts().any(|text| has_sign(Cell::Text(text))) {
            return None;
        }
        let sizes = |unit: &str, plain: &[f64]| {
            let written = texts().filter_map(Written::parse).filter(|number| number.unit == unit);
            let values = written.map(|number| number.modest()).chain(plain.iter().copied());
            let sizes = values.map(f64::abs).filter(|&size| size > 0.0);
            Quantiles::of(&sizes.collect::<Vec<_>>())
        };
        let (percent, bare) = (sizes(PERCENT, &[]), sizes("", cells.numbers()));
        // Not the largest, which may be a code for no value. Without any sizes, nothing below holds.
        let (usual, high, high_bare) = (percent.at(0.5), percent.at(0.9), bare.at(0.9));
        if usual > 2.0 * high_bare && high_bare <= (0.03 * high).max(1.0) {
            Some(Self::Shares)
        } else {
            (usual > 0.0 && high_bare <= (10.0 * high).max(100.0)).then_some(Self::Percentages)
        }
    }

    /// A value, written with the sign or without, in the `unit` of its column.
    pub fn convert(self, value: f64, has_sign: bool, unit: &str) -> f64 {
        match (self, has_sign, unit) {
            (Self::Shares, false, PERCENT) => from_share(value),
            (Self::Shares, true, "") => value / 100.0,
            _ => value,
        }
    }
}

pub(crate) fn has_sign(cell: Cell) -> bool {
    matches!(cell, Cell::Text(text) if text.trim_end_matches(')').ends_with(['%', '％']))
}

/// A share as a percentage. Moving the point in the text adds no rounding error, as multiplying would.
pub(crate) fn from_share(share: f64) -> f64 {
    format!("{share}e2").parse().unwrap_or(share)
}

/// Whether a number without a sign could be either, unless its column shows which.
pub(crate) fn may_be_share(value: f64) -> bool {
    value != 0.0 && value.abs() < 1.0
}
