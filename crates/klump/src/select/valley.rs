//! Whether the rows thin out between neighbouring clusters.
//!
//! Slide a convex window along the line between two means. If the density is log-concave, as it is
//! for every Gaussian, uniform or exponential cloud, the window's mass is log-concave too (Prékopa,
//! 1973), so it is never lower between the means than at both of them. k-means cuts such a cloud
//! into neat cells, but leaves no valleys. The test pools the edges of the means' minimum spanning
//! tree, and needs only the distances from rows to means.

use super::separation::Separation;
use super::thresholds::{
    LEAST_DEPTH, LEAST_EVIDENCE, LEAST_MEAN_ROWS, MOST_PEAKED, PEAK, PROBE_ROWS, REACH,
};
use crate::data::Matrix;
use crate::metrics::{Dense, Groups, Sparse, Vectors};
use crate::{Data, Metric, Result, Run};

/// The valleys of one partition.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Valleys {
    /// One minus the density between means over that at the thinner mean: 1 for empty gaps, and
    /// 0 or less without valleys.
    pub depth: f64,
    /// How many standard deviations the depth lies above zero.
    pub evidence: f64,
    /// The share of the edges that run through a peak. Deep valleys elsewhere can outweigh them.
    pub peaked: f64,
}

/// Tells whether the clusters of a partition of the probe are clear.
pub(super) struct ValleyTest<'a> {
    /// [`measure`], in the columns that are tested.
    pub measure: &'a dyn Fn(&Groups) -> Result<Valleys>,
    pub rows: &'a [u32],
    /// Where there are categories, valleys prove nothing unless the clusters are separate too.
    pub separation: Option<&'a Separation<'a>>,
}

impl ValleyTest<'_> {
    /// The valleys between these clusters, if they are clear.
    pub fn clear_valleys(&self, labels: &[u32]) -> Result<Option<Valleys>> {
        let groups = Groups::of(self.rows.iter().copied(), labels);
        if !(2..=self.rows.len() / LEAST_MEAN_ROWS).contains(&groups.n_clusters())
            || self.separation.is_some_and(|separation| !separation.is_mostly_separate(labels))
        {
            return Ok(None);
        }
        let valleys = (self.measure)(&groups)?;
        Ok((valleys.depth >= LEAST_DEPTH && valleys.evidence >= LEAST_EVIDENCE).then_some(valleys))
    }
}

/// Whether the rows thin out between the clusters that some other method gave these `rows`.
pub(crate) fn has_valleys(
    data: &Data,
    metric: Metric,
    (rows, labels): (&[u32], &[u32]),
    run: &Run,
) -> Result<bool> {
    let stride = rows.len().div_ceil(PROBE_ROWS.1);
    let [rows, labels] =
        [rows, labels].map(|all| Vec::from_iter(all.iter().copied().step_by(stride)));
    let groups = Groups::of(rows, &labels);
    let valleys = match data.matrix {
        Matrix::Dense(all) => measure(&Dense::new(all, metric, run)?, &groups, run)?,
        Matrix::Sparse(all) => measure(&Sparse::new(all, metric)?, &groups, run)?,
    };
    if crate::methods::auto::knob("DBG", 0.) > 0. { eprintln!("{valleys:?}"); }
    Ok(valleys.evidence >= LEAST_EVIDENCE && valleys.peaked < MOST_PEAKED)
}

/// The rows in the windows of one edge.
struct Counts {
    /// At the mean that has fewer.
    end: f64,
    between: f64,
    /// How many windows fit between the means.
    windows: f64,
}

/// Squared distances to the means, from the grouped rows and from the means themselves.
struct Distances<'a> {
    groups: &'a Groups,
    from_rows: Vec<f64>,
    from_means: Vec<f64>,
}

pub(super) fn measure<V: Vectors>(vectors: &V, groups: &Groups, run: &Run) -> Result<Valleys> {
    let distances = Distances::new(vectors, groups, run)?;
    let (mut ends, mut between, mut level, mut expected) = (0.0, 0.0, 0.0, 0.0);
    let edges: Vec<Counts> =
        distances.spanning_tree().into_iter().filter_map(|(a, b)| distances.count(a, b)).collect();
    for counts in &edges {
        ends += counts.end;
        between += counts.between;
        level += counts.between / counts.windows;
        expected += counts.end * counts.windows;
    }
    if between >= expected {
        return Ok(Valleys::default());
    }
    // The binomial deviance of the rows at both ends against those between. A count in a
    // triangular window has two thirds of the variance of a plain one.
    let (at_ends, share) = (2.0 * ends, 2.0 * ends / (2.0 * ends + expected));
    let term = |count: f64, share: f64| match count > 0.0 {
        true => count * (count / ((at_ends + between) * share)).ln(),
        false => 0.0,
    };
    let deviance = 2.0 * (term(at_ends, share) + term(between, 1.0 - share));
    let is_peaked = |edge: &&Counts| edge.between > PEAK * edge.end * edge.windows;
    Ok(Valleys {
        depth: 1.0 - level / ends,
        evidence: (1.5 * deviance.max(0.0)).sqrt(),
        peaked: edges.iter().filter(is_peaked).count() as f64 / edges.len() as f64,
    })
}

