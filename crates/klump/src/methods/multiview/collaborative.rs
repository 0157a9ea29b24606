//! The multi-view forms of the soft engine.

use super::{Given, Views, WeightRule, multiview};
use crate::methods::soft::{Job, MAX_ITER, Settings, TOL, solver};
use crate::{Data, Fit, Result, Run};

const COLLABORATION: f64 = 0.9;

/// Adds the parameters that all three have to their own.
macro_rules! collaborative {
    ($(#[$doc:meta])* $name:ident = $short:literal { $($own:tt)* }) => {
        multiview! {
            $(#[$doc])*
            $name {
                $($own)*
                /// How far each view's memberships follow all views instead of its own, from 0
                /// to 1.
                collaboration: f64 = COLLABORATION,
                /// The most iterations.
                #[garde(range(min = 1))]
                max_iter: usize = MAX_ITER,
                /// Stop when no centre's squared shift exceeds this share of the variance within
                /// clusters.
                tol: f64 = TOL,
                /// Row-major centres to start from, in the units of the data.
                #[serde(skip)]
                initial_centers: Option<Vec<f64>> = None,
            }
        }
        solver!($name, $short, limit = max_iter, start = initial_centers, search = choose);

        impl $name {
            fn share(&self, settings: Settings, eta: Option<f64>, data: &Data, run: &Run) -> Result<Fit> {
                let job = Job::new(stringify!($name), self.n_clusters, data, run)?;
                let views = Views::new(self.given(), &job)?;
                let rule = match eta {
                    Some(eta) => views.learning(eta)?,
                    None => WeightRule::fixed(views.priors.clone()),
                };
                let settings = Settings { collaboration: self.collaboration, ..settings };
                job.share(settings, Some((&views, rule)), self.initial_centers.as_deref())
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
        gamma: Option<f64> = None,
        /// How firmly the view weights are held to their priors. No scaled view gains on another
        /// by more than a factor of exp(1 / eta).
        eta: f64 = 0.5,
    }
}

collaborative! {
    /// Collaborative fuzzy c-means of several views (Cleuziou et al., 2009).
    CoFKM = "cofkm" {
        /// The fuzzifier, above 1; the larger, the softer. By default 1.25, moved halfway to 1
        /// each time that centres merge.
        m: Option<f64> = None,
    }
}

impl CoMEC {
    fn fit_rows(&self, data: &Data, run: &Run) -> Result<Fit> {
        self.share(Settings::entropy(self.gamma, self.max_iter, self.tol), None, data, run)
    }
}

impl WCoMEC {
    fn fit_rows(&self, data: &Data, run: &Run) -> Result<Fit> {
        let settings = Settings::entropy(self.gamma, self.max_iter, self.tol);
        self.share(settings, Some(self.eta), data, run)
    }
}

impl CoFKM {
    fn fit_rows(&self, data: &Data, run: &Run) -> Result<Fit> {
        self.share(Settings::power(self.m, 1.25, self.max_iter, self.tol), None, data, run)
    }
}
