//! A borrowed row-major matrix of any supported number type, read as `f64`.

use fearless_simd::{f64x8, mask64x8, prelude::*};
use half::f16;

use crate::prefetch::prefetch;

/// Columns per `f64` vector. The same on every instruction set, so that sums round alike.
pub(crate) const WIDE: usize = 8;

/// One such vector in memory, aligned to a cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub(crate) struct WideLine(pub [f64; WIDE]);

/// The cells of a matrix, in their own number type.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Values<'a> {
    F64(&'a [f64]),
    F32(&'a [f32]),
    F16(&'a [f16]),
    U8(&'a [u8]),
    I8(&'a [i8]),
}

/// Compiles `$body` once per number type, with `$cells` bound to the typed slice.
#[macro_export]
macro_rules! with_cells {
    ($values:expr, $cells:ident => $body:expr) => {
        match $values {
            $crate::Values::F64($cells) => $body,
            $crate::Values::F32($cells) => $body,
            $crate::Values::F16($cells) => $body,
            $crate::Values::U8($cells) => $body,
            $crate::Values::I8($cells) => $body,
        }
    };
}

/// A number type that kernels read without a widened copy: `f64`, `f32`, `f16`, `u8` or `i8`.
pub trait Element: Copy + Default + Sync {
    /// The same number as `f64`.
    fn widen(self) -> f64;
    /// Tags a slice with its type.
    fn values(cells: &[Self]) -> Values<'_>;
}

macro_rules! element {
    ($type:ty, $variant:ident, $widen:expr) => {
        impl Element for $type {
            #[inline(always)]
            fn widen(self) -> f64 {
                $widen(self)
            }

            fn values(cells: &[Self]) -> Values<'_> {
                Values::$variant(cells)
            }
        }
    };
}
element!(f64, F64, f64::from);
element!(f32, F32, f64::from);
element!(f16, F16, widen_half);
element!(u8, U8, f64::from);
element!(i8, I8, f64::from);

/// Free of branches, unlike the conversion in `half`, so that loops over it vectorise.
#[inline(always)]
fn widen_half(value: f16) -> f64 {
    let bits = u32::from(value.to_bits());
    let magnitude = bits & 0x7fff;
    let subnormal = (magnitude as i32 as f32 / (1 << 24) as f32).to_bits();
    let exponent_shift = if magnitude >= 0x7c00 { 255 - 31 } else { 127 - 15 };
    let normal = (magnitude << 13) + (exponent_shift << 23);
    let unsigned = if magnitude < 0x400 { subnormal } else { normal };
    f32::from_bits(unsigned | (bits & 0x8000) << 16).into()
}

/// A view of matrix rows: all or a selection, each optionally multiplied by its own factor.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    values: Values<'a>,
    n_rows: usize,
    n_cols: usize,
    selection: Option<&'a [u32]>,
    factors: Option<&'a [f64]>,
}

impl<'a> Rows<'a> {
    /// Views row-major `cells`.
    ///
    /// # Panics
    /// If `n_cols` is zero.
    pub fn new<T: Element>(cells: &'a [T], n_cols: usize) -> Self {
        let n_rows = cells.len() / n_cols;
        Self { values: T::values(cells), n_rows, n_cols, selection: None, factors: None }
    }

    /// Only these rows of the underlying matrix, in this order.
    pub fn select(self, selection: &'a [u32]) -> Self {
        Self { n_rows: selection.len(), selection: Some(selection), ..self }
    }

    /// Multiplies each row of the underlying matrix by its factor.
    pub fn scaled(self, factors: &'a [f64]) -> Self {
        Self { factors: Some(factors), ..self }
    }

    /// The number of rows in view.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of columns.
    pub fn n_cols(&self) -> usize {
        self.n_cols
    }

    /// The cells of the underlying matrix.
    pub fn values(&self) -> Values<'a> {
        self.values
    }

    /// The size of the underlying matrix in bytes.
    pub fn n_bytes(&self) -> usize {
        with_cells!(self.values, cells => size_of_val(cells))
    }

    /// Whether the view is the underlying matrix as it stands.
    pub(crate) fn is_plain(&self) -> bool {
        self.selection.is_none() && self.factors.is_none()
    }

    /// Where `row` of this view lies in the underlying matrix.
    #[inline(always)]
    pub fn source_row(&self, row: usize) -> usize {
        self.selection.map_or(row, |selection| selection[row] as usize)
    }

    /// The value in one cell.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> f64 {
        with_cells!(self.values, cells => {
            let row = self.row(cells, row);
            row.onward[column].widen() * row.factor
        })
    }

    /// Appends the values of `row` to `out`.
    pub fn append_row(&self, row: usize, out: &mut Vec<f64>) {
        with_cells!(self.values, cells => {
            let row = self.row(cells, row);
            out.extend(row.onward[..row.n_cols].iter().map(|cell| cell.widen() * row.factor));
        });
    }

    /// The values of these rows, row-major.
    pub fn gather(&self, rows: impl IntoIterator<Item = usize>) -> Vec<f64> {
        let rows = rows.into_iter();
        let mut out = Vec::with_capacity(rows.size_hint().0 * self.n_cols);
        with_cells!(self.values, cells => for row in rows {
            let row = self.row(cells, row);
            out.extend(row.cells().iter().map(|cell| cell.widen() * row.factor));
        });
        out
    }

    /// The mean of one or more rows.
    pub fn mean(&self) -> Vec<f64> {
        let (mut mean, mut values) = (vec![0.0; self.n_cols()], Vec::new());
        let share = 1.0 / self.n_rows() as f64;
        for row in 0..self.n_rows() {
            values.clear();
            self.append_row(row, &mut values);
            mean.iter_mut().zip(&values).for_each(|(mean, value)| *mean += value * share);
        }
        mean
    }

    /// Appends the values of one column to `out`.
    pub fn append_column(&self, column: usize, out: &mut Vec<f64>) {
        with_cells!(self.values, cells => out.extend((0..self.n_rows).map(|row| {
            let row = self.row(cells, row);
            row.onward[column].widen() * row.factor
        })));
    }

    /// Starts to load a row that will be needed soon.
    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        let start = self.source_row(row) * self.n_cols;
        with_cells!(self.values, cells => prefetch(&cells[start..][..self.n_cols]));
    }

    /// One row, given the typed `cells` of this view.
    #[inline(always)]
    pub(crate) fn row<T>(&self, cells: &'a [T], row: usize) -> Row<'a, T> {
        let source = self.source_row(row);
        let factor = self.factors.map_or(1.0, |factors| factors[source]);
        Row { onward: &cells[source * self.n_cols..], n_cols: self.n_cols, factor }
    }
}

