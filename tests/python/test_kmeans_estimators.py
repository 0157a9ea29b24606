"""KMeans and SphericalKMeans as scikit-learn estimators."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

import klump

CLASSES = [klump.KMeans, klump.SphericalKMeans]
X, TRUTH = make_blobs([120, 100, 80], 4, centers=10 * np.eye(3, 4), random_state=0)
TABLE = pd.DataFrame(X, columns=["a", "b", "größe", "d"])


@pytest.fixture(params=CLASSES)
def model(request):
    return request.param(n_clusters=3, random_state=0)


def test_kmeans_has_the_parameters_and_attributes_of_scikit_learn():
    ours, theirs = klump.KMeans(3).fit(TABLE), sklearn.cluster.KMeans(3).fit(TABLE)
    assert set(theirs.get_params()) <= set(ours.get_params())
    assert [name for name in dir(theirs) if name[0] != "_" and not hasattr(ours, name)] == []
    for name in ("fit", "fit_predict", "fit_transform", "predict", "transform", "score"):
        assert list(inspect.signature(getattr(ours, name)).parameters) == list(
            inspect.signature(getattr(theirs, name)).parameters
        )


@pytest.mark.parametrize("effort", ["fast", "balanced", "thorough"])
def test_all_results_describe_one_clustering(model, effort):
    weights = np.arange(len(X)) % 4
    model.set_params(effort=effort).fit(X, sample_weight=weights)
    rows = normalize(X) if isinstance(model, klump.SphericalKMeans) else X
    distances = np.linalg.norm(rows[:, None] - model.cluster_centers_, axis=2)
    assert adjusted_rand_score(TRUTH, model.labels_) == 1
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.transform(X), distances, rtol=1e-6)
    assert model.inertia_ == pytest.approx(weights @ distances.min(axis=1) ** 2, rel=1e-12)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_, rel=1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f2", "u1", "i1", "i8", ">f4", "O"])
def test_number_types_agree(model, dtype):
    whole = np.round(4 * X + 20)
    assert_array_equal(clone(model).fit_predict(whole.astype(dtype)), model.fit_predict(whole))


def test_pipeline_and_grid_search(model):
    pipeline = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
    name = pipeline.steps[-1][0]
    search = GridSearchCV(pipeline, {f"{name}__n_clusters": np.arange(1, 4)}, error_score="raise")
    search.fit(TABLE)
    assert search.best_estimator_[-1].n_clusters == 3
    assert list(search.transform(TABLE).columns) == [f"{name}{i}" for i in range(3)]
    assert_array_equal(search.predict(TABLE), search.best_estimator_[-1].labels_)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_pickled_and_saved_models_predict_alike(model, dtype, tmp_path):
    table = TABLE.astype(dtype)
    model.set_params(max_iter=77).fit(table).save(tmp_path / "model.klump")
    for copy in pickle.loads(pickle.dumps(model)), klump.load(tmp_path / "model.klump"):
        assert (type(copy), copy.max_iter) == (type(model), 77)
        assert (copy.inertia_, copy.n_iter_) == (model.inertia_, model.n_iter_)
        assert_array_equal(copy.cluster_centers_, model.cluster_centers_)
        assert_array_equal(copy.feature_names_in_, table.columns)
        assert_array_equal(copy.predict(table), model.labels_)


def test_columns_are_matched_by_name(model):
    model.fit(TABLE)
    with pytest.raises(ValueError, match="same order"):
        model.predict(TABLE.iloc[:, ::-1])
    assert not hasattr(model.fit(X), "feature_names_in_")


def test_edited_centres_are_used(model):
    labels = model.fit_predict(X)
    model.cluster_centers_[:] = model.cluster_centers_[::-1].copy()
    assert_array_equal(model.predict(X), 2 - labels)


def test_restarts_from_given_centres_are_not_dropped_in_silence(model):
    with pytest.warns(RuntimeWarning, match="one start and not n_init=5"):
        model.set_params(init=X[:3], n_init=5).fit(X)


@pytest.mark.parametrize(("width", "k"), [(10, 5), (3, 40), (48, 70)])
@pytest.mark.parametrize("start", ["k-means++", "k-means||", "given"])
def test_the_algorithm_changes_no_bit(model, width, k, start):
    rows = np.random.default_rng(k).normal(size=(3000, width)).clip(0) + 0.1
    model.set_params(n_clusters=k, init=rows[:k] if start == "given" else start)
    auto, *others = (
        clone(model).set_params(algorithm=name).fit(rows) for name in ("auto", "lloyd", "elkan")
    )
    for other in others:
        assert_array_equal(other.cluster_centers_, auto.cluster_centers_)
        assert_array_equal(other.labels_, auto.labels_)
        assert (other.n_iter_, other.inertia_) == (auto.n_iter_, auto.inertia_)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2], [3, np.inf], [5, 6]], "row 1, column 1 is infinity"),
        (pd.DataFrame({"a": [1, 2, 3], "b": pd.array([1, 2, None])}), "row 2, column 1 is NaN"),
        ([[1, 2], [3], [5, 6]], "inhomogeneous"),
        ([["a", "b"]] * 3, "string"),
        ([1, 2, 3], "2D array"),
    ],
)
def test_bad_rows_are_refused(model, rows, message):
    with pytest.raises(ValueError, match=message):
        model.fit(rows)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_clusters", 0),
        ("n_clusters", 2.5),
        ("n_clusters", 10**30),
        ("init", "best"),
        ("n_init", 0),
        ("n_init", "many"),
        ("max_iter", -1),
        ("tol", -1.0),
        ("tol", np.nan),
        ("algorithm", None),
        ("effort", "huge"),
        ("random_state", -1),
        ("n_threads", 0),
    ],
)
def test_a_bad_parameter_is_named(model, name, value):
    with pytest.raises(ValueError, match=name):
        model.set_params(**{name: value}).fit(X)


def test_a_wrong_width_is_refused(model):
    model.fit(X)
    for method in model.predict, model.transform, model.score:
        with pytest.raises(ValueError, match="3 features.*4 features"):
            method(X[:, :3].copy())


def test_bad_model_files_are_refused(model, tmp_path):
    path = tmp_path / "model.klump"
    model.fit(X).save(path)
    whole = path.read_bytes()
    with pytest.raises(NotFittedError):
        clone(model).save(path)
    assert path.read_bytes() == whole
    for damaged in whole[:-1], b"", pickle.dumps(model):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="model.klump.*not a klump model"):
            klump.load(path)
    with pytest.raises(FileNotFoundError):
        klump.load(tmp_path / "absent.klump")
    with pytest.raises(FileNotFoundError):
        model.save(tmp_path / "absent" / "model.klump")
