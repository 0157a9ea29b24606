//! Solutions for a rising number of clusters, each grown from the one before, as in global k-means
//! (Likas, Vlassis and Verbeek, 2003).
//!
//! A step splits every cluster, lets the halves settle, and drops the least useful centres. That
//! mends earlier mistakes, and finds a small group hidden in a cluster whose error is not the worst.
//! Merging two of its clusters may then beat the step before, which it replaces.

use klump_kernels::{Rows, Targets};

use crate::Result;
use crate::engine::{Clusters, Goal, Prepared, Rule, sphere};
use crate::global::Solution;
use crate::kmeans::relocate::{drop_least_useful, split_worst};
use crate::run::Random;

const SETTLE: Rule = Rule { goal: Goal::Gain(1e-3), max_iter: 20, momentum: true, stage: None };
const GROW: Rule = Rule { max_iter: 3, ..SETTLE };
const MOST_SURPLUS: usize = 64;

/// The clusters for each of `ks`, which ascend from 1 to at most the number of distinct rows.
pub(crate) fn grow(data: &Prepared, ks: &[usize], random: &mut Random) -> Result<Vec<Clusters>> {
    let mut tip = Solution::mean(data, SETTLE)?;
    let mut path: Vec<Clusters> = Vec::with_capacity(ks.len());
    for &k in ks {
        while tip.lloyd.n_clusters() < k {
            let now = tip.lloyd.n_clusters();
            let gained = (k - now).min(now.div_ceil(2));
            let surplus = (now - gained).min(MOST_SURPLUS).min(data.points.len() - now - gained);
            let mut centers =
                split_worst(&tip.lloyd, &tip.clusters, gained + surplus, false, random);
            if surplus > 0 {
                centers = drop_least_useful(Solution::from(data, centers, GROW)?.lloyd, surplus)?;
            }
            tip = Solution::from(data, centers, SETTLE)?;
        }
        if let Some(before) = path.last_mut().filter(|before| before.errors.len() == k - 1) {
            let (centers, cost) = merge_cheapest(data, &tip.clusters);
            if tip.clusters.error() + cost < before.error() {
                *before = Solution::from(data, centers, SETTLE)?.clusters;
            }
        }
        data.space.run.report("choosing K", path.len(), ks.len(), Some(tip.clusters.error()));
        path.push(tip.clusters.clone());
    }
    Ok(path)
}

/// The means after the merger that adds least to the error (Ward, 1963), and what it adds.
fn merge_cheapest(data: &Prepared, clusters: &Clusters) -> (Vec<f64>, f64) {
    let (Clusters { means, weights, .. }, n_cols) = (clusters, data.points.n_cols());
    let (k, rows) = (weights.len(), Rows::new(means, n_cols));
    let mut gaps = vec![0.0_f64; k * k];
    Targets::new(means.clone(), n_cols).distances(data.space.packer.isa(), &rows, 0, &mut gaps);
    let share = |a: usize, b: usize| weights[b] / (weights[a] + weights[b]).max(f64::MIN_POSITIVE);
    let cost = |(a, b): (usize, usize)| (weights[a] * share(a, b) * gaps[a * k + b].powi(2), a, b);
    let pairs = (1..k).flat_map(|b| (0..b).map(move |a| (a, b)));
    let (cost, a, b) = pairs.map(cost).min_by(|x, y| x.0.total_cmp(&y.0)).expect("two clusters");
    let mut centers = rows.gather((0..k).filter(|&cluster| cluster != b));
    for (kept, gone) in centers[a * n_cols..].iter_mut().zip(&means[b * n_cols..][..n_cols]) {
        *kept += share(a, b) * (gone - *kept);
    }
    sphere::project(data.space.metric, &mut centers, n_cols);
    (centers, cost)
}
