//! Clusters as the parts of a graph of neighbours.

mod leiden;
mod rotation;
mod spectral;

pub use leiden::Leiden;
pub use spectral::{GraphAffinity, LabelAssignment, SpectralClustering};
