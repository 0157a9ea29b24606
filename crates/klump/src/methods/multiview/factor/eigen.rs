//! The eigenvectors of a symmetric matrix, by Householder's reflections and the QR algorithm with
//! Wilkinson's shift. A library's routine could not be interrupted, and wide views take it long.

use super::Matrix;
use crate::result::numbering::reorder_rows;
use crate::{Result, Run};

/// The eigenvalues in ascending order, and their unit vectors as rows.
pub(super) fn eigenvectors(matrix: Matrix, run: &Run) -> Result<(Vec<f64>, Matrix)> {
    let side = matrix.n_cols;
    let negligible =
        f64::EPSILON * matrix.cells.iter().fold(0.0, |most, cell| cell.abs().max(most));
    let mut bands = Bands::of(matrix, negligible, run)?;
    for last in (1..side).rev() {
        // Two or three sweeps split off one value.
        for _ in 0..60 {
            let linked = bands.beside[..last].iter().rev().take_while(|b| b.abs() > negligible);
            match linked.count() {
                0 => break,
                links => bands.sweep(last - links, last),
            }
        }
        run.check()?;
    }
    let Bands { diagonal, basis, .. } = bands;
    let mut order: Vec<usize> = (0..side).collect();
    order.sort_by(|&a, &b| diagonal[a].total_cmp(&diagonal[b]));
    Ok((
        reorder_rows(&diagonal, &order),
        Matrix { cells: reorder_rows(&basis.cells, &order), n_cols: side },
    ))
}

/// A matrix in a basis in which it is tridiagonal.
struct Bands {
    diagonal: Vec<f64>,
    beside: Vec<f64>,
    /// One vector to a row.
    basis: Matrix,
}

impl Bands {
    fn of(mut matrix: Matrix, negligible: f64, run: &Run) -> Result<Self> {
        let side = matrix.n_cols;
        let mut basis = Matrix::from_fn(side, side, |row, col| f64::from(row == col));
        let mut beside = vec![0.0; side - 1];
        for rest in 1..side {
            run.check()?;
            // The mirror that turns the rest of this row into a single cell.
            let mut normal = matrix.row(rest - 1)[rest..].to_vec();
            let length = dot(&normal, &normal).sqrt().copysign(normal[0]);
            if length.abs() <= negligible {
                continue;
            }
            beside[rest - 1] = -length;
            normal[0] += length;
            let to_root_two = (length * normal[0]).sqrt().recip();
            normal.iter_mut().for_each(|cell| *cell *= to_root_two);

            let mut image: Vec<f64> =
                matrix.rows().skip(rest).map(|row| dot(&row[rest..], &normal)).collect();
            let overlap = dot(&image, &normal);
            add(&mut image, -overlap / 2.0, &normal);
            for (at, row) in matrix.cells.chunks_mut(side).skip(rest).enumerate() {
                add(&mut row[rest..], -normal[at], &image);
                add(&mut row[rest..], -image[at], &normal);
            }
            let mut mixed = vec![0.0; side];
            basis.rows().skip(rest).zip(&normal).for_each(|(row, &by)| add(&mut mixed, by, row));
            let rows = basis.cells.chunks_mut(side).skip(rest);
            rows.zip(&normal).for_each(|(row, by)| add(row, -by, &mixed));
        }
        Ok(Self {
            diagonal: matrix.cells.iter().step_by(side + 1).copied().collect(),
            beside,
            basis,
        })
    }

    /// One implicit QR step on a block that no zero divides.
    fn sweep(&mut self, first: usize, last: usize) {
        let Self { diagonal, beside, basis } = self;
        let (half, link) = ((diagonal[last - 1] - diagonal[last]) / 2.0, beside[last - 1]);
        let shift = diagonal[last] - link * link / (half + half.hypot(link).copysign(half));
        let (mut kept, mut bulge) = (diagonal[first] - shift, beside[first]);
        for at in first..last {
            let length = kept.hypot(bulge);
            let (cos, sin) =
                if length > 0.0 { (kept / length, bulge / length) } else { (1.0, 0.0) };
            if at > first {
                beside[at - 1] = length;
            }
            let (gap, link) = (diagonal[at + 1] - diagonal[at], beside[at]);
            let moved = sin * (sin * gap + 2.0 * cos * link);
            diagonal[at] += moved;
            diagonal[at + 1] -= moved;
            beside[at] = cos * sin * gap + (cos * cos - sin * sin) * link;
            if at + 1 < last {
                (kept, bulge) = (beside[at], sin * beside[at + 1]);
                beside[at + 1] *= cos;
            }
            let (upper, lower) = basis.cells[at * basis.n_cols..].split_at_mut(basis.n_cols);
            for (a, b) in upper.iter_mut().zip(lower) {
                (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
            }
        }
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

pub(super) fn add(cells: &mut [f64], factor: f64, others: &[f64]) {
    cells.iter_mut().zip(others).for_each(|(cell, other)| *cell += factor * other);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vectors_are_orthonormal_and_rebuild_the_matrix() {
        let run = Run::new();
        for (side, rank) in [(1, 1), (2, 2), (3, 0), (7, 2), (40, 40), (40, 9)] {
            let wave = |row, col| ((row * row * 7 + col * col * col * 3 + row * col) as f64).sin();
            let factor =
                Matrix::from_fn(rank + 1, side, |row, col| f64::from(row < rank) * wave(row, col));
            let matrix = factor.cross(&factor, None, &run).unwrap();
            let (values, vectors) = eigenvectors(matrix.clone(), &run).unwrap();
            assert!(values.is_sorted());
            let rebuilt = vectors.cross(&vectors, Some(&values), &run).unwrap();
            let identity = vectors.cross(&vectors, None, &run).unwrap();
            for at in 0..side * side {
                assert!((rebuilt.cells[at] - matrix.cells[at]).abs() < 1e-11);
                assert!((identity.cells[at] - f64::from(at % (side + 1) == 0)).abs() < 1e-13);
            }
        }
    }
}
