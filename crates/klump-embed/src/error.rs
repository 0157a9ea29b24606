//! Why a model cannot be had or run.

/// The result of anything that can refuse a model.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused or stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model is missing, unsupported, damaged, or not the one that was asked for.
    #[error("the embedding model {model:?} {problem}")]
    Model {
        /// Its folder, or its name on the hub.
        model: String,
        /// The rest of the sentence, with the remedy.
        problem: String,
    },
    /// The run was cancelled, or a file could not be read or written.
    #[error(transparent)]
    Run(#[from] klump::Error),
}

impl Error {
    pub(crate) fn about(model: &str, problem: impl Into<String>) -> Self {
        Self::Model { model: model.to_owned(), problem: problem.into() }
    }
}
