//! The role that a column's name and values suggest. Text is judged on a sample.
//!
//! 1. A name such as `customer_id` or `zip` decides, whatever the values are.
//! 2. Otherwise the kind of most cells does: see [`census`].
//! 3. Numbers are quantities, unless they were issued or taken from a calendar: see [`numbers`].
//! 4. Words are categories if they repeat, and otherwise text or ids: see [`words`].

mod census;
mod numbers;
#[cfg(test)]
mod tests;
mod words;

use super::Role;
use super::names::{Hint, hint, is_duration};
use crate::spelling::quoted;
use crate::stats::spread;
use crate::variable::Reader;
use crate::{Categories, Cell, Cells, Column};
use census::{Census, Kind};
pub use words::is_unspaced;

const SAMPLE: usize = 2000;

pub(super) struct Guess {
    pub role: Role,
    pub reason: String,
    /// Whether the cells are numbers, whatever the role.
    pub is_numeric: bool,
    /// Whether only the values, not the name, speak against using the column.
    pub is_last_resort: bool,
    /// Whether the user should hear of the decision even without reading the list.
    pub is_uncertain: bool,
    /// What to do about an uncertain decision, with options marked for [`klump::for_caller`].
    pub remedy: &'static str,
}

impl Guess {
    pub fn new(role: Role, reason: impl Into<String>) -> Self {
        Self {
            role,
            reason: reason.into(),
            is_numeric: false,
            is_last_resort: false,
            is_uncertain: false,
            remedy: "if the text means no value, name it with `na`",
        }
    }

    fn last_resort(self) -> Self {
        Self { is_last_resort: true, ..self }
    }

    fn uncertain(self, remedy: &'static str) -> Self {
        Self { is_uncertain: true, remedy, ..self }
    }
}

pub(super) fn guess(column: &Column, position: usize, reader: &Reader) -> Guess {
    let Some(cells) = column.cells() else { return Guess::new(Role::Vector, "lists of numbers") };
    if cells.n_texts() == 0 && cells.numbers().iter().all(|number| number.is_nan()) {
        return Guess::new(Role::Constant, "no values");
    }
    let census = Census::of(cells, reader);
    let (name, kind) = (&column.name, census.kind(cells, reader));
    let guess = match (hint(name), kind) {
        // A fraction is a measurement, such as a pipe's inner diameter.
        (Some(Hint::Id), _) if cells.n_texts() > 0 || numbers::are_whole(cells.numbers()) => {
            Guess::new(Role::Id, "named like an id")
        }
        (Some(Hint::Address), _) => {
            Guess::new(Role::Id, "a postcode or phone number, not a quantity")
        }
        _ if column.categorical => words::guess(name, cells, reader),
        (hint, Kind::Numbers) => return numbers::guess(column, cells, position, hint, reader),
        (_, Kind::PaddedNumbers) => words::codes(cells, reader, "codes with leading zeros"),
        (_, Kind::Dates) => Guess::new(Role::Date, "dates"),
        (_, Kind::Times) if !is_duration(name) => Guess::new(Role::Date, "times of day"),
        (_, Kind::Lists) => of_lists(&census.lists),
        (_, Kind::NumbersAndText) => {
            let example = census.words.first().map_or("dates".to_owned(), |word| quoted(word));
            let reason = format!("numbers mixed with text such as {example}");
            Guess { is_uncertain: true, ..words::codes(cells, reader, &reason) }
        }
        (_, Kind::Nothing) => Guess::new(Role::Constant, "no values"),
        (_, Kind::Words | Kind::Times) => {
            words::ignore_if_amounts(words::guess(name, cells, reader), &census.words)
        }
    };
    Guess { is_numeric: matches!(kind, Kind::Numbers | Kind::PaddedNumbers), ..guess }
}

fn sample_categories(cells: &Cells, reader: &Reader) -> Categories {
    let filled: Vec<Cell> = cells.iter().filter(|&cell| cell != Cell::Empty).collect();
    Categories::read(&spread(filled.len(), SAMPLE).map(|index| filled[index]).collect(), reader.na)
}

/// `lengths` has `None` for a list that was cut off.
fn of_lists(lengths: &[Option<usize>]) -> Guess {
    let mut lengths: Vec<usize> = lengths.iter().flatten().copied().collect();
    lengths.sort_unstable();
    let usual = lengths.iter().filter(|&&length| length == lengths[lengths.len() / 2]).count();
    // A few odd lengths are mistakes, which reading will report, as it will a list that was cut off.
    if lengths.len() - usual <= (lengths.len() / 10).max(1) {
        Guess::new(Role::Vector, "lists of numbers")
    } else {
        Guess::new(Role::Ignored, "lists of different lengths")
    }
}
