"""The methods on neighbours, against scikit-learn and SciPy."""

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.metrics import adjusted_rand_score as ari

import klump
import klump.cluster

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
ESTIMATORS = [
    klump.DBSCAN(None),
    klump.HDBSCAN(),
    klump.OPTICS(),
    klump.MeanShift(),
    *(klump.AgglomerativeClustering(6, linkage=name) for name in ("ward", "average", "single")),
    klump.SpanningTreeCut(6),
    klump.SpectralClustering(6, affinity="nearest_neighbors", random_state=0),
    klump.Leiden(random_state=0),
]


def blobs(n_cols, n_rows=1200, seed=0):
    """Groups of different spread, among noise."""
    spreads = [0.4, 0.7, 1, 1.3]
    X = make_blobs(n_rows - 60, n_cols, centers=4, cluster_std=spreads, random_state=seed)[0]
    return np.vstack([X, np.random.default_rng(seed).uniform(-12, 12, (60, n_cols))])


def both(name, *arguments, **params):
    return (getattr(module, name)(*arguments, **params) for module in (klump, sklearn.cluster))


@pytest.mark.parametrize("n_cols", [2, 5, 12, 50])
@pytest.mark.parametrize("form", ["plain", "weights", "grid", "cosine", "sparse", "precomputed"])
def test_dbscan_has_the_core_rows_and_noise_of_scikit_learn(n_cols, form):
    X, metric = blobs(n_cols), form if form in ("cosine", "precomputed") else "euclidean"
    X = np.round(X) if form == "grid" else X
    weights = np.random.default_rng(0).integers(1, 4, len(X)) if form == "weights" else None
    distances = squareform(pdist(X, "cosine" if form == "cosine" else "euclidean"))
    eps = np.quantile(np.sort(distances)[:, 6], 0.6) * (1 + 1e-6) + 1e-9
    X = {"sparse": sparse.csr_array(X), "precomputed": distances}.get(form, X)
    ours, theirs = (
        model.fit(X, sample_weight=weights)
        for model in both("DBSCAN", eps, min_samples=6, metric=metric)
    )
    cores = theirs.core_sample_indices_
    assert_array_equal(ours.core_sample_indices_, cores)
    assert_array_equal(ours.labels_ == -1, theirs.labels_ == -1)
    assert ari(ours.labels_[cores], theirs.labels_[cores]) == 1
    assert ours.components_.shape == theirs.components_.shape
    assert_array_equal(ours.predict(X), ours.labels_)


def test_dbscan_takes_a_sparse_graph_of_distances():
    X = blobs(2)
    graph = klump.NearestNeighbors(radius=0.4).fit(X).radius_neighbors_graph(mode="distance")
    given = klump.DBSCAN(0.3, metric="precomputed").fit(graph)
    assert ari(given.labels_, klump.DBSCAN(0.3).fit(X).labels_) == 1


@pytest.mark.parametrize("n_cols", [1, 2, 5, 12, 50])
@pytest.mark.parametrize("min_samples", [1, 5, 40])
@pytest.mark.parametrize("step", [0, 0.5])
def test_the_spanning_tree_has_the_least_weight(n_cols, min_samples, step):
    X = blobs(n_cols, 900, min_samples)
    X = np.round(X / step) * step if step else X
    distances = squareform(pdist(X))
    cores = np.sort(distances)[:, min_samples - 1]
    # SciPy takes a zero for no edge.
    reach = np.maximum(distances, np.maximum.outer(cores, cores)) + 1
    expected = np.sort(minimum_spanning_tree(reach).data) - 1
    model = klump.HDBSCAN(min_samples=min_samples).fit(X)
    assert_allclose(model.linkage_[:, 2], expected, atol=1e-12)
    assert hierarchy.is_valid_linkage(model.linkage_)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 200},
        {"allow_single_cluster": True},
        {"metric": "cosine"},
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_hdbscan_is_that_of_scikit_learn_where_no_heights_tie(params, seed):
    X = blobs(3, seed=seed)
    ours, theirs = (model.fit(X) for model in both("HDBSCAN", 15, min_samples=1, **params))
    assert ari(ours.labels_, theirs.labels_) == 1
    assert_array_equal(ours.labels_ == -1, theirs.labels_ == -1)
    assert_allclose(ours.probabilities_, theirs.probabilities_, atol=1e-6)


