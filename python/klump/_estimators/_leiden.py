"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._neighbors import UnweightedEstimator


class Leiden(UnweightedEstimator):
    """Leiden: groups of rows that are mostly each other's neighbours. It suits embeddings and
    images. Equal rows count once.

    Parameters
    ----------
    n_neighbors : default=15
        The nearest rows to which each row is linked.
    resolution : default=1.0
        Higher values give more and smaller clusters.
    metric : default="euclidean"
        The distance between two rows. "euclidean": The straight line. "cosine": One minus the
        cosine. "haversine": The angle along a great circle. A row is a latitude and a longitude
        in radians. "precomputed": The input is a square matrix of distances. If it is sparse,
        other pairs are not neighbours.
    exact : default=True
        Whether to find every neighbour. Otherwise up to one in 100 is missed, where that saves
        time.
    n_iterations : default=2
        How often the communities are improved.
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

    _method = "leiden"
    _takes_sparse = True
    _native_params = (
        "n_neighbors",
        "resolution",
        "metric",
        "exact",
        "n_iterations",
    )

    def __init__(
        self,
        n_neighbors: int = 15,
        *,
        resolution: float = 1.0,
        metric: Literal["euclidean", "cosine", "haversine", "precomputed"] = "euclidean",
        exact: bool = True,
        n_iterations: int = 2,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.resolution = resolution
        self.metric = metric
        self.exact = exact
        self.n_iterations = n_iterations
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
