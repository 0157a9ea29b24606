"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from klump._base import Estimator


class DBSCAN(Estimator):
    """DBSCAN: clusters of any shape where rows lie densely, and noise elsewhere.

    Parameters
    ----------
    eps : default=0.5
        The distance within which two rows are neighbours.
    min_samples : default=5
        The neighbours, or their weight, that make a row a core row. It counts itself.
    verbose : default=0
        Print the progress of the fit.
    random_state : default=None
        The seed: an integer, or a NumPy generator.
    n_threads : default=None
        By default OMP_NUM_THREADS, or one per core.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, or -1 for noise if the method has any.
    n_iter_ : int
        The iterations that were run.
    converged_ : bool
        Whether more iterations would change little or nothing.
    n_clusters_ : int
        The number of clusters.
    """

    _method = "dbscan"
    _takes_sparse = False
    _native_params = (
        "eps",
        "min_samples",
    )

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