def test_hdbscan_parts_no_clusters_below_epsilon():
    X, epsilon = blobs(2), 0.25
    model = klump.HDBSCAN(8, cluster_selection_method="leaf").fit(X)
    labels, joined = model.cut(cluster_selection_epsilon=epsilon), model.dbscan_clustering(epsilon)
    assert 2 < labels.max() < model.labels_.max()
    assert all(len(set(labels[joined == part]) - {-1}) <= 1 for part in range(joined.max() + 1))


def test_hdbscan_differs_only_in_tied_rows_and_is_cut_again(tmp_path):
    X = blobs(2)
    ours, theirs = (model.fit(X) for model in both("HDBSCAN", 20, store_centers="both"))
    assert ari(ours.labels_, theirs.labels_) > 0.99
    for name in "centroids_", "medoids_":
        a, b = (np.sort(getattr(model, name), axis=0) for model in (ours, theirs))
        assert_allclose(a, b, atol=0.1)
    assert ari(ours.dbscan_clustering(0.5), theirs.dbscan_clustering(0.5)) == 1
    ours.save(tmp_path / "model")
    refit = klump.HDBSCAN(5, min_samples=20, cluster_selection_method="leaf").fit(X)
    cut = klump.load(tmp_path / "model").cut(5, cluster_selection_method="leaf")
    assert_array_equal(cut, refit.labels_)
    assert ours.predict([[100, 100], X[0] + 1e-3]).tolist() == [-1, ours.labels_[0]]


@pytest.mark.parametrize("n_cols", [1, 2, 9, 50])
@pytest.mark.parametrize("linkage", ["ward", "average", "complete", "single"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "precomputed"])
def test_linkages_have_the_heights_of_scipy(n_cols, linkage, metric):
    if linkage == "ward" and metric != "euclidean" or (n_cols, metric) == (1, "cosine"):
        return
    X = blobs(n_cols, 1100)
    X = np.vstack([X, X[:50]])
    distances = pdist(X, "cosine" if metric == "cosine" else "euclidean")
    expected = hierarchy.linkage(distances, linkage)
    model = klump.AgglomerativeClustering(7, linkage=linkage, metric=metric)
    model.fit(squareform(distances) if metric == "precomputed" else X)
    assert_allclose(model.distances_, expected[:, 2], rtol=1e-8, atol=1e-12)
    assert ari(model.labels_, hierarchy.fcluster(expected, 7, "maxclust")) == 1
    assert ari(model.cut(30), hierarchy.fcluster(model.linkage_, 30, "maxclust")) == 1
    assert_array_equal(model.cut(distance_threshold=model.distances_[-6]), model.labels_)


@pytest.mark.parametrize("linkage", ["ward", "average"])
def test_a_weight_is_as_many_repeats(linkage):
    X, weights = blobs(3, 300), np.random.default_rng(0).integers(0, 4, 300)
    weighted = klump.AgglomerativeClustering(9, linkage=linkage).fit(X, sample_weight=weights)
    expected = hierarchy.linkage(np.repeat(X, weights, axis=0), linkage)
    assert_allclose(weighted.distances_[-100:], expected[-100:, 2])


def test_linkages_of_all_pairs_refuse_early_with_the_size():
    X = np.random.default_rng(0).random((600_000, 2))
    with pytest.raises(MemoryError, match=r"600000 rows would take [\d.]+ GiB"):
        klump.AgglomerativeClustering(linkage="complete").fit(X)


