//! The outcome of a search for the number of clusters.

use serde::Serialize;

use crate::Fit;

/// The outcome of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// The best number of clusters, or `None` if there are no clear clusters.
    pub best_k: Option<usize>,
    /// The next best, if there is a best: another clear K, or else the one of highest silhouette.
    pub runner_up: Option<usize>,
    /// The mean adjusted Rand index between `fit` and fresh fits to reweighted rows: 1 if the same
    /// clusters come back every time. `None` for a single cluster.
    pub stability: Option<f64>,
    /// The scores of each K, ascending.
    pub curve: Vec<Score>,
    /// The clusters at `best_k` or, without one, the most natural cut of the data.
    pub fit: Fit,
}

/// The scores of one number of clusters.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The number of clusters.
    pub k: usize,
    /// The inertia of all rows.
    pub inertia: f64,
    /// The silhouette of up to 1,000 rows, the same for every K.
    pub silhouette: Option<f64>,
    /// The Caliński-Harabasz score, from the inertia.
    pub calinski_harabasz: Option<f64>,
    /// How many times faster the error falls just before K than just after it.
    pub elbow: Option<f64>,
    /// For a mixture, the Bayesian information criterion, unless it was lower than the chosen one
    /// only through components with too few rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bic: Option<f64>,
}
