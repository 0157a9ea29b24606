//! Gives empty clusters a row to start again from.

use std::cmp::Ordering;

use klump_kernels::squared_distance;
use serde::{Deserialize, Serialize};

use super::Lloyd;
use crate::Result;

/// How many of the costliest rows a pass keeps in case clusters turn out empty.
pub(crate) const FAR_ROWS: usize = 64;

/// The distinct rows of highest positive rank. Which they are does not depend on the order in which
/// rows are offered and lists merged.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TopRows {
    limit: usize,
    /// Highest first.
    rows: Vec<Ranked>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ranked {
    rank: f64,
    weight: f64,
    label: u32,
    /// The cells that are not zero, by column.
    entries: Vec<(usize, f64)>,
}

impl Ranked {
    fn order(&self, other: &Self) -> Ordering {
        let by_cells = || self.entries.partial_cmp(&other.entries).unwrap_or(Ordering::Equal);
        other.rank.total_cmp(&self.rank).then_with(by_cells)
    }

    fn dense(&self, n_cols: usize) -> Vec<f64> {
        let mut cells = vec![0.0; n_cols];
        self.entries.iter().filter(|entry| entry.0 < n_cols).for_each(|&(at, x)| cells[at] = x);
        cells
    }
}

impl TopRows {
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.max(1), rows: Vec::new() }
    }

    /// The rank that a row needs to be kept.
    #[inline]
    pub fn bar(&self) -> f64 {
        self.rows.get(self.limit - 1).map_or(f64::MIN_POSITIVE, |last| last.rank)
    }

    /// `entries` gives the row's columns and values, and is seldom called.
    #[inline]
    pub fn offer(
        &mut self,
        rank: f64,
        weight: f64,
        label: u32,
        entries: impl FnOnce() -> Vec<(usize, f64)>,
    ) {
        if rank >= self.bar() {
            let mut entries = entries();
            entries.retain(|&(_, value)| value != 0.0);
            self.insert(Ranked { rank, weight, label, entries });
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.limit = self.limit.max(other.limit);
        other.rows.iter().for_each(|row| self.insert(row.clone()));
    }

    /// The rows, row-major.
    pub fn dense(&self, n_cols: usize) -> impl Iterator<Item = f64> {
        self.rows.iter().flat_map(move |row| row.dense(n_cols))
    }

    /// Moves each of `centers` that has no weight onto one of these rows, the farthest from its
    /// own centre first, no two onto equal rows. Returns whether any moved.
    pub fn reseed_empty(&self, weights: &[f64], centers: &mut [f64]) -> bool {
        let n_cols = centers.len() / weights.len();
        let mut empty = (0..weights.len()).filter(|&cluster| weights[cluster] == 0.0).peekable();
        if empty.peek().is_none() {
            return false;
        }
        let cost = |row: &Ranked| {
            let own = centers.chunks(n_cols).nth(row.label as usize)?;
            Some(row.weight * squared_distance(&row.dense(n_cols), own)).filter(|&cost| cost > 0.0)
        };
        let mut rows: Vec<_> = self.rows.iter().filter_map(|row| Some((cost(row)?, row))).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut taken: Vec<&Ranked> = Vec::new();
        for (_, row) in rows {
            if taken.iter().all(|other| other.entries != row.entries) {
                let Some(cluster) = empty.next() else { break };
                centers[cluster * n_cols..][..n_cols].copy_from_slice(&row.dense(n_cols));
                taken.push(row);
            }
        }
        !taken.is_empty()
    }

    fn insert(&mut self, row: Ranked) {
        if let Err(place) = self.rows.binary_search_by(|other| other.order(&row)) {
            self.rows.insert(place, row);
            self.rows.truncate(self.limit);
        }
    }
}

impl Lloyd<'_> {
    /// Moves each of `centers` that has no weight onto one of the rows that cost most. Returns
    /// whether any moved: none can if every row lies on its centre.
    pub fn reseed_empty(&self, weights: &[f64], centers: &mut [f64]) -> Result<bool> {
        let n_empty = weights.iter().filter(|&&weight| weight == 0.0).count();
        if n_empty == 0 {
            return Ok(false);
        }
        // Ranked by the centres that they were assigned to, as a pass over blocks must rank them.
        let (points, mut far) = (&self.data.points, TopRows::new(FAR_ROWS.max(2 * n_empty)));
        self.for_each_distance(self.centers(), |row, label, cost| {
            let entries = || points.rows.gather([row]).into_iter().enumerate().collect();
            far.offer(cost, points.weight(row), label, entries);
        })?;
        Ok(far.reseed_empty(weights, centers))
    }
}
