//! Published variants of k-means that run it on parts or summaries of the rows.

mod bilayer;
mod bisecting;
mod part;
mod rpkm;
mod trilevel;

pub use bilayer::BiLayerKMeans;
pub use bisecting::{BisectingKMeans, BisectingStrategy};
pub use rpkm::RPKM;
pub use trilevel::TriLevelKMeans;
