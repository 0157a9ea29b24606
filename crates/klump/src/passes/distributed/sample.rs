//! A weighted sample that merges, and keeps sparse rows sparse.
//!
//! Priority sampling (Duffield, Lund and Thorup, 2007): a row's rank is its mass over a uniform
//! draw, the highest ranks are kept, and each kept row stands for those it outranked. Rows are
//! ranked twice with one draw, by weight and by weight times squared distance from their neighbours'
//! middle (for sparse rows, the origin), so that the few remote rows that make much of the error are
//! not left to chance.

use serde::{Deserialize, Serialize};

use crate::{Csr, Data, Result};

/// What a row counts for beside its values, so that short rows are bounded too.
const ROW_CELLS: usize = 16;
const MOST_CELLS: usize = 1 << 24;
/// A part of the rows keeps this much more than its share of the sample.
const MARGIN: f64 = 1.25;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sample {
    n_clusters: usize,
    /// The part of all rows that came here, at most. If it is too low the sample is smaller than it
    /// might be, but still fair.
    share: f64,
    /// For each ranking, the highest rank that it turned away.
    bars: [f64; 2],
    rows: Vec<Kept>,
    /// The cells that came since the last trimming.
    fresh: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Kept {
    masses: [f64; 2],
    luck: f64,
    /// `None` for a dense row.
    columns: Option<Vec<u32>>,
    values: Vec<f64>,
}

fn clears(masses: [f64; 2], luck: f64, bars: [f64; 2]) -> bool {
    masses[0] / luck > bars[0] || masses[1] / luck > bars[1]
}

impl Sample {
    pub fn new(n_clusters: usize, share: f64) -> Self {
        Self { n_clusters, share, bars: [0.0; 2], rows: Vec::new(), fresh: 0 }
    }

    /// Offers a row of this weight and squared distance, with a uniform draw above 0 and up to 1.
    /// `cells` gives its columns and values, and is seldom called.
    pub fn offer(
        &mut self,
        [weight, square, luck]: [f64; 3],
        cells: impl FnOnce() -> (Option<Vec<u32>>, Vec<f64>),
    ) {
        let masses = [weight, weight * square];
        if clears(masses, luck, self.bars) {
            let (columns, values) = cells();
            self.fresh += values.len() + ROW_CELLS;
            self.rows.push(Kept { masses, luck, columns, values });
            if self.fresh > self.part(self.usual_cells()) {
                self.trim();
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.bars = [0, 1].map(|ranking| self.bars[ranking].max(other.bars[ranking]));
        self.share += other.share;
        self.rows.extend(other.rows);
        self.trim();
    }

    /// Drops the rows that neither ranking has room for.
    pub fn trim(&mut self) {
        let size = |row: &Kept| row.values.len() + ROW_CELLS;
        let mean_size = self.rows.iter().map(size).sum::<usize>() / self.rows.len().max(1);
        // Many clusters get sixteen rows each while those fit, and two in any case.
        let most_cells = (16 * self.n_clusters * mean_size).clamp(self.usual_cells(), MOST_CELLS);
        let (most_cells, least_rows) = (self.part(most_cells), self.part(2 * self.n_clusters) + 64);
        for ranking in 0..2 {
            let rank = |row: &Kept| (row.masses[ranking] / row.luck, size(row));
            let mut ranks: Vec<(f64, usize)> = self.rows.iter().map(rank).collect();
            ranks.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
            let mut cells = 0;
            let first_out = ranks.iter().enumerate().find(|&(place, &(_, size))| {
                cells += size;
                cells > most_cells && place >= least_rows
            });
            if let Some((_, &(rank, _))) = first_out {
                self.bars[ranking] = self.bars[ranking].max(rank);
            }
        }
        self.rows.retain(|row| clears(row.masses, row.luck, self.bars));
        self.fresh = 0;
    }

    /// Whether no row was turned away.
    pub fn is_whole(&self) -> bool {
        self.bars == [0.0; 2]
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Hands `job` the rows, each with the weight that it stands for.
    pub fn with_data<T>(self, n_cols: usize, job: impl FnOnce(&Data) -> Result<T>) -> Result<T> {
        let is_sparse = self.rows.iter().any(|row| row.columns.is_some());
        let (mut offsets, mut indices) = (vec![0], Vec::new());
        let (mut values, mut weights) = (Vec::new(), Vec::new());
        for row in self.rows {
            // A bar of zero gives infinity or NaN, and `max` and `min` pass over NaN.
            let chance = (row.masses[0] / self.bars[0]).max(row.masses[1] / self.bars[1]).min(1.0);
            weights.push(row.masses[0] / chance);
            values.extend(row.values);
            offsets.push(values.len() as i64);
            match row.columns {
                Some(columns) => indices.extend(columns.into_iter().map(|column| column as i32)),
                None if is_sparse => indices.extend(0..n_cols as i32),
                None => {}
            }
        }
        let data = match is_sparse {
            true => Data::sparse(Csr::new(&*offsets, &*indices, &*values, n_cols)?),
            false => Data::new(&values, n_cols)?,
        };
        job(&data.with_weights(&weights)?)
    }

    /// The room of each ranking in a sample of all rows.
    fn usual_cells(&self) -> usize {
        (200_000 * self.n_clusters).clamp(1 << 20, 1 << 22)
    }

    fn part(&self, whole: usize) -> usize {
        (whole as f64 * (MARGIN * self.share).min(1.0)) as usize
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Run;

    #[test]
    fn unequal_parts_merge_into_a_sample_with_the_weight_and_moments_of_all_rows() {
        let (mut all, mut random, mut exact) =
            (Sample::new(1, 0.0), Run::new().random(0), [0.0; 3]);
        let add = |sums: &mut [f64; 3], w: f64, x: f64| {
            (0..3).for_each(|power| sums[power] += w * x.powi(power as i32));
        };
        for (n_rows, weight, scale) in [(60_000, 1.0, 1.0), (500, 40.0, 2.0), (9000, 0.1, 30.0)] {
            let mut part = Sample::new(1, 0.1);
            for _ in 0..n_rows {
                let [x, luck] = [scale, 1.0].map(|most| most * (1.0 - random.random::<f64>()));
                part.offer([weight, x * x, luck], || (None, vec![x]));
                add(&mut exact, weight, x);
            }
            all.merge(part);
        }
        assert!(all.rows.len() < 30_000);
        let mut estimate = [0.0; 3];
        all.with_data(1, |data| {
            let cells = data.dense("A test")?.gather(0..data.n_rows());
            data.weights.unwrap().iter().zip(cells).for_each(|(&w, x)| add(&mut estimate, w, x));
            Ok(())
        })
        .unwrap();
        assert!((0..3).all(|at| (estimate[at] / exact[at] - 1.0).abs() < 0.03), "{estimate:?}");
    }
}
