//! Rounds rows to small integers, and bounds how far each moved.

use fearless_simd::{f32x16, i32x16, prelude::*};

use crate::lanes::{LANES, Line, fold_tree, sum_each};
use crate::pack::HEADER;

/// The error of a row too large for `f32`, or not finite. It rules out no centre.
pub(crate) const UNBOUNDED_ERROR: f32 = 1e30;
const MAX_SQUARED_NORM: f32 = 1e30;
/// Keeps the product of two steps above underflow.
const MIN_STEP: f32 = 1e-18;
/// Two rows of this length in steps have a dot product that fits 32 bits.
const I16_NORM: f32 = 32_000.0;
/// The batches of sixteen rows in a strip. Each stage is a long chain of dependent operations, so
/// it runs over several batches, which overlap, before the next begins.
pub(crate) const MAX_BATCHES: usize = 4;

/// Rows in frame units, to be rounded into their places in a block.
#[derive(Clone, Copy)]
pub(crate) struct Strip<'a> {
    /// `width` lines for each pick, padded with zeros.
    pub framed: &'a [Line],
    pub width: usize,
    pub picks: &'a [i32],
    pub stride: usize,
    pub n_cols: usize,
    /// The largest magnitude of an 8-bit value, and the bias to add to it.
    pub bytes: (f32, i32),
}

impl Strip<'_> {
    /// Returns whether every row is finite and within reach of the frame.
    #[inline(always)]
    pub fn round<S: Simd, const BYTES: bool>(&self, simd: S, out: &mut [i32]) -> bool {
        let zero = f32x16::splat(simd, 0.0);
        // Covers the rounding of an `f32` sum over the columns.
        let inflation = 1.001 + self.n_cols as f32 * f32::EPSILON;
        let batches = || self.picks.chunks(LANES).zip(self.framed.chunks(LANES * self.width));

        let mut scales = [(zero, zero, zero); MAX_BATCHES];
        for ((picks, framed), scale) in batches().zip(&mut scales) {
            let (squared_norm, peak) = self.measure(simd, &framed[..picks.len() * self.width]);
            let norm = squared_norm.sqrt();
            let step = if BYTES { peak / self.bytes.0 } else { norm * (inflation / I16_NORM) };
            let step = step.max(MIN_STEP);
            *scale = (norm, step, f32x16::splat(simd, 1.0) / step);
        }

        let (mut headers, mut all_in_range) = ([[[0.0; LANES]; HEADER]; MAX_BATCHES], true);
        for (((picks, framed), &(norm, step, inverse)), header) in
            batches().zip(&scales).zip(&mut headers)
        {
            let (squared_steps, residue) =
                self.write::<S, BYTES>(simd, picks, framed, &inverse, out);
            let squared_norm = squared_steps.to_float::<f32x16<S>>() * step * step;
            let error = (residue.sqrt() * step + norm * (4.0 * f32::EPSILON)) * inflation;
            let in_range = norm.simd_lt(MAX_SQUARED_NORM.sqrt());
            all_in_range &= in_range.all_true();
            let error = in_range.select(error, f32x16::splat(simd, UNBOUNDED_ERROR));
            *header = [*in_range.select(step, zero), *in_range.select(squared_norm, zero), *error];
        }

        // Last, since the words of one row spill over the header of the next.
        for (picks, header) in self.picks.chunks(LANES).zip(&headers) {
            for (lane, &pick) in picks.iter().enumerate().take(LANES) {
                let fields = [0, 1, 2].map(|field| header[field][lane].to_bits() as i32);
                out[pick as usize * self.stride..][..HEADER].copy_from_slice(&fields);
            }
        }
        all_in_range
    }

    /// The squared length and the largest magnitude of each row.
    #[inline(always)]
    fn measure<S: Simd>(&self, simd: S, framed: &[Line]) -> (f32x16<S>, f32x16<S>) {
        let zero = f32x16::splat(simd, 0.0);
        let (mut squares, mut peaks) = ([zero; LANES], [zero; LANES]);
        for lane in 0..LANES {
            let (mut square, mut peak) = (zero, zero);
            for values in framed.get(lane * self.width..(lane + 1) * self.width).unwrap_or(&[]) {
                let values = values.floats(simd);
                square = values.mul_add(values, square);
                peak = peak.max(values.abs());
            }
            (squares[lane], peaks[lane]) = (square, peak);
        }
        (sum_each(&squares), max_each(&peaks))
    }

    /// Writes the integers. Returns for each row their sum of squares, and that of what was lost.
    #[inline(always)]
    fn write<S: Simd, const BYTES: bool>(
        &self,
        simd: S,
        picks: &[i32],
        framed: &[Line],
        inverse_steps: &[f32; LANES],
        out: &mut [i32],
    ) -> (i32x16<S>, f32x16<S>) {
        let mut norms = [i32x16::splat(simd, 0); LANES];
        let mut residues = [f32x16::splat(simd, 0.0); LANES];
        for lane in 0..LANES {
            let (mut norm, mut residue) = (i32x16::splat(simd, 0), f32x16::splat(simd, 0.0));
            if let Some(&pick) = picks.get(lane) {
                let words = &mut out[pick as usize * self.stride + HEADER..];
                for (chunk, values) in framed[lane * self.width..][..self.width].iter().enumerate()
                {
                    let steps = values.floats(simd) * inverse_steps[lane];
                    let rounded = steps.round_ties_even();
                    residue = (steps - rounded).mul_add(steps - rounded, residue);
                    let ints: i32x16<S> = rounded.to_int();
                    norm += ints * ints;
                    if BYTES {
                        let narrow = (ints + self.bytes.1).to_array().map(|value| value as u8);
                        words[chunk * 4..][..4]
                            .copy_from_slice(&bytemuck::cast::<_, [i32; 4]>(narrow));
                    } else {
                        let narrow = ints.to_array().map(|value| value as i16);
                        words[chunk * 8..][..8]
                            .copy_from_slice(&bytemuck::cast::<_, [i32; 8]>(narrow));
                    }
                }
            }
            (norms[lane], residues[lane]) = (norm, residue);
        }
        (sum_each(&norms), sum_each(&residues))
    }
}

#[inline(always)]
fn max_each<S: Simd>(vectors: &[f32x16<S>; LANES]) -> f32x16<S> {
    fold_tree(
        vectors,
        #[inline(always)]
        |a, b| {
            let (even, odd) = a.deinterleave(b);
            even.max(odd)
        },
    )
}
