//! Relatives of k-means that minimise other costs: k-medoids, k-medians and k-center.

mod kcenter;
mod kmedians;
mod kmedoids;
pub(crate) mod swap;

pub use kcenter::KCenter;
pub use kmedians::KMedians;
pub use kmedoids::{Dissimilarity, KMedoids, MedoidInit, MedoidSearch};
