//! Numbers that stand for "no value", such as -999, or 99 on a scale from 1 to 5.
//!
//! A code is a repeated value that the column's other values do not lead up to. A spike that they do
//! lead up to, such as a cap, is real, and so is zero.

use super::{Values, Variable};
use crate::stats::{MOST_STEPS, Quantiles};

/// Surveys have a code each for "refused", "don't know" and "does not apply".
const MOST_CODES: usize = 3;
/// A number that looks like a code is one if it lies this many times the others' range beyond them.
const APART: f64 = 0.75;
/// Any repeated number is one from here on. Nearer, it may be the price of a dearer plan.
const FAR_APART: f64 = 20.0;
/// A positive number in more than this share of the rows is real, unless the others are a rating.
const COMMON: f64 = 0.2;
/// The other values must be so many before a code is inferred from their range or sign alone.
const ENOUGH_VALUES: usize = 5;

/// A distinct value, and its rows.
type Run = (f64, usize);

/// The codes among `values`, in rising order.
pub(crate) fn find(values: &[f64]) -> Vec<f64> {
    let sample = Quantiles::of(values);
    let runs = sample.values().chunk_by(|a, b| a == b);
    let mut runs: Vec<Run> = runs.map(|run| (run[0], run.len())).collect();
    let mut codes = Vec::new();
    // Each end in turn. The first gets another look, since codes at the second widened the range.
    for _ in 0..3 {
        let are_last = |&count: &usize| are_codes(&runs[..count], &runs[count..]);
        let count = (1..=MOST_CODES.min(runs.len().saturating_sub(2))).rev().find(are_last);
        codes.extend(runs.drain(..count.unwrap_or(0)).map(|(value, _)| value));
        runs.reverse();
    }
    codes.sort_unstable_by(f64::total_cmp);
    codes
}

/// Both lists run from the outside in, and there are at least two `others`.
fn are_codes(outer: &[Run], others: &[Run]) -> bool {
    let ((inmost, count), (edge, at_edge)) = (outer[outer.len() - 1], others[0]);
    let (gap, range) = ((inmost - edge).abs(), (others[others.len() - 1].0 - edge).abs());
    let all = |test: fn(f64) -> bool| outer.iter().all(|&(value, _)| test(value));
    let n_rows: usize = outer.iter().map(|&(_, count)| count).sum();
    if n_rows <= outer.len() || !all(|value| value != 0.0) {
        return false;
    }
    let is_scale = others.windows(2).all(|pair| (pair[0].0 - pair[1].0).abs() == 1.0);
    // What so many rows have, above the others, is a cap or an unlimited plan.
    let n_others: usize = others.iter().map(|&(_, count)| count).sum();
    let is_common = n_rows as f64 > COMMON * (n_rows + n_others) as f64;
    if is_common && inmost > 0.0 && !(is_scale && others.len() <= MOST_STEPS) {
        return false;
    }
    // Beside 9, 19 and 49, a 99 is one more price.
    let is_list_of_prices = others.iter().all(|&(value, _)| value.to_string().ends_with('9'));
    let have_a_range =
        is_scale || inmost < 0.0 || (others.len() >= ENOUGH_VALUES && !is_list_of_prices);
    if gap >= APART * range && have_a_range && all(looks_like_code) && inmost.abs() >= 9.0 {
        return true;
    }
    let is_plainly_repeated = outer.iter().all(|&(_, count)| count >= 3);
    let stands_out = gap >= 2.0 * (others[1].0 - edge).abs() || count >= 2 * at_edge;
    let is_only_negative =
        outer.len() == 1 && inmost < 0.0 && edge >= 0.0 && looks_like_code(inmost);
    is_plainly_repeated
        && others.len() >= ENOUGH_VALUES
        && (gap >= FAR_APART * range || (is_only_negative && stands_out))
}

/// Nines or another repeated digit, such as 999, 97, 99.9 and 888; -1 to -9, or -200; or the
/// largest that some bits can hold.
fn looks_like_code(value: f64) -> bool {
    let text = value.abs().to_string();
    let digits: Vec<u8> = text.bytes().filter(u8::is_ascii_digit).collect();
    let (last, leading) = (digits[digits.len() - 1], &digits[..digits.len() - 1]);
    let is_nines = leading.iter().all(|&digit| digit == b'9') && last >= b'6';
    let is_repeated =
        !leading.is_empty() && leading.iter().all(|&digit| digit == last && last >= b'7');
    let is_whole = value.fract() == 0.0;
    let is_full = value >= 255.0 && (value + 1.0).log2().fract() == 0.0;
    let is_plain_negative = value < 0.0 && (value > -10.0 || value % 100.0 == 0.0);
    is_nines || is_repeated || (is_whole && (is_plain_negative || is_full))
}

impl Variable<'_> {
    /// Makes the cells that hold one of `codes` missing.
    pub(crate) fn blank_out(&mut self, codes: Vec<f64>) {
        if let (Values::Numbers(numbers), false) = (&self.values, codes.is_empty()) {
            let rows: Vec<usize> =
                (0..numbers.len()).filter(|&row| codes.contains(&numbers[row])).collect();
            self.empty_rows(&rows);
        }
        self.codes = codes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_told_from_real_spikes() {
        let amounts = |low: f64, high: f64| -> Vec<f64> {
            (0..400).map(|i| low + (high - low) * f64::from(i) / 399.0).collect()
        };
        let whole = |low: i32, high: i32| -> Vec<f64> {
            (0..400).map(|i| f64::from(low + i % (high - low + 1))).collect()
        };
        // The ordinary values, those that are added eight times each, and whether those are codes.
        let cases: [(Vec<f64>, &[f64], bool); 21] = [
            (amounts(-3.0, 19.0), &[-999.0], true),
            (amounts(-3.0, 19.0), &[-9999.0, -999.0, 999.0], true),
            (amounts(-3.0, 19.0), &[9999.9], true),
            (amounts(2.0, 1479.0), &[-200.0], true),
            (amounts(0.5, 900.0), &[-1.0], true),
            (amounts(0.0, 900.0), &[65535.0], true),
            (amounts(0.0, 900.0), &[1e9], true),
            (whole(1, 5), &[99.0], true),
            (whole(1, 5), &[9.0], true),
            (whole(1, 5), &[-1.0], true),
            (whole(0, 10), &[97.0, 98.0, 99.0], true),
            (whole(0, 1), &[99.0], true),
            (amounts(500.0, 900.0), &[0.0], false),
            (amounts(0.0, 9950.0), &[9999.0], false),
            (amounts(10.0, 50.0), &[499.0], false),
            (whole(18, 80), &[99.0], false),
            (whole(0, 30), &[-1.0], false),
            (amounts(2.0, 8.0), &[-18.0], false),
            ([9.0, 29.0].repeat(50), &[99.0], false),
            ([199.0, 499.0].repeat(50), &[999.0], false),
            ([4.99, 9.99, 14.99, 19.99, 29.99].repeat(50), &[99.99], false),
        ];
        for (ordinary, added, are_codes) in cases {
            let values = [ordinary, added.repeat(8)].concat();
            assert_eq!(find(&values), if are_codes { added } else { &[] }, "{added:?}");
        }
        for (ordinary, common, are_codes) in
            [(whole(5, 29), 9999.0, 0), (whole(1, 5), 99.0, 1), (whole(5, 29), -999.0, 1)]
        {
            assert_eq!(find(&[ordinary, vec![common; 200]].concat()).len(), are_codes, "{common}");
        }
        assert_eq!(find(&[amounts(0.0, 9.0), vec![-999.0]].concat()), [0.0; 0], "not repeated");
    }
}
