//! Labels from a spectral embedding, by turning it until each cluster lies along an axis.

use crate::data::sphere::normalize;
use crate::linalg::{cross_product, product, symmetric_eigen};
use crate::{Result, Run};

const MAX_STEPS: usize = 30;

/// The axes pass as near as they can to the rows that a pivoted QR decomposition picks (Damle,
/// Minden and Ying, 2019).
pub(super) fn by_pivots(embedding: &[f64], width: usize, run: &Run) -> Result<Vec<u32>> {
    let (mut residues, mut pivots) = (embedding.to_vec(), Vec::new());
    for _ in 0..width {
        run.check()?;
        let longest = residues
            .chunks(width)
            .map(|row| dot(row, row))
            .enumerate()
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let place = longest.map_or(0, |(row, _)| row * width);
        pivots.extend(&embedding[place..][..width]);
        let mut axis = residues[place..][..width].to_vec();
        normalize(&mut axis);
        for row in residues.chunks_mut(width) {
            let along = dot(row, &axis);
            row.iter_mut().zip(&axis).for_each(|(cell, axis)| *cell -= along * axis);
        }
    }
    nearest_axes(embedding, &pivots, width, run)
}

/// From there, the axes and the labels of the rows at unit length are fitted in turn (Yu and Shi, 2003).
pub(super) fn by_turns(mut embedding: Vec<f64>, width: usize, run: &Run) -> Result<Vec<u32>> {
    let mut labels = by_pivots(&embedding, width, run)?;
    embedding.chunks_mut(width).for_each(|row| _ = normalize(row));
    for _ in 0..MAX_STEPS {
        let mut sums = vec![0.0; width * width];
        for (row, &label) in embedding.chunks(width).zip(&labels) {
            sums[label as usize * width..].iter_mut().zip(row).for_each(|(sum, cell)| *sum += cell);
        }
        let next = nearest_axes(&embedding, &sums, width, run)?;
        if std::mem::replace(&mut labels, next) == labels {
            break;
        }
    }
    Ok(labels)
}

/// Each row's nearest of the orthonormal axes that lie nearest to the rows of `guides`.
fn nearest_axes(embedding: &[f64], guides: &[f64], width: usize, run: &Run) -> Result<Vec<u32>> {
    // The polar factor of G is G (GᵀG)^(−1/2).
    let (values, vectors) = symmetric_eigen(cross_product(guides, guides, width), width, run)?;
    let scale = |at: usize| values[at / width].max(1e-14 * values[width - 1]).sqrt().recip();
    let scaled = Vec::from_iter(vectors.iter().enumerate().map(|(at, cell)| cell * scale(at)));
    let axes = product(guides, &cross_product(&vectors, &scaled, width), width);
    let nearest = |row: &[f64]| {
        let along = (0..).zip(axes.chunks(width)).map(|(label, axis)| (label, dot(row, axis)));
        along.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(label, _)| label)
    };
    Ok(embedding.chunks(width).map(nearest).collect())
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
