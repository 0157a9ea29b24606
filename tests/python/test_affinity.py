"""Affinity propagation: scikit-learn's results, and sense where scikit-learn gives none."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, euclidean_distances
from sklearn.neighbors import kneighbors_graph

import klump
from klump import AffinityPropagation

pytestmark = pytest.mark.filterwarnings("error")
B = np.array([[0.0], [1], [10], [11]])
TRIPLES = np.array([[0.0], [1], [2], [10], [11], [12]])
X, TRUTH = make_blobs(150, 3, centers=4, random_state=3)


def similarities(rows, others=None):
    return -euclidean_distances(rows, others, squared=True)


def precomputed(matrix, **params):
    return AffinityPropagation(affinity="precomputed", random_state=0, **params).fit(matrix)


def test_parameters_and_attributes_are_scikit_learns():
    theirs, ours = cluster.AffinityPropagation(), AffinityPropagation()
    assert theirs.get_params().items() <= ours.get_params().items()
    theirs.set_params(random_state=0).fit(X), ours.fit(X)
    for name in [name for name in vars(theirs) if name.endswith("_")]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), err_msg=name)
    assert_array_equal(ours.predict(X + 0.5), theirs.predict(X + 0.5))


@pytest.mark.parametrize("form", ["points", "sparse points", "matrix", "sparse matrix"])
@pytest.mark.parametrize("seed", range(8))
def test_exemplars_and_iterations_are_scikit_learns(form, seed):
    random = np.random.default_rng(seed)
    rows = make_blobs(int(random.integers(60, 200)), 2 + seed, centers=5, random_state=seed)[0]
    matrix = similarities(rows)
    params = {"damping": [0.5, 0.7, 0.9][seed % 3], "random_state": 0}
    if seed % 2:
        params["preference"] = np.median(matrix) * random.uniform(0.5, 2, len(rows))
    if "matrix" in form:
        # Not symmetric, and with a diagonal that only the median sees.
        rows, params["affinity"] = matrix * random.uniform(1, 2, matrix.shape) + 3, "precomputed"
    theirs = cluster.AffinityPropagation(**params).fit(rows)
    ours = AffinityPropagation(**params).fit(sparse.csr_array(rows) if "sparse" in form else rows)
    assert_array_equal(ours.cluster_centers_indices_, theirs.cluster_centers_indices_)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_


@pytest.mark.parametrize("factor", [1, 2.0**-300, 2.0**300])
def test_a_large_matrix_with_rounded_availabilities_gives_the_same(factor, larger):
    rows, theirs = larger
    ours = AffinityPropagation(random_state=0).fit(rows * factor)
    assert_array_equal(ours.cluster_centers_indices_, theirs.cluster_centers_indices_)
    assert ours.n_iter_ == theirs.n_iter_


@pytest.fixture(scope="module")
def larger():
    rows = np.random.default_rng(0).normal(size=(1501, 8))
    return rows, cluster.AffinityPropagation(random_state=0).fit(rows)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 40, 700])
def test_the_default_preference_is_the_median_over_repeated_rows_too(n_rows):
    random = np.random.default_rng(n_rows)
    rows = np.r_[random.normal(size=(n_rows, 2)), random.integers(3, size=(n_rows // 2 * 3, 2))]
    model = AffinityPropagation(damping=0.9).fit(rows)
    assert model.preference_ == pytest.approx(np.median(similarities(rows)))


@pytest.mark.parametrize(("copies", "net"), [(1, -84), (30, -142)])
def test_ties_and_duplicates_do_not_decide_the_clusters(copies, net):
    rows = np.repeat(B, copies, axis=0)
    for seed in range(20):
        points = AffinityPropagation(preference=-41, random_state=seed).fit(rows)
        matrix = precomputed(similarities(rows), preference=-41).set_params(random_state=seed)
        for model in points, matrix.fit(similarities(rows)):
            assert model.net_similarity_ == pytest.approx(net)
            assert_array_equal(model.labels_, rows[:, 0] > 5)


def test_a_majority_of_one_row_does_not_make_every_other_an_exemplar():
    model = AffinityPropagation().fit(np.r_[np.zeros((900, 3)), X])
    assert model.n_clusters_ <= 8


def test_a_link_may_be_minus_infinity_or_left_out():
    matrix = similarities(TRIPLES)
    matrix[0, 5] = matrix[5, 0] = -np.inf
    for form in matrix, sparse.csr_array(np.where(np.isinf(matrix), 0, matrix)):
        model = precomputed(form, preference=-10)
        assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1]
        assert model.cluster_centers_indices_.tolist() == [1, 4]


def test_a_neighbour_graph_equals_its_dense_form_and_rows_stay_linked():
    graph = (-kneighbors_graph(X, 8, mode="distance").power(2)).tolil()
    graph[7] = 0
    dense = np.where(graph.toarray() == 0, -np.inf, graph.toarray())
    ours = precomputed(graph, damping=0.9, preference=-20)
    assert_array_equal(ours.labels_, precomputed(dense, damping=0.9, preference=-20).labels_)
    assert 7 in ours.cluster_centers_indices_
    with pytest.warns(ConvergenceWarning, match="instead of 2, since every row needs a link"):
        few = precomputed(graph, n_clusters=2, damping=0.9, max_iter=2000)
    exemplars = few.cluster_centers_indices_[few.labels_]
    assert all(row == own or np.isfinite(dense[row, own]) for row, own in enumerate(exemplars))


def net_similarity(rows, exemplars, preference):
    return similarities(rows, rows[exemplars]).max(axis=1).sum() + preference * len(exemplars)


@pytest.mark.parametrize("scale", [30, 1e4])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_oscillation_raises_the_damping(scale):
    rows = make_blobs(200, 2, centers=4, random_state=0)[0]
    preference = scale * np.median(similarities(rows))
    model = AffinityPropagation(preference=preference, random_state=0).fit(rows)
    best = max(
        -klump.KMedoids(k, metric="sqeuclidean").fit(rows).cost_ + k * preference
        for k in (1, 2, 3, 4)
    )
    assert model.damping_ > 0.5
    assert model.net_similarity_ > 1.05 * best


@pytest.mark.parametrize("max_iter", [1, 5, 12])
def test_without_convergence_there_is_a_warning_and_a_sound_result(max_iter):
    with pytest.warns(ConvergenceWarning, match="best exemplars"):
        model = AffinityPropagation(max_iter=max_iter, random_state=0).fit(X)
    net = net_similarity(X, model.cluster_centers_indices_, model.preference_)
    assert not model.converged_
    assert model.net_similarity_ == pytest.approx(net)
    assert net > 1.1 * AffinityPropagation().fit(X).net_similarity_


@pytest.mark.parametrize("k", [1, 2, 4, 13, 100, 150])
def test_the_number_of_clusters_can_be_given(k):
    best = klump.KMedoids(k, metric="sqeuclidean", random_state=0).fit(X)
    shifted = precomputed(similarities(X) + 1000, n_clusters=k)
    for model in AffinityPropagation(k, random_state=0).fit(X), shifted:
        assert len(set(model.labels_)) == k
        assert -net_similarity(X, model.cluster_centers_indices_, 0) <= 1.1 * best.cost_ + 1e-9


def test_the_preferred_of_equal_rows_is_the_exemplar():
    preference = pd.Series([-50.0, -50, -50, -5, -50, -50, -50, -6])
    model = AffinityPropagation(preference=preference).fit(np.repeat(B, 2, axis=0))
    assert model.cluster_centers_indices_.tolist() == [3, 7]


def test_weights_count_as_copies_but_their_unit_changes_no_default():
    weights = np.random.default_rng(0).integers(4, size=len(X))
    weighted = AffinityPropagation(preference=-100).fit(X, sample_weight=weights)
    repeated = AffinityPropagation(preference=-100).fit(np.repeat(X, weights, axis=0))
    assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    tiny = AffinityPropagation().fit(X, sample_weight=np.full(len(X), 1e-9))
    assert_array_equal(tiny.labels_, AffinityPropagation().fit(X).labels_)


def test_a_precomputed_model_is_saved_and_predicts(tmp_path):
    precomputed(similarities(X)).save(tmp_path / "model.klump")
    model = klump.load(tmp_path / "model.klump")
    assert adjusted_rand_score(TRUTH[:50], model.predict(similarities(X[:50], X))) > 0.9
    assert model.n_features_in_ == 150 and not hasattr(model, "cluster_centers_")
    with pytest.raises(ValueError, match="row 0 has no link"):
        model.predict(np.full((1, 150), -np.inf))


@pytest.mark.parametrize(
    ("matrix", "params", "message"),
    [
        (np.ones((3, 4)), {}, "must be square, but this has 3 rows and 4 columns"),
        ([[0, 1], [np.nan, 0]], {}, "row 1, column 0 is NaN"),
        ([[0, np.inf], [1, 0]], {}, "row 0, column 1 is inf"),
        (np.eye(3), {"damping": 0.4}, "damping: must be at least 0.5 and below 1"),
        (np.eye(3), {"damping": 1}, "damping"),
        (np.eye(3), {"preference": [1, 2]}, "2 values for 3 rows"),
        (np.eye(3), {"preference": np.nan}, "preference: expected a finite number"),
        (np.eye(3), {"preference": -1e300}, "exceeds the range"),
    ],
)
def test_bad_input_is_named(matrix, params, message):
    with pytest.raises(ValueError, match=message):
        precomputed(matrix, **params)
