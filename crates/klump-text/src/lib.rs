//! Chinese and English text as TF-IDF vectors, and the terms that name a cluster.
//!
//! ```
//! use klump::{Algorithm, Run, SphericalKMeans};
//! use klump_text::{Settings, Vectorizer, topics};
//!
//! let documents = ["apple pear fruit", "pear apple juice", "goal match team", "team goal score"];
//! let settings = Settings::for_topics(documents.len());
//! let (vectorizer, matrix) = Vectorizer::fit(settings, &documents, &Run::new())?;
//! let fit = SphericalKMeans::new(2).fit(&matrix.data()?)?;
//! let labels: Vec<_> = fit.labels.iter().copied().map(Some).collect();
//! let found = topics(&matrix, &vectorizer.terms(), &labels, 2, 2);
//! assert_eq!(found[fit.labels[2] as usize].terms, ["goal", "team"]);
//! # Ok::<(), klump_text::Error>(())
//! ```

mod clean;
mod count;
mod error;
mod matrix;
pub mod personal;
mod phrases;
mod settings;
pub mod stop_words;
mod tokenizer;
mod topics;
mod vectorizer;

pub use error::{Error, Result};
pub use matrix::Matrix;
pub use rust_stemmers::Algorithm as Stemmer;
pub use settings::{Frequency, LONGEST_NGRAM, Norm, Settings, Tokenizing, Weighting};
pub use tokenizer::Tokenizer;
pub use topics::{Topic, topics};
pub use vectorizer::Vectorizer;
