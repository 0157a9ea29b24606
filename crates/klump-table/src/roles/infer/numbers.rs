//! Numbers are quantities, unless they were taken from a calendar or were issued, as ids and codes are.

use foldhash::HashSet;

use super::{Guess, SAMPLE, words};
use crate::roles::names::{Hint, is_class, is_quantity};
use crate::spelling::date::is_packed;
use crate::stats::spread;
use crate::survey::WITNESSES;
use crate::variable::Reader;
use crate::{Cells, Column, Role};

pub(super) fn guess(
    column: &Column,
    cells: &Cells,
    position: usize,
    hint: Option<Hint>,
    reader: &Reader,
) -> Guess {
    let is_long = |(_, text): (usize, &str)| text.len() > 15 && is_digits(text);
    if cells.n_texts() * 2 > cells.len() && cells.texts().all(is_long) {
        return numeric(Role::Id, "whole numbers of more than 15 digits").last_resort();
    }
    // A fraction or a unit marks a quantity at once, which spares most columns a second reading.
    let is_bare = |(_, text): (usize, &str)| {
        is_digits(text.trim_start_matches('+')) || reader.is_missing(text)
    };
    let may_be_code = are_whole(&cells.numbers()[..cells.len().min(SAMPLE)])
        && cells.texts().take(SAMPLE).all(is_bare);
    let numbers =
        (may_be_code || hint == Some(Hint::Date)).then(|| Numbers::read(column, reader)).flatten();
    let guess = numbers.and_then(|numbers| match (numbers.as_dates(hint), hint) {
        (None, Some(Hint::Code)) => {
            Some(Guess { is_numeric: true, ..words::codes(cells, reader, "named like a code") })
        }
        (None, _) if is_class(&column.name) && numbers.are_few() => {
            Some(Guess { is_numeric: true, ..words::guess(&column.name, cells, reader) })
        }
        (None, _) => numbers.as_ids(&column.name, position, hint),
        (dates, _) => dates,
    });
    guess.unwrap_or_else(|| numeric(Role::Numeric, "numbers"))
}

