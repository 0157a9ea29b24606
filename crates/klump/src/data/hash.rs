//! The hash by which equal rows are found.

/// Mixes so well that unequal rows do not collide in practice.
pub(crate) fn hash(values: &[f64]) -> u64 {
    let mix = |state: u64, bits: u64| {
        let product = u128::from(state ^ bits ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    };
    // Adding zero turns -0.0 into 0.0. Four chains do not wait for each other.
    let bits = |value: f64| (value + 0.0).to_bits();
    let (quads, rest) = values.as_chunks::<4>();
    let chains = quads.iter().fold([1; 4], |s, q| std::array::from_fn(|i| mix(s[i], bits(q[i]))));
    chains.into_iter().chain(rest.iter().copied().map(bits)).fold(0, mix)
}
