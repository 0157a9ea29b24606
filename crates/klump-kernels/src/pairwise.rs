//! All distances between two sets of rows, in `f64`.
//!
//! Both sets are moved to an origin amid the targets, and `|x|² + |y|² − 2x·y` is computed as a
//! blocked matrix product. Where that form cancels, the distance is taken again by direct
//! differences, so every result has about eleven correct digits and equal rows are exactly zero
//! apart.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use crate::exact::distance_to;
use crate::lanes::set_bits;
use crate::prefetch::is_beyond_cache;
use crate::rows::{WIDE, WideLine};
use crate::{Frame, Isa, Rows};

/// A squared distance below this share of `|x|² + |y|²` has lost too many bits to be kept.
pub const CANCELLED: f64 = 1.0 / 16_384.0;

/// Six rows against four vectors of targets fill 24 of AVX-512's 32 registers. Against one vector
/// they fill 12 of AVX2's 16, and 24 of NEON's 32.
const STRIP: usize = 6;
const WIDEST: usize = 4;
/// Rows centred at once: enough to repay fetching the targets, few enough to stay in cache.
const CHUNK: usize = 8 * STRIP;
/// The square of a value above 1e130, or of NaN, fails a comparison with this.
const MAX_NORM: f64 = 1e259;

/// A number type in which distances are written: `f64` or `f32`.
pub trait Distance: Copy + Send {
    /// The nearest value of this type.
    fn narrow(value: f64) -> Self;
}

impl Distance for f64 {
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }
}

impl Distance for f32 {
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as f32
    }
}

/// Rows packed so that others can be measured against them.
#[derive(Clone, Debug)]
pub struct Targets {
    values: Vec<f64>,
    n_targets: usize,
    n_cols: usize,
    origin: Vec<[f64; WIDE]>,
    /// `−2 (y − origin)`, with eight targets in the lanes and their columns in a run.
    panels: Vec<WideLine>,
    norms: Vec<WideLine>,
}

/// Some rows, moved to the origin.
struct Centered<'a> {
    source: &'a Rows<'a>,
    range: Range<usize>,
    values: Vec<[f64; WIDE]>,
    norms: [f64; CHUNK],
}

impl Targets {
    /// Packs row-major `values`.
    ///
    /// # Panics
    /// If there are none.
    pub fn new(values: Vec<f64>, n_cols: usize) -> Self {
        let origin = Frame::new(&Rows::new(&values, n_cols)).origin;
        let n_targets = values.len() / n_cols;
        let n_panels = n_targets.div_ceil(WIDE);
        let mut panels = vec![WideLine::default(); n_panels * n_cols];
        let mut norms = vec![WideLine::default(); n_panels];
        for ((panel, norms), group) in
            panels.chunks_mut(n_cols).zip(&mut norms).zip(values.chunks(WIDE * n_cols))
        {
            for (col, (lanes, origin)) in panel.iter_mut().zip(origin.as_flattened()).enumerate() {
                for (lane, value) in group[col..].iter().step_by(n_cols).take(WIDE).enumerate() {
                    let centered = value - origin;
                    lanes.0[lane] = -2.0 * centered;
                    norms.0[lane] += centered * centered;
                }
            }
        }
        Self { values, n_targets, n_cols, origin, panels, norms }
    }

    /// The number of targets.
    pub fn n_targets(&self) -> usize {
        self.n_targets
    }

    /// Fills row-major `out` with the distances from the rows, starting at `first`, to every
    /// target. Returns false if a cell may be huge or not finite.
    pub fn distances<T: Distance>(
        &self,
        isa: Isa,
        rows: &Rows,
        first: usize,
        out: &mut [T],
    ) -> bool {
        let n_targets = self.n_targets;
        let values = vec![[0.0; WIDE]; (out.len() / n_targets).min(CHUNK) * self.origin.len()];
        let mut chunk = Centered { source: rows, range: first..first, values, norms: [0.0; CHUNK] };
        let mut in_range = true;
        for out in out.chunks_mut(CHUNK * n_targets) {
            chunk.range = chunk.range.end..chunk.range.end + out.len() / n_targets;
            in_range &= self.center(isa, &mut chunk);
            // Narrow rows that were picked from a large matrix are too short to stream.
            if self.n_cols <= 128 && is_beyond_cache(rows.n_bytes()) {
                (chunk.range.end..rows.n_rows()).take(CHUNK).for_each(|row| rows.prefetch(row));
            }
            dispatch!(isa, simd => self.measure(simd, isa, &chunk, out));
        }
        in_range
    }

    fn center(&self, isa: Isa, chunk: &mut Centered) -> bool {
        let (rows, mut in_range) = (*chunk.source, true);
        let slots = chunk.values.chunks_mut(self.origin.len()).zip(&mut chunk.norms);
        let (last, origin) = self.origin.split_last().expect("a row has a column");
        with_cells!(rows.values(), cells => dispatch!(isa, simd => {
            for (row, (values, norm)) in chunk.range.clone().zip(slots) {
                let row = rows.row(cells, row);
                let tail = row.tail(simd) - f64x8::load_array_ref(simd, last);
                values[origin.len()] = tail.to_array();
                let mut squares = tail * tail;
                for ((cells, origin), values) in row.body().iter().zip(origin).zip(values) {
                    let centered = row.load(simd, cells) - f64x8::load_array_ref(simd, origin);
                    *values = centered.to_array();
                    squares = centered.mul_add(centered, squares);
                }
                *norm = squares.reduce_sum();
                in_range &= *norm <= MAX_NORM;
            }
        }));
        in_range
    }

