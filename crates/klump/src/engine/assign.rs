//! One pass that labels rows and keeps nothing else.

use std::sync::OnceLock;

use klump_kernels::{
    Block, Bounds, Frame, Grouping, Packer, Panels, Precision, Rows, distances_to_own,
};

use super::plan;
use super::thresholds::REPACK_ROWS;
use crate::base::parallel::{self, block_range, block_rows};
use crate::data::{Points, check_cells};
use crate::{Result, Run};

/// The cluster of each row, and how far the row is from it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Assignment {
    /// The cluster; of two equally near centres, the lower.
    pub labels: Vec<u32>,
    /// The squared distance to it.
    pub squared_distances: Vec<f64>,
}

/// The nearest of `centers` for each row and, if `measure`, the squared distance to it. `cache`
/// keeps the centres packed at 16 bits between calls.
pub(crate) fn assign(
    rows: Rows,
    centers: &[f64],
    cache: &OnceLock<Panels>,
    measure: bool,
    run: &Run,
) -> Result<Assignment> {
    let (isa, n_rows, n_centers) = (run.isa()?, rows.n_rows(), centers.len() / rows.n_cols());
    let pack = |precision| {
        let packer = Packer::new(isa, Frame::new(&Rows::new(centers, rows.n_cols())), precision);
        Panels::new(packer, Grouping::plain(n_centers), centers.to_vec())
    };
    let cached = cache.get_or_init(|| pack(Precision::I16));
    let precision = match n_rows {
        ..REPACK_ROWS => Precision::I16,
        _ => plan::precision(cached.packer(), &rows, centers, plan::Workload::OnePass),
    };
    let reusable = precision == Precision::I16 && cached.packer().isa().name() == isa.name();
    let panels = if reusable { cached } else { &pack(precision) };

    let mut labels = vec![0; n_rows];
    let mut squared_distances = vec![0.0; if measure { n_rows } else { 0 }];
    let len = block_rows(n_rows);
    let mut distances = squared_distances.chunks_mut(len);
    let blocks = labels.chunks_mut(len).map(|labels| (labels, distances.next()));
    let cycles = Points::unweighted(rows).pass_cycles(n_centers);
    let out_of_range = parallel::map(run, cycles, blocks, |block, (labels, distances)| {
        let mut bounds = Bounds::default();
        bounds.reset(labels.len(), panels.grouping());
        let unpacked = Block { rows, range: block_range(n_rows, block), packed: None };
        let cost = bounds.search(&unpacked, panels, None);
        run.count_distances(cost.distances(panels));
        labels.copy_from_slice(bounds.labels());
        if let Some(distances) = distances {
            distances_to_own(isa, &rows, block * len, centers, labels, distances);
        }
        Ok(cost.out_of_range)
    })?;
    if out_of_range.contains(&true) {
        check_cells(&rows)?;
    }
    Ok(Assignment { labels, squared_distances })
}
