//! The inverse of a Cholesky factor. The result is the same on every instruction set.

use crate::Isa;

/// A smaller pivot, as a share of its diagonal cell, is rounding.
const LEAST_PIVOT: f64 = 1e-14;

/// For a symmetric row-major matrix `A` of `side` rows, the lower triangular `W` with `W A Wᵀ = I`.
/// `None` unless `A` is clearly positive definite, or once `go_on` says no.
pub fn whitener(
    isa: Isa,
    matrix: &[f64],
    side: usize,
    go_on: &dyn Fn() -> bool,
) -> Option<Vec<f64>> {
    // Row by row, `A = UᵀU` and `Uᵀ W = I`. Both only subtract multiples of earlier rows.
    let (mut upper, mut inverse) = (matrix.to_vec(), vec![0.0; side * side]);
    dispatch!(isa, _simd => {
        for row in 0..side {
            let (earlier, own) = upper.split_at_mut(row * side);
            let (solved, unknown) = inverse.split_at_mut(row * side);
            let (own, unknown) = (&mut own[row..side], &mut unknown[..=row]);
            unknown[row] = 1.0;
            for (last, (earlier, solved)) in earlier.chunks(side).zip(solved.chunks(side)).enumerate() {
                subtract(own, earlier[row], &earlier[row..]);
                subtract(unknown, earlier[row], &solved[..=last]);
            }
            let is_clear = own[0] > (LEAST_PIVOT * matrix[row * side + row]).max(f64::MIN_POSITIVE);
            if !is_clear || row % 64 == 63 && !go_on() {
                return None;
            }
            let factor = own[0].sqrt().recip();
            for cells in [own, unknown] {
                cells.iter_mut().for_each(|cell| *cell *= factor);
            }
        }
        Some(())
    })?;
    Some(inverse)
}

#[inline(always)]
fn subtract(cells: &mut [f64], factor: f64, others: &[f64]) {
    for (cell, other) in cells.iter_mut().zip(others) {
        *cell -= factor * other;
    }
}
