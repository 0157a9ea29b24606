//! The two shapes of matrix product: across the strips of a tile, and along them.

use fearless_simd::{f64x8, prelude::*};

use super::{Strip, Tile, VECTORS};
use crate::rows::WIDE;

/// The vectors of a strip that are in registers at once.
const GROUP: usize = 4;
/// Keeps a squared distance, and the sum of many, finite.
const FARTHEST: f64 = 1e290;

/// What one column adds to one result.
trait Term {
    fn add<S: Simd>(sum: f64x8<S>, column: f64x8<S>, first: f64, second: f64) -> f64x8<S>;

    /// How many of the columns the results before `end` need.
    #[inline(always)]
    fn reach(_end: usize, n_cols: usize) -> usize {
        n_cols
    }
}

struct Gap;
struct ScaledGap;
struct Product<const LOWER: bool>;

impl Term for Gap {
    #[inline(always)]
    fn add<S: Simd>(sum: f64x8<S>, column: f64x8<S>, center: f64, _: f64) -> f64x8<S> {
        let gap = column - center;
        gap.mul_add(gap, sum)
    }
}

impl Term for ScaledGap {
    #[inline(always)]
    fn add<S: Simd>(sum: f64x8<S>, column: f64x8<S>, center: f64, scale: f64) -> f64x8<S> {
        let gap = (column - center) * scale;
        gap.mul_add(gap, sum)
    }
}

impl<const LOWER: bool> Term for Product<LOWER> {
    #[inline(always)]
    fn add<S: Simd>(sum: f64x8<S>, column: f64x8<S>, factor: f64, _: f64) -> f64x8<S> {
        column.mul_add(factor, sum)
    }

    #[inline(always)]
    fn reach(end: usize, n_cols: usize) -> usize {
        if LOWER { end.min(n_cols) } else { n_cols }
    }
}

/// Only AVX-512 has the registers for the large blocks.
#[inline(always)]
fn is_roomy<S: Simd>(_: S) -> bool {
    S::f64s::LEN == WIDE
}

impl Tile {
    /// Writes the squared distances to row-major `centers`, by direct differences.
    pub fn distances(self, columns: &[Strip], centers: &[f64], out: &mut [Strip]) {
        self.across::<Gap>(columns, [centers, centers], out);
    }

    /// The same, with each difference multiplied by the scale at its place in the centres.
    pub fn scaled_distances(
        self,
        columns: &[Strip],
        centers: &[f64],
        scales: &[f64],
        out: &mut [Strip],
    ) {
        self.across::<ScaledGap>(columns, [centers, scales], out);
    }

    /// Writes the squared length of each row.
    pub fn lengths(self, columns: &[Strip], out: &mut Strip) {
        dispatch!(self.isa, simd => for at in self.vectors() {
            let mut sum = f64x8::splat(simd, 0.0);
            for column in columns {
                sum = column.get(simd, at).mul_add(column.get(simd, at), sum);
            }
            out.set(at, sum.min(FARTHEST));
        });
    }

    /// Writes the product of a row-major `matrix` with each row of the tile.
    pub fn transform(self, columns: &[Strip], matrix: &[f64], out: &mut [Strip]) {
        self.across::<Product<false>>(columns, [matrix, matrix], out);
    }

    /// The same in half the time, for a square matrix of zeros above its diagonal.
    pub fn transform_lower(self, columns: &[Strip], matrix: &[f64], out: &mut [Strip]) {
        self.across::<Product<true>>(columns, [matrix, matrix], out);
    }

    fn across<T: Term>(self, columns: &[Strip], tables: [&[f64]; 2], out: &mut [Strip]) {
        dispatch!(self.isa, simd => for group in 0..self.vectors().end.div_ceil(GROUP) {
            let mut done = 0;
            while done < out.len() {
                done += match out.len() - done {
                    4.. if is_roomy(simd) => block::<_, T, 4>(simd, columns, tables, group, done, out),
                    2.. if is_roomy(simd) => block::<_, T, 2>(simd, columns, tables, group, done, out),
                    _ => block::<_, T, 1>(simd, columns, tables, group, done, out),
                };
            }
        });
    }

    /// Adds each column's weighted differences from `center` to `sums`, and their squares to
    /// `squares`.
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the vectors in registers")]
    pub fn add_moments(
        self,
        (columns, center): (&[Strip], &[f64]),
        weights: &Strip,
        (sums, squares): (&mut [f64], &mut [f64]),
    ) {
        dispatch!(self.isa, simd => for first in (0..columns.len()).step_by(4) {
            let (strips, middles) = (four_of(&columns[first..]), four_of(&center[first..]));
            let mut both = [f64x8::splat(simd, 0.0); WIDE];
            for at in self.vectors() {
                for n in 0..4 {
                    let gap = strips[n].get(simd, at) - *middles[n];
                    let weighted = gap * weights.get(simd, at);
                    both[n] += weighted;
                    both[4 + n] = weighted.mul_add(gap, both[4 + n]);
                }
            }
            let [firsts, seconds] = bytemuck::cast(sum_eight(&both).to_array());
            add_four(&mut sums[first..], firsts);
            add_four(&mut squares[first..], seconds);
        });
    }

