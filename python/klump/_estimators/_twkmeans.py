"""Written by tools/generate.py from the parameter structs; edit those instead."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from klump._views import TwoLevelEstimator


class TWKMeans(TwoLevelEstimator):
    """TW-k-means: learns a weight for each view, and for each column within it (Chen et al.,
    2013).

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    views : default=None
        The columns of each view. Those in none are not used. By default, one view of all. A
        column is an index, or a name in a data frame.
    scale_views : default=True
        Standardise the columns, and give each view a total variance of one.
    view_priors : default=None
        The worth of each view before anything is learnt. By default in proportion to its
        columns, counting at most ten; equal if the views are not scaled.
    eta : default=0.5
        How firmly the view weights are held to their priors. No scaled view gains on another by
        more than a factor of exp(1 / eta).
    feature_eta : default=1.0
        How firmly the weights of a view's columns are held equal. Well below 1, columns that
        are nearly constant take over.
    max_iter : default=100
        The most iterations.
    tol : default=1e-05
        Stop when an iteration gains less than this share of the weighted dispersion.
    init : default=None
        The centres to start from, instead of those of k-means.
    verbose : default=0
        Print the progress of the fit.
    random_state : default=None
        The seed: an integer, or a NumPy generator.
    n_threads : default=None
        By default OMP_NUM_THREADS, or one per core.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres, largest cluster first unless they were given.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, or -1 for noise if the method has any.
    inertia_ : float
        The weighted sum of squared distances from all rows to their clusters.
    n_iter_ : int
        The iterations that were run.
    converged_ : bool
        Whether more iterations would change little or nothing.
    n_clusters_ : int
        The number of clusters.
    objective_ : float
        The objective at the end. It compares only between fits of equal parameters.
    view_weights_ : ndarray of shape (n_views,)
        How much each view counts. They sum to one; a view of constant columns has none.
    view_priors_ : ndarray of shape (n_views,)
        The same before anything was learnt.
    column_scales_ : ndarray of shape (n_features,)
        What each column is multiplied by; zero for one that is not used.
    feature_weights_ : ndarray of shape (n_features,)
        How much each column counts in its view. They sum to one in each.
    """

    _method = "twkmeans"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "views",
        "scale_views",
        "view_priors",
        "eta",
        "feature_eta",
        "max_iter",
        "tol",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        views: Sequence[Sequence[str]] | Sequence[Sequence[int]] | None = None,
        scale_views: bool = True,
        view_priors: Sequence[float] | None = None,
        eta: float = 0.5,
        feature_eta: float = 1.0,
        max_iter: int = 100,
        tol: float = 1e-05,
        init: ArrayLike | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.views = views
        self.scale_views = scale_views
        self.view_priors = view_priors
        self.eta = eta
        self.feature_eta = feature_eta
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
