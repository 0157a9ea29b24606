"""Written by tools/generate.py from the parameter structs; edit those instead."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from klump._balanced import BalancedEstimator


class BalancedKMeans(BalancedEstimator):
    """k-means with clusters of equal size, or within limits. For its centres, no assignment that
    meets the limits has a lower inertia. With row weights the limits are on each cluster's
    total weight, and are met to within the weight of the heaviest row.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    size_min : default=None
        The fewest rows in a cluster or, below 1, their share of all. A list has one for each
        cluster. With neither limit, sizes differ by at most one.
    size_max : default=None
        The most rows in a cluster, in the same forms.
    metric : default="euclidean"
        How rows are compared. "euclidean": By straight-line distance. "cosine": By angle: rows
        are scaled to unit length, so a squared distance is `2 − 2 cos`.
    n_init : default=None
        The number of starts, of which the best on a sample goes on to all rows. By default from
        six for a few clusters to one for many.
    max_iter : default=300
        The most assignments of all rows.
    tol : default=None
        Stop when moving the centres to their means would gain no more than this share of the
        inertia. By default it grows with the work of a pass, up to 0.0001.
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
    prices_ : ndarray of shape (n_clusters,)
        What `predict` adds to a row's squared distance from each centre.
    cluster_weights_ : ndarray of shape (n_clusters,)
        The total weight of each cluster, if the rows had weights.
    """

    _method = "balanced"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "size_min",
        "size_max",
        "metric",
        "n_init",
        "max_iter",
        "tol",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        size_min: float | Sequence[float] | None = None,
        size_max: float | Sequence[float] | None = None,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        n_init: int | None = None,
        max_iter: int = 300,
        tol: float | None = None,
        init: ArrayLike | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.size_min = size_min
        self.size_max = size_max
        self.metric = metric
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
