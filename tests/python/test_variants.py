"""Bisecting, tri-level and bi-layer k-means, RPKM and STREAM, against slow, obvious versions."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from catalogue import METHODS, command
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import klump

RANDOM = np.random.default_rng(0)
# Sixteen groups in a tree of pairs, which leaves no doubt about any split.
STEPS = np.array([[1000, 0], [0, 200], [40, 0], [0, 8]])
PATHS = np.array([[group >> bit & 1 for bit in (3, 2, 1, 0)] for group in range(16)])
MIDDLES = PATHS @ STEPS
GROUPS = np.repeat(np.arange(16), RANDOM.integers(30, 60, 16))
TREE = MIDDLES[GROUPS] + RANDOM.normal(scale=0.3, size=(len(GROUPS), 2))


def slow_kmeans(X, k, weights=None):
    return sklearn.cluster.KMeans(k, n_init=20, tol=0, random_state=0).fit(X, sample_weight=weights)


def slow_lloyd(X, centers, weights=None):
    model = sklearn.cluster.KMeans(len(centers), init=centers, n_init=1, tol=0)
    return model.fit(X, sample_weight=weights)


def scatter(X):
    return np.square(X - X.mean(axis=0)).sum()


def slow_bisecting(X, k, priority):
    labels = np.zeros(len(X), int)
    for new in range(1, k):
        rows = np.flatnonzero(labels == max(range(new), key=lambda c: priority(X[labels == c])))
        labels[rows[slow_kmeans(X[rows], 2).labels_ == 1]] = new
    return labels


@pytest.mark.parametrize(
    ("strategy", "priority"), [("biggest_inertia", scatter), ("largest_cluster", len)]
)
@pytest.mark.parametrize("k", [3, 6, 11])
def test_bisecting_splits_the_cluster_that_its_strategy_names(strategy, priority, k):
    model = klump.BisectingKMeans(k, bisecting_strategy=strategy, random_state=0).fit(TREE)
    assert adjusted_rand_score(model.labels_, slow_bisecting(TREE, k, priority)) == 1


@pytest.mark.parametrize("copies", [1, 30], ids=["all rows", "a sample"])
def test_the_tree_of_bisecting_is_its_levels(copies, tmp_path):
    X, groups = np.tile(TREE, (copies, 1)), np.tile(GROUPS, copies)
    model = klump.BisectingKMeans(16, random_state=0).fit(X)
    found = [adjusted_rand_score(own, groups >> 3 - at) for at, own in enumerate(model.levels_.T)]
    assert found == [1] * 4
    assert all((np.diff(np.bincount(own)) <= 0).all() for own in model.levels_.T)
    model.save(tmp_path / "model.klump")
    assert_array_equal(klump.load(tmp_path / "model.klump").predict_levels(X), model.levels_)
    assert_array_equal(klump.fit(X, 16, method="bisecting", scale="none").levels, model.levels_)


def test_bisecting_takes_the_parameters_of_scikit_learn_and_has_no_higher_inertia():
    X, theirs = load_digits().data, sklearn.cluster.BisectingKMeans(20, random_state=0)
    assert (
        klump.cluster.BisectingKMeans(**theirs.get_params()).fit(X).inertia_
        < theirs.fit(X).inertia_
    )


def test_rpkm_is_lloyd_on_ever_finer_grids():
    X = np.random.default_rng(0).random((20_000, 2)) ** 2 * [3, 1]
    places, centers = (X - X.min(axis=0)) / np.ptp(X, axis=0), None
    for depth in range(1, 5):
        cells = pd.DataFrame(X).groupby(list(np.minimum(places * 2**depth // 1, 2**depth - 1).T))
        means, counts = cells.mean().to_numpy(), cells.size()
        fit = (
            slow_kmeans(means, 3, counts) if centers is None else slow_lloyd(means, centers, counts)
        )
        centers = fit.cluster_centers_
    model = klump.RPKM(3, max_depth=4, tol=0, random_state=0).fit(X)
    assert cdist(model.cluster_centers_, centers).min(axis=0).max() < 1e-9


def test_trilevel_shares_its_centres_by_size_and_radius():
    random, k = np.random.default_rng(0), 9
    # Three large clusters, of five groups, three and one.
    middles = [0, 10, 21, 33, 46, 1000, 1013, 1030, 2000]
    X = np.c_[np.repeat(middles, 50), np.zeros(450)] + random.normal(scale=0.3, size=(450, 2))
    parts = [X[slow_kmeans(X, 3).labels_ == part] for part in range(3)]
    claims = np.array([np.sqrt(len(part) * scatter(part)) for part in parts])
    quotas = claims / claims.sum() * (k - 3)
    counts = 1 + np.floor(quotas).astype(int)
    counts[np.argsort(-(quotas % 1))[: k - counts.sum()]] += 1
    centers = [slow_kmeans(*pair).cluster_centers_ for pair in zip(parts, counts, strict=True)]
    expected = slow_lloyd(X, np.vstack(centers)).labels_
    assert (
        adjusted_rand_score(klump.TriLevelKMeans(k, random_state=0).fit_predict(X), expected) == 1
    )


def test_bilayer_labels_by_the_subclusters_of_wide_clusters():
    random = np.random.default_rng(0)
    middles = [[0, -6], [0, 6], [30, 0], [60, 0]]
    X = np.repeat(middles, 50, axis=0) + random.normal(scale=0.5, size=(200, 2))
    labels = slow_kmeans(X, 3).labels_
    parts = [X[labels == part] for part in range(3)]
    radii = np.sqrt([scatter(part) / len(part) for part in parts])
    own = [slow_kmeans(part, 1 + (r > radii.mean())) for part, r in zip(parts, radii, strict=True)]
    parents = np.repeat(range(3), [fit.n_clusters for fit in own])
    new = random.uniform([-10, -30], [70, 30], (2000, 2))
    expected = parents[cdist(new, np.vstack([fit.cluster_centers_ for fit in own])).argmin(axis=1)]
    model = klump.BiLayerKMeans(3, n_subclusters=2, random_state=0).fit(X)
    assert adjusted_rand_score(model.predict(new), expected) == 1
    assert (model.predict(new) != cdist(new, model.cluster_centers_).argmin(axis=1)).any()


@pytest.mark.parametrize("order", [np.arange, RANDOM.permutation], ids=["sorted", "shuffled"])
def test_lsearch_ends_at_the_means_of_clear_groups(order):
    rows = order(len(TREE) * 4) // 4
    # So small a chunk makes it reduce its own centres many times.
    model = klump.StreamLSearch(4, chunk_size=40, random_state=0).fit(TREE[rows])
    means = pd.DataFrame(TREE).groupby(GROUPS // 4).mean()
    assert cdist(model.cluster_centers_, means).min(axis=0).max() < 1e-6


def test_lsearch_is_near_k_means_and_depends_neither_on_batches_nor_on_saving(tmp_path):
    X = np.random.default_rng(0).lognormal(size=(4500, 3))
    whole, fed = (klump.StreamLSearch(6, chunk_size=200, random_state=0) for _ in range(2))
    for batch in np.array_split(X, 7):
        pickle.loads(pickle.dumps(fed.partial_fit(batch))).save(tmp_path / "stream.klump")
        fed = klump.load(tmp_path / "stream.klump")
    assert_allclose(fed.cluster_centers_, whole.fit(X).cluster_centers_, rtol=0)
    assert whole.inertia_ < 1.1 * slow_kmeans(X, 6).inertia_
    with pytest.raises(ValueError, match="chunk_size: lower than four times n_clusters"):
        klump.StreamLSearch(6, chunk_size=23).fit(X)


def test_the_list_of_methods_starts_with_a_few_and_has_a_group_for_each(tmp_path):
    listed = command("methods", folder=tmp_path)
    groups = [group.splitlines() for group in listed.strip().split("\n\n")[:-1]]
    names = [[line.split()[0] for line in group[1:] if line[2] != " "] for group in groups]
    assert groups[0][0] == "Start here:" and names[0][0] == "auto" and len(names[0]) < 8
    assert sorted(sum(names, [])) == sorted(METHODS)
    assert "Others:" not in listed
