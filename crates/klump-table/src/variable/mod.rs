//! A column read as one kind of value. Fitting and predicting both come through here.

mod categories;
pub(crate) mod missing_codes;
mod numbers;
mod vectors;

use std::borrow::Cow;
use std::sync::Arc;

use crate::spelling::date::Moment;
use crate::spelling::percent::Bare;
use crate::spelling::{date, means_no_number, quoted};
use crate::survey::Habits;
use crate::typed::Kind;
use crate::{
    BadRows, Cell, Cells, Column, Content, DateOrder, Decimal, Matrix, Place, Result, Table, Tally,
};
pub use categories::Categories;
pub(crate) use categories::holds_truths;
use klump::for_caller;
pub(crate) use numbers::unreadable_warning;
use vectors::usual_length;
pub(crate) use vectors::{is_cut_off, parse_list};

/// A column's values in their original units.
#[derive(Clone, Debug)]
pub enum Values<'a> {
    /// Numbers; NaN is missing.
    Numbers(Cow<'a, [f64]>),
    /// Days since 1970; NaN is missing.
    Dates(Vec<f64>),
    /// Categories.
    Categories(Categories),
    /// Vectors.
    Vectors {
        /// A row for every row of the table; zeros where it is missing.
        matrix: Arc<Matrix>,
        /// The rows without a vector, in rising order.
        missing: Vec<usize>,
    },
}

impl Values<'_> {
    /// The numbers or days, if the values are either.
    pub fn numbers(&self) -> Option<&[f64]> {
        match self {
            Self::Numbers(numbers) => Some(numbers),
            Self::Dates(days) => Some(days),
            _ => None,
        }
    }
}

/// A column that takes part in clustering.
#[derive(Clone, Debug)]
pub struct Variable<'a> {
    /// The column's name.
    pub name: String,
    /// The currency or unit written beside its numbers, or nothing.
    pub unit: String,
    /// The values.
    pub values: Values<'a>,
    /// How many rows have no value.
    pub n_missing: usize,
    /// The numbers that were read as missing, since they stand for that.
    pub(crate) codes: Vec<f64>,
    /// The cells that count as missing because they are not numbers.
    pub(crate) unreadable: Tally<(Place, String)>,
    /// The decimal mark, if any cell shows or needs one.
    pub(crate) decimal: Option<Decimal>,
    /// What its numbers without a sign mean, if they stand among percentages.
    pub(crate) bare: Option<Bare>,
    /// The order of day and month, if its dates need one.
    pub(crate) order: Option<DateOrder>,
    /// The warning about a decimal mark or a time zone that had to be assumed.
    pub(crate) warning: Option<String>,
    /// The rows whose value cannot be used.
    pub(crate) bad: BadRows,
}

impl<'a> Variable<'a> {
    pub(crate) fn new(name: String, values: Values<'a>, n_missing: usize) -> Self {
        Self {
            name,
            unit: String::new(),
            values,
            n_missing,
            codes: Vec::new(),
            unreadable: Tally::default(),
            decimal: None,
            bare: None,
            order: None,
            warning: None,
            bad: BadRows::default(),
        }
    }

