//! One column's values as shares.

use std::ops::Range;

use klump_table::spelling::category_key;
use klump_table::stats::Quantiles;
use klump_table::{Categories, Values};
use serde::{Deserialize, Serialize};

use super::gauge::Gauge;

/// The shares of a column: the values above each cut, or the rows of each level.
pub(super) const SHARES: usize = 9;
/// The values from which the cuts are taken.
const FIRST_VALUES: usize = 256;

/// It is stored in checkpoints, so its fields must keep their names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ColumnWatch {
    /// The first values after the start or a change, until there are cuts.
    first: Vec<f64>,
    cuts: Option<[f64; SHARES]>,
    /// The first levels, which have a share each. All others have the last.
    levels: Vec<String>,
    gauge: Gauge,
}

impl ColumnWatch {
    /// Calls `drifted` with each of the `rows` at which the column is seen to have changed.
    pub fn observe(
        &mut self,
        values: &Values,
        rows: Range<usize>,
        n_shares: usize,
        drifted: &mut dyn FnMut(usize),
    ) {
        if let Values::Numbers(numbers) = values {
            for row in rows.filter(|&row| !numbers[row].is_nan()) {
                if self.add_number(numbers[row], n_shares) {
                    drifted(row);
                }
            }
        } else if let Values::Categories(Categories { codes, levels, .. }) = values {
            let mut bins = vec![None; levels.len()];
            for row in rows.filter(|&row| codes[row] != Categories::MISSING) {
                let code = codes[row] as usize;
                let bin = *bins[code].get_or_insert_with(|| self.bin(&levels[code]));
                self.gauge.hits(SHARES)[bin] += 1;
                if self.gauge.end_row(n_shares).is_some() {
                    drifted(row);
                }
            }
        }
    }

    #[inline]
    fn add_number(&mut self, value: f64, n_shares: usize) -> bool {
        let Some(cuts) = &self.cuts else {
            self.first.push(value);
            if self.first.len() >= FIRST_VALUES {
                self.start();
            }
            return false;
        };
        let hits = self.gauge.hits(SHARES).iter_mut();
        hits.zip(cuts).for_each(|(hits, &cut)| *hits += u32::from(value > cut));
        let has_changed = self.gauge.end_row(n_shares).is_some();
        if has_changed {
            self.cuts = None;
        }
        has_changed
    }

    /// So few values may not show the whole range, so some cuts lie beyond it.
    #[cold]
    fn start(&mut self) {
        let quantiles = Quantiles::of(&std::mem::take(&mut self.first));
        let [least, low, middle, high, most] =
            [0.01, 0.1, 0.5, 0.9, 0.99].map(|at| quantiles.at(at));
        let range = most - least;
        // A value at a lower cut counts as above it, so that a constant is seen to fall too.
        let [a, b, c, d] = [least - range, least - range / 4.0, least, low].map(f64::next_down);
        let cuts = [a, b, c, d, middle, high, most, most + range / 4.0, most + range];
        // A checkpoint's JSON holds only finite numbers.
        self.cuts =
            Some(cuts.map(|cut| if cut.is_finite() { cut } else { f64::MAX.copysign(cut) }));
    }

    fn bin(&mut self, level: &str) -> usize {
        let key = category_key(level);
        let known = self.levels.iter().position(|known| *known == key);
        if known.is_none() && self.levels.len() < SHARES - 1 {
            self.levels.push(key);
            return self.levels.len() - 1;
        }
        known.unwrap_or(SHARES).min(SHARES - 1)
    }
}
