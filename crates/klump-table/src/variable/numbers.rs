//! Reads a column as numbers: its unit, its decimal mark, and the cells that are neither numbers nor missing.

use std::borrow::Cow;

use foldhash::HashMap;
use klump::for_caller;

use super::{Reader, Values, Variable};
use crate::spelling::number::{Decimal, Written, is_currency, is_infinite};
use crate::spelling::percent::{Bare, PERCENT, from_share, has_sign, may_be_share};
use crate::spelling::{counted, pasteable, quoted};
use crate::stats::spread;
use crate::{BadRows, Cell, Cells, Column, Place, Result, Table, Tally};

/// How many text cells are looked at for a column's unit or a table's decimal mark.
const SAMPLE: usize = 200;

/// The warning about the cells of `column` that are not numbers, if there are any.
pub(crate) fn unreadable_warning(
    table: &Table,
    column: &str,
    cells: &Tally<(Place, String)>,
) -> Option<String> {
    let (place, text) = cells.first.as_ref()?;
    let others = match cells.count {
        1 => String::new(),
        count => format!(" (one of {})", counted(count, "such cell")),
    };
    let (text, remedy) = (quoted(text), na_remedy(text));
    let problem =
        format!("{text} is not a number and counts as missing{others}; correct it, or {remedy}");
    Some(table.error(problem).at(*place).in_column(column).to_string())
}

/// How to say that `text` means no value.
fn na_remedy(text: &str) -> String {
    let pass = |text| format!("pass {}={text}", klump::option_name("na"));
    pasteable(text).map_or_else(|| for_caller("name it with `na`"), pass)
}

/// Which decimal marks some cell has proved.
#[derive(Default)]
struct Evidence {
    point: bool,
    comma: bool,
}

impl Evidence {
    fn note(&mut self, number: &Written) {
        self.point |= number.proves() == Some(Decimal::Point);
        self.comma |= number.proves() == Some(Decimal::Comma);
    }

    fn note_plain(&mut self, numbers: &[f64]) {
        self.point |= numbers.iter().any(|number| number.fract().abs() > 0.0);
    }

    fn verdict(&self) -> Option<Decimal> {
        (self.point != self.comma).then_some(if self.point {
            Decimal::Point
        } else {
            Decimal::Comma
        })
    }
}

