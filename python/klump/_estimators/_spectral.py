"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._neighbors import SpectralEstimator


class SpectralClustering(SpectralEstimator):
    """Spectral clustering: the parts of a graph of similar rows that few links join.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters. Without it, as many as HDBSCAN finds.
    n_components : default=None
        The eigenvectors on which k-means runs. Without it, one for each cluster. The first is
        constant, so at least two are used.
    affinity : default="rbf"
        How rows are linked. "nearest_neighbors": Each to its nearest. Equal rows count once.
        "rbf": All to all, by a Gaussian of their distance. Time and memory grow with the square
        of the rows. "precomputed": The input is a square matrix of the links' weights.
        "precomputed_nearest_neighbors": The input is a square matrix of distances, from which
        each row's nearest are taken.
    gamma : default=1.0
        For "rbf", how fast a link weakens with the squared distance.
    n_neighbors : default=10
        For a graph of neighbours, the nearest rows to which each row is linked. It counts
        itself.
    assign_labels : default="kmeans"
        How the eigenvectors become labels. "kmeans": By k-means. "discretize": By the rotation
        that lays the clusters along the axes. "cluster_qr": By such a rotation in one step.
    metric : default="euclidean"
        The distance between two rows. "euclidean": The straight line. "cosine": One minus the
        cosine. "haversine": The angle along a great circle. A row is a latitude and a longitude
        in radians. "precomputed": The input is a square matrix of distances. If it is sparse,
        other pairs are not neighbours.
    eigen_solver : default=None
        Has no effect, since klump has its own solver.
    eigen_tol : default="auto"
        Has no effect, since klump has its own solver.
    n_init : default=10
        Has no effect, since klump has its own solver.
    degree : default=3
        Has no effect, since no affinity uses it.
    coef0 : default=1
        Has no effect, since no affinity uses it.
    kernel_params : default=None
        Has no effect, since no affinity uses it.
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
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, or -1 for noise if the method has any.
    n_iter_ : int
        The iterations that were run.
    converged_ : bool
        Whether more iterations would change little or nothing.
    n_clusters_ : int
        The number of clusters.
    affinity_matrix_ : ndarray or sparse matrix of shape (n_samples, n_samples)
        The weights of the links. They are computed when asked for, and are not in a saved model.
    """

    _method = "spectral"
    _takes_sparse = True
    _native_params = (
        "n_clusters",
        "n_components",
        "affinity",
        "gamma",
        "n_neighbors",
        "assign_labels",
        "metric",
    )

    def __init__(
        self,
        n_clusters: int | None = 8,
        *,
        n_components: int | None = None,
        affinity: Literal["nearest_neighbors", "rbf", "precomputed", "precomputed_nearest_neighbors"] = "rbf",
        gamma: float = 1.0,
        n_neighbors: int = 10,
        assign_labels: Literal["kmeans", "discretize", "cluster_qr"] = "kmeans",
        metric: Literal["euclidean", "cosine", "haversine", "precomputed"] = "euclidean",
        eigen_solver: Any = None,
        eigen_tol: Any = "auto",
        n_init: Any = 10,
        degree: Any = 3,
        coef0: Any = 1,
        kernel_params: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_components = n_components
        self.affinity = affinity
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.assign_labels = assign_labels
        self.metric = metric
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.n_init = n_init
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
