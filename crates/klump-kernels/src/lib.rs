//! Vectorised kernels of the klump clustering engine.
//!
//! The nearest centre is found by filtering. Rows and centres are rounded to 16- or 8-bit
//! integers, whose products run two to four times as fast as `f32`, and every score carries a
//! proven error interval. Where two intervals overlap, [`squared_distance`] decides. Labels
//! therefore equal those of a naive `f64` loop, on every instruction set.
//!
//! Kernels are single-threaded and work on one block of rows. They are written once, on vectors
//! of [`LANES`] values; only the integer dot products differ by instruction set.

#[macro_use]
mod isa;
#[macro_use]
mod rows;

mod balls;
mod bounds;
mod candidates;
mod columns;
mod contest;
mod density;
mod dot;
mod exact;
mod frame;
mod lanes;
mod manhattan;
mod margin;
mod means;
mod messages;
mod movable;
pub mod near;
mod pack;
mod pairwise;
mod panels;
mod prefetch;
mod priced;
mod round;
mod scores;
mod search;
mod sketch;
mod sparse;
mod split;
mod sums;
mod swaps;
pub mod tile;
mod transpose;

pub use balls::Balls;
pub use bounds::{Bounds, Drift, Move};
pub use candidates::CandidateScores;
pub use density::{add_gaussians, descend, gaussians};
pub use exact::{distances_to_own, distances_to_point, squared_distance, squared_distances};
pub use frame::Frame;
pub use isa::Isa;
pub use lanes::{LANES, set_bits};
pub use manhattan::ManhattanTargets;
pub use means::Means;
pub use messages::{Offers, Responsibility};
pub use movable::MovablePoints;
pub use pack::{Block, Packer, Precision};
pub use pairwise::{CANCELLED, Distance, Targets};
pub use panels::{Grouping, Panels};
pub use priced::{PathSearch, PricedCenters, Transfer, Transfers, choose};
pub use rows::{Element, Rows, Values};
pub use search::SearchCost;
pub use sparse::{BestCluster, ClusterSums, SparseRow, TermTable};
pub use split::Cells;
pub use sums::{Sums, Term};
pub use swaps::{Served, swap_changes};
