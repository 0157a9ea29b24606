//! Tells clumped rows from one cloud, where there are too few to a clump to show a valley.

use rand::RngExt;

use super::costs;
use super::thresholds::{CLUMPED_SPACING, NORMAL_TERMS, SPACING_NOISE, USUAL_REDUCED};
use crate::{Data, Result, Run};

/// Whether these distinct rows lie much nearer to their neighbours than the rows of a normal cloud
/// of the same covariance do.
pub(super) fn are_clumped(data: &Data, rows: &[u32], run: &Run) -> Result<bool> {
    let rows = Vec::from_iter(rows.iter().copied().step_by(rows.len().div_ceil(USUAL_REDUCED)));
    let (n, n_cols) = (rows.len(), data.n_cols());
    let mut values = super::gather(data, &rows)?;
    for col in 0..n_cols {
        let mean = values[col..].iter().step_by(n_cols).sum::<f64>() / n as f64;
        values[col..].iter_mut().step_by(n_cols).for_each(|value| *value -= mean);
    }
    // Sums of the largest values that are allowed would be too large.
    let largest = values.iter().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
    values.iter_mut().for_each(|value| *value /= largest);

    let (mut cloud, mut random) = (vec![0.0; values.len()], run.random(0));
    for point in cloud.chunks_mut(n_cols) {
        for _ in 0..NORMAL_TERMS {
            let factor = random.random_range(-1.0..1.0) * (3.0 / NORMAL_TERMS as f64).sqrt();
            let row = &values[random.random_range(0..n) * n_cols..][..n_cols];
            point.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
        }
    }
    let share = CLUMPED_SPACING - SPACING_NOISE / (n as f64).sqrt();
    Ok(spacing(&values, n_cols, run)? < share * spacing(&cloud, n_cols, run)?)
}

/// The median distance from a row to the nearest other.
fn spacing(values: &[f64], n_cols: usize, run: &Run) -> Result<f64> {
    let n = values.len() / n_cols;
    let squares = costs::squared(&Data::new(values, n_cols)?, &Vec::from_iter(0..n as u32), run)?;
    let nearest = |(row, squares): (usize, &[f64])| {
        squares[..row].iter().chain(&squares[row + 1..]).copied().fold(f64::MAX, f64::min)
    };
    let mut nearest = Vec::from_iter(squares.chunks(n).enumerate().map(nearest));
    Ok(nearest.select_nth_unstable_by(n / 2, f64::total_cmp).1.sqrt())
}
