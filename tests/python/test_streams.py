"""StreamingKMeans, Birch and CluStream."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catalogue import estimator
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin_min

import klump

B = np.array([[0.0], [1.0], [10.0], [11.0]])
SUMMARISING = ["online-cc", "cc", "rcc", "ct"]
# These keep centres and no summary.
STEPPING = ["sequential", "minibatch"]
FIXTURES = Path(__file__).parent / "fixtures"


def streaming(k, **params):
    return klump.StreamingKMeans(k, random_state=0, **params)


def feed(model, X, size, ask=False):
    for start in range(0, len(X), size):
        model.partial_fit(X[start : start + size])
        if ask:
            model.predict(X[:1])
    return model


def centers(model):
    return np.sort(model.cluster_centers_.ravel())


def inertia(X, model):
    return (pairwise_distances_argmin_min(X, model.cluster_centers_)[1] ** 2).sum()


MAKERS = {method: partial(streaming, method=method) for method in [*SUMMARISING, "sequential"]} | {
    name: partial(estimator, name) for name in ["birch", "clustream", "minibatch"]
}


@pytest.fixture(params=[*SUMMARISING, "birch", "clustream"])
def new(request):
    """Makes a model of each kind that can cope with sorted rows."""
    return MAKERS[request.param]


def test_centres_start_on_the_data(new):
    assert_allclose(centers(feed(new(2), np.tile(B + 1000, (250, 1)), 1)), [1000.5, 1010.5])


@pytest.mark.parametrize("name", STEPPING)
def test_centres_that_move_by_steps_start_on_the_data(name):
    model = feed(MAKERS[name](2), np.tile(B + 1000, (250, 1)), 1)
    assert_allclose(centers(model), [1000.5, 1010.5], atol=0.05)


# MacQueen's rule is by definition the one that uses them up.
@pytest.mark.parametrize("name", [name for name in MAKERS if name != "sequential"])
def test_the_first_batches_do_not_use_up_the_centres(name):
    X = np.concatenate([c + np.arange(100) / 100 for c in np.repeat([0, 100, 200], 10)])[:, None]
    assert_allclose(centers(feed(MAKERS[name](3), X, 100)), [0.495, 100.495, 200.495])


@pytest.mark.parametrize("method", SUMMARISING)
def test_queries_do_not_tie_the_centres_down(method):
    X = np.concatenate([c + np.arange(100) / 100 for c in np.repeat([0, 100, 200], 10)])[:, None]
    model = feed(streaming(3, method=method), X, 100, ask=True)
    assert_allclose(centers(model), [0.495, 100.495, 200.495])


@pytest.mark.parametrize(
    "faulty",
    [
        {"X": np.array([[5.0], [np.nan]])},
        {"X": np.r_[np.zeros((5000, 1)), [[np.inf]]]},
        {"X": np.ma.masked_equal(B, 10)},
        {"X": np.zeros((2, 2))},
        {"X": B, "sample_weight": [1, 1, -1, 1]},
    ],
)
@pytest.mark.parametrize("name", MAKERS)
def test_a_faulty_batch_is_refused_whole(name, faulty):
    def state(model):
        return pickle.dumps(model._model if name == "minibatch" else model._stream)

    clean, hit = (feed(MAKERS[name](2), np.tile(B, (50, 1)), 4) for _ in range(2))
    with pytest.raises(ValueError, match="row|features"):
        hit.partial_fit(**faulty)
    assert state(feed(hit, B, 1)) == state(feed(clean, B, 1))


@pytest.mark.parametrize("name", [name for name in MAKERS if name != "minibatch"])
def test_batches_may_be_small_empty_or_weightless(name):
    model = MAKERS[name](3).partial_fit([]).partial_fit([[1], [2]])
    model.partial_fit(np.empty((0, 1))).partial_fit(B, sample_weight=0)
    with pytest.raises(ValueError, match="n_samples=2 should be >= n_clusters=3"):
        model.predict(B)
    whole = MAKERS[name](3).partial_fit(np.r_[[[1], [2]], B])
    assert_array_equal(model.partial_fit(B).cluster_centers_, whole.cluster_centers_)
    assert model.n_samples_seen_ == 6


@pytest.mark.parametrize("name", [name for name in MAKERS if name != "minibatch"])
def test_the_cuts_and_types_of_batches_change_nothing(name):
    new = MAKERS[name]
    X = np.random.default_rng(0).integers(9, size=(4000, 2))
    whole = new(4).partial_fit(X.astype(np.uint8)).cluster_centers_
    for size, dtype in (1, np.float64), (37, np.float32), (1700, int):
        assert_array_equal(feed(new(4), X.astype(dtype), size).cluster_centers_, whole)


@pytest.mark.parametrize("method", [*SUMMARISING, "sequential"])
def test_a_half_life_is_a_span_and_is_checked(method):
    model = streaming(1, method=method, half_life=1000)
    assert_array_equal(centers(feed(model, np.ones((5, 1)), 1)), [1])
    for half_life in 0, -5, np.nan, np.inf:
        with pytest.raises(ValueError, match="half_life"):
            streaming(1, method=method, half_life=half_life).partial_fit(B)


@pytest.mark.parametrize("method", SUMMARISING)
def test_a_half_life_forgets_an_old_regime(method):
    X = np.r_[np.tile(100 * B, (5000, 1)), np.tile(B + 5000, (5000, 1))]
    model = feed(streaming(2, method=method, half_life=400), X, 200, ask=True)
    assert_allclose(centers(model), [5000.5, 5010.5], atol=0.01)


@pytest.mark.filterwarnings("ignore:only 1 distinct", "error:rows are coming")
@pytest.mark.parametrize("method", ["online-cc", "rcc", "sequential"])
@pytest.mark.parametrize("wrong", [[0], [1], [700], [700, 701, 702], [999]])
def test_times_in_the_far_future_do_not_fade_the_rest(method, wrong):
    X, times = np.tile([[0.0], [10.0]], (505, 1)), np.arange(1010.0)
    options = {"method": method, "half_life": 200, "clock": "time", "bucket_size": 20}
    clean = streaming(2, **options).fit(X, times=times)
    times[wrong] = 1e12
    with pytest.warns(UserWarning, match="lies far ahead"):
        whole = streaming(2, **options).fit(X, times=times)
    model = streaming(2, **options)
    with pytest.warns(UserWarning, match="lies far ahead"):
        for row in range(len(X)):
            model.partial_fit(X[row : row + 1], times=times[row])
            if row in (1, 700, 701, 720, 999):
                model.predict(X[:1])
                model = pickle.loads(pickle.dumps(model))
    for found in whole, model:
        assert found.n_samples_seen_ == len(X)
        assert_allclose(centers(found), [0, 10], atol=1e-9)
        assert_allclose(sorted(found.cluster_weights_), sorted(clean.cluster_weights_), rtol=1e-3)


@pytest.mark.filterwarnings("ignore:a row's time")
@pytest.mark.parametrize("wrong", [0, 500, 990])
def test_a_time_in_the_far_future_leaves_clustream_its_history(wrong):
    X, times = np.arange(1000.0)[:, None], np.arange(1000.0)
    times[wrong] = 1e12
    with pytest.warns(UserWarning, match="lies far ahead"):
        model = klump.CluStream(1, max_idle=2000).fit(X, times=times)
    model = pickle.loads(pickle.dumps(model))
    assert_allclose(model.cluster_weights_, [1000])
    assert_allclose(model.within(300).cluster_weights_, [300], atol=20)
    assert_allclose(model.partial_fit([[5.0]] * 3, times=1e6).within(300).cluster_weights_[0], 3)


@pytest.mark.filterwarnings("error")
def test_a_real_pause_and_unsorted_times_are_believed():
    model = streaming(1, half_life=1, clock="time").partial_fit(np.zeros((100, 1)), times=0)
    for count in range(1, 40):
        model.partial_fit([[9.0]], times=1e6)
        # Until most of the rows that judge the leap have come, it may be a wrong date.
        expected = [9, count] if count > 16 else [9 * count / (100 + count), 100 + count]
        assert_allclose([*centers(model), *model.cluster_weights_], expected)
    model.partial_fit([[4.0]] * 20, times=2e6)
    merged = streaming(1, half_life=1, clock="time").merge(model)
    assert_allclose(centers(merged), [4])

    times = np.random.default_rng(0).uniform(0, 1000, 2000)
    model = streaming(1, half_life=1, clock="time").fit(times[:, None], times=times)
    assert_allclose(model.cluster_weights_, np.exp2(times - times.max()).sum())


def test_birch_raises_a_threshold_that_gives_too_many_subclusters():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=24_000)
    X = random.normal(size=(24_000, 2)) + 20 * truth[:, None]
    first = klump.Birch(n_clusters=3, threshold=1e-9, compute_labels=False).partial_fit(X[:23_000])
    second = pickle.loads(pickle.dumps(first))
    for model in first, second:
        with pytest.warns(ConvergenceWarning, match="threshold was raised"):
            assert adjusted_rand_score(truth, model.partial_fit(X[23_000:]).predict(X)) == 1
    assert 5000 < len(first.subcluster_centers_) <= 20_000
    assert_array_equal(first.subcluster_centers_, second.subcluster_centers_)
    unjoined = klump.Birch(n_clusters=None, threshold=1e-9, compute_labels=False).fit(X)
    assert len(unjoined.subcluster_centers_) == len(X)


def test_a_half_life_in_time_weighs_late_rows_by_their_age():
    start, hour = np.datetime64("2030-01-01T00:00"), np.timedelta64(1, "h")
    model = streaming(1, half_life=3600, clock="time")
    model.partial_fit([[0.0], [7.0]], times=[start, start + 2 * hour])
    assert_allclose(model.cluster_weights_, [1.25])
    model.partial_fit([[7.0]], times=pd.Series([start + hour]).dt.tz_localize("UTC"))
    assert_allclose([*model.cluster_weights_, *centers(model)], [1.75, 6])
    with pytest.warns(UserWarning, match="count for nothing"):
        model.partial_fit([[9.0]], times=0)
    for times in None, [np.nan], [1, 2]:
        with pytest.raises(ValueError, match="time"):
            model.partial_fit(B[:1], times=times)


@pytest.mark.parametrize("method", SUMMARISING)
def test_clusters_keep_their_numbers_as_their_sizes_change(method):
    random, means = np.random.default_rng(0), 20 * np.eye(5)
    model = streaming(5, method=method).partial_fit(np.repeat(means, [9, 8, 7, 6, 5], axis=0))
    assert_array_equal(model.predict(means), range(5))
    for step in range(25):
        model.partial_fit(means[4 - step // 5] + random.normal(size=(50 * (step + 1), 5)))
        assert_array_equal((model.refresh() if step % 7 else model).predict(means), range(5))


def test_sorted_shards_merge_into_a_good_model_with_a_true_bound():
    X = make_blobs(24_000, 5, centers=12, random_state=0)[0]
    X, merged = X[np.argsort(X[:, 0])], streaming(12)
    for shard in np.split(X, 16):
        merged.merge(streaming(12).partial_fit(shard))
    assert merged.n_samples_seen_ == len(X)
    assert inertia(X, merged) <= merged.inertia_bound_ <= 1.1 * inertia(X, merged)
    assert inertia(X, merged) <= 1.02 * klump.KMeans(12, random_state=0).fit(X).inertia_
    with pytest.raises(ValueError, match="half-life"):
        merged.merge(streaming(12, half_life=9).partial_fit(X[:9]))


def test_saved_and_copied_streams_go_on_as_the_original_does(new, tmp_path):
    X = pd.DataFrame(make_blobs(3000, 2, random_state=0)[0], columns=["a", "b"])
    model = new(3).partial_fit(X[:2])
    model.save(tmp_path / "early.klump")
    feed(model, X[2:1902], 100, ask=True).save(tmp_path / "model.klump")
    early = feed(klump.load(tmp_path / "early.klump"), X[2:1902], 100, ask=True)
    copies = [early, klump.load(tmp_path / "model.klump"), copy.copy(model), copy.deepcopy(model)]
    expected = model.partial_fit(X[1902:]).cluster_centers_
    for other in copies:
        assert_array_equal(other.partial_fit(X[1902:]).cluster_centers_, expected)
    with pytest.raises(ValueError, match="feature names"):
        copies[1].partial_fit(X[["b", "a"]])


@pytest.mark.parametrize("name", ["streaming", "birch", "clustream"])
def test_streams_of_format_1_still_open(name):
    model = klump.load(FIXTURES / f"{name}-format-1.klump")
    assert model.partial_fit(B).n_samples_seen_ == 84
    assert_allclose(centers(model), [0.5, 10.5])


def test_parameters_cannot_change_in_mid_stream_unnoticed():
    model = streaming(2).partial_fit(B).set_params(n_clusters=3)
    with pytest.raises(ValueError, match="started with"):
        model.partial_fit(B)
    assert len(model.fit(B).cluster_centers_) == 3


def test_one_thread_can_ask_while_others_feed():
    model, X = streaming(2).partial_fit(B), np.tile(B, (500, 1))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: model.partial_fit(X).predict(B), range(60)))
    assert model.cluster_weights_.sum() == 4 + 60 * len(X)


@pytest.mark.parametrize("name", ["shuttle", "letter"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_streams_come_close_to_batch_kmeans(shared, name, is_sorted):
    X = pd.read_csv(shared / "data" / f"{name}.csv").drop(columns="label").to_numpy(float)
    X = (
        X[np.argsort(X[:, X.std(0).argmax()])]
        if is_sorted
        else np.random.default_rng(0).permutation(X)
    )
    batch = np.mean([cluster.KMeans(30, random_state=seed).fit(X).inertia_ for seed in range(3)])
    assert inertia(X, streaming(30).partial_fit(X)) <= 1.05 * batch
    assert inertia(X, feed(streaming(30, method="cc"), X, 2000, ask=True)) <= 1.05 * batch
    assert inertia(X, feed(streaming(30), X, 500, ask=True)) <= 1.1 * batch


@pytest.mark.parametrize(("threshold", "branching_factor"), [(0.5, 50), (0.2, 3), (1.2, 2)])
def test_birch_equals_scikit_learns(threshold, branching_factor):
    X = make_blobs(1500, 3, centers=7, cluster_std=2, random_state=0)[0]
    params = {"n_clusters": 5, "threshold": threshold, "branching_factor": branching_factor}
    ours, theirs = klump.Birch(**params).fit(X), cluster.Birch(**params).fit(X)
    # In scikit-learn, rounding decides which half of a split node comes first.
    a, b = (np.argsort(model.subcluster_centers_[:, 0]) for model in (ours, theirs))
    assert_allclose(ours.subcluster_centers_[a], theirs.subcluster_centers_[b])
    assert adjusted_rand_score(ours.subcluster_labels_[a], theirs.subcluster_labels_[b]) == 1
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert_allclose(ours.transform(X[:9] + 1)[:, a], theirs.transform(X[:9] + 1)[:, b])
    assert_array_equal(klump.Birch(**params).fit(sparse.csr_array(X)).labels_, ours.labels_)


def test_birch_takes_scikit_learns_forms_of_n_clusters():
    X = make_blobs(400, 2, centers=4, random_state=0)[0]
    ours, theirs = (feed(cls(n_clusters=None), X, 150) for cls in (klump.Birch, cluster.Birch))
    assert_array_equal(ours.labels_, theirs.labels_)
    for n_clusters in 4, cluster.AgglomerativeClustering(3, linkage="single"):
        for model in ours, theirs:
            model.set_params(n_clusters=n_clusters).partial_fit()
        assert adjusted_rand_score(ours.predict(X), theirs.predict(X)) == 1
    assert adjusted_rand_score(ours.fit(X).labels_, theirs.fit(X).labels_) == 1
    assert not hasattr(klump.Birch(compute_labels=False).fit(X), "labels_")
    with pytest.warns(ConvergenceWarning, match="only 1 subclusters"):
        klump.Birch(threshold=99).partial_fit(X).predict(X)


@pytest.mark.parametrize("factor", [1e-2, 1e-9])
def test_birch_lowers_a_threshold_that_gives_too_few_subclusters(factor):
    X, truth = make_blobs(2000, 6, centers=8, random_state=0)
    with pytest.warns(ConvergenceWarning, match="threshold was lowered"):
        model = klump.Birch(n_clusters=8, compute_labels=False).fit(X * factor)
    assert adjusted_rand_score(truth, model.predict(X * factor)) == 1
    copy = pickle.loads(pickle.dumps(model))
    with pytest.warns(ConvergenceWarning, match="threshold was lowered"):
        later = [each.partial_fit(X * factor + 1).subcluster_centers_ for each in (model, copy)]
    assert_array_equal(*later)


def test_birch_is_pickled_before_it_has_a_row_for_each_cluster():
    model = pickle.loads(pickle.dumps(klump.Birch(n_clusters=3).partial_fit([[0.0], [5.0]])))
    assert not hasattr(model, "labels_")
    assert len(set(model.partial_fit([[9.0]]).predict([[0.0], [5.0], [9.0]]))) == 3


def test_birch_keeps_its_radius_far_from_the_origin():
    X = np.arange(200)[:, None] + 1.7e12
    assert len(klump.Birch(None, threshold=0.5).fit(X).subcluster_centers_) == 100


def test_a_deep_birch_tree_is_saved_and_loaded(tmp_path):
    X = 10.0 * np.arange(10_000)[:, None]
    model = klump.Birch(None, threshold=0.5, branching_factor=2).fit(X)
    model.save(tmp_path / "tree.klump")
    for other in klump.load(tmp_path / "tree.klump"), pickle.loads(pickle.dumps(model)):
        assert len(other.subcluster_centers_) == 10_000
        assert_array_equal(other.predict(X), model.labels_)


@pytest.mark.parametrize("step", [None, 0.25])
def test_clustream_clusters_the_rows_within_a_horizon(step):
    noise = np.random.default_rng(0).normal(scale=0.1, size=(24_000, 1))
    X = np.r_[np.tile(100 * B, (5000, 1)), np.tile(B + 500, (1000, 1))] + noise
    times = step and step * np.arange(len(X))
    model = klump.CluStream(2, random_state=0).partial_fit(X, times=times)
    assert_allclose(centers(model.within(3500 * (step or 1))), [500.5, 510.5], atol=0.05)
    for horizon in 10, 333, 5000, 17_000:
        weight = model.within(horizon * (step or 1)).cluster_weights_.sum()
        assert weight == pytest.approx(horizon, rel=1 / 15)
    assert model.within(np.inf).cluster_weights_.sum() == model.cluster_weights_.sum() == len(X)


def test_clustream_drops_idle_micro_clusters_only_if_asked():
    X = np.r_[np.full((50, 1), 1e3), np.random.default_rng(0).normal(size=(3000, 1))]
    assert centers(klump.CluStream(2).fit(X)).max() == 1e3
    assert centers(klump.CluStream(2, max_idle=100).fit(X)).max() < 5
