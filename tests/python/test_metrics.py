import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn import metrics as reference

import klump
from klump import metrics

B = np.array([[0.0], [1.0], [10.0], [11.0]])
FORMS = [np.asarray, sparse.csr_array]
AGREEMENTS = [
    "normalized_mutual_info_score",
    "adjusted_mutual_info_score",
    "rand_score",
    "adjusted_rand_score",
    "fowlkes_mallows_score",
    "mutual_info_score",
    "homogeneity_score",
    "completeness_score",
    "v_measure_score",
]


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-9)


def labelled(n_rows, n_cols, k, seed=0):
    random = np.random.default_rng(seed)
    labels = random.choice(k, n_rows, p=random.dirichlet(np.ones(k)))
    labels[:2] = 0, 1
    X = 2 * random.normal(size=(k, n_cols))[labels] + random.normal(size=(n_rows, n_cols))
    return X * (random.random(X.shape) < 0.7), labels


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(3, 2, 2), (97, 3, 3), (1300, 9, 7), (700, 70, 400)])
def test_scores_on_rows_match_scikit_learn(form, shape):
    X, labels = labelled(*shape)
    for metric in ["euclidean", "cosine"]:
        expected = reference.silhouette_samples(X, labels, metric=metric)
        assert metrics.silhouette_samples(form(X), labels, metric=metric) == close(expected)
        assert metrics.silhouette_score(form(X), labels, metric=metric) == close(expected.mean())
    expected = reference.calinski_harabasz_score(X, labels)
    assert metrics.calinski_harabasz_score(form(X), labels) == close(expected)
    # scikit-learn's own product form gives a lone row a radius of about 1e-7.
    expected = reference.davies_bouldin_score(X, labels)
    tolerance = 1e-7 if 1 in np.bincount(labels) else 1e-9
    assert metrics.davies_bouldin_score(form(X), labels) == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("X", [B, B + 1.7e9, B * 1e-10])
def test_offset_and_scale_change_no_score(form, X):
    assert metrics.silhouette_score(form(X), [0, 0, 1, 1]) == close(359 / 399)
    assert metrics.davies_bouldin_score(form(X), [0, 0, 1, 1]) == close(0.1)
    assert metrics.calinski_harabasz_score(form(X), [0, 0, 1, 1]) == close(200)


@pytest.mark.parametrize("form", FORMS)
def test_tight_clusters_far_apart_match_direct_differences(form):
    X, labels = labelled(400, 5, 6)
    X += 1e11 * (labels[:, None] % 2)
    expected = reference.silhouette_samples(cdist(X, X), labels, metric="precomputed")
    assert metrics.silhouette_samples(form(X), labels) == close(expected)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("n_others", [0, 1, 700])
def test_clusters_with_one_centre_have_the_worst_davies_bouldin(form, scale, n_others):
    others = np.arange(10, 10 + n_others)
    labels = np.r_[others, 1000, 1000, 1000, 1001, 1001, 1001]
    # The means of the first two are equal, and those of the next two but for rounding.
    for rows in [-1, 0, 1, -2, 0, 2], [0.1, 0.2, 0.6, 0.7, -0.1, 0.3], [3] * 6:
        X = scale * np.r_[others, rows][:, None].astype(float)
        assert metrics.davies_bouldin_score(form(X), labels) == np.inf
    apart = scale * np.r_[others, -1, 0, 1, -2, 1e-6, 2][:, None]
    expected = 2 * 6e6 / (n_others + 2)
    assert metrics.davies_bouldin_score(form(apart), labels) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("size", [2, 7, 5000])
def test_clusters_without_spread_have_the_best_scores(form, size):
    labels = np.arange(3).repeat(size)
    X = np.array([[0.1, 0], [0.7, 1 / 3], [1e9 + 0.1, 0]])[labels]
    assert metrics.calinski_harabasz_score(form(X), labels) == np.inf
    assert metrics.davies_bouldin_score(form(X), labels) == 0
    assert metrics.calinski_harabasz_score(form(np.full_like(X, 0.1)), labels) == 0


