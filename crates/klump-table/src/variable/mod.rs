//! A column read as one kind of value. Fitting and predicting both come through here.

mod numbers;

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use crate::spelling::{category_key, counted, date, means_no_number, means_no_value, quoted};
use crate::stats::spread;
use crate::survey::Habits;
use crate::write::Kind;
use crate::{
    BadRows, Cell, Cells, Column, Content, Decimal, Elements, Matrix, Place, Result, Table, Tally,
};
pub(crate) use numbers::unreadable_warning;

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
    /// The cells that count as missing because they are not numbers.
    pub(crate) unreadable: Tally<(Place, String)>,
    /// The decimal mark, if any cell shows or needs one.
    pub(crate) decimal: Option<Decimal>,
    /// The warning about a decimal mark that had to be assumed.
    pub(crate) doubt: Option<String>,
    /// The rows whose value cannot be used.
    pub(crate) bad: BadRows,
}

impl Variable<'_> {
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
        let Self { name, unit, n_missing, unreadable, decimal, doubt, bad, .. } = self;
        Variable { name, unit, values, n_missing, unreadable, decimal, doubt, bad }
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

/// A column of categories, in which spellings that differ only in letter case or spacing are one.
#[derive(Clone, Debug, Default)]
pub struct Categories {
    /// Each row's index into `levels`, or [`MISSING`](Self::MISSING).
    pub codes: Vec<u32>,
    /// The commonest spelling of each category, commonest category first.
    pub levels: Vec<String>,
    /// The rows of each category.
    pub counts: Vec<usize>,
}

impl Categories {
    /// The code of a missing cell.
    pub const MISSING: u32 = u32::MAX;

