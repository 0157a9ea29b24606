//! What the scores need from dense and sparse rows alike.

use crate::base::parallel;
use crate::{Result, Run};

/// Rows measured in one task.
pub(super) const BATCH: usize = 96;

/// Rows as a metric sees them: of unit length under the cosine metric.
pub(crate) trait Vectors: Sync {
    /// A row or a mean of rows.
    type Vector: Clone + Send + Sync;
    /// Vectors that others are measured against.
    type Targets: Send + Sync;

    /// Roughly the cycles that one distance takes.
    fn pair_cycles(&self) -> usize;

    /// How many targets to pack at once.
    fn max_targets(&self) -> usize;

    /// Whether the row has no direction, under the cosine metric.
    fn lacks_direction(&self, row: u32) -> bool;

    fn row(&self, row: u32) -> Self::Vector;

    fn mean(&self, rows: &[u32]) -> Result<Self::Vector>;

    fn weighted_mean(&self, vectors: &[Self::Vector], weights: &[f64]) -> Self::Vector;

    fn targets(&self, vectors: &[Self::Vector]) -> Self::Targets;

    /// Fills row-major `out` with the Euclidean distance from each row to each target.
    fn row_distances(&self, rows: &[u32], targets: &Self::Targets, out: &mut [f64]) -> Result<()>;

    /// The same from each of `vectors`.
    fn distances(&self, vectors: &[Self::Vector], targets: &Self::Targets, out: &mut [f64]);

    fn rows_as_targets(&self, rows: &[u32]) -> Self::Targets {
        self.targets(&rows.iter().map(|&row| self.row(row)).collect::<Vec<_>>())
    }

    /// The distance from each row to each of `n_targets` targets, row-major.
    fn all_distances(
        &self,
        rows: &[u32],
        (targets, n_targets): (&Self::Targets, usize),
        run: &Run,
    ) -> Result<Vec<f64>> {
        let mut distances = vec![0.0; rows.len() * n_targets];
        let len = if n_targets < 32 { 16 * BATCH } else { BATCH };
        let batches = rows.chunks(len).zip(distances.chunks_mut(len * n_targets));
        let cycles = rows.len() * (n_targets + 16) * self.pair_cycles();
        parallel::map(run, cycles, batches, |_, (rows, out)| {
            self.row_distances(rows, targets, out)
        })?;
        Ok(distances)
    }
}
