//! Texts as vectors of their meaning, from a sentence-transformers model of the BERT type.
//!
//! ```no_run
//! use klump::Run;
//! use klump_embed::Embedder;
//!
//! let embedder = Embedder::open("all-MiniLM-L6-v2", &Run::new())?;
//! let vectors = embedder.embed(&["Where is my parcel?", "It never came"], &Run::new())?;
//! assert_eq!(vectors.len(), 2 * embedder.width());
//! # Ok::<(), klump_embed::Error>(())
//! ```

mod config;
mod embedder;
mod error;
mod hub;
mod network;
mod source;

pub use embedder::{Embedder, Identity, width_of};
pub use error::{Error, Result};
