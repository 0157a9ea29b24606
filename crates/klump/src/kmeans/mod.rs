//! k-means (Lloyd, 1982) and its cosine form (Dhillon and Modha, 2001).

pub(crate) mod dense;
mod exchange;
mod explore;
pub(crate) mod finish;
mod line;
pub(crate) mod merger;
mod mostly_zero;
pub(crate) mod relocate;
pub(crate) mod rescue;
pub(crate) mod sparse;
pub mod step;
mod thresholds;

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::memory::check_centers_fit;
use crate::base::params::within;
use crate::data::Matrix;
use crate::engine::Goal;
use crate::result::model::check_centers;
use crate::result::{Limits, Solver};
use crate::{Algorithm, Data, Error, Fit, Init, Metric, Result, Run, Strategy};

/// k-means: the centres that minimise the sum of squared distances to the rows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct KMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: usize,
    /// How the first centres are chosen.
    pub init: Init,
    /// The number of independent starts, of which the one with the lowest inertia is kept. By
    /// default one, since relocating centres gains more than starting again.
    #[garde(range(min = 1))]
    pub n_init: Option<usize>,
    /// The most passes over all rows in one start.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Stop when the squared shifts of the centres add up to this share of the variance within
    /// clusters; 0 runs until no label changes. By default the effort decides.
    #[garde(custom(within(0.0..)))]
    pub tol: Option<f64>,
    /// How plain Lloyd, from given centres or MLlib's start, skips distances. It never changes the
    /// result.
    pub algorithm: Strategy,
    /// How hard to look for a low inertia.
    pub effort: Effort,
    /// Row-major centres from which to run plain Lloyd, with no sampling or relocation.
    #[serde(skip)]
    pub initial_centers: Option<Vec<f64>>,
}

/// Spherical k-means: clusters by cosine similarity, for embeddings and text. Rows and centres are
/// scaled to unit length, so each row adds 2 - 2 cos to the inertia.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Validate)]
#[garde(transparent)]
pub struct SphericalKMeans(#[garde(dive)] pub KMeans);

/// How hard to look for a low inertia.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effort {
    /// Fit a sample, then label all rows.
    Fast,
    /// Move centres out of local optima on a sample, then converge on all rows.
    Balanced,
    /// Move centres for longer and on more rows, and converge further.
    Thorough,
}

impl Default for KMeans {
    fn default() -> Self {
        Self::new(8)
    }
}

impl KMeans {
    /// The defaults, with this many clusters. Change others by struct update:
    ///
    /// ```
    /// use klump::{Effort, KMeans};
    ///
    /// let kmeans = KMeans { effort: Effort::Fast, max_iter: 20, ..KMeans::new(100) };
    /// ```
    pub fn new(n_clusters: usize) -> Self {
        Self {
            n_clusters,
            init: Init::PlusPlus,
            n_init: None,
            max_iter: 300,
            tol: None,
            algorithm: Strategy::Auto,
            effort: Effort::Balanced,
            initial_centers: None,
        }
    }

    /// Fits as k-means or, under the cosine metric, as spherical k-means.
    pub(crate) fn fit_by(self, metric: Metric, data: &Data, run: &Run) -> Result<Fit> {
        match metric {
            Metric::Euclidean => self.fit_with(data, run),
            Metric::Cosine => SphericalKMeans(self).fit_with(data, run),
        }
    }

    fn solve_by(&self, metric: Metric, data: &Data, run: &Run) -> Result<Fit> {
        self.check_start(metric, data.n_cols())?;
        let fit_rows = |params: &Self| match data.matrix {
            Matrix::Dense(rows) => dense::fit(params, metric, rows, data.weights, run),
            Matrix::Sparse(matrix) => sparse::fit(params, metric, matrix, data.weights, run),
        };
        let from = |centers| {
            fit_rows(&Self { initial_centers: Some(centers), ..self.clone() })?
                .numbered_by_size(data, run)
        };
        Ok(match (self.init, &self.initial_centers, data.matrix) {
            (Init::Parallel, None, _) => self.best_start(|start| {
                check_centers_fit(11 * self.n_clusters, data.n_cols())?;
                let model = step::oversample::seed(self.n_clusters, metric, data, start, run)?;
                from(model.centers().to_vec())
            })?,
            (_, None, Matrix::Dense(rows)) => {
                let centers = mostly_zero::centers(self, metric, rows, data.weights, run)?;
                centers.map_or_else(|| fit_rows(self), from)?
            }
            _ => fit_rows(self)?,
        })
    }

    pub(crate) fn check_start(&self, metric: Metric, n_cols: usize) -> Result<()> {
        let n_clusters = self.n_clusters;
        match &self.initial_centers {
            Some(centers) if Some(centers.len()) != n_clusters.checked_mul(n_cols) => {
                Err(Error::Parameter(format!(
                    "the initial centres hold {} values, not {n_clusters} rows of {n_cols}",
                    centers.len()
                )))
            }
            Some(centers) => check_centers(centers, n_cols, metric),
            None => Ok(()),
        }
    }

    /// When plain Lloyd from given centres stops; by default at scikit-learn's `tol`.
    fn plain_goal(&self) -> Goal {
        Goal::Shift(self.tol.unwrap_or(1e-4))
    }

    /// Calls `start` with the number of each start, and keeps the first fit of lowest inertia.
    pub(crate) fn best_start(&self, mut start: impl FnMut(u64) -> Result<Fit>) -> Result<Fit> {
        let n_starts = if self.initial_centers.is_some() { 1 } else { self.n_init.unwrap_or(1) };
        (1..n_starts as u64).try_fold(start(0)?, |best, number| {
            start(number).map(|fit| if fit.inertia < best.inertia { fit } else { best })
        })
    }
}

impl SphericalKMeans {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self(KMeans::new(n_clusters))
    }
}

impl Solver for KMeans {
    const NAME: &'static str = "kmeans";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, self.max_iter)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        self.solve_by(Metric::Euclidean, data, run)
    }

    fn start(&mut self) -> Option<&mut Option<Vec<f64>>> {
        Some(&mut self.initial_centers)
    }
}

impl Solver for SphericalKMeans {
    const NAME: &'static str = "spherical";

    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        self.0.solve_by(Metric::Cosine, data, run)
    }

    fn start(&mut self) -> Option<&mut Option<Vec<f64>>> {
        self.0.start()
    }
}
