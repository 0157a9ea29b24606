"""Written by tools/generate.py from the parameter structs; edit those instead."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from klump._views import EntropyViewEstimator


class CoMEC(EntropyViewEstimator):
    """Collaborative maximum entropy clustering of several views, whose weights are fixed.
    Reconstructed from the description by Zhang, Deng and Wang (2016).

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
    gamma : default=None
        The temperature, a squared distance in the scaled views; the larger, the softer. By
        default a fifth of that between the two nearest starting centres, halved each time that
        centres merge.
    collaboration : default=0.9
        How far each view's memberships follow all views instead of its own, from 0 to 1.
    max_iter : default=300
        The most iterations.
    tol : default=1e-06
        Stop when no centre's squared shift exceeds this share of the variance within clusters.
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
    gamma_ : float
        The temperature that was used.
    view_weights_ : ndarray of shape (n_views,)
        How much each view counts. They sum to one; a view of constant columns has none.
    view_priors_ : ndarray of shape (n_views,)
        The same before anything was learnt.
    column_scales_ : ndarray of shape (n_features,)
        What each column is multiplied by; zero for one that is not used.
    """

    _method = "comec"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "views",
        "scale_views",
        "view_priors",
        "gamma",
        "collaboration",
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
        gamma: float | None = None,
        collaboration: float = 0.9,
        max_iter: int = 300,
        tol: float = 1e-06,
        init: ArrayLike | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.views = views
        self.scale_views = scale_views
        self.view_priors = view_priors
        self.gamma = gamma
        self.collaboration = collaboration
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
