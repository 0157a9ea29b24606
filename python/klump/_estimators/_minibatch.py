"""Written by tools/generate.py from the parameter structs; edit those instead."""

from collections.abc import Callable
from typing import Any, Literal

from numpy.typing import ArrayLike

from klump._minibatch import MiniBatchEstimator


class MiniBatchKMeans(MiniBatchEstimator):
    """Mini-batch k-means: moves the centres by small random batches, or by batches that you
    supply. Its model keeps `counts`, the weight behind each centre, and `n_steps`.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters. "auto" chooses it, as `choose_k` does.
    init : default="k-means++"
        How the first centres are chosen. "k-means++": Greedy k-means++, in two levels for many
        clusters. "k-means||": Five rounds of oversampling on all rows, then plain Lloyd, as on
        Spark. "random": Rows drawn by weight. An array, or a function that returns one, gives
        the centres to start from.
    max_iter : default=100
        The most passes over the data that the batches of one run add up to.
    batch_size : default=1024
        The rows in a batch.
    tol : default=0.0
        Stop when one step's squared shifts add up to this share of the variance within
        clusters; 0 leaves it to max_no_improvement.
    max_no_improvement : default=10
        Stop after this many steps in a row that hardly move the centres. Without it, max_iter
        and tol decide.
    init_size : default=None
        The rows of the sample that gives the first centres: by default three batches, and at
        least 16 for each cluster. Data no larger than that is fitted whole.
    n_init : default="auto"
        The number of independent runs, of which the one with the lowest inertia is kept. By
        default one.
    reassignment_ratio : default=0.01
        With 0, a centre that has rows is never moved elsewhere. Any other value allows it where
        it lowers the error.
    compute_labels : default=True
        Has no effect: rows are always labelled.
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
    choice_ : Scores
        With n_clusters="auto", the scores of the search, whose `best_k` is None if there are no
        clear clusters.
    counts_ : ndarray of shape (n_clusters,)
        The weight behind each centre.
    n_steps_ : int
        The batches taken so far.
    """

    _method = "minibatch"
    _takes_sparse = True
    _native_params = (
        "n_clusters",
        "init",
        "max_iter",
        "batch_size",
        "tol",
        "max_no_improvement",
        "init_size",
        "n_init",
        "reassignment_ratio",
    )

    def __init__(
        self,
        n_clusters: Literal["auto"] | int = 8,
        *,
        init: ArrayLike | Callable[..., Any] | Literal["k-means++", "k-means||", "random"] = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: Literal["auto"] | int | None = "auto",
        reassignment_ratio: float = 0.01,
        compute_labels: bool = True,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.compute_labels = compute_labels
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
