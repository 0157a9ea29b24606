//! Rows on their way into a summary.

use std::ops::Range;
use std::sync::Arc;

use klump_kernels::{Isa, Rows, Values};
use serde::{Deserialize, Serialize};

use super::bucket::{Bucket, Decay, Reducer, Span, WeightedPoints};
use super::thresholds::MIN_WEIGHT;
use crate::base::parallel;
use crate::data::{MAX_MAGNITUDE, Matrix};
use crate::{Data, Error, Result, Run};

/// Rows that have not been reduced. Only with a half-life do they have times. Saved streams hold
/// these fields in this order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Recent {
    pub weights: Vec<f64>,
    pub times: Vec<f64>,
    pub points: Vec<f64>,
}

impl Recent {
    pub fn push(&mut self, batch: &Batch) {
        match batch.rows.values() {
            // A block copy can overwrite cache lines without fetching them from other cores.
            Values::F64(values) => self.points.extend_from_slice(values),
            _ => batch.rows.append_all(&mut self.points),
        }
        self.weights.extend_from_slice(batch.weights.unwrap_or_default());
        self.weights.resize(self.points.len() / batch.rows.n_cols(), 1.0);
        self.times.extend_from_slice(batch.times.unwrap_or_default());
    }

    pub fn truncate(&mut self, len: usize, n_cols: usize) {
        self.points.truncate(len * n_cols);
        self.weights.truncate(len);
        self.times.truncate(len);
    }

    pub fn batch(&self, n_cols: usize) -> Batch<'_> {
        let times = Some(&self.times[..]).filter(|times| !times.is_empty());
        Batch { rows: Rows::new(&self.points, n_cols), weights: Some(&self.weights), times }
    }
}

/// Rows of positive weight, with their times if weights decay.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub rows: Rows<'a>,
    pub weights: Option<&'a [f64]>,
    pub times: Option<&'a [f64]>,
}

impl<'a> Batch<'a> {
    pub fn of(summary: &'a WeightedPoints, times: Option<&'a [f64]>) -> Self {
        Self { rows: summary.rows(), weights: Some(&summary.weights), times }
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        Self {
            weights: self.weights.map(|weights| &weights[range.clone()]),
            times: self.times.map(|times| &times[range.clone()]),
            rows: self.rows.slice(range),
        }
    }

    pub fn newest(&self) -> f64 {
        self.times.map_or(0.0, |times| times.iter().fold(f64::MIN, |most, &time| time.max(most)))
    }

    /// The weight of each row at `time`.
    pub fn weights_at(&self, time: f64, decay: Decay) -> impl Iterator<Item = f64> {
        (0..self.rows.n_rows()).map(move |row| {
            let left = self.times.map_or(1.0, |times| decay.after(time - times[row]));
            self.weight(row) * left
        })
    }

    /// The error only says that there is a fault, since it cannot know the row's number.
    pub fn check(&self, isa: Isa) -> Result<()> {
        match self.rows.is_within(isa, MAX_MAGNITUDE) {
            true => Ok(()),
            false => Err(Error::Data("a value is not finite, or beyond ±1e130".into())),
        }
    }

    /// Consecutive batches of `len` rows, which divides the number of rows.
    pub fn chunks(&self, len: usize) -> impl Iterator<Item = Self> {
        (0..self.rows.n_rows()).step_by(len).map(move |start| self.slice(start..start + len))
    }
}

/// One bucket for a full lowest level, of which each part gets an equal share.
pub(super) fn reduce_parts(
    parts: &[Batch],
    span: Span,
    reducer: &Reducer,
    run: &Run,
) -> Result<Arc<Bucket>> {
    let time = parts.iter().map(Batch::newest).fold(f64::MIN, f64::max);
    let (n_rows, n_cols) = (parts.len() * parts[0].rows.n_rows(), parts[0].rows.n_cols());
    let bucket_size = reducer.bucket_size / parts.len();
    let reduced = parallel::map(run, Reducer::cycles(n_rows, n_cols), parts, |index, part| {
        part.check(reducer.isa)?;
        let decayed = part.weights_at(time, reducer.decay).map(|w| w.max(f64::MIN_POSITIVE));
        let decayed: Option<Vec<f64>> = part.times.map(|_| decayed.collect());
        let weights = decayed.as_deref().or(part.weights);
        let weights = weights.filter(|all| all.iter().fold(false, |any, &w| any | (w != 1.0)));
        let reducer = Reducer { bucket_size, seed: reducer.seed ^ index as u64, ..*reducer };
        Ok(reducer.reduce(&part.rows, weights, span))
    })?;
    let mut summary = WeightedPoints::empty(n_cols);
    reduced.iter().for_each(|part| summary.append(part, 1.0));
    if parts.len() > 1 && summary.residual == 0.0 && !summary.weights.is_empty() {
        // So few rows differ that the parts will hold the same ones.
        summary = reducer.reduce(&summary.rows(), Some(&summary.weights), span);
    }
    Ok(Arc::new(Bucket { summary, span, time, depth: 1 }))
}

/// Checks that there is one finite time for each row.
pub(super) fn check_times(times: &[f64], n_rows: usize) -> Result<()> {
    if times.len() != n_rows {
        return Err(Error::Data(format!("there are {} times for {n_rows} rows", times.len())));
    }
    match times.iter().position(|time| !(..=MAX_MAGNITUDE).contains(&time.abs())) {
        Some(row) => {
            Err(Error::Data(format!("row {row} has time {}; it must be finite", times[row])))
        }
        None => Ok(()),
    }
}

pub(super) fn check_width(expected: usize, found: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Width { expected, found }) }
}

/// Checks all rows, and then visits the number, values and weight of each that has weight.
pub(super) fn for_each_row(
    data: &Data,
    n_cols: usize,
    run: &Run,
    mut visit: impl FnMut(usize, &[f64], f64) -> Result<()>,
) -> Result<()> {
    check_width(n_cols, data.n_cols())?;
    data.check_cells()?;
    let mut values = Vec::new();
    for row in 0..data.n_rows() {
        if row % 1024 == 0 {
            run.check()?;
        }
        values.clear();
        match data.matrix {
            Matrix::Dense(rows) => rows.append_row(row, &mut values),
            Matrix::Sparse(matrix) => {
                values.resize(n_cols, 0.0);
                matrix.row(row).for_each(|(column, value)| values[column] = value);
            }
        }
        let weight = data.weights.map_or(1.0, |weights| weights[row]);
        if weight >= MIN_WEIGHT {
            visit(row, &values, weight)?;
        }
    }
    Ok(())
}
