//! Weighted dense rows.

use std::collections::BTreeSet;

use klump_kernels::{LANES, Rows};

use super::{Data, Matrix};

/// Dense rows with their weights.
#[derive(Clone, Copy)]
pub(crate) struct Points<'a> {
    pub rows: Rows<'a>,
    pub weights: Option<&'a [f64]>,
}

impl<'a> Points<'a> {
    pub fn unweighted(rows: Rows<'a>) -> Self {
        Self { rows, weights: None }
    }

    pub fn data(&self) -> Data<'a> {
        Data { matrix: Matrix::Dense(self.rows), weights: self.weights }
    }

    pub fn len(&self) -> usize {
        self.rows.n_rows()
    }

    pub fn n_cols(&self) -> usize {
        self.rows.n_cols()
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// Roughly the cycles it takes to compare every row with `n_centers` centres.
    pub fn pass_cycles(&self, n_centers: usize) -> usize {
        self.len().saturating_mul(20 + n_centers.div_ceil(LANES) * (self.n_cols() / 4 + 2))
    }

    /// The first `limit` different rows of positive weight.
    pub fn distinct_rows(&self, limit: usize) -> Vec<usize> {
        let (mut seen, mut values) = (BTreeSet::new(), Vec::new());
        let mut bits: Vec<u64> = Vec::new();
        let mut is_new = |&row: &usize| {
            values.clear();
            self.rows.append_row(row, &mut values);
            bits.clear();
            // Adding zero turns -0.0 into 0.0.
            bits.extend(values.iter().map(|value| (value + 0.0).to_bits()));
            !seen.contains(&bits) && seen.insert(bits.clone())
        };
        (0..self.len())
            .filter(|&row| self.weight(row) > 0.0)
            .filter(&mut is_new)
            .take(limit)
            .collect()
    }
}
