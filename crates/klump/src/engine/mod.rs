//! The machinery that dense centre-based methods share.
//!
//! Work is cut into blocks by the shape of the data alone, and partial results are combined in
//! block order, so the number of threads never changes a bit of the result.

mod assign;
mod buffer;
mod converge;
mod lloyd;
mod mend;
mod neighbors;
pub(crate) mod parallel;
pub(crate) mod plan;
mod points;
mod prepared;
mod refine;
mod sampler;
pub(crate) mod sphere;
mod totals;

pub(crate) use assign::assign;
pub(crate) use buffer::Buffer;
pub(crate) use converge::{Goal, Rule};
pub(crate) use lloyd::{Clusters, Lloyd};
pub(crate) use mend::{FAR_ROWS, TopRows};
pub(crate) use neighbors::nearest_neighbors;
pub(crate) use points::{Points, Sample, stratified};
pub(crate) use prepared::{Prepared, Space};
pub(crate) use refine::ROUNDED_MEANS;
pub(crate) use sampler::Sampler;