    /// Adds the inner product of each of `left` with each of `right` to row-major `sums`.
    pub fn add_products(self, left: &[Strip], right: &[Strip], sums: &mut [f64]) {
        self.along(left, right, false, sums);
    }

    /// The same for a symmetric result, of which only the diagonal and what is below are right.
    pub fn add_lower_products(self, left: &[Strip], right: &[Strip], sums: &mut [f64]) {
        self.along(left, right, true, sums);
    }

    fn along(self, left: &[Strip], right: &[Strip], lower: bool, sums: &mut [f64]) {
        dispatch!(self.isa, simd => {
            for (band, (left, sums)) in left.chunks(4).zip(sums.chunks_mut(4 * right.len())).enumerate() {
                let wanted = if lower { band + 1 } else { usize::MAX };
                for (place, four) in right.chunks(4).take(wanted).enumerate() {
                    let products = self.sixteen_products(simd, four_of(left), four_of(four));
                    for (row, &products) in products.as_chunks().0.iter().enumerate() {
                        if row < left.len() {
                            add_four(&mut sums[row * right.len()..][4 * place..right.len()], products);
                        }
                    }
                }
            }
        });
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the vectors in registers")]
    fn sixteen_products<S: Simd>(
        self,
        simd: S,
        left: [&Strip; 4],
        right: [&Strip; 4],
    ) -> [f64; 16] {
        let mut sums = [f64x8::splat(simd, 0.0); 16];
        let at_once = if is_roomy(simd) { 4 } else { 1 };
        for turn in 0..4 / at_once {
            for at in self.vectors() {
                for a in turn * at_once..(turn + 1) * at_once {
                    for b in 0..4 {
                        let (x, y) = (left[a].get(simd, at), right[b].get(simd, at));
                        sums[4 * a + b] = x.mul_add(y, sums[4 * a + b]);
                    }
                }
            }
        }
        bytemuck::cast([sum_eight(&sums[..WIDE]).to_array(), sum_eight(&sums[WIDE..]).to_array()])
    }
}

/// The first four, with the last repeated where there are fewer.
#[inline(always)]
fn four_of<T>(items: &[T]) -> [&T; 4] {
    let last = items.len() - 1;
    [&items[0], &items[last.min(1)], &items[last.min(2)], &items[last.min(3)]]
}

/// Adds to the first four of `sums`, or to as many as there are.
#[inline(always)]
fn add_four(sums: &mut [f64], terms: [f64; 4]) {
    match sums.first_chunk_mut::<4>() {
        Some(sums) => *sums = std::array::from_fn(|at| sums[at] + terms[at]),
        None => sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term),
    }
}

/// Lane `i` is the sum of vector `i`.
#[inline(always)]
fn sum_eight<S: Simd>(v: &[f64x8<S>]) -> f64x8<S> {
    let low = add_neighbours(add_neighbours(v[0], v[1]), add_neighbours(v[2], v[3]));
    let high = add_neighbours(add_neighbours(v[4], v[5]), add_neighbours(v[6], v[7]));
    add_neighbours(low, high)
}

#[inline(always)]
fn add_neighbours<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    let (even, odd) = a.deinterleave(b);
    even + odd
}

/// Computes one group of the `N` results from `first` on, and returns `N`.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the vectors in registers")]
fn block<S: Simd, T: Term, const N: usize>(
    simd: S,
    columns: &[Strip],
    tables: [&[f64]; 2],
    group: usize,
    first: usize,
    out: &mut [Strip],
) -> usize {
    let (n_cols, start) = (columns.len(), (group * GROUP).min(VECTORS - GROUP));
    let columns = &columns[..T::reach(first + N, n_cols)];
    let (mut firsts, mut seconds) = ([tables[0]; N], [tables[1]; N]);
    for n in 0..N {
        firsts[n] = &tables[0][(first + n) * n_cols..][..columns.len()];
        seconds[n] = &tables[1][(first + n) * n_cols..][..columns.len()];
    }
    let mut sums = [[f64x8::splat(simd, 0.0); GROUP]; N];
    for col in 0..columns.len() {
        for n in 0..N {
            for g in 0..GROUP {
                let values = columns[col].get(simd, start + g);
                sums[n][g] = T::add(sums[n][g], values, firsts[n][col], seconds[n][col]);
            }
        }
    }
    let out = &mut out[first..][..N];
    for n in 0..N {
        for g in 0..GROUP {
            out[n].set(start + g, sums[n][g].min(FARTHEST));
        }
    }
    N
}