    #[inline(always)]
    fn measure<S: Simd, T: Distance>(&self, simd: S, isa: Isa, chunk: &Centered, out: &mut [T]) {
        let mut panel = 0;
        while S::f64s::LEN == WIDE && panel + WIDEST <= self.norms.len() {
            self.column::<S, T, WIDEST>(simd, isa, chunk, panel, out);
            panel += WIDEST;
        }
        for panel in panel..self.norms.len() {
            self.column::<S, T, 1>(simd, isa, chunk, panel, out);
        }
    }

    /// Every row of the chunk against `V` panels.
    #[inline(always)]
    fn column<S: Simd, T: Distance, const V: usize>(
        &self,
        simd: S,
        isa: Isa,
        chunk: &Centered,
        panel: usize,
        out: &mut [T],
    ) {
        let whole = chunk.range.len() / STRIP * STRIP;
        for row in (0..whole).step_by(STRIP) {
            let products = self.products::<S, STRIP, V>(simd, chunk, row, panel);
            for (row, products) in (row..).zip(&products) {
                self.finish(simd, isa, chunk, (row, panel), products, out);
            }
        }
        for row in whole..chunk.range.len() {
            let [products] = self.products::<S, 1, V>(simd, chunk, row, panel);
            self.finish(simd, isa, chunk, (row, panel), &products, out);
        }
    }

    /// `−2x·y` for `R` rows and `V` panels.
    #[inline(always)]
    fn products<S: Simd, const R: usize, const V: usize>(
        &self,
        simd: S,
        chunk: &Centered,
        row: usize,
        panel: usize,
    ) -> [[f64x8<S>; V]; R] {
        let n_cols = self.n_cols;
        let (mut rows, mut panels) = ([&[][..]; R], [&[][..]; V]);
        for (row, values) in (row..).zip(&mut rows) {
            *values = &chunk.values[row * self.origin.len()..].as_flattened()[..n_cols];
        }
        for (panel, lanes) in (panel..).zip(&mut panels) {
            *lanes = &self.panels[panel * n_cols..][..n_cols];
        }
        let mut sums = [[f64x8::splat(simd, 0.0); V]; R];
        for col in 0..n_cols {
            for r in 0..R {
                let value = f64x8::splat(simd, rows[r][col]);
                for v in 0..V {
                    let targets = f64x8::load_array_ref(simd, &panels[v][col].0);
                    sums[r][v] = targets.mul_add(value, sums[r][v]);
                }
            }
        }
        sums
    }

    /// Turns one row's products into distances, and stores them.
    #[inline(always)]
    fn finish<S: Simd, T: Distance>(
        &self,
        simd: S,
        isa: Isa,
        chunk: &Centered,
        (row, panel): (usize, usize),
        products: &[f64x8<S>],
        out: &mut [T],
    ) {
        let n_targets = self.n_targets;
        let out = &mut out[row * n_targets..][..n_targets];
        for (panel, &product) in (panel..).zip(products) {
            let norms = f64x8::load_array_ref(simd, &self.norms[panel].0) + chunk.norms[row];
            let squares = norms + product;
            let mut narrow = [T::narrow(0.0); WIDE];
            for (narrow, distance) in narrow.iter_mut().zip(squares.sqrt().to_array()) {
                *narrow = T::narrow(distance);
            }
            let out = &mut out[panel * WIDE..];
            match out.first_chunk_mut() {
                Some(whole) => *whole = narrow,
                None => out.copy_from_slice(&narrow[..out.len()]),
            }
            let cancelled = squares.simd_lt(norms * CANCELLED).to_bitmask();
            if cancelled != 0 {
                self.repair(isa, chunk, (row, panel), cancelled, out);
            }
        }
    }

    #[cold]
    fn repair<T: Distance>(
        &self,
        isa: Isa,
        chunk: &Centered,
        (row, panel): (usize, usize),
        lanes: u64,
        out: &mut [T],
    ) {
        for lane in set_bits(lanes) {
            let (row, target) = (chunk.range.start + row, (panel * WIDE + lane) as u32);
            out[lane] = T::narrow(distance_to(isa, chunk.source, row, &self.values, target).sqrt());
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::squared_distance;

    #[test]
    fn distances_equal_direct_differences_at_every_shape_and_offset() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        for _ in 0..200 {
            let [n_rows, n_targets, n_cols] = [110, 80, 40].map(|n| random.random_range(1..n));
            let reach = [0.0, 1e3, 1e12][random.random_range(0..3)];
            let mut draw = |n: usize| -> Vec<f64> {
                let cell = |at: usize| (at / n_cols % 3) as f64 * reach + random.random::<f64>();
                (0..n * n_cols).map(cell).collect()
            };
            let (mut rows, targets) = (draw(n_rows), draw(n_targets));
            rows[..n_cols].copy_from_slice(&targets[(n_targets - 1) * n_cols..]);
            let packed = Targets::new(targets.clone(), n_cols);
            for isa in Isa::available() {
                let mut found = vec![f64::NAN; n_rows * n_targets];
                assert!(packed.distances(isa, &Rows::new(&rows, n_cols), 0, &mut found));
                let pairs = rows.chunks(n_cols).flat_map(|row| {
                    targets.chunks(n_cols).map(|target| squared_distance(row, target).sqrt())
                });
                for (found, expected) in found.iter().zip(pairs) {
                    assert!((found - expected).abs() <= 1e-11 * expected, "{found} {expected}");
                }
            }
        }
    }

    #[test]
    fn cells_out_of_range_are_reported() {
        let targets = Targets::new(vec![0.0, 1.0], 1);
        for cell in [f64::NAN, f64::INFINITY, 2e130] {
            let rows = [0.5, cell];
            assert!(!targets.distances(
                Isa::available()[0],
                &Rows::new(&rows, 1),
                0,
                &mut [0.0; 4]
            ));
        }
    }
}