def test_compare_ranks_infinite_scores():
    X = np.array([[0.0, 0], [5, 0], [0, 9]]).repeat(20, axis=0)
    ranking = klump.compare(X, 3, methods=["kmeans", "medoids"]).ranking
    assert [(row["calinski_harabasz"], row["mean_rank"]) for row in ranking] == [(np.inf, 1)] * 2


def test_sparse_scores_ignore_unused_columns():
    X, labels = labelled(200, 8, 3)
    narrow = sparse.csr_array(X)
    wide = sparse.csr_array((narrow.data, narrow.indices << 27, narrow.indptr), (200, 2**31 - 1))
    for score in ["silhouette_score", "calinski_harabasz_score", "davies_bouldin_score"]:
        assert getattr(metrics, score)(wide, labels) == close(getattr(reference, score)(X, labels))


def test_threads_change_no_bit():
    X, labels = labelled(3000, 12, 9)
    one, two = (metrics.silhouette_samples(X, labels, n_jobs=n) for n in (1, 2))
    assert np.array_equal(one, two)


def test_a_sample_never_misses_a_small_cluster():
    X = np.r_[np.arange(10_000) % 100 / 100, 50, 50, 50][:, None]
    labels = X[:, 0] > 10
    assert metrics.silhouette_score(X, labels) == pytest.approx(0.99327, abs=1e-5)
    for seed in range(20):
        found = metrics.silhouette_score(X, labels, sample_size=500, random_state=seed)
        assert found == pytest.approx(0.99327, abs=1e-3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("shape", [(6000, 2, 4), (6000, 20, 12)])
def test_the_interval_covers_the_exact_silhouette(metric, shape):
    X, labels = labelled(*shape)
    exact = metrics.silhouette_score(X, labels, metric=metric)
    found = [
        metrics.silhouette_interval(X, labels, metric=metric, sample_size=500, random_state=seed)
        for seed in range(100)
    ]
    assert sum(low <= exact <= high for _, low, high in found) >= 88
    assert np.mean([high - low for _, low, high in found]) < 8 * np.std([f.mean for f in found])
    whole = metrics.silhouette_interval(X, labels, metric=metric, sample_size=len(X))
    assert whole == close((exact,) * 3)


def test_other_metrics_go_to_scikit_learn():
    X, labels = labelled(50, 3, 3)
    expected = reference.silhouette_score(X, labels, metric="manhattan")
    assert metrics.silhouette_score(X, labels, metric="manhattan") == expected


@pytest.mark.parametrize("shape", [(10, 2, 3), (500, 5, 5), (2000, 300, 40), (3000, 2, 1500)])
def test_agreement_matches_scikit_learn(shape):
    n_rows, n_classes, n_clusters = shape
    random = np.random.default_rng(1)
    truth = random.integers(n_classes, size=n_rows)
    found = np.where(random.random(n_rows) < 0.5, truth, random.integers(n_clusters, size=n_rows))
    for name in AGREEMENTS:
        assert getattr(metrics, name)(truth, found) == close(getattr(reference, name)(truth, found))
    for name in AGREEMENTS[:2]:
        for average in ["min", "geometric", "max"]:
            expected = getattr(reference, name)(truth, found, average_method=average)
            assert getattr(metrics, name)(truth, found, average_method=average) == close(expected)
    (_, wrong), (missed, right) = reference.pair_confusion_matrix(truth, found)
    assert metrics.pair_precision_score(truth, found) == close(right / (right + wrong))
    assert metrics.pair_recall_score(truth, found) == close(right / (right + missed))
    table = reference.cluster.contingency_matrix(truth, found)
    assert metrics.purity_score(truth, found) == close(table.max(axis=0).sum() / n_rows)
    best = table[linear_sum_assignment(table, maximize=True)].sum() / n_rows
    assert metrics.matching_accuracy_score(truth, found) == close(best)
    assert metrics.matching_accuracy_score(found, truth) == close(best)


@pytest.mark.parametrize("name", AGREEMENTS)
@pytest.mark.parametrize(
    "pair", [([0], [0]), ([0, 0, 0], [1, 1, 1]), ([0, 0, 0], [0, 1, 2]), ([0, 0, 1, 1], [0, 1] * 2)]
)
def test_degenerate_labels_match_scikit_learn(name, pair):
    assert getattr(metrics, name)(*pair) == close(getattr(reference, name)(*pair))


def test_v_measure_weighs_its_parts_as_scikit_learns_does():
    labels = [0, 0, 0, 1, 1, 2], [0, 0, 1, 2, 3, 3]
    expected = reference.homogeneity_completeness_v_measure(*labels, beta=3)
    assert metrics.homogeneity_completeness_v_measure(*labels, beta=3) == close(expected)
    with pytest.raises(ValueError, match="beta"):
        metrics.v_measure_score(*labels, beta=-1)


def test_pair_counts_do_not_overflow():
    i = np.arange(400_000)
    assert metrics.adjusted_rand_score(i % 2, i % 4) == close(133332 / 266665)
    assert metrics.fowlkes_mallows_score(i % 2, i % 4) == pytest.approx(0.707105, abs=1e-6)
    assert metrics.adjusted_mutual_info_score([0, 1], [0, 1]) == 1


@pytest.mark.parametrize(
    "labels",
    [
        [-1, -1, 5, 5],
        [0, 0, 2**32, 2**32],
        [7, 7, 2**31, 2**31],
        np.array([-128, -128, 127, 127], np.int8),
        [0.5, 0.5, 0.25, 0.25],
        ["b", "b", "a", "a"],
        pd.Series(["b", "b", "a", "a"], dtype="category"),
    ],
)
def test_labels_may_be_of_any_kind(labels):
    assert metrics.adjusted_rand_score(labels, [0, 0, 1, 1]) == 1
    assert metrics.silhouette_score(B, labels) == close(359 / 399)


@pytest.mark.parametrize(
    "score",
    [
        metrics.silhouette_score,
        metrics.silhouette_interval,
        metrics.calinski_harabasz_score,
        metrics.davies_bouldin_score,
    ],
)
def test_bad_input_is_named(score):
    with pytest.raises(ValueError, match="3 labels for 4 rows"):
        score(B, [0, 0, 1])
    for labels in ([0, 0, 0, 0], [0, 1, 2, 3]):
        with pytest.raises(ValueError, match="at least two clusters"):
            score(B, labels)
    for gap in (np.nan, None, pd.NA):
        with pytest.raises(ValueError, match="no value in row 2"):
            score(B, [0, 0, gap, 1])
    with pytest.raises(ValueError, match="infinity in row 2"):
        score(B, [0, 0, np.inf, 1])
    X, labels = labelled(5000, 3, 3)
    X[4321, 2] = np.nan
    with pytest.raises(ValueError, match="row 4321, column 2 is NaN"):
        score(X, labels)
    for form in FORMS:
        with pytest.raises(ValueError, match="rescale"):
            score(form(B * 1e-170), [0, 0, 1, 1])


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
def test_transform_equals_direct_differences(dtype):
    X = (np.random.default_rng(0).random((5000, 13)) * 200).astype(dtype)
    model = klump.KMeans(37, random_state=0).fit(X)
    distances = model.transform(X)
    assert distances.dtype == (np.float32 if dtype == np.float32 else np.float64)
    tolerance = 1e-7 if dtype == np.float32 else 1e-11
    np.testing.assert_allclose(distances, cdist(X, model.cluster_centers_), rtol=tolerance)
    assert np.array_equal(model.transform(X[4999:]), distances[4999:])
    assert not model.transform(model.cluster_centers_).diagonal().any()
    with pytest.raises(ValueError, match="row 0, column 0 is infinity"):
        model.transform(np.full((1, 13), np.inf))
