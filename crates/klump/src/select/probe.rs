//! The probe: a sample of rows that count alike, on which partitions are tested.

use std::borrow::Cow;

use crate::metrics::Vectors;
use crate::sample::shuffled;
use crate::{Data, Error, Result, Run};

/// Random streams, far from those of a fit's starts. Each refit takes the next.
const STREAM: u64 = 1 << 40;
pub(super) const REFIT: u64 = STREAM + 1;

/// The data's weights, with none on rows that have no direction.
pub(super) fn without_zero_rows<'a>(
    vectors: &impl Vectors,
    data: &Data<'a>,
) -> Result<Option<Cow<'a, [f64]>>> {
    let rows = 0..data.n_rows() as u32;
    if !rows.clone().any(|row| vectors.lacks_direction(row)) {
        return Ok(data.weights.map(Cow::from));
    }
    let given = |row: u32| data.weights.map_or(1.0, |weights| weights[row as usize]);
    let weights: Vec<f64> =
        rows.map(|row| if vectors.lacks_direction(row) { 0.0 } else { given(row) }).collect();
    match weights.iter().any(|&weight| weight > 0.0) {
        true => Ok(Some(weights.into())),
        false => Err(Error::no_direction()),
    }
}

/// At most `size` rows, in random order. They depend on the seed alone.
pub(crate) fn draw(n_rows: usize, weights: Option<&[f64]>, size: usize, run: &Run) -> Vec<u32> {
    shuffled(n_rows, weights, size, &mut run.random(STREAM))
}
