//! Solutions for a rising number of clusters, each grown from the one before, as in global k-means
//! (Likas, Vlassis and Verbeek, 2003).
//!
//! A step splits every cluster, lets the halves settle, and drops the least useful centres. That
//! corrects earlier mistakes, and finds a small group hidden in a cluster whose error is not the worst.
//! Merging two of its clusters may then beat the step before, which it replaces.

use super::thresholds::{MOST_SURPLUS, SETTLE, SETTLE_HALVES};
use crate::Result;
use crate::base::Random;
use crate::data::sphere;
use crate::engine::{Clusters, Lloyd, Prepared};
use crate::kmeans::merger::Merger;

use crate::kmeans::relocate::{drop_least_useful, split_worst};

/// The clusters for each of `ks`, which ascend from 1 to at most the number of distinct rows.
pub(super) fn grow(data: &Prepared, ks: &[usize], random: &mut Random) -> Result<Vec<Clusters>> {
    let settle =
        |centers| Lloyd::solve(data, centers, SETTLE).map(|(lloyd, run)| (lloyd, run.clusters));
    let (mut lloyd, mut clusters) = settle(data.points.rows.gather([0]))?;
    let mut path: Vec<Clusters> = Vec::with_capacity(ks.len());
    for &k in ks {
        while lloyd.n_clusters() < k {
            let now = lloyd.n_clusters();
            let gained = (k - now).min(now.div_ceil(2));
            let surplus = (now - gained).min(MOST_SURPLUS).min(data.points.len() - now - gained);
            let mut centers = split_worst(&lloyd, &clusters, gained + surplus, false, random);
            if surplus > 0 {
                centers =
                    drop_least_useful(Lloyd::solve(data, centers, SETTLE_HALVES)?.0, surplus)?;
            }
            (lloyd, clusters) = settle(centers)?;
        }
        if let Some(before) = path.last_mut().filter(|before| before.errors.len() == k - 1) {
            let Clusters { means, weights, .. } = &clusters;
            let merger = Merger::cheapest(means, weights, data.space.run)?;
            if clusters.error() + merger.cost < before.error() {
                let (mut centers, n_cols) = (means.clone(), data.points.n_cols());
                merger.apply(&mut centers, n_cols);
                centers.drain(merger.freed * n_cols..(merger.freed + 1) * n_cols);
                sphere::project(data.space.metric, &mut centers, n_cols);
                *before = settle(centers)?.1;
            }
        }
        data.space.run.report("choosing K", path.len(), ks.len(), Some(clusters.error()));
        path.push(clusters.clone());
    }
    Ok(path)
}
