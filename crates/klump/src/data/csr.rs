//! A checked view of a matrix in compressed sparse rows.

use std::ops::Range;

use super::{check_cell, check_row_count};
use crate::{Error, Result};

/// Row offsets or column indices, borrowed from `i32`, `i64`, `u32` or `usize`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Indices<'a> {
    I32(&'a [i32]),
    I64(&'a [i64]),
}

/// The stored values of a sparse matrix.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum SparseValues<'a> {
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// Slices, arrays and vectors of each type. Unsigned indices are read as signed ones of the same
/// width: any too large for that turn negative, and fail the check.
macro_rules! from_slice {
    ($($type:ty => $target:ident::$variant:ident),*) => {$(
        impl<'a> From<&'a [$type]> for $target<'a> {
            fn from(slice: &'a [$type]) -> Self {
                Self::$variant(bytemuck::cast_slice(slice))
            }
        }

        impl<'a, const N: usize> From<&'a [$type; N]> for $target<'a> {
            fn from(array: &'a [$type; N]) -> Self {
                array.as_slice().into()
            }
        }

        impl<'a> From<&'a Vec<$type>> for $target<'a> {
            fn from(vector: &'a Vec<$type>) -> Self {
                vector.as_slice().into()
            }
        }
    )*};
}
from_slice!(i32 => Indices::I32, u32 => Indices::I32, i64 => Indices::I64);
from_slice!(f32 => SparseValues::F32, f64 => SparseValues::F64);
#[cfg(target_pointer_width = "64")]
from_slice!(usize => Indices::I64);
#[cfg(target_pointer_width = "32")]
from_slice!(usize => Indices::I32);

/// Evaluates `body` with iterators over the columns and the `f64` values in a span of a matrix. It
/// is spelled out per type, since a test inside the loop would double the cost of a pass.
macro_rules! with_entries {
    ($matrix:expr, $span:expr, |$columns:ident, $values:ident| $body:expr) => {{
        use $crate::{Indices, SparseValues};
        let span = $span;
        macro_rules! typed {
            ($indices:ident, $cells:ident) => {{
                let $columns = $indices[span.clone()].iter().map(|&column| column as usize);
                let $values = $cells[span].iter().map(|&value| f64::from(value));
                $body
            }};
        }
        match ($matrix.indices, $matrix.values) {
            (Indices::I32(indices), SparseValues::F32(cells)) => typed!(indices, cells),
            (Indices::I32(indices), SparseValues::F64(cells)) => typed!(indices, cells),
            (Indices::I64(indices), SparseValues::F32(cells)) => typed!(indices, cells),
            (Indices::I64(indices), SparseValues::F64(cells)) => typed!(indices, cells),
        }
    }};
}
pub(crate) use with_entries;

impl Indices<'_> {
    fn len(&self) -> usize {
        match self {
            Self::I32(indices) => indices.len(),
            Self::I64(indices) => indices.len(),
        }
    }

    /// A negative index wraps to one that fails every range check.
    fn get(&self, at: usize) -> usize {
        match self {
            Self::I32(indices) => indices[at] as usize,
            Self::I64(indices) => indices[at] as usize,
        }
    }
}

impl SparseValues<'_> {
    fn len(&self) -> usize {
        match self {
            Self::F32(values) => values.len(),
            Self::F64(values) => values.len(),
        }
    }

    fn get(&self, at: usize) -> f64 {
        match self {
            Self::F32(values) => values[at].into(),
            Self::F64(values) => values[at],
        }
    }
}

/// A borrowed sparse matrix whose values are finite and whose columns ascend within each row.
///
/// ```
/// use klump::{Algorithm, Csr, Data, SphericalKMeans};
///
/// let (indptr, indices): (Vec<usize>, Vec<usize>) = (vec![0, 1, 2, 3], vec![0, 0, 999]);
/// let matrix = Csr::new(&indptr, &indices, &[1.0, 5.0, 2.0], 1000)?;
/// assert_eq!(SphericalKMeans::new(2).fit(&Data::sparse(matrix))?.labels, [0, 0, 1]);
/// # Ok::<(), klump::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Csr<'a> {
    pub(crate) indptr: Indices<'a>,
    pub(crate) indices: Indices<'a>,
    pub(crate) values: SparseValues<'a>,
    n_cols: usize,
}

impl<'a> Csr<'a> {
    /// Row `i` holds `values[indptr[i]..indptr[i + 1]]`, in the columns that `indices` names.
    pub fn new(
        indptr: impl Into<Indices<'a>>,
        indices: impl Into<Indices<'a>>,
        values: impl Into<SparseValues<'a>>,
        n_cols: usize,
    ) -> Result<Self> {
        let matrix =
            Self { indptr: indptr.into(), indices: indices.into(), values: values.into(), n_cols };
        matrix.check().map(|()| matrix)
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.indptr.len() - 1
    }

