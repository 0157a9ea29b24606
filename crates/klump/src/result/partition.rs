//! Rows divided into clusters, and noise.

use super::numbering::{new_numbers, reorder_rows};

/// The label of a row that is in no cluster. Python and files of labels show it as -1.
pub const NOISE: u32 = u32::MAX;

/// A label for each row: the number of its cluster, or [`NOISE`].
///
/// ```
/// use klump::{NOISE, Partition};
///
/// let partition = Partition::new(vec![0, NOISE, 1, 1], 2);
/// assert_eq!(partition.sizes, [1, 2]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Partition {
    /// The cluster of each row, or [`NOISE`].
    pub labels: Vec<u32>,
    /// The number of rows in each cluster.
    pub sizes: Vec<usize>,
}

impl Partition {
    /// Counts the rows of each cluster. A label that is not below `n_clusters` becomes noise.
    pub fn new(mut labels: Vec<u32>, n_clusters: usize) -> Self {
        let sizes = count_labels(&labels, n_clusters);
        if sizes.iter().sum::<usize>() < labels.len() {
            labels
                .iter_mut()
                .filter(|label| **label as usize >= n_clusters)
                .for_each(|label| *label = NOISE);
        }
        Self { labels, sizes }
    }

    /// The same clusters numbered anew: `order` lists each present number once.
    #[doc(hidden)]
    pub fn reordered(mut self, order: &[usize]) -> Self {
        let numbers = new_numbers(order);
        for label in &mut self.labels {
            *label = numbers.get(*label as usize).copied().unwrap_or(NOISE);
        }
        Self { sizes: reorder_rows(&self.sizes, order), ..self }
    }
}

/// The number of rows with each label below `n_clusters`, which leaves out [`NOISE`].
pub fn count_labels(labels: &[u32], n_clusters: usize) -> Vec<usize> {
    // Two tallies, since neighbouring rows often share a label and would wait for each other.
    let mut tallies = vec![[0; 2]; n_clusters];
    for (row, &label) in labels.iter().enumerate() {
        if let Some(tally) = tallies.get_mut(label as usize) {
            tally[row % 2] += 1;
        }
    }
    tallies.iter().map(|[even, odd]| even + odd).collect()
}
