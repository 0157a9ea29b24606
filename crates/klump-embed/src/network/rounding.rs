//! Rows of numbers as bytes, whose products run about four times as fast.
//!
//! A few of a transformer's dimensions are far larger than the rest, and would leave those few
//! steps of a byte. Both factors of a product are therefore first turned by a Hadamard matrix,
//! which spreads each value over many and keeps the product (Ashkboos et al., *QuaRot*, 2024).

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

/// The values that are turned together. The turn makes a product this many times as large.
pub(super) const BLOCK: usize = 128;
/// The byte that stands for zero.
pub(super) const ZERO: u8 = 128;
const LANES: usize = 16;
const VECTORS: usize = BLOCK / LANES;

/// Rows that were turned and rounded, each with a scale of its own.
#[derive(Default)]
pub(super) struct Rounded {
    /// Row-major, with each row filled up to whole blocks.
    pub bytes: Vec<u8>,
    /// What a step of each row's bytes is worth.
    pub steps: Vec<f32>,
    turned: Vec<f32>,
}

impl Rounded {
    /// Takes row-major `values`, and rounds each row to `limit` steps on either side of [`ZERO`].
    pub fn fill(&mut self, values: &[f32], width: usize, limit: f32) {
        /// Beside this, a whole number is the low bits.
        const WHOLE: f32 = (3 << 22) as f32;
        let (padded, n_rows) = (width.next_multiple_of(BLOCK), values.len() / width);
        self.bytes.resize(n_rows * padded, ZERO);
        self.steps.resize(n_rows, 0.0);
        self.turned.resize(padded, 0.0);
        let rows = values.chunks(width).zip(self.bytes.chunks_mut(padded)).zip(&mut self.steps);
        dispatch!(Level::new(), simd => for ((row, bytes), step) in rows {
            let largest = turn(simd, row, &mut self.turned).max(1e-30);
            let factor = limit / largest;
            for (byte, value) in bytes.iter_mut().zip(&self.turned) {
                *byte = (value * factor + (WHOLE + f32::from(ZERO))).to_bits() as u8;
            }
            *step = largest / limit;
        });
    }
}

/// Writes the Walsh-Hadamard transform of each block of `row`, and returns the largest magnitude.
#[inline(always)]
fn turn<S: Simd>(simd: S, row: &[f32], out: &mut [f32]) -> f32 {
    let mut largest = f32x16::splat(simd, 0.0);
    for (block, out) in row.chunks(BLOCK).zip(out.as_chunks_mut::<BLOCK>().0) {
        let mut vectors = [largest; VECTORS];
        let whole = block.first_chunk::<BLOCK>().unwrap_or_else(|| {
            out.fill(0.0);
            out[..block.len()].copy_from_slice(block);
            out
        });
        for (vector, values) in vectors.iter_mut().zip(whole.as_chunks().0) {
            *vector = f32x16::load_array_ref(simd, values);
        }
        // Every round is the same (Pease, 1968): sums of neighbours, then their differences.
        for _ in 0..BLOCK.ilog2() {
            let before = vectors;
            for pair in 0..VECTORS / 2 {
                let (even, odd) = before[2 * pair].deinterleave(before[2 * pair + 1]);
                (vectors[pair], vectors[VECTORS / 2 + pair]) = (even + odd, even - odd);
            }
        }
        for (vector, out) in vectors.into_iter().zip(out.as_chunks_mut().0) {
            largest = largest.max(vector.abs());
            vector.store_array(out);
        }
    }
    largest.reduce_max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_within_half_a_step_of_the_product_with_a_hadamard_matrix() {
        let width = BLOCK + 37;
        let values: Vec<f32> = (0..3 * width).map(|at| (at * at % 101) as f32 - 40.0).collect();
        let mut rounded = Rounded::default();
        rounded.fill(&values, width, 63.0);
        let rows = values.chunks(width).zip(rounded.bytes.chunks(2 * BLOCK));
        for ((row, bytes), step) in rows.zip(rounded.steps) {
            assert_eq!(bytes.iter().map(|byte| byte.abs_diff(ZERO)).max(), Some(63));
            for (at, &byte) in bytes.iter().enumerate() {
                let block = row.chunks(BLOCK).nth(at / BLOCK).unwrap().iter().enumerate();
                let sign = |from: usize| 1.0 - 2.0 * ((from & at).count_ones() % 2) as f32;
                let exact: f32 = block.map(|(from, value)| sign(from) * value).sum();
                assert!((f32::from(byte) - f32::from(ZERO) - exact / step).abs() < 0.501);
            }
        }
    }
}
