"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._neighbors import AgglomerativeEstimator


class AgglomerativeClustering(AgglomerativeEstimator):
    """Agglomerative clustering: the nearest two clusters merge, again and again, into a hierarchy.

    Parameters
    ----------
    n_clusters : default=2
        The number of clusters. Without it or a threshold, it is chosen as for k-means.
    metric : default="euclidean"
        The distance between two rows. "euclidean": The straight line. "cosine": One minus the
        cosine. "haversine": The angle along a great circle. A row is a latitude and a longitude
        in radians. "precomputed": The input is a square matrix of distances. If it is sparse,
        other pairs are not neighbours.
    linkage : default="ward"
        The distance between two clusters. "ward": The root of twice the growth of the sum of
        squares. By cosine, that of the rows at unit length. "average": The mean distance
        between their rows. "complete": The greatest. "single": The least.
    distance_threshold : default=None
        Clusters that are this far apart, or further, stay apart.
    connectivity : default=None
        Is not supported, and must be None.
    compute_full_tree : default="auto"
        Has no effect, since the whole tree is kept.
    compute_distances : default=False
        Has no effect, since the whole tree is kept.
    memory : default=None
        Has no effect, since the whole tree is kept.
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
    linkage_ : ndarray of shape (n_samples - 1, 4)
        The hierarchy as SciPy's linkage matrix, which its `dendrogram` draws.
    children_ : ndarray of shape (n_samples - 1, 2)
        The nodes of each merge. Rows come first, and merge i makes node n_samples + i.
    distances_ : ndarray of shape (n_samples - 1,)
        The height of each merge.
    n_leaves_, n_connected_components_ : int
        The number of rows, and one.
    """

    _method = "agglomerative"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "metric",
        "linkage",
        "distance_threshold",
    )

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Literal["euclidean", "cosine", "haversine", "precomputed"] = "euclidean",
        linkage: Literal["ward", "average", "complete", "single"] = "ward",
        distance_threshold: float | None = None,
        connectivity: Any = None,
        compute_full_tree: Any = "auto",
        compute_distances: Any = False,
        memory: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.compute_distances = compute_distances
        self.memory = memory
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
