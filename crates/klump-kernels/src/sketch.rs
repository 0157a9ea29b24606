//! Rows in `f32`, for choices that need only rough distances. Long rows are folded onto a few
//! vectors with random factors (Charikar, Chen and Farach-Colton, 2002), which roughly keeps them.

use fearless_simd::{f32x16, f64x8, prelude::*};

use crate::lanes::{LANES, Line, sum_each};
use crate::rows::{Row, WIDE};
use crate::{Frame, Isa, Rows};

/// The most vectors in a packed row.
const MAX_WIDTH: usize = 8;
/// Values are clamped to this, so that sums of their squares fit `f32`.
const FARTHEST: f64 = 1e12;

/// How the rows of one matrix are packed.
pub(crate) struct Sketch {
    /// The vectors in a packed row.
    pub width: usize,
    pub frame: Frame,
    /// For each eight columns of a long row: the half of a vector that they join, and their factors.
    folds: Vec<(usize, [f64; WIDE])>,
}

impl Sketch {
    pub fn new(rows: &Rows, uniform: &mut dyn FnMut() -> f32) -> Self {
        let (width, frame) = (rows.n_cols().div_ceil(LANES), Frame::new(rows));
        let mut folds = Vec::new();
        while width > MAX_WIDTH && folds.len() < rows.n_cols().div_ceil(WIDE) {
            let mut places: Vec<(f32, usize)> =
                (0..2 * MAX_WIDTH).map(|at| (uniform(), at)).collect();
            places.sort_by(|a, b| a.0.total_cmp(&b.0));
            // Factors differ in size too, or whole numbers could cancel exactly.
            let mut factor = |_| {
                let draw = f64::from(uniform()) - 0.5;
                (1.0_f64.copysign(draw) + draw / 4.0) * frame.scale
            };
            folds.extend(places.iter().map(|&(_, at)| (at, std::array::from_fn(&mut factor))));
        }
        Self { width: width.min(MAX_WIDTH), frame, folds }
    }

    /// Packs these `members` of `rows` about `origin`, each into its own place in `packed`.
    pub fn pack(&self, isa: Isa, rows: Rows, members: &[i32], origin: &[f64], packed: &mut [Line]) {
        let (origin, scale, width) =
            (Row::of(origin, rows.n_cols(), 0), self.frame.scale, self.width);
        with_cells!(rows.values(), cells => dispatch!(isa, simd => {
            let last_origin = origin.tail(simd);
            for &member in members {
                let row = rows.row(cells, member as usize);
                let out: &mut [[f32; WIDE]] = bytemuck::cast_slice_mut(&mut packed[member as usize * width..][..width]);
                let body = row.body().iter().zip(origin.body());
                let last = row.tail(simd) - last_origin;
                if self.folds.is_empty() {
                    out[out.len() - 1] = [0.0; WIDE];
                    for ((cells, center), out) in body.zip(&mut *out) {
                        *out = narrow((row.load(simd, cells) - origin.load(simd, center)) * scale);
                    }
                    out[row.body().len()] = narrow(last * scale);
                    continue;
                }
                let mut sums = [f64x8::splat(simd, 0.0); 2 * MAX_WIDTH];
                for ((cells, center), (place, factors)) in body.zip(&self.folds) {
                    let gaps = row.load(simd, cells) - origin.load(simd, center);
                    sums[*place] += gaps * f64x8::load_array_ref(simd, factors);
                }
                let (place, factors) = &self.folds[row.body().len()];
                sums[*place] += last * f64x8::load_array_ref(simd, factors);
                for (out, sum) in out.iter_mut().zip(sums) {
                    *out = narrow(sum);
                }
            }
        }));
    }
}

/// The squared distances from `center` to sixteen packed rows.
#[inline(always)]
pub(crate) fn distances<S: Simd>(
    simd: S,
    packed: &[Line],
    rows: &[i32; LANES],
    center: &[Line],
) -> f32x16<S> {
    let mut sums = [f32x16::splat(simd, 0.0); LANES];
    if let [center] = center {
        for (sum, &row) in sums.iter_mut().zip(rows) {
            *sum = squared_gap(simd, &packed[row as u32 as usize], center);
        }
        return sum_each(&sums);
    }
    // Four rows at a time, so that their loads overlap.
    for (sums, rows) in sums.as_chunks_mut::<4>().0.iter_mut().zip(rows.as_chunks::<4>().0) {
        let row = |at: usize| &packed[rows[at] as u32 as usize * center.len()..][..center.len()];
        let (rows, mut four) = ([row(0), row(1), row(2), row(3)], *sums);
        for (line, center) in center.iter().enumerate() {
            for (sum, row) in four.iter_mut().zip(rows) {
                *sum += squared_gap(simd, &row[line], center);
            }
        }
        *sums = four;
    }
    sum_each(&sums)
}

#[inline(always)]
fn squared_gap<S: Simd>(simd: S, a: &Line, b: &Line) -> f32x16<S> {
    let gap = a.floats(simd) - b.floats(simd);
    gap * gap
}

#[inline(always)]
fn narrow<S: Simd>(values: f64x8<S>) -> [f32; WIDE] {
    let (low, high) = values.min(FARTHEST).max(-FARTHEST).split();
    low.narrow(high).to_array()
}
