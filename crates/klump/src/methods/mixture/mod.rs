//! Gaussian mixtures, fitted by expectation-maximisation (Dempster, Laird and Rubin, 1977).

mod choose;
mod em;

use em::{Em, Outcome};
use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::soft::{Job, pass_cycles};
use crate::base::memory::check_memory;
use crate::base::params::check_not_negative;
use crate::engine::tiles::Tiles;
use crate::result::numbering::reorder_rows;
use crate::result::predictors::PredictorKind;
use crate::result::predictors::mixture::are_shares;
use crate::result::predictors::mixture::components::Parameters;
use crate::result::{Choice, Limits, Solver};
use crate::{Cells, Covariance, Data, Detail, Details, Error, Fit, Result, Run, Warning};

/// A Gaussian mixture: clusters of their own size and shape, with probabilities and a density.
///
/// The Bayesian information criterion can choose their number.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct GaussianMixture {
    /// The number of clusters.
    #[serde(alias = "n_clusters")]
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_components: usize,
    /// The shapes that clusters can have.
    pub covariance_type: Covariance,
    /// Stop when the mean log-likelihood changes by less.
    pub tol: f64,
    /// What is added to each variance. By default 1e-6, except in a column whose variance within
    /// clusters is below 1e-4 (a millionth of it) or above 1e6 (1e-12 of it).
    pub reg_covar: Option<f64>,
    /// The most iterations in one start.
    pub max_iter: usize,
    /// The number of independent starts, of which the likeliest is kept.
    #[garde(range(min = 1))]
    pub n_init: usize,
    /// How the rows are first divided.
    pub init_params: InitParams,
    /// The weights to start from.
    #[serde(skip)]
    pub weights_init: Option<Vec<f64>>,
    /// Row-major means to start from. The components keep their order.
    #[serde(skip)]
    pub means_init: Option<Vec<f64>>,
    /// The inverse covariances to start from, flattened.
    #[serde(skip)]
    pub precisions_init: Option<Vec<f64>>,
    /// The last mean log-likelihood of a fit that this one continues.
    #[serde(skip)]
    pub lower_bound_init: Option<f64>,
}

/// How the rows are first divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum InitParams {
    /// By k-means.
    #[serde(rename = "kmeans")]
    KMeans,
    /// By the nearest of the rows that k-means++ picks.
    #[serde(rename = "k-means++")]
    PlusPlus,
    /// At random.
    #[serde(rename = "random")]
    Random,
    /// By the nearest of some random rows.
    #[serde(rename = "random_from_data")]
    RandomFromData,
}

impl Default for GaussianMixture {
    fn default() -> Self {
        Self::new(1)
    }
}

impl GaussianMixture {
    /// The defaults, with this many components.
    ///
    /// ```
    /// use klump::{Algorithm, Data, GaussianMixture, Run};
    ///
    /// let data = Data::new(&[0.0, 1.0, 10.0, 11.0], 1)?;
    /// let model = GaussianMixture::new(2).fit(&data)?.model;
    /// assert_eq!(model.details().reals("weights")?, [0.5, 0.5]);
    /// assert!(model.mixture()?.likelihood(&data, &Run::new())?.bic < 19.0);
    /// # Ok::<(), klump::Error>(())
    /// ```
    pub fn new(n_components: usize) -> Self {
        Self {
            n_components,
            covariance_type: Covariance::Full,
            tol: 1e-3,
            reg_covar: None,
            max_iter: 100,
            n_init: 1,
            init_params: InitParams::KMeans,
            weights_init: None,
            means_init: None,
            precisions_init: None,
            lower_bound_init: None,
        }
    }

