//! Labels for rows that hold their distances or similarities to the training rows.
//!
//! Such a model has no points for centres. Each "centre" is one number: the index of its exemplar.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::shape::{Labeller, Shape};
use crate::data::{MAX_MAGNITUDE, Matrix};
use crate::{Assignment, Data, Details, Error, Metric, Model, Result, Run};

/// What a given distance may be. Rounding leaves `1 − cos` a little below zero.
pub(crate) const DISTANCES: RangeInclusive<f64> = -1e-5..=MAX_MAGNITUDE;

#[derive(Debug)]
pub(crate) struct Precomputed {
    n_inputs: usize,
    similarities: bool,
    columns: Vec<usize>,
    labels: HashMap<usize, u32>,
}

/// Refuses a cell that is no similarity, or no distance.
pub(crate) fn check_precomputed(
    (row, column): (usize, usize),
    value: f64,
    similarities: bool,
) -> Result<()> {
    let expected = match similarities {
        true if value.abs() <= MAX_MAGNITUDE || value == f64::NEG_INFINITY => return Ok(()),
        false if DISTANCES.contains(&value) => return Ok(()),
        true => "a similarity must lie within ±1e130, or be minus infinity for no link",
        false => "a distance must lie between 0 and 1e130",
    };
    Err(Error::Data(format!("row {row}, column {column} is {value:?}; {expected}")))
}

impl Precomputed {
    pub fn new(exemplars: &[u32], n_inputs: usize, similarities: bool) -> Self {
        let columns: Vec<usize> = exemplars.iter().map(|&row| row as usize).collect();
        Self { n_inputs, similarities, labels: columns.iter().copied().zip(0..).collect(), columns }
    }

    pub(super) fn of(model: &Model, n_inputs: usize, similarities: bool) -> Result<Self> {
        let exemplars: Vec<u32> = model.centers().iter().map(|&row| row as u32).collect();
        if model.n_cols() != 1 || exemplars.iter().any(|&row| row as usize >= n_inputs) {
            return Err(Error::Data("the exemplars are not among the training rows".into()));
        }
        Ok(Self::new(&exemplars, n_inputs, similarities))
    }

    pub fn model(&self, details: Details) -> Result<Model> {
        let Self { n_inputs, similarities, .. } = *self;
        let centers = self.columns.iter().map(|&row| row as f64).collect();
        Model::fitted(centers, 1, Metric::Euclidean)
            .shaped(Shape::Precomputed { n_inputs, similarities }, details)
    }

    /// The best exemplar of each row, with the squared distance to it or minus the similarity. In
    /// `training`, an exemplar's row is its own.
    pub fn label(&self, data: &Data, training: bool, run: &Run) -> Result<Assignment> {
        let mut assignment = Assignment::default();
        for row in 0..data.n_rows() {
            run.check()?;
            let (cost, label) = match self.labels.get(&row).filter(|_| training) {
                Some(&own) => (0.0, own),
                None => self.best(data, row)?,
            };
            assignment.labels.push(label);
            assignment.squared_distances.push(if self.similarities { cost } else { cost * cost });
        }
        Ok(assignment)
    }

    fn best(&self, data: &Data, row: usize) -> Result<(f64, u32)> {
        let mut best = (f64::INFINITY, 0);
        let mut offer = |column: usize, value: f64, label: u32| {
            let offered = (if self.similarities { -value } else { value }, label);
            best = if offered < best { offered } else { best };
            check_precomputed((row, column), value, self.similarities)
        };
        match data.matrix {
            Matrix::Sparse(matrix) if self.similarities => {
                matrix.row(row).try_for_each(|(column, value)| {
                    self.labels.get(&column).map_or(Ok(()), |&label| offer(column, value, label))
                })?;
            }
            _ => {
                let rows = data.dense("a model of precomputed distances")?;
                let mut each = self.columns.iter().zip(0..);
                each.try_for_each(|(&column, label)| offer(column, rows.cell(row, column), label))?;
            }
        }
        if best.0 == f64::INFINITY {
            return Err(Error::Data(format!(
                "row {row} has no link to any exemplar; give its similarity to at least one"
            )));
        }
        Ok(best)
    }
}

impl Labeller for Precomputed {
    fn assign(&self, data: &Data, _measure: bool, run: &Run) -> Result<Assignment> {
        self.label(data, false, run)
    }

    fn n_inputs(&self) -> Option<usize> {
        Some(self.n_inputs)
    }

    fn distances(&self, data: &Data, _run: &Run) -> Option<Result<Vec<f64>>> {
        let cells =
            (0..data.n_rows()).flat_map(|row| self.columns.iter().map(move |&at| (row, at)));
        Some(data.dense("transforming precomputed values").and_then(|rows| {
            let value = |(row, column)| {
                let value = rows.cell(row, column);
                check_precomputed((row, column), value, self.similarities).map(|()| value)
            };
            cells.map(value).collect()
        }))
    }
}
