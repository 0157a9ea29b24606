//! The borrowed input of every method.

mod csr;
mod hash;
mod points;
pub(crate) mod sparse;
pub(crate) mod sphere;

pub use csr::{Csr, Indices, SparseValues};
pub(crate) use csr::{CsrBuffer, merged_distance, with_entries};
pub(crate) use hash::hash;
use klump_kernels::{Element, Rows, Values};
pub(crate) use points::Points;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Squares of larger values, summed over rows and columns, could overflow `f64`.
pub(crate) const MAX_MAGNITUDE: f64 = 1e130;

/// How rows are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// By straight-line distance.
    Euclidean,
    /// By angle: rows are scaled to unit length, so a squared distance is `2 − 2 cos`.
    Cosine,
}

/// A borrowed matrix, dense or sparse, with optional row weights. It is never modified.
///
/// The shape and weights are checked here. Dense cells are checked by the first pass that reads them,
/// which saves reading them twice.
///
/// ```
/// let pixels: [u8; 6] = [0, 0, 0, 255, 255, 255];
/// let data = klump::Data::new(&pixels, 3)?.with_weights(&[9.0, 1.0])?;
/// assert_eq!((data.n_rows(), data.n_cols()), (2, 3));
/// # Ok::<(), klump::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Data<'a> {
    pub(crate) matrix: Matrix<'a>,
    pub(crate) weights: Option<&'a [f64]>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Matrix<'a> {
    Dense(Rows<'a>),
    Sparse(Csr<'a>),
}

impl Matrix<'_> {
    pub fn n_cols(&self) -> usize {
        match self {
            Self::Dense(rows) => rows.n_cols(),
            Self::Sparse(matrix) => matrix.n_cols(),
        }
    }
}

impl<'a> Data<'a> {
    /// Views row-major `values` of type `f64`, `f32`, `f16`, `u8` or `i8`.
    pub fn new<T: Element>(values: &'a [T], n_cols: usize) -> Result<Self> {
        if n_cols == 0 || !values.len().is_multiple_of(n_cols) {
            let len = values.len();
            return Err(Error::Data(format!("{len} values do not make rows of {n_cols} columns")));
        }
        check_row_count(values.len() / n_cols)?;
        Ok(Self { matrix: Matrix::Dense(Rows::new(values, n_cols)), weights: None })
    }

    /// Views a sparse matrix.
    pub fn sparse(matrix: Csr<'a>) -> Self {
        Self { matrix: Matrix::Sparse(matrix), weights: None }
    }

    /// Gives each row a weight. A row of weight zero is labelled and counted, but moves no centre.
    pub fn with_weights(self, weights: &'a [f64]) -> Result<Self> {
        let data = self.with_batch_weights(weights)?;
        data.check_total_weight().map(|()| data)
    }

    /// The same for one batch of a [stream](crate::methods::stream), whose weights may all be zero.
    pub fn with_batch_weights(self, weights: &'a [f64]) -> Result<Self> {
        if weights.len() != self.n_rows() {
            let problem = format!("there are {} weights for {} rows", weights.len(), self.n_rows());
            return Err(Error::Weights(problem));
        }
        (0..).zip(weights).try_for_each(|(row, &weight)| check_weight(row, weight))?;
        Ok(Self { weights: Some(weights), ..self })
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        match &self.matrix {
            Matrix::Dense(rows) => rows.n_rows(),
            Matrix::Sparse(matrix) => matrix.n_rows(),
        }
    }

    /// The number of columns.
    pub fn n_cols(&self) -> usize {
        self.matrix.n_cols()
    }

    /// The row weights, if any were given.
    pub fn weights(&self) -> Option<&'a [f64]> {
        self.weights
    }

    /// Refuses too few rows for a fit, and a batch without weight.
    pub(crate) fn check_rows(&self, n_clusters: usize) -> Result<()> {
        let n_rows = self.n_rows();
        if n_rows < n_clusters {
            return Err(Error::TooFewRows { n_rows, n_clusters });
        }
        self.check_total_weight()
    }

    /// For a `method` that takes none.
    pub(crate) fn refuse_weights(&self, method: &str) -> Result<()> {
        let problem =
            || format!("{method} takes no row weights; leave them out, or use another method");
        self.weights.map_or(Ok(()), |_| Err(Error::Weights(problem())))
    }

    fn check_total_weight(&self) -> Result<()> {
        let weights = self.weights.unwrap_or_default();
        if !weights.is_empty() && weights.iter().all(|&weight| weight < 1e-130) {
            let problem = "all weights are zero; at least one must be 1e-130 or more";
            return Err(Error::Weights(problem.into()));
        }
        Ok(())
    }

    /// Names the first cell that is not finite or too large. Sparse ones were checked at the start.
    pub(crate) fn check_cells(&self) -> Result<()> {
        match &self.matrix {
            Matrix::Dense(rows) => check_cells(rows),
            Matrix::Sparse(_) => Ok(()),
        }
    }

    /// The rows, for a `method` that takes no sparse ones.
    pub(crate) fn dense(&self, method: &str) -> Result<Rows<'a>> {
        match self.matrix {
            Matrix::Dense(rows) => Ok(rows),
            Matrix::Sparse(_) => Err(Error::Data(format!(
                "{method} takes no sparse input or text; pass a dense matrix, or use k-means"
            ))),
        }
    }

    /// The same, with their weights.
    pub(crate) fn points(&self, method: &str) -> Result<Points<'a>> {
        Ok(Points { rows: self.dense(method)?, weights: self.weights })
    }

    pub(crate) fn is_zero_row(&self, row: usize) -> bool {
        match &self.matrix {
            Matrix::Dense(rows) => rows.gather([row]).iter().all(|&value| value == 0.0),
            Matrix::Sparse(matrix) => matrix.row(row).all(|(_, value)| value == 0.0),
        }
    }
}

