//! What a pass learns from some rows.

use serde::{Deserialize, Serialize};

use crate::engine::TopRows;
use crate::{Error, Result};

/// The sums of some rows by cluster. The default is that of no rows, and merges with any.
///
/// It can be sent between processes that run the same release, and is not a file format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    pub(super) sizes: Vec<u64>,
    pub(super) weights: Vec<f64>,
    /// Row-major, less the step's offset.
    #[serde(with = "super::zero_runs")]
    pub(super) sums: Vec<f64>,
    pub(super) inertia: f64,
    /// The rows that cost most, so that an empty cluster is reseeded without another pass.
    pub(super) far: TopRows,
}

impl Stats {
    /// Adds the sums of other rows, made by the same step.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        fn add<T: Copy + std::ops::AddAssign>(ours: &mut [T], theirs: &[T]) {
            ours.iter_mut().zip(theirs).for_each(|(ours, &theirs)| *ours += theirs);
        }
        if self.sizes.is_empty() {
            self.clone_from(other);
        } else if (self.sizes.len(), self.sums.len()) == (other.sizes.len(), other.sums.len()) {
            add(&mut self.sizes, &other.sizes);
            add(&mut self.weights, &other.weights);
            add(&mut self.sums, &other.sums);
            self.inertia += other.inertia;
            self.far.merge(&other.far);
        } else if !other.sizes.is_empty() {
            return Err(Error::Data("these sums were made from different centres".into()));
        }
        Ok(())
    }

    /// The number of rows nearest to each centre.
    pub fn sizes(&self) -> &[u64] {
        &self.sizes
    }

    /// Their weight.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The weighted sum of squared distances from the rows to the step's centres.
    pub fn inertia(&self) -> f64 {
        self.inertia
    }
}
