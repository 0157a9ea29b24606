//! Rows that arrive one by one, each dense or sparse, gathered into a matrix.

use super::thresholds::{BLOCK_ROWS, DENSE_CELLS_PER_VALUE, DENSE_COLUMNS};
use crate::data::{MAX_MAGNITUDE, check_cell, check_weight};
use crate::{Csr, Data, Error, Result};

/// One row of features.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Row<'a> {
    Dense(&'a [f64]),
    /// With ascending `indices`, one for each value.
    Sparse {
        n_cols: usize,
        indices: &'a [i32],
        values: &'a [f64],
    },
}

/// Checks and gathers rows. Errors count them from `first_row`, across blocks.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub(super) n_cols: Option<usize>,
    /// The rows that were here before.
    first_row: usize,
    pub(super) longest_row: usize,
    values: Vec<f64>,
    weights: Vec<f64>,
    /// Both are empty while every row is dense.
    offsets: Vec<i64>,
    indices: Vec<i32>,
}

impl Block {
    /// For rows of this width or, without one, of the first row's.
    pub fn new(n_cols: Option<usize>, first_row: usize) -> Self {
        Self { n_cols, first_row, ..Self::default() }
    }

    /// The number of the next row.
    pub fn next_row(&self) -> usize {
        self.first_row + self.weights.len()
    }

    /// Adds a row, or refuses it and stays as it was.
    pub fn push(&mut self, row: Row, weight: f64) -> Result<()> {
        let n_cols = self.check(row)?;
        check_weight(self.next_row(), weight)?;
        self.n_cols = Some(n_cols);
        let (Row::Dense(values) | Row::Sparse { values, .. }) = row;
        self.longest_row = self.longest_row.max(values.len());
        match row {
            Row::Dense(values) => {
                self.values.extend_from_slice(values);
                if self.is_sparse() {
                    self.indices.extend(0..n_cols as i32);
                }
            }
            Row::Sparse { indices, values, .. } => {
                if !self.is_sparse() {
                    let n_rows = self.weights.len();
                    self.offsets.extend((0..=n_rows).map(|row| (row * n_cols) as i64));
                    self.indices.extend((0..n_rows).flat_map(|_| 0..n_cols as i32));
                }
                self.values.extend_from_slice(values);
                self.indices.extend_from_slice(indices);
            }
        }
        if self.is_sparse() {
            self.offsets.push(self.values.len() as i64);
        }
        self.weights.push(weight);
        Ok(())
    }

    /// Hands the rows to `work`, if there are any, and forgets them.
    pub fn drain<T: Default>(&mut self, work: impl FnOnce(&Data) -> Result<T>) -> Result<T> {
        let (n_rows, first_row) = (self.weights.len(), self.first_row);
        let Some(n_cols) = self.n_cols.filter(|_| n_rows > 0) else { return Ok(T::default()) };
        let mut cells = Vec::new();
        let data = if self.is_sparse() {
            let matrix = Csr::new(&*self.offsets, &*self.indices, &*self.values, n_cols)?;
            if n_cols <= DENSE_COLUMNS
                || n_rows * n_cols <= DENSE_CELLS_PER_VALUE * self.values.len()
            {
                cells.resize(n_rows * n_cols, 0.0);
                for (row, cells) in cells.chunks_mut(n_cols).enumerate() {
                    matrix.row(row).for_each(|(column, value)| cells[column] = value);
                }
                Data::new(&cells, n_cols)?
            } else {
                Data::sparse(matrix)
            }
        } else {
            Data::new(&self.values, n_cols)?
        };
        let weights = self.weights.iter().any(|&weight| weight != 1.0).then_some(&*self.weights);
        let result = work(&Data { weights, ..data }).map_err(|error| match error {
            Error::Data(problem) if first_row > 0 => {
                Error::Data(format!("counting from row {first_row}, {problem}"))
            }
            error => error,
        });
        self.first_row += n_rows;
        self.values.clear();
        self.weights.clear();
        self.offsets.clear();
        self.indices.clear();
        result
    }

    pub(super) fn is_full(&self, max_values: usize) -> bool {
        self.values.len() >= max_values || self.weights.len() >= BLOCK_ROWS
    }

    fn is_sparse(&self) -> bool {
        !self.offsets.is_empty()
    }

    /// The row's width, if it is valid.
    fn check(&self, row: Row) -> Result<usize> {
        let number = self.next_row();
        let refuse = |problem: &str| Err(Error::Data(format!("row {number} {problem}")));
        let (n_cols, indices, values) = match row {
            Row::Dense(values) => (values.len(), None, values),
            Row::Sparse { n_cols, indices, values } => (n_cols, Some(indices), values),
        };
        if let Some(expected) = self.n_cols.filter(|&expected| expected != n_cols) {
            return refuse(&format!(
                "has {n_cols} features where {expected} were expected; give all rows one width"
            ));
        }
        if !(1..=i32::MAX as usize).contains(&n_cols) {
            return refuse(&format!("has {n_cols} features; it needs between 1 and 2^31 - 1"));
        }
        if let Some(indices) = indices
            && (indices.len() != values.len()
                || !indices.is_sorted_by(|a, b| a < b)
                || indices.first().is_some_and(|&first| first < 0)
                || indices.last().is_some_and(|&last| last as usize >= n_cols))
        {
            return refuse("is malformed: it needs one index per value, ascending, below its size");
        }
        // Without an early exit, so that it vectorises.
        if !values.iter().fold(true, |in_range, value| in_range & (value.abs() <= MAX_MAGNITUDE)) {
            for (at, &value) in values.iter().enumerate() {
                check_cell(number, indices.map_or(at, |indices| indices[at] as usize), value)?;
            }
        }
        Ok(n_cols)
    }
}
