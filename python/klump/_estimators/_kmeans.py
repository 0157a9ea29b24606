"""Written by tools/generate.py from the parameter structs; edit those instead."""

from collections.abc import Callable
from typing import Any, Literal

from numpy.typing import ArrayLike

from klump._centers import KMeansEstimator


class KMeans(KMeansEstimator):
    """k-means: the centres that minimise the sum of squared distances to the rows.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters. "auto" chooses it, as `choose_k` does.
    init : default="k-means++"
        How the first centres are chosen. "k-means++": Greedy k-means++, in two levels for many
        clusters. "k-means||": Five rounds of oversampling on all rows, then plain Lloyd, as on
        Spark. "random": Rows drawn by weight. An array, or a function that returns one, gives
        the centres to start from.
    n_init : default="auto"
        The number of independent starts, of which the one with the lowest inertia is kept. By
        default one, since relocating centres gains more than starting again.
    max_iter : default=300
        The most passes over all rows in one start.
    tol : default=None
        Stop when the squared shifts of the centres add up to this share of the variance within
        clusters; 0 runs until no label changes. By default the effort decides.
    algorithm : default="auto"
        How plain Lloyd, from given centres or MLlib's start, skips distances. It never changes
        the result. "auto": Bounds for as many groups of centres as pay: none, one (Hamerly) or
        many (Yinyang). "lloyd": No bounds: every row meets every centre in every pass. "elkan":
        A bound for every eight centres, which are scored together.
    effort : default="balanced"
        How hard to look for a low inertia. "fast": Fit a sample, then label all rows.
        "balanced": Move centres out of local optima on a sample, then converge on all rows.
        "thorough": Move centres for longer and on more rows, and converge further.
    copy_x : default=True
        Has no effect, since X is never modified.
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
    """

    _method = "kmeans"
    _takes_sparse = True
    _native_params = (
        "n_clusters",
        "init",
        "n_init",
        "max_iter",
        "tol",
        "algorithm",
        "effort",
    )

    def __init__(
        self,
        n_clusters: Literal["auto"] | int = 8,
        *,
        init: ArrayLike | Callable[..., Any] | Literal["k-means++", "k-means||", "random"] = "k-means++",
        n_init: Literal["auto"] | int | None = "auto",
        max_iter: int = 300,
        tol: float | None = None,
        algorithm: Literal["auto", "lloyd", "elkan"] = "auto",
        effort: Literal["fast", "balanced", "thorough"] = "balanced",
        copy_x: bool = True,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.effort = effort
        self.copy_x = copy_x
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
