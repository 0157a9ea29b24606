"""Hard inputs on which the right result of k-means is known exactly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from klump import KMeans, SphericalKMeans

pytestmark = pytest.mark.filterwarnings("error")
B = np.array([0.0, 1.0, 10.0, 11.0])


@pytest.fixture(params=[1, 2], ids=["one column", "two columns"])
def rows(request):
    """Values as a matrix. One column is solved exactly; beside a column of zeros, by search."""
    return lambda values, dtype=np.float64: np.pad(
        np.asarray(values, dtype)[:, None], [(0, 0), (0, request.param - 1)]
    )


def centres(model):
    return sorted(model.cluster_centers_[:, 0].tolist())


def uniform(*shape, dtype=np.float64):
    return np.random.default_rng(0).random(shape, dtype)


@pytest.mark.parametrize("algorithm", ["auto", "lloyd", "elkan"])
@pytest.mark.parametrize(("offset", "dtype"), [(1e6, np.float32), (1.7e12, np.float64)])
def test_large_offset_in_any_batch(rows, offset, dtype, algorithm):
    X = rows(B + offset, dtype)
    model = KMeans(2, algorithm=algorithm, random_state=0).fit(X)
    assert centres(model) == [offset + 0.5, offset + 10.5]
    assert (model.inertia_, model.score(X)) == (1, -1)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 1, 1]
    assert_array_equal(model.predict(np.tile(X, (50_000, 1))), np.tile(model.labels_, 50_000))


@pytest.mark.parametrize("seed", range(5))
def test_two_offsets(rows, seed):
    model = KMeans(4, random_state=seed).fit(rows([*B - 1e6, *B + 1e6], np.float32))
    assert (model.labels_.tolist(), model.inertia_) == ([0, 0, 1, 1, 2, 2, 3, 3], 2)


def test_sums_do_not_stall():
    X = np.tile(np.float32([1, 3]), 10_000_000)[:, None]
    for init in "k-means++", [[0]]:
        model = KMeans(1, init=init).fit(X)
        assert (centres(model), model.inertia_) == ([2], 20_000_000)


def test_an_outlier_does_not_end_the_run(rows):
    model = KMeans(3, init=rows([0, 1, 1e6])).fit(rows([*range(100), 1e6]))
    assert (centres(model), model.inertia_) == ([24.5, 74.5, 1e6], 20825)


def test_running_out_of_iterations_is_said(rows):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = KMeans(2, init=rows([0, 1]), max_iter=1).fit(rows(range(100)))
    assert (model.converged_, model.n_iter_) == (False, 1)


@pytest.mark.parametrize(("values", "k"), [([1, 1, 1, 5, 5, 5], 3), ([7] * 5, 2)])
def test_too_few_distinct_rows(rows, values, k):
    with pytest.warns(ConvergenceWarning, match=f"only {k - 1} distinct"):
        model = KMeans(k).fit(rows(values))
    assert (model.inertia_, model.n_iter_, set(centres(model))) == (0, 1, set(values))


def test_grid_of_crosses():
    arms = [(0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)]
    X = [(10 * a + x, 10 * b + y) for a in range(7) for b in range(7) for x, y in arms]
    assert [KMeans(49, random_state=seed).fit(X).inertia_ for seed in range(20)] == [784] * 20


@pytest.mark.parametrize("effort", ["fast", "balanced", "thorough"])
@pytest.mark.parametrize(("k", "about"), [(2, 2090), (4, 845), (8, 445), (16, 215)])
def test_inertia_is_that_of_all_rows(k, about, effort):
    X = uniform(20_000, 2)
    model = KMeans(k, effort=effort, random_state=0).fit(X)
    recomputed = ((X - model.cluster_centers_[model.labels_]) ** 2).sum()
    assert model.inertia_ == pytest.approx(recomputed, rel=1e-12)
    assert model.inertia_ == pytest.approx(about, rel=0.07)


def test_restarts_return_the_parts_of_one_run(rows):
    X = rows([7 * i * i % 101 for i in range(60)])
    model = KMeans(4, n_init=10, random_state=0).fit(X)
    assert_allclose([X[model.labels_ == c].mean(axis=0) for c in range(4)], model.cluster_centers_)
    assert model.inertia_ == pytest.approx(((X - model.cluster_centers_[model.labels_]) ** 2).sum())
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


def test_rows_of_no_weight_are_only_labelled(rows):
    for seed in range(10):
        model = KMeans(2, random_state=seed).fit(rows([*B, 1000]), sample_weight=[1, 1, 1, 1, 0])
        assert (centres(model), model.inertia_) == ([0.5, 10.5], 1)
        assert model.labels_[4] == model.labels_[3]
    without = KMeans(2, init=rows([0, 1])).fit(rows(range(100)))
    model = KMeans(2, init=rows([0, 1]))
    model.fit(rows([*range(100), 1e6]), sample_weight=[1] * 100 + [0])
    assert (centres(model), model.inertia_) == (centres(without), without.inertia_)


@pytest.mark.parametrize("cls", [KMeans, SphericalKMeans])
@pytest.mark.parametrize("algorithm", ["auto", "lloyd", "elkan"])
def test_missing_values(rows, cls, algorithm):
    model = cls(2, algorithm=algorithm).fit(rows([-2, -1, 10, 11]))
    masked = np.ma.masked_equal(rows([0, 1, -999, 10, 11]), -999)
    for X in rows([0, 1, np.nan, 10, 11]), masked:
        for method in model.predict, model.transform, cls(2, algorithm=algorithm).fit:
            with pytest.raises(ValueError, match="row 2, column 0"):
                method(X)


def test_a_zero_centre_has_no_direction():
    with pytest.raises(ValueError, match="centre 1 is all zeros"):
        SphericalKMeans(2, init=[[1, 0], [0, 0]]).fit([[1, 0], [0, 1], [1, 1]])
