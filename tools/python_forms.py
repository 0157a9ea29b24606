"""What scikit-learn's conventions add to each method's native parameters."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    default: Any
    description: str


@dataclass(frozen=True)
class Family:
    """The Python side of some methods."""

    # The hand-written base class. The "Attributes" of it and its ancestors are documented.
    base: str
    # Further types that native parameters take; each replaces the default and adds its sentence.
    forms: list[Parameter] = field(default_factory=list)
    # Parameters that the base class handles itself.
    extras: list[Parameter] = field(default_factory=list)
    # The methods, by their names in the catalogue.
    methods: tuple[str, ...] = ()


COMMON = [
    Parameter("verbose", "int", 0, "Print the progress of the fit."),
    Parameter("random_state", "Any", None, "The seed: an integer, or a NumPy generator."),
    Parameter("n_threads", "int | None", None, "By default OMP_NUM_THREADS, or one per core."),
]
AUTO_K = Parameter("n_clusters", 'Literal["auto"]', 8, '"auto" chooses it, as `choose_k` does.')
GIVEN_INIT = Parameter(
    "init",
    "ArrayLike | Callable[..., Any]",
    "k-means++",
    "An array, or a function that returns one, gives the centres to start from.",
)
AUTO_N_INIT = Parameter("n_init", 'Literal["auto"]', "auto", "")
CENTERS = Parameter(
    "init", "ArrayLike | None", None, "The centres to start from, instead of those of k-means."
)
NAMED_VIEWS = Parameter(
    "views", "Sequence[Sequence[str]]", None, "A column is an index, or a name in a data frame."
)


def default(name: str, value: Any) -> Parameter:
    """scikit-learn's default, where the command's comes from the data."""
    return Parameter(name, "", value, "")


def idle(reason: str, **defaults: Any) -> list[Parameter]:
    """Parameters of scikit-learn that klump has no need of."""
    return [
        Parameter(name, "Any", value, f"Has no effect, since {reason}.")
        for name, value in defaults.items()
    ]


N_JOBS = Parameter("n_jobs", "int | None", None, "Another name for `n_threads`.")
COPY = Parameter("copy", "bool", True, "Has no effect, since X is never modified.")
POWER = Parameter("p", "float | None", None, "The power of the Minkowski metric, which must be 2.")
SEARCH = [
    Parameter("metric_params", "Any", None, "Must be empty, since no metric has any."),
    *idle("the shape of the data picks the search", algorithm="auto", leaf_size=30),
    N_JOBS,
]

# A method that no family names has only the behaviour of every estimator.
PLAIN = Family("klump._base.Estimator")
FAMILIES = [
    Family("klump._auto.AutoEstimator", methods=("auto",)),
    Family(
        "klump._centers.KMeansEstimator",
        forms=[AUTO_K, GIVEN_INIT, AUTO_N_INIT],
        extras=[Parameter("copy_x", "bool", True, "Has no effect, since X is never modified.")],
        methods=("kmeans", "spherical"),
    ),
    Family(
        "klump._minibatch.MiniBatchEstimator",
        forms=[AUTO_K, GIVEN_INIT, AUTO_N_INIT],
        extras=[
            Parameter("compute_labels", "bool", True, "Has no effect: rows are always labelled.")
        ],
        methods=("minibatch",),
    ),
    Family("klump._subspace.SubspaceEstimator", methods=("subspace",)),
    Family("klump._global.PathEstimator", methods=("global",)),
    Family("klump._centers.CenterEstimator", methods=("global-minibatch", "rpkm", "trilevel")),
    Family("klump._balanced.BalancedEstimator", extras=[CENTERS], methods=("balanced",)),
    Family(
        "klump._levels.BisectingEstimator",
        extras=idle("X is never modified", copy_x=True),
        methods=("bisecting",),
    ),
    Family(
        "klump._exemplars.AffinityEstimator",
        forms=[Parameter("preference", "ArrayLike", None, "")],
        extras=[COPY],
        methods=("affinity",),
    ),
    Family("klump._exemplars.HierarchyEstimator", methods=("meap", "frsmeap")),
    Family("klump._exemplars.DensityEstimator", methods=("frsde",)),
    Family(
        "klump._neighbors.DBSCANEstimator", [default("eps", 0.5)], [POWER, *SEARCH], ("dbscan",)
    ),
    Family(
        "klump._neighbors.HDBSCANEstimator",
        forms=[default("min_cluster_size", 5)],
        extras=[
            Parameter("store_centers", "str | None", None, '"centroid", "medoid" or "both".'),
            COPY,
            *SEARCH,
        ],
        methods=("hdbscan",),
    ),
    Family(
        "klump._neighbors.OPTICSEstimator",
        forms=[default("min_samples", 5)],
        extras=[POWER, *SEARCH, *idle("nothing is cached", memory=None)],
        methods=("optics",),
    ),
    Family(
        "klump._neighbors.MeanShiftEstimator",
        extras=[Parameter("seeds", "ArrayLike | None", None, "The points to start from."), N_JOBS],
        methods=("meanshift",),
    ),
    Family(
        "klump._neighbors.AgglomerativeEstimator",
        forms=[default("n_clusters", 2)],
        extras=[
            Parameter("connectivity", "Any", None, "Is not supported, and must be None."),
            *idle(
                "the whole tree is kept",
                compute_full_tree="auto",
                compute_distances=False,
                memory=None,
            ),
        ],
        methods=("agglomerative",),
    ),
    Family(
        "klump._neighbors.SpectralEstimator",
        forms=[default("n_clusters", 8), default("affinity", "rbf")],
        extras=[
            *idle("klump has its own solver", eigen_solver=None, eigen_tol="auto", n_init=10),
            *idle("no affinity uses it", degree=3, coef0=1, kernel_params=None),
            N_JOBS,
        ],
        methods=("spectral",),
    ),
    Family("klump._neighbors.NeighborEstimator", methods=("mst",)),
    Family("klump._neighbors.UnweightedEstimator", methods=("leiden",)),
    Family("klump._exemplars.MedoidsEstimator", methods=("medoids",)),
    Family("klump._exemplars.MediansEstimator", methods=("medians",)),
    Family("klump._exemplars.RadiusEstimator", methods=("kcenter",)),
    Family(
        "klump._mixture.MixtureEstimator",
        forms=[Parameter("n_components", 'Literal["auto"]', 1, '"auto" chooses it by BIC.')],
        extras=[
            Parameter("weights_init", "ArrayLike | None", None, "The weights to start from."),
            Parameter("means_init", "ArrayLike | None", None, "The means to start from."),
            Parameter("precisions_init", "ArrayLike | None", None, "The precisions to start from."),
            Parameter("warm_start", "bool", False, "Start from the last fit, if there is one."),
            Parameter("verbose_interval", "int", 10, "Has no effect: every iteration is printed."),
        ],
        methods=("gmm",),
    ),
    Family("klump._soft.FuzzyEstimator", extras=[CENTERS], methods=("fuzzy",)),
    Family("klump._soft.EntropyEstimator", extras=[CENTERS], methods=("mec",)),
    Family("klump._views.EntropyViewEstimator", [NAMED_VIEWS], [CENTERS], ("wcomec", "comec")),
    Family("klump._views.FuzzyViewEstimator", [NAMED_VIEWS], [CENTERS], ("cofkm",)),
    Family("klump._views.TwoLevelEstimator", [NAMED_VIEWS], [CENTERS], ("twkmeans",)),
    Family("klump._views.ViewEstimator", [NAMED_VIEWS], methods=("combkm",)),
    Family("klump._views.FactorEstimator", [NAMED_VIEWS], methods=("lssmtc",)),
    Family("klump._views.CoClusterEstimator", [NAMED_VIEWS], methods=("drcc",)),
    Family("klump._streams.StreamingEstimator", methods=("streaming",)),
    Family("klump._streams.StreamEstimator", methods=("lsearch",)),
    Family("klump._streams.CluStreamEstimator", methods=("clustream",)),
    Family(
        "klump._birch.BirchEstimator",
        forms=[Parameter("n_clusters", "Any", 3, "Or a clusterer, to use in place of Ward's.")],
        extras=[Parameter("compute_labels", "bool", True, "Whether to label each batch.")],
        methods=("birch",),
    ),
]
