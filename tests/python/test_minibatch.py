"""Mini-batch, global and global mini-batch k-means, and k-means||, through Python."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris, load_sample_image, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

import klump

X, TRUTH = make_blobs(6000, 5, centers=10 * np.eye(4, 5), random_state=0)
B = np.array([[0], [1], [10], [11]])


def test_minibatch_has_the_parameters_and_attributes_of_scikit_learn():
    ours, theirs = klump.MiniBatchKMeans(4).fit(X), sklearn.cluster.MiniBatchKMeans(4).fit(X)
    defaults = klump.MiniBatchKMeans().get_params()
    assert sklearn.cluster.MiniBatchKMeans().get_params().items() <= defaults.items()
    assert [name for name in dir(theirs) if name[0] != "_" and not hasattr(ours, name)] == []
    signature = inspect.signature(theirs.partial_fit)
    assert list(inspect.signature(ours.partial_fit).parameters) == list(signature.parameters)
    assert ours.inertia_ <= 1.001 * theirs.inertia_


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_steps_from_given_centres_equal_those_of_scikit_learn(form):
    weights = np.arange(500) % 3
    ours, theirs = (
        library.MiniBatchKMeans(4, init=X[:4], n_init=1, reassignment_ratio=0)
        for library in (klump, sklearn.cluster)
    )
    for batch in np.split(X, 12):
        ours.partial_fit(form(batch), sample_weight=weights)
        theirs.partial_fit(batch, sample_weight=weights)
        assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
        assert_array_equal(ours.labels_, theirs.labels_)
        assert (ours.inertia_, ours.n_steps_) == (pytest.approx(theirs.inertia_), theirs.n_steps_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("repeats", [1, 2000])
def test_float32_far_from_zero(form, repeats):
    rows = form(np.tile(B + 1e6, (repeats, 1)).astype(np.float32))
    model = klump.MiniBatchKMeans(2, random_state=0).fit(rows)
    assert_allclose(np.sort(model.cluster_centers_.ravel()) - 1e6, [0.5, 10.5], atol=0.07)
    assert model.inertia_ == pytest.approx(repeats, rel=0.02)
    assert_array_equal(model.predict(rows), model.labels_)


def test_a_stream_goes_on_after_saving_pickling_and_a_refused_batch(tmp_path):
    batches = [pd.DataFrame(batch, columns=list("abcde")) for batch in np.split(X, 6)]
    unbroken, model = (klump.MiniBatchKMeans(4, random_state=0) for _ in range(2))
    for number, batch in enumerate(batches):
        unbroken.partial_fit(batch)
        model.partial_fit(batch).save(tmp_path / "model.klump")
        model = (
            klump.load(tmp_path / "model.klump")
            if number % 2
            else pickle.loads(pickle.dumps(model))
        )
        with pytest.raises(ValueError, match="row 0, column 0 is NaN"):
            model.partial_fit(batch * np.nan)
    assert_array_equal(model.cluster_centers_, unbroken.cluster_centers_)
    assert (model.n_steps_, model.counts_.sum()) == (6, 6000)


def test_batches_may_differ_in_type_and_kind():
    model = klump.MiniBatchKMeans(2).partial_fit(B.astype(np.float32))
    model.partial_fit(B.tolist()).partial_fit(sparse.csr_array(B)).partial_fit(B[:1] + 0.5)
    assert_allclose(model.cluster_centers_.ravel(), [0.5, 10.5])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_first_batches_wait_until_there_is_a_row_for_each_centre(form):
    model = klump.MiniBatchKMeans(3, random_state=0).partial_fit(form([[1.0], [2.0]]))
    model.partial_fit(np.empty((0, 1)))
    with pytest.raises(ValueError, match="row 0, column 0 is NaN"):
        model.partial_fit([[np.nan]])
    with pytest.raises(ValueError, match="features"):
        model.partial_fit([[1, 2]])
    with pytest.raises(NotFittedError):
        model.predict(B)
    model = pickle.loads(pickle.dumps(model)).partial_fit(form(B), sample_weight=[1, 1, 3, 1])
    whole = klump.MiniBatchKMeans(3, random_state=0)
    whole.partial_fit(form(np.r_[[[1], [2]], B]), sample_weight=[1, 1, 1, 1, 3, 1])
    assert_array_equal(model.labels_, whole.labels_[2:])
    assert_array_equal(model.partial_fit(B[:0]).cluster_centers_, whole.cluster_centers_)


def test_a_changed_number_of_clusters_is_refused():
    model = klump.MiniBatchKMeans(2).partial_fit(B)
    with pytest.raises(ValueError, match="n_clusters is 3"):
        model.set_params(n_clusters=3).partial_fit(B)


def test_minibatch_drives_the_sweep():
    choice = klump.choose_k(X, range(1, 9), method="minibatch")
    assert (choice.best_k, type(choice.model)) == (4, klump.MiniBatchKMeans)
    assert choice.model.n_steps_ > 1 and choice.model.inertia_ == choice.inertia[3]
    assert_array_equal(choice.model.predict(X), choice.model.labels_)
    assert_allclose(choice.inertia, klump.choose_k(X, range(1, 9)).inertia, rtol=0.01)
    assert klump.MiniBatchKMeans("auto").fit(sparse.csr_array(X)).n_clusters_ == 4


def test_global_k_means_on_iris():
    iris = load_iris().data
    exact = klump.GlobalKMeans(6, variant="exact").fit(iris)
    expected = [681.3706, 152.3480, 78.8514, 57.2285, 46.4462, 39.0400]
    assert_allclose(exact.path_inertia_, expected, atol=5e-5)
    assert -exact.solution(3).score(iris) == pytest.approx(exact.solution(3).inertia_)
    fast = klump.GlobalKMeans(3, variant="fast").fit(iris)
    assert fast.inertia_ == pytest.approx(78.8557, abs=5e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("cls", [klump.KMeans, klump.SphericalKMeans, klump.MiniBatchKMeans])
def test_oversampling_finds_the_groups(cls, form):
    labels = cls(4, init="k-means||", random_state=0).fit_predict(form(X))
    assert adjusted_rand_score(TRUTH, labels) == 1


@pytest.mark.parametrize(("name", "k"), [("sipu/a3", 50), ("letter", 26), ("shuttle", 7), ("", 16)])
def test_global_minibatch_is_as_good_as_k_means(shared, name, k):
    if name:
        rows = pd.read_csv(shared / "data" / f"{name}.csv").drop(columns="label").to_numpy(float)
    else:
        rows = load_sample_image("china.jpg").reshape(-1, 3)[::3] / 255
    ours, theirs = (
        np.mean([cls(k, random_state=seed).fit(rows).inertia_ for seed in range(3)])
        for cls in (klump.GlobalMiniBatchKMeans, sklearn.cluster.KMeans)
    )
    assert ours <= 1.01 * theirs
