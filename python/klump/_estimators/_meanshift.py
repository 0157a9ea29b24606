"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from numpy.typing import ArrayLike

from klump._neighbors import MeanShiftEstimator


class MeanShift(MeanShiftEstimator):
    """Mean shift: the peaks of the density, each with the rows that are nearest to it.

    Parameters
    ----------
    bandwidth : default=None
        The radius within which rows are averaged. Without one, it is the mean distance within
        which a row finds 30% of the rows.
    bin_seeding : default=False
        Whether to start from the points of a grid that have rows, and not from the rows.
    min_bin_freq : default=1
        The fewest rows, or the least weight, at such a point.
    cluster_all : default=True
        Whether every row joins a cluster. Otherwise those beyond the bandwidth of every peak
        are noise.
    max_iter : default=300
        The most steps from one seed.
    seeds : default=None
        The points to start from.
    n_jobs : default=None
        Another name for `n_threads`.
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
    bandwidth_ : float
        The bandwidth that was used.
    """

    _method = "meanshift"
    _takes_sparse = False
    _native_params = (
        "bandwidth",
        "bin_seeding",
        "min_bin_freq",
        "cluster_all",
        "max_iter",
    )

    def __init__(
        self,
        bandwidth: float | None = None,
        *,
        bin_seeding: bool = False,
        min_bin_freq: int = 1,
        cluster_all: bool = True,
        max_iter: int = 300,
        seeds: ArrayLike | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.cluster_all = cluster_all
        self.max_iter = max_iter
        self.seeds = seeds
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
