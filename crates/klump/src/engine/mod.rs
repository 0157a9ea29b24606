//! Nearest centres, and the passes built on them: Lloyd's steps, seeding and tiles.
//!
//! Work is cut into blocks by the shape of the data alone, and partial results are combined in
//! block order, so the number of threads never changes a bit of the result.

mod assign;
mod converge;
mod lloyd;
mod mend;
pub(crate) mod plan;
mod prepared;
mod refine;
mod sampler;
pub(crate) mod seeding;
pub(crate) mod sparse;
pub(crate) mod tiles;
mod totals;

pub use assign::Assignment;
pub(crate) use assign::assign;
pub(crate) use converge::{Goal, Rule};
pub(crate) use lloyd::{Clusters, Lloyd};
pub(crate) use mend::{FAR_ROWS, TopRows};
pub(crate) use prepared::{Prepared, Space};
pub(crate) use refine::ROUNDED_MEANS;
pub(crate) use sampler::Sampler;
