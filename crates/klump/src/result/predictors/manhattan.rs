//! The nearest centre by the sum of absolute differences.

use klump_kernels::{ManhattanTargets, Rows};

use super::Predictor;
use crate::base::parallel;
use crate::data::{MAX_MAGNITUDE, check_cells};
use crate::{Assignment, Data, Result, Run};

const NAME: &str = "the Manhattan distance";
/// Rows and their distances should stay in cache.
const BLOCK_CELLS: usize = 1 << 14;

#[derive(Debug)]
pub(crate) struct Manhattan(ManhattanTargets);

impl Manhattan {
    pub fn new(centers: &[f64], n_cols: usize) -> Self {
        Self(ManhattanTargets::new(centers, n_cols))
    }

    /// The nearest centre of each row, the lowest on a tie, and the distance to it.
    pub fn nearest(&self, rows: Rows, run: &Run) -> Result<(Vec<u32>, Vec<f64>)> {
        let lowest = |distances: &[f64]| {
            let each = (0..).zip(distances.iter().copied());
            each.fold((0, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
        };
        let blocks = self.by_block(rows, run, |distances| {
            distances.chunks(self.0.n_targets()).map(lowest).unzip()
        })?;
        let (labels, distances): (Vec<Vec<u32>>, Vec<Vec<f64>>) = blocks.into_iter().unzip();
        Ok((labels.concat(), distances.concat()))
    }

    /// What `digest` makes of the distances of each block of rows.
    fn by_block<T: Send>(
        &self,
        rows: Rows,
        run: &Run,
        digest: impl Fn(Vec<f64>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (isa, n_rows, n_centers) = (run.isa()?, rows.n_rows(), self.0.n_targets());
        let len = (BLOCK_CELLS / (n_centers + rows.n_cols()) + 1).next_multiple_of(12);
        let cycles = n_rows * (20 + (n_centers + 8) * (rows.n_cols() + 16) / 8);
        run.install_for(cycles, || {
            parallel::map(run, cycles, (0..n_rows).step_by(len), |_, first| {
                let values = rows.gather(first..n_rows.min(first + len));
                if !values
                    .iter()
                    .fold(true, |in_range, value| in_range & (value.abs() <= MAX_MAGNITUDE))
                {
                    check_cells(&rows)?;
                }
                let mut distances = vec![0.0; values.len() / rows.n_cols() * n_centers];
                self.0.distances(isa, &values, &mut distances);
                Ok(digest(distances))
            })
        })
    }
}

impl Predictor for Manhattan {
    fn assign(&self, data: &Data, _measure: bool, run: &Run) -> Result<Assignment> {
        let (labels, distances) = self.nearest(data.dense(NAME)?, run)?;
        Ok(Assignment { labels, squared_distances: distances.into_iter().map(|d| d * d).collect() })
    }

    fn distances(&self, data: &Data, run: &Run) -> Option<Result<Vec<f64>>> {
        let blocks = data.dense(NAME).and_then(|rows| self.by_block(rows, run, |block| block));
        Some(blocks.map(|blocks| blocks.concat()))
    }
}