@pytest.mark.parametrize("n_cols", [2, 9])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"min_samples": 25, "xi": 0.02},
        {"min_samples": 0.02, "min_cluster_size": 0.1, "predecessor_correction": False},
        {"max_eps": 2.0},
        {"cluster_method": "dbscan", "eps": 2.0},
    ],
)
def test_optics_is_that_of_scikit_learn_on_rows_in_its_order(n_cols, params):
    X = blobs(n_cols, 500)
    ours, theirs = both("OPTICS", **params)
    order = ours.fit(X).ordering_
    assert_array_equal(theirs.fit(X[order]).ordering_, np.arange(len(X)))
    assert_allclose(ours.reachability_[order], theirs.reachability_)
    assert_allclose(ours.core_distances_[order], theirs.core_distances_)
    assert ari(ours.labels_[order], theirs.labels_) == 1
    if "cluster_method" not in params:
        assert_array_equal(ours.cluster_hierarchy_, theirs.cluster_hierarchy_)


@pytest.mark.parametrize("n_cols", [2, 8])
@pytest.mark.parametrize(
    "params", [{}, {"bandwidth": 3, "cluster_all": False}, {"bandwidth": 4, "bin_seeding": True}]
)
def test_mean_shift_finds_the_peaks_of_scikit_learn(n_cols, params):
    X = blobs(n_cols, 300)
    ours, theirs = (model.fit(X) for model in both("MeanShift", **params))
    assert ari(ours.labels_, theirs.labels_) == 1
    a, b = (np.sort(model.cluster_centers_, axis=0) for model in (ours, theirs))
    assert_allclose(a, b, atol=1e-6)


def test_mean_shift_on_many_rows_keeps_a_small_remote_group():
    X = np.vstack([make_blobs(9000, centers=[[0, 0], [9, 0]])[0], [[50, 50], [50, 50.1]]])
    assert np.bincount(klump.MeanShift(2.5).fit(X).labels_).tolist()[2:] == [2]


@pytest.mark.parametrize("assign_labels", ["kmeans", "discretize", "cluster_qr"])
@pytest.mark.parametrize("affinity", ["rbf", "nearest_neighbors", "precomputed"])
def test_spectral_clustering_agrees_with_scikit_learn(affinity, assign_labels):
    X = make_blobs(900, centers=[[0, 0], [4, 0], [0, 4], [4, 4]], random_state=0)[0]
    X = np.exp(-(squareform(pdist(X)) ** 2)) if affinity == "precomputed" else X
    params = {"affinity": affinity, "assign_labels": assign_labels, "random_state": 0}
    ours, theirs = (model.fit(X) for model in both("SpectralClustering", 4, **params))
    assert ari(ours.labels_, theirs.labels_) > 0.98
    assert abs(ours.affinity_matrix_ - theirs.affinity_matrix_).max() < 1e-9


def test_parts_of_a_graph_beyond_the_clusters_join_the_nearest():
    X = make_blobs([200, 200, 30], centers=[[0, 0], [100, 0], [130, 0]], shuffle=False)[0]
    with pytest.warns(Warning, match="3 separate parts"):
        labels = klump.SpectralClustering(2, affinity="nearest_neighbors").fit_predict(X)
    assert labels.tolist() == [1] * 200 + [0] * 230


@pytest.mark.parametrize("make", [make_moons, lambda *a, **k: make_circles(*a, **k, factor=0.4)])
@pytest.mark.parametrize("name", ["HDBSCAN", "SpanningTreeCut", "SpectralClustering", "DBSCAN"])
def test_rings_and_moons_need_no_parameters(make, name):
    X, truth = make(3000, noise=0.05, random_state=0)
    free = {"eps": None, "min_cluster_size": None, "n_clusters": None}
    model = getattr(klump, name)()
    free |= {"affinity": "nearest_neighbors"}
    model.set_params(**{key: free[key] for key in free.keys() & model.get_params().keys()})
    assert ari(truth, model.fit_predict(X * 1000)) > 0.9


def test_outliers_become_no_clusters_in_a_cut_of_the_spanning_tree():
    X, truth = make_moons(600, noise=0.05, random_state=0)
    X = np.vstack([X, [[5, 5], [-6, 3], [0, -9]]])
    assert ari(truth, klump.SpanningTreeCut(2).fit_predict(X)[:600]) == 1
    assert ari(truth, klump.AgglomerativeClustering(2, linkage="single").fit_predict(X)[:600]) == 0


