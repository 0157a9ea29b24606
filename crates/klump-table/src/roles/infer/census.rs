//! The kind of value that a column's cells hold.

use foldhash::HashSet;

use super::{SAMPLE, sample_categories};
use crate::Cells;
use crate::spelling::date;
use crate::spelling::number::is_infinite;
use crate::spelling::percent::Bare;
use crate::stats::spread;
use crate::variable::{Reader, is_cut_off, parse_list};

/// Up to this share of a column's cells may be of another kind, as mistakes.
const BAD_SHARE: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Numbers,
    /// Numbers, many of them like `007`.
    PaddedNumbers,
    /// Mostly numbers, but too much text for mistakes.
    NumbersAndText,
    Dates,
    /// What could all be times of day.
    Times,
    Lists,
    Words,
    Nothing,
}

/// About how many cells are of each kind, without the missing ones.
#[derive(Default)]
pub(super) struct Census<'a> {
    numbers: f64,
    /// Of the numbers, those like `007`.
    padded: f64,
    dates: f64,
    /// The length of each sampled list, or `None` if it was cut off.
    pub lists: Vec<Option<usize>>,
    /// The other sampled texts. Times are among them, since they may turn out to be durations.
    pub words: Vec<&'a str>,
    cells_per_text: f64,
}

impl<'a> Census<'a> {
    pub fn of(cells: &'a Cells, reader: &Reader) -> Self {
        if cells.n_texts() == 0 {
            return Self { numbers: 1.0, ..Self::default() };
        }
        let sample = spread(cells.n_texts(), SAMPLE);
        let cells_per_text = cells.n_texts() as f64 / sample.len() as f64;
        let mut census =
            Self { numbers: cells.n_numbers() as f64, cells_per_text, ..Self::default() };
        let (unit, bare) = (reader.unit(cells), Bare::of(cells));
        for text in
            sample.map(|index| cells.nth_text(index)).filter(|text| !reader.is_missing(text))
        {
            // Before numbers, to which `3pm` is 3 of some unit.
            if date::hour_of_day(text).is_some() {
                census.words.push(text);
            } else if Reader::number(text, &unit, bare).is_some() || is_infinite(text) {
                census.numbers += cells_per_text;
                let is_padded = text.len() > 1
                    && text.starts_with('0')
                    && text.bytes().all(|b| b.is_ascii_digit());
                census.padded += if is_padded { cells_per_text } else { 0.0 };
            } else if date::is_date(text) {
                census.dates += cells_per_text;
            } else if let Some(list) = parse_list(text) {
                census.lists.push(Some(list.len()));
            } else if is_cut_off(text) {
                census.lists.push(None);
            } else if text != "[]" {
                census.words.push(text);
            }
        }
        census
    }

    pub fn kind(&self, cells: &Cells, reader: &Reader) -> Kind {
        let others =
            self.dates + (self.lists.len() + self.words.len()) as f64 * self.cells_per_text;
        let total = self.numbers + others;
        let mistakes = (BAD_SHARE * total).max(1.0);
        let n_levels = || sample_categories(cells, reader).levels.len();
        let is_mostly_numbers = self.numbers > others || (self.numbers > 0.0 && others == 1.0);
        // Many different numbers beside a word or two: the words mean "no value", however often they stand.
        let has_own_marker = || {
            self.numbers > 0.0
                && self.dates == 0.0
                && self.lists.is_empty()
                && self.words.iter().collect::<HashSet<_>>().len() <= 3
                && n_levels() > 10
        };
        if (is_mostly_numbers && others <= mistakes) || has_own_marker() {
            if self.padded > mistakes { Kind::PaddedNumbers } else { Kind::Numbers }
        } else if self.dates > 0.5 * total {
            Kind::Dates
        } else if self.n_times() as f64 * self.cells_per_text > 0.5 * total {
            Kind::Times
        } else if self.lists.len() > self.words.len() {
            Kind::Lists
        } else if is_mostly_numbers {
            Kind::NumbersAndText
        } else if total == 0.0 && n_levels() <= 1 {
            Kind::Nothing
        } else {
            Kind::Words
        }
    }

    /// The sampled times of day. A single `75:30` shows that all are durations.
    fn n_times(&self) -> usize {
        let (times, others): (Vec<&str>, Vec<&str>) =
            self.words.iter().partition(|word| date::hour_of_day(word).is_some());
        let is_duration = |word: &&str| {
            word.contains(':') && word.chars().all(|c| c.is_ascii_digit() || ":.".contains(c))
        };
        if others.iter().any(is_duration) { 0 } else { times.len() }
    }
}
