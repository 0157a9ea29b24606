//! The silhouette (Rousseeuw, 1987): `(b − a) / max(a, b)`, where `a` is a row's mean distance to
//! the rest of its cluster and `b` its mean distance to the nearest other cluster.
//!
//! Euclidean distances are each computed once, for both of their rows, and never stored. A mean
//! cosine distance follows from the cluster's mean, so that metric takes linear time.

use super::groups::Groups;
use super::scatter::Scatter;
use super::vectors::{BATCH, Vectors};
use crate::base::parallel;
use crate::{Data, Metric, Result, Run};

/// The most partial sums kept at once, where there are many clusters.
const PARTIAL_SUMS: usize = 1 << 21;

/// The mean silhouette of all rows, from −1 to 1. Higher is better.
pub fn silhouette(data: &Data, labels: &[u32], metric: Metric, run: &Run) -> Result<f64> {
    Ok(silhouette_samples(data, labels, metric, run)?.iter().sum::<f64>() / labels.len() as f64)
}

/// The silhouette of each row; 0 for a row alone in its cluster. The cosine distance is `1 − cos`,
/// and 1 from a row of zeros.
pub fn silhouette_samples(
    data: &Data,
    labels: &[u32],
    metric: Metric,
    run: &Run,
) -> Result<Vec<f64>> {
    let groups = Groups::new(data, labels)?;
    let values = with_vectors!(data, metric, run, v => silhouettes(v, &groups, metric, run))?;
    let mut in_order = vec![0.0; values.len()];
    groups.rows.iter().zip(values).for_each(|(&row, value)| in_order[row as usize] = value);
    Ok(in_order)
}

/// The silhouette of each of the grouped rows, among those rows.
pub(super) fn silhouettes<V: Vectors>(
    vectors: &V,
    groups: &Groups,
    metric: Metric,
    run: &Run,
) -> Result<Vec<f64>> {
    let start = |cluster| RowSums { cluster, open: 0.0, own: 0.0, nearest: f64::INFINITY };
    let mut all_sums: Vec<RowSums> = groups.clusters().into_iter().map(start).collect();
    match metric {
        Metric::Euclidean => sum_pairs(vectors, groups, &mut all_sums, run)?,
        Metric::Cosine => sum_by_means(vectors, groups, &mut all_sums, run)?,
    }
    let value = |row_sums: &RowSums| match groups.size(row_sums.cluster as usize) {
        1 => 0.0,
        size => contrast(row_sums.own / (size - 1) as f64, row_sums.nearest),
    };
    Ok(all_sums.iter().map(value).collect())
}

/// The silhouette of a row with these mean distances.
pub(crate) fn contrast(own: f64, nearest: f64) -> f64 {
    if own == nearest { 0.0 } else { (nearest - own) / own.max(nearest) }
}

/// One row's sums of distances. It meets the clusters in order, so one sum is open at a time.
struct RowSums {
    cluster: u32,
    open: f64,
    /// The sum of distances to its own cluster.
    own: f64,
    /// The lowest mean distance to another.
    nearest: f64,
}

/// Consecutive rows of one cluster.
struct Segment {
    cluster: u32,
    len: usize,
    /// The size of the cluster, if these rows are its last.
    closes: Option<f64>,
}

impl RowSums {
    fn add(&mut self, segment: &Segment, sum: f64) {
        self.open += sum;
        if let Some(size) = segment.closes {
            let sum = std::mem::take(&mut self.open);
            self.close(segment.cluster, size, sum);
        }
    }

    fn close(&mut self, cluster: u32, size: f64, sum: f64) {
        if cluster == self.cluster {
            self.own = sum;
        } else {
            self.nearest = self.nearest.min(sum / size);
        }
    }
}

/// The segments of the rows that begin at `first` and have these sums.
fn segments(groups: &Groups, mut first: usize, all_sums: &[RowSums]) -> Vec<Segment> {
    let segment = |rows: &[RowSums]| {
        let cluster = rows[0].cluster as usize;
        first += rows.len();
        let closes = (first == groups.starts[cluster + 1]).then(|| groups.size(cluster) as f64);
        Segment { cluster: cluster as u32, len: rows.len(), closes }
    };
    all_sums.chunk_by(|a, b| a.cluster == b.cluster).map(segment).collect()
}

