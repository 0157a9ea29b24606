"""What refits, new parameters, edits, copies and threads may change in a fitted estimator."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from catalogue import can, each, estimator
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import klump

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, TRUTH = make_blobs([120, 100, 80], 4, centers=10 * np.eye(3, 4) + 2, random_state=0)
TABLE = pd.DataFrame(X, columns=list("abcd"))
# Without groups, so that each run of an unseeded clusterer cuts it differently.
EVEN = 10 * np.random.default_rng(0).random((400, 2))
STEPPING = ["minibatch", "streaming", "clustream", "birch"]


def attributes(model):
    return {name: value for name, value in vars(model).items() if name.endswith("_")}


def unseeded_birch(**params):
    return klump.Birch(n_clusters=cluster.KMeans(9, init="random", n_init=1), **params)


@each()
def test_a_fit_keeps_the_attributes_of_a_subclass(name):
    plain = estimator(name)

    class Scaled(type(plain)):
        def fit(self, X, y=None):
            self.scale_ = 2
            return super().fit(X * self.scale_)

    model = Scaled(**plain.get_params()).fit(X / 2).fit(X / 2)
    assert model.scale_ == 2
    assert_array_equal(model.labels_, plain.fit(X).labels_)


@each()
def test_a_refused_fit_changes_nothing(name):
    model, spoilt = estimator(name), TABLE.iloc[:, :3].rename(columns=str.upper)
    spoilt.iloc[7, 1] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        model.fit(spoilt)
    assert attributes(model) == {}
    with pytest.raises(NotFittedError):
        check_is_fitted(model)

    before = attributes(model.fit(TABLE))
    for rows, threads in (spoilt, None), (X[:0], None), (X, 0):
        with pytest.raises(ValueError):
            model.set_params(n_threads=threads).fit(rows)
        np.testing.assert_equal(attributes(model), before)
    if can(name, "predict"):
        assert_array_equal(model.set_params(n_threads=1).predict(TABLE), before["labels_"])


@pytest.mark.parametrize(
    ("model", "second"),
    [
        (klump.KMeans("auto"), {"n_clusters": 2}),
        (klump.GaussianMixture("auto"), {"n_components": 2}),
        (klump.AffinityPropagation(), {"preference": np.full(len(X), -300.0)}),
        (klump.Birch(), {"compute_labels": False}),
    ],
)
def test_a_refit_leaves_nothing_of_the_last(model, second):
    first = attributes(model.fit(TABLE)).keys()
    fresh = type(model)(**model.set_params(**second).get_params()).fit(X)
    assert attributes(model.fit(X)).keys() == attributes(fresh).keys() < first


def test_the_last_model_answers_during_a_refit():
    def start(rows, k, random_state):
        answers.append(model.predict(X))
        return rows[:k]

    model, answers = klump.KMeans(3).fit(X), []
    labels = model.labels_
    model.set_params(n_clusters=2, init=start, n_init=1).fit(EVEN)
    assert_array_equal(answers, [labels])


@each("predict")
def test_new_parameters_wait_for_the_next_fit(name):
    model = estimator(name).fit(X)
    labels = model.predict(X)
    model.set_params(**estimator(name, 2, unit=7, random_state=5, n_threads=1).get_params())
    assert_array_equal(model.predict(X), labels)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), labels)


def test_the_affinity_matrix_has_the_preferences_of_the_fit():
    preferences = -100.0 - np.arange(len(X))
    model = klump.AffinityPropagation(preference=preferences).fit(X).set_params(preference=-1)
    assert_array_equal(model.affinity_matrix_.diagonal(), preferences)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("compute_labels", [True, False])
def test_birch_runs_an_unseeded_clusterer_once(method, compute_labels):
    model = getattr(unseeded_birch(compute_labels=compute_labels), method)(EVEN)
    copies = [pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model)]
    labels = model.predict(EVEN)
    assert labels.dtype == np.int32 and len(set(labels)) == 9
    for other in [*copies, model]:
        for params in {}, {"n_threads": 1}, {"n_clusters__n_clusters": 9}, {"n_clusters": 2}:
            assert_array_equal(other.set_params(**params).predict(EVEN), labels)
        if compute_labels:
            assert_array_equal(other.labels_, labels)


def test_birch_takes_new_parameters_with_the_next_sound_batch():
    model = unseeded_birch(compute_labels=False).partial_fit(EVEN).partial_fit(EVEN)
    for params, k in [
        ({"n_clusters__n_clusters": 4}, 4),
        ({"n_clusters": 6}, 6),
        ({"n_clusters": cluster.KMeans(2)}, 2),
    ]:
        labels = model.predict(EVEN)
        with pytest.raises(ValueError, match="NaN"):
            model.set_params(**params).partial_fit([[np.nan, 0]])
        assert_array_equal(model.predict(EVEN), labels)
        assert len(set(model.partial_fit(EVEN[:5]).predict(EVEN))) == k


def test_birch_is_pickled_before_its_clusterer_has_enough_subclusters():
    model = pickle.loads(pickle.dumps(unseeded_birch().partial_fit(EVEN[:3])))
    assert len(set(model.partial_fit(EVEN).labels_)) == 9


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("edit", ["in place", "replaced", "saved", "one more", "never fitted"])
def test_edited_centres_stay_while_batches_feed_another(form, edit, tmp_path):
    model = klump.MiniBatchKMeans(3, random_state=0).fit(X)
    centers, counts = model.cluster_centers_ + 1e-9, model.counts_
    if edit == "in place":
        model.cluster_centers_[0] += 1e-9
    else:
        if edit == "one more":
            centers = np.vstack([centers, np.full(4, -20)])
        model = klump.MiniBatchKMeans() if edit == "never fitted" else model
        model.set_params(n_clusters=len(centers)).cluster_centers_ = centers
    if edit == "saved":
        model.save(tmp_path / "model.klump")
        model = klump.load(tmp_path / "model.klump")

    model.partial_fit(form(X[TRUTH == 0] + 0.5))
    assert_allclose(model.cluster_centers_[1:], centers[1:], atol=1e-8)
    if edit in ("in place", "replaced", "saved"):
        assert_allclose(model.cluster_centers_[0], centers[0] + 0.25)
        assert_array_equal(model.counts_, counts + [120, 0, 0])
        assert model.n_steps_ == 2


@pytest.mark.parametrize("name", STEPPING)
@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_no_batch_is_lost_among_threads(name, form):
    rows, n_threads, n_steps = form(np.tile(X, (10, 1))), 4, 3

    def feed(model):
        barrier.wait()
        for _ in range(n_steps):
            assert len(model.partial_fit(rows).cluster_centers_) == 3

    barrier = threading.Barrier(n_threads)
    for _ in range(5):
        model = estimator(name, threshold=2)
        with ThreadPoolExecutor(n_threads) as pool:
            list(pool.map(feed, [model] * n_threads))
        seen = model.counts_.sum() if name == "minibatch" else model.n_samples_seen_
        assert seen == n_threads * n_steps * len(rows)


@each("centers", "predict")
def test_an_edit_of_the_centres_is_obeyed_or_refused(name):
    model = estimator(name).fit(X)
    centers, labels = model.cluster_centers_, model.predict(X)
    if centers.flags.writeable:
        centers[:] = centers[::-1].copy()
        assert_array_equal(model.predict(X), 2 - labels)
    else:
        with pytest.raises(AttributeError):
            model.cluster_centers_ = centers[::-1]
