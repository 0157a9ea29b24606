//! Scores built from the clusters' means and the scatter around them.

use super::groups::Groups;
use super::vectors::{BATCH, Vectors};
use crate::base::parallel;
use crate::{Data, Metric, Result, Run};

/// Means closer than this share of their clusters' radii differ only by rounding.
const COINCIDENT: f64 = 1e-12;

/// The variance between clusters over that within them (Caliński and Harabasz, 1974). Higher is
/// better. It is infinite if every row lies on its cluster's mean, but 0 if all rows are equal.
pub fn calinski_harabasz(data: &Data, labels: &[u32], run: &Run) -> Result<f64> {
    let groups = Groups::new(data, labels)?;
    with_vectors!(data, Metric::Euclidean, run, vectors => {
        let scatter = Scatter::new(vectors, &groups, run)?;
        let (within, means) = (scatter.within(&groups), scatter.means);
        let sizes: Vec<f64> = groups.members().map(|rows| rows.len() as f64).collect();
        let middle = vectors.targets(&[vectors.weighted_mean(&means, &sizes)]);
        let mut gaps = vec![0.0; means.len()];
        vectors.distances(&means, &middle, &mut gaps);
        let between: f64 = sizes.iter().zip(gaps).map(|(size, gap)| size * gap * gap).sum();
        Ok(variance_ratio(between, within, data.n_rows(), means.len()))
    })
}

/// The Caliński-Harabasz score from the sums of squares.
pub(crate) fn variance_ratio(between: f64, within: f64, n_rows: usize, n_clusters: usize) -> f64 {
    let freedom = (n_rows - n_clusters) as f64 / (n_clusters - 1) as f64;
    if between == 0.0 { 0.0 } else { between / within * freedom }
}

/// The mean, over clusters, of the worst ratio of two radii to the gap between the two means
/// (Davies and Bouldin, 1979). Lower is better. It is infinite if two clusters have the same mean.
pub fn davies_bouldin(data: &Data, labels: &[u32], run: &Run) -> Result<f64> {
    let groups = Groups::new(data, labels)?;
    with_vectors!(data, Metric::Euclidean, run, vectors => {
        let Scatter { means, radii, .. } = Scatter::new(vectors, &groups, run)?;
        let (mut worst, len) = (vec![0.0; means.len()], vectors.max_targets());
        for (chunk, (others, other_radii)) in means.chunks(len).zip(radii.chunks(len)).enumerate() {
            let targets = vectors.targets(others);
            let batches = means.chunks(BATCH).zip(radii.chunks(BATCH)).zip(worst.chunks_mut(BATCH));
            let cycles = means.len() * others.len() * vectors.pair_cycles();
            parallel::map(run, cycles, batches, |batch, ((means, radii), worst)| {
                let mut gaps = vec![0.0; means.len() * others.len()];
                vectors.distances(means, &targets, &mut gaps);
                let clusters = gaps.chunks(others.len()).zip(radii).zip(worst);
                for (own, ((gaps, radius), worst)) in (batch * BATCH..).zip(clusters) {
                    let pairs = (chunk * len..).zip(gaps.iter().zip(other_radii));
                    *worst = pairs
                        .filter(|&(other, _)| other != own)
                        .map(|(_, (&gap, other_radius))| overlap(radius + other_radius, gap))
                        .fold(*worst, f64::max);
                }
                Ok(())
            })?;
        }
        Ok(worst.iter().sum::<f64>() / worst.len() as f64)
    })
}

fn overlap(radii: f64, gap: f64) -> f64 {
    if gap <= COINCIDENT * radii { f64::INFINITY } else { radii / gap }
}

/// For each cluster: its mean, and its rows' mean distance and mean squared distance from that.
pub(crate) struct Scatter<V: Vectors> {
    pub means: Vec<V::Vector>,
    pub radii: Vec<f64>,
    pub variances: Vec<f64>,
}

impl<V: Vectors> Scatter<V> {
    pub fn new(vectors: &V, groups: &Groups, run: &Run) -> Result<Self> {
        let cycles = 32 * groups.rows.len() * vectors.pair_cycles();
        let clusters = parallel::map(run, cycles, groups.members(), |_, rows| {
            let mean = vectors.mean(rows)?;
            let target = vectors.targets(std::slice::from_ref(&mean));
            let distances = vectors.all_distances(rows, (&target, 1), run)?;
            let radius = distances.iter().sum::<f64>() / rows.len() as f64;
            let variance = distances.iter().map(|d| d * d).sum::<f64>() / rows.len() as f64;
            Ok((mean, radius, variance))
        })?;
        let (means, radii, variances) = clusters.into_iter().collect();
        Ok(Self { means, radii, variances })
    }

    /// The sum of squared distances from the rows to their clusters' means.
    pub fn within(&self, groups: &Groups) -> f64 {
        groups.members().zip(&self.variances).map(|(rows, v)| rows.len() as f64 * v).sum()
    }
}