impl<'a> Reader<'a, '_> {
    /// The unit of a column: any currency, or another suffix if most numbers have it. So `1.2k` is not 1.2.
    pub fn unit(&self, cells: &Cells) -> String {
        let mut counts: HashMap<String, usize> = HashMap::default();
        let sample = spread(cells.n_texts(), SAMPLE);
        let cells_per_text = cells.n_texts() / sample.len().max(1);
        for number in sample.filter_map(|index| Written::parse(cells.nth_text(index))) {
            *counts.entry(number.unit).or_default() += cells_per_text;
        }
        let total = counts.values().sum::<usize>() + cells.n_numbers();
        let is_usual = |unit: &str, count: usize| 2 * count + usize::from(unit == PERCENT) > total;
        counts.retain(|unit, count| {
            is_currency(unit) || (!unit.is_empty() && is_usual(unit, *count))
        });
        counts
            .into_iter()
            .max_by(|a, b| (a.1, &a.0).cmp(&(b.1, &b.0)))
            .map(|(unit, _)| unit)
            .unwrap_or_default()
    }

    /// `text` as a number of a column in `unit`. A percentage may stand among `bare` numbers.
    pub fn number(text: &str, unit: &str, bare: Option<Bare>) -> Option<Written> {
        Written::parse(text).filter(|number| {
            number.unit.is_empty()
                || number.unit.eq_ignore_ascii_case(unit)
                || (number.unit == PERCENT && unit.is_empty() && bare.is_some())
        })
    }

    pub fn numbers(&self, column: &'a Column) -> Result<Variable<'a>> {
        self.numbers_in(column, None)
    }

    /// A column that mixes percentages with shares takes the `fitted` unit of a model, if there is one.
    pub fn numbers_in(&self, column: &'a Column, fitted: Option<&str>) -> Result<Variable<'a>> {
        let cells = self.cells(column)?;
        let mut values = Cow::Borrowed(cells.numbers());
        let own_unit = || if cells.n_texts() > 0 { self.unit(cells) } else { String::new() };
        let bare = match &column.habits {
            Some(habits) if habits.is_final || habits.bare.is_some() => habits.bare,
            _ => Bare::of(cells),
        };
        // A block follows its file: a unit that most of its cells have may be an error in the whole.
        let unit = match (fitted, &column.habits) {
            (Some(unit @ ("" | PERCENT)), _) if bare == Some(Bare::Shares) => unit.to_owned(),
            (_, Some(habits)) if habits.is_final || !habits.unit.is_empty() => habits.unit.clone(),
            (_, Some(_)) => Some(own_unit()).filter(|unit| is_currency(unit)).unwrap_or_default(),
            (_, None) => own_unit(),
        };

        let (mut evidence, mut ambiguous, mut words) =
            (Evidence::default(), Vec::new(), Vec::new());
        for (row, text) in cells.texts().filter(|(_, text)| !self.is_missing(text)) {
            match Self::number(text, &unit, bare) {
                Some(number) if number.is_ambiguous() => ambiguous.push((row, number)),
                Some(number) => {
                    evidence.note(&number);
                    values.to_mut()[row] =
                        number.with_point.or(number.with_comma).unwrap_or(f64::NAN);
                }
                None if is_infinite(text) => values.to_mut()[row] = f64::INFINITY,
                None => words.push(row),
            }
        }
        if !ambiguous.is_empty() || self.table.is_sample() {
            evidence.note_plain(cells.numbers());
        }
        let (mut mark, mut warning) = (evidence.verdict(), None);
        if let Some((row, number)) = ambiguous.first() {
            let all_alike = values.iter().all(|value| value.is_nan());
            let decimal =
                self.decimal(column, (*row, number), &evidence, all_alike, &mut warning)?;
            mark = Some(decimal);
            ambiguous.iter().for_each(|(row, number)| {
                values.to_mut()[*row] = number.value(decimal).unwrap_or(f64::NAN)
            });
        }
        for marker in self.na.iter().filter_map(|marker| marker.trim().parse::<f64>().ok()) {
            if values.contains(&marker) {
                values
                    .to_mut()
                    .iter_mut()
                    .filter(|value| **value == marker)
                    .for_each(|value| *value = f64::NAN);
            }
        }
        if let Some(bare) = bare {
            warning = warning.or(self.unify_percentages(column, values.to_mut(), &unit, bare));
        } else if fitted == Some(PERCENT) {
            // Owned values tell a file read in blocks that it needs a survey: these may be shares.
            values.to_mut();
        }

        let n_missing = values.iter().filter(|value| !value.is_finite()).count();
        let mut bad = BadRows::default();
        for row in 0..if n_missing > 0 { values.len() } else { 0 } {
            if values[row].is_infinite() {
                self.reject(&mut bad, row, &column.name, || {
                    let text = cells.get(row).text();
                    let (text, remedy) = (quoted(&text), na_remedy(&text));
                    format!("{text} is infinite; correct it, or to read it as missing, {remedy}")
                })?;
                values.to_mut()[row] = f64::NAN;
            }
        }
        let first_word =
            || Some((self.table.place(words[0]), cells.get(words[0]).text().into_owned()));
        Ok(Variable {
            unit,
            unreadable: Tally::of(words.len(), first_word),
            decimal: mark,
            bare,
            warning,
            bad,
            ..Self::variable(column, Values::Numbers(values), n_missing)
        })
    }

    /// Brings percentages and `bare` numbers to one `unit`. Returns a warning if some may be the other kind.
    fn unify_percentages(
        &self,
        column: &Column,
        values: &mut [f64],
        unit: &str,
        bare: Bare,
    ) -> Option<String> {
        let mut ambiguous = None;
        for (row, (cell, value)) in column.cells()?.iter().zip(values).enumerate() {
            let has_sign = has_sign(cell);
            if bare == Bare::Percentages && !has_sign && may_be_share(*value) {
                ambiguous.get_or_insert((row, *value));
            }
            *value = bare.convert(*value, has_sign, unit);
        }
        let (row, value) = ambiguous?;
        let problem = format!(
            "{} stands among percentages and is read as {value}%; if it means {}%, write it so",
            quoted(&column.text(row)),
            from_share(value)
        );
        Some(self.table.cell_error(row, &column.name, problem).to_string())
    }

    /// The decimal mark of a column whose cell in `row` reads both ways, as `1,234` does.
    fn decimal(
        &self,
        column: &'a Column,
        (row, number): (usize, &Written),
        evidence: &Evidence,
        all_alike: bool,
        warning: &mut Option<String>,
    ) -> Result<Decimal> {
        let is_mixed = evidence.point && evidence.comma;
        let from_table = || if is_mixed { None } else { self.table_evidence().verdict() };
        let habit = column.habits.as_ref().and_then(|habits| habits.decimal);
        if let Some(decimal) =
            self.table.decimal.or(habit).or(evidence.verdict()).or_else(from_table)
        {
            return Ok(decimal);
        }
        let text = self.cells(column)?.get(row).text();
        let has_comma = text.contains(',');
        let about_cell = |message: &str| {
            self.table.cell_error(row, &column.name, format!("{} {message}", quoted(&text)))
        };
        let assumed = match (self.table.may_use_decimal_commas, has_comma) {
            _ if is_mixed => None,
            (false, false) => return Ok(Decimal::Point),
            (_, true) if text.contains(['$', '£', '¥']) => return Ok(Decimal::Point),
            (false, true) => Some(Decimal::Point),
            // Every value has three digits after its mark, so a wrong guess changes only the column's scale.
            (true, _) => {
                all_alike.then_some(if has_comma { Decimal::Comma } else { Decimal::Point })
            }
        };
        let decimal = assumed.ok_or_else(|| {
            about_cell(&for_caller("may have a decimal mark or a thousands separator; say which with `decimal='point'` or `decimal='comma'`"))
        })?;
        let (other, option) = if decimal == Decimal::Point {
            (Decimal::Comma, "`decimal='comma'`")
        } else {
            (Decimal::Point, "`decimal='point'`")
        };
        let [taken, other] = [decimal, other].map(|mark| number.value(mark).unwrap_or(f64::NAN));
        let problem =
            format!("is read as {taken}; if it means {other}, pass {}", for_caller(option));
        *warning = Some(about_cell(&problem).to_string());
        Ok(decimal)
    }

    fn table_evidence(&self) -> Evidence {
        let mut evidence = Evidence::default();
        for cells in self.table.columns.iter().take(SAMPLE).filter_map(Column::cells) {
            for cell in spread(cells.len(), SAMPLE).map(|row| cells.get(row)) {
                match cell {
                    Cell::Number(number) => evidence.note_plain(&[number]),
                    Cell::Text(text) => {
                        Written::parse(text).iter().for_each(|number| evidence.note(number))
                    }
                    Cell::Empty => {}
                }
            }
        }
        evidence
    }
}
