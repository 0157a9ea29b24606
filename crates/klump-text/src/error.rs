//! What can go wrong with text.

/// The result of a fallible text operation.
pub type Result<T> = std::result::Result<T, Error>;

/// Why documents could not be turned into vectors.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error("{} {problem}", klump::option_name(name))]
    Setting {
        /// The setting's name.
        name: &'static str,
        /// What it must be, and what it was.
        problem: String,
    },
    /// No term is left to describe the documents with. Holds the cause and the remedy.
    #[error("the vocabulary is empty: {0}")]
    EmptyVocabulary(String),
    /// The documents, of which it holds the number, have no other words than stop words.
    #[error(
        "the vocabulary is empty: the {0} documents hold only stop words; turn the stop words off to use them"
    )]
    OnlyStopWords(usize),
    /// The matrix would outgrow its 32-bit indices.
    #[error(
        "the documents hold {0} (document, term) pairs, above the limit of {max}; use fewer documents or shorter n-grams",
        max = i32::MAX
    )]
    TooLarge(usize),
    /// A vocabulary that was given or saved cannot be used.
    #[error("the vocabulary cannot be used: {0}")]
    Vocabulary(String),
    /// The run was cancelled, or its threads could not start.
    #[error(transparent)]
    Run(#[from] klump::Error),
}
