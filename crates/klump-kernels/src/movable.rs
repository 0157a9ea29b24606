//! Points that move after nearly every search, so that packing them would never pay.

use fearless_simd::{f64x8, prelude::*};

use crate::Isa;
use crate::rows::{WIDE, WideLine};

/// An unused place is farther than any point.
const UNUSED: WideLine = WideLine([f64::INFINITY; WIDE]);

/// Points stored eight at a time by column. Distances equal
/// [`squared_distance`](crate::squared_distance) to the last bit.
#[derive(Clone, Debug)]
pub struct MovablePoints {
    n_cols: usize,
    columns: Vec<WideLine>,
    /// One over each point's weight.
    lightness: Vec<[f64; WIDE]>,
}

impl MovablePoints {
    /// No points yet.
    pub fn new(n_cols: usize) -> Self {
        Self { n_cols, columns: vec![], lightness: vec![] }
    }

    /// Moves point `index`, or adds it if it is the next.
    pub fn set(&mut self, index: usize, point: &[f64], weight: f64) {
        let (block, lane) = (index / WIDE, index % WIDE);
        if block == self.lightness.len() {
            self.columns.resize((block + 1) * self.n_cols, UNUSED);
            self.lightness.push([1.0; WIDE]);
        }
        let columns = &mut self.columns[block * self.n_cols..][..self.n_cols];
        columns.iter_mut().zip(point).for_each(|(column, &value)| column.0[lane] = value);
        self.lightness[block][lane] = weight.recip();
    }

    /// Keeps the first `len` points.
    pub fn truncate(&mut self, len: usize) {
        self.columns.truncate(len.div_ceil(WIDE) * self.n_cols);
        self.lightness.truncate(len.div_ceil(WIDE));
        let last = &mut self.columns[len / WIDE * self.n_cols..];
        last.iter_mut().for_each(|column| column.0[len % WIDE..].fill(f64::INFINITY));
    }

    /// The nearest point, the first on a tie, and its squared distance; infinite if there is none.
    pub fn nearest(&self, isa: Isa, point: &[f64]) -> (usize, f64) {
        dispatch!(isa, simd => self.least(simd, point, #[inline(always)] |_, squares, _| squares))
    }

    /// The other point whose union with point `index`, which lies at `point`, adds the least
    /// scatter; and that scatter (Ward, 1963).
    pub fn cheapest_partner(&self, isa: Isa, index: usize, point: &[f64]) -> (usize, f64) {
        let own = self.lightness[index / WIDE][index % WIDE];
        dispatch!(isa, simd => self.least(simd, point, #[inline(always)] |places, squares, lightness| {
            let costs = squares / (f64x8::load_array_ref(simd, lightness) + own);
            places.simd_eq(index as f64).select(f64x8::splat(simd, f64::INFINITY), costs)
        }))
    }

    /// The place and value of the least `cost`, which is given places and squared distances.
    #[inline(always)]
    fn least<S: Simd>(
        &self,
        simd: S,
        point: &[f64],
        cost: impl Fn(f64x8<S>, f64x8<S>, &[f64; WIDE]) -> f64x8<S>,
    ) -> (usize, f64) {
        let mut places = f64x8::from_fn(simd, |lane| lane as f64);
        let (mut best, mut best_places) = (f64x8::splat(simd, f64::INFINITY), places);
        for (columns, lightness) in self.columns.chunks_exact(self.n_cols).zip(&self.lightness) {
            let mut squares = f64x8::splat(simd, 0.0);
            for (column, &value) in columns.iter().zip(point) {
                let gaps = f64x8::load_array_ref(simd, &column.0) - value;
                squares += gaps * gaps;
            }
            let costs = cost(places, squares, lightness);
            let is_better = costs.simd_lt(best);
            (best, best_places) =
                (is_better.select(costs, best), is_better.select(places, best_places));
            places += WIDE as f64;
        }
        let least = best.reduce_min();
        (best.simd_eq(least).select(best_places, places).reduce_min() as usize, least)
    }
}
