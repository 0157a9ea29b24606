//! The curve by which a distance in the map becomes a similarity.

/// The distances at which it is fitted, which reach to three times the spread.
const SAMPLES: usize = 300;
/// Enough for six digits at any `min_dist`.
const STEPS: usize = 40;

/// The `a` and `b` for which `1 / (1 + a d²ᵇ)` is closest, in squares, to a similarity that is one up
/// to `min_dist` and then falls by a factor of e with each `spread`.
pub(super) fn fit_curve(min_dist: f64, spread: f64) -> (f64, f64) {
    // Gauss-Newton steps on ln a and b, in units of the spread.
    let (mut log_a, mut b) = (0.0, 1.0);
    for _ in 0..STEPS {
        let [mut aa, mut ab, mut bb, mut by_a, mut by_b] = [0.0; 5];
        for distance in (1..SAMPLES).map(|at| 3.0 * at as f64 / (SAMPLES - 1) as f64) {
            let log_square = 2.0 * distance.ln();
            let value = 1.0 / (1.0 + (log_a + b * log_square).exp());
            let error = (min_dist / spread - distance).exp().min(1.0) - value;
            let slope_a = value * (value - 1.0);
            let slope_b = slope_a * log_square;
            (aa, ab, bb) = (aa + slope_a * slope_a, ab + slope_a * slope_b, bb + slope_b * slope_b);
            (by_a, by_b) = (by_a + slope_a * error, by_b + slope_b * error);
        }
        let determinant = aa * bb - ab * ab;
        log_a += 0.5 * (bb * by_a - ab * by_b) / determinant;
        b += 0.5 * (aa * by_b - ab * by_a) / determinant;
    }
    (log_a.exp() / spread.powf(2.0 * b), b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_general_solver_does() {
        // From SciPy's `curve_fit`.
        for (min_dist, spread, expected) in [
            (0.1, 1.0, (1.5769, 0.89506)),
            (0.0, 1.0, (1.9328, 0.79049)),
            (1.0, 1.0, (0.11498, 1.9292)),
            (0.5, 4.0, (0.11598, 0.92186)),
        ] {
            let (a, b) = fit_curve(min_dist, spread);
            assert!(
                (a / expected.0 - 1.0).abs() < 1e-3 && (b - expected.1).abs() < 1e-3,
                "{a} {b}"
            );
        }
    }
}
