//! Gaussian mixtures, fitted by expectation-maximisation (Dempster, Laird and Rubin, 1977).
//!
//! An iteration takes time in proportion to rows × components × columns, and to the square of the
//! columns with full covariances. The steps are scikit-learn's, but the floor under the variances
//! follows each column's unit, and a singular covariance is widened instead of refused.

mod choose;
mod em;

use em::{Em, EmRun};
use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::input::DenseInput;
use crate::base::memory::check_memory;
use crate::base::params::within;
use crate::engine::tiles::Tiles;
use crate::result::numbering::{order_by_size, reorder_rows};
use crate::result::predictors::PredictorKind;
use crate::result::predictors::mixture::are_shares;
use crate::result::predictors::mixture::components::Parameters;
use crate::result::{Choice, Limits, Solver};
use crate::{Cells, Covariance, Data, Detail, Details, Error, Fit, Result, Run, Warning};

/// What scikit-learn adds to each variance.
const USUAL_FLOOR: f64 = 1e-6;
/// Below these variances that would swamp a column, and above them be lost in rounding.
const USUAL_VARIANCES: std::ops::RangeInclusive<f64> = 1e-4..=1e6;
/// The end of the default search for the number of components, as for k-means.
const MOST_COMPONENTS: usize = 150;
/// That search goes this far beyond the best so far, or a quarter further if that is more. Each
/// step costs a fit, and guards against a poor one that makes the BIC rise too early.
const PATIENCE: usize = 4;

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
    #[garde(custom(within(0.0..)))]
    pub tol: f64,
    /// What is added to each variance. By default 1e-6, except in a column whose variance within
    /// clusters is below 1e-4 (a millionth of it) or above 1e6 (1e-12 of it).
    #[garde(custom(within(0.0..)))]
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

    fn check(&self, input: &DenseInput) -> Result<()> {
        let dims = self.covariance_type.dims(self.n_components, input.points.n_cols());
        let len = dims.iter().fold(1_usize, |len, &dim| len.saturating_mul(dim));
        // The covariances and their whiteners, old and new, and the sums of a pass.
        let remedy = "use the covariance type diag, or fewer columns or components";
        check_memory("the covariances", 48.0 * len as f64, remedy, input.run)?;
        self.means_init.as_deref().map(|means| input.given_start(means)).transpose()?;
        let k = self.n_components;
        if self.weights_init.as_ref().is_some_and(|all| all.len() != k || !are_shares(all)) {
            let problem = format!("weights_init: give {k} weights of 0 or more that sum to 1");
            return Err(Error::Parameter(problem));
        }
        if self.precisions_init.as_ref().is_some_and(|precisions| precisions.len() != len) {
            return Err(Error::Parameter(format!("precisions_init: the shape must be {dims:?}")));
        }
        Ok(())
    }

    fn fit_rows(&self, input: DenseInput) -> Result<Fit> {
        let layout = input.whole_layout();
        let tiles = Tiles::new(input.points, &layout, input.run)?;
        let mut em = Em { params: self, input, tiles: &tiles, floors: Vec::new() };
        let mut best = em.solve(input.run)?;
        let n_starts = if self.means_init.is_some() { 1 } else { self.n_init as u64 };
        for start in 1..n_starts {
            let other = em.solve(&input.run.inner(&mut input.run.random(start)))?;
            if other.lower_bounds.last() > best.lower_bounds.last() {
                best = other;
            }
        }

        let EmRun { components, lower_bounds, stop, mut warnings } = best;
        let Parameters { kind, weights, means, covariances } = components.parameters;
        let starts = [&self.means_init, &self.weights_init, &self.precisions_init];
        let order = if starts.iter().any(|given| given.is_some()) {
            (0..self.n_components).collect()
        } else {
            // By expected size, which spares labelling the rows twice.
            let sizes = weights.iter().map(|weight| (weight * input.points.len() as f64) as usize);
            order_by_size(&Vec::from_iter(sizes), |component| [-weights[component]])
        };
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
        let model = (PredictorKind::Mixture { covariance_type: kind }, details);
        let fit = input.label(means, model, (n_iter, stop))?;

        let undersized = fit.model.mixture()?.undersized(&fit.sizes).into_iter().filter(|&is| is);
        let count = undersized.count().max(components.n_widened);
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
        let input = DenseInput::new("GaussianMixture", self.n_components, data, run)?;
        self.check(&input)?;
        let effort = if self.covariance_type.is_matrix() { 2 + data.n_cols() / 4 } else { 2 };
        run.install_for(input.cycles().saturating_mul(effort), || self.fit_rows(input))
    }

    fn start(&mut self) -> Option<&mut Option<Vec<f64>>> {
        Some(&mut self.means_init)
    }

    fn search_k(&self, ks: Option<&[usize]>, data: &Data, run: &Run) -> Result<Option<Choice>> {
        self.choose_by_bic(ks, data, run).map(Some)
    }
}