fn numeric(role: Role, reason: &str) -> Guess {
    Guess { is_numeric: true, ..Guess::new(role, reason) }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn are_whole(numbers: &[f64]) -> bool {
    numbers.iter().all(|number| number.is_nan() || number.fract() == 0.0)
}

/// The numbers of a column, without the missing ones.
struct Numbers {
    values: Vec<f64>,
    low: f64,
    high: f64,
    /// For a sample, its share of the file's rows.
    share: Option<f64>,
}

impl Numbers {
    fn read(column: &Column, reader: &Reader) -> Option<Self> {
        let variable = reader.numbers(column).ok()?;
        let values: Vec<f64> =
            variable.values.numbers()?.iter().copied().filter(|x| !x.is_nan()).collect();
        let (low, high) =
            values.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        Some(Self { values, low, high, share: reader.table.share })
    }

    fn lie_within(&self, (from, to): (f64, f64)) -> bool {
        from <= self.low && self.high <= to
    }

    /// The different values of a sample, in rising order.
    fn distinct(&self) -> Vec<f64> {
        let mut sample: Vec<f64> =
            spread(self.values.len(), SAMPLE).map(|row| self.values[row]).collect();
        sample.sort_unstable_by(f64::total_cmp);
        sample.dedup();
        sample
    }

    /// Whether they could number the classes of a table.
    fn are_few(&self) -> bool {
        self.distinct().len() <= (self.values.len() / 2).min(20)
    }

    /// Whether at most one value in `n` repeats an earlier one.
    fn repeat_at_most_one_in(&self, n: usize) -> bool {
        // A sample has its share of the rows, and the square of that share of the repeats.
        let allowed = ((self.values.len() / n) as f64 * self.share.unwrap_or(1.0)) as usize;
        // Witnesses are picked for being different, so a few values cannot show that none repeats.
        let is_telling = self.share.is_none() || self.values.len() > 2 * WITNESSES;
        let mut seen = HashSet::default();
        let mut repeats = self.values.iter().filter(|x| !seen.insert(x.to_bits()));
        is_telling && are_whole(&self.values) && repeats.nth(allowed).is_none()
    }

    fn as_dates(&self, hint: Option<Hint>) -> Option<Guess> {
        /// Spreadsheet serials, 20240131, and Unix time in seconds or milliseconds.
        const RANGES: [(f64, f64); 4] = [(1e4, 8e4), (19e6, 22e6), (5e8, 5e9), (5e11, 5e12)];
        // Few numbers spell a day or a month, so a column of them needs no name to say so.
        let mut days = if self.high >= 19e4 { self.distinct() } else { Vec::new() };
        let n_distinct = days.len();
        // These stand for no date and no end.
        days.retain(|&day| day != 0.0 && day != 99_991_231.0);
        let spell_dates = |fewest: usize, as_day: fn(f64) -> f64| {
            let n_dates = days.iter().filter(|&&x| is_packed(as_day(x))).count();
            (n_dates >= fewest && 20 * n_dates >= 19 * days.len()).then_some(n_dates)
        };
        if let Some(n_dates) = spell_dates(3, |day| day) {
            // They can be read as days only if all are dates.
            let is_numeric = n_dates < n_distinct;
            return Some(Guess { is_numeric, ..Guess::new(Role::Date, "dates such as 20240131") });
        }
        match hint {
            _ if self.high < 21e4 && spell_dates(6, |month| 100.0 * month + 1.0).is_some() => {
                Some(numeric(Role::Date, "months such as 202401").last_resort())
            }
            Some(Hint::Date) if RANGES.into_iter().any(|range| self.lie_within(range)) => {
                Some(numeric(Role::Date, "named like a date, and its numbers can be dates"))
            }
            Some(Hint::Date | Hint::Year) if self.lie_within((1800.0, 2200.0)) => {
                Some(numeric(Role::Date, "calendar years").last_resort())
            }
            _ => None,
        }
    }

    fn as_ids(&self, name: &str, position: usize, hint: Option<Hint>) -> Option<Guess> {
        let id = |reason| numeric(Role::Id, reason);
        let n = self.values.len() as f64 / self.share.unwrap_or(1.0);
        let (span, is_first) = (self.high - self.low + 1.0, position == 0);
        // Measurements would repeat long before they filled half their range.
        let is_dense = || {
            (n >= 30.0 && span <= 2.0 * n && (is_first || self.values.is_sorted()))
                || (n >= 5.0 && span == n && is_first && self.values.is_sorted())
        };
        Some(match hint {
            Some(Hint::MaybeAddress) if self.low >= 1e8 => {
                id("a phone or card number, not a quantity")
            }
            Some(Hint::MaybeId) if n >= 5.0 && self.repeat_at_most_one_in(10) => {
                id("named like an id, and nearly all different")
            }
            // A count, which has such names too, starts near zero.
            Some(Hint::MaybeId) if self.low >= 1000.0 && span < self.low => {
                id("named like an id, and numbered from far above zero")
            }
            _ if matches!(name, "x" | "y" | "z" | "X" | "Y" | "Z") => return None,
            _ if is_dense() && self.repeat_at_most_one_in(50) => {
                id("a running number").last_resort()
            }
            _ if self.high >= 1e7 && !is_quantity(name) && are_serials(&self.distinct()) => {
                id("long whole numbers of one length, like phone or account numbers")
                    .last_resort()
                    .uncertain("if they are quantities, name it in `columns`")
            }
            _ => return None,
        })
    }
}

/// Whether different numbers, in rising order, look issued rather than measured. Large quantities differ in length or are round.
fn are_serials(sample: &[f64]) -> bool {
    const ENOUGH: usize = 20;
    if sample.len() < ENOUGH || sample[0] < 0.0 || !are_whole(sample) {
        return false;
    }
    let digits = |number: f64| (number as u64).checked_ilog10().map_or(1, |power| power + 1);
    let at = |share: f64| sample[(share * (sample.len() - 1) as f64) as usize];
    let share = |test: &dyn Fn(f64) -> bool| {
        sample.iter().filter(|&&number| test(number)).count() as f64 / sample.len() as f64
    };
    let (length, low, span) = (digits(at(0.5)), at(0.0), at(1.0) - at(0.0));
    // Tens of millions are a usual amount, but amounts thin out toward the ends of their range.
    let is_even = || [0.1, 0.5, 0.9].iter().all(|&q| ((at(q) - low) / span - q).abs() < 0.08);
    (length > 8 || (length == 8 && is_even()))
        && share(&|number| digits(number) == length) >= 0.85
        && share(&|number| number % 10.0 == 0.0) < 0.5
}
