//! The distance from each row to each centre.

use klump_kernels::{Distance, Rows, Targets};

use super::Model;
use crate::base::parallel;
use crate::data::{Matrix, check_cells};
use crate::{Data, Result, Run};

/// Roughly the cycles in one task.
const TASK_WORK: usize = 400_000;

impl Model {
    /// The distance from each row to each centre, row-major.
    pub fn transform(&self, data: &Data, run: &Run) -> Result<Vec<f64>> {
        let mut distances = self.table_for(data, run)?;
        self.transform_into(data, &mut distances, run).map(|()| distances)
    }

    /// Like [`transform`](Self::transform), into the caller's `f64` or `f32` buffer.
    pub fn transform_into<T: Distance>(&self, data: &Data, out: &mut [T], run: &Run) -> Result<()> {
        self.check_output(data, out.len())?;
        if let Some(own) = self.predictor.as_ref().and_then(|own| own.distances(data, run)) {
            out.iter_mut().zip(own?).for_each(|(out, distance)| *out = T::narrow(distance));
            return Ok(());
        }
        match data.matrix {
            _ if !self.has_centers() => Err(super::no_centers("distances to them")),
            Matrix::Dense(rows) => {
                self.with_dense_rows(rows, run, |rows| self.dense_distances(rows, out, run))
            }
            Matrix::Sparse(matrix) => self
                .with_sparse_rows(matrix, run, |centers, rows| centers.distances(rows, out, run)),
        }
    }

    fn dense_distances<T: Distance>(&self, rows: Rows, out: &mut [T], run: &Run) -> Result<()> {
        let targets =
            self.targets.get_or_init(|| Targets::new(self.centers().to_vec(), self.n_cols));
        let (isa, n_clusters) = (run.isa()?, self.n_clusters());
        let row_cycles = (n_clusters + 16) * (self.n_cols + 24) / 16;
        let len = (TASK_WORK / row_cycles).max(1).next_multiple_of(48);
        let blocks = out.chunks_mut(len * n_clusters);
        let in_range = parallel::map(run, rows.n_rows() * row_cycles, blocks, |block, out| {
            Ok(targets.distances(isa, &rows, block * len, out))
        })?;
        if in_range.contains(&false) { check_cells(&rows) } else { Ok(()) }
    }
}

/// What `digest` makes of each row's distances to the `targets`, which are never all stored.
pub(crate) fn map_distances<T: Send>(
    targets: &Targets,
    rows: Rows,
    run: &Run,
    digest: impl Fn(&mut [f64]) -> T + Sync,
) -> Result<Vec<T>> {
    const BLOCK: usize = 96;
    let (isa, n_rows, width) = (run.isa()?, rows.n_rows(), targets.n_targets());
    let cycles = n_rows * width * (4 + rows.n_cols() / 16);
    let blocks = run.install_for(cycles, || {
        parallel::map(run, cycles, (0..n_rows).step_by(BLOCK), |_, first| {
            let mut distances = vec![0.0; BLOCK.min(n_rows - first) * width];
            if !targets.distances(isa, &rows, first, &mut distances) {
                check_cells(&rows)?;
            }
            Ok(Vec::from_iter(distances.chunks_mut(width).map(&digest)))
        })
    })?;
    Ok(blocks.into_iter().flatten().collect())
}
