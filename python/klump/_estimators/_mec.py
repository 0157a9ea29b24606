"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from numpy.typing import ArrayLike

from klump._soft import EntropyEstimator


class MEC(EntropyEstimator):
    """Maximum entropy clustering: each row belongs to every cluster, to a degree that falls
    exponentially with the squared distance. It starts from k-means.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    gamma : default=None
        The temperature, a squared distance; the larger, the softer. By default a fifth of that
        between the two nearest starting centres, halved each time that centres merge.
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
    """

    _method = "mec"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "gamma",
        "max_iter",
        "tol",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        gamma: float | None = None,
        max_iter: int = 300,
        tol: float = 1e-06,
        init: ArrayLike | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.gamma = gamma
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
