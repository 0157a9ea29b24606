//! What a method gives: a [`Partition`] of the rows, and in its [`Fit`] a [`Model`] for new ones.

pub(crate) mod algorithm;
mod choice;
pub(crate) mod fit;
pub(crate) mod model;
pub(crate) mod numbering;
mod partition;
pub(crate) mod predictors;

pub(crate) use algorithm::{Limits, Solver};
pub use choice::{Choice, Score};
pub use partition::{NOISE, Partition, count_labels};
