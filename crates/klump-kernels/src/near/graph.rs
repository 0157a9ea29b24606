//! The product of a graph's Laplacian with a block of vectors.

use fearless_simd::{f64x8, prelude::*};

use crate::Isa;
use crate::rows::WIDE;

/// The values of eight vectors at one node.
pub type Eight = [f64; WIDE];

/// For each node from `first`, writes the sum over its links of the weight times the difference
/// from the node at the other end. `offsets` says where the links of those nodes start, and each
/// node has `width` of `vectors`.
pub fn laplacian_product(
    isa: Isa,
    (offsets, links): (&[usize], &[(u32, f32)]),
    (vectors, width): (&[Eight], usize),
    first: usize,
    out: &mut [Eight],
) {
    dispatch!(isa, simd => for ((node, ends), out) in (first..).zip(offsets.windows(2)).zip(out.chunks_mut(width)) {
        for (part, out) in out.iter_mut().enumerate() {
            let own = f64x8::load_array_ref(simd, &vectors[node * width + part]);
            // Two sums, so that no addition waits for the one before.
            let (mut sum, mut other_sum) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
            for &(other, weight) in &links[ends[0]..ends[1]] {
                let gap = own - f64x8::load_array_ref(simd, &vectors[other as usize * width + part]);
                (sum, other_sum) = (other_sum, sum + gap * f64::from(weight));
            }
            (sum + other_sum).store_array(out);
        }
    });
}