    fn check(&self, job: &Job) -> Result<()> {
        check_not_negative("tol", self.tol)?;
        check_not_negative("reg_covar", self.reg_covar.unwrap_or(0.0))?;
        let dims = self.covariance_type.dims(self.n_components, job.points.n_cols());
        let len = dims.iter().fold(1_usize, |len, &dim| len.saturating_mul(dim));
        // The covariances and their whiteners, old and new, and the sums of a pass.
        let remedy = "use the covariance type diag, or fewer columns or components";
        check_memory("the covariances", 48.0 * len as f64, remedy, job.run)?;
        self.means_init.as_deref().map(|means| job.checked(means)).transpose()?;
        if self
            .weights_init
            .as_ref()
            .is_some_and(|w| w.len() != self.n_components || !are_shares(w))
        {
            return Err(Error::Parameter(format!(
                "weights_init: give {} weights of 0 or more that sum to 1",
                self.n_components
            )));
        }
        if self.precisions_init.as_ref().is_some_and(|precisions| precisions.len() != len) {
            return Err(Error::Parameter(format!("precisions_init: the shape must be {dims:?}")));
        }
        Ok(())
    }

    fn fit_rows(&self, job: Job) -> Result<Fit> {
        let layout = job.whole_layout();
        let tiles = Tiles::new(job.points, &layout, job.run)?;
        let mut em = Em { params: self, job, tiles: &tiles, floors: Vec::new() };
        let mut best = em.solve(job.run)?;
        let n_starts = if self.means_init.is_some() { 1 } else { self.n_init as u64 };
        for start in 1..n_starts {
            let other = em.solve(&job.run.inner(&mut job.run.random(start)))?;
            if other.lower_bounds.last() > best.lower_bounds.last() {
                best = other;
            }
        }

        let Outcome { components, lower_bounds, stop, mut warnings } = best;
        let Parameters { kind, weights, means, covariances } = components.parameters;
        // By weight instead of by size, which spares labelling the rows twice.
        let mut order: Vec<usize> = (0..self.n_components).collect();
        if self.means_init.is_none()
            && self.weights_init.is_none()
            && self.precisions_init.is_none()
        {
            order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        }
        let reals = |values| Detail::list(Cells::Reals(values));
        let covariances = match kind {
            Covariance::Tied => reals(covariances),
            _ => reals(reorder_rows(&covariances, &order)).by_cluster(),
        };
        let n_iter = lower_bounds.len();
        let details = Details::default()
            .with("weights", reals(reorder_rows(&weights, &order)).by_cluster())
            .with("covariances", covariances.with_dims(kind.dims(order.len(), layout.width())))
            .with("variance_floors", reals(em.floors))
            .with("lower_bounds", reals(lower_bounds));
        let means = layout.leave(&[reorder_rows(&means, &order)]);
        let fit = job.finish(
            means,
            PredictorKind::Mixture { covariance_type: kind },
            details,
            n_iter,
            stop,
        )?;

        let starved = fit.model.mixture()?.starved(&fit.sizes);
        let count =
            starved.iter().filter(|&&is_starved| is_starved).count().max(components.n_widened);
        if count > 0 && warnings.is_empty() {
            warnings.push(Warning::CollapsedComponents { count });
        }
        Ok(Fit { warnings, ..fit })
    }
}

impl Solver for GaussianMixture {
    const NAME: &'static str = "gmm";
    const FILLS_CLUSTERS: bool = false;

    fn limits(&self) -> Limits {
        Limits::new(self.n_components, Some(self.max_iter).filter(|&limit| limit > 0))
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let job = Job::new("GaussianMixture", self.n_components, data, run)?;
        self.check(&job)?;
        let effort = if self.covariance_type.is_matrix() { 2 + data.n_cols() / 4 } else { 2 };
        run.install_for(pass_cycles(data, self.n_components).saturating_mul(effort), || {
            self.fit_rows(job)
        })
    }

    fn start(&mut self) -> Option<&mut Option<Vec<f64>>> {
        Some(&mut self.means_init)
    }

    fn search_k(&self, ks: Option<&[usize]>, data: &Data, run: &Run) -> Result<Option<Choice>> {
        self.choose_by_bic(ks, data, run).map(Some)
    }
}
