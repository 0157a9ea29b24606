//! Methods whose clusters gather around real rows, found by passing messages between them.
//!
//! The papers maximise similarities. Here everything is a cost, which is minus a similarity, and
//! what a row pays to be an exemplar is its price, which is minus its preference.

mod affinity;
mod coreset;
pub(crate) mod costs;
mod flips;
mod frsde;
mod frsmeap;
mod hierarchy;
pub(crate) mod links;
mod meap;
pub(crate) mod median;
mod messages;
pub(crate) mod problem;
mod propagate;
pub(crate) mod sites;
mod staged;

pub use affinity::{Affinity, AffinityPropagation, Preference};
pub use frsde::{DensityTarget, FRSDE};
pub use frsmeap::{FRSMEAP, Preset};
pub use meap::MEAP;

use crate::base::memory::check_centers_fit;
use crate::data::Matrix;
use crate::{Cells, Data, Detail, Details, Error, Metric, Model, Result};

/// Refuses a precomputed matrix that does not relate each row to each other.
pub(crate) fn check_square(data: &Data, what: &str) -> Result<()> {
    let (n_rows, n_cols) = (data.n_rows(), data.n_cols());
    if n_rows == n_cols {
        return Ok(());
    }
    Err(Error::Data(format!(
        "a precomputed matrix of {what} must be square, but this has {n_rows} rows and {n_cols} \
         columns"
    )))
}

/// A rule for `garde`, whose ranges let NaN pass.
fn is_finite(value: &Option<f64>, (): &()) -> garde::Result {
    match value.is_none_or(f64::is_finite) {
        true => Ok(()),
        false => Err(garde::Error::new("must be finite")),
    }
}

/// A rule for `garde`, which would spell out such bounds in full.
fn is_positive(value: &Option<f64>, (): &()) -> garde::Result {
    match value.is_none_or(|value| (1e-140..=1e140).contains(&value)) {
        true => Ok(()),
        false => Err(garde::Error::new("must be positive, between 1e-140 and 1e140")),
    }
}

/// A rule for `garde`.
fn is_damping(value: &f64, (): &()) -> garde::Result {
    match (0.5..1.0).contains(value) {
        true => Ok(()),
        false => Err(garde::Error::new(format!("must be at least 0.5 and below 1, not {value}"))),
    }
}

/// The values of these rows, row-major.
pub(crate) fn gather(data: &Data, rows: &[u32]) -> Result<Vec<f64>> {
    let rows = rows.iter().map(|&row| row as usize);
    match data.matrix {
        Matrix::Dense(dense) => Ok(dense.gather(rows)),
        Matrix::Sparse(matrix) => {
            check_centers_fit(rows.len(), data.n_cols())?;
            let mut values = vec![0.0; rows.len() * data.n_cols()];
            for (values, row) in values.chunks_mut(data.n_cols()).zip(rows) {
                matrix.row(row).for_each(|(column, value)| values[column] = value);
            }
            Ok(values)
        }
    }
}

/// The training row at the centre of each cluster, as a detail.
pub(crate) fn center_rows(rows: &[u32]) -> Detail {
    Detail::list(Cells::Rows(rows.to_vec())).by_cluster()
}

/// A Euclidean model whose centres are these rows, and its details with their indices.
pub(crate) fn centered_on(data: &Data, rows: &[u32]) -> Result<(Model, Details)> {
    let model = Model::fitted(gather(data, rows)?, data.n_cols(), Metric::Euclidean);
    Ok((model, Details::default().with("cluster_centers_indices", center_rows(rows))))
}
