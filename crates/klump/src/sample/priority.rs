//! A weighted sample that merges across blocks and machines, and keeps sparse rows sparse.
//!
//! Priority sampling (Duffield, Lund and Thorup, 2007): a row's priority is its mass over a uniform
//! draw, the rows above a threshold are kept, and each is weighted by the inverse of its chance.
//! Unlike the paper, a row has two masses and is kept if either priority is high enough. One
//! follows the weight and one the error, so that neither the bulk nor the few remote rows can crowd
//! out the other.

use serde::{Deserialize, Serialize};

use crate::{Csr, Data, Result};

/// The memory of a row beside its values, counted in values, so that short rows are bounded too.
const ROW_CELLS: usize = 16;

/// The rows kept so far. The default keeps every row until it is [trimmed](Self::trim).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PrioritySample {
    /// For each mass, the priority that a row must exceed.
    thresholds: [f64; 2],
    rows: Vec<Kept>,
    new_cells: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Kept {
    weight: f64,
    masses: [f64; 2],
    uniform: f64,
    /// `None` for a dense row.
    columns: Option<Vec<u32>>,
    values: Vec<f64>,
}

fn is_above(masses: [f64; 2], uniform: f64, thresholds: [f64; 2]) -> bool {
    masses[0] / uniform > thresholds[0] || masses[1] / uniform > thresholds[1]
}

impl PrioritySample {
    /// For masses that are scaled so that the larger is the row's chance, until a trim lowers it.
    pub fn by_chance() -> Self {
        Self { thresholds: [1.0; 2], ..Self::default() }
    }

    /// The room that a row of this many values takes.
    pub fn cells_for(n_values: usize) -> usize {
        n_values + ROW_CELLS
    }

    /// Offers a row, with a `uniform` draw above 0 and up to 1. `cells` gives its columns, if it is
    /// sparse, and its values, and is called only if the row is kept.
    #[inline]
    pub fn offer(
        &mut self,
        weight: f64,
        masses: [f64; 2],
        uniform: f64,
        cells: impl FnOnce() -> (Option<Vec<u32>>, Vec<f64>),
    ) {
        if is_above(masses, uniform, self.thresholds) {
            let (columns, values) = cells();
            self.new_cells += Self::cells_for(values.len());
            self.rows.push(Kept { weight, masses, uniform, columns, values });
        }
    }

    /// Adds a sample of other rows.
    pub fn merge(&mut self, other: Self) {
        self.thresholds = [0, 1].map(|mass| self.thresholds[mass].max(other.thresholds[mass]));
        self.new_cells += other.new_cells;
        self.rows.extend(other.rows);
    }

    /// Raises each threshold until the rows above it fit in `max_cells`, or are `min_rows`.
    pub fn trim(&mut self, max_cells: usize, min_rows: usize) {
        for (mass, threshold) in self.thresholds.iter_mut().enumerate() {
            let rank = |row: &Kept| (row.masses[mass] / row.uniform, row.values.len());
            let mut ranked: Vec<(f64, usize)> = self.rows.iter().map(rank).collect();
            ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
            let mut cells = 0;
            let first_out = ranked.iter().enumerate().find(|&(place, &(_, n_values))| {
                cells += Self::cells_for(n_values);
                cells > max_cells && place >= min_rows
            });
            *threshold = first_out.map_or(*threshold, |(_, out)| out.0.max(*threshold));
        }
        self.rows.retain(|row| is_above(row.masses, row.uniform, self.thresholds));
        self.new_cells = 0;
    }

    /// The room taken by the rows that came since the last trim.
    pub fn new_cells(&self) -> usize {
        self.new_cells
    }

    pub(crate) fn mean_cells(&self) -> usize {
        let n_values: usize = self.rows.iter().map(|row| row.values.len()).sum();
        Self::cells_for(n_values / self.rows.len().max(1))
    }

    /// Whether every row of any mass was kept.
    pub(crate) fn is_whole(&self) -> bool {
        self.thresholds == [0.0; 2]
    }

