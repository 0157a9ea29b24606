//! Headers that are numbers, such as years, hours, doses or wavelengths.
//!
//! Such names run in one direction, like an axis. A record may do so too, so the row must also be
//! unlike those below it.

use super::layout::{Row, is_word};
use crate::spelling::number::{Written, plain};

/// The numbers of a row in some columns, with NaN for any other cell.
fn numbers(row: &Row, columns: &[usize]) -> Vec<f64> {
    let read = |field: &str| {
        let written = || Written::parse(field).map(|number| number.modest());
        plain(field).or_else(written).unwrap_or(f64::NAN)
    };
    columns.iter().map(|&column| read(row.field(column))).collect()
}

fn steps(numbers: &[f64]) -> impl Iterator<Item = f64> {
    numbers.windows(2).map(|pair| pair[1] - pair[0])
}

fn is_monotonic(numbers: &[f64]) -> bool {
    steps(numbers).all(|step| step > 0.0) || steps(numbers).all(|step| step < 0.0)
}

fn is_even(numbers: &[f64]) -> bool {
    let first = numbers[1] - numbers[0];
    steps(numbers).all(|step| (step - first).abs() < 1e-6 * first.abs())
}

/// Whether the numbers of `rows[at]` name the `value_columns`.
pub(super) fn is_axis(rows: &[Row], at: usize, value_columns: &[usize]) -> bool {
    let is_named = |column: &usize| !numbers(&rows[at], &[*column])[0].is_nan();
    let columns: Vec<usize> = value_columns.iter().copied().filter(is_named).collect();
    let names = numbers(&rows[at], &columns);
    if names.len() < 2 || !is_monotonic(&names) {
        return false;
    }
    let below: Vec<Vec<f64>> = rows[at + 1..].iter().map(|row| numbers(row, &columns)).collect();
    let counts_by_one = |numbers: &[f64]| steps(numbers).all(|step| step.abs() == 1.0);
    let are_whole = names.iter().all(|name| name.fract() == 0.0);
    if are_whole && counts_by_one(&names) && (1900.0..=2100.0).contains(&names[0]) {
        return !below.iter().any(|row| counts_by_one(row));
    }
    // Below a row of words, any other numbers are the first record.
    let n_words = |row: &Row| value_columns.iter().filter(|&&c| is_word(row.field(c))).count();
    if below.is_empty() || rows[..at].iter().any(|row| 2 * n_words(row) > value_columns.len()) {
        return false;
    }

    // The more names there are, the fewer rows it takes to rule out chance.
    let is_telling =
        |n_names: usize, n_rows: usize| names.len() >= n_names && below.len() >= n_rows;
    let has_mark = |row: &Row, column: usize| row.field(column).contains(['.', ',']);
    let marks = |row: &Row| columns.iter().filter(|&&column| has_mark(row, column)).count();
    let n_marks: usize = rows[at + 1..].iter().map(marks).sum();
    let n_values = below.iter().flatten().filter(|value| !value.is_nan()).count();
    let is_index = names[0] == 0.0 && counts_by_one(&names);
    let is_whole_above_fractions = marks(&rows[at]) == 0
        && n_marks > 0
        && ((is_telling(3, 3) && 5 * n_marks >= 4 * n_values) || (is_index && n_marks == n_values));
    let is_only_even =
        is_telling(4, 10) && is_even(&names) && !below.iter().any(|row| is_even(row));
    let is_far = |&(column, name): &(usize, &f64)| {
        let values = || below.iter().map(move |row| row[column]);
        let (low, high) = (values().fold(f64::NAN, f64::min), values().fold(f64::NAN, f64::max));
        *name < 2.0 * low - high || *name > 2.0 * high - low
    };
    // Where the columns differ in size every row runs one way, and a far one is a giant.
    let is_out_of_range = is_telling(3, 5)
        && 2 * names.iter().enumerate().filter(is_far).count() > names.len()
        && (is_even(&names)
            || 2 * below.iter().filter(|row| is_monotonic(row)).count() < below.len());
    is_whole_above_fractions || is_only_even || is_out_of_range
}

#[cfg(test)]
mod tests {
    use crate::{ReadOptions, Table};

    /// Whether `first` is taken as the header of 30 rows whose cells `cell` writes.
    fn is_header(first: &str, cell: fn(usize, usize) -> String) -> bool {
        let width = first.split(',').count();
        let row = |row| (1..width).fold(format!("g{row}"), |line, at| line + "," + &cell(row, at));
        let text = format!("{first}\n{}\n", (0..30).map(row).collect::<Vec<_>>().join("\n"));
        Table::from_reader("t.csv", text.as_bytes(), &ReadOptions::default()).unwrap().n_rows()
            == 30
    }

    fn near_one(row: usize, column: usize) -> String {
        format!("{:.3}", ((row * 7 + column * column * 3) as f64).sin())
    }

    fn counts(row: usize, column: usize) -> String {
        ((row * row * 7 + (row + 3) * column * column * 13) % 47).to_string()
    }

    fn growing(row: usize, column: usize) -> String {
        ((row + 5) * 10_usize.pow(column as u32)).to_string()
    }

    #[test]
    fn an_axis_above_other_numbers_is_a_header() {
        let cases: [(_, fn(_, _) -> _); 9] = [
            ("gene,0,10,20,30", near_one),
            (",0,1", near_one),
            ("dose,0.5,5,50,500", near_one),
            ("sample,4000,3998,3996", near_one),
            ("gene,0,10,20,30", counts),
            ("country,2019,2020", counts),
            ("country,1990,2000,2015", counts),
            ("store,2024-01-01,2024-02-01", counts),
            ("store,9am,10am,11am", counts),
        ];
        for (first, cell) in cases {
            assert!(is_header(first, cell), "{first}");
        }
    }

    #[test]
    fn a_first_record_that_rises_is_no_header() {
        let cases: [(_, fn(_, _) -> _); 5] = [
            ("g,-0.5,0.1,0.7", near_one),
            ("g,0,0,0,0", near_one),
            ("g,3,17,20,41", counts),
            ("g,10,20,30", counts),
            ("g,9000,90000,900000", growing),
        ];
        for (first, cell) in cases {
            assert!(!is_header(first, cell), "{first}");
        }
    }
}
