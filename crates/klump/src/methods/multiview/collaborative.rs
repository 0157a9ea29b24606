//! The multi-view forms of the soft engine.

use super::{Views, multiview};
use crate::base::params::{POSITIVE, within};
use crate::methods::input::{DenseInput, solver};
use crate::methods::soft::{Engine, FUZZIFIERS, MAX_ITER, Settings, TOL};
use crate::{Fit, Result};

/// Adds the parameters that all three have to their own, and the fit.
macro_rules! collaborative {
    ($(#[$doc:meta])* $name:ident = $short:literal { $($own:tt)* }) => {
        multiview! {
            $(#[$doc])*
            $name {
                $($own)*
                /// How far each view's memberships follow all views instead of its own, from 0
                /// to 1.
                #[garde(custom(within(0.0..=1.0)))]
                collaboration: f64 = 0.9,
                /// The most iterations.
                #[garde(range(min = 1))]
                max_iter: usize = MAX_ITER,
                /// Stop when no centre's squared shift exceeds this share of the variance within
                /// clusters.
                #[garde(custom(within(0.0..)))]
                tol: f64 = TOL,
                /// Row-major centres to start from, in the units of the data.
                #[serde(skip)]
                initial_centers: Option<Vec<f64>> = None,
            }
        }
        solver!($name, $short, limit = max_iter, start = initial_centers, search = choose);

        impl $name {
            fn fit_views(&self, settings: Settings, eta: Option<f64>, input: &DenseInput) -> Result<Fit> {
                let settings = Settings { collaboration: self.collaboration, ..settings };
                fit(&self.views_of(input)?, settings, eta, self.initial_centers.as_deref(), input)
            }
        }
    };
}

collaborative! {
    /// Collaborative maximum entropy clustering of several views, whose weights are fixed.
    ///
    /// Reconstructed from the description by Zhang, Deng and Wang (2016).
    CoMEC = "comec" {
        /// The temperature, a squared distance in the scaled views; the larger, the softer. By
        /// default a fifth of that between the two nearest starting centres, halved each time
        /// that centres merge.
        #[garde(custom(within(POSITIVE)))]
        gamma: Option<f64> = None,
    }
}

collaborative! {
    /// Collaborative maximum entropy clustering that learns how far to trust each view.
    ///
    /// Reconstructed from the description by Zhang, Deng and Wang (2016).
    WCoMEC = "wcomec" {
        /// The temperature, a squared distance in the scaled views; the larger, the softer. By
        /// default a fifth of that between the two nearest starting centres, halved each time
        /// that centres merge.
        #[garde(custom(within(POSITIVE)))]
        gamma: Option<f64> = None,
        /// How firmly the view weights are held to their priors. No scaled view gains on another
        /// by more than a factor of exp(1 / eta).
        #[garde(custom(within(POSITIVE)))]
        eta: f64 = 0.5,
    }
}

collaborative! {
    /// Collaborative fuzzy c-means of several views (Cleuziou et al., 2009).
    CoFKM = "cofkm" {
        /// The fuzzifier, above 1; the larger, the softer. By default 1.25, moved halfway to 1
        /// each time that centres merge.
        #[garde(custom(within(FUZZIFIERS)))]
        m: Option<f64> = None,
    }
}

impl CoMEC {
    fn fit_input(&self, input: &DenseInput) -> Result<Fit> {
        self.fit_views(Settings::entropy(self.gamma, self.max_iter, self.tol), None, input)
    }
}

impl WCoMEC {
    fn fit_input(&self, input: &DenseInput) -> Result<Fit> {
        self.fit_views(
            Settings::entropy(self.gamma, self.max_iter, self.tol),
            Some(self.eta),
            input,
        )
    }
}

impl CoFKM {
    fn fit_input(&self, input: &DenseInput) -> Result<Fit> {
        self.fit_views(Settings::power(self.m, 1.25, self.max_iter, self.tol), None, input)
    }
}

fn fit(
    views: &Views,
    settings: Settings,
    eta: Option<f64>,
    given: Option<&[f64]>,
    input: &DenseInput,
) -> Result<Fit> {
    let (layout, start) = (views.layout(), views.start(given, input)?);
    let engine = Engine::new(input, &layout, settings, views.weight_rule(eta))?;
    let fit = engine.fit(start, Some(views.columns.clone()), |details, end| {
        let details = details.with("view_dispersions", views.for_each(&end.dispersions));
        views.describe(details, &views.scales, &end.view_weights)
    })?;
    views.completed(fit, input)
}
