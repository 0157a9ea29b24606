//! Nearest centres, and the passes built on them: Lloyd's steps, seeding and tiles.
//!
//! Work is cut into blocks by the shape of the data alone, and partial results are combined in
//! block order, so the number of threads never changes a bit of the result.

mod assign;
mod converge;
mod empty;
mod lloyd;
pub(crate) mod plan;
mod prepared;
mod refine;
pub(crate) mod seeding;
pub(crate) mod sparse;
mod thresholds;
pub(crate) mod tiles;
mod totals;

pub use assign::Assignment;
pub(crate) use assign::assign;
pub(crate) use converge::{Goal, LloydOptions, Outcome, Reseeding, Shift};
pub(crate) use empty::{FAR_ROWS, TopRows};
pub(crate) use lloyd::{Clusters, Lloyd};
pub(crate) use plan::Workload;
pub(crate) use prepared::{Prepared, Space, check_spread};
pub(crate) use refine::ROUNDED_MEANS;
pub(crate) use totals::sum_clusters;