fn check_row_count(n_rows: usize) -> Result<()> {
    u32::try_from(n_rows).map(drop).map_err(|_| {
        Error::Data(format!("{n_rows} rows are more than the limit of {}; fit a sample", u32::MAX))
    })
}

pub(crate) fn check_weight(row: usize, weight: f64) -> Result<()> {
    if (0.0..=MAX_MAGNITUDE).contains(&weight) {
        return Ok(());
    }
    Err(Error::Weights(format!(
        "row {row} has weight {weight:?}; weights must lie between 0 and 1e130"
    )))
}

pub(crate) fn check_cell(row: usize, column: usize, value: f64) -> Result<()> {
    match value.abs() {
        ..=MAX_MAGNITUDE => Ok(()),
        _ if value.is_finite() => Err(Error::TooLarge { row, column, value }),
        _ => Err(Error::NotFinite { row, column, value }),
    }
}

/// Names the first cell that is not finite or too large, in the whole matrix under `rows`.
pub(crate) fn check_cells(rows: &Rows) -> Result<()> {
    fn check<T: Element>(cells: &[T], n_cols: usize) -> Result<()> {
        // No early exit within a stretch, so that the scan is vectorised.
        let is_sound = |stretch: &[T]| {
            stretch.iter().fold(true, |sound, cell| sound & (cell.widen().abs() <= MAX_MAGNITUDE))
        };
        if cells.chunks(1024).all(is_sound) {
            return Ok(());
        }
        let bad = cells.iter().position(|cell| check_cell(0, 0, cell.widen()).is_err());
        bad.map_or(Ok(()), |at| check_cell(at / n_cols, at % n_cols, cells[at].widen()))
    }
    match rows.values() {
        Values::F64(cells) => check(cells, rows.n_cols()),
        Values::F32(cells) => check(cells, rows.n_cols()),
        Values::F16(cells) => check(cells, rows.n_cols()),
        Values::U8(_) | Values::I8(_) => Ok(()),
    }
}
