//! Labels for rows that hold their distances or similarities to the training rows.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::{Predictor, PredictorKind};
use crate::data::{MAX_MAGNITUDE, Matrix};
use crate::{Assignment, Data, Details, Error, Metric, Model, Result, Run};

/// What a given distance may be. Rounding leaves `1 − cos` a little below zero.
pub(crate) const DISTANCES: RangeInclusive<f64> = -1e-5..=MAX_MAGNITUDE;

#[derive(Debug)]
pub(crate) struct Precomputed {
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
    pub(super) fn of(model: &Model, similarities: bool) -> Result<Self> {
        let columns: Vec<usize> =
            model.details().center_rows().iter().map(|&row| row as usize).collect();
        if columns.len() != model.n_clusters() || columns.iter().any(|&row| row >= model.n_cols()) {
            return Err(Error::Data("the exemplars are not among the training rows".into()));
        }
        Ok(Self { similarities, labels: columns.iter().copied().zip(0..).collect(), columns })
    }

    /// The model whose exemplars are named in `details`, and the clusters of its training rows.
    pub fn fitted(
        data: &Data,
        similarities: bool,
        details: Details,
        run: &Run,
    ) -> Result<(Model, Assignment)> {
        let (n_clusters, n_inputs) = (details.center_rows().len(), data.n_rows());
        let model = Model::without_centers(n_clusters, n_inputs, Metric::Euclidean)
            .with_predictor(PredictorKind::Precomputed { n_inputs, similarities }, details)?;
        let assignment = Self::of(&model, similarities)?.label(data, true, run)?;
        Ok((model, assignment))
    }

    /// The best exemplar of each row, with the squared distance to it or minus the similarity. In
    /// `training`, an exemplar's row is its own.
    fn label(&self, data: &Data, training: bool, run: &Run) -> Result<Assignment> {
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

impl Predictor for Precomputed {
    fn assign(&self, data: &Data, _measure: bool, run: &Run) -> Result<Assignment> {
        self.label(data, false, run)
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
