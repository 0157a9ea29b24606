//! Reads a column as numbers: its unit, its decimal mark, and the cells that are neither numbers nor missing.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{Reader, Values, Variable};
use crate::spelling::number::{Decimal, Written, is_currency, is_infinite};
use crate::spelling::{counted, quoted};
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
    let problem = format!(
        "{text} is not a number and counts as missing{others}; correct it, or pass --na={text}"
    );
    Some(table.error(problem).at(*place).in_column(column).to_string())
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
        counts.retain(|unit, count| is_currency(unit) || (!unit.is_empty() && *count * 2 > total));
        counts
            .into_iter()
            .max_by(|a, b| (a.1, &a.0).cmp(&(b.1, &b.0)))
            .map(|(unit, _)| unit)
            .unwrap_or_default()
    }

    /// `text` as a number of a column in `unit`.
    pub fn number(text: &str, unit: &str) -> Option<Written> {
        Written::parse(text)
            .filter(|number| number.unit.is_empty() || number.unit.eq_ignore_ascii_case(unit))
    }

    pub fn numbers(&self, column: &'a Column) -> Result<Variable<'a>> {
        let cells = self.cells(column)?;
        let mut values = Cow::Borrowed(cells.numbers());
        let own_unit = || if cells.n_texts() > 0 { self.unit(cells) } else { String::new() };
        // A block follows its file: a unit that most of its cells have may be an error in the whole.
        let unit = match &column.habits {
            Some(habits) if !habits.unit.is_empty() => habits.unit.clone(),
            Some(_) => Some(own_unit()).filter(|unit| is_currency(unit)).unwrap_or_default(),
            None => own_unit(),
        };

        let (mut evidence, mut ambiguous, mut words) =
            (Evidence::default(), Vec::new(), Vec::new());
        for (row, text) in cells.texts().filter(|(_, text)| !self.is_missing(text)) {
            match Self::number(text, &unit) {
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
        let (mut mark, mut doubt) = (evidence.verdict(), None);
        if let Some(&(row, _)) = ambiguous.first() {
            let all_alike = values.iter().all(|value| value.is_nan());
            let decimal = self.decimal(column, row, &evidence, all_alike, &mut doubt)?;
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

        let n_missing = values.iter().filter(|value| !value.is_finite()).count();
        let mut bad = BadRows::default();
        for row in 0..if n_missing > 0 { values.len() } else { 0 } {
            if values[row].is_infinite() {
                self.reject(&mut bad, row, &column.name, || {
                    let text = quoted(&cells.get(row).text());
                    format!(
                        "{text} is infinite; correct it, or read it as missing with --na={text}"
                    )
                })?;
                values.to_mut()[row] = f64::NAN;
            }
        }
        let first_word = || Some((self.table.place(words[0]), quoted(&cells.get(words[0]).text())));
        Ok(Variable {
            unit,
            unreadable: Tally::of(words.len(), first_word),
            decimal: mark,
            doubt,
            bad,
            ..Self::variable(column, Values::Numbers(values), n_missing)
        })
    }

    /// The decimal mark of a column whose cell in `row` reads both ways, as `1,234` does.
    fn decimal(
        &self,
        column: &'a Column,
        row: usize,
        evidence: &Evidence,
        all_alike: bool,
        doubt: &mut Option<String>,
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
            about_cell("may have a decimal mark or a thousands separator; say which with --decimal point or --decimal comma")
        })?;
        let (taken, other) =
            if decimal == Decimal::Point { ("point", "comma") } else { ("comma", "point") };
        *doubt = Some(
            about_cell(&format!(
                "is read with a decimal {taken}; if that is wrong, pass --decimal {other}"
            ))
            .to_string(),
        );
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
