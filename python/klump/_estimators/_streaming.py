"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._streams import StreamingEstimator


class StreamingKMeans(StreamingEstimator):
    """Streaming k-means: the centres of all rows so far, at any moment, from a summary that grows
    only with the logarithm of their number. The order of the rows hardly matters.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    method : default="online-cc"
        How a query is answered. "online-cc": Centres follow each row, and are solved for as by
        "cc" only when their cost has grown. "cc": Solve on one cached bucket and the newest
        rows. "rcc": The same, with a shallower tree whose levels have caches of their own.
        "ct": Solve on the whole coreset tree. "sequential": Centres follow each row and there
        is no summary. A baseline, poor on sorted rows.
    half_life : default=None
        The age at which a row counts half. By default nothing is forgotten.
    clock : default="rows"
        What the half-life counts. "rows": The rows that came later. "time": The times that are
        given with the rows.
    bucket_size : default=None
        The points in one bucket of the summary. By default 40 for each cluster, and at least
        200.
    merge_degree : default=None
        The buckets that are reduced to one. By default 16, or down to 4 if they are large.
    alpha : default=1.2
        "online-cc" solves again when its cost has grown by this factor, or its cost per row by
        a quarter as much.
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
        The weight of each cluster's rows, faded by any half-life.
    inertia_bound_ : float
        The inertia of all rows so far is no more than this.
    """

    _method = "streaming"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "method",
        "half_life",
        "clock",
        "bucket_size",
        "merge_degree",
        "alpha",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: Literal["online-cc", "cc", "rcc", "ct", "sequential"] = "online-cc",
        half_life: float | None = None,
        clock: Literal["rows", "time"] = "rows",
        bucket_size: int | None = None,
        merge_degree: int | None = None,
        alpha: float = 1.2,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.half_life = half_life
        self.clock = clock
        self.bucket_size = bucket_size
        self.merge_degree = merge_degree
        self.alpha = alpha
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
