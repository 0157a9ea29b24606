//! Counts of things that are worth a word, which add up over the blocks of a file.

use crate::spelling::counted;
use crate::{Error, Place};

/// How often something occurred, and its first occurrence.
#[derive(Clone, Debug)]
pub struct Tally<T> {
    /// The occurrences.
    pub count: usize,
    /// The first of them.
    pub first: Option<T>,
}

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Self { count: 0, first: None }
    }
}

impl<T> Tally<T> {
    /// `first` is called only if there are any.
    pub fn of(count: usize, first: impl FnOnce() -> Option<T>) -> Self {
        Self { count, first: (count > 0).then(first).flatten() }
    }

    /// Adds those of later rows.
    pub fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.first = self.first.take().or(later.first);
    }
}

impl Tally<Error> {
    /// The warning about these bad rows, if there are any.
    pub fn warning(&self) -> Option<String> {
        let (rows, first) = (counted(self.count, "bad row"), self.first.as_ref()?);
        Some(format!("left {rows} without a cluster; the first is {first}"))
    }
}

/// The rows that `skip_bad_rows` leaves without a cluster.
#[derive(Clone, Debug, Default)]
pub struct BadRows {
    /// In rising order.
    pub(crate) rows: Vec<usize>,
    /// What is wrong with the first.
    pub(crate) first: Option<Error>,
}

impl BadRows {
    /// Adds a row after those so far.
    pub(crate) fn push(&mut self, row: usize, error: impl FnOnce() -> Error) {
        self.rows.push(row);
        self.first.get_or_insert_with(error);
    }

    /// Adds rows of the same table.
    pub(crate) fn unite(&mut self, other: &Self) {
        if other.rows.first().is_some_and(|row| self.rows.first().is_none_or(|ours| row < ours)) {
            self.first.clone_from(&other.first);
        }
        self.rows.extend(&other.rows);
        self.rows.sort_unstable();
        self.rows.dedup();
    }

    /// Adds the rows of a table that follows `rows_before` others.
    pub(crate) fn append(&mut self, later: &Self, rows_before: usize) {
        self.rows.extend(later.rows.iter().map(|row| row + rows_before));
        self.first = self.first.take().or_else(|| later.first.clone());
    }

    /// Whether `row` is one of them.
    pub fn contains(&self, row: usize) -> bool {
        self.rows.binary_search(&row).is_ok()
    }

    /// Their number, and what is wrong with the first.
    pub fn tally(&self) -> Tally<Error> {
        Tally { count: self.rows.len(), first: self.first.clone() }
    }
}

/// What stood between the rows of data.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spacing {
    /// The first is given by the line below it.
    pub empty_lines: Tally<Place>,
    pub blank_rows: Tally<Place>,
}

impl Spacing {
    pub fn merge(&mut self, later: Self) {
        self.empty_lines.merge(later.empty_lines);
        self.blank_rows.merge(later.blank_rows);
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let note = |tally: &Tally<Place>, noun: &str, at: &str| {
            let (what, first) = (counted(tally.count, noun), tally.first?);
            Some(format!("skipped {what} inside the table, the first {at} {first}"))
        };
        let lines = note(&self.empty_lines, "empty line", "above");
        lines.into_iter().chain(note(&self.blank_rows, "blank row", "at"))
    }
}