    /// The number of rows kept.
    pub fn n_rows(&self) -> usize {
        self.rows.len()
    }

    /// The values of each row, to change their units.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        self.rows.iter_mut().map(|row| &mut row.values[..])
    }

    /// Hands `work` the rows, each with the weight that it stands for. A merge must have been
    /// followed by a trim.
    pub fn with_data<T>(self, n_cols: usize, work: impl FnOnce(&Data) -> T) -> Result<T> {
        let is_sparse = self.rows.iter().any(|row| row.columns.is_some());
        let (mut offsets, mut indices) = (vec![0], Vec::new());
        let (mut values, mut weights) = (Vec::new(), Vec::new());
        for row in self.rows {
            // A threshold of zero gives infinity or NaN, and `max` and `min` pass over NaN.
            let [first, second] = [0, 1].map(|mass| row.masses[mass] / self.thresholds[mass]);
            weights.push(row.weight / first.max(second).min(1.0));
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
        Ok(work(&data.with_weights(&weights)?))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Run;

    fn values_and_weights(sample: PrioritySample) -> Vec<(f64, f64)> {
        let pairs = sample.with_data(1, |data| {
            let cells = data.dense("A test").unwrap().gather(0..data.n_rows());
            cells.into_iter().zip(data.weights.unwrap().iter().copied()).collect()
        });
        pairs.unwrap()
    }

    #[test]
    fn unequal_parts_merge_into_a_sample_with_the_weight_and_moments_of_all_rows() {
        let (mut all, mut random) = (PrioritySample::default(), Run::new().random(0));
        let (mut exact, mut estimate) = ([0.0; 3], [0.0; 3]);
        let add = |sums: &mut [f64; 3], w: f64, x: f64| {
            (0..3).for_each(|power| sums[power] += w * x.powi(power as i32));
        };
        for (n_rows, weight, scale) in [(60_000, 1.0, 1.0), (500, 40.0, 2.0), (9000, 0.1, 30.0)] {
            let mut part = PrioritySample::default();
            for _ in 0..n_rows {
                let [x, uniform] = [scale, 1.0].map(|most| most * (1.0 - random.random::<f64>()));
                part.offer(weight, [weight, weight * x * x], uniform, || (None, vec![x]));
                add(&mut exact, weight, x);
            }
            part.trim(8000 * PrioritySample::cells_for(1), 0);
            all.merge(part);
        }
        all.trim(12_000 * PrioritySample::cells_for(1), 0);
        assert!(all.n_rows() <= 24_000 && !all.is_whole());
        values_and_weights(all).into_iter().for_each(|(x, w)| add(&mut estimate, w, x));
        assert!((0..3).all(|at| (estimate[at] / exact[at] - 1.0).abs() < 0.03), "{estimate:?}");
    }

    #[test]
    fn a_trim_keeps_the_highest_of_each_mass_whenever_it_is_made() {
        let kept = |max_cells: usize, min_rows: usize, trim_every: u32| {
            let mut sample = PrioritySample::by_chance();
            for row in 1..=100 {
                let x = f64::from(row);
                sample.offer(1.0, [x / 100.0, 1.0 / x], 0.1, || (None, vec![x]));
                if row % trim_every == 0 {
                    sample.trim(max_cells, min_rows);
                }
            }
            Vec::from_iter(values_and_weights(sample).into_iter().map(|(x, _)| x))
        };
        for trim_every in [1, 20, 100] {
            let two_rows = 2 * PrioritySample::cells_for(1);
            assert_eq!(kept(two_rows, 0, trim_every), [1.0, 2.0, 99.0, 100.0]);
            assert_eq!(kept(two_rows, 3, trim_every), [1.0, 2.0, 3.0, 98.0, 99.0, 100.0]);
            // Only row 10 has no chance above its draw.
            assert_eq!(kept(usize::MAX, 0, trim_every).len(), 99);
        }
    }
}
