//! The clustering methods beyond k-means, a folder for each family.

pub(crate) mod dbscan;
pub(crate) mod exemplar;
pub(crate) mod global;
mod input;
pub(crate) mod minibatch;
pub(crate) mod mixture;
pub(crate) mod multiview;
pub(crate) mod soft;
pub mod stream;
pub mod subspace;
