//! The second stage of a query, on sampled rows.
//!
//! In many columns the mean of a cell lies much nearer to the middle of its group than its rows do.
//! Centres that share a group are then too close together, and groups get the wrong numbers of
//! them. A sample has no such bias, but it is noisy and misses small groups, so its centres are
//! taken only if they are clearly better.

use klump_kernels::squared_distance;

use super::bucket::WeightedPoints;
use super::online::{Cells, Online};
use super::solve::{Problem, model_of};
use super::thresholds::{CLEAR_ERRORS, LEAST_SAMPLED, ROUNDING};
use crate::neighbors::cluster_feature::{Feature, Features};
use crate::{Assignment, Result, Run};

/// The answer to `problem` on `sample`, if it beats the `rough` clusters of `summary`.
pub(super) fn sharpened(
    problem: Problem,
    (summary, rough): (&WeightedPoints, &[Feature]),
    sample: WeightedPoints,
    run: &Run,
) -> Result<Option<Online>> {
    let n_cols = summary.n_cols;
    let assign = |clusters: &[Feature], points: &WeightedPoints| {
        model_of(clusters, n_cols).assign(&points.data()?, run)
    };
    let labels = (assign(rough, &sample)?.labels, assign(rough, summary)?.labels);
    let Some(points) = completed((sample, &labels.0), (summary, &labels.1), rough.len()) else {
        return Ok(None);
    };
    let earlier = if problem.earlier.is_empty() { rough } else { problem.earlier };
    let mut clusters = Problem { earlier, ..problem }.solve(&points, run)?;
    let weightless = |cluster: &Feature| Feature::of_row(&cluster.mean, 0.0);
    let mut by_cluster: Vec<Feature> = clusters.iter().map(weightless).collect();
    let cells = summary.points.chunks(n_cols).zip(&summary.weights);
    for ((point, &weight), label) in cells.zip(assign(&clusters, summary)?.labels) {
        by_cluster[label as usize].add(&Feature::of_row(point, weight));
    }
    let (total, mut optimism) = (points.weights.iter().sum::<f64>(), 0.0);
    let errors = squared_errors(&points.weights, &assign(&clusters, &points)?, &clusters);
    for ((cluster, cells), error) in clusters.iter_mut().zip(&by_cluster).zip(errors) {
        // By Mallows's Cp, a mean must move by twice its squared error to be worth its noise.
        if squared_distance(&cluster.mean, &cells.mean) <= 2.0 * error {
            cluster.mean.clone_from(&cells.mean);
            optimism += ROUNDING * cluster.scatter / total;
        } else {
            optimism += 2.0 * error * (cluster.weight / total);
        }
    }
    let (before, after) = (assign(rough, &points)?, assign(&clusters, &points)?);
    let (mut gain, mut spread) = (0.0, 0.0_f64);
    for (row, weight) in points.weights.iter().enumerate() {
        let saved = weight / total * (before.squared_distances[row] - after.squared_distances[row]);
        (gain, spread) = (gain + saved, spread.hypot(saved));
    }
    if gain <= optimism + CLEAR_ERRORS * spread {
        return Ok(None);
    }
    let cells = Some(Cells { residual: summary.residual, by_cluster });
    Ok(Some(Online { cells, ..Online::new(Features::new(n_cols, clusters), 0.0, 0.0) }))
}

/// The sample, with the summary's points in place of its own in each cluster that it hardly shows.
/// There is nothing if it shows none.
fn completed(
    (sample, labels): (WeightedPoints, &[u32]),
    (summary, cell_labels): (&WeightedPoints, &[u32]),
    n_clusters: usize,
) -> Option<WeightedPoints> {
    let mut counts = vec![0; n_clusters];
    labels.iter().for_each(|&label| counts[label as usize] += 1);
    let select = |from: &WeightedPoints, labels: &[u32], is_shown: bool| {
        let mut chosen = WeightedPoints::empty(from.n_cols);
        for ((point, &weight), &label) in
            from.points.chunks(from.n_cols).zip(&from.weights).zip(labels)
        {
            if (counts[label as usize] >= LEAST_SAMPLED) == is_shown {
                chosen.points.extend_from_slice(point);
                chosen.weights.push(weight);
            }
        }
        chosen
    };
    let (mut points, cells) = (select(&sample, labels, true), select(summary, cell_labels, false));
    let total = |points: &WeightedPoints| points.weights.iter().sum::<f64>();
    let factor = (total(summary) - total(&cells)) / total(&points);
    points.weights.iter_mut().for_each(|weight| *weight *= factor);
    points.append(&cells, 1.0);
    factor.is_normal().then_some(points).filter(|_| factor > 0.0)
}

/// The expected squared distance from each cluster's mean on the sample to that on all rows.
fn squared_errors(weights: &[f64], nearest: &Assignment, clusters: &[Feature]) -> Vec<f64> {
    let mut errors = vec![0.0; clusters.len()];
    for ((weight, &label), cost) in
        weights.iter().zip(&nearest.labels).zip(&nearest.squared_distances)
    {
        let share = (weight / clusters[label as usize].weight).min(1.0);
        errors[label as usize] += share * share * cost;
    }
    errors
}
