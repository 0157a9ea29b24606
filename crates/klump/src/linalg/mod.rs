//! Decompositions of matrices. This is the only module that uses `nalgebra`.
//!
//! Matrices are row-major slices, in and out. `nalgebra` stores columns, so it sees each one
//! transposed. It starts no threads, and so the number of cores cannot change a result.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use nalgebra::{DMatrix, DMatrixView};

use crate::{Error, Result, Run};

/// Up to this side an eigendecomposition takes milliseconds, and needs no thread of its own.
const QUICK_SIDE: usize = 128;
/// The side of a block in [`whitener`]. Larger ones make the products faster, but leave more to the
/// library's Cholesky routine, which is not blocked.
const BLOCK: usize = 32;
/// A smaller pivot, as a share of its diagonal cell, is rounding.
const LEAST_PIVOT: f64 = 1e-14;
/// Each step multiplies a principal component's error by the ratio of the next variance to its own.
/// Where that is near one, the next component serves as well.
const POWER_STEPS: usize = 24;

/// The eigenvalues of a symmetric matrix in ascending order, and their unit vectors as rows.
pub(crate) fn symmetric_eigen(
    cells: Vec<f64>,
    side: usize,
    run: &Run,
) -> Result<(Vec<f64>, Vec<f64>)> {
    // Two or three sweeps split off a value, so the limit only rules out an endless loop.
    let solve = move || DMatrix::from_vec(side, side, cells).try_symmetric_eigen(1e-16, 60 * side);
    let eigen = if side <= QUICK_SIDE { solve() } else { interruptibly(solve, run)? };
    let eigen = eigen.ok_or_else(|| Error::Data("the eigenvalues did not converge".into()))?;
    let mut order = Vec::from_iter(0..side);
    order.sort_by(|&a, &b| eigen.eigenvalues[a].total_cmp(&eigen.eigenvalues[b]));
    let values = order.iter().map(|&at| eigen.eigenvalues[at]).collect();
    Ok((values, eigen.eigenvectors.select_columns(&order).data.into()))
}

/// Waits for a call that cannot be stopped. If the run is cancelled, the call is left to finish on
/// its own thread, and its result is dropped.
fn interruptibly<T: Send + 'static>(
    call: impl FnOnce() -> T + Send + 'static,
    run: &Run,
) -> Result<T> {
    run.check()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new()
        .spawn(move || drop(sender.send(call())))
        .map_err(|error| Error::Resources(format!("cannot start a thread: {error}")))?;
    loop {
        match receiver.recv_timeout(Duration::from_millis(20)) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => run.check()?,
            Err(RecvTimeoutError::Disconnected) => panic!("a decomposition panicked"),
        }
    }
}

/// For a symmetric matrix `A`, the inverse `W` of its Cholesky factor `L`, so that `W A Wᵀ = I`. It
/// is lower triangular. `None` unless `A` is clearly positive definite.
///
/// The library factorises the blocks on the diagonal. The rest is matrix products, which use the
/// processor's widest instructions, and between which the run can be cancelled.
pub(crate) fn whitener(cells: &[f64], side: usize, run: &Run) -> Result<Option<Vec<f64>>> {
    let matrix = DMatrixView::from_slice(cells, side, side);
    // Wᵀ, a block of columns at a time.
    let mut upper = DMatrix::zeros(side, side);
    for first in (0..side).step_by(BLOCK) {
        run.check()?;
        let len = BLOCK.min(side - first);
        // The Schur complement of the earlier columns, and the block's regression on them.
        let mut schur = matrix.view((first, first), (len, len)).into_owned();
        let mut regression = DMatrix::zeros(first, len);
        for end in (BLOCK..=first).step_by(BLOCK) {
            let earlier = upper.view((0, end - BLOCK), (end, BLOCK));
            let factor = matrix.view((first, 0), (len, end)) * earlier;
            let transposed = factor.transpose();
            schur.gemm(-1.0, &factor, &transposed, 1.0);
            regression.rows_mut(0, end).gemm(1.0, &earlier, &transposed, 1.0);
        }
        let Some(factor) = schur.cholesky().map(|found| found.unpack()) else { return Ok(None) };
        let least = |at| (LEAST_PIVOT * matrix[(first + at, first + at)]).max(f64::MIN_POSITIVE);
        if !(0..len).all(|at| factor[(at, at)].powi(2) > least(at)) {
            return Ok(None);
        }
        let inverse = factor.solve_lower_triangular_unchecked(&DMatrix::identity(len, len));
        let own = inverse.transpose();
        upper.view_mut((0, first), (first, len)).gemm(-1.0, &regression, &own, 0.0);
        upper.view_mut((first, first), (len, len)).copy_from(&own);
    }
    Ok(Some(upper.data.into()))
}