/// Measures each stripe of rows against itself and all later rows. Those add their sums at once;
/// the stripe's own sums are added in order afterwards.
fn sum_pairs<V: Vectors>(
    vectors: &V,
    groups: &Groups,
    all_sums: &mut [RowSums],
    run: &Run,
) -> Result<()> {
    let n_rows = all_sums.len();
    let affordable = PARTIAL_SUMS / (groups.n_clusters() + n_rows / BATCH);
    let stripe_len = affordable.min(n_rows / 16).clamp(32, vectors.max_targets()) / 32 * 32;
    for first in (0..n_rows).step_by(stripe_len) {
        let (rows, all_sums) = (&groups.rows[first..], &mut all_sums[first..]);
        let width = stripe_len.min(rows.len());
        let targets = vectors.rows_as_targets(&rows[..width]);
        let across = segments(groups, first, &all_sums[..width]);
        let batches = rows.chunks(BATCH).zip(all_sums.chunks_mut(BATCH));
        let cycles = rows.len() * width * vectors.pair_cycles();
        let partials = parallel::map(run, cycles, batches, |batch, (rows, all_sums)| {
            let mut distances = vec![0.0; rows.len() * width];
            vectors.row_distances(rows, &targets, &mut distances)?;
            let in_stripe = width.saturating_sub(batch * BATCH);
            for (row_sums, mut rest) in
                all_sums.iter_mut().zip(distances.chunks(width)).skip(in_stripe)
            {
                for segment in &across {
                    row_sums.add(segment, sum(&rest[..segment.len]));
                    rest = &rest[segment.len..];
                }
            }
            let mut rows = distances.chunks(width);
            let down =
                segments(groups, first + batch * BATCH, all_sums).into_iter().map(|segment| {
                    let sums = column_sums(rows.by_ref().take(segment.len), width);
                    (segment, sums)
                });
            Ok(down.collect::<Vec<_>>())
        })?;
        for (segment, sums) in partials.iter().flatten() {
            all_sums.iter_mut().zip(sums).for_each(|(row_sums, &sum)| row_sums.add(segment, sum));
        }
    }
    Ok(())
}

/// Sums in eight lanes, which vectorises.
fn sum(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let lanes = chunks.iter().fold([0.0; 8], |sums, c| std::array::from_fn(|i| sums[i] + c[i]));
    lanes.iter().chain(rest).sum()
}

fn column_sums<'a>(rows: impl Iterator<Item = &'a [f64]>, width: usize) -> Vec<f64> {
    let mut sums = vec![0.0; width];
    rows.for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value));
    sums
}

/// For unit rows `1 − cos = |x − y|² / 2`, whose mean over a cluster is `(|x − μ|² + variance) / 2`.
/// A row of zeros falls short of its distance 1 by a half, on either side of a pair.
fn sum_by_means<V: Vectors>(
    vectors: &V,
    groups: &Groups,
    all_sums: &mut [RowSums],
    run: &Run,
) -> Result<()> {
    let Scatter { means, variances: mut spreads, .. } = Scatter::new(vectors, groups, run)?;
    let is_zero = |row: u32| f64::from(vectors.lacks_direction(row));
    for (spread, rows) in spreads.iter_mut().zip(groups.members()) {
        *spread += rows.iter().map(|&row| is_zero(row)).sum::<f64>() / rows.len() as f64;
    }
    let len = vectors.max_targets();
    for (stripe, means) in means.chunks(len).enumerate() {
        let targets = vectors.targets(means);
        let batches = groups.rows.chunks(BATCH).zip(all_sums.chunks_mut(BATCH));
        let cycles = groups.rows.len() * (means.len() + 16) * vectors.pair_cycles();
        parallel::map(run, cycles, batches, |_, (rows, all_sums)| {
            let mut gaps = vec![0.0; rows.len() * means.len()];
            vectors.row_distances(rows, &targets, &mut gaps)?;
            for ((&row, row_sums), gaps) in rows.iter().zip(all_sums).zip(gaps.chunks(means.len()))
            {
                let is_zero = is_zero(row);
                for (cluster, gap) in (stripe * len..).zip(gaps) {
                    let size = groups.size(cluster) as f64;
                    let to_itself = if cluster as u32 == row_sums.cluster { is_zero } else { 0.0 };
                    let mean = (gap * gap + spreads[cluster] + is_zero) / 2.0;
                    row_sums.close(cluster as u32, size, size * mean - to_itself);
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}
