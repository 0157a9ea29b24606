//! Finds the row that stands for each cluster.

use std::borrow::Cow;

use klump::NOISE;

use crate::fit::Placement;
use crate::prepare::features::Features;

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

pub(crate) fn typical_rows(placement: &Placement, features: &Features) -> Vec<Typical> {
    let usual = usual_gaps(placement, features);
    let distances = placement
        .distances
        .as_deref()
        .map_or_else(|| distances_from_means(placement, features).into(), Cow::Borrowed);
    let mut best = vec![Typical::default(); usual.len()];
    let mut gaps = features.gaps.iter().peekable();
    for (row, (&label, &distance)) in placement.labels.iter().zip(&*distances).enumerate() {
        while gaps.next_if(|gap| gap.row < row).is_some() {}
        let Some(usual) = usual.get(label as usize) else { continue };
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
fn usual_gaps(Placement { labels, sizes, .. }: &Placement, features: &Features) -> Vec<Vec<usize>> {
    if features.gaps.is_empty() {
        return vec![Vec::new(); sizes.len()];
    }
    let mut counts = vec![vec![0; features.spans.len()]; sizes.len()];
    for gap in features.gaps.iter().filter(|gap| labels[gap.row] != NOISE) {
        counts[labels[gap.row] as usize][gap.feature] += 1;
    }
    let usual = |(counts, &size): (&Vec<usize>, &usize)| {
        (0..counts.len()).filter(|&feature| 2 * counts[feature] > size).collect()
    };
    counts.iter().zip(sizes).map(usual).collect()
}

/// For a model without centres, each row's squared distance from its cluster's mean, text apart.
fn distances_from_means(
    Placement { labels, sizes, .. }: &Placement,
    features: &Features,
) -> Vec<f64> {
    let mut means = vec![vec![0.0; features.matrix.width]; sizes.len()];
    for (row, &label) in labels.iter().enumerate().filter(|(_, label)| **label != NOISE) {
        let cells = means[label as usize].iter_mut().zip(features.matrix.row(row));
        cells.for_each(|(mean, value)| *mean += value / sizes[label as usize] as f64);
    }
    let distance = |(row, &label): (usize, &u32)| {
        let cells = means.get(label as usize).into_iter().flatten().zip(features.matrix.row(row));
        cells.map(|(mean, value)| (value - mean).powi(2)).sum()
    };
    labels.iter().enumerate().map(distance).collect()
}
