//! The model that turns text into vectors of its meaning. Without the feature `embed`, each use of
//! one is refused.

use serde::{Deserialize, Serialize};

/// A sentence-transformers model, as a model file records it. Every field is part of the format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Embedding {
    /// A folder, or a name on the hub.
    pub model: String,
    /// The commit, for a model on the hub.
    revision: Option<String>,
    sha256: String,
    pub width: usize,
    /// Opened when first needed, so that a model file opens without it. Clones share it.
    #[cfg(feature = "embed")]
    #[serde(skip)]
    opened: std::sync::Arc<std::sync::OnceLock<klump_embed::Embedder>>,
}

impl Embedding {
    /// The same model in another place.
    pub fn moved_to(&self, model: String) -> Self {
        Self {
            model,
            revision: None,
            sha256: self.sha256.clone(),
            width: self.width,
            #[cfg(feature = "embed")]
            opened: Default::default(),
        }
    }
}

#[cfg(feature = "embed")]
mod present {
    use std::sync::Arc;

    use klump::{Run, for_caller};
    use klump_embed::{Embedder, Identity};

    use super::Embedding;
    use crate::{Error, Result};

    impl Embedding {
        pub fn open(model: &str, run: &Run) -> Result<Self> {
            let embedder = Embedder::open(model, run)?;
            let Identity { model, revision, sha256 } = embedder.identity().clone();
            let width = embedder.width();
            Ok(Self { model, revision, sha256, width, opened: Arc::new(embedder.into()) })
        }

        pub fn width_of(model: &str, run: &Run) -> Result<usize> {
            Ok(klump_embed::width_of(model, run)?)
        }

        /// Rows of length one, or of zeros for a blank text.
        pub fn directions(&self, texts: &[impl AsRef<str>], run: &Run) -> Result<Vec<f32>> {
            if self.opened.get().is_none() {
                // A lock here could deadlock, since a waiting thread of the pool takes on other work.
                drop(self.opened.set(self.reopen(run)?));
            }
            Ok(self.opened.get().expect("it was just set").directions(texts, run)?)
        }

        fn reopen(&self, run: &Run) -> Result<Embedder> {
            let Self { model, revision, sha256, width, .. } = self.clone();
            match Embedder::reopen(&Identity { model, revision, sha256 }, run) {
                Ok(embedder) if embedder.width() == width => Ok(embedder),
                Ok(_) => {
                    let problem =
                        "the model is damaged (its embedding has another width); save it again";
                    Err(klump::Error::ModelFile(problem.to_owned()).into())
                }
                Err(error @ klump_embed::Error::Model { .. }) => {
                    let remedy = for_caller("`embed` says where it is now");
                    Err(klump_table::Error::new(format!("{error} ({remedy})")).into())
                }
                Err(error) => Err(error.into()),
            }
        }
    }

    impl From<klump_embed::Error> for Error {
        fn from(error: klump_embed::Error) -> Self {
            match error {
                klump_embed::Error::Run(error) => error.into(),
                error => klump_table::Error::new(error.to_string()).into(),
            }
        }
    }
}

#[cfg(not(feature = "embed"))]
mod absent {
    use klump::Run;

    use super::Embedding;
    use crate::Result;

    impl Embedding {
        pub fn open(model: &str, _: &Run) -> Result<Self> {
            refuse(model)
        }

        pub fn width_of(model: &str, _: &Run) -> Result<usize> {
            refuse(model)
        }

        pub fn directions(&self, _: &[impl AsRef<str>], _: &Run) -> Result<Vec<f32>> {
            refuse(&self.model)
        }
    }

    fn refuse<T>(model: &str) -> Result<T> {
        let problem = format!(
            "this klump cannot run the embedding model {model:?}; build it with the Cargo feature \"embed\""
        );
        Err(klump_table::Error::new(problem).into())
    }
}
