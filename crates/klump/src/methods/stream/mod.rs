//! Clustering rows that arrive without end.
//!
//! [`StreamingKMeans`], [`Birch`], [`CluStream`] and [`StreamLSearch`] each `start` a state that takes
//! batches of any size, and gives a model whenever it is asked.
//!
//! ```
//! use klump::{Data, Run, StreamingKMeans};
//!
//! let (mut stream, run) = (StreamingKMeans::new(2).start(1, 0)?, Run::new());
//! stream.insert(&Data::new(&[0.0, 1.0, 2.0], 1)?, None, &run)?;
//! stream.insert(&Data::new(&[10.0, 11.0], 1)?, None, &run)?;
//! assert_eq!(stream.model(&run)?.centers(), [1.0, 10.5]);
//! # Ok::<(), klump::Error>(())
//! ```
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

mod batch;
mod birch;
mod bucket;
mod cache;
mod clock;
mod clustream;
mod coreset;
mod kmeans;
mod lsearch;
mod online;
mod reservoir;
mod restart;
mod sharpen;
mod solve;
mod state;
mod stored;
#[cfg(test)]
mod tests;
mod thresholds;
mod tree;

pub use birch::{Birch, BirchTree};
pub use bucket::WeightedPoints;
pub use clustream::{CluStream, MicroClusters};
pub use coreset::Coreset;
pub use kmeans::{Clock, KMeansStream, StreamingKMeans, Structure};
pub use lsearch::{Chunks, StreamLSearch};
pub use state::State;
#[doc(hidden)]
pub use stored::{seal, unseal};
