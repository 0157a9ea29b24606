//! The matrices of the factorising methods. Some are as long as the data, so products run on tiles,
//! in parallel, and can be cancelled.

use klump_kernels::Rows;

use crate::data::Points;
use crate::engine::tiles::{Layout, PassSize, Tiles};
use crate::{Result, Run, linalg};

/// A row-major matrix.
#[derive(Clone, Debug)]
pub(super) struct Matrix {
    pub cells: Vec<f64>,
    pub n_cols: usize,
}

impl Matrix {
    pub fn from_fn(n_rows: usize, n_cols: usize, cell: impl Fn(usize, usize) -> f64) -> Self {
        let cells = (0..n_rows).flat_map(|row| (0..n_cols).map(move |col| (row, col)));
        Self { cells: cells.map(|(row, col)| cell(row, col)).collect(), n_cols }
    }

    pub fn n_rows(&self) -> usize {
        self.cells.len() / self.n_cols
    }

    pub fn rows(&self) -> std::slice::Chunks<'_, f64> {
        self.cells.chunks(self.n_cols)
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.cells[row * self.n_cols..][..self.n_cols]
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.n_cols, self.n_rows(), |row, col| self.cells[col * self.n_cols + row])
    }

    pub fn map(&self, cell: impl Fn(f64) -> f64) -> Self {
        Self { cells: self.cells.iter().copied().map(cell).collect(), ..*self }
    }

    /// Each cell from this matrix's and the other's.
    pub fn zip(&self, other: &Self, cell: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            cells: self.cells.iter().zip(&other.cells).map(|(&a, &b)| cell(a, b)).collect(),
            ..*self
        }
    }

    /// The sum of the products of their cells.
    pub fn inner(&self, other: &Self) -> f64 {
        self.cells.iter().zip(&other.cells).map(|(a, b)| a * b).sum()
    }

    /// `self × other`
    pub fn times(&self, other: &Self, run: &Run) -> Result<Self> {
        self.times_transposed(&other.transposed(), run)
    }

    /// `self × otherᵀ`
    pub fn times_transposed(&self, other: &Self, run: &Run) -> Result<Self> {
        let (layout, n_cols) = (self.layout(), other.n_rows());
        let mut cells = vec![0.0; self.n_rows() * n_cols];
        let size = PassSize { strips: n_cols, sums: 0, products: other.cells.len() };
        Tiles::new(self.points(None), &layout, run)?.fill(
            size,
            (&mut cells, n_cols),
            |batch, out| {
                batch.tile.transform(batch.columns, &other.cells, batch.scratch);
                batch.tile.store(batch.scratch, out);
            },
        )?;
        Ok(Self { cells, n_cols })
    }

    /// `selfᵀ × other`, with each row counted by its weight.
    pub fn cross(&self, other: &Self, weights: Option<&[f64]>, run: &Run) -> Result<Self> {
        let (own, layout, sums) = (self.layout(), other.layout(), self.n_cols * other.n_cols);
        let size = PassSize { strips: 2 * self.n_cols, sums, products: sums };
        let cells = Tiles::new(other.points(weights), &layout, run)?.sum(size, |batch, sums| {
            let (plain, weighted) = batch.scratch.split_at_mut(self.n_cols);
            batch.tile.load(&self.points(None).rows, batch.first, &own.places, plain);
            batch.tile.multiply(plain, batch.weights, weighted);
            batch.tile.add_products(weighted, batch.columns, sums);
        })?;
        Ok(Self { cells, n_cols: other.n_cols })
    }

    /// The eigenvalues of a symmetric matrix in ascending order, and their unit vectors as rows.
    pub fn eigenvectors(self, run: &Run) -> Result<(Vec<f64>, Self)> {
        let (values, cells) = linalg::symmetric_eigen(self.cells, self.n_cols, run)?;
        Ok((values, Self { cells, ..self }))
    }

    /// The pseudo-inverse of a symmetric matrix without negative eigenvalues.
    pub fn pseudo_inverse(&self, run: &Run) -> Result<Self> {
        let (values, vectors) = self.clone().eigenvectors(run)?;
        let least = 1e-13 * values[values.len() - 1];
        let scaled =
            Self::from_fn(self.n_cols, self.n_cols, |row, col| match values[row] > least {
                true => vectors.row(row)[col] / values[row],
                false => 0.0,
            });
        scaled.cross(&vectors, None, run)
    }

    pub fn points<'a>(&'a self, weights: Option<&'a [f64]>) -> Points<'a> {
        Points { rows: Rows::new(&self.cells, self.n_cols), weights }
    }

    pub fn layout(&self) -> Layout {
        Layout::whole(&vec![0.0; self.n_cols])
    }
}

/// Adds `factor` times `others` to `cells`.
pub(super) fn add(cells: &mut [f64], factor: f64, others: &[f64]) {
    cells.iter_mut().zip(others).for_each(|(cell, other)| *cell += factor * other);
}