def test_leiden_finds_digits_in_connected_communities():
    X, truth = load_digits(return_X_y=True)
    model = klump.Leiden(random_state=0).fit(X)
    assert adjusted_mutual_info_score(truth, model.labels_) > 0.87 and model.modularity_ > 0.85
    graph = klump.NearestNeighbors(16).fit(X).kneighbors_graph()
    for label in range(model.n_clusters_):
        rows = np.flatnonzero(model.labels_ == label)
        assert connected_components(graph[rows][:, rows], directed=False)[0] == 1
    assert klump.Leiden(resolution=8, random_state=0).fit(X).n_clusters_ > 2 * model.n_clusters_


@pytest.mark.parametrize("model", ESTIMATORS, ids=str)
@pytest.mark.parametrize("n_cols", [2, 8])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_order_of_the_rows_changes_no_label_even_among_ties(model, n_cols):
    X = np.round(blobs(n_cols) * 3)
    order = np.random.default_rng(0).permutation(len(X))
    labels = model.fit_predict(X)
    assert_array_equal(model.fit_predict(X[order]), labels[order])
    assert len(set(labels)) > 1


@pytest.mark.parametrize("bandwidth", [None, 1e-300])
def test_mean_shift_keeps_every_row_of_a_window_narrower_than_rounding(bandwidth):
    X = np.repeat(np.random.default_rng(0).normal(size=(3, 2)), 30, axis=0)
    assert np.bincount(klump.MeanShift(bandwidth).fit_predict(X)).tolist() == [30] * 3


def test_weights_that_are_shares_are_understood_or_refused():
    X, truth = make_blobs(150, centers=[[0, 0], [8, 8], [-8, 8]], random_state=0)
    shares = np.full(150, 1 / 150)
    for model in klump.SpanningTreeCut(3), klump.HDBSCAN(None):
        assert ari(truth, model.fit_predict(X, sample_weight=shares)) == 1
    with pytest.raises(ValueError, match="total weight"):
        klump.HDBSCAN().fit(X, sample_weight=shares)
    for weights in [0.1] * 10, [0.7, 0.2, 0.1]:
        model = klump.DBSCAN(min_samples=1).fit([[0.0]] * len(weights), sample_weight=weights)
        assert model.n_clusters_ == 1


def test_a_remote_row_without_weight_is_noise_in_every_cut():
    X = np.vstack([blobs(2), [[400, 400]]])
    model = klump.HDBSCAN(10).fit(X, sample_weight=np.arange(len(X)) < len(X) - 1)
    assert model.labels_[-1] == model.cut()[-1] == model.dbscan_clustering(2)[-1] == -1
    assert model.probabilities_[-1] == 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_repeated_rows_count_in_graphs():
    assert klump.Leiden().fit(np.repeat(100 * np.eye(3), 20, axis=0)).n_clusters_ == 3
    scattered = make_blobs([50, 20], centers=[[30, 0], [50, 0]], random_state=0)[0]
    labels = klump.SpectralClustering(2).fit_predict(np.vstack([np.zeros((1000, 2)), scattered]))
    assert np.bincount(labels).tolist() == [1000, 70]


def test_replacing_the_word_sklearn_is_enough():
    from klump.mixture import GaussianMixture

    assert GaussianMixture is klump.GaussianMixture
    for name in klump.cluster.__all__:
        ours, theirs = (getattr(module, name)() for module in (klump.cluster, sklearn.cluster))
        assert theirs.get_params().keys() - ours.get_params().keys() <= {"copy"}


@pytest.mark.parametrize("name", ["DBSCAN", "HDBSCAN", "OPTICS", "AgglomerativeClustering"])
def test_a_metric_that_is_lacking_is_refused_by_name(name):
    with pytest.raises(ValueError, match="chebyshev"):
        getattr(klump, name)(metric="chebyshev").fit(blobs(2))
