//! The one error type of the crate.

use std::path::PathBuf;

use super::wording::uses_flags;

/// The result of anything that can refuse its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused or stopped. Rows and columns count from zero.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields explain themselves")]
pub enum Error {
    /// A cell is NaN or infinite.
    #[error(
        "row {row}, column {column} is {}; drop the row or fill in the value",
        if value.is_nan() { "NaN" } else { "infinity" }
    )]
    NotFinite { row: usize, column: usize, value: f64 },
    /// A cell is so large that sums of squares could overflow.
    #[error(
        "row {row}, column {column} is {value:e}, outside the supported range of ±1e130; \
         rescale the data"
    )]
    TooLarge { row: usize, column: usize, value: f64 },
    /// There are fewer rows than clusters.
    #[error("{}; give more rows or ask for fewer clusters", too_few_rows(*n_rows, *n_clusters))]
    TooFewRows { n_rows: usize, n_clusters: usize },
    /// The rows are not as wide as those that the model was fitted on.
    #[error("the data has {found} columns, but the model was fitted on {expected}")]
    Width { expected: usize, found: usize },
    /// The data is malformed in another way.
    #[error("{0}")]
    Data(String),
    /// The weights do not match the rows, are out of range, or are all zero.
    #[error("invalid sample weights: {0}")]
    Weights(String),
    /// A parameter is unknown or out of range, or the method cannot do what was asked.
    #[error("invalid parameter: {0}")]
    Parameter(String),
    /// The bytes are not a model that this version can read.
    #[error("{0}")]
    ModelFile(String),
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },
    /// The system refused memory or threads.
    #[error("{0}")]
    Resources(String),
    /// The [`Run`](crate::Run) was cancelled.
    #[error("interrupted")]
    Cancelled,
    /// The [`Run`](crate::Run) passed its deadline.
    #[error("the deadline has passed")]
    OutOfTime,
}

/// The checks of scikit-learn look for `n_samples`, which means nothing on the command line.
fn too_few_rows(n_rows: usize, n_clusters: usize) -> String {
    match uses_flags() {
        true => format!("-k {n_clusters} is more than the number of rows, {n_rows}"),
        false => format!("n_samples={n_rows} should be >= n_clusters={n_clusters}"),
    }
}

impl Error {
    /// For the cosine metric, when no row with weight has a length.
    pub(crate) fn no_direction() -> Self {
        Self::Data("every row is zero, so none has a direction".into())
    }
}
