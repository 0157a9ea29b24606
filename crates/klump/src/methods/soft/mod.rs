//! Soft clustering: fuzzy c-means (Bezdek, 1981) and maximum entropy clustering (Li and Mukaidono,
//! 1995), with the machinery that the mixture and the multi-view methods share.

mod engine;

pub(crate) use engine::Settings;
use garde::Validate;
use klump_kernels::Frame;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::multiview::{Views, WeightRule};
use crate::base::params::{check_not_negative, check_positive, check_share};
use crate::data::Points;
use crate::engine::tiles::{Layout, Tiles};
use crate::result::predictors::{Family, PredictorKind};
use crate::{
    Algorithm, Data, Detail, Details, Error, Fit, KMeans, Metric, Model, Result, Run, Stop, Warning,
};

pub(crate) const MAX_ITER: usize = 300;
pub(crate) const TOL: f64 = 1e-6;
/// Beyond this, memberships to the power of the fuzzifier could vanish in `f64`.
const MAX_FUZZIFIER: f64 = 32.0;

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
    pub m: Option<f64>,
    /// The most iterations.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Stop when no centre's squared shift exceeds this share of the variance within clusters.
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
    pub gamma: Option<f64>,
    /// The most iterations.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Stop when no centre's squared shift exceeds this share of the variance within clusters.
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

    fn fit_rows(&self, data: &Data, run: &Run) -> Result<Fit> {
        let settings = Settings::power(self.m, 2.0, self.max_iter, self.tol);
        let job = Job::new("FuzzyCMeans", self.n_clusters, data, run)?;
        job.share(settings, None, self.initial_centers.as_deref())
    }
}

impl MEC {
    /// The defaults, with this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters, gamma: None, max_iter: MAX_ITER, tol: TOL, initial_centers: None }
    }

    fn fit_rows(&self, data: &Data, run: &Run) -> Result<Fit> {
        let settings = Settings::entropy(self.gamma, self.max_iter, self.tol);
        let job = Job::new("MEC", self.n_clusters, data, run)?;
        job.share(settings, None, self.initial_centers.as_deref())
    }
}

/// `Default` and [`Solver`](crate::result::Solver) for a struct with `new` and `fit_rows`, and
/// optionally its fields for the most iterations and the centres to start from, and a search for K.
macro_rules! solver {
    ($class:ident, $name:literal $(, limit = $limit:ident)? $(, start = $start:ident)? $(, search = $search:ident)?) => {
        impl Default for $class {
            fn default() -> Self {
                Self::new(8)
            }
        }

        impl $crate::result::Solver for $class {
            const NAME: &'static str = $name;
            const FILLS_CLUSTERS: bool = false;

            fn limits(&self) -> $crate::result::Limits {
                $crate::result::Limits::new(self.n_clusters, None$(.or(Some(self.$limit)))?)
            }

            fn solve(&self, data: &$crate::Data, run: &$crate::Run) -> $crate::Result<$crate::Fit> {
                let cycles = $crate::methods::soft::pass_cycles(data, self.n_clusters);
                run.install_for(cycles, || self.fit_rows(data, run))
            }

            $(fn start(&mut self) -> Option<&mut Option<Vec<f64>>> {
                Some(&mut self.$start)
            })?

            $(fn search_k(
                &self,
                ks: Option<&[usize]>,
                data: &$crate::Data,
                run: &$crate::Run,
            ) -> $crate::Result<Option<$crate::result::Choice>> {
                self.$search(ks, data, run).map(Some)
            })?
        }
    };
}
pub(crate) use solver;

solver!(FuzzyCMeans, "fuzzy", limit = max_iter, start = initial_centers);
solver!(MEC, "mec", limit = max_iter, start = initial_centers);

/// Roughly the cycles of one iteration.
pub(crate) fn pass_cycles(data: &Data, n_clusters: usize) -> usize {
    data.n_rows().saturating_mul(8 + (n_clusters + 4).saturating_mul(data.n_cols() + 12) / 8)
}

impl Settings {
    pub fn entropy(gamma: Option<f64>, max_iter: usize, tol: f64) -> Self {
        Self { family: Family::Entropy, ..Self::power(gamma, 2.0, max_iter, tol) }
    }

    pub fn power(m: Option<f64>, usual_fuzzifier: f64, max_iter: usize, tol: f64) -> Self {
        let family = Family::Power;
        Self { family, softness: m, usual_fuzzifier, collaboration: 0.0, max_iter, tol }
    }

