//! The one error type of the crate.

use std::path::PathBuf;

/// The result of anything that can refuse its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused or stopped. Rows and columns count from zero.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    #[error(
        "row {row}, column {column} is {}; drop the row or fill in the value",
        if value.is_nan() { "NaN" } else { "infinity" }
    )]
    NotFinite { row: usize, column: usize, value: f64 },
    #[error(
        "row {row}, column {column} is {value:e}, outside the supported range of ±1e130; \
         rescale the data"
    )]
    TooLarge { row: usize, column: usize, value: f64 },
    #[error(
        "n_samples={n_rows} should be >= n_clusters={n_clusters}; \
         give more rows or ask for fewer clusters"
    )]
    TooFewRows { n_rows: usize, n_clusters: usize },
    #[error("the data has {found} columns, but the model was fitted on {expected}")]
    Width { expected: usize, found: usize },
    /// The data is malformed in another way.
    #[error("{0}")]
    Data(String),
    #[error("invalid sample weights: {0}")]
    Weights(String),
    #[error("invalid parameter: {0}")]
    Parameter(String),
    /// The bytes are not a model that this version can read.
    #[error("{0}")]
    ModelFile(String),
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },
    /// The system refused memory or threads.
    #[error("{0}")]
    Resources(String),
    #[error("interrupted")]
    Cancelled,
    #[error("the deadline has passed")]
    OutOfTime,
}
