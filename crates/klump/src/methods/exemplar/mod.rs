//! Methods whose clusters gather around real rows, or medians, instead of means.
//!
//! Affinity propagation and its relatives find exemplars by passing messages, and k-medoids by
//! swaps. Both solve a facility location problem, and share its terms:
//!
//! | Term | Meaning |
//! |---|---|
//! | Point | A distinct row, with the summed weight of the rows that equal it |
//! | Cost | What a point pays to join another: a distance, or minus a similarity |
//! | Link | A pair of points with a finite cost |
//! | Penalty | What a point pays to be an exemplar: minus its preference |

mod affinity;
mod clumps;
mod costs;
mod distinct;
mod enclosing_ball;
mod facility;
mod frsde;
mod frsmeap;
mod hierarchy;
mod kcenter;
mod kmedians;
mod kmedoids;
mod links;
mod local_search;
mod meap;
mod median;
mod messages;
mod propagate;
mod remote;
mod staged;
mod swap;
mod thresholds;

pub use affinity::{Affinity, AffinityPropagation, Preference};
pub use frsde::{DensityTarget, FRSDE};
pub use frsmeap::{FRSMEAP, Preset};
pub use kcenter::KCenter;
pub use kmedians::KMedians;
pub use kmedoids::{Dissimilarity, KMedoids, MedoidInit, MedoidSearch};
pub use meap::MEAP;

use crate::base::memory::check_centers_fit;
use crate::data::Matrix;
use crate::{Cells, Data, Detail, Details, Error, Metric, Model, Result};

/// Refuses a precomputed matrix that does not relate each row to each other.
fn check_square(data: &Data, what: &str) -> Result<()> {
    let (n_rows, n_cols) = (data.n_rows(), data.n_cols());
    if n_rows == n_cols {
        return Ok(());
    }
    Err(Error::Data(format!(
        "a precomputed matrix of {what} must be square, but this has {n_rows} rows and {n_cols} \
         columns"
    )))
}

/// The values of these rows, row-major.
fn gather(data: &Data, rows: &[u32]) -> Result<Vec<f64>> {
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
fn center_rows(rows: &[u32]) -> Detail {
    Detail::list(Cells::Rows(rows.to_vec())).by_cluster()
}

/// A Euclidean model whose centres are these rows, and its details with their indices.
fn centered_on(data: &Data, rows: &[u32]) -> Result<(Model, Details)> {
    let model = Model::fitted(gather(data, rows)?, data.n_cols(), Metric::Euclidean);
    Ok((model, Details::default().with("cluster_centers_indices", center_rows(rows))))
}
