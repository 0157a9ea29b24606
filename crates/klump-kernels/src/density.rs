//! Gaussian kernels, and the quadratic programme of a reduced-set density estimate.

use fearless_simd::{f64x8, prelude::*};

use crate::Isa;
use crate::rows::WIDE;
use crate::tile::math::exp;

/// Kernels stay above 1e-130, so that what is computed from them is not subnormal, which is slow.
const LEAST_EXPONENT: f64 = -299.0;

/// Turns each distance `d` into `exp(−(d · rate)²)`, as a share of that at the distance `nearest`.
pub fn gaussians(isa: Isa, rate: f64, nearest: f64, distances: &mut [f64]) {
    let (body, tail) = distances.as_chunks_mut::<WIDE>();
    let mut last = [nearest; WIDE];
    last[..tail.len()].copy_from_slice(tail);
    dispatch!(isa, simd => {
        for cells in body.iter_mut().chain([&mut last]) {
            let distances = f64x8::load_array_ref(simd, cells);
            let exponents = ((distances - nearest) * rate) * ((distances + nearest) * -rate);
            exp(simd, exponents.max(LEAST_EXPONENT)).store_array(cells);
        }
    });
    tail.copy_from_slice(&last[..tail.len()]);
}

/// Adds to `sums` the rows of [`gaussians`] of `distances`, each times its weight.
pub fn add_gaussians(
    isa: Isa,
    rate: f64,
    distances: &mut [f64],
    weights: &[f64],
    sums: &mut [f64],
) {
    gaussians(isa, rate, 0.0, distances);
    dispatch!(isa, _simd => {
        for (row, &weight) in distances.chunks_exact(sums.len()).zip(weights) {
            for (sum, value) in sums.iter_mut().zip(row) {
                *sum += weight * value;
            }
        }
    });
}

/// Minimises `α'Cα − 2α'p` on the simplex by moving weight between pairs of points (Fan, Chen and
/// Lin, 2005), where `gradient` is `Cα − p` and row `i` of `C` starts at `i · stride`. Lengths are
/// padded to a multiple of eight, with weight zero and a huge gradient.
///
/// Returns whether the gradients of the weighted points came within `tolerance` of the lowest.
pub fn descend(
    isa: Isa,
    (kernel, stride): (&[f64], usize),
    weights: &mut [f64],
    gradient: &mut [f64],
    tolerance: f64,
    max_steps: usize,
) -> bool {
    let len = weights.len();
    let row = |point: usize| kernel[point * stride..][..len].as_chunks::<WIDE>().0;
    dispatch!(isa, simd => {
        let (mut taker, mut giver, mut shift) = (0, 0, 0.0);
        for step in 0.. {
            let (mut lowest, mut highest) = (Best::new(simd), f64x8::splat(simd, f64::MIN));
            let slopes = gradient.as_chunks_mut::<WIDE>().0.iter_mut();
            let kernels = row(taker).iter().zip(row(giver));
            for ((slopes, weights), (gained, lost)) in slopes.zip(weights.as_chunks().0).zip(kernels) {
                let change = f64x8::load_array_ref(simd, gained) - f64x8::load_array_ref(simd, lost);
                let moved = change * shift + f64x8::load_array_ref(simd, slopes);
                moved.store_array(slopes);
                lowest.offer(-moved);
                let is_used = f64x8::load_array_ref(simd, weights).simd_gt(0.0);
                highest = is_used.select(highest.max(moved), highest);
            }
            taker = lowest.position();
            let least = gradient[taker];
            if highest.reduce_max() - least <= tolerance {
                return true;
            } else if step == max_steps {
                break;
            }
            let mut gains = Best::new(simd);
            let slopes = gradient.as_chunks::<WIDE>().0.iter();
            for ((slopes, weights), kernel) in slopes.zip(weights.as_chunks().0).zip(row(taker)) {
                let gap = f64x8::load_array_ref(simd, slopes) - least;
                let curvature = (f64x8::load_array_ref(simd, kernel) * -2.0 + 2.0).max(FLATTEST);
                let is_used = f64x8::load_array_ref(simd, weights).simd_gt(0.0);
                gains.offer(is_used.select(gap * gap / curvature, f64x8::splat(simd, -1.0)));
            }
            giver = gains.position();
            let curvature = (2.0 - 2.0 * kernel[taker * stride + giver]).max(FLATTEST);
            shift = weights[giver].min((gradient[giver] - least) / curvature);
            weights[giver] -= shift;
            weights[taker] += shift;
        }
        false
    })
}

const FLATTEST: f64 = 1e-12;

/// The highest value offered in each lane, and where it was.
struct Best<S: Simd> {
    values: f64x8<S>,
    positions: f64x8<S>,
    next: f64x8<S>,
}

impl<S: Simd> Best<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let next = f64x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        Self { values: f64x8::splat(simd, f64::MIN), positions: next, next }
    }

    #[inline(always)]
    fn offer(&mut self, values: f64x8<S>) {
        self.positions = values.simd_gt(self.values).select(self.next, self.positions);
        (self.values, self.next) = (self.values.max(values), self.next + WIDE as f64);
    }

    #[inline(always)]
    fn position(&self) -> usize {
        let holders = self.values.simd_eq(self.values.reduce_max());
        holders.select(self.positions, self.next).reduce_min() as usize
    }
}
