"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from klump._streams import StreamEstimator


class StreamLSearch(StreamEstimator):
    """STREAM with LSEARCH: reduces each chunk of rows to a few weighted centres by local search,
    and those again whenever they fill a chunk.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters. Each chunk leaves from this many centres to twice as many.
    chunk_size : default=None
        The rows in a chunk. By default 20 for each cluster, and at least 1000.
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
    """

    _method = "lsearch"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "chunk_size",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        chunk_size: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.chunk_size = chunk_size
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
