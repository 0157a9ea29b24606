//! Documents as the rows of a sparse matrix.

use klump::{Csr, Data, principal_components};

/// One row per document and one column per term, in compressed sparse row form. The columns of a
/// row rise, and a document with no known term has an empty row.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// Where each row starts in `indices` and `values`, and where the last one ends.
    pub indptr: Vec<i32>,
    /// The column of each value.
    pub indices: Vec<i32>,
    /// The TF-IDF weights.
    pub values: Vec<f64>,
    /// The size of the vocabulary.
    pub n_cols: usize,
}

impl Matrix {
    /// The matrix as klump's methods take it.
    pub fn data(&self) -> klump::Result<Data<'_>> {
        Csr::new(&self.indptr[..], &self.indices[..], &self.values[..], self.n_cols)
            .map(Data::sparse)
    }

    /// The number of documents.
    pub fn n_rows(&self) -> usize {
        self.indptr.len() - 1
    }

    /// The columns and values of one document.
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> {
        let range = self.indptr[row] as usize..self.indptr[row + 1] as usize;
        let columns = self.indices[range.clone()].iter().map(|&column| column as usize);
        columns.zip(self.values[range].iter().copied())
    }

    /// A copy of some rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        let mut copy = Self::empty(self.n_cols);
        rows.iter().for_each(|&row| copy.push(self.row(row)));
        copy
    }

    /// A matrix without rows.
    pub fn empty(n_cols: usize) -> Self {
        Self { indptr: vec![0], indices: Vec::new(), values: Vec::new(), n_cols }
    }

    /// Adds a row, given its rising columns with their values.
    pub fn push(&mut self, row: impl Iterator<Item = (usize, f64)>) {
        for (column, value) in row {
            self.indices.push(column as i32);
            self.values.push(value);
        }
        // An offset that overflows is refused by `data`.
        self.indptr.push(self.values.len().try_into().unwrap_or(-1));
    }

    /// The sum of the columns' variances.
    pub fn total_variance(&self) -> f64 {
        let square = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
        let (n_rows, mut means) = (self.n_rows() as f64, vec![0.0; self.n_cols]);
        for (&column, value) in self.indices.iter().zip(&self.values) {
            means[column as usize] += n_rows.recip() * value;
        }
        square(&self.values) / n_rows - square(&means)
    }

    /// The variance of the rows along the direction in which it is largest, to about a tenth.
    pub fn largest_variance(&self) -> f64 {
        let first = principal_components((self.n_rows(), self.n_cols), |row| self.row(row), 1);
        first.first().map_or(0.0, |&(variance, _)| variance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variances_are_those_of_the_covariance_matrix() {
        // Two groups a distance √2 apart, and an independent column of variance 0.01.
        let mut matrix = Matrix::empty(3);
        (0..40).for_each(|row| {
            matrix.push([(row % 2, 1.0), (2, (row / 2 % 2) as f64 * 0.2)].into_iter())
        });
        assert!((matrix.total_variance() - 0.51).abs() < 1e-12);
        assert!((matrix.largest_variance() - 0.5).abs() < 1e-9);
    }
}
