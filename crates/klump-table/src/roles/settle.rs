//! Reads a column in its role. Its values may then show that it is a flag, or constant after all.

use klump::for_caller;

use super::Role;
use super::infer::Guess;
use super::options::{RoleOptions, Wish, named_by};
use crate::spelling::{date, rounded};
use crate::stats::spread;
use crate::variable::{Reader, missing_codes};
use crate::{Column, Result, Scale, Values, Variable};

/// Values within this many roundings of each other are one.
const ROUNDINGS: f64 = 16.0;
/// What is left of a difference that should be zero is smaller than this, even in `f32`.
const LARGEST_RESIDUE: f64 = 1e-5;
/// The fewest rows in which a lone label beside blanks is taken for a tick.
const LEAST_TICKS: usize = 2;

/// How the columns of one table are read.
#[derive(Clone, Copy)]
pub(super) struct Settler<'a, 'r> {
    pub reader: Reader<'a, 'r>,
    pub options: &'r RoleOptions,
    /// Whether no column was of use at the first look, so that uncertain ones are taken.
    pub is_last_resort: bool,
}

impl<'a> Settler<'a, '_> {
    pub fn settle(
        &self,
        column: &'a Column,
        mut guess: Guess,
        wish: &Wish,
    ) -> Result<(Guess, Option<Variable<'a>>)> {
        let is_listed = wish.is_listed || wish.period.is_some();
        let is_code = guess.role == Role::Id || (guess.is_numeric && guess.role == Role::Date);
        if is_code && (is_listed || (self.is_last_resort && guess.is_last_resort)) {
            let reason = match (wish.is_listed, wish.period) {
                (true, _) => named_by(self.options.columns_option()),
                (_, Some(_)) => named_by("`cyclic`"),
                _ => "there is no other column".to_owned(),
            };
            guess =
                Guess::new(if guess.is_numeric { Role::Numeric } else { Role::Category }, reason);
        }
        let reader = &self.reader;
        let mut variable = match guess.role {
            Role::Numeric => reader.numbers(column)?,
            Role::Category => reader.categories(column)?,
            Role::Vector => reader.vectors(column)?,
            Role::Date if holds_times(column) && (is_listed || !wish.is_literal) => {
                reader.times(column)?
            }
            Role::Date if is_listed => reader.dates(column, None, true)?,
            _ => return Ok((guess, None)),
        };
        if !wish.is_literal {
            variable = self.interpreted(column, variable, &mut guess)?;
        }
        let is_useful = match &variable.values {
            Values::Categories(categories) => categories.levels.len() > 1,
            Values::Vectors { .. } => true,
            _ if self.is_last_resort => variable.n_missing < column.len(),
            values => values.numbers().is_some_and(|numbers| varies(numbers, wish.is_literal)),
        };
        // Remarks on a few rows would have to be made up for all the others.
        let is_scarce = guess.role == Role::Category && 10 * variable.n_missing > 9 * column.len();
        if is_useful && is_scarce && !wish.asks_for_it() && !self.is_last_resort {
            let reason = for_caller("blank in over 90% of the rows; `category` can name it");
            return Ok((Guess::new(Role::Ignored, reason), None));
        }
        if is_useful {
            return Ok((guess, Some(variable)));
        }
        let reason = match variable.values.numbers() {
            _ if variable.n_missing == column.len() => "no values",
            Some(numbers) if varies(numbers, true) => "only one value, but for rounding errors",
            _ => "only one value",
        };
        Ok((Guess::new(Role::Constant, reason), None))
    }

    /// Takes codes for missing values, and a lone label beside blanks for a ticked box.
    fn interpreted(
        &self,
        column: &'a Column,
        mut variable: Variable<'a>,
        guess: &mut Guess,
    ) -> Result<Variable<'a>> {
        let is_tick = match &variable.values {
            Values::Numbers(numbers) => {
                numbers.iter().all(|&number| number == 1.0 || number.is_nan())
            }
            Values::Categories(categories) => categories.levels.len() == 1,
            _ => false,
        };
        if is_tick && variable.n_missing > 0 && column.len() - variable.n_missing >= LEAST_TICKS {
            let mut ticks = self.reader.categories(column)?;
            ticks.name_blanks(self.reader.table);
            let reason = guess.reason.clone();
            *guess = match reason.starts_with("named by") {
                true => Guess::new(Role::Category, reason),
                false => Guess::new(Role::Category, "a label or a blank"),
            };
            return Ok(ticks);
        }
        if let (Values::Numbers(numbers), Role::Numeric) = (&variable.values, guess.role)
            && self.options.scale != Scale::None
        {
            variable.blank_out(missing_codes::find(numbers));
            let codes: Vec<String> = variable.codes.iter().map(|&code| rounded(code)).collect();
            if !codes.is_empty() {
                let codes = codes.join(" and ");
                guess.reason += &format!(
                    "; {codes}, far from the rest, read as missing ({} keeps it)",
                    for_caller("`literal`")
                );
            }
        }
        Ok(variable)
    }
}

pub(super) fn holds_times(column: &Column) -> bool {
    column.cells().is_some_and(|cells| {
        let sample = spread(cells.n_texts(), 200);
        let n_sampled = sample.len();
        2 * sample.filter(|&at| date::hour_of_day(cells.nth_text(at)).is_some()).count() > n_sampled
    })
}

/// Whether numbers differ at all or, unless `is_literal`, by more than rounding errors.
fn varies(numbers: &[f64], is_literal: bool) -> bool {
    let present = || numbers.iter().copied().filter(|number| !number.is_nan());
    let Some(first) = present().next() else { return false };
    let tolerance = if is_literal { 0.0 } else { ROUNDINGS * f64::EPSILON * first.abs() };
    if present().all(|number| (number - first).abs() <= tolerance) {
        return false;
    }
    if is_literal || present().any(|number| number.abs() > LARGEST_RESIDUE) {
        return true;
    }
    // Small measurements have all their digits, but what cancellation leaves has only a few bits.
    let has_few_bits = |number: &f64| {
        let mantissa = 16.0 * number.abs() / number.abs().log2().floor().exp2();
        (mantissa - mantissa.round()).abs() < 1e-4
    };
    let nonzero = || present().filter(|&number| number != 0.0);
    2 * nonzero().filter(has_few_bits).count() < nonzero().count()
}
