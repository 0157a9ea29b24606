//! A row-major matrix that keeps the element type it came in.

use half::f16;
use rayon::prelude::*;

/// The elements of a [`Matrix`], row after row.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Elements {
    F64(Vec<f64>),
    F32(Vec<f32>),
    F16(Vec<f16>),
    U8(Vec<u8>),
    I8(Vec<i8>),
}

/// Evaluates an expression with the vector inside [`Elements`], whatever its type.
#[macro_export]
macro_rules! with_elements {
    ($elements:expr, $values:ident => $body:expr) => {
        match $elements {
            $crate::Elements::F64($values) => $body,
            $crate::Elements::F32($values) => $body,
            $crate::Elements::F16($values) => $body,
            $crate::Elements::U8($values) => $body,
            $crate::Elements::I8($values) => $body,
        }
    };
}

/// Rows of equal width: an embedding column, a `.npy` file, or an encoded table.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// The values.
    pub elements: Elements,
    /// The values in a row. At least 1.
    pub width: usize,
}

fn widen(value: impl Into<f64>) -> f64 {
    value.into()
}

impl Matrix {
    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        with_elements!(&self.elements, values => values.len() / self.width)
    }

    /// One element.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        with_elements!(&self.elements, values => widen(values[row * self.width + column]))
    }

    /// Copies one row into `out`.
    pub fn copy_row(&self, row: usize, out: &mut [f64]) {
        with_elements!(&self.elements, values => {
            out.iter_mut().zip(&values[row * self.width..][..self.width]).for_each(|(out, &value)| *out = widen(value))
        })
    }

    /// A copy of one row.
    pub fn row(&self, row: usize) -> Vec<f64> {
        let mut out = vec![0.0; self.width];
        self.copy_row(row, &mut out);
        out
    }

    /// A copy of each column.
    pub fn columns(&self) -> Vec<Vec<f64>> {
        // A stripe of columns takes turns on a block of rows, which thus stays in the cache.
        const BLOCK_ROWS: usize = 256;
        let stripe = self.width.div_ceil(rayon::current_num_threads()).min(32);
        let mut columns: Vec<_> =
            (0..self.width).map(|_| Vec::with_capacity(self.n_rows())).collect();
        columns.par_chunks_mut(stripe).enumerate().for_each(|(number, columns)| {
            with_elements!(&self.elements, values => for block in values.chunks(BLOCK_ROWS * self.width) {
                for (at, column) in (number * stripe..).zip(columns.iter_mut()) {
                    column.extend(block.chunks_exact(self.width).map(|row| widen(row[at])));
                }
            })
        });
        columns
    }

    /// A copy of some rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(values: &[T], width: usize, rows: &[usize]) -> Vec<T> {
            rows.iter().map(|row| &values[row * width..][..width]).collect::<Vec<_>>().concat()
        }
        let elements = match &self.elements {
            Elements::F64(values) => Elements::F64(pick(values, self.width, rows)),
            Elements::F32(values) => Elements::F32(pick(values, self.width, rows)),
            Elements::F16(values) => Elements::F16(pick(values, self.width, rows)),
            Elements::U8(values) => Elements::U8(pick(values, self.width, rows)),
            Elements::I8(values) => Elements::I8(pick(values, self.width, rows)),
        };
        Self { elements, width: self.width }
    }

    /// Adds rows of the same width. If their type is another, all become `f64`.
    pub(crate) fn append(&mut self, later: &Self) {
        match (&mut self.elements, &later.elements) {
            (Elements::F32(values), Elements::F32(more)) => values.extend(more),
            (Elements::F16(values), Elements::F16(more)) => values.extend(more),
            (Elements::U8(values), Elements::U8(more)) => values.extend(more),
            (Elements::I8(values), Elements::I8(more)) => values.extend(more),
            (Elements::F64(values), more) => {
                with_elements!(more, more => values.extend(more.iter().map(|&x| widen(x))))
            }
            _ => {
                let empty = Self { elements: Elements::F64(Vec::new()), width: self.width };
                let earlier = std::mem::replace(self, empty);
                [&earlier, later].into_iter().for_each(|rows| self.append(rows));
            }
        }
    }

    /// The memory that the values take.
    pub fn bytes(&self) -> usize {
        with_elements!(&self.elements, values => size_of_val(&values[..]))
    }

    /// The rows that have a NaN or an infinity.
    pub(crate) fn non_finite_rows(&self) -> Vec<usize> {
        with_elements!(&self.elements, values => {
            // No early exit, so that the scan is vectorised.
            let is_clean = |row: &[_]| row.iter().fold(true, |clean, &value| clean & widen(value).is_finite());
            let rows = values.chunks(self.width).enumerate();
            if is_clean(values) { Vec::new() } else { rows.filter(|(_, row)| !is_clean(row)).map(|(row, _)| row).collect() }
        })
    }
}
