//! k-means on partitions that other processes hold, as on Spark.
//!
//! There is no network code here. [`DistributedKMeans::fit`] asks its caller for one pass at a time.
//! The caller takes the [`Job`] to every partition, pushes the rows into a [`Task`], and merges
//! the [`Partial`] results. Passes are the cost, so each one also checks the rows, and the last one
//! measures the centres that are returned.
//!
//! ```
//! use klump::distributed::{DistributedKMeans, Partial, Row};
//! use klump::Run;
//!
//! let partitions = [[0.0, 11.0], [10.0, 1.0]];
//! let outcome = DistributedKMeans::new(2).fit(&Run::new(), &mut |job| {
//!     let mut all = Partial::default();
//!     for (number, rows) in (0..).zip(partitions) {
//!         let mut task = job.start(number, Run::new());
//!         let pushed = rows.iter().try_for_each(|&x| task.push(Row::Dense(&[x]), 1.0));
//!         all.merge(task.finish(pushed), &Run::new());
//!     }
//!     Ok(all)
//! })?;
//! assert_eq!(outcome.model.centers(), [0.5, 10.5]);
//! # Ok::<(), klump::Error>(())
//! ```

mod block;
mod driver;
mod job;
mod partial;
mod summary;
mod thresholds;
mod wire;

pub use block::{Block, Row};
use garde::Validate;
pub use job::{Job, Task};
pub use partial::Partial;
use serde::Deserialize;

use crate::base::params::{check_params, within};
use crate::{Error, Metric, Model, Result, Run, Training, Warning};

/// k-means in a few passes over partitions.
#[derive(Clone, Debug, Deserialize, Validate)]
#[serde(deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct DistributedKMeans {
    /// The number of clusters, or `None` to choose it on the summary.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: Option<usize>,
    /// How rows are compared.
    pub metric: Metric,
    /// Where the first centres come from.
    pub start: Start,
    /// The most times that the centres move. One more pass measures them.
    pub max_iter: usize,
    /// After a summary, stop when moving the centres would gain no more than this share of the
    /// inertia. After the other starts, stop by the rule of [`KMeans::tol`](crate::KMeans::tol).
    #[garde(custom(within(0.0..)))]
    pub tol: f64,
    /// The largest partition's share of the rows, if known, or else 1. The lower it is, the less
    /// each partition sends of the summary.
    #[garde(custom(within(0.0..=1.0)))]
    pub largest_share: f64,
}

/// Where the first centres come from.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Start {
    /// A full fit to a summary of all rows, which takes one pass.
    Summary,
    /// k-means|| with this many rounds, which takes two passes more.
    Parallel(usize),
    /// Rows drawn by weight, in one pass.
    Random,
    /// These, in this order.
    Centers(Vec<Vec<f64>>),
}

/// The result of a fit. The labels stay with the partitions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The centres.
    pub model: Model,
    /// The inertia and sizes that exactly these centres give, and how often the centres moved.
    pub training: Training,
    /// The passes over all rows.
    pub n_passes: usize,
    /// Whether the number of clusters was to be chosen, and none stood out.
    pub is_unclear: bool,
    /// What the user should know about the result.
    pub warnings: Vec<Warning>,
}

/// Runs a job on every partition, and merges the results.
pub type Pass<'a> = dyn FnMut(&Job) -> Result<Partial> + 'a;

impl DistributedKMeans {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        let (n_clusters, metric) = (Some(n_clusters), Metric::Euclidean);
        Self {
            n_clusters,
            metric,
            start: Start::Summary,
            max_iter: 20,
            tol: 1e-4,
            largest_share: 1.0,
        }
    }

    /// Clusters the rows that `pass` reaches.
    pub fn fit(&self, run: &Run, pass: &mut Pass) -> Result<Outcome> {
        check_params(self)?;
        if self.n_clusters.is_none() && !matches!(self.start, Start::Summary) {
            let problem = "the number of clusters can be chosen only when starting from a summary";
            return Err(Error::Parameter(problem.into()));
        }
        driver::fit(self, run, pass)
    }
}
