//! Clusters that are cut from a tree.

mod agglomerative;
mod tree_cut;

pub use agglomerative::{AgglomerativeClustering, Linkage};
pub(super) use tree_cut::RootedTree;
pub use tree_cut::SpanningTreeCut;
