//! The exponential and the logarithm of a vector, to a few units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::{f64x8, prelude::*};

/// From here up, the last bit of an `f64` is worth one.
pub(super) const WHOLE: f64 = (1_u64 << 52) as f64;
const BIAS: f64 = 1023.0;
/// Smaller powers are taken as zero, which keeps slow subnormal numbers out of the sums.
pub(super) const LEAST_EXPONENT: f64 = -690.0;
/// The leading bits of ln 2, whose multiples are exact, and the rest.
const LN_2_HIGH: f64 = 0.693_145_751_953_125;
const LN_2_LOW: f64 = 1.428_606_820_309_417_3e-6;

/// `1/0!, 1/1!, …`
const EXP_SERIES: [f64; 13] = {
    let (mut terms, mut n) = ([1.0; 13], 1);
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as f64;
        n += 1;
    }
    terms
};
/// `2/1, 2/3, 2/5, …`
const LN_SERIES: [f64; 10] = {
    let (mut terms, mut n) = ([0.0; 10], 0);
    while n < terms.len() {
        terms[n] = 2.0 / (2 * n + 1) as f64;
        n += 1;
    }
    terms
};

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(simd: S, x: f64x8<S>, terms: &[f64; N]) -> f64x8<S> {
    // Even and odd terms apart, which halves the chain of steps that wait for each other.
    let (square, mut sums) = (x * x, [f64x8::splat(simd, 0.0); 2]);
    for n in (0..N).rev() {
        let term = f64x8::splat(simd, terms[n]);
        sums[n % 2] = if n + 2 >= N { term } else { sums[n % 2].mul_add(square, term) };
    }
    sums[1].mul_add(x, sums[0])
}

/// `eˣ` for `x` from minus infinity to 700.
#[inline(always)]
pub(crate) fn exp<S: Simd>(simd: S, x: f64x8<S>) -> f64x8<S> {
    let clamped = x.max(LEAST_EXPONENT);
    let biased = clamped.mul_add(LOG2_E, WHOLE + BIAS);
    let doublings = biased - (WHOLE + BIAS);
    let rest = doublings.mul_add(-LN_2_LOW, doublings.mul_add(-LN_2_HIGH, clamped));
    let power = polynomial(simd, rest, &EXP_SERIES) * f64x8::from_bits(biased.to_bits() << 52);
    x.simd_gt(LEAST_EXPONENT).select(power, f64x8::splat(simd, 0.0))
}

/// `ln x` for finite `x`, taken as at least the smallest normal number.
#[inline(always)]
pub(super) fn ln<S: Simd>(simd: S, x: f64x8<S>) -> f64x8<S> {
    // The exponent is made to step at √½ instead of at 1, which centres the mantissa on 1.
    let (low, one) = (FRAC_1_SQRT_2.to_bits(), 1_f64.to_bits());
    let bits = x.max(f64::MIN_POSITIVE).to_bits() + (one - low);
    let exponent = f64x8::from_bits((bits >> 52) | WHOLE.to_bits()) - (WHOLE + BIAS);
    let mantissa = f64x8::<S>::from_bits((bits & ((1 << 52) - 1)) + low);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    exponent.mul_add(LN_2, ratio * polynomial(simd, ratio * ratio, &LN_SERIES))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;

    #[test]
    fn both_agree_with_the_standard_library() {
        for isa in Isa::available() {
            for x in (-6800..6800).map(|step| f64::from(step) * 0.100_3) {
                let (power, log) = dispatch!(isa, simd => {
                    let (x, power) = (f64x8::splat(simd, x), f64x8::splat(simd, x.exp()));
                    (exp(simd, x)[0], ln(simd, power)[0])
                });
                assert!((power / x.exp() - 1.0).abs() < 1e-15, "exp {x}");
                assert!((log - x.exp().ln()).abs() <= 1e-15 * x.abs(), "ln of exp {x}");
            }
        }
    }
}