    /// The values of some rows.
    pub fn select(&self, rows: &[usize]) -> Variable<'static> {
        let picked = |numbers: &[f64]| rows.iter().map(|&row| numbers[row]).collect::<Vec<_>>();
        let missing: Vec<usize> = (0..rows.len()).filter(|&at| self.is_missing(rows[at])).collect();
        let n_missing = missing.len();
        let values = match &self.values {
            Values::Numbers(numbers) => Values::Numbers(picked(numbers).into()),
            Values::Dates(days) => Values::Dates(picked(days)),
            Values::Categories(Categories { codes, levels, .. }) => {
                let codes: Vec<u32> = rows.iter().map(|&row| codes[row]).collect();
                let mut counts = vec![0; levels.len()];
                let present = codes.iter().filter(|&&code| code != Categories::MISSING);
                present.for_each(|&code| counts[code as usize] += 1);
                Values::Categories(Categories { codes, levels: levels.clone(), counts })
            }
            Values::Vectors { matrix, .. } => {
                Values::Vectors { matrix: Arc::new(matrix.select(rows)), missing }
            }
        };
        Variable { unit: self.unit.clone(), ..Variable::new(self.name.clone(), values, n_missing) }
    }

    pub(crate) fn is_missing(&self, row: usize) -> bool {
        match &self.values {
            Values::Numbers(numbers) => numbers[row].is_nan(),
            Values::Dates(days) => days[row].is_nan(),
            Values::Categories(categories) => categories.codes[row] == Categories::MISSING,
            Values::Vectors { missing, .. } => missing.binary_search(&row).is_ok(),
        }
    }

    pub(crate) fn first_missing(&self) -> Option<usize> {
        match &self.values {
            _ if self.n_missing == 0 => None,
            Values::Categories(found) => {
                found.codes.iter().position(|&code| code == Categories::MISSING)
            }
            Values::Vectors { missing, .. } => missing.first().copied(),
            values => values.numbers()?.iter().position(|number| number.is_nan()),
        }
    }

    pub(crate) fn into_owned(self) -> Variable<'static> {
        let values = match self.values {
            Values::Numbers(numbers) => Values::Numbers(numbers.into_owned().into()),
            Values::Dates(days) => Values::Dates(days),
            Values::Categories(categories) => Values::Categories(categories),
            Values::Vectors { matrix, missing } => Values::Vectors { matrix, missing },
        };
        let Self {
            name,
            unit,
            n_missing,
            codes,
            unreadable,
            decimal,
            bare,
            order,
            warning,
            bad,
            ..
        } = self;
        Variable {
            name,
            unit,
            values,
            n_missing,
            codes,
            unreadable,
            decimal,
            bare,
            order,
            warning,
            bad,
        }
    }

    fn empty_rows(&mut self, rows: &[usize]) {
        let empty = |numbers: &mut [f64]| {
            rows.iter()
                .filter(|&&row| !std::mem::replace(&mut numbers[row], f64::NAN).is_nan())
                .count()
        };
        self.n_missing += match &mut self.values {
            Values::Numbers(numbers) => empty(numbers.to_mut()),
            Values::Dates(days) => empty(days),
            Values::Categories(Categories { codes, counts, .. }) => {
                let old =
                    rows.iter().map(|&row| std::mem::replace(&mut codes[row], Categories::MISSING));
                let present: Vec<u32> = old.filter(|&code| code != Categories::MISSING).collect();
                present.iter().for_each(|&code| counts[code as usize] -= 1);
                present.len()
            }
            Values::Vectors { missing, .. } => {
                let n_before = missing.len();
                missing.extend(rows);
                missing.sort_unstable();
                missing.dedup();
                missing.len() - n_before
            }
        };
    }
}

/// Empties in every variable the rows that are bad in any, in the table or in `bad`, and returns them all.
pub(crate) fn empty_bad_rows(
    table: &Table,
    variables: &mut [Variable],
    mut bad: BadRows,
) -> BadRows {
    bad.unite(&table.bad);
    variables
        .iter()
        .filter(|v| !v.bad.rows.is_empty())
        .for_each(|variable| bad.unite(&variable.bad));
    if !bad.rows.is_empty() {
        variables.iter_mut().for_each(|variable| variable.empty_rows(&bad.rows));
    }
    bad.first = bad.first.map(|error| error.in_file(table.name()));
    bad
}

/// Reads the columns of one table.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a, 'na> {
    pub table: &'a Table,
    pub na: &'na [String],
}

