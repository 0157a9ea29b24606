//! DBSCAN (Ester, Kriegel, Sander and Xu, 1996), by comparing all pairs of rows.
//!
//! Time grows with the square of the rows, and memory with the rows. The paper gives a border row
//! to whichever cluster reaches it first. Here it joins its nearest core row, as a new row does, so
//! that its cluster does not depend on the order of the rows.

use garde::Validate;
use klump_kernels::squared_distance;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::parallel;
use crate::base::params::within;
use crate::result::Solver;
use crate::{Cells, Data, Detail, Details, Fit, Model, Partition, Result, Run};

/// DBSCAN: clusters of any shape where rows lie densely, and noise elsewhere.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
pub struct DBSCAN {
    /// The distance within which two rows are neighbours.
    #[garde(custom(within(0.0..=1e150)))]
    #[schemars(extend("unit" = "distance"))]
    pub eps: f64,
    /// The neighbours, or their weight, that make a row a core row. It counts itself.
    #[garde(range(min = 1))]
    pub min_samples: usize,
}

impl Default for DBSCAN {
    fn default() -> Self {
        Self { eps: 0.5, min_samples: 5 }
    }
}

impl Solver for DBSCAN {
    const NAME: &'static str = "dbscan";

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let (points, n_rows, n_cols) = (data.points("DBSCAN")?, data.n_rows(), data.n_cols());
        data.check_cells()?;
        let cells = points.rows.gather(0..n_rows);
        let row = |row: usize| &cells[row * n_cols..][..n_cols];
        let are_near = |a, b| squared_distance(row(a), row(b)) <= self.eps * self.eps;

        let weight_near =
            |a| (0..n_rows).filter(|&b| are_near(a, b)).map(|b| points.weight(b)).sum();
        let cycles = n_rows.saturating_mul(cells.len());
        let neighbors: Vec<f64> = run.install_for(cycles, || {
            parallel::map(run, cycles, 0..n_rows, |_, a| Ok(weight_near(a)))
        })?;
        let is_core =
            |&row: &usize| points.weight(row) > 0.0 && neighbors[row] >= self.min_samples as f64;
        let cores: Vec<usize> = (0..n_rows).filter(is_core).collect();

        // Each cluster is a connected component of the core rows.
        let (mut labels, mut n_clusters) = (vec![0; cores.len()], 0);
        let mut unvisited: Vec<usize> = (0..cores.len()).rev().collect();
        while let Some(seed) = unvisited.pop() {
            let mut frontier = vec![seed];
            while let Some(core) = frontier.pop() {
                run.check()?;
                labels[core] = n_clusters;
                frontier
                    .extend(unvisited.extract_if(.., |other| are_near(cores[core], cores[*other])));
            }
            n_clusters += 1;
        }

        let indices = Detail::list(Cells::Rows(cores.iter().map(|&row| row as u32).collect()));
        let details = Details::default().with("core_sample_indices", indices);
        let radii = vec![self.eps; cores.len()];
        let model =
            Model::of_prototypes((points.rows.gather(cores), n_cols), labels, radii, details)?;
        let partition = Partition::new(model.predict_with(data, run)?, model.n_clusters());
        let row_values = [("n_neighbors", neighbors)].into();
        Fit { row_values, ..Fit::new(partition, model) }.numbered_by_size(data, run)
    }
}
