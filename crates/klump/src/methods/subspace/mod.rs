//! Which columns carry groups, and how much each should count.
//!
//! Columns that carry the same groups depend on each other, and an unrelated column depends on none
//! of them. So the columns are first split into independent blocks, and each block is searched for
//! clear clusters by itself. In a block that has some, a column's weight is its deviation between
//! them over its deviation within them. The other blocks are set aside, unless no block has any.
//!
//! The weights are those of sparse k-means (Witten and Tibshirani, 2010) in spirit. That method,
//! like entropy weighting, rewards any column that can be cut cleanly, such as an unrelated flag,
//! and any set of correlated columns. Here a cut must first pass the tests of
//! [`select`](crate::select).
//!
//! ```
//! use klump::{Algorithm, Data, SubspaceKMeans};
//!
//! // The first column has two groups, and the second, which is far wider, has none.
//! let row = |i: i32| [f64::from(i % 2 * 10) + f64::from(i).sin(), f64::from(i * 37 % 1000)];
//! let rows: Vec<f64> = (0..200).flat_map(row).collect();
//! let fit = SubspaceKMeans::new(2).fit(&Data::new(&rows, 2)?)?;
//! assert_eq!(fit.model.details().reals("feature_weights")?, [1.0, 0.0]);
//! assert!(fit.labels.chunks(2).all(|pair| pair[0] != pair[1]));
//! # Ok::<(), klump::Error>(())
//! ```

mod dependence;
mod derived;
mod grouping;
mod kmeans;
mod sample;
mod thresholds;
mod weights;

pub use kmeans::SubspaceKMeans;
pub use sample::Column;
pub use thresholds::SAMPLE_ROWS;
pub use weights::{Relevance, Weighting, learn};