impl<'a> Reader<'a, '_> {
    /// Whether `text` stands for a missing number, date or vector.
    pub fn is_missing(&self, text: &str) -> bool {
        means_no_number(text)
            || self.na.iter().any(|marker| marker.trim().eq_ignore_ascii_case(text))
    }

    pub fn cells(&self, column: &'a Column) -> Result<&'a Cells> {
        let problem =
            for_caller("it holds lists where single values are needed; leave it out with `ignore`");
        column.cells().ok_or_else(|| self.table.error(problem).in_column(&column.name))
    }

    pub fn variable(column: &Column, values: Values<'a>, n_missing: usize) -> Variable<'a> {
        Variable::new(column.name.clone(), values, n_missing)
    }

    /// Fails with `problem`, unless bad rows are skipped; then adds `row` to `bad`.
    pub fn reject(
        &self,
        bad: &mut BadRows,
        row: usize,
        column: &str,
        problem: impl FnOnce() -> String,
    ) -> Result<()> {
        let error = || match self.table.as_matrix() {
            Some(_) => self.table.file_error(row, problem()),
            None => self.table.cell_error(row, column, problem()),
        };
        if !self.table.skips_bad_rows {
            return Err(error().skippable());
        }
        bad.push(row, error);
        Ok(())
    }

    /// How a column of a sample is written.
    pub fn habits(&self, column: &'a Column, kind: Kind) -> Habits {
        let numbers = self.numbers(column).ok();
        let (unit, decimal) =
            numbers.map(|numbers| (numbers.unit, numbers.decimal)).unwrap_or_default();
        let width = match &column.content {
            Content::Cells(cells) => usual_length(cells),
            Content::Vectors(matrix) => Some(matrix.width),
        };
        let bare = column.cells().and_then(Bare::of);
        Habits {
            unit,
            decimal,
            bare,
            order: column.cells().and_then(order_of),
            kind,
            width,
            is_final: false,
        }
    }

    /// Times of day, as hours.
    pub fn times(&self, column: &'a Column) -> Result<Variable<'a>> {
        let cells = self.cells(column)?;
        let hours: Vec<f64> =
            cells.iter().map(|cell| date::hour_of_day(&cell.text()).unwrap_or(f64::NAN)).collect();
        let missing = || (0..hours.len()).filter(|&row| hours[row].is_nan());
        let is_unreadable = |&row: &usize| {
            cells.get(row) != Cell::Empty && !self.is_missing(&cells.get(row).text())
        };
        let mut bad = BadRows::default();
        for row in missing().filter(is_unreadable) {
            self.reject(&mut bad, row, &column.name, || {
                let text = quoted(&cells.get(row).text());
                format!(
                    "{text} is not a time of day; write it like 23:15, or {}",
                    for_caller("`ignore` the column")
                )
            })?;
        }
        let n_missing = missing().count();
        Ok(Variable { bad, ..Self::variable(column, Values::Numbers(hours.into()), n_missing) })
    }

    /// A few rows cannot be trusted to show the order of day and month, so that of the whole file
    /// or of the training data, if `known`, goes first.
    pub fn dates(
        &self,
        column: &'a Column,
        known: Option<DateOrder>,
        in_utc: bool,
    ) -> Result<Variable<'a>> {
        let (cells, mut bad) = (self.cells(column)?, BadRows::default());
        let habit = column.habits.as_ref().and_then(|habits| habits.order);
        let order = known.or(habit).or_else(|| order_of(cells));
        let mut warning = None;
        let mut days_of = |row: usize, text: &str| {
            let moment = Moment::read(text, order)?;
            let moment = if in_utc { moment } else { moment.without_zone() };
            if warning.is_none() && moment.has_unknown_zone() {
                let problem = "this time's zone is unknown or has several meanings, and is read as UTC; write an offset such as +05:30";
                warning = Some(self.table.cell_error(row, &column.name, problem).to_string());
            }
            moment.days()
        };
        let read = |(row, cell): (usize, Cell)| {
            let problem = || {
                let problem = match order {
                    Some(DateOrder::DayFirst) => "with its day first, as the others are",
                    Some(DateOrder::MonthFirst) => "with its month first, as the others are",
                    None => "whose day, month and year are certain",
                };
                format!(
                    "{} is not a date {problem}; write it like 2024-01-31",
                    quoted(&cell.text())
                )
            };
            match cell {
                Cell::Empty => Ok(f64::NAN),
                Cell::Text(text) if self.is_missing(text) => Ok(f64::NAN),
                _ => days_of(row, &cell.text()).map_or_else(
                    || self.reject(&mut bad, row, &column.name, problem).map(|()| f64::NAN),
                    Ok,
                ),
            }
        };
        let days: Vec<f64> = cells.iter().enumerate().map(read).collect::<Result<_>>()?;
        let n_missing = days.iter().filter(|day| day.is_nan()).count();
        Ok(Variable {
            bad,
            order,
            warning,
            ..Self::variable(column, Values::Dates(days), n_missing)
        })
    }
}

fn order_of(cells: &Cells) -> Option<DateOrder> {
    DateOrder::of(cells.texts().map(|(_, text)| text))
}
