//! Scores of a clustering: on its own rows, or against other labels.
//!
//! Labels may be any numbers. Every row counts once, whatever weights the data has. For labels
//! with noise, see [`misplace_noise`] and [`Agreement::from_counts_with_noise`].
//!
//! ```
//! use klump::{Data, Metric, Run, metrics};
//!
//! let (data, labels) = (Data::new(&[0.0, 1.0, 10.0, 11.0], 1)?, [0, 0, 1, 1]);
//! let silhouette = metrics::silhouette(&data, &labels, Metric::Euclidean, &Run::new())?;
//! assert!((silhouette - 359.0 / 399.0).abs() < 1e-12);
//! assert_eq!(metrics::Agreement::new(&[7, 7, 3, 3], &labels)?.ari(), 1.0);
//! # Ok::<(), klump::Error>(())
//! ```

/// Checks the input, and evaluates `$body` on the pool with `$vectors` bound to its rows.
macro_rules! with_vectors {
    ($data:expr, $metric:expr, $run:expr, $vectors:ident => $body:expr) => {
        $run.install_for($data.n_rows() * $data.n_rows().max($data.n_cols()), || {
            match $data.matrix {
                $crate::data::Matrix::Dense(rows) => {
                    let $vectors = &$crate::metrics::Dense::new(rows, $metric, $run)?;
                    $body
                }
                $crate::data::Matrix::Sparse(rows) => {
                    let $vectors = &$crate::metrics::Sparse::new(rows, $metric)?;
                    $body
                }
            }
        })
    };
}

mod agreement;
mod chance;
mod dense;
mod groups;
mod noise;
mod sampled;
mod scatter;
mod silhouette;
mod sparse;
mod vectors;

pub use agreement::{Agreement, Average};
pub(crate) use dense::Dense;
pub(crate) use groups::Groups;
pub use noise::misplace_noise;
pub use sampled::{ClusterSilhouette, SampledSilhouette, sampled_silhouette};
pub(crate) use scatter::{Scatter, variance_ratio};
pub use scatter::{calinski_harabasz, davies_bouldin};
pub(crate) use silhouette::contrast;
pub use silhouette::{silhouette, silhouette_samples};
pub(crate) use sparse::Sparse;
pub(crate) use vectors::Vectors;
