//! Finds the row that stands for each cluster.

use crate::features::Features;
use crate::pipeline::Nearest;

/// The table's row that is nearest to a cluster's centre.
#[derive(Clone, Copy)]
pub(crate) struct Typical {
    /// Its gaps and its distance. A complete row wins over any with gaps, which only seem near.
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
    let mut best = vec![Typical::default(); n_clusters];
    let mut gaps = features.gaps.iter().peekable();
    for (row, (&label, &distance)) in nearest.labels.iter().zip(&nearest.distances).enumerate() {
        let n_gaps = std::iter::from_fn(|| gaps.next_if(|gap| gap.row == row)).count();
        let remoteness = (n_gaps, distance);
        if remoteness < best[label as usize].remoteness {
            best[label as usize] = Typical { remoteness, row: Some(features.table_row(row)) };
        }
    }
    best
}
