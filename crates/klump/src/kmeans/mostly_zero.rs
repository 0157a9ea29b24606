//! Dense rows that are nearly all zeros, such as TF-IDF after `toarray()`.
//!
//! Under Lloyd's rule each such row sticks to the centre that it is part of. The sparse search does
//! not have that fault and reads far less, so it finds their centres.

use klump_kernels::Rows;

use super::sparse;
use super::thresholds::SPARSITY;
use crate::data::CsrBuffer;
use crate::{KMeans, Metric, Result, Run};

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
    if n_cols < SPARSITY || sparse_copy(rows, probe, run)?.is_none() {
        return Ok(None);
    }
    let Some(copy) = sparse_copy(rows, 0..n_rows, run)? else { return Ok(None) };
    copy.view().check()?;
    Ok(Some(sparse::fit(params, metric, copy.view(), weights, run)?.model.centers().to_vec()))
}

/// Gives up as soon as the `chosen` rows have too many values.
fn sparse_copy(
    rows: Rows,
    chosen: impl ExactSizeIterator<Item = usize>,
    run: &Run,
) -> Result<Option<CsrBuffer>> {
    let most = chosen.len() * rows.n_cols() / SPARSITY;
    let (mut copy, mut cells, mut columns) =
        (CsrBuffer::new(rows.n_cols()), Vec::new(), Vec::new());
    for row in chosen {
        run.check()?;
        cells.clear();
        rows.append_row(row, &mut cells);
        columns.clear();
        columns.extend((0..cells.len()).filter(|&column| cells[column] != 0.0));
        if copy.push(columns.iter().copied(), columns.iter().map(|&column| cells[column])) > most {
            return Ok(None);
        }
    }
    Ok(Some(copy))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_value_too_many_keeps_the_dense_route() {
        let mut values = vec![0.0; 40 * SPARSITY];
        (0..40).for_each(|row| values[row * SPARSITY + row % 4] = 1.0);
        let is_sparse = |values: &[f64]| {
            let rows = Rows::new(values, SPARSITY);
            centers(&KMeans::new(2), Metric::Euclidean, rows, None, &Run::new()).unwrap().is_some()
        };
        assert!(is_sparse(&values));
        // In a row that the probe skips.
        values[SPARSITY + 9] = 1.0;
        assert!(!is_sparse(&values));
    }
}
