"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from klump._mixture import MixtureEstimator


class GaussianMixture(MixtureEstimator):
    """A Gaussian mixture: clusters of their own size and shape, with probabilities and a density.
    The Bayesian information criterion can choose their number.

    Parameters
    ----------
    n_components : default=1
        The number of clusters. "auto" chooses it by BIC.
    covariance_type : default="full"
        The shapes that clusters can have. "full": Each has its own covariance matrix. "tied":
        All share one covariance matrix. "diag": Each has its own variance in each column.
        "spherical": Each has one variance.
    tol : default=0.001
        Stop when the mean log-likelihood changes by less.
    reg_covar : default=None
        What is added to each variance. By default 1e-6, except in a column whose variance
        within clusters is below 1e-4 (a millionth of it) or above 1e6 (1e-12 of it).
    max_iter : default=100
        The most iterations in one start.
    n_init : default=1
        The number of independent starts, of which the likeliest is kept.
    init_params : default="kmeans"
        How the rows are first divided. "kmeans": By k-means. "k-means++": By the nearest of the
        rows that k-means++ picks. "random": At random. "random_from_data": By the nearest of
        some random rows.
    weights_init : default=None
        The weights to start from.
    means_init : default=None
        The means to start from.
    precisions_init : default=None
        The precisions to start from.
    warm_start : default=False
        Start from the last fit, if there is one.
    verbose_interval : default=10
        Has no effect: every iteration is printed.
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
    weights_ : ndarray of shape (n_components,)
        The share of each component, largest first unless a start was given.
    means_ : ndarray of shape (n_components, n_features)
        The same as `cluster_centers_`.
    covariances_ : ndarray
        In the shape that scikit-learn gives them for the `covariance_type`.
    precisions_ : ndarray
        Their inverses.
    precisions_cholesky_ : ndarray
        The upper triangular factors of those.
    variance_floors_ : ndarray of shape (n_features,)
        What was added to the variances of each column.
    lower_bound_ : float
        The mean log-likelihood before the last update.
    lower_bounds_ : ndarray of shape (n_iter_,)
        The same before each update.
    bic_by_k_ : dict
        With n_components="auto", the BIC of each number that was tried, but for those that are
        lower than the chosen one only through components with too few rows.
    """

    _method = "gmm"
    _takes_sparse = False
    _native_params = (
        "n_components",
        "covariance_type",
        "tol",
        "reg_covar",
        "max_iter",
        "n_init",
        "init_params",
    )

    def __init__(
        self,
        n_components: Literal["auto"] | int = 1,
        *,
        covariance_type: Literal["full", "tied", "diag", "spherical"] = "full",
        tol: float = 0.001,
        reg_covar: float | None = None,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: Literal["kmeans", "k-means++", "random", "random_from_data"] = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        warm_start: bool = False,
        verbose_interval: int = 10,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.warm_start = warm_start
        self.verbose_interval = verbose_interval
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