impl<'a> Distances<'a> {
    fn new<V: Vectors>(vectors: &V, groups: &'a Groups, run: &Run) -> Result<Self> {
        let k = groups.n_clusters();
        let means = groups.members().map(|rows| vectors.mean(rows)).collect::<Result<Vec<_>>>()?;
        let targets = vectors.targets(&means);
        let mut from_rows = vectors.all_distances(&groups.rows, (&targets, k), run)?;
        let mut from_means = vec![0.0; k * k];
        vectors.distances(&means, &targets, &mut from_means);
        from_rows.iter_mut().chain(&mut from_means).for_each(|distance| *distance *= *distance);
        // Each row is measured from its cluster's mean without it. In many dimensions its own pull
        // on that mean would open a valley in pure noise.
        for (row, cluster) in from_rows.chunks_mut(k).zip(groups.clusters()) {
            let size = groups.size(cluster as usize) as f64;
            row[cluster as usize] *= (size / (size - 1.0).max(1.0)).powi(2);
        }
        Ok(Self { groups, from_rows, from_means })
    }

    fn gap(&self, a: usize, b: usize) -> f64 {
        self.from_means[a * self.groups.n_clusters() + b]
    }

    /// Prim's algorithm.
    fn spanning_tree(&self) -> Vec<(usize, usize)> {
        let mut links: Vec<(usize, usize)> =
            (1..self.groups.n_clusters()).map(|b| (0, b)).collect();
        let length = |(a, b): (usize, usize)| self.gap(a, b);
        let mut edges = Vec::new();
        while let Some(shortest) =
            (0..links.len()).min_by(|&i, &j| length(links[i]).total_cmp(&length(links[j])))
        {
            let (a, b) = links.swap_remove(shortest);
            edges.push((a, b));
            for link in links.iter_mut().filter(|link| length((b, link.1)) < length(**link)) {
                link.0 = b;
            }
        }
        edges
    }

    /// `None` if the two clusters cannot be told apart.
    fn count(&self, a: usize, b: usize) -> Option<Counts> {
        let (k, gap) = (self.groups.n_clusters(), self.gap(a, b));
        // Where a point with these distances projects, from 0 at `a` to 1 at `b`.
        let along = |distances: &[f64]| 0.5 + (distances[a] - distances[b]) / (2.0 * gap);
        let [(start, spread_a), (end, spread_b)] = [a, b].map(|cluster| {
            let rows = self.from_rows[self.groups.starts[cluster] * k..].chunks(k);
            mean_and_deviation(rows.take(self.groups.size(cluster)).map(along))
        });
        let length = Some(end - start).filter(|&length| length > 0.0)?;
        let reach = (2.5 * spread_a.max(spread_b) / length).clamp(REACH.0, REACH.1);
        let half_valley = (0.5 - 1.75 * reach).max(0.0);

        // Other clusters also project onto the line. Each is walled off halfway to it, by a plane
        // parallel to the line, so the window keeps its shape as it slides.
        let walls: Vec<(usize, f64)> = (self.from_means.chunks(k).map(along).enumerate())
            .filter(|&(other, at)| self.gap(other, a) - at * at * gap >= gap / 4.0)
            .collect();
        let inside = |row: &[f64]| {
            let to_line = |at: f64| (1.0 - at) * row[a] + at * row[b] - at * (1.0 - at) * gap;
            walls.iter().all(|&(other, at)| row[other] >= to_line(at))
        };
        let (mut at_a, mut at_b, mut between) = (0.0, 0.0, 0.0);
        for row in self.from_rows.chunks(k) {
            let at = (along(row) - start) / length;
            if (at - 0.5).abs() < 0.5 + reach && inside(row) {
                // Sloping edges, or rows on a grid would fall in and out in whole columns.
                let window = |outside: f64| (1.0 - outside / reach).clamp(0.0, 1.0);
                at_a += window(at.abs());
                at_b += window((at - 1.0).abs());
                between += window((at - 0.5).abs() - half_valley);
            }
        }
        // A mean always lies near one of its rows, which proves nothing.
        let end = (f64::min(at_a, at_b) - 1.0).max(0.0);
        Some(Counts { end, between, windows: 1.0 + 2.0 * half_valley / reach })
    }
}

pub(super) fn mean_and_deviation(values: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clear_clusters_need_depth_evidence_and_rows() {
        let is_clear = |depth, evidence, n_rows: usize| {
            let measure = &|_: &Groups| Ok(Valleys { depth, evidence, peaked: 0.0 });
            let rows = Vec::from_iter(0..n_rows as u32);
            let labels: Vec<u32> = rows.iter().map(|row| row % 2).collect();
            let test = ValleyTest { measure, rows: &rows, separation: None };
            test.clear_valleys(&labels).unwrap().is_some()
        };
        let n_rows = 2 * LEAST_MEAN_ROWS;
        assert!(is_clear(LEAST_DEPTH, LEAST_EVIDENCE, n_rows));
        assert!(!is_clear(0.99 * LEAST_DEPTH, LEAST_EVIDENCE, n_rows));
        assert!(!is_clear(LEAST_DEPTH, 0.99 * LEAST_EVIDENCE, n_rows));
        assert!(!is_clear(LEAST_DEPTH, LEAST_EVIDENCE, n_rows - 1));
    }
}
