//! Cosine clustering as Euclidean clustering on the unit sphere.

use klump_kernels::{Rows, distances_to_own};

use super::check_cells;
use crate::base::parallel::{self, block_rows};
use crate::{Error, Metric, Result, Run};

/// The factor that gives each row unit length; zero for a row of zeros.
pub(crate) fn inverse_norms(rows: &Rows, run: &Run) -> Result<Vec<f64>> {
    let (isa, len) = (run.isa()?, block_rows(rows.n_rows()));
    let (origin, labels) = (vec![0.0; rows.n_cols()], vec![0; len]);
    let mut factors = vec![0.0; rows.n_rows()];
    parallel::map(run, rows.n_bytes() / 8, factors.chunks_mut(len), |block, factors| {
        distances_to_own(isa, rows, block * len, &origin, &labels, factors);
        for (row, factor) in (block * len..).zip(factors) {
            let is_zero = || rows.gather([row]).iter().all(|&value| value == 0.0);
            // A cell that is not finite is the better explanation.
            *factor = inverse_norm(*factor, row, is_zero)
                .or_else(|error| check_cells(rows).and(Err(error)))?;
        }
        Ok(())
    })?;
    Ok(factors)
}

/// The same for one row with this squared length, which may have overflowed or vanished.
#[inline]
pub(super) fn inverse_norm(square: f64, row: usize, is_zero: impl Fn() -> bool) -> Result<f64> {
    match square {
        1e-280..1e260 => Ok(square.sqrt().recip()),
        _ if is_zero() => Ok(0.0),
        _ => Err(Error::Data(format!(
            "the length of row {row} is outside the range 1e-140 to 1e130; rescale the data"
        ))),
    }
}

/// Scales a vector to unit length, unless it is zero or has that length already, and returns its
/// old length.
pub(crate) fn normalize(vector: &mut [f64]) -> f64 {
    let norm = vector.iter().map(|value| value * value).sum::<f64>().sqrt();
    if norm > 0.0 && (norm - 1.0).abs() > 1e-14 {
        vector.iter_mut().for_each(|value| *value /= norm);
    }
    norm
}

/// Under the cosine metric, scales each centre to unit length.
pub(crate) fn project(metric: Metric, centers: &mut [f64], n_cols: usize) {
    if metric == Metric::Cosine {
        for center in centers.chunks_mut(n_cols) {
            normalize(center);
        }
    }
}
