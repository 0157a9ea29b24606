//! The clustering methods beyond k-means, a folder for each family.

pub(crate) mod auto;
pub(crate) mod balanced;
pub(crate) mod density;
pub(crate) mod exemplar;
pub(crate) mod global;
pub(crate) mod graph;
mod input;
pub(crate) mod linkage;
pub(crate) mod minibatch;
pub(crate) mod mixture;
pub(crate) mod multiview;
mod points;
pub(crate) mod soft;
pub mod stream;
pub mod subspace;
pub(crate) mod variants;
