//! Soft clustering: fuzzy c-means (Bezdek, 1981) and maximum entropy clustering (Li and Mukaidono,
//! 1995). An iteration takes time in proportion to rows × clusters × columns.
//!
//! Unlike in the papers, the fit starts from k-means, and the default softness is lowered for as
//! long as centres merge.

mod engine;
pub(super) mod weights;

pub(super) use engine::{Engine, FUZZIFIERS, MAX_ITER, Settings, TOL};
use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weights::WeightRule;

use super::input::{DenseInput, InitialCenters, solver};
use crate::base::params::{POSITIVE, within};
use crate::{Fit, Result};

/// Fuzzy c-means: each row belongs to every cluster, to a degree that falls as a power of the
/// distance.
///
/// It starts from k-means.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct FuzzyCMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: usize,
    /// The fuzzifier, above 1; the larger, the softer. By default 2, moved halfway to 1 each time
    /// that centres merge.
    #[garde(custom(within(FUZZIFIERS)))]
    pub m: Option<f64>,
    /// The most iterations.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Stop when no centre's squared shift exceeds this share of the variance within clusters.
    #[garde(custom(within(0.0..)))]
    pub tol: f64,
    /// Row-major centres to start from.
    #[serde(skip)]
    pub initial_centers: Option<Vec<f64>>,
}

/// Maximum entropy clustering: each row belongs to every cluster, to a degree that falls
/// exponentially with the squared distance.
///
/// It starts from k-means.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct MEC {
    /// The number of clusters.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: usize,
    /// The temperature, a squared distance; the larger, the softer. By default a fifth of that
    /// between the two nearest starting centres, halved each time that centres merge.
    #[garde(custom(within(POSITIVE)))]
    pub gamma: Option<f64>,
    /// The most iterations.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Stop when no centre's squared shift exceeds this share of the variance within clusters.
    #[garde(custom(within(0.0..)))]
    pub tol: f64,
    /// Row-major centres to start from.
    #[serde(skip)]
    pub initial_centers: Option<Vec<f64>>,
}

impl FuzzyCMeans {
    /// The defaults, with this many clusters.
    ///
    /// ```
    /// use klump::{Algorithm, Data, FuzzyCMeans, Run};
    ///
    /// let fit = FuzzyCMeans::new(2).fit(&Data::new(&[0.0, 1.0, 10.0, 11.0], 1)?)?;
    /// let halfway = fit.model.memberships(&Data::new(&[5.5], 1)?, &Run::new())?;
    /// assert!((halfway[0] - 0.5).abs() < 1e-9);
    /// # Ok::<(), klump::Error>(())
    /// ```
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters, m: None, max_iter: MAX_ITER, tol: TOL, initial_centers: None }
    }

    fn fit_input(&self, input: &DenseInput) -> Result<Fit> {
        let settings = Settings::power(self.m, 2.0, self.max_iter, self.tol);
        fit_one_view(settings, self.initial_centers.as_deref(), input)
    }
}

impl MEC {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters, gamma: None, max_iter: MAX_ITER, tol: TOL, initial_centers: None }
    }

    fn fit_input(&self, input: &DenseInput) -> Result<Fit> {
        let settings = Settings::entropy(self.gamma, self.max_iter, self.tol);
        fit_one_view(settings, self.initial_centers.as_deref(), input)
    }
}

solver!(FuzzyCMeans, "fuzzy", limit = max_iter, start = initial_centers);
solver!(MEC, "mec", limit = max_iter, start = initial_centers);

fn fit_one_view(settings: Settings, given: Option<&[f64]>, input: &DenseInput) -> Result<Fit> {
    let start = match given {
        Some(centers) => input.given_start(centers)?,
        None => {
            let Fit { model, warnings, .. } = input.k_means(input.data)?;
            InitialCenters { centers: model.centers().to_vec(), warnings, are_given: false }
        }
    };
    let (layout, rule) = (input.whole_layout(), WeightRule::fixed(vec![1.0]));
    Engine::new(input, &layout, settings, rule)?.fit(start, None, |details, _| details)
}
