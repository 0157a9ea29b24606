//! How each column is compared. It must be equal, unless it is one of those that the threshold is for.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use klump::{Metric, Run, for_caller};
use klump_table::stats::Quantiles;
use klump_table::{BadRows, Cell, Column, Elements, Matrix, Plain, Table};
use serde::Serialize;

use super::space::{Space, unit};
use super::words;
use crate::{DuplicateOptions, Result};

/// A word or two of a long article may differ, or an embedding by a little more than its rounding.
const COSINE_THRESHOLD: f64 = 0.01;
/// A list this short is a place or a colour, of which the direction says little.
const SHORT_LIST: usize = 3;

/// How one column was compared.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ComparedColumn {
    /// Its name.
    pub column: String,
    /// Whether it was.
    pub compared: bool,
    /// How, or why not.
    pub reason: String,
}

/// A table's rows, ready to be compared.
pub(super) struct Compared {
    /// For each row, the first that is equal in all that must be.
    pub classes: Vec<usize>,
    pub space: Option<Space>,
    pub threshold: f64,
    /// The rows that have a value in some compared column.
    pub has_value: Vec<bool>,
    pub bad: BadRows,
    pub columns: Vec<ComparedColumn>,
    /// The columns that were left out unasked, since they only name the rows.
    pub ids: Vec<usize>,
    pub has_content: bool,
}

impl Compared {
    pub fn new(table: &Table, options: &DuplicateOptions, run: &Run) -> Result<Self> {
        let n_rows = table.n_rows();
        let mut all = Self {
            classes: vec![0; n_rows],
            space: None,
            threshold: 0.0,
            has_value: vec![false; n_rows],
            bad: BadRows::default(),
            columns: Vec::new(),
            ids: Vec::new(),
            has_content: false,
        };
        let chosen = all.choose(table, options)?;
        let is_array = table.as_matrix().is_some();
        let is_content = |plain: &Plain| match plain {
            Plain::Vectors(matrix) => {
                matrix.width > SHORT_LIST || is_array || options.metric.is_some()
            }
            plain => matches!(plain, Plain::Text),
        };
        all.has_content = chosen.iter().any(|(_, plain)| is_content(plain));
        let is_cosine =
            options.metric.map_or(all.has_content && !is_array, |m| m == Metric::Cosine);
        all.threshold = options.threshold.unwrap_or(if is_cosine { COSINE_THRESHOLD } else { 0.0 });
        let takes_numbers = !all.has_content && (all.threshold > 0.0 || is_cosine);
        let (mut contents, mut numbers) = (Vec::new(), Vec::new());
        for (at, plain) in chosen {
            run.check()?;
            let column = &table.columns()[at];
            for (row, has_value) in all.has_value.iter_mut().enumerate() {
                *has_value |= column.cells().is_none_or(|cells| cells.get(row) != Cell::Empty);
            }
            let unit = match &plain {
                Plain::Numbers(values) if takes_numbers => unit_of(values, options.metric),
                _ => None,
            };
            all.columns[at].reason = match (plain, unit) {
                (plain, _) if is_content(&plain) => {
                    let how = match plain {
                        Plain::Text => "cosine distance of its words",
                        _ if is_cosine => "cosine distance",
                        _ => "straight distance, in its own units",
                    };
                    contents.push((column, plain));
                    how
                }
                (Plain::Numbers(values), Some(unit)) => {
                    // What is no number, and a currency or unit beside one, must still be equal.
                    all.split(|row| match values[row].is_nan() {
                        true => Err(cell_key(column, row)),
                        false => Ok(unit_written(column, row)),
                    });
                    let scaled = |value: f64| if value.is_nan() { 0.0 } else { value / unit };
                    numbers.push(Vec::from_iter(values.into_iter().map(scaled)));
                    match options.metric {
                        None => "straight distance, in interquartile ranges",
                        Some(Metric::Cosine) => "cosine distance, with the other numbers",
                        Some(_) => "straight distance, in its own units",
                    }
                }
                _ => {
                    all.split(|row| cell_key(column, row));
                    "must be equal"
                }
            }
            .to_owned();
        }
        let metric = if is_cosine { Metric::Cosine } else { Metric::Euclidean };
        all.space = match &contents[..] {
            [] if numbers.is_empty() => None,
            [] => {
                let rows = (0..n_rows).flat_map(|row| numbers.iter().map(move |all| all[row]));
                let matrix =
                    Matrix { elements: Elements::F64(rows.collect()), width: numbers.len() };
                Some(Space::Dense(Arc::new(matrix), metric))
            }
            [(column, Plain::Vectors(matrix))] => {
                // A missing vector is read as zeros, but is not near them.
                let is_zero = |row| (0..matrix.width).all(|at| matrix.get(row, at) == 0.0);
                let is_list = |row| column.text(row).contains('0');
                all.split(|row| column.cells().is_some() && is_zero(row) && !is_list(row));
                Some(Space::Dense(matrix.clone(), metric))
            }
            _ if is_cosine => Some(all.directions(&contents, run)?),
            _ => {
                let problem = "texts, and several columns of vectors, are compared by the cosine; drop `metric`, or name one column of vectors in `columns`";
                return Err(table.error(for_caller(problem)).into());
            }
        };
        Ok(all)
    }

