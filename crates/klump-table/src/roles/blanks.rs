//! Blanks that are an answer, such as "no car" under every question about the car.
//!
//! A cell that was lost is blank by itself. One that does not apply is blank together with others, or
//! wherever some other column has a certain value.

use crate::stats::spread;
use crate::{Categories, Table, Values, Variable};

const SAMPLE: usize = 2048;
/// Rarer blanks, or fewer, make no group worth a dimension.
const LEAST_SHARE: f64 = 0.1;
const LEAST_ROWS: u32 = 15;
/// The least correlation between being blank and the other sign.
const TOGETHER: f64 = 0.7;
/// The commonest levels of a category that are tried as such a sign.
const LEVELS: u32 = 8;

/// One bit for each sampled row.
struct RowSet(Vec<u64>);

impl RowSet {
    fn of(rows: &[usize], test: impl Fn(usize) -> bool) -> Self {
        let word =
            |rows: &[usize]| rows.iter().fold(0, |word, &row| word << 1 | u64::from(test(row)));
        Self(rows.chunks(64).map(word).collect())
    }

    fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    fn correlation(&self, other: &Self, n_rows: f64) -> f64 {
        let both: u32 = self.0.iter().zip(&other.0).map(|(a, b)| (a & b).count_ones()).sum();
        let [a, b, both] = [self.len(), other.len(), both].map(|count| f64::from(count) / n_rows);
        (both - a * b) / (a * (1.0 - a) * b * (1.0 - b)).sqrt()
    }
}

/// For each variable, whether its blanks mean something. `positions` are theirs in `table`.
pub(super) fn are_answers(table: &Table, variables: &[Variable], positions: &[usize]) -> Vec<bool> {
    let is_often_blank = |variable: &Variable| {
        variable.n_missing as f64 >= LEAST_SHARE / 2.0 * table.n_rows() as f64
    };
    if !variables.iter().any(is_often_blank) {
        return vec![false; variables.len()];
    }
    let has_values = |&row: &usize| variables.iter().any(|variable| !variable.is_missing(row));
    let rows: Vec<usize> = spread(table.n_rows(), SAMPLE).filter(has_values).collect();
    // A code such as -999 marks a failed reading, and those come together too.
    let blanks: Vec<RowSet> = (variables.iter().zip(positions))
        .map(|(variable, &at)| {
            let numbers = table.columns[at].cells().map(|cells| cells.numbers());
            let is_code = |row: usize| numbers.is_none_or(|numbers| !numbers[row].is_nan());
            RowSet::of(&rows, |row| variable.is_missing(row) && !is_code(row))
        })
        .collect();
    let values: Vec<Vec<RowSet>> = variables.iter().map(|one| common_values(one, &rows)).collect();
    let n_rows = rows.len() as f64;
    let is_answer = |(at, own): (usize, &RowSet)| {
        let others = (0..variables.len()).filter(|&other| other != at);
        let mut signs = others.flat_map(|other| values[other].iter().chain([&blanks[other]]));
        let rarer = own.len().min(rows.len() as u32 - own.len());
        rarer >= LEAST_ROWS
            && f64::from(own.len()) >= LEAST_SHARE * n_rows
            && signs.any(|sign| own.correlation(sign, n_rows) >= TOGETHER)
    };
    blanks.iter().enumerate().map(is_answer).collect()
}

/// The rows of each common level, or those with 0 and with 1.
fn common_values(variable: &Variable, rows: &[usize]) -> Vec<RowSet> {
    match &variable.values {
        Values::Categories(Categories { codes, levels, .. }) => (0..LEVELS
            .min(levels.len() as u32))
            .map(|level| RowSet::of(rows, |row| codes[row] == level))
            .collect(),
        Values::Numbers(numbers) => {
            [0.0, 1.0].map(|value| RowSet::of(rows, |row| numbers[row] == value)).into()
        }
        _ => Vec::new(),
    }
}
