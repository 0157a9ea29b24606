//! Work on a tile of rows in `f64`, for methods in which every row counts towards every cluster.
//!
//! The rows lie in the lanes. A [`Strip`] holds one quantity, such as a column or the distance to
//! one centre, for all rows of the tile, so that nothing depends on the number of columns or
//! clusters filling a vector. No row's result depends on the other rows of its tile.

mod load;
pub(crate) mod math;
mod products;
mod share;

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};
pub use load::ColumnPlace;
pub use share::{Blend, Softness};

use crate::Isa;
use crate::rows::WIDE;

/// The most rows in a tile. Not a power of two, so that strips spread over all sets of the cache.
pub const TILE: usize = 96;
const VECTORS: usize = TILE / WIDE;

/// One value for each row of a tile.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct Strip(pub [f64; TILE]);

impl Strip {
    /// All zeros.
    pub const ZERO: Self = Self([0.0; TILE]);

    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, vector: usize) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0.as_chunks().0[vector])
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, vector: usize, values: f64x8<S>) {
        values.store_array(&mut self.0.as_chunks_mut().0[vector]);
    }
}

/// The kernels for one tile. Those that sum over rows include the rest of the last vector, so one
/// of their factors must be zero there.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    isa: Isa,
    n_rows: usize,
}

impl Tile {
    /// A tile of `n_rows`, at most [`TILE`].
    pub fn new(isa: Isa, n_rows: usize) -> Self {
        Self { isa, n_rows }
    }

    /// A tile of another length.
    pub fn with_rows(self, n_rows: usize) -> Self {
        Self { n_rows, ..self }
    }

    /// The number of rows.
    pub fn n_rows(self) -> usize {
        self.n_rows
    }

    #[inline(always)]
    fn vectors(self) -> Range<usize> {
        0..self.n_rows.div_ceil(WIDE).min(VECTORS)
    }

    /// Writes each strip, less its own one of `values`, to `out`.
    pub fn subtract(self, strips: &[Strip], values: &[f64], out: &mut [Strip]) {
        dispatch!(self.isa, simd => for ((strip, &value), out) in strips.iter().zip(values).zip(out) {
            for at in self.vectors() {
                out.set(at, strip.get(simd, at) - value);
            }
        });
    }

    /// Writes each strip, times `factors`, to `out`.
    pub fn multiply(self, strips: &[Strip], factors: &Strip, out: &mut [Strip]) {
        dispatch!(self.isa, simd => for (strip, out) in strips.iter().zip(out) {
            for at in self.vectors() {
                out.set(at, strip.get(simd, at) * factors.get(simd, at));
            }
        });
    }

    /// Writes the products of `shares` and `weights` to `pulls`, and returns the rows that they
    /// belong to. Those whose share is at most `negligible` are left out, by copying the others to
    /// `picked`, if that pays for work of `cycles` on each vector of each column.
    pub fn members<'a>(
        self,
        (columns, cycles): (&'a [Strip], usize),
        (shares, negligible): (&Strip, f64),
        weights: &Strip,
        (picked, pulls): (&'a mut [Strip], &mut Strip),
    ) -> (Self, &'a [Strip]) {
        let mut kept = 0_u128;
        dispatch!(self.isa, simd => for at in self.vectors() {
            let (shares, weights) = (shares.get(simd, at), weights.get(simd, at));
            let counts = shares.simd_gt(negligible) & weights.simd_gt(0.0);
            kept |= u128::from(counts.to_bitmask()) << (at * WIDE);
            pulls.set(at, shares * weights);
        });
        let members = Self { n_rows: kept.count_ones() as usize, ..self };
        if members.vectors().len() * (WIDE + cycles) >= self.vectors().len() * cycles {
            return (self, columns);
        }
        let mut rows = [0; TILE];
        for (place, row) in rows[..members.n_rows].iter_mut().enumerate() {
            *row = kept.trailing_zeros() as usize;
            pulls.0[place] = pulls.0[*row];
            kept &= kept - 1;
        }
        pulls.0[members.n_rows..members.n_rows.next_multiple_of(WIDE)].fill(0.0);
        for (at, rows) in members.vectors().zip(rows.as_chunks::<WIDE>().0) {
            let rows = rows.map(|row| row.min(TILE - 1));
            for (column, picked) in columns.iter().zip(&mut *picked) {
                picked.0.as_chunks_mut().0[at] = rows.map(|row| column.0[row]);
            }
        }
        (members, &picked[..columns.len()])
    }

    /// The sum of a strip.
    pub fn total(self, strip: &Strip) -> f64 {
        dispatch!(self.isa, simd => {
            let mut sum = f64x8::splat(simd, 0.0);
            for at in self.vectors() {
                sum += strip.get(simd, at);
            }
            sum.reduce_sum()
        })
    }

    /// The sum of the products of two strips.
    pub fn inner_product(self, left: &Strip, right: &Strip) -> f64 {
        dispatch!(self.isa, simd => {
            let mut sum = f64x8::splat(simd, 0.0);
            for at in self.vectors() {
                sum = left.get(simd, at).mul_add(right.get(simd, at), sum);
            }
            sum.reduce_sum()
        })
    }

    /// Writes the number of each row's lowest strip, the first on a tie.
    pub fn lowest(self, strips: &[Strip], labels: &mut [u32]) {
        dispatch!(self.isa, simd => for (at, labels) in self.vectors().zip(labels.chunks_mut(WIDE)) {
            let (mut least, mut best) = (strips[0].get(simd, at), f64x8::splat(simd, 0.0));
            let mut number = best;
            for strip in &strips[1..] {
                number += 1.0;
                best = strip.get(simd, at).simd_lt(least).select(number, best);
                least = least.min(strip.get(simd, at));
            }
            // Beside 2⁵², a whole number is the low bits.
            let bits = (best + math::WHOLE).to_bits().to_array();
            labels.iter_mut().zip(bits).for_each(|(label, bits)| *label = bits as u32);
        });
    }

    /// Writes the strips as the columns of row-major `out`.
    pub fn store(self, strips: &[Strip], out: &mut [f64]) {
        for (row, out) in (0..self.n_rows.min(TILE)).zip(out.chunks_exact_mut(strips.len())) {
            out.iter_mut().zip(strips).for_each(|(out, strip)| *out = strip.0[row]);
        }
    }
}