/// A row and all that follows it, so that its last vector is one load and a mask.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a, T> {
    onward: &'a [T],
    n_cols: usize,
    factor: f64,
}

impl<'a, T: Element> Row<'a, T> {
    /// Row `row` of a plain matrix.
    #[inline(always)]
    pub fn of(cells: &'a [T], n_cols: usize, row: usize) -> Self {
        Self { onward: &cells[row * n_cols..], n_cols, factor: 1.0 }
    }

    #[inline(always)]
    pub fn cells(&self) -> &'a [T] {
        &self.onward[..self.n_cols]
    }

    /// The cells before the last vector, which holds from one to eight.
    #[inline(always)]
    pub fn body(&self) -> &'a [[T; WIDE]] {
        self.onward[..(self.n_cols - 1) / WIDE * WIDE].as_chunks().0
    }

    /// The values of one chunk of the [`body`](Self::body).
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, cells: &[T; WIDE]) -> f64x8<S> {
        let mut values = [0.0; WIDE];
        for lane in 0..WIDE {
            values[lane] = cells[lane].widen();
        }
        f64x8::load_array(simd, values) * self.factor
    }

    /// The last vector, padded with zeros.
    #[inline(always)]
    pub fn tail<S: Simd>(&self, simd: S) -> f64x8<S> {
        let start = (self.n_cols - 1) / WIDE * WIDE;
        let rest = &self.onward[start..];
        let values = match rest.first_chunk() {
            Some(cells) => self.load(simd, cells),
            None => self.load(simd, &padded(rest)),
        };
        let inside = mask64x8::from_bitmask(simd, (1 << (self.n_cols - start)) - 1);
        inside.select(values, f64x8::splat(simd, 0.0))
    }
}

#[cold]
fn padded<T: Element>(cells: &[T]) -> [T; WIDE] {
    std::array::from_fn(|lane| cells.get(lane).copied().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_widens_as_the_library_does() {
        for value in (0..=u16::MAX).map(f16::from_bits) {
            let (ours, theirs) = (value.widen(), value.to_f64());
            assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan());
        }
    }
}
