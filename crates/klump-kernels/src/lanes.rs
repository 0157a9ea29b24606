//! Small vector helpers that several kernels share.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*};

/// The 32-bit values in a vector.
pub const LANES: usize = 16;

/// One vector in memory. Aligned, since a load that straddles two cache lines costs double.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [i32; LANES]);

impl Line {
    #[inline(always)]
    pub fn ints<S: Simd>(&self, simd: S) -> i32x16<S> {
        i32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn floats<S: Simd>(&self, simd: S) -> f32x16<S> {
        self.ints(simd).bitcast()
    }

    #[inline(always)]
    pub fn from_floats<S: Simd>(values: f32x16<S>) -> Self {
        Self(values.bitcast::<i32x16<S>>().to_array())
    }
}

/// `start, start + 1, ...`
#[inline(always)]
pub(crate) fn counting_from<S: Simd>(simd: S, start: usize) -> i32x16<S> {
    i32x16::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]) + start as i32
}

/// Folds 16 values pairwise, as a balanced tree. When `merge` combines neighbouring lanes, lane
/// `i` of the result is the reduction of vector `i`, at a quarter of the cost of 16 reductions.
#[inline(always)]
pub(crate) fn fold_tree<V: Copy>(v: &[V; LANES], merge: impl Fn(V, V) -> V) -> V {
    let a = merge(merge(v[0], v[1]), merge(v[2], v[3]));
    let b = merge(merge(v[4], v[5]), merge(v[6], v[7]));
    let c = merge(merge(v[8], v[9]), merge(v[10], v[11]));
    let d = merge(merge(v[12], v[13]), merge(v[14], v[15]));
    merge(merge(a, b), merge(c, d))
}

/// Lane `i` is the sum of vector `i`.
#[inline(always)]
pub(crate) fn sum_each<S: Simd, V: SimdBase<S>>(vectors: &[V; LANES]) -> V {
    fold_tree(
        vectors,
        #[inline(always)]
        |a, b| {
            let (even, odd) = a.deinterleave(b);
            even + odd
        },
    )
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}

/// Writes to `buffer`, and returns, the rows below `n_rows` that `test(batch)` selects.
#[inline(always)]
pub(crate) fn select_rows<S: Simd>(
    simd: S,
    n_rows: usize,
    buffer: &mut Vec<i32>,
    test: impl Fn(usize) -> mask32x16<S>,
) -> &[i32] {
    if buffer.len() < n_rows + LANES {
        buffer.resize(n_rows + LANES, 0);
    }
    let mut count = 0;
    for batch in 0..n_rows.div_ceil(LANES) {
        let rows = counting_from(simd, batch * LANES);
        let mask = test(batch) & rows.simd_lt(n_rows as i32);
        rows.compress(mask).store_slice(&mut buffer[count..count + LANES]);
        count += mask.to_bitmask().count_ones() as usize;
    }
    &buffer[..count]
}
