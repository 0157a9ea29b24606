//! Turns sixteen rows, which may be scattered, into one vector per word.

use fearless_simd::{i32x4, i32x8, i32x16, prelude::*};

use crate::lanes::LANES;

/// Calls `emit` with each place in a row of `stride` words, and that word of each of the `rows`.
/// It reads, and emits, up to fifteen words past the end of a row.
#[inline(always)]
pub(crate) fn transpose<S: Simd>(
    simd: S,
    words: &[i32],
    stride: usize,
    rows: &[i32; LANES],
    mut emit: impl FnMut(usize, i32x16<S>),
) {
    for first in (0..stride).step_by(LANES) {
        let source = Source { words: &words[first..], stride, rows };
        match stride - first {
            ..=4 => source.emit_columns::<S, 4>(simd, first, &mut emit),
            5..=8 => source.emit_columns::<S, 8>(simd, first, &mut emit),
            _ => source.emit_columns::<S, 16>(simd, first, &mut emit),
        }
    }
}

struct Source<'a> {
    words: &'a [i32],
    stride: usize,
    rows: &'a [i32; LANES],
}

impl Source<'_> {
    /// Laid end to end, rows of `WIDTH` words become columns after log₂ `WIDTH` splits into even
    /// and odd places.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the vectors in registers")]
    fn emit_columns<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        first: usize,
        emit: &mut impl FnMut(usize, i32x16<S>),
    ) {
        let mut vectors = [i32x16::splat(simd, 0); WIDTH];
        for i in 0..WIDTH {
            vectors[i] = match WIDTH {
                4 => self.two_short(simd, 4 * i).combine(self.two_short(simd, 4 * i + 2)),
                8 => self
                    .load::<S, i32x8<S>>(simd, 2 * i)
                    .combine(self.load::<S, i32x8<S>>(simd, 2 * i + 1)),
                _ => self.load(simd, i),
            };
        }
        vectors = unshuffle(unshuffle(vectors));
        if WIDTH >= 8 {
            vectors = unshuffle(vectors);
        }
        if WIDTH >= 16 {
            vectors = unshuffle(vectors);
        }
        for i in 0..WIDTH {
            emit(first + i, vectors[i]);
        }
    }

    #[inline(always)]
    fn two_short<S: Simd>(&self, simd: S, lane: usize) -> i32x8<S> {
        self.load::<S, i32x4<S>>(simd, lane).combine(self.load::<S, i32x4<S>>(simd, lane + 1))
    }

    #[inline(always)]
    fn load<S: Simd, V: SimdBase<S, Element = i32>>(&self, simd: S, lane: usize) -> V {
        // Factors of 32 bits cannot overflow, which spares a check.
        let start = self.rows[lane] as u32 as usize * (self.stride as u32 as usize);
        V::from_slice(simd, &self.words[start..start + V::LEN])
    }
}

/// Splits values laid end to end into even and odd places.
#[inline(always)]
pub(crate) fn unshuffle<S: Simd, V: SimdBase<S>, const N: usize>(vectors: [V; N]) -> [V; N] {
    let mut out = vectors;
    for i in 0..N / 2 {
        (out[i], out[N / 2 + i]) = vectors[2 * i].deinterleave(vectors[2 * i + 1]);
    }
    out
}