    fn check(&self) -> Result<()> {
        match (self.family, self.softness) {
            (Family::Power, Some(m)) if !(m > 1.0 && m <= MAX_FUZZIFIER) => {
                return Err(Error::Parameter(format!(
                    "m: the fuzzifier must be above 1 and at most {MAX_FUZZIFIER}, not {m}"
                )));
            }
            (Family::Entropy, Some(gamma)) => check_positive("gamma", gamma)?,
            _ => {}
        }
        check_share("collaboration", self.collaboration)?;
        check_not_negative("tol", self.tol)
    }
}

/// Dense rows, enough for the clusters.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub data: &'a Data<'a>,
    pub points: Points<'a>,
    pub n_clusters: usize,
    pub run: &'a Run,
}

impl<'a> Job<'a> {
    pub fn new(method: &str, n_clusters: usize, data: &'a Data, run: &'a Run) -> Result<Self> {
        let points = data.points(method)?;
        data.check_rows(n_clusters)?;
        Ok(Self { data, points, n_clusters, run })
    }

    /// All columns in their own units, less what can be subtracted without rounding.
    pub fn whole_layout(&self) -> Layout {
        Layout::whole(Frame::new(&self.points.rows).offset())
    }

    /// k-means as a start, which need not have converged.
    pub fn k_means(&self, data: &Data) -> Result<Fit> {
        let mut fit = KMeans::new(self.n_clusters).fit_with(data, &self.run.unobserved())?;
        fit.warnings.retain(|warning| !matches!(warning, Warning::NotConverged { .. }));
        Ok(fit)
    }

    /// Runs the soft engine, on `views` if there are any.
    pub fn share(
        &self,
        settings: Settings,
        views: Option<(&Views, WeightRule)>,
        given: Option<&[f64]>,
    ) -> Result<Fit> {
        settings.check()?;
        let (views, rule) = views.unzip();
        let rule = rule.unwrap_or_else(|| WeightRule::fixed(vec![1.0]));
        let layout = views.map_or_else(|| self.whole_layout(), Views::layout);
        let (centers, mut warnings) = match (given, views) {
            (Some(centers), _) => (self.checked(centers)?.to_vec(), Vec::new()),
            (None, Some(views)) => views.start(self)?,
            (None, None) => {
                self.k_means(self.data).map(|fit| (fit.model.centers().to_vec(), fit.warnings))?
            }
        };
        let tiles = Tiles::new(self.points, &layout, self.run)?;
        let engine =
            engine::Engine { tiles: &tiles, settings, rule: &rule, n_clusters: self.n_clusters };
        let (state, merged) = engine.solve(layout.enter(&centers), given.is_none())?;

        let Settings { family, collaboration, .. } = settings;
        if merged && warnings.is_empty() {
            warnings.push(Warning::MergedCenters { parameter: family.parameter() });
        }
        let mut details = Details::default()
            .with(family.parameter(), Detail::number(state.softness))
            .with("objective", Detail::number(state.objective));
        if let Some(views) = views {
            details = views.describe(details, &views.scales, &state.view_weights);
            details = details.with("view_dispersions", views.for_each(&state.dispersions));
        }
        let shape = PredictorKind::Soft {
            family,
            collaboration,
            views: views.map(|views| views.columns.clone()),
        };
        let fit =
            self.finish(layout.leave(&state.centers), shape, details, state.n_iter, state.stop)?;
        let fit = if given.is_some() { fit } else { fit.numbered_by_size(self.data, self.run)? };
        let fit = Fit { warnings, ..fit };
        match views {
            Some(views) => views.completed(fit, self),
            None => Ok(fit),
        }
    }

    /// Labels all rows by a new model.
    pub fn finish(
        &self,
        centers: Vec<f64>,
        shape: PredictorKind,
        details: Details,
        n_iter: usize,
        stop: Stop,
    ) -> Result<Fit> {
        let model = Model::fitted(centers, self.points.n_cols(), Metric::Euclidean);
        Fit::of(model.with_predictor(shape, details)?, self.data, n_iter, stop, self.run)
    }

    /// Refuses centres to start from that are not one for each cluster.
    pub fn checked<'c>(&self, centers: &'c [f64]) -> Result<&'c [f64]> {
        let start =
            KMeans { initial_centers: Some(centers.to_vec()), ..KMeans::new(self.n_clusters) };
        start.check_start(Metric::Euclidean, self.points.n_cols()).map(|()| centers)
    }
}
