//! Clustering rows that arrive without end.
//!
//! [`Coreset`] keeps a small weighted summary of all rows so far. Summaries of different parts of
//! the data can be merged, and k-means on a summary gives centres nearly as good as on the rows.
//!
//! ```
//! use klump::stream::Coreset;
//! use klump::{Algorithm, Data, KMeans, Run};
//!
//! let mut coreset = Coreset::new(1, Coreset::bucket_size_for(2), 0)?;
//! for _ in 0..1000 {
//!     coreset.insert(&Data::new(&[0.0, 1.0, 10.0, 11.0], 1)?, &Run::new())?;
//! }
//! let fit = KMeans::new(2).fit(&coreset.snapshot().data()?)?;
//! assert_eq!(fit.inertia, 1000.0);
//! # Ok::<(), klump::Error>(())
//! ```

mod bucket;
mod coreset;
mod stored;
mod tree;

pub use bucket::Summary;
pub use coreset::{Coreset, HalfLife};