/// `AB`, where `B` is square with this side.
pub(crate) fn product(a: &[f64], b: &[f64], side: usize) -> Vec<f64> {
    let view = |cells| DMatrixView::from_slice(cells, side, <[f64]>::len(cells) / side);
    (view(b) * view(a)).data.into()
}

/// `AᵀB`, where both have this width.
pub(crate) fn cross_product(a: &[f64], b: &[f64], width: usize) -> Vec<f64> {
    let n_rows = a.len() / width;
    let transposed = DMatrixView::from_slice_with_strides(a, n_rows, width, width, 1);
    (DMatrixView::from_slice(b, width, n_rows) * transposed).data.into()
}

/// `WᵀW`: the inverse of the matrix whose [`whitener`] is `W`.
pub(crate) fn inverse_from(whitener: &[f64], side: usize, run: &Run) -> Result<Vec<f64>> {
    let upper = DMatrixView::from_slice(whitener, side, side);
    let mut inverse = DMatrix::zeros(side, side);
    for first in (0..side).step_by(BLOCK) {
        run.check()?;
        let end = side.min(first + BLOCK);
        let band = upper.view((0, first), (end, end - first));
        inverse.view_mut((0, 0), (end, end)).gemm(1.0, &band, &band.transpose(), 1.0);
    }
    Ok(inverse.data.into())
}

/// The first `count` principal components: the variance along each, and its unit direction, whose
/// largest item is positive. A direction without variance is all zeros. `row` gives the columns and
/// values of a row, and may leave out zeros.
///
/// It uses orthogonal iteration (Golub and Van Loan, 2013, section 8.2.4), which never forms the
/// covariance matrix, and so suits any number of columns.
#[doc(hidden)]
pub fn principal_components<Cells: Iterator<Item = (usize, f64)>>(
    (n_rows, n_cols): (usize, usize),
    row: impl Fn(usize) -> Cells,
    count: usize,
) -> Vec<(f64, Vec<f64>)> {
    let (weight, mut mean) = ((n_rows as f64).recip(), vec![0.0; n_cols]);
    (0..n_rows).flat_map(&row).for_each(|(column, value)| mean[column] += weight * value);
    // Adds the covariance matrix times a direction to `product`, and returns the variance along it.
    let multiply = |direction: &[f64], product: &mut [f64]| {
        let offset: f64 = mean.iter().zip(direction).map(|(mean, item)| mean * item).sum();
        let (mut total, mut variance) = (0.0, 0.0);
        for at in 0..n_rows {
            let score = row(at).map(|(column, x)| x * direction[column]).sum::<f64>() - offset;
            row(at).for_each(|(column, x)| product[column] += weight * score * x);
            (total, variance) = (total + weight * score, variance + weight * score * score);
        }
        product.iter_mut().zip(&mean).for_each(|(item, mean)| *item -= total * mean);
        variance
    };
    orthogonal_iteration(n_cols, count.min(n_cols), &multiply)
}

fn orthogonal_iteration(
    side: usize,
    count: usize,
    multiply: &dyn Fn(&[f64], &mut [f64]) -> f64,
) -> Vec<(f64, Vec<f64>)> {
    // A start that no order of the columns is likely to cancel.
    let mut products =
        DMatrix::from_fn(side, count, |at, axis| ((at * count + axis + 1) as f64).powi(2).sin());
    let mut components = Vec::new();
    for _ in 0..POWER_STEPS {
        let directions = std::mem::replace(&mut products, DMatrix::zeros(side, count)).qr().q();
        let columns = directions.as_slice().chunks(side.max(1));
        components.clear();
        for (direction, product) in columns.zip(products.as_mut_slice().chunks_mut(side.max(1))) {
            let variance = multiply(direction, product);
            let sign = if variance > 0.0 { largest(direction).signum() } else { 0.0 };
            components.push((variance, direction.iter().map(|item| sign * item).collect()));
            // The QR decomposition squares the items, which could overflow.
            let scale = largest(product).abs().max(f64::MIN_POSITIVE);
            product.iter_mut().for_each(|item| *item /= scale);
        }
    }
    components
}

