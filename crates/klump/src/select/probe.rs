//! The rows on which partitions are judged, and the weights that they are drawn by.

use std::borrow::Cow;

use rand::RngExt;

use crate::base::Random;
use crate::metrics::Vectors;
use crate::sample::{Sample, stratified};
use crate::{Data, Error, Result, Run};

/// Random streams, far from those of a fit's starts. Each refit takes the next.
const STREAM: u64 = 1 << 40;
pub(super) const REFIT: u64 = STREAM + 1;

/// The data's weights, with none on rows that have no direction.
pub(super) fn without_void_rows<'a>(
    vectors: &impl Vectors,
    data: &Data<'a>,
) -> Result<Option<Cow<'a, [f64]>>> {
    let rows = 0..data.n_rows() as u32;
    if !rows.clone().any(|row| vectors.is_void(row)) {
        return Ok(data.weights.map(Cow::from));
    }
    let given = |row: u32| data.weights.map_or(1.0, |weights| weights[row as usize]);
    let weights: Vec<f64> =
        rows.map(|row| if vectors.is_void(row) { 0.0 } else { given(row) }).collect();
    match n_counted(data.n_rows(), Some(&weights)) {
        0 => Err(Error::no_direction()),
        _ => Ok(Some(weights.into())),
    }
}

/// The number of rows that have weight.
pub(super) fn n_counted(n_rows: usize, weights: Option<&[f64]>) -> usize {
    weights.map_or(n_rows, |weights| weights.iter().filter(|&&weight| weight > 0.0).count())
}

/// The weight of all rows.
pub(super) fn mass(n_rows: usize, weights: Option<&[f64]>) -> f64 {
    weights.map_or(n_rows as f64, |weights| weights.iter().sum())
}

/// The weights of a Bayesian bootstrap (Rubin, 1981), which unlike a subsample keeps every outlier.
pub(super) fn reweighted(n_rows: usize, weights: Option<&[f64]>, random: &mut Random) -> Vec<f64> {
    let given = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    (0..n_rows).map(|row| -given(row) * random.random_range(1e-9..1.0_f64).ln()).collect()
}

/// At most `size` rows that count alike, in random order so that any prefix is a fair sample.
/// Weighted rows are drawn by weight, and no more often than their effective number (Kish, 1965),
/// so that weights never pass for evidence.
pub(crate) fn draw(n_rows: usize, weights: Option<&[f64]>, size: usize, run: &Run) -> Vec<u32> {
    let mut random = run.random(STREAM);
    let mut rows: Vec<u32> = match weights {
        None => {
            let sample = Sample::among(n_rows, None, size.min(n_rows), &mut random);
            sample.sources().map(|row| row as u32).collect()
        }
        Some(weights) => {
            let total: f64 = weights.iter().sum();
            let effective = weights.iter().map(|w| (w / total).powi(2)).sum::<f64>().recip();
            let hits = stratified(weights, size.min(effective.round() as usize), &mut random).0;
            let repeat = |(row, hits): (usize, f64)| std::iter::repeat_n(row as u32, hits as usize);
            hits.into_iter().flat_map(repeat).collect()
        }
    };
    for at in 1..rows.len() {
        rows.swap(at, random.random_range(0..=at as u32) as usize);
    }
    rows
}