    /// The number of columns.
    pub fn n_cols(&self) -> usize {
        self.n_cols
    }

    /// The columns and values stored for one row.
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + use<'a> {
        let (indices, values) = (self.indices, self.values);
        self.span(row).map(move |at| (indices.get(at), values.get(at)))
    }

    /// The value that is stored in one cell.
    pub(crate) fn get(&self, row: usize, column: usize) -> Option<f64> {
        let span = self.span(row);
        let place = match self.indices {
            Indices::I32(all) => all[span.clone()].binary_search(&(column as i32)),
            Indices::I64(all) => all[span.clone()].binary_search(&(column as i64)),
        };
        Some(self.values.get(span.start + place.ok()?))
    }

    /// A row's squared length.
    pub(crate) fn square(&self, row: usize) -> f64 {
        // Four sums, so that no addition waits for the one before.
        fn sum<T: Copy + Into<f64>>(cells: &[T]) -> f64 {
            let (quads, rest) = cells.as_chunks::<4>();
            let square = |cell: T| cell.into() * cell.into();
            let sums =
                quads.iter().fold([0.0; 4], |s, q| std::array::from_fn(|i| s[i] + square(q[i])));
            rest.iter().fold(sums.iter().sum(), |sum: f64, &cell| sum + square(cell))
        }
        match self.values {
            SparseValues::F32(cells) => sum(&cells[self.span(row)]),
            SparseValues::F64(cells) => sum(&cells[self.span(row)]),
        }
    }

    /// Where the values of all rows lie.
    pub(crate) fn stored(&self) -> Range<usize> {
        self.indptr.get(0)..self.indptr.get(self.n_rows())
    }

    pub(crate) fn span(&self, row: usize) -> Range<usize> {
        self.indptr.get(row)..self.indptr.get(row + 1)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let malformed =
            |problem: String| Err(Error::Data(format!("malformed sparse matrix: {problem}")));
        if self.indptr.len() == 0 || self.n_cols == 0 || self.indices.len() != self.values.len() {
            return malformed("it needs a row offset, a column, and one index per value".into());
        }
        check_row_count(self.n_rows())?;
        for row in 0..self.n_rows() {
            let span = self.span(row);
            if span.start > span.end || span.end > self.values.len() {
                return malformed(format!("the offsets of row {row} lie outside the values"));
            }
            let mut next = 0;
            for (column, value) in self.row(row) {
                if !(next..self.n_cols).contains(&column) {
                    let n_cols = self.n_cols;
                    return malformed(format!(
                        "the columns of row {row} must ascend and stay below {n_cols}"
                    ));
                }
                check_cell(row, column, value)?;
                next = column + 1;
            }
        }
        Ok(())
    }
}

/// Sparse rows that are copied from another matrix.
pub(crate) struct CsrBuffer {
    indptr: Vec<i64>,
    indices: Vec<i64>,
    values: Vec<f64>,
    n_cols: usize,
}

impl CsrBuffer {
    pub fn new(n_cols: usize) -> Self {
        Self { indptr: vec![0], indices: Vec::new(), values: Vec::new(), n_cols }
    }

    /// Appends a row, and returns the number of values in all rows.
    pub fn push(
        &mut self,
        columns: impl Iterator<Item = usize>,
        values: impl Iterator<Item = f64>,
    ) -> usize {
        self.indices.extend(columns.map(|column| column as i64));
        self.values.extend(values);
        self.indptr.push(self.values.len() as i64);
        self.values.len()
    }

    /// The rows, which are not checked again.
    pub fn view(&self) -> Csr<'_> {
        let Self { indptr, indices, values, n_cols } = self;
        Csr {
            indptr: indptr.into(),
            indices: indices.into(),
            values: values.into(),
            n_cols: *n_cols,
        }
    }
}

/// The squared distance between two sparse vectors whose columns ascend. It has the same bits as
/// [`klump_kernels::squared_distance`] on their dense forms, where the other columns add zero.
pub(crate) fn merged_distance(
    a: impl Iterator<Item = (usize, f64)>,
    b: impl Iterator<Item = (usize, f64)>,
) -> f64 {
    let (mut b, mut sum) = (b.peekable(), 0.0);
    for (column, value) in a {
        while let Some((_, other)) = b.next_if(|&(other, _)| other < column) {
            sum += other * other;
        }
        let gap = value - b.next_if(|&(other, _)| other == column).map_or(0.0, |(_, other)| other);
        sum += gap * gap;
    }
    b.fold(sum, |sum, (_, other)| sum + other * other)
}
