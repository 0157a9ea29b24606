//! Documents as rows of numbers, of either kind.

use std::borrow::Cow;
use std::sync::Arc;

use klump::Data;
use klump_table::{Elements, Matrix, with_elements};
use rayon::iter::Either;

/// A row for each document, alone or after the other columns of its table.
#[derive(Clone, Debug)]
pub(crate) enum TextRows {
    /// By TF-IDF.
    Sparse(Arc<klump_text::Matrix>),
    /// By an embedding model.
    Dense(Arc<Matrix>),
}

impl TextRows {
    pub fn dense(values: Vec<f32>, width: usize) -> Self {
        Self::Dense(Arc::new(Matrix { elements: Elements::F32(values), width }))
    }

    /// The dimensions and values of one row. A row without text has none.
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> {
        match self {
            Self::Sparse(rows) => Either::Left(rows.row(row)),
            Self::Dense(rows) => {
                let has_text = (0..rows.width).any(|at| rows.get(row, at) != 0.0);
                let dimensions = 0..if has_text { rows.width } else { 0 };
                Either::Right(dimensions.map(move |at| (at, rows.get(row, at))))
            }
        }
    }

    pub fn select(&self, chosen: &[usize]) -> Self {
        match self {
            Self::Sparse(rows) => Self::Sparse(Arc::new(rows.select(chosen))),
            Self::Dense(rows) => Self::Dense(Arc::new(rows.select(chosen))),
        }
    }

    pub fn data(&self) -> klump::Result<Data<'_>> {
        match self {
            Self::Sparse(rows) => rows.data(),
            Self::Dense(rows) => {
                with_elements!(&rows.elements, values => Data::new(values, rows.width))
            }
        }
    }

    pub fn scaled(mut self, scale: f64) -> Self {
        match &mut self {
            _ if scale == 1.0 => {}
            Self::Sparse(rows) => {
                Arc::make_mut(rows).values.iter_mut().for_each(|value| *value *= scale)
            }
            Self::Dense(rows) => match &mut Arc::make_mut(rows).elements {
                Elements::F32(values) => values.iter_mut().for_each(|value| *value *= scale as f32),
                _ => unreachable!("only vectors from a model are scaled"),
            },
        }
        self
    }

    pub fn to_sparse(&self) -> Cow<'_, klump_text::Matrix> {
        match self {
            Self::Sparse(rows) => Cow::Borrowed(rows),
            Self::Dense(rows) => {
                let mut sparse = klump_text::Matrix::empty(rows.width);
                (0..rows.n_rows()).for_each(|row| sparse.push(self.row(row)));
                Cow::Owned(sparse)
            }
        }
    }

    /// Each row after that of `numbers`.
    pub fn after(&self, numbers: &Matrix) -> Self {
        let first = numbers.width;
        match self {
            Self::Sparse(text) => {
                let mut values = vec![0.0; first];
                let mut joined = klump_text::Matrix::empty(first + text.n_cols);
                for row in 0..numbers.n_rows() {
                    numbers.copy_row(row, &mut values);
                    let numbers =
                        values.iter().copied().enumerate().filter(|&(_, value)| value != 0.0);
                    joined.push(
                        numbers.chain(text.row(row).map(|(term, value)| (first + term, value))),
                    );
                }
                Self::Sparse(Arc::new(joined))
            }
            Self::Dense(text) => {
                let width = first + text.width;
                let mut values = vec![0.0; numbers.n_rows() * width];
                for (row, out) in values.chunks_mut(width).enumerate() {
                    numbers.copy_row(row, &mut out[..first]);
                    text.copy_row(row, &mut out[first..]);
                }
                Self::Dense(Arc::new(Matrix { elements: Elements::F64(values), width }))
            }
        }
    }
}
