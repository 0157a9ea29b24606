//! Finds the row that stands for each cluster.

use crate::features::Features;
use crate::pipeline::Nearest;

/// The table's row that is nearest to a cluster's centre.
#[derive(Clone, Copy)]
pub(crate) struct Typical {
    /// The cells that are blank where most of the cluster's are filled or the reverse, and its distance.
    /// The cells come first, since a row with more gaps only seems near.
    pub remoteness: (usize, f64),
    pub row: Option<usize>,
}

impl Default for Typical {
    fn default() -> Self {
        Self { remoteness: (usize::MAX, f64::INFINITY), row: None }
    }
}

pub(crate) fn typical_rows(
    nearest: &Nearest,
    features: &Features,
    n_clusters: usize,
) -> Vec<Typical> {
    let usual = usual_gaps(nearest, features, n_clusters);
    let mut best = vec![Typical::default(); n_clusters];
    let mut gaps = features.gaps.iter().peekable();
    for (row, (&label, &distance)) in nearest.labels.iter().zip(&nearest.distances).enumerate() {
        let usual = &usual[label as usize];
        let own = std::iter::from_fn(|| gaps.next_if(|gap| gap.row == row));
        let n_unusual =
            own.fold(usual.len(), |count, gap| match usual.binary_search(&gap.feature) {
                Ok(_) => count - 1,
                Err(_) => count + 1,
            });
        let remoteness = (n_unusual, distance);
        if remoteness < best[label as usize].remoteness {
            best[label as usize] = Typical { remoteness, row: Some(features.table_row(row)) };
        }
    }
    best
}

/// For each cluster, the features that most of its rows lack, in rising order.
fn usual_gaps(nearest: &Nearest, features: &Features, n_clusters: usize) -> Vec<Vec<usize>> {
    if features.gaps.is_empty() {
        return vec![Vec::new(); n_clusters];
    }
    let mut counts = vec![vec![0; features.spans.len()]; n_clusters];
    features.gaps.iter().for_each(|gap| counts[nearest.labels[gap.row] as usize][gap.feature] += 1);
    let usual = |(counts, size): (&Vec<usize>, usize)| {
        (0..counts.len()).filter(|&feature| 2 * counts[feature] > size).collect()
    };
    counts.iter().zip(klump::count_labels(&nearest.labels, n_clusters)).map(usual).collect()
}
