//! How well two labellings of the same rows agree.

use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;
use serde::Deserialize;

use super::chance::expected_information;
use super::groups::Codes;
use crate::result::count_labels;
use crate::{Error, Result};

/// The most pairs of a class and a cluster that [`Agreement::accuracy`] matches.
const MAX_MATCHING: usize = 1 << 24;

/// How the two entropies are combined to normalise mutual information.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Average {
    Min,
    Geometric,
    #[default]
    Arithmetic,
    Max,
}

/// The contingency table of true classes and predicted clusters. Every score is 1 when they group
/// the rows alike, except [`mutual_information`](Self::mutual_information) and as noted at
/// [`fowlkes_mallows`](Self::fowlkes_mallows).
#[derive(Clone, Debug)]
pub struct Agreement {
    n_rows: usize,
    classes: Vec<usize>,
    clusters: Vec<usize>,
    /// The class, cluster and count of each cell that has rows.
    cells: Vec<(usize, usize, usize)>,
    average: Average,
}

/// Pairs of rows. Their counts, and products of two counts, are exact in `u128`.
struct Pairs {
    all: u128,
    in_class: u128,
    in_cluster: u128,
    in_both: u128,
}

impl Agreement {
    /// Counts the rows of each class in each cluster.
    pub fn new(truth: &[u32], predicted: &[u32]) -> Result<Self> {
        let n_rows = truth.len();
        if predicted.len() != n_rows {
            let found = predicted.len();
            return Err(Error::Data(format!(
                "there are {n_rows} true labels but {found} predicted"
            )));
        }
        let (classes, clusters) = (Codes::new(truth), Codes::new(predicted));
        let width = clusters.sizes.len() as u64;
        let n_cells = classes.sizes.len() as u64 * width;
        let pairs = classes.codes.iter().zip(clusters.codes.iter());
        let keys = pairs.map(|(&class, &cluster)| u64::from(class) * width + u64::from(cluster));
        let counts: Vec<(u64, usize)> = if n_cells <= n_rows as u64 {
            let keys: Vec<u32> = keys.map(|key| key as u32).collect();
            (0..).zip(count_labels(&keys, n_cells as usize)).filter(|&(_, n)| n > 0).collect()
        } else {
            let mut keys: Vec<u64> = keys.collect();
            keys.sort_unstable();
            keys.chunk_by(u64::eq).map(|run| (run[0], run.len())).collect()
        };
        let ((classes, class_of), (clusters, cluster_of)) =
            (without_empty(&classes.sizes), without_empty(&clusters.sizes));
        let cell = |(key, count): (u64, usize)| {
            (class_of[(key / width) as usize], cluster_of[(key % width) as usize], count)
        };
        let cells = counts.into_iter().map(cell).collect();
        Ok(Self { n_rows, classes, clusters, cells, average: Average::default() })
    }

    /// From the class, cluster and count of each pair that occurs, as tallied over the parts of a file.
    /// No pair may stand twice.
    pub fn from_counts(counts: &[(u32, u32, usize)]) -> Self {
        let mut cells: Vec<_> = counts.iter().copied().filter(|cell| cell.2 > 0).collect();
        cells.sort_unstable();
        let margin = |side: fn(&(u32, u32, usize)) -> u32| {
            let codes = Codes::new(&cells.iter().map(side).collect::<Vec<_>>()).codes.to_vec();
            let mut sizes = vec![0; codes.iter().max().map_or(0, |&most| most as usize + 1)];
            codes.iter().zip(&cells).for_each(|(&code, cell)| sizes[code as usize] += cell.2);
            let (sizes, places) = without_empty(&sizes);
            (sizes, codes.into_iter().map(move |code| places[code as usize]))
        };
        let ((classes, class_of), (clusters, cluster_of)) =
            (margin(|cell| cell.0), margin(|cell| cell.1));
        let cells =
            class_of.zip(cluster_of).zip(&cells).map(|((a, b), cell)| (a, b, cell.2)).collect();
        Self { n_rows: classes.iter().sum(), classes, clusters, cells, average: Average::default() }
    }

    /// Sets the normaliser of [`nmi`](Self::nmi) and [`ami`](Self::ami).
    pub fn with_average(self, average: Average) -> Self {
        Self { average, ..self }
    }

    /// Normalised mutual information, from 0 to 1.
    pub fn nmi(&self) -> f64 {
        self.information_above(|| 0.0)
    }

    /// Mutual information adjusted for chance: about 0 for unrelated labels.
    pub fn ami(&self) -> f64 {
        self.information_above(|| expected_information(&self.classes, &self.clusters, self.n_rows))
    }

    /// The mutual information of the two labellings, in nats.
    pub fn mutual_information(&self) -> f64 {
        let n = self.n_rows as f64;
        let terms = self.cells.iter().map(|&(class, cluster, count)| {
            let by_chance = self.classes[class] as f64 * self.clusters[cluster] as f64 / n;
            count as f64 / n * (count as f64 / by_chance).ln()
        });
        let shared = terms.sum::<f64>();
        if shared > 0.0 && self.classes.len().min(self.clusters.len()) > 1 { shared } else { 0.0 }
    }

    /// How far each cluster holds a single class, from 0 to 1 (Rosenberg and Hirschberg, 2007).
    pub fn homogeneity(&self) -> f64 {
        self.explained(&self.classes, self.clusters.len())
    }

    /// How far each class lies in a single cluster, from 0 to 1.
    pub fn completeness(&self) -> f64 {
        self.explained(&self.clusters, self.classes.len())
    }

    /// The share of pairs of rows that both labellings join, or both part.
    pub fn rand(&self) -> f64 {
        let Pairs { all, in_class, in_cluster, in_both } = self.pairs();
        share(all + 2 * in_both - in_class - in_cluster, all)
    }

