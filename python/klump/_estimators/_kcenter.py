"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from klump._exemplars import RadiusEstimator


class KCenter(RadiusEstimator):
    """k-center: rows chosen farthest-first, so that no row is far from its centre. The largest
    such distance is at most twice the least possible. Outliers are chosen early.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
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
    cluster_centers_indices_ : ndarray of shape (n_clusters,)
        The row at the centre of each cluster.
    radius_ : float
        The objective: the largest distance from a row to its centre.
    """

    _method = "kcenter"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
