//! The square matrix of costs between points, and the memory that it takes.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use klump_kernels::{Distance, ManhattanTargets};

use super::thresholds::MIRROR_CYCLES;
use crate::base::{Buffer, parallel};
use crate::data::Matrix;
use crate::metrics::{Dense, Sparse, Vectors};
use crate::{Data, Dissimilarity, Metric, Result, Run};

/// The rows of one task.
const STRIPE: usize = 96;

/// A large zeroed array.
pub(super) struct Array<T> {
    buffer: Buffer,
    words: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Array<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let words = len * size_of::<T>() / size_of::<i32>();
        Ok(Self { buffer: Buffer::zeroed(words)?, words, element: PhantomData })
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.buffer.words()[..self.words])
    }
}

impl<T: Pod> DerefMut for Array<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.buffer.words_mut()[..self.words])
    }
}

/// The cost between each two of `rows`, row-major. In `f32` it is given in a unit of its own, in
/// which nothing overflows.
pub(super) fn between<T: Pod + Distance + Sync>(
    data: &Data,
    rows: &[u32],
    measure: Dissimilarity,
    run: &Run,
) -> Result<Array<T>> {
    let isa = run.isa()?;
    if measure == Dissimilarity::Manhattan {
        let (dense, n_cols) = (data.dense("the Manhattan distance")?, data.n_cols());
        let gather = |rows: &[u32]| dense.gather(rows.iter().map(|&row| row as usize));
        let pack = |rows: &[u32]| ManhattanTargets::new(&gather(rows), n_cols);
        let distances = |rows: &[u32], targets: &ManhattanTargets, out: &mut [f64]| {
            targets.distances(isa, &gather(rows), out);
            Ok(())
        };
        let width = ((1 << 19) / n_cols).clamp(32, 512);
        return fill(rows, (pack, distances), (width, 2 + n_cols / 8), false, run);
    }
    match data.matrix {
        Matrix::Dense(dense) => {
            of_vectors(&Dense::new(dense, measure.metric(), run)?, rows, measure, run)
        }
        Matrix::Sparse(matrix) => {
            of_vectors(&Sparse::new(matrix, measure.metric())?, rows, measure, run)
        }
    }
}

/// The squared Euclidean distance between each two of `rows`.
pub(super) fn squared(data: &Data, rows: &[u32], run: &Run) -> Result<Array<f64>> {
    between(data, rows, Dissimilarity::SqEuclidean, run)
}

/// Under the cosine metric the costs are `2 − 2 cos`, which is twice the cosine distance.
fn of_vectors<T: Pod + Distance + Sync, V: Vectors>(
    vectors: &V,
    rows: &[u32],
    measure: Dissimilarity,
    run: &Run,
) -> Result<Array<T>> {
    let pack = |rows: &[u32]| vectors.rows_as_targets(rows);
    let distances = |rows: &[u32], targets: &V::Targets, out: &mut [f64]| {
        vectors.row_distances(rows, targets, out)
    };
    let squares = measure == Dissimilarity::SqEuclidean || measure.metric() == Metric::Cosine;
    fill(rows, (pack, distances), (vectors.max_targets(), vectors.pair_cycles()), squares, run)
}

/// Measures stripes of rows against `width` packed targets at a time.
fn fill<T: Pod + Distance + Sync, P: Send + Sync>(
    rows: &[u32],
    (pack, distances): (
        impl Fn(&[u32]) -> P + Sync,
        impl Fn(&[u32], &P, &mut [f64]) -> Result<()> + Sync,
    ),
    (width, pair_cycles): (usize, usize),
    squares: bool,
    run: &Run,
) -> Result<Array<T>> {
    let (n, mirrored) = (rows.len(), pair_cycles > MIRROR_CYCLES);
    let (width, cycles) =
        (if mirrored { width.min(2 * STRIPE) } else { width }, n * n * pair_cycles);
    let packed = parallel::map(run, cycles, rows.chunks(width), |_, rows| Ok(pack(rows)))?;
    let mut unit = 1.0;
    if size_of::<T>() < size_of::<f64>() {
        // No distance is above twice the farthest from the first row. That becomes about 1e30 as a
        // cost, which leaves the most room for small ones.
        let mut reaches = vec![0.0; n];
        for (targets, out) in packed.iter().zip(reaches.chunks_mut(width)) {
            distances(&rows[..1], targets, out)?;
        }
        let farthest = reaches.into_iter().fold(1e-200, f64::max);
        unit = 2_f64.powi(if squares { 50 } else { 100 } - farthest.log2() as i32);
    }
    let mut costs = Array::<T>::zeroed(n * n)?;
    let stripes = rows.chunks(STRIPE).zip(costs.chunks_mut(STRIPE * n));
    parallel::map(run, cycles, stripes, |stripe, (rows, out)| {
        let mut tile = vec![0.0; rows.len() * width.min(n)];
        let skipped = if mirrored { stripe * STRIPE / width } else { 0 };
        for (first, targets) in (0..n).step_by(width).zip(&packed).skip(skipped) {
            run.check()?;
            let len = width.min(n - first);
            distances(rows, targets, &mut tile[..rows.len() * len])?;
            for (out, tile) in out.chunks_mut(n).zip(tile.chunks(len)) {
                for (out, distance) in out[first..].iter_mut().zip(tile) {
                    let distance = distance * unit;
                    *out = T::narrow(if squares { distance * distance } else { distance });
                }
            }
        }
        Ok(())
    })?;
    if mirrored {
        mirror(&mut costs, n, run)?;
    }
    Ok(costs)
}

/// Copies the upper triangle to the lower.
fn mirror<T: Pod + Send + Sync>(cells: &mut [T], n: usize, run: &Run) -> Result<()> {
    const SIDE: usize = 16;
    let halves = cells.chunks_mut(n).enumerate().map(|(row, cells)| cells.split_at_mut(row));
    let (mut lower, upper): (Vec<&mut [T]>, Vec<&mut [T]>) = halves.unzip();
    parallel::map(run, n * n, lower.chunks_mut(4 * SIDE), |_, rows| {
        let longest = rows.last().map_or(0, |row| row.len());
        for first in (0..longest).step_by(SIDE) {
            for cells in rows.iter_mut() {
                let row = cells.len();
                for column in first..row.min(first + SIDE) {
                    cells[column] = upper[column][row - column];
                }
            }
        }
        Ok(())
    })
    .map(drop)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn mirrored_and_computed_costs_are_the_plain_squares() {
        let (run, n) = (Run::new(), 2 * STRIPE + 41);
        for (n_cols, is_mirrored) in [(3, false), (40, true)] {
            let mut random = run.random(0);
            let values = Vec::from_iter((0..n * n_cols).map(|_| random.random::<f64>()));
            let data = Data::new(&values, n_cols).unwrap();
            let vectors = Dense::new(data.dense("").unwrap(), Metric::Euclidean, &run).unwrap();
            assert_eq!(vectors.pair_cycles() > MIRROR_CYCLES, is_mirrored);
            let costs = squared(&data, &Vec::from_iter(0..n as u32), &run).unwrap();
            let row = |at: usize| &values[at * n_cols..][..n_cols];
            for (at, cost) in costs.iter().enumerate() {
                let plain: f64 =
                    row(at / n).iter().zip(row(at % n)).map(|(a, b)| (a - b).powi(2)).sum();
                assert!((cost - plain).abs() < 1e-9, "{n_cols}, {at}");
            }
        }
    }
}
