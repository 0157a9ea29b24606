//! The kernels of the search for neighbours: a tree of boxes for few columns, and a sieve of
//! rounded rows for many.

mod forces;
mod graph;
mod sieve;
mod tags;
mod tree;

pub use forces::{Forces, Lanes, LinkLanes, Similarity};
pub use graph::{Eight, laplacian_product};
pub use sieve::{Hit, PackedRows, Sieve};
pub use tags::{ABSENT, NO_NODE, Node, Tags};
pub use tree::{BoxTree, LEAF, MAX_TREE_COLS, Walk};
