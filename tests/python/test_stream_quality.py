"""StreamingKMeans on groups that overlap, where it also solves on a sample."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import MiniBatchKMeans
from test_streams import FIXTURES, feed, inertia, streaming

import klump


def overlapping(n_rows, n_cols, seed=0):
    random = np.random.default_rng(seed)
    groups = random.choice(9, n_rows, p=random.dirichlet(np.full(9, 3.0)))
    means, spreads = random.normal(0, 1.5, (9, n_cols)), random.uniform(0.6, 1.4, (9, n_cols))
    return means[groups] + spreads[groups] * random.normal(size=(n_rows, n_cols))


@pytest.mark.parametrize("n_cols", [2, 12, 32, 64])
@pytest.mark.parametrize("k", [10, 40])
def test_shuffled_rows_cost_no_more_than_by_one_pass_of_mini_batch(n_cols, k):
    X = overlapping(120_000, n_cols)
    peer = feed(MiniBatchKMeans(k, random_state=0, compute_labels=False), X, 2000)
    assert inertia(X, feed(streaming(k), X, 2000)) <= inertia(X, peer)


@pytest.mark.parametrize("order", ["sorted", "periodic", "weighted"])
def test_the_sample_stands_for_all_rows_in_any_order(order):
    X, weights = overlapping(60_000, 32), np.ones(60_000)
    ranks = np.argsort(X[:, 0])
    if order == "weighted":
        weights[ranks[:20_000]] = 9
    X = {"sorted": X[ranks], "periodic": X[ranks.reshape(4, -1).T.ravel()], "weighted": X}[order]
    model = streaming(20).partial_fit(X, sample_weight=weights)
    batch = klump.KMeans(20, random_state=0).fit(X, sample_weight=weights)
    assert -model.score(X, sample_weight=weights) <= 1.008 * batch.inertia_
    assert_allclose(model.cluster_weights_.sum(), weights.sum())


def test_the_sample_does_not_cost_a_small_far_group_its_centre():
    X = overlapping(150_000, 16)
    for row, place in (0, 300), (40_000, -300), (90_000, 900):
        X[row : row + 2] += place
    model = streaming(20).partial_fit(X)
    for row in 0, 40_000, 90_000:
        [cluster] = model.predict(X[row : row + 1])
        assert_allclose(model.cluster_centers_[cluster], X[row : row + 2].mean(0))
        assert model.cluster_weights_[cluster] == 2
    assert inertia(X, model) <= 1.01 * klump.KMeans(20, random_state=0).fit(X).inertia_


def test_separate_groups_keep_their_exact_means():
    groups = np.arange(100_000) % 4
    X = np.random.default_rng(0).normal(size=(100_000, 4)) + 1000 * np.eye(4)[groups]
    found = streaming(4).partial_fit(X).cluster_centers_
    assert_allclose(found[found.argmax(0)], [X[groups == g].mean(0) for g in range(4)], atol=1e-9)


def test_batches_threads_and_saving_change_nothing_and_the_bound_holds():
    X = overlapping(50_000, 32)
    model = feed(streaming(20, n_threads=1), X[:40_000], 777)
    other = streaming(20, n_threads=2).partial_fit(X[:40_000], sample_weight=np.ones(40_000))
    for end in range(40_000, 50_000, 2500):
        assert_array_equal(model.cluster_centers_, other.cluster_centers_)
        assert inertia(X[:end], model) <= model.inertia_bound_ == other.inertia_bound_
        other = pickle.loads(pickle.dumps(other))
        for each in model, other:
            each.partial_fit(X[end : end + 2500] + 0.2)
        X[end : end + 2500] += 0.2


def test_a_stream_that_was_saved_without_a_sample_remembers_its_rows():
    """The file holds 2,000 rows of `overlapping(2000, 8) + 30`, in buckets of 40."""
    model, later = klump.load(FIXTURES / "streaming-unsampled.klump"), overlapping(6000, 8)
    X = np.r_[overlapping(2000, 8) + 30, later]
    assert model.partial_fit(later).n_samples_seen_ == len(X)
    assert_allclose(model.cluster_weights_[model.cluster_centers_[:, 0] > 15].sum(), 2000, rtol=0.1)
    assert inertia(X, model) <= 1.08 * klump.KMeans(12, random_state=0).fit(X).inertia_
