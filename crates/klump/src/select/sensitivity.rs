//! A coreset: a weighted sample on which k-means behaves as it does on all rows.
//!
//! Rows are drawn by their sensitivity to a rough clustering (Bachem, Lucic and Krause, 2017): far
//! rows and rows of small groups more often, and with less weight. Unlike the paper, a row that
//! would be drawn more than once is taken once, so that a giant outlier cannot use up the draws.

use crate::Result;
use crate::base::Random;
use crate::engine::{Lloyd, Prepared};
use crate::sample::{Sample, by_mass};

/// About `size` rows, given the `centers` of any rough clustering.
pub(super) fn draw(
    data: &Prepared,
    centers: Vec<f64>,
    size: usize,
    random: &mut Random,
) -> Result<Sample> {
    let mut masses = sensitivities(data, centers)?;
    // The mass that one draw stands for, once heavier rows are held to it.
    let mut unit = f64::INFINITY;
    for _ in 0..100 {
        let capped = masses.iter().map(|mass| mass.min(unit)).sum::<f64>() / size as f64;
        if std::mem::replace(&mut unit, capped) < 1.1 * capped {
            break;
        }
    }
    let (mut chosen, mut rest) = (Vec::new(), 0.0);
    for (row, mass) in masses.iter_mut().enumerate() {
        if *mass > 0.0 && *mass >= unit / 2.0 {
            chosen.push((row, data.points.weight(row)));
            *mass = 0.0;
        }
        rest += *mass;
    }
    chosen.extend(by_mass(
        &masses,
        |row| data.points.weight(row),
        (rest / unit).ceil() as usize,
        random,
    ));
    Ok(Sample::from_iter(chosen).through(&data.points.rows))
}

/// Each row's share of all weight, plus its shares of its cluster's weight and of a typical error.
fn sensitivities(data: &Prepared, centers: Vec<f64>) -> Result<Vec<f64>> {
    let mut lloyd = Lloyd::ungrouped(data, centers);
    lloyd.assign()?;
    let (points, weights) = (&data.points, lloyd.sizes_and_weights()?.1);
    let mut masses = Vec::with_capacity(points.len());
    lloyd.for_each_distance(lloyd.centers(), |_, _, error| masses.push(error))?;

    // A median, since a mean would hide every other far row behind the farthest.
    let mut errors: Vec<f64> = masses.iter().copied().step_by(points.len() / 512 + 1).collect();
    errors.retain(|&error| error > 0.0);
    errors.sort_by(f64::total_cmp);
    let typical = errors.get(errors.len() / 2).map_or(1e-260, |&e| e * points.len() as f64);
    let total: f64 = weights.iter().sum();
    let floor = |&weight: &f64| 2.0 / total + 0.5 / (weight.max(1e-300) * weights.len() as f64);
    let floors: Vec<f64> = weights.iter().map(floor).collect();
    for (row, (mass, label)) in masses.iter_mut().zip(lloyd.labels()).enumerate() {
        *mass = (0.5 * *mass / typical).min(1.0) + points.weight(row) * floors[label as usize];
    }
    Ok(masses)
}
