//! Clusters where rows lie densely.

mod condensed;
mod dbscan;
mod hdbscan;
mod mean_shift;
mod optics;
mod reachability;
mod thresholds;
mod xi;

pub use dbscan::DBSCAN;
pub use hdbscan::{ClusterSelection, HDBSCAN};
pub use mean_shift::MeanShift;
pub use optics::{Extraction, OPTICS};
pub(super) use reachability::ReachabilityTree;
pub(super) use thresholds::min_samples;
