//! Moves centres out of local optima by "breathing" (Fritzke, 2020): split the worst clusters,
//! let the centres settle, remove as many of the least useful, and keep the result if it is better.
//!
//! Unlike the paper, a split follows a row drawn by squared distance, the runs between are short,
//! and breaths that split every cluster alternate with shallow ones.

use klump_kernels::Rows;
use rand::RngExt;

use super::thresholds::{FULL_BREATH_CLUSTERS, MANY_COLUMNS, SETTLE, SETTLE_HALVES, SUCCESS};
use crate::Result;
use crate::base::Random;
use crate::data::sphere;
use crate::engine::{Clusters, Lloyd, Outcome, Prepared};
use crate::neighbors::nearest_neighbors;

/// How long to go on.
#[derive(Clone, Copy)]
pub(crate) struct Breaths {
    pub most: usize,
    /// The number of failures that ends the search.
    pub patience: usize,
}

pub(crate) struct Relocated {
    /// The best found, roughly converged.
    pub clusters: Clusters,
    /// The share of the error that went when every cluster was last split; one if none was.
    pub split_gain: f64,
}

pub(crate) fn relocate(
    data: &Prepared,
    centers: Vec<f64>,
    breaths: Breaths,
    random: &mut Random,
) -> Result<Relocated> {
    let n_clusters = centers.len() / data.points.n_cols();
    let deepest = (n_clusters - 1).min(data.points.len().saturating_sub(n_clusters));
    let mut depth = (n_clusters / 10).max(3).min(deepest);
    let (mut lloyd, Outcome { clusters: mut best, .. }) = Lloyd::solve(data, centers, SETTLE)?;
    let (mut failures, mut split_gain) = (0, 1.0);
    // In many dimensions a cluster's error says more about its size than about what a split would
    // gain, so a full breath splits them all. Each kind of breath goes on until it fails.
    let mut full = breaths.most > 1
        && (n_clusters <= FULL_BREATH_CLUSTERS || data.points.n_cols() >= MANY_COLUMNS);
    for breath in 0..breaths.most {
        if depth == 0 || failures == breaths.patience {
            break;
        }
        data.space.run.report("relocating", breath, breaths.most, Some(best.error()));
        let count = if full { deepest } else { depth };
        lloyd.shed_bounds();
        let split = split_worst(&lloyd, &best, count, failures > 0, random);
        let (grown, halves) = Lloyd::solve(data, split, SETTLE_HALVES)?;
        if full {
            split_gain = 1.0 - halves.clusters.error() / best.error();
        }
        let (trial, Outcome { clusters, .. }) =
            Lloyd::solve(data, drop_least_useful(grown, count)?, SETTLE)?;
        let gain = 1.0 - clusters.error() / best.error();
        if gain > 0.0 {
            (lloyd, best) = (trial, clusters);
        }
        if gain.is_nan() || gain < SUCCESS {
            depth = if full { depth } else { depth.div_ceil(2).max(2).min(deepest) };
            (failures, full) = (failures + 1, !full);
        }
    }
    Ok(Relocated { clusters: best, split_gain })
}

/// The means, with the `count` clusters of highest error each replaced by two. To `vary` the
/// choice is to blur those errors first.
pub(crate) fn split_worst(
    lloyd: &Lloyd,
    clusters: &Clusters,
    count: usize,
    vary: bool,
    random: &mut Random,
) -> Vec<f64> {
    let (points, n_cols) = (&lloyd.data.points, lloyd.data.points.n_cols());
    let mut worst: Vec<usize> = (0..clusters.errors.len()).collect();
    let mut noise = || if vary { random.random_range(0.3..1.0) } else { 1.0 };
    let errors: Vec<f64> = clusters.errors.iter().map(|error| error * noise()).collect();
    worst.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
    worst.truncate(count);

    // One weighted reservoir for each of them: the mass seen so far, and the row it holds.
    let mut draws = vec![None; clusters.errors.len()];
    worst.iter().for_each(|&cluster| draws[cluster] = Some((0.0, 0)));
    let rows = lloyd.bounds().flat_map(|bounds| bounds.labels().iter().zip(bounds.upper()));
    for (row, (&label, &distance)) in rows.enumerate() {
        if let Some((seen, drawn)) = &mut draws[label as usize] {
            let mass = points.weight(row) * f64::from(distance).powi(2);
            *seen += mass;
            if random.random::<f64>() * *seen < mass {
                *drawn = row;
            }
        }
    }

    let mut centers = clusters.means.clone();
    for cluster in worst {
        // Two centres either side of the mean cut the cluster in half. A centre on the row itself
        // would, in many dimensions, win that row alone.
        let mut twin = points.rows.gather(draws[cluster].map(|(_, row)| row));
        for (center, twin) in centers[cluster * n_cols..].iter_mut().zip(&mut twin) {
            let step = 0.25 * (*twin - *center);
            (*center, *twin) = (*center - step, *center + step);
        }
        centers.extend(twin);
    }
    sphere::project(lloyd.data.space.metric, &mut centers, n_cols);
    centers
}

/// The centres without the `count` whose rows would lose least by going to their second choice.
pub(crate) fn drop_least_useful(mut lloyd: Lloyd, count: usize) -> Result<Vec<f64>> {
    let runners_up = lloyd.assign_with_runners_up()?;
    let (points, n_clusters) = (lloyd.data.points, lloyd.n_clusters());
    let (mut utility, mut row) = (vec![0.0; n_clusters], 0);
    for (bounds, seconds) in lloyd.bounds().zip(runners_up) {
        for ((&label, &own), second) in bounds.labels().iter().zip(bounds.upper()).zip(seconds) {
            let loss = f64::from(second.max(0.0)).powi(2) - f64::from(own).powi(2);
            utility[label as usize] += points.weight(row) * loss.max(0.0);
            row += 1;
        }
    }
    let mut ranked: Vec<usize> = (0..n_clusters).collect();
    ranked.sort_by(|&a, &b| utility[a].total_cmp(&utility[b]));

    // Two centres that share one cluster each look useless, but only one of them may go.
    lloyd.shed_bounds();
    let neighbors = nearest_neighbors(lloyd.centers(), points.n_cols(), 1, lloyd.data.space.run)?;
    let (mut dropped, mut spared, mut n_dropped) =
        (vec![false; n_clusters], vec![false; n_clusters], 0);
    for cluster in ranked {
        if n_dropped < count && !spared[cluster] {
            dropped[cluster] = true;
            n_dropped += 1;
            neighbors[cluster].iter().for_each(|&other| spared[other as usize] = true);
        }
    }
    let kept = (0..n_clusters).filter(|&cluster| !dropped[cluster]).take(n_clusters - count);
    Ok(Rows::new(lloyd.centers(), points.n_cols()).gather(kept))
}