    /// Reads `cells`; `na` lists further spellings of a missing value.
    pub fn read(cells: &Cells, na: &[String]) -> Self {
        #[derive(PartialEq, Eq, Hash)]
        enum Raw<'a> {
            Bits(u64),
            Text(&'a str),
        }
        // Each distinct spelling is normalised once.
        let mut spellings: Vec<(Cow<str>, usize)> = Vec::new();
        let mut known = HashMap::default();
        let mut codes: Vec<u32> = Vec::with_capacity(cells.len());
        for cell in cells.iter() {
            let raw = match cell {
                Cell::Empty => Raw::Text(""),
                Cell::Number(number) => Raw::Bits(number.to_bits()),
                Cell::Text(text) => Raw::Text(text),
            };
            let index = *known.entry(raw).or_insert_with(|| {
                spellings.push((cell.text(), 0));
                spellings.len() - 1
            });
            spellings[index].1 += 1;
            codes.push(index as u32);
        }

        let na: Vec<String> = na.iter().map(|marker| category_key(marker)).collect();
        let mut groups: HashMap<String, Vec<usize>> = HashMap::default();
        for (index, (text, _)) in
            spellings.iter().enumerate().filter(|(_, (text, _))| !means_no_value(text))
        {
            groups.entry(category_key(text)).or_default().push(index);
        }
        groups.retain(|key, _| !key.is_empty() && !na.contains(key));
        let count =
            |members: &[usize]| members.iter().map(|&index| spellings[index].1).sum::<usize>();
        let mut groups: Vec<_> =
            groups.into_iter().map(|(key, members)| (count(&members), key, members)).collect();
        groups.sort_unstable_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.cmp(&b.1)));

        let mut categories = Self::default();
        let mut code_of = vec![Self::MISSING; spellings.len()];
        for (code, (count, _, members)) in groups.into_iter().enumerate() {
            members.iter().for_each(|&index| code_of[index] = code as u32);
            let commonest = members.iter().rev().max_by_key(|&&index| spellings[index].1);
            categories.levels.extend(commonest.map(|&index| spellings[index].0.to_string()));
            categories.counts.push(count);
        }
        codes.iter_mut().for_each(|code| *code = code_of[*code as usize]);
        Self { codes, ..categories }
    }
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
        let problem = "it holds lists where single values are needed; leave it out with --ignore";
        column.cells().ok_or_else(|| self.table.error(problem).in_column(&column.name))
    }

    pub fn variable(column: &Column, values: Values<'a>, n_missing: usize) -> Variable<'a> {
        Variable {
            name: column.name.clone(),
            unit: String::new(),
            values,
            n_missing,
            unreadable: Tally::default(),
            decimal: None,
            doubt: None,
            bad: BadRows::default(),
        }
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
            Some(_) => self.table.error(problem()),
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
        Habits { unit, decimal, kind, width }
    }

    pub fn categories(&self, column: &'a Column) -> Result<Variable<'a>> {
        let categories = Categories::read(self.cells(column)?, self.na);
        let n_missing = categories.codes.len() - categories.counts.iter().sum::<usize>();
        Ok(Self::variable(column, Values::Categories(categories), n_missing))
    }

    pub fn dates(&self, column: &'a Column) -> Result<Variable<'a>> {
        let mut bad = BadRows::default();
        let read = |(row, cell): (usize, Cell)| {
            let problem = || {
                let problem =
                    "is not a date whose day and month are certain; write it like 2024-01-31";
                format!("{} {problem}", quoted(&cell.text()))
            };
            match cell {
                Cell::Empty => Ok(f64::NAN),
                Cell::Text(text) if self.is_missing(text) => Ok(f64::NAN),
                _ => date::days(&cell.text()).map_or_else(
                    || self.reject(&mut bad, row, &column.name, problem).map(|()| f64::NAN),
                    Ok,
                ),
            }
        };
        let days: Vec<f64> =
            self.cells(column)?.iter().enumerate().map(read).collect::<Result<_>>()?;
        let n_missing = days.iter().filter(|day| day.is_nan()).count();
        Ok(Variable { bad, ..Self::variable(column, Values::Dates(days), n_missing) })
    }

    pub fn vectors(&self, column: &'a Column) -> Result<Variable<'a>> {
        let width = column.habits.as_ref().and_then(|habits| habits.width);
        let (matrix, missing, mut bad) = match &column.content {
            Content::Vectors(matrix) if width.is_none_or(|width| width == matrix.width) => {
                (matrix.clone(), Vec::new(), BadRows::default())
            }
            _ => {
                let width = width.or_else(|| usual_length(column.cells()?));
                self.parse_vectors(column, width.unwrap_or(1))?
            }
        };
        let mut non_finite = BadRows::default();
        for row in matrix.non_finite_rows() {
            self.reject(&mut non_finite, row, &column.name, || {
                let (values, remedy) = (matrix.row(row), "replace it or remove the row");
                let at = values.iter().position(|value| !value.is_finite()).unwrap_or(0);
                // An array is indexed from 0, unlike the lines of a file.
                let (row, value) = (self.table.lines.of(row) - 1, values[at]);
                match self.table.as_matrix() {
                    Some(_) => {
                        format!("row {row}, column {at} (counting from 0) is {value}; {remedy}")
                    }
                    None => format!("item {} of the list is {value}; {remedy}", at + 1),
                }
            })?;
        }
        bad.unite(&non_finite);
        let n_missing = missing.len();
        Ok(Variable {
            bad,
            ..Self::variable(column, Values::Vectors { matrix, missing }, n_missing)
        })
    }

    /// The matrix, the rows without a list, and those with a wrong one.
    fn parse_vectors(
        &self,
        column: &Column,
        width: usize,
    ) -> Result<(Arc<Matrix>, Vec<usize>, BadRows)> {
        let texts: Vec<_> = (0..column.len()).map(|row| column.text(row)).collect();
        let is_absent = |text: &str| text.is_empty() || text == "[]" || self.is_missing(text);
        let missing: Vec<usize> = (0..texts.len()).filter(|&row| is_absent(&texts[row])).collect();
        crate::limits::check_shape(texts.len() as u64 * width as u64, 1)?;
        let mut values = vec![0.0; texts.len() * width];
        let fill = |(row, out): (usize, &mut [f64])| {
            let list = parse_list(&texts[row]).filter(|list| list.len() == width);
            let is_filled = list.map(|list| out.copy_from_slice(&list)).is_some();
            (!is_filled && !is_absent(&texts[row])).then_some(row)
        };
        let wrong: Vec<usize> = values.par_chunks_mut(width).enumerate().filter_map(fill).collect();
        let mut bad = BadRows::default();
        for row in wrong {
            self.reject(&mut bad, row, &column.name, || {
                let problem = match parse_list(&texts[row]) {
                    Some(list) => format!(
                        "this list has {}, but most have {width}",
                        counted(list.len(), "number")
                    ),
                    None => format!("{} is not a list of numbers", quoted(&texts[row])),
                };
                format!("{problem}; correct it, or --ignore the column")
            })?;
        }
        Ok((Arc::new(Matrix { elements: Elements::F64(values), width }), missing, bad))
    }
}

/// The commonest length of the lists in a column of text; on a tie, the earliest.
fn usual_length(cells: &Cells) -> Option<usize> {
    let lists = spread(cells.n_texts(), 200).filter_map(|index| parse_list(cells.nth_text(index)));
    let lengths: Vec<usize> = lists.map(|list| list.len()).collect();
    lengths
        .iter()
        .copied()
        .rev()
        .max_by_key(|length| lengths.iter().filter(|&other| other == length).count())
}

/// The numbers of `[1, 2.5]`, or of `[1 2.5]` as NumPy prints it. Never empty.
pub(crate) fn parse_list(text: &str) -> Option<Vec<f64>> {
    let items = text
        .strip_prefix('[')?
        .strip_suffix(']')?
        .split([',', ' ', '\n'])
        .filter(|item| !item.is_empty());
    items
        .map(|item| fast_float2::parse(item).ok())
        .collect::<Option<Vec<f64>>>()
        .filter(|list| !list.is_empty())
}
