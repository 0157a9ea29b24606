//! Finds a fitted encoding's variables in another table.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Encoding, Feature, Transform};
use crate::spelling::{counted, quoted};
use crate::variable::{Reader, empty_bad_rows, holds_truths};
use crate::{BadRows, Categories, Column, Elements, Matrix, Result, Table, Values, Variable};

/// The position of a column that was set aside, and that a new table lacks.
const ABSENT: usize = usize::MAX;

/// The variables of a new table.
#[derive(Clone, Debug)]
pub struct Reading<'a> {
    /// One for each feature.
    pub variables: Vec<Variable<'a>>,
    /// The rows that are skipped. They have no value in any variable.
    pub bad_rows: BadRows,
}

impl Encoding {
    /// Reads the features' columns, matched by name, or by position if either table has no names.
    /// `na` adds spellings of a missing value to the stored ones, and `bad_rows` are known to be bad already.
    pub fn read<'a>(
        &self,
        table: &'a Table,
        na: &[String],
        bad_rows: BadRows,
    ) -> Result<Reading<'a>> {
        let na = [&self.na, na].concat();
        let mut variables = match self.features.is_empty() {
            true => Vec::new(),
            false => self.variables(&Reader { table, na: &na })?,
        };
        let bad_rows = empty_bad_rows(table, &mut variables, bad_rows);
        Ok(Reading { variables, bad_rows })
    }

    fn variables<'a>(&self, reader: &Reader<'a, '_>) -> Result<Vec<Variable<'a>>> {
        let table = reader.table;
        let only_vector = match &self.features[..] {
            [Feature { transform: Transform::Vector { width, .. }, .. }] => Some(*width),
            _ => None,
        };
        let n_found = table.as_matrix().map_or(table.columns.len(), |matrix| matrix.width);
        let wrong_width = |n_needed: usize| {
            let (found, needed) = (counted(n_found, "column"), counted(n_needed, "column"));
            table.error(format!("it has {found}, but the model needs {needed}; without names they are matched by position"))
        };
        // Trying the old position first keeps a table of many columns from being searched once for each.
        let by_name = |feature: &Feature| match table.columns.get(feature.position) {
            Some(column) if column.name == feature.column => Ok(feature.position),
            _ if !feature.counts() => Ok(table.position(&feature.column).unwrap_or(ABSENT)),
            _ => table.require(&feature.column, "the model needs"),
        };
        let positions: Vec<usize> = match only_vector {
            _ if self.has_names && table.has_names => {
                self.features.iter().map(by_name).collect::<Result<_>>()?
            }
            Some(width) if table.as_matrix().is_some() && n_found != width => {
                return Err(wrong_width(width));
            }
            Some(_) if table.as_matrix().is_some() => vec![0],
            Some(width)
                if !self.has_names && n_found == width && table.columns[0].cells().is_some() =>
            {
                return Ok(vec![join_numbers(reader)?]);
            }
            Some(width) if n_found != self.n_columns => return Err(wrong_width(width)),
            _ if n_found == self.n_columns => {
                self.features.iter().map(|feature| feature.position).collect()
            }
            _ if n_found == self.features.len() => (0..n_found).collect(),
            _ => return Err(wrong_width(self.features.len())),
        };

        if only_vector.is_none() && table.as_matrix().is_some() {
            // The columns cut from the matrix end here, so the variables must own their values.
            let split = table.split_matrix();
            let variables =
                self.read_columns(&Reader { table: &split, na: reader.na }, &positions)?;
            return Ok(variables.into_iter().map(Variable::into_owned).collect());
        }
        self.read_columns(reader, &positions)
    }

    fn read_columns<'a>(
        &self,
        reader: &Reader<'a, '_>,
        positions: &[usize],
    ) -> Result<Vec<Variable<'a>>> {
        let read = |(feature, &position): (&Feature, &usize)| {
            let column = reader.table.columns.get(position);
            if feature.counts() {
                return read_column(
                    column.expect("a column that counts was found"),
                    feature,
                    reader,
                );
            }
            // A column that is set aside is only watched, so no cell of it costs a row its label.
            let variable = column.and_then(|column| read_column(column, feature, reader).ok());
            let blank = || {
                let blank =
                    Column::new(&feature.column, vec![f64::NAN; reader.table.n_rows()].into());
                read_column(&blank, feature, &Reader { ..*reader }).map(Variable::into_owned)
            };
            variable
                .map_or_else(blank, |variable| Ok(Variable { bad: BadRows::default(), ..variable }))
        };
        self.features.par_iter().zip(positions).map(read).collect::<Vec<_>>().into_iter().collect()
    }
}

fn read_column<'a>(
    column: &'a Column,
    feature: &Feature,
    reader: &Reader<'a, '_>,
) -> Result<Variable<'a>> {
    let mismatch = |problem: String| Err(reader.table.error(problem).in_column(&column.name));
    let without_codes = |mut variable: Variable<'a>| {
        variable.blank_out(feature.missing_codes.clone());
        variable
    };
    match &feature.transform {
        Transform::Number { date: true, .. } => {
            reader.dates(column, feature.date_order, feature.in_utc)
        }
        Transform::Cycle { clock: true, .. } => reader.times(column),
        Transform::Number { flag: true, .. } if holds_truths(column) => reader.truths(column),
        Transform::Number { unit, .. } => reader.numbers_in(column, Some(unit)).map(without_codes),
        Transform::Cycle { .. } | Transform::Latitude { .. } | Transform::Longitude { .. } => {
            reader.numbers(column).map(without_codes)
        }
        Transform::Category { levels, .. } => {
            let mut variable = reader.categories(column)?;
            if levels.iter().any(|level| level == Categories::BLANK) {
                variable.name_blanks(reader.table);
            }
            Ok(variable)
        }
        Transform::Vector { width, .. } => match reader.vectors(column)? {
            Variable { values: Values::Vectors { matrix, .. }, .. } if matrix.width != *width => {
                mismatch(format!(
                    "it has {} a row, but the model needs {width}",
                    counted(matrix.width, "number")
                ))
            }
            variable => Ok(variable),
        },
    }
}

/// All columns as one matrix, for a model that was fitted on a matrix.
fn join_numbers<'a>(reader: &Reader<'a, '_>) -> Result<Variable<'a>> {
    let table = reader.table;
    let width = table.columns.len();
    let mut values = vec![0.0; table.n_rows() * width];
    let mut bad = BadRows::default();
    for (at, column) in table.columns.iter().enumerate() {
        let (variable, mut bad_here) = (reader.numbers(column)?, BadRows::default());
        for (row, &number) in variable.values.numbers().into_iter().flatten().enumerate() {
            if number.is_nan() {
                reader.reject(&mut bad_here, row, &column.name, || {
                    format!(
                        "{} is not a number, and a model of a plain matrix needs one in every cell",
                        quoted(&column.text(row))
                    )
                })?;
            }
            values[row * width + at] = number;
        }
        bad.unite(&bad_here);
    }
    let matrix = Arc::new(Matrix { elements: Elements::F64(values), width });
    let values = Values::Vectors { matrix, missing: Vec::new() };
    Ok(Variable { bad, ..Reader::variable(&table.columns[0], values, 0) })
}
