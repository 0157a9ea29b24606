"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from klump._centers import CenterEstimator


class TriLevelKMeans(CenterEstimator):
    """Tri-level k-means: forms a few large clusters, splits each by its size and radius, and runs
    Lloyd's algorithm from there.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    max_iter : default=300
        The most passes over all rows at the last level.
    tol : default=0.0001
        Stop when the squared shifts of the centres add up to this share of the variance within
        clusters.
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
    """

    _method = "trilevel"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "max_iter",
        "tol",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        max_iter: int = 300,
        tol: float = 0.0001,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
