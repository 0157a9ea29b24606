"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from klump._streams import CluStreamEstimator


class CluStream(CluStreamEstimator):
    """CluStream: keeps a fixed number of micro-clusters with their history, so that the rows of
    any recent stretch of time can be clustered afterwards.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    n_micro_clusters : default=None
        The number of micro-clusters. By default 10 for each cluster, and at least 100.
    boundary : default=2.0
        A row joins the nearest micro-cluster if it lies within this many of its radii.
        Otherwise it starts one, and the two that lose least are merged.
    max_idle : default=None
        A micro-cluster that has had no row for this long is dropped when room is needed. By
        default none is. Time counts rows, unless times are given with them.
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
    n_samples_seen_ : int
        The rows taken so far, but for those of no weight.
    cluster_weights_ : ndarray of shape (n_clusters,)
        The weight of each cluster's rows.
    """

    _method = "clustream"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "n_micro_clusters",
        "boundary",
        "max_idle",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_micro_clusters: int | None = None,
        boundary: float = 2.0,
        max_idle: float | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_micro_clusters = n_micro_clusters
        self.boundary = boundary
        self.max_idle = max_idle
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
