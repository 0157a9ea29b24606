"""The search for neighbours, against a naive loop and against scikit-learn."""

import pickle

import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import pairwise_distances
from sklearn.utils.estimator_checks import parametrize_with_checks

import klump
from klump import NearestNeighbors, _core


@parametrize_with_checks([NearestNeighbors()])
def test_estimator_checks(estimator, check):
    check(estimator)


def naive(queries, rows):
    """Distances whose terms are summed from left to right."""
    squares = np.zeros((len(queries), len(rows)))
    for own, other in zip(queries.T.astype(float), rows.T.astype(float), strict=True):
        squares += (own[:, None] - other) ** 2
    return np.sqrt(squares), np.argsort(squares, axis=1, kind="stable")


@pytest.mark.parametrize("isa", _core.instruction_sets())
@pytest.mark.parametrize("n_cols", [1, 3, 9, 70])
@pytest.mark.parametrize("kind", ["plain", "offset", "ties", "float32", "uint8", "outlier"])
def test_neighbours_are_those_of_a_naive_loop(isa, n_cols, kind, monkeypatch):
    monkeypatch.setenv("KLUMP_ISA", isa)
    X = make_blobs(1500, n_cols, centers=6, cluster_std=3, random_state=n_cols)[0]
    X = {
        "offset": X + 1e12,
        "ties": np.round(X / 8),
        "float32": X.astype(np.float32),
        "uint8": np.abs(X).astype(np.uint8),
        "outlier": np.vstack([X[:-2], X[-2:] * 1e40]),
    }.get(kind, X)
    rows, queries = X[300:], X[:400]
    expected, order = naive(queries, rows)
    index = NearestNeighbors(7).fit(rows)
    distances, found = index.kneighbors(queries)
    assert_array_equal(found, order[:, :7])
    assert_array_equal(distances, np.take_along_axis(expected, found, axis=1))

    radius = np.quantile(expected, 0.02) * (1 + 1e-9)
    near = index.radius_neighbors(queries, radius, return_distance=False)
    for own, row, ranked in zip(near, expected, order, strict=True):
        assert_array_equal(own, ranked[: (row <= radius).sum()])

    ranked = naive(rows[:200], rows)[1]
    others = [row[row != at][:7] for at, row in enumerate(ranked)]
    assert_array_equal(index.kneighbors(return_distance=False)[:200], others)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("forms", [(0, 1), (1, 0), (1, 1), (0, 0)])
def test_sparse_and_dense_rows_agree_with_scikit_learn(metric, forms):
    X = sparse.random(500, 60, 0.08, "csr", random_state=0).toarray()
    X[[3, 450]] = 0
    rows, queries = (
        sparse.csr_array(part) if form else part
        for part, form in zip((X[:400], X[400:]), forms, strict=True)
    )
    ours, theirs = (
        module.NearestNeighbors(n_neighbors=6, metric=metric).fit(rows).kneighbors(queries)[0]
        for module in (klump, sklearn.neighbors)
    )
    assert_allclose(ours, theirs, atol=1e-7)


def test_great_circles_cross_the_date_line_and_degrees_are_refused():
    places = np.random.default_rng(0).uniform([-90, -180], [90, 180], (2000, 2))
    ours, theirs = (
        module.NearestNeighbors(metric="haversine").fit(np.radians(places)).kneighbors()
        for module in (klump, sklearn.neighbors)
    )
    assert_array_equal(ours[1], theirs[1])
    assert_allclose(ours[0], theirs[0], rtol=1e-9)
    with pytest.raises(ValueError, match="in radians"):
        NearestNeighbors(metric="haversine").fit(places)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "haversine"])
def test_a_radius_takes_in_the_row_that_was_reported_at_that_distance(metric):
    X = np.random.default_rng(0).random((100, 2))
    index = NearestNeighbors(5, metric).fit(X)
    for row, distances in zip(X, index.kneighbors(X)[0], strict=True):
        assert len(index.radius_neighbors([row], distances[-1])[0][0]) == 5


def test_graphs_and_precomputed_distances():
    X = make_blobs(200, 4, random_state=0)[0]
    ours, theirs = NearestNeighbors().fit(X), sklearn.neighbors.NearestNeighbors().fit(X)
    for name in "kneighbors_graph", "radius_neighbors_graph":
        for mode in "connectivity", "distance":
            a, b = (getattr(index, name)(mode=mode).toarray() for index in (ours, theirs))
            assert_allclose(a, b)
    given = NearestNeighbors(metric="precomputed").fit(pairwise_distances(X))
    assert_array_equal(given.kneighbors()[1], ours.kneighbors()[1])
    assert_array_equal(pickle.loads(pickle.dumps(ours)).kneighbors()[1], ours.kneighbors()[1])


@pytest.mark.parametrize("n_cols", [10, 48])
def test_an_approximate_search_finds_99_in_100(n_cols):
    X = make_blobs(12_000, n_cols, centers=30, cluster_std=4, random_state=0)[0]
    exact, quick = (NearestNeighbors(10, exact=flag).fit(X).kneighbors()[0] for flag in (1, 0))
    assert 0.99 <= np.mean(quick <= exact[:, -1:]) < 1


def test_outlier_factors_are_those_of_scikit_learn():
    X = load_digits().data + np.random.default_rng(0).random((1797, 64))
    index, peer = NearestNeighbors().fit(X[:900]), sklearn.neighbors.LocalOutlierFactor
    assert_allclose(index.outlier_factors(), -peer().fit(X[:900]).negative_outlier_factor_)
    novel = -peer(novelty=True).fit(X[:900]).score_samples(X[900:])
    assert_allclose(index.outlier_factors(X[900:]), novel)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"metric": "manhattan"}, "manhattan"),
        ({"metric": "minkowski", "p": 1}, "p=1"),
        ({"metric": len}, "must be a name"),
        ({"n_neighbors": 10}, "n_neighbors = 10"),
        ({"n_neighbors": 0}, "positive"),
    ],
)
def test_what_cannot_be_done_is_named(params, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors(**params).fit(np.eye(10)).kneighbors()
