//! How well each cluster comes back in fresh fits: the mean, over fits to parts of the rows, of its
//! largest Jaccard index with one of their clusters (Hennig, 2007).

use std::collections::HashMap;

use klump::catalog::ClusterCount;
use klump::{NOISE, count_labels};
use rayon::prelude::*;

use super::Placement;
use crate::prepare::PreparedTable;
use crate::prepare::features::Features;
use crate::{Error, K, Result};

/// Each fit leaves out one of so many parts of the rows.
const PARTS: usize = 4;
/// Unless it is asked for, it is measured on about so many rows, or so many for each cluster,
const SAMPLE_ROWS: usize = 2000;
const ROWS_PER_CLUSTER: usize = 100;
/// of which even a small cluster has these,
const FEWEST_DRAWN: usize = 40;
/// and only if rows times clusters times dimensions are at most this.
const MOST_WORK: usize = 4_000_000;

/// A drawn row.
struct Draw {
    row: usize,
    part: usize,
    /// The rows that it stands for.
    weight: f64,
}

impl PreparedTable<'_> {
    /// The stability of each cluster, or nothing if that was not asked for and would take long.
    pub fn stability(
        &self,
        features: &Features,
        Placement { labels, sizes, .. }: &Placement,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Option<f64>>> {
        let (is_asked, n_clusters) = (self.options.stability, sizes.len());
        let n_drawn = SAMPLE_ROWS.max(ROWS_PER_CLUSTER * n_clusters).min(labels.len());
        let is_cheap = ["kmeans", "spherical"].contains(&self.method()?.name)
            && features.text.is_none()
            && (n_drawn * n_clusters).saturating_mul(features.matrix.width) <= MOST_WORK;
        if n_clusters < 2 || !(is_asked || is_cheap) {
            return Ok(Vec::new());
        }
        let draws = draw(labels, sizes, if is_asked { labels.len() } else { n_drawn });
        let sample = features.select(&Vec::from_iter(draws.iter().map(|draw| draw.row)));
        let has_limits = self.method()?.name == "balanced";
        let refit = |part: usize| {
            let rows = Vec::from_iter((0..draws.len()).filter(|&at| draws[at].part != part));
            let counts = Vec::from_iter(rows.iter().map(|&at| draws[at].weight));
            let mut features = sample.select(&rows);
            // Limits on the sizes are meant for all rows.
            let each =
                if has_limits { labels.len() as f64 / counts.iter().sum::<f64>() } else { 1.0 };
            if counts.iter().any(|&count| count * each != 1.0) {
                let weights = features.weights.get_or_insert_with(|| vec![1.0; rows.len()]);
                weights.iter_mut().zip(&counts).for_each(|(weight, count)| *weight *= count * each);
            }
            let seed = self.run.seed().wrapping_add(1 + part as u64);
            let algorithm = self.algorithm(self.n_clusters_of_refit(n_clusters)?)?;
            let run = self.run.unobserved().with_seed(seed);
            let fit = self.run_method(&*algorithm, &features.data()?, &run)?;
            let own = Vec::from_iter(rows.iter().map(|&at| labels[draws[at].row]));
            Ok(best_overlaps(&own, n_clusters, &fit.labels, &counts))
        };
        // Fits to all rows run in turn, since each may take all the memory.
        let parts = (0..PARTS).into_par_iter().with_min_len(if is_asked { PARTS } else { 1 });
        let overlaps: Vec<Vec<Option<f64>>> = match parts.map(refit).collect() {
            Ok(overlaps) => overlaps,
            Err(error @ Error::Core(klump::Error::Cancelled)) => return Err(error),
            Err(error) => {
                let problem =
                    "stability was not measured, since a fit to three quarters of the rows failed";
                warnings.extend(is_asked.then(|| format!("{problem}: {error}")));
                return Ok(Vec::new());
            }
        };
        let mean = |cluster: usize| {
            let known = Vec::from_iter(overlaps.iter().filter_map(|fit| fit[cluster]));
            (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64)
        };
        Ok((0..n_clusters).map(mean).collect())
    }

    /// A method that found the number of clusters itself does so again.
    fn n_clusters_of_refit(&self, found: usize) -> Result<Option<usize>> {
        let was_searched = matches!(self.options.k, Some(K::Among(_)));
        Ok(match self.method()?.capabilities.k {
            _ if self.has_threshold() => None,
            ClusterCount::Optional if !was_searched => self.options.n_clusters(),
            _ => Some(found),
        })
    }
}

/// About `n_drawn` rising rows. Those of each cluster are spread evenly over it and over the parts.
fn draw(labels: &[u32], sizes: &[usize], n_drawn: usize) -> Vec<Draw> {
    /// Multiples of the golden ratio fill the unit interval evenly, and follow no period of the rows.
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let usual = n_drawn as f64 / labels.len() as f64;
    let chance = |&size: &usize| usual.max(FEWEST_DRAWN as f64 / size as f64).min(1.0);
    // The noise comes last.
    let chances = Vec::from_iter(sizes.iter().map(chance).chain([usual]));
    let (mut places, mut draws) = (vec![0_u64; chances.len()], Vec::new());
    for (row, &label) in labels.iter().enumerate() {
        let group = sizes.len().min(label as usize);
        places[group] = places[group].wrapping_add(GOLDEN);
        let (place, chance) = ((places[group] >> 11) as f64 / (1_u64 << 53) as f64, chances[group]);
        if place < chance {
            let part = (place / chance * PARTS as f64) as usize;
            draws.push(Draw { row, part, weight: chance.recip() });
        }
    }
    draws
}

/// For each of the `own` clusters that has rows, its largest Jaccard index with one of the `others`.
fn best_overlaps(
    own: &[u32],
    n_clusters: usize,
    others: &[u32],
    counts: &[f64],
) -> Vec<Option<f64>> {
    let mut shared = HashMap::<(u32, u32), f64>::new();
    let [mut own_sizes, mut other_sizes] = [(); 2].map(|()| HashMap::<u32, f64>::new());
    for ((&a, &b), count) in own.iter().zip(others).zip(counts) {
        *shared.entry((a, b)).or_default() += count;
        *own_sizes.entry(a).or_default() += count;
        *other_sizes.entry(b).or_default() += count;
    }
    let sizes = count_labels(own, n_clusters);
    let mut best = Vec::from_iter(sizes.iter().map(|&size| (size > 0).then_some(0.0_f64)));
    for ((a, b), both) in shared.into_iter().filter(|((a, b), _)| *a != NOISE && *b != NOISE) {
        let index = both / (own_sizes[&a] + other_sizes[&b] - both);
        best[a as usize] = best[a as usize].map(|best| best.max(index).min(1.0));
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_is_scored_by_its_best_match_that_is_not_noise() {
        let (own, others) = ([0, 0, 0, 0, 1, 1, 2, NOISE], [5, 5, 5, 7, 7, 7, NOISE, 5]);
        let expected = [Some(3.0 / 5.0), Some(2.0 / 3.0), Some(0.0), None];
        assert_eq!(best_overlaps(&own, 4, &others, &[1.0; 8]), expected);
    }
}
