//! Dense rows as [`Vectors`].

use klump_kernels::{Isa, Rows, Targets};

use super::vectors::Vectors;
use crate::base::parallel;
use crate::data::{check_cells, sphere};
use crate::engine::Space;
use crate::{Metric, Result, Run, Strategy};

/// The most values in one set of targets, so that they stay in cache.
const TARGET_CELLS: usize = 1 << 19;
const ROWS_PER_SUM: usize = 4096;

pub(crate) struct Dense<'a> {
    rows: Rows<'a>,
    factors: Option<Vec<f64>>,
    isa: Isa,
    run: &'a Run,
}

impl<'a> Dense<'a> {
    pub fn new(rows: Rows<'a>, metric: Metric, run: &'a Run) -> Result<Self> {
        let factors = match metric {
            Metric::Cosine => Some(sphere::inverse_norms(&rows, run)?),
            // Refuses rows so close that their squared distances vanish.
            Metric::Euclidean => Space::new(&rows, metric, Strategy::Auto, run).map(|_| None)?,
        };
        Ok(Self { rows, factors, isa: run.isa()?, run })
    }

    pub fn view(&self) -> Rows<'_> {
        self.factors.as_ref().map_or(self.rows, |factors| self.rows.scaled(factors))
    }
}

impl Vectors for Dense<'_> {
    type Vector = Vec<f64>;
    type Targets = Targets;

    fn pair_cycles(&self) -> usize {
        2 + self.rows.n_cols() / 16
    }

    fn max_targets(&self) -> usize {
        (TARGET_CELLS / self.rows.n_cols()).clamp(32, 512) / 32 * 32
    }

    fn lacks_direction(&self, row: u32) -> bool {
        self.factors.as_ref().is_some_and(|factors| factors[row as usize] == 0.0)
    }

    fn row(&self, row: u32) -> Vec<f64> {
        self.view().gather([row as usize])
    }

    /// Sums differences from the first row, which loses nothing to a large offset.
    fn mean(&self, rows: &[u32]) -> Result<Vec<f64>> {
        let (view, mut mean) = (self.view(), self.row(rows[0]));
        let cycles = rows.len() * (20 + mean.len());
        let sums = parallel::map(self.run, cycles, rows.chunks(ROWS_PER_SUM), |_, rows| {
            let (mut sums, mut values) = (vec![0.0; mean.len()], Vec::new());
            for (at, &row) in rows.iter().enumerate() {
                rows.get(at + 1 + 256 / mean.len()).inspect(|&&row| view.prefetch(row as usize));
                values.clear();
                view.append_row(row as usize, &mut values);
                for ((sum, value), first) in sums.iter_mut().zip(&values).zip(&mean) {
                    *sum += value - first;
                }
            }
            Ok(sums)
        })?;
        for (col, mean) in mean.iter_mut().enumerate() {
            *mean += sums.iter().map(|sums| sums[col]).sum::<f64>() / rows.len() as f64;
        }
        Ok(mean)
    }

    fn weighted_mean(&self, vectors: &[Vec<f64>], weights: &[f64]) -> Vec<f64> {
        let total: f64 = weights.iter().sum();
        let column = |(col, first): (usize, &f64)| {
            let terms = vectors.iter().zip(weights).map(|(v, weight)| weight * (v[col] - first));
            first + terms.sum::<f64>() / total
        };
        vectors[0].iter().enumerate().map(column).collect()
    }

    fn targets(&self, vectors: &[Vec<f64>]) -> Targets {
        Targets::new(vectors.concat(), self.rows.n_cols())
    }

    fn rows_as_targets(&self, rows: &[u32]) -> Targets {
        Targets::new(self.view().select(rows).gather(0..rows.len()), self.rows.n_cols())
    }

    fn row_distances(&self, rows: &[u32], targets: &Targets, out: &mut [f64]) -> Result<()> {
        let in_range = targets.distances(self.isa, &self.view().select(rows), 0, out);
        if in_range { Ok(()) } else { check_cells(&self.rows) }
    }

    fn distances(&self, vectors: &[Vec<f64>], targets: &Targets, out: &mut [f64]) {
        targets.distances(self.isa, &Rows::new(&vectors.concat(), self.rows.n_cols()), 0, out);
    }
}