    /// The columns to compare, by position. Notes why the others are not.
    fn choose(&mut self, table: &Table, options: &DuplicateOptions) -> Result<Vec<(usize, Plain)>> {
        let named = |names, purpose| table.require_all(names, &for_caller(purpose));
        let (listed, ignored, texts) = (
            named(&options.columns, "`columns` names")?,
            named(&options.ignore, "`ignore` names")?,
            named(&options.text, "`text` names")?,
        );
        let mut chosen = Vec::new();
        for (at, column) in table.columns().iter().enumerate() {
            let is_named = listed.contains(&at) || texts.contains(&at);
            let why_not = match () {
                () if ignored.contains(&at) => Some("named by `ignore`"),
                () if is_named => None,
                () if !listed.is_empty() => Some("not in `columns`"),
                () if table.columns().len() > 1 && table.only_names_rows(at) => {
                    self.ids.push(at);
                    Some("it only names the rows; `columns` can name it")
                }
                () => None,
            };
            if why_not.is_none() {
                let plain = table.plain(at, &mut self.bad)?;
                chosen.push((at, if texts.contains(&at) { Plain::Text } else { plain }));
            }
            self.columns.push(ComparedColumn {
                column: column.name.clone(),
                compared: why_not.is_none(),
                reason: why_not.map(for_caller).unwrap_or_default(),
            });
        }
        if chosen.is_empty() {
            let problem = for_caller("no column is left to compare; name some with `columns`");
            return Err(table.error(problem).into());
        }
        Ok(chosen)
    }

    /// Parts the rows of each class that differ in `key`.
    fn split<K: Hash + Eq>(&mut self, key: impl Fn(usize) -> K) {
        let mut firsts = HashMap::new();
        for (row, class) in self.classes.iter_mut().enumerate() {
            *class = *firsts.entry((*class, key(row))).or_insert(row);
        }
    }

    fn directions(&mut self, contents: &[(&Column, Plain)], run: &Run) -> Result<Space> {
        let (n_rows, mut parts) = (self.classes.len(), Vec::new());
        for (column, plain) in contents {
            let part = match plain {
                Plain::Vectors(matrix) => {
                    let mut part = klump_text::Matrix::empty(matrix.width);
                    let values = |row| matrix.row(row).into_iter().enumerate();
                    (0..n_rows).for_each(|row| part.push(values(row).filter(|one| one.1 != 0.0)));
                    part
                }
                _ => words::vectors(column, n_rows, run)?,
            };
            // A cell without a direction is near no other.
            self.split(|row| (part.row(row).len() == 0).then(|| cell_key(column, row)));
            parts.push(part);
        }
        let mut joined = klump_text::Matrix::empty(parts.iter().map(|part| part.n_cols).sum());
        for row in 0..n_rows {
            let (mut entries, mut offset) = (Vec::new(), 0);
            for part in &parts {
                let (terms, values): (Vec<_>, Vec<_>) = part.row(row).unzip();
                entries.extend(terms.into_iter().map(|term| offset + term).zip(unit(values)));
                offset += part.n_cols;
            }
            joined.push(entries.into_iter());
        }
        Ok(Space::Directions(joined))
    }
}

/// What a column's numbers are divided by. `None` if most are the same, so that any difference is large.
fn unit_of(values: &[f64], metric: Option<Metric>) -> Option<f64> {
    if metric.is_some() {
        return Some(1.0);
    }
    let known = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
    let quantiles = (!known.is_empty()).then(|| Quantiles::of(&known))?;
    Some(quantiles.at(0.75) - quantiles.at(0.25)).filter(|&range| range > 0.0)
}

/// A cell's numbers by their values, and its text as it stands.
fn cell_key(column: &Column, row: usize) -> (Option<u64>, std::borrow::Cow<'_, str>) {
    match column.cells().map(|cells| cells.get(row)) {
        Some(Cell::Number(number)) => (Some((number + 0.0).to_bits()), "".into()),
        Some(cell) => (None, cell.text()),
        None => (None, column.text(row)),
    }
}

fn unit_written(column: &Column, row: usize) -> String {
    let (_, text) = cell_key(column, row);
    text.chars().filter(|&c| !c.is_ascii_digit() && !".,+- ".contains(c)).collect()
}
