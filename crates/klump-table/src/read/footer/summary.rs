//! A last row that sums up the others. It says so with a label that no other row has, or its numbers
//! show it. Both are judged on the [`Totals`] of the whole file, so the size of a block has no say.

use foldhash::HashSet;

use super::{MIN_ROWS, TotalsAbove, filled};
use crate::spelling::category_key;
use crate::{Cell, Cells, Column, Result, Table};

/// What a row of totals calls itself.
pub(in crate::read) const TOTALS: [&str; 10] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "итого", "合计", "总计"];
const AVERAGES: [&str; 7] = ["average", "avg", "mean", "mittelwert", "moyenne", "平均", "平均值"];

/// Whether `text` is one of `labels`, perhaps with a count, as in `Total (344 rows)`.
pub(super) fn is_labelled(text: &str, labels: &[&str]) -> bool {
    // This is asked of every text in a file, and nearly all differ in their first letters.
    let start = || text.chars().take(2).flat_map(char::to_lowercase);
    if !labels.iter().any(|label| label.chars().take(2).eq(start())) {
        return false;
    }
    let key = category_key(text);
    let (label, rest) = key.split_once([':', '(']).unwrap_or((&key, ""));
    labels.contains(&label.trim()) && rest.trim().chars().next().is_none_or(|c| c.is_ascii_digit())
}

/// What some rows add up to, column by column.
#[derive(Clone, Debug, Default)]
pub(in crate::read) struct Totals(Vec<Total>);

#[derive(Clone, Debug, Default)]
struct Total {
    sum: f64,
    largest: f64,
    n_numbers: usize,
    n_addends: usize,
    /// The texts that are worded like a total or an average.
    labels: HashSet<String>,
}

impl Total {
    fn add(&mut self, cells: &Cells, n_rows: usize) {
        for number in cells.numbers()[..n_rows].iter().filter(|number| !number.is_nan()) {
            self.sum += number;
            self.largest = self.largest.max(number.abs());
            self.n_numbers += 1;
            self.n_addends += usize::from(*number != 0.0);
        }
        let texts = cells.texts().take_while(|&(row, _)| row < n_rows).map(|(_, text)| text);
        let labels =
            texts.filter(|text| is_labelled(text, &TOTALS) || is_labelled(text, &AVERAGES));
        self.labels.extend(labels.map(str::to_owned));
    }

    fn has_sum(&self, number: f64) -> bool {
        towers(number, self.largest) && (self.sum - number).abs() <= 1e-4 * number.abs()
    }

    fn has_mean(&self, number: f64) -> bool {
        (self.sum / self.n_numbers as f64 - number).abs() <= 0.01 * number.abs()
    }
}

impl Totals {
    /// Those of the first `n_rows` of a table that is all of its file.
    pub fn of(table: &Table, n_rows: usize) -> Result<Self> {
        let mut totals = Self::default();
        totals.add(table, n_rows);
        Ok(totals)
    }

    /// Adds the first `n_rows` of a block.
    pub fn add(&mut self, block: &Table, n_rows: usize) {
        self.0.resize_with(block.columns.len(), Total::default);
        let columns = block.columns.iter().filter_map(Column::cells);
        self.0.iter_mut().zip(columns).for_each(|(total, cells)| total.add(cells, n_rows));
    }
}

/// Whether a number is too large beside `other` to be just one more like it.
fn towers(number: f64, other: f64) -> bool {
    number.abs() > 2.0 * other.abs()
}

/// The last row and the note about it, if it is a total or an average.
pub(super) fn find(table: &Table, totals_above: TotalsAbove) -> Result<Option<(usize, String)>> {
    /// Among fewer numbers, one may be the sum of the others by chance.
    const ENOUGH_ADDENDS: usize = 8;
    let Some(last) = table.n_rows().checked_sub(1).filter(|&last| last >= MIN_ROWS) else {
        return Ok(None);
    };
    let label = |row: usize, labels: &[&str]| match filled(table, row).next() {
        Some((column, Cell::Text(text))) if is_labelled(text, labels) => Some((column, text)),
        _ => None,
    };
    let number = |(column, cell)| if let Cell::Number(x) = cell { Some((column, x)) } else { None };
    let numbers: Vec<(usize, f64)> = filled(table, last).filter_map(number).collect();
    let most = |test: &dyn Fn(usize, f64) -> bool| {
        2 * numbers.iter().filter(|&&(column, x)| test(column, x)).count() > numbers.len()
    };

    // Totals cost a pass over the file, so the rows at hand must first give a reason to ask.
    // A row without a label or a gap is a record.
    let may_be_sums = numbers.len() < table.columns.len()
        && most(&|column, x| {
            let above = table.columns[column].cells().map_or(&[][..], |c| &c.numbers()[..last]);
            x != 0.0 && above.iter().all(|&other| other.is_nan() || towers(x, other))
        });
    if !may_be_sums && label(last, &TOTALS).or(label(last, &AVERAGES)).is_none() {
        return Ok(None);
    }
    let Totals(totals) = totals_above(table, last)?;

    // A label that other rows share is a category.
    let calls_itself = |labels: &[&str]| {
        label(last, labels).is_some_and(|(column, text)| !totals[column].labels.contains(text))
    };
    let sums = numbers.iter().filter(|&&(column, x)| totals[column].has_sum(x));
    let adds_up = may_be_sums
        && most(&|column, x| totals[column].has_sum(x))
        && sums.map(|&(column, _)| totals[column].n_addends).sum::<usize>() >= ENOUGH_ADDENDS;
    // "Average" is a rating too, so it needs a total above it, or the means.
    let is_average = calls_itself(&AVERAGES)
        && (label(last - 1, &TOTALS).is_some() || most(&|column, x| totals[column].has_mean(x)));
    let kind = match (calls_itself(&TOTALS) || adds_up, is_average) {
        (true, _) => "a total",
        (_, true) => "an average",
        _ => return Ok(None),
    };
    Ok(Some((last, format!("{} is {kind} and is left out", table.place(last)))))
}