    /// The Rand index adjusted for chance (Hubert and Arabie, 1985): about 0 for unrelated labels.
    pub fn ari(&self) -> f64 {
        if self.is_perfect() {
            return 1.0;
        }
        let Pairs { all, in_class, in_cluster, in_both } = self.pairs();
        let (found, chance) = (in_both * all, in_class * in_cluster);
        let excess = found.abs_diff(chance) as f64 * if found < chance { -2.0 } else { 2.0 };
        excess / (in_class * (all - in_cluster) + in_cluster * (all - in_class)) as f64
    }

    /// Of the pairs that share a cluster, the share that share a class.
    pub fn pair_precision(&self) -> f64 {
        let pairs = self.pairs();
        share(pairs.in_both, pairs.in_cluster)
    }

    /// Of the pairs that share a class, the share that share a cluster.
    pub fn pair_recall(&self) -> f64 {
        let pairs = self.pairs();
        share(pairs.in_both, pairs.in_class)
    }

    /// The geometric mean of pair precision and recall. As in scikit-learn, it is 0 if no pair is
    /// together in both labellings.
    pub fn fowlkes_mallows(&self) -> f64 {
        match self.pairs().in_both {
            0 => 0.0,
            _ => (self.pair_precision() * self.pair_recall()).sqrt(),
        }
    }

    /// The share of rows that are of their cluster's commonest class.
    pub fn purity(&self) -> f64 {
        let mut largest = vec![0; self.clusters.len()];
        for &(_, cluster, count) in &self.cells {
            largest[cluster] = count.max(largest[cluster]);
        }
        share(largest.iter().sum::<usize>() as u128, self.n_rows as u128)
    }

    /// The share of rows labelled right under the best one-to-one matching of clusters to classes.
    /// Refuses more than 2²⁴ pairs of a class and a cluster.
    pub fn accuracy(&self) -> Result<f64> {
        let (n_classes, n_clusters) = (self.classes.len(), self.clusters.len());
        if self.is_perfect() {
            return Ok(1.0);
        } else if n_classes.saturating_mul(n_clusters) > MAX_MATCHING {
            return Err(Error::Data(format!(
                "matching {n_classes} classes to {n_clusters} clusters exceeds the limit of \
                 {MAX_MATCHING} pairs; use purity or the adjusted Rand index"
            )));
        }
        let mut counts = Matrix::new(n_classes.min(n_clusters), n_classes.max(n_clusters), 0_i64);
        for &(class, cluster, count) in &self.cells {
            let at = if n_classes <= n_clusters { (class, cluster) } else { (cluster, class) };
            counts[at] = count as i64;
        }
        Ok(kuhn_munkres(&counts).0 as f64 / self.n_rows as f64)
    }

    fn is_perfect(&self) -> bool {
        self.cells.len() == self.classes.len() && self.cells.len() == self.clusters.len()
    }

    fn pairs(&self) -> Pairs {
        let among = |&size: &usize| size as u128 * size.saturating_sub(1) as u128 / 2;
        Pairs {
            all: among(&self.n_rows),
            in_class: self.classes.iter().map(among).sum(),
            in_cluster: self.clusters.iter().map(among).sum(),
            in_both: self.cells.iter().map(|(_, _, count)| among(count)).sum(),
        }
    }

    fn entropy(&self, sizes: &[usize]) -> f64 {
        let n = self.n_rows as f64;
        sizes.iter().map(|&size| size as f64 / n * (n / size as f64).ln()).sum()
    }

    /// The share of the entropy of `sizes` that the `n_others` groups of the other side explain.
    fn explained(&self, sizes: &[usize], n_others: usize) -> f64 {
        match self.cells.len() == n_others {
            true => 1.0,
            false => (self.mutual_information() / self.entropy(sizes)).min(1.0),
        }
    }

    /// Where the mutual information lies between `floor` and the averaged entropies.
    fn information_above(&self, floor: impl FnOnce() -> f64) -> f64 {
        if self.is_perfect() {
            return 1.0;
        } else if self.classes.len() == 1 || self.clusters.len() == 1 {
            return 0.0;
        }
        let [a, b] = [&self.classes, &self.clusters].map(|sizes| self.entropy(sizes));
        let ceiling = match self.average {
            Average::Min => a.min(b),
            Average::Geometric => (a * b).sqrt(),
            Average::Arithmetic => (a + b) / 2.0,
            Average::Max => a.max(b),
        };
        let (shared, floor) = (self.mutual_information().min(ceiling), floor());
        // If one side is all single rows, chance alone may reach the ceiling.
        if ceiling - floor < 1e-12 * ceiling { 0.0 } else { (shared - floor) / (ceiling - floor) }
    }
}

/// The sizes above zero, and the place of each old one among them.
fn without_empty(sizes: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let mut kept = Vec::new();
    let place = |&size: &usize| {
        kept.extend((size > 0).then_some(size));
        kept.len().saturating_sub(1)
    };
    let places = sizes.iter().map(place).collect();
    (kept, places)
}

/// A share of nothing is whole: no mistake was possible.
fn share(part: u128, whole: u128) -> f64 {
    if whole == 0 { 1.0 } else { part as f64 / whole as f64 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_classes_costs_completeness_but_not_homogeneity() {
        let split = Agreement::new(&[0, 0, 1, 1], &[0, 1, 2, 3]).unwrap();
        assert!((split.mutual_information() - 2_f64.ln()).abs() < 1e-15);
        assert_eq!((split.homogeneity(), split.completeness()), (1.0, 0.5));
        let joined = Agreement::new(&[0, 0, 1], &[5, 5, 5]).unwrap();
        assert_eq!((joined.homogeneity(), joined.completeness()), (0.0, 1.0));
    }
}
