//! The end of a quick fit with thousands of clusters.
//!
//! Among so many, hundreds of groups may have two centres while as many share one. After each exact
//! pass, the cheapest pairs of clusters are merged and the freed centres split the worst clusters, all
//! at once. The passes are cheap, since each starts from the labels of the last.

use std::sync::OnceLock;

use klump_kernels::Precision;

use super::finish::{Numbering, finish};
use super::merger::Merger;
use super::thresholds::{EXCHANGE_GAIN, EXCHANGE_ROUNDS, GLARING_GAIN, HALVES, SPLIT_SHARE};
use crate::base::parallel;
use crate::data::{Points, sphere};
use crate::engine::{self, Clusters, Lloyd, Prepared, Space, Workload};
use crate::neighbors::Groups;
use crate::sample::Sample;
use crate::{Data, Fit, NearestNeighbors, NeighborMetric, Result, Run, Stop};

struct Split {
    cluster: usize,
    /// The means of the two halves.
    halves: Vec<f64>,
    gain: f64,
}

/// Labels all rows, and again after each round of exchanges that is worth it. `guesses` are labels
/// that are nearly right.
pub(super) fn label_and_exchange(
    points: Points,
    space: &Space,
    mut centers: Vec<f64>,
    mut guesses: Option<Vec<u32>>,
) -> Result<Fit> {
    let space = space.suited_to(&points.rows, &centers, Workload::OnePass);
    if let Some(guesses) = &guesses {
        anchor(points, &mut centers, guesses, space.run)?;
    }
    let (n_clusters, mut round) = (centers.len() / points.n_cols(), 0);
    loop {
        round += 1;
        let order = match &guesses {
            Some(guesses) => Groups::new(guesses, n_clusters).into_items(),
            None => (0..points.len() as u32).collect(),
        };
        let sorted = Sample::of(&points, &Vec::from_iter(order.iter().map(|&row| row as usize)));
        let data = Prepared::unpacked(sorted.view(&points), &space);
        let mut lloyd = match guesses {
            Some(guesses) => {
                Lloyd::guided(&data, centers, order.iter().map(|&row| guesses[row as usize]))
            }
            None => Lloyd::ungrouped(&data, centers),
        };
        let mut fit = finish(&mut lloyd, Numbering::BySize, round, Stop::Early)?;
        space.run.report("all rows", round, EXCHANGE_ROUNDS, Some(fit.inertia));
        let next = (round < EXCHANGE_ROUNDS).then(|| exchange(&mut lloyd, fit.inertia, round == 1));
        let Some((better, heirs)) = next.transpose()?.flatten() else {
            fit.labels = unsorted(&order, fit.labels.iter().copied());
            return Ok(fit);
        };
        centers = better;
        guesses = Some(unsorted(&order, lloyd.labels().map(|label| heirs[label as usize])));
    }
}

/// Moves each centre that would lose all its rows onto one of them. An empty cluster would cost
/// another pass, and a few rows show of most that they will not be empty.
fn anchor(points: Points, centers: &mut [f64], guesses: &[u32], run: &Run) -> Result<()> {
    let (n_cols, panels) = (points.n_cols(), OnceLock::new());
    let mut has_row = vec![false; centers.len() / n_cols];
    let members = Groups::new(guesses, has_row.len());
    let counted = |cluster: usize| {
        let rows = members.of(cluster as u32).iter().map(|&row| row as usize);
        rows.filter(|&row| points.weight(row) > 0.0)
    };
    for tries in [1, 4, 64] {
        let doubtful = (0..has_row.len()).filter(|&cluster| !has_row[cluster]);
        let rows = Vec::from_iter(doubtful.flat_map(|cluster| counted(cluster).take(tries)));
        if !rows.is_empty() {
            let sample = Sample::of(&points, &rows);
            let found = engine::assign(sample.view(&points).rows, centers, &panels, false, run)?;
            found.labels.into_iter().for_each(|label| has_row[label as usize] = true);
        }
    }
    for (cluster, center) in centers.chunks_mut(n_cols).enumerate() {
        if let Some(row) = counted(cluster).next().filter(|_| !has_row[cluster]) {
            center.copy_from_slice(&points.rows.gather([row]));
        }
    }
    Ok(())
}

/// The labels of the rows in `order`, by row.
fn unsorted(order: &[u32], labels: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut by_row = vec![0; order.len()];
    order.iter().zip(labels).for_each(|(&row, label)| by_row[row as usize] = label);
    by_row
}