/// The item that is farthest from zero.
fn largest(items: &[f64]) -> f64 {
    items.iter().fold(0.0, |a: f64, &b| if b.abs() > a.abs() { b } else { a })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use rand::RngExt;

    use super::*;

    /// A symmetric matrix of this rank, without negative eigenvalues.
    fn gram(side: usize, rank: usize) -> DMatrix<f64> {
        let mut random = Run::new().random(side as u64);
        let factor = DMatrix::from_fn(side, rank, |_, _| random.random_range(-1.0..1.0));
        &factor * factor.transpose()
    }

    #[test]
    fn eigenvectors_are_orthonormal_and_rebuild_the_matrix() {
        let wide = QUICK_SIDE + 1;
        for (side, rank) in [(1, 1), (2, 2), (3, 0), (7, 2), (40, 40), (40, 9), (wide, 3)] {
            let matrix = gram(side, rank);
            let (values, vectors) =
                symmetric_eigen(matrix.as_slice().to_vec(), side, &Run::new()).unwrap();
            assert!(values.is_sorted());
            let vectors = DMatrix::from_row_slice(side, side, &vectors);
            let rebuilt = vectors.transpose() * DMatrix::from_diagonal(&values.into()) * &vectors;
            assert!((rebuilt - matrix).amax() < 1e-11, "{side}, {rank}");
            assert!((&vectors * vectors.transpose()).is_identity(1e-13));
        }
    }

    #[test]
    fn a_cancelled_run_does_not_wait_for_the_call() {
        let (flag, (release, held)) = (Arc::new(AtomicBool::new(false)), mpsc::channel::<()>());
        let run = Run::new().with_cancel(flag.clone());
        let call = move || (flag.store(true, Relaxed), held.recv());
        assert!(matches!(interruptibly(call, &run), Err(Error::Cancelled)));
        drop(release);
    }

    #[test]
    fn a_whitener_whitens_and_inverts_on_either_side_of_a_block() {
        let run = Run::new();
        for side in [1, 2, BLOCK, BLOCK + 1, 3 * BLOCK + 7] {
            for (rank, ridge, tolerance) in [(2 * side, 0.0, 1e-11), (side / 2, 1e-9, 1e-3)] {
                let matrix = gram(side, rank) + DMatrix::identity(side, side) * ridge;
                let cells = whitener(matrix.as_slice(), side, &run).unwrap().unwrap();
                let lower = DMatrix::from_row_slice(side, side, &cells);
                assert_eq!(lower, lower.lower_triangle());
                assert!((&lower * &matrix * lower.transpose()).is_identity(tolerance), "{side}");
                let inverse =
                    DMatrix::from_vec(side, side, inverse_from(&cells, side, &run).unwrap());
                assert!((inverse * matrix).is_identity(tolerance), "{side}");
            }
        }
    }

    #[test]
    fn a_pivot_that_is_only_rounding_gives_no_whitener() {
        let exists = |last| whitener(&[1.0, 1.0, 1.0, last], 2, &Run::new()).unwrap().is_some();
        assert!(exists(1.0 + 2.0 * LEAST_PIVOT));
        assert!(![1.0 + LEAST_PIVOT / 2.0, 1.0, -1.0, f64::NAN].into_iter().any(exists));
    }

    #[test]
    fn principal_components_are_the_eigenvectors_of_the_covariance_in_any_unit() {
        let mut random = Run::new().random(0);
        let mut draw = |_, column| random.random_range(-1.0..1.0) * 0.5_f64.powi(column as i32);
        let rows = DMatrix::from_fn(200, 5, &mut draw) * gram(5, 5).qr().q();
        let centered = DMatrix::from_fn(200, 5, |row, at| rows[(row, at)] - rows.column(at).mean());
        let covariance = centered.transpose() * centered / 200.0;
        let (values, vectors) = symmetric_eigen(covariance.data.into(), 5, &Run::new()).unwrap();
        for unit in [1.0, 1e-100, 1e120] {
            let rows = &rows;
            let row = |row| (0..5).map(move |at| (at, (rows[(row, at)] + 100.0) * unit));
            for ((variance, direction), at) in
                principal_components((200, 5), row, 2).iter().zip([4, 3])
            {
                let cosine: f64 =
                    direction.iter().zip(&vectors[5 * at..]).map(|(a, b)| a * b).sum();
                assert!((variance / (unit * unit) - values[at]).abs() < 1e-9);
                assert!((cosine.abs() - 1.0).abs() < 1e-9 && largest(direction) > 0.0);
            }
        }
        let empty = |_| std::iter::empty();
        assert_eq!(principal_components((3, 2), empty, 1), [(0.0, vec![0.0; 2])]);
        assert_eq!(principal_components((3, 0), empty, 1), []);
    }
}
