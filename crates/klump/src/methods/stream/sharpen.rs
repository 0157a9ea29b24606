//! The second stage of a query, on sampled rows.
//!
//! In many columns the mean of a cell lies much nearer to the middle of its group than its rows do.
//! Centres that share a group are then too close together, and groups get the wrong numbers of
//! them. A sample has no such bias, but it is noisy and misses small groups, so its centres are
//! taken only if they are clearly better.

use super::bucket::WeightedPoints;
use super::online::{Cells, Online};
use super::solve::{Problem, model_of};
use super::thresholds::{CLEAR_ERRORS, LEAST_SAMPLED};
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
    let clusters = Problem { earlier, ..problem }.solve(&points, run)?;
    let (before, after) = (assign(rough, &points)?, assign(&clusters, &points)?);
    if !is_clear_gain(&before, &after, &points.weights, &clusters) {
        return Ok(None);
    }
    let weightless = |cluster: &Feature| Feature::of_row(&cluster.mean, 0.0);
    let mut by_cluster: Vec<Feature> = clusters.iter().map(weightless).collect();
    let cells = summary.points.chunks(n_cols).zip(&summary.weights);
    for ((point, &weight), label) in cells.zip(assign(&clusters, summary)?.labels) {
        by_cluster[label as usize].add(&Feature::of_row(point, weight));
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

/// Whether the cost fell by more than chance and the fit to these very points explain. The latter
/// is twice the squared error of the means, as in Mallows's Cp.
fn is_clear_gain(
    before: &Assignment,
    after: &Assignment,
    weights: &[f64],
    clusters: &[Feature],
) -> bool {
    let total: f64 = weights.iter().sum();
    let (mut gain, mut spread, mut optimism) = (0.0, 0.0_f64, 0.0);
    for (row, weight) in weights.iter().enumerate() {
        let (share, cost) = (weight / total, after.squared_distances[row]);
        let saved = share * (before.squared_distances[row] - cost);
        (gain, spread) = (gain + saved, spread.hypot(saved));
        optimism += 2.0 * share * cost * (weight / clusters[after.labels[row] as usize].weight);
    }
    gain > optimism + CLEAR_ERRORS * spread
}