/// Better centres, and the cluster that takes over the rows of each, unless they gain too little.
fn exchange(
    lloyd: &mut Lloyd,
    inertia: f64,
    is_first: bool,
) -> Result<Option<(Vec<f64>, Vec<u32>)>> {
    let (n_clusters, n_cols) = (lloyd.n_clusters(), lloyd.data.points.n_cols());
    let mut clusters = Clusters::default();
    lloyd.average(&mut clusters)?;
    let splits = best_splits(lloyd, &clusters)?;
    let is_worth_a_pass = |gains: &[f64]| {
        let is_glaring = |&gain: &f64| gain * n_clusters as f64 > GLARING_GAIN * inertia;
        inertia - clusters.error() + gains.iter().sum::<f64>() > EXCHANGE_GAIN * inertia
            || is_first && gains.iter().any(is_glaring)
    };
    if !is_worth_a_pass(&Vec::from_iter(splits.iter().map(|split| split.gain))) {
        return Ok(None);
    }
    let (mut centers, mut heirs) = (clusters.means.clone(), Vec::from_iter(0..n_clusters as u32));
    let (mut is_used, mut gains) = (vec![false; n_clusters], Vec::new());
    let mut mergers = cheapest_mergers(lloyd, &clusters)?.into_iter();
    for Split { cluster, halves, gain } in splits {
        if std::mem::replace(&mut is_used[cluster], true) {
            continue;
        }
        let merger = mergers.find(|one| !is_used[one.kept] && !is_used[one.freed]);
        let Some(merger) = merger.filter(|one| one.needed_gain() < gain) else { break };
        merger.apply(&mut centers, n_cols);
        for (half, to) in halves.chunks(n_cols).zip([cluster, merger.freed]) {
            centers[to * n_cols..][..n_cols].copy_from_slice(half);
        }
        (is_used[merger.kept], is_used[merger.freed]) = (true, true);
        heirs[merger.freed] = merger.kept as u32;
        gains.push(gain - merger.cost);
    }
    sphere::project(lloyd.data.space.metric, &mut centers, n_cols);
    Ok(is_worth_a_pass(&gains).then_some((centers, heirs)))
}

/// The clusters of highest error, each cut in two, by falling gain.
fn best_splits(lloyd: &Lloyd, clusters: &Clusters) -> Result<Vec<Split>> {
    let (points, space, n_cols) = (lloyd.data.points, lloyd.data.space, lloyd.data.points.n_cols());
    let members = Groups::new(&Vec::from_iter(lloyd.labels()), lloyd.n_clusters());
    let distances = Vec::from_iter(lloyd.bounds().flat_map(|bounds| bounds.upper()).copied());
    let mut worst = Vec::from_iter((0..lloyd.n_clusters()).filter(|&at| clusters.errors[at] > 0.0));
    worst.sort_by(|&a, &b| clusters.errors[b].total_cmp(&clusters.errors[a]));
    worst.truncate((SPLIT_SHARE * lloyd.n_clusters() as f64) as usize);
    let space = &space.with_precision(Precision::I16);
    let split = |_, cluster: usize| {
        let rows = Vec::from_iter(members.of(cluster as u32).iter().map(|&row| row as usize));
        let cost = |&row: &usize| points.weight(row).sqrt() * f64::from(distances[row]);
        let farthest = rows.iter().copied().max_by(|a, b| cost(a).total_cmp(&cost(b)));
        let start =
            [&clusters.means[cluster * n_cols..][..n_cols], &points.rows.gather(farthest)].concat();
        let own = Sample::of(&points, &rows);
        let halves = Lloyd::ungrouped(&Prepared::packed(own.view(&points), space)?, start)
            .converge(HALVES)?
            .clusters;
        Ok(Split { cluster, gain: clusters.errors[cluster] - halves.error(), halves: halves.means })
    };
    let mut splits = parallel::map(space.run, points.pass_cycles(2), worst, split)?;
    splits.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    Ok(splits)
}

/// Each cluster's merger with its nearest, by rising cost.
fn cheapest_mergers(
    lloyd: &Lloyd,
    Clusters { means, weights, .. }: &Clusters,
) -> Result<Vec<Merger>> {
    let (means, run) =
        (Data::new(means, lloyd.data.points.n_cols())?, &lloyd.data.space.run.unobserved());
    let nearest = NearestNeighbors::new(&means, NeighborMetric::Euclidean, run)?
        .approximate()
        .nearest(None, 1, run)?;
    let merger = |(freed, (&kept, gap)): (usize, (&u32, &f64))| {
        Merger::new(weights, kept as usize, freed, gap * gap)
    };
    let mut mergers =
        Vec::from_iter(nearest.rows.iter().zip(&nearest.distances).enumerate().map(merger));
    mergers.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    Ok(mergers)
}
