//! k-means (Lloyd, 1982) and its cosine form (Dhillon and Modha, 2001).

pub(crate) mod dense;
mod explore;
pub(crate) mod finish;
mod line;
pub(crate) mod merger;
mod mostly_zero;
pub(crate) mod relocate;
pub(crate) mod rescue;
mod schedule;
pub(crate) mod sparse;

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::data::Matrix;
use crate::engine::Goal;
use crate::fit::{check_params, is_number};
use crate::model::check_centers;
use crate::step::Oversampling;
use crate::{Algorithm, Data, Error, Fit, Metric, Result, Run};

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
    #[garde(range(min = 0.0), custom(is_number))]
    pub tol: Option<f64>,
    /// How distances are skipped. Each choice labels exactly as a naive loop does.
    pub algorithm: Strategy,
    /// How hard to look for a low inertia.
    pub effort: Effort,
    /// Row-major centres from which to run plain Lloyd, with no sampling or relocation.
    #[serde(skip)]
    pub initial_centers: Option<Vec<f64>>,
}

/// Spherical k-means: clusters by cosine similarity, for embeddings and text. Rows and centres are
/// scaled to unit length, so each row adds 2 - 2 cos to the inertia.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SphericalKMeans(pub KMeans);

/// How the first centres are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Init {
    /// Greedy k-means++, in two levels for many clusters.
    #[serde(rename = "k-means++")]
    PlusPlus,
    /// Five rounds of oversampling on all rows, then plain Lloyd, as on Spark.
    #[serde(rename = "k-means||")]
    Parallel,
    /// Rows drawn by weight.
    #[serde(rename = "random")]
    Random,
}

/// How distances are skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Strategy {
    /// Bounds for as many groups of centres as pay: none, one (Hamerly) or many (Yinyang).
    Auto,
    /// No bounds: every row meets every centre in every pass.
    Lloyd,
    /// A bound for every eight centres, which are scored together.
    Elkan,
}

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

    pub(crate) fn fit_metric(&self, metric: Metric, data: &Data, run: &Run) -> Result<Fit> {
        self.check(metric, data)?;
        let fit_rows = |params: &Self| match data.matrix {
            Matrix::Dense(rows) => dense::fit(params, metric, rows, data.weights, run),
            Matrix::Sparse(matrix) => sparse::fit(params, metric, matrix, data.weights, run),
        };
        let from = |centers| {
            fit_rows(&Self { initial_centers: Some(centers), ..self.clone() })?
                .numbered_by_size(data, run)
        };
        let fit = match (self.init, &self.initial_centers, data.matrix) {
            (Init::Parallel, None, _) => self.best_start(|start| {
                sparse::check_size(11 * self.n_clusters, data.n_cols())?;
                let seeding = Oversampling::new(self.n_clusters, data.n_cols(), metric);
                from(seeding.seed(data, start, run)?.centers().to_vec())
            })?,
            (_, None, Matrix::Dense(rows)) => {
                let centers = mostly_zero::centers(self, metric, rows, data.weights, run)?;
                centers.map_or_else(|| fit_rows(self), from)?
            }
            _ => fit_rows(self)?,
        };
        fit.checked(self.max_iter)
    }

    pub(crate) fn check(&self, metric: Metric, data: &Data) -> Result<()> {
        check_params(self)?;
        data.check_rows(self.n_clusters)?;
        self.check_start(metric, data.n_cols())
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

impl Algorithm for KMeans {
    fn fit_with(&self, data: &Data, run: &Run) -> Result<Fit> {
        self.fit_metric(Metric::Euclidean, data, run)
    }

    fn start_from(&mut self, centers: Vec<f64>) -> Result<()> {
        self.initial_centers = Some(centers);
        Ok(())
    }

    fn params(&self) -> Value {
        serde_json::json!(self)
    }
}

impl Algorithm for SphericalKMeans {
    fn fit_with(&self, data: &Data, run: &Run) -> Result<Fit> {
        self.0.fit_metric(Metric::Cosine, data, run)
    }

    fn start_from(&mut self, centers: Vec<f64>) -> Result<()> {
        self.0.start_from(centers)
    }

    fn params(&self) -> Value {
        self.0.params()
    }
}
