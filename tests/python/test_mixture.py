"""GaussianMixture against scikit-learn's, and where that one fails."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import klump
from klump import GaussianMixture

KINDS = ["full", "tied", "diag", "spherical"]
B = np.array([[0.0], [1], [10], [11]])
pytestmark = pytest.mark.filterwarnings("ignore:.*not converge")


def blobs(n_rows=500, width=3, k=3, gap=3.0, seed=0):
    random = np.random.default_rng(seed)
    means, truth = gap * random.normal(size=(k, width)), random.integers(k, size=n_rows)
    shapes = np.eye(width) + random.normal(size=(k, width, width)) / (3 * width**0.5)
    noise = np.einsum("na,nab->nb", random.normal(size=(n_rows, width)), shapes[truth])
    return means[truth] + noise, truth, means


def start(kind, means):
    k, width = means.shape
    matrix = np.eye(width) / 2 + 0.01
    precisions = [np.tile(matrix, (k, 1, 1)), matrix, np.full((k, width), 0.5), np.full(k, 0.5)]
    return {
        "n_components": k,
        "covariance_type": kind,
        "weights_init": np.full(k, 1 / k),
        "means_init": means + 0.2,
        "precisions_init": precisions[KINDS.index(kind)],
    }


@pytest.mark.parametrize("isa", klump._core.instruction_sets())
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "shape", [(300, 1, 2, 2), (701, 5, 9, 1), (500, 19, 4, 3), (900, 32, 6, 1), (700, 203, 3, 1)]
)
def test_the_same_start_gives_scikit_learns_fit(kind, shape, isa, monkeypatch):
    monkeypatch.setenv("KLUMP_ISA", isa)
    X, _, means = blobs(*shape)
    params = start(kind, means) | {"max_iter": 15}
    ours, theirs = GaussianMixture(**params).fit(X), mixture.GaussianMixture(**params).fit(X)
    for name in [name for name in vars(theirs) if name.endswith("_")]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-8, 1e-10, err_msg=name)
    for name in "predict", "predict_proba", "score", "score_samples", "bic", "aic":
        assert_allclose(getattr(ours, name)(X[:99]), getattr(theirs, name)(X[:99]), 1e-8, 1e-10)


def test_the_parameters_and_defaults_are_scikit_learns():
    ours = inspect.signature(GaussianMixture).parameters
    theirs = inspect.signature(mixture.GaussianMixture).parameters
    assert [name for name in theirs if ours[name].default != theirs[name].default] == ["reg_covar"]
    assert_array_equal(GaussianMixture(3).fit(blobs()[0]).variance_floors_, 1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("factor", "shift"), [(1e-100, 0), (1e-9, 0), (1e100, 0), (1, 1.7e12)])
def test_units_and_origin_change_no_probability(kind, factor, shift):
    X = np.round(blobs(gap=1.5)[0] * 1024) / 1024
    moved = X * factor + shift
    plain, other = (GaussianMixture(3, covariance_type=kind, random_state=0) for _ in range(2))
    assert_allclose(other.fit(moved).predict_proba(moved), plain.fit(X).predict_proba(X), atol=2e-3)
    assert_allclose(other.covariances_ / factor**2, plain.covariances_, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore:.*too few different rows")
def test_variances_survive_an_offset_a_far_start_and_a_fill_value(kind):
    def variances(X, k=2, **params):
        model = GaussianMixture(k, covariance_type=kind, **params).fit(X)
        return model.covariances_.ravel()[:2]

    assert_allclose(variances((B + 1e4).astype(np.float32)), 0.250001)
    assert_allclose(variances(B, 1, means_init=[[1e9]]), 25.250001)
    far = GaussianMixture(**start(kind, np.array([[1e9]])), max_iter=1).fit(B)
    assert_allclose(far.covariances_, 25.250001)
    filled = np.vstack([B, B, [[1e30]] * 2])
    assert_allclose(variances(filled, 3), 0.200001 if kind == "tied" else 0.250001)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("reg_covar", [None, 0])
@pytest.mark.parametrize("factor", [1, 1e-40, 1e40])
def test_collapse_gives_a_warning_and_no_nan(kind, reg_covar, factor):
    column = blobs(width=1)[0]
    X = np.vstack([np.hstack([column, 2 * column, 0 * column + 0.1]), [[500, 7, 0.1]]]) * factor
    model = GaussianMixture(4, covariance_type=kind, reg_covar=reg_covar, random_state=0)
    if kind == "tied" and reg_covar is None:
        model.fit(X)
    else:
        with pytest.warns(ConvergenceWarning, match="too few different rows"):
            model.fit(X)
    assert np.isfinite(model.score_samples(np.vstack([X, [[1e130] * 3]]))).all()
    assert_allclose(model.predict_proba(np.vstack([X, [[1e130] * 3]])).sum(1), 1)
    assert (model.labels_ == model.labels_[-1]).sum() == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_counts_as_that_many_copies(kind):
    X, _, means = blobs(gap=1)
    counts = np.random.default_rng(1).integers(4, size=len(X))
    X[counts == 0] *= 1e6
    copies = X.repeat(counts, axis=0)
    weighted = GaussianMixture(**start(kind, means)).fit(X, sample_weight=counts)
    copied = GaussianMixture(**start(kind, means)).fit(copies)
    assert_allclose(weighted.covariances_, copied.covariances_)
    assert_allclose(weighted.score(X, sample_weight=counts), copied.score(copies))


@pytest.mark.parametrize("unit", [1e-4, 1, 2000])
def test_the_unit_of_the_weights_does_not_sway_bic(unit):
    X = blobs(gap=9)[0]
    weights = unit * np.random.default_rng(0).uniform(0.5, 1.5, len(X))
    model = GaussianMixture("auto", random_state=0).fit(X, sample_weight=weights)
    assert model.n_clusters_ == 3
    assert model.bic(X, sample_weight=np.full(len(X), unit)) == pytest.approx(model.bic(X))


@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random", "random_from_data"])
def test_every_start_finds_clear_groups(init_params):
    X, truth, _ = blobs(k=2, gap=30)
    params = {"init_params": init_params, "n_init": 8, "tol": 1e-8, "max_iter": 500}
    assert (
        adjusted_rand_score(truth, GaussianMixture(2, random_state=0, **params).fit_predict(X)) == 1
    )


def test_a_warm_start_goes_on_where_the_last_fit_ended():
    X = blobs(gap=1)[0]
    whole = GaussianMixture(3, random_state=0).fit(X)
    steps = GaussianMixture(3, random_state=0, max_iter=1, warm_start=True)
    assert [steps.fit(X).converged_ for _ in range(whole.n_iter_)][-2:] == [False, True]
    assert_allclose(np.sort(steps.weights_), np.sort(whole.weights_))


@pytest.mark.parametrize("kind", KINDS)
def test_samples_have_the_moments_of_the_mixture(kind):
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(blobs(gap=9)[0])
    rows, components = model.sample(60_000)
    again = GaussianMixture(3, covariance_type=kind, means_init=model.means_).fit(rows)
    assert_allclose(np.bincount(components) / 60_000, model.weights_, atol=0.01)
    assert_allclose(again.means_, model.means_, atol=0.05)
    assert_allclose(again.covariances_, model.covariances_, atol=0.08)


def test_bic_chooses_the_number_and_says_when_it_cannot_be_trusted():
    X = blobs(2000, 4, 7, gap=5)[0]
    model = GaussianMixture("auto", random_state=0).fit(X)
    assert model.n_clusters_ == 7
    assert model.bic_by_k_[7] == pytest.approx(model.bic(X))
    assert GaussianMixture("auto", random_state=0).fit(blobs(k=1)[0]).n_clusters_ == 1
    with pytest.warns(ConvergenceWarning, match="share a value"):
        GaussianMixture("auto", random_state=0).fit(np.c_[X[:, 0], X[:, 1] > 0])


@pytest.mark.parametrize("kind", ["full", "diag"])
@pytest.mark.filterwarnings("error")
def test_a_component_on_one_row_must_earn_its_place(kind):
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(60, 2)) + 20 * (np.arange(60) % 3)[:, None]
        model = GaussianMixture("auto", covariance_type=kind, random_state=0)
        assert model.fit(X).n_clusters_ == 3
        with pytest.warns(ConvergenceWarning, match="1 of the components"):
            assert model.fit(np.vstack([X, [[1e4, 0]]])).n_clusters_ == 4


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"covariance_type": "round"}, "covariance_type"),
        ({"n_components": 0}, "n_components"),
        ({"reg_covar": -1}, "reg_covar"),
        ({"weights_init": [0.5, 0.6]}, "weights_init"),
        ({"means_init": [[1, 2]]}, r"shape \(2, 1\)"),
        ({"means_init": [[1], [np.nan]]}, "NaN"),
        ({"precisions_init": [[[1]], [[-1]]]}, "positive definite"),
        ({"precisions_init": [1, 1, 1]}, r"\(2, 1, 1\)"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**{"n_components": 2} | params).fit(B)


def test_covariances_beyond_memory_are_refused():
    with pytest.raises(MemoryError, match="diag"):
        GaussianMixture(4).fit(np.ones((4, 1_000_000), np.uint8))


def test_fitted_arrays_cannot_be_changed_behind_the_model():
    model = GaussianMixture(2).fit(B)
    for name in "weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_":
        with pytest.raises(AttributeError):
            setattr(model, name, getattr(model, name))
        with pytest.raises(ValueError, match="read-only"):
            getattr(model, name)[0] = 1


@pytest.mark.filterwarnings("ignore")
def test_the_default_mixture_passes_the_estimator_checks():
    check_estimator(GaussianMixture())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("reg_covar", [None, 0])
def test_given_means_without_rows_survive_no_iterations(kind, reg_covar):
    means = [[5.0], [900.0], [-900.0]]
    params = {"covariance_type": kind, "reg_covar": reg_covar, "means_init": means, "max_iter": 0}
    model = GaussianMixture(3, **params).fit(B)
    assert_allclose(model.means_, means)
    assert model.weights_.sum() == pytest.approx(1) and model.weights_.min() > 0


def test_a_start_of_the_right_size_needs_the_right_shape():
    X = blobs(width=3)[0]
    with pytest.raises(ValueError, match=r"precisions_init .* \(2, 3\), not \(3, 2\)"):
        GaussianMixture(2, covariance_type="diag", precisions_init=np.ones((3, 2))).fit(X)
    model = GaussianMixture(3, covariance_type="diag", warm_start=True).fit(X)
    with pytest.raises(ValueError, match="warm_start, the last fit's precisions_ must"):
        model.set_params(covariance_type="full").fit(X)
