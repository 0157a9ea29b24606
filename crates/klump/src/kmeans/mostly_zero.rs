//! Dense rows that are nearly all zeros, such as TF-IDF after `toarray()`.
//!
//! Under Lloyd's rule each such row sticks to the centre that it is part of. The sparse search does
//! not have that fault and reads far less, so it finds their centres.

use klump_kernels::Rows;

use super::sparse;
use crate::{Csr, KMeans, Metric, Result, Run};

/// At most one cell in this many is not zero.
const SPARSITY: usize = 50;
const PROBE_ROWS: usize = 16;

/// The centres from a sparse copy of the rows, or `None` if too many cells have values.
pub(super) fn centers(
    params: &KMeans,
    metric: Metric,
    rows: Rows,
    weights: Option<&[f64]>,
    run: &Run,
) -> Result<Option<Vec<f64>>> {
    let (n_rows, n_cols) = (rows.n_rows(), rows.n_cols());
    // Ordinary data is turned away at its first row.
    let probe = (0..n_rows).step_by(n_rows.div_ceil(PROBE_ROWS));
    if n_cols < SPARSITY || Entries::of(rows, probe, run)?.is_none() {
        return Ok(None);
    }
    let Some(copy) = Entries::of(rows, 0..n_rows, run)? else { return Ok(None) };
    let matrix = Csr::new(&copy.indptr[..], &copy.indices[..], &copy.values[..], n_cols)?;
    Ok(Some(sparse::fit(params, metric, matrix, weights, run)?.model.centers().to_vec()))
}

struct Entries {
    indptr: Vec<i64>,
    indices: Vec<i64>,
    values: Vec<f64>,
}

impl Entries {
    /// Gives up as soon as the `chosen` rows have too many values.
    fn of(
        rows: Rows,
        chosen: impl ExactSizeIterator<Item = usize>,
        run: &Run,
    ) -> Result<Option<Self>> {
        let most = chosen.len() * rows.n_cols() / SPARSITY;
        let mut copy = Self { indptr: vec![0], indices: Vec::new(), values: Vec::new() };
        let mut cells = Vec::new();
        for row in chosen {
            run.check()?;
            cells.clear();
            rows.append_row(row, &mut cells);
            for (column, &value) in (0..).zip(&cells).filter(|&(_, &value)| value != 0.0) {
                copy.indices.push(column);
                copy.values.push(value);
            }
            if copy.values.len() > most {
                return Ok(None);
            }
            copy.indptr.push(copy.values.len() as i64);
        }
        Ok(Some(copy))
    }
}
