//! Recursive partition based k-means (Capó, Pérez and Lozano, 2017).

use std::collections::HashMap;

use garde::Validate;
use klump_kernels::squared_distance;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::part::lloyd;
use crate::base::params::within;
use crate::data::{Points, check_cells};
use crate::engine::{Space, sum_clusters};
use crate::result::{Limits, Solver};
use crate::{Algorithm, Data, Fit, KMeans, Metric, Result, Run, Stop, Strategy};

/// A grid with a cell for every few rows saves nothing, unless all its cells are few.
const ROWS_PER_CELL: usize = 8;
const FEW_CELLS: usize = 4096;

/// RPKM: k-means on the occupied cells of ever finer grids, for many rows of a few columns.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct RPKM {
    /// The number of clusters.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: usize,
    /// The finest grid halves each column's range this many times.
    #[garde(range(min = 1, max = 16))]
    pub max_depth: usize,
    /// Stop when a finer grid shifts the centres, in squares, by no more than this share of the
    /// variance within clusters.
    #[garde(custom(within(0.0..)))]
    pub tol: f64,
}

impl Default for RPKM {
    fn default() -> Self {
        Self::new(8)
    }
}

/// The means and weights of a grid's occupied cells.
struct Grid {
    means: Vec<f64>,
    weights: Vec<f64>,
}

impl Grid {
    /// The grid that halves the `ranges` of the columns `depth` times, unless it has more than `limit` cells.
    fn new(
        points: Points,
        ranges: &[(f64, f64)],
        (depth, limit): (usize, usize),
        space: &Space,
    ) -> Result<Option<Self>> {
        let (side, n_cols) = (f64::from(1 << depth), points.n_cols());
        let (mut cells, mut labels) = (HashMap::<Vec<u16>, u32>::new(), vec![0; points.len()]);
        let (mut values, mut key) = (Vec::new(), Vec::new());
        for row in (0..points.len()).filter(|&row| points.weight(row) > 0.0) {
            values.clear();
            key.clear();
            points.rows.append_row(row, &mut values);
            // A constant column gives NaN here, which is cast to zero.
            let place = |(x, (low, high)): (&f64, &(f64, f64))| {
                ((x - low) / (high - low) * side).clamp(0.0, side - 1.0) as u16
            };
            key.extend(values.iter().zip(ranges).map(place));
            labels[row] = match cells.get(&key) {
                Some(&cell) => cell,
                None if cells.len() == limit => return Ok(None),
                None => {
                    cells.insert(key.clone(), cells.len() as u32);
                    cells.len() as u32 - 1
                }
            };
        }
        let (weight, count) = (|row| points.weight(row), cells.len());
        let sums = sum_clusters(&points.rows, weight, (&labels, count), &space.packer, space.run)?;
        let mut means = vec![0.0; count * n_cols];
        for (cell, mean) in means.chunks_mut(n_cols).enumerate() {
            sums.mean(&space.packer, cell, mean);
        }
        Ok(Some(Self { means, weights: (0..count).map(|cell| sums.weight(cell)).collect() }))
    }

    fn data(&self) -> Result<Data<'_>> {
        let cells = Data::new(&self.means, self.means.len() / self.weights.len())?;
        Ok(Data { weights: Some(&self.weights), ..cells })
    }
}

impl RPKM {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters, max_depth: 6, tol: 1e-4 }
    }

    /// The grids with more cells than clusters, from the finest that is small enough, and whether
    /// that has the full depth. Each is made from the one before, so that the rows are read once.
    fn grids(&self, points: Points, run: &Run) -> Result<(Vec<Grid>, bool)> {
        check_cells(&points.rows)?;
        let space = Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, run)?;
        let (mut ranges, mut values) = (vec![(f64::MAX, f64::MIN); points.n_cols()], Vec::new());
        for row in (0..points.len()).filter(|&row| points.weight(row) > 0.0) {
            values.clear();
            points.rows.append_row(row, &mut values);
            ranges
                .iter_mut()
                .zip(&values)
                .for_each(|(range, x)| *range = (x.min(range.0), x.max(range.1)));
        }
        let (mut grids, mut is_deep) = (Vec::<Grid>::new(), true);
        let limit = (points.len() / ROWS_PER_CELL).max(FEW_CELLS);
        for depth in (1..=self.max_depth).rev() {
            run.check()?;
            let finer = grids.last().map_or(Ok(points), |grid| grid.data()?.points(Self::NAME))?;
            match Grid::new(finer, &ranges, (depth, limit), &space)? {
                Some(grid) if grid.weights.len() <= self.n_clusters => break,
                Some(grid) => grids.push(grid),
                None => is_deep = false,
            }
        }
        Ok((grids, is_deep))
    }
}

impl Solver for RPKM {
    const NAME: &'static str = "rpkm";
    const FILLS_CLUSTERS: bool = false;

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let (points, kmeans) = (data.points("RPKM")?, KMeans::new(self.n_clusters));
        let (grids, is_deep) =
            run.install_for(points.pass_cycles(1), || self.grids(points, run))?;
        // If no grid has enough cells, or none few enough, the rows are the cells.
        let Some((coarsest, finer)) = grids.split_last() else { return kmeans.fit_with(data, run) };
        let (mut model, inner) =
            (kmeans.fit_with(&coarsest.data()?, &run.unobserved())?.model, run.unobserved());
        for grid in finer.iter().rev() {
            let fit = lloyd(kmeans.clone(), model.centers(), &grid.data()?, &inner)?;
            let variance =
                fit.inertia / (grid.weights.iter().sum::<f64>() * points.n_cols() as f64);
            let shift = squared_distance(model.centers(), fit.model.centers());
            model = fit.model;
            if shift <= self.tol * variance {
                break;
            }
        }
        let fit = match is_deep {
            true => Fit::of(model, data, 1, Stop::Converged, run)?,
            false => lloyd(kmeans, model.centers(), data, run)?,
        };
        fit.numbered_by_size(data, run)
    }
}
