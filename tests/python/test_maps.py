"""UMAP, and the map of a table."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, make_blobs, make_s_curve
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import klump
from klump import UMAP

DIGITS, DIGIT = load_digits(return_X_y=True)
BLOBS, BLOB = make_blobs(300, 6, centers=5, cluster_std=0.3, random_state=0)


def accuracy(places, classes):
    """How often a row's nearest other row has its class."""
    nearest = klump.NearestNeighbors(1).fit(places).kneighbors(return_distance=False)[:, 0]
    return np.mean(classes[nearest] == classes)


@parametrize_with_checks([UMAP(n_epochs=20)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "params",
    [{}, {"init": "pca"}, {"init": "random"}, {"metric": "cosine"}, {"n_components": 5}],
    ids=str,
)
def test_digits_keep_their_neighbours(params):
    places = UMAP(random_state=0, n_epochs=200, **params).fit_transform(DIGITS)
    assert accuracy(places, DIGIT) > 0.97 and trustworthiness(DIGITS, places) > 0.98


def test_a_sheet_is_not_torn_apart():
    X, along = make_s_curve(2000, random_state=0)
    maps = (UMAP(random_state=seed).fit_transform(X) for seed in range(3))
    agreements = [np.corrcoef(pdist(map[::10]), pdist(along[::10, None]))[0, 1] for map in maps]
    assert np.mean(agreements) > 0.68


def test_new_rows_land_among_their_kind_whatever_comes_with_them():
    model = UMAP(random_state=0, n_epochs=200).fit(DIGITS[::2])
    places = model.transform(DIGITS[1::2])
    assert (
        KNeighborsClassifier().fit(model.embedding_, DIGIT[::2]).score(places, DIGIT[1::2]) > 0.95
    )
    np.testing.assert_array_equal(model.transform(DIGITS[1::2][40:3:-1]), places[40:3:-1])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).transform(DIGITS[1::2]), places)


def test_only_the_seed_changes_a_map():
    X = np.random.default_rng(0).normal(size=(5000, 8))

    def places(rows, seed=1, **params):
        return UMAP(n_epochs=20, random_state=seed, **params).fit_transform(rows)

    expected = places(X, n_jobs=1)
    np.testing.assert_array_equal(places(X, n_jobs=3), expected)
    np.testing.assert_array_equal(places(X[::-1], n_jobs=2)[::-1], expected)
    assert not np.array_equal(places(X, seed=2), expected)


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (BLOBS, "euclidean"),
        (BLOBS * 1e100, "euclidean"),
        (BLOBS * 1e-100, "euclidean"),
        (BLOBS, "cosine"),
        (sparse.csr_matrix(BLOBS), "euclidean"),
        (sparse.csr_matrix(BLOBS), "cosine"),
        (cdist(BLOBS, BLOBS), "precomputed"),
    ],
)
def test_parts_of_a_graph_stay_apart_and_fitted_rows_keep_their_places(X, metric):
    model = UMAP(metric=metric, random_state=0).fit(X)
    assert accuracy(model.embedding_, BLOB) == 1
    np.testing.assert_array_equal(model.transform(X[:50]), model.embedding_[:50])


@pytest.mark.parametrize("n_rows", [1, 2, 3, 4, 16, 17])
@pytest.mark.parametrize("n_components", [1, 2, 8])
def test_a_few_rows_and_their_repeats(n_rows, n_components):
    model = UMAP(n_components=n_components, random_state=0).fit(np.tile(BLOBS[:n_rows], (20, 1)))
    np.testing.assert_array_equal(model.embedding_, np.tile(model.embedding_[:n_rows], (20, 1)))
    assert len(np.unique(model.embedding_, axis=0)) == n_rows
    assert abs(model.embedding_).max() < 100 and abs(model.transform(BLOBS)).max() < 100


def test_rows_without_direction_are_at_the_origin():
    model = UMAP(metric="cosine").fit(np.vstack([np.zeros(6), BLOBS]))
    assert not model.embedding_[0].any() and not model.transform(np.zeros((1, 6))).any()
    assert not UMAP(metric="cosine").fit(np.zeros((4, 6))).transform(BLOBS).any()


def test_parameters_have_their_effects():
    def gap(**params):
        places = UMAP(random_state=0, **params).fit_transform(BLOBS)
        return np.median(klump.NearestNeighbors(1).fit(places).kneighbors()[0])

    usual = gap()
    assert gap(min_dist=0.8) > 1.5 * usual and gap(spread=4) > 1.5 * usual
    assert gap(repulsion_strength=0.1) < usual > gap(negative_sample_rate=1)
    assert gap(a=0.1, b=0.9) > 1.5 * usual
    start = UMAP(init=BLOBS[:, :2], n_epochs=0).fit_transform(BLOBS)
    assert np.corrcoef(start[:, 1], BLOBS[:, 1])[0, 1] > 0.999


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_neighbors": 1}, "n_neighbors"),
        ({"n_components": 0}, "n_components"),
        ({"min_dist": 2}, "min_dist: must be from 0 to 1"),
        ({"learning_rate": np.nan}, "learning_rate"),
        ({"metric": "manhattan"}, "metric.*euclidean"),
        ({"init": "tsne"}, "init.*spectral"),
        ({"init": np.zeros((3, 2))}, r"shape \(300, 2\)"),
        ({"init": np.full((300, 2), np.nan)}, "init: row 0 must be finite"),
        ({"a": 1}, "give both"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        UMAP(**params).fit(BLOBS)


def test_a_table_gets_a_map_on_request():
    table = pd.DataFrame(BLOBS).add_prefix("x")
    table.iloc[0], table.iloc[1, 0] = np.nan, np.nan
    with pytest.warns(klump.TableWarning):
        plain, mapped = klump.fit(table, 5), klump.fit(table, 5, map=True)
    assert plain.map is None and (plain.labels == mapped.labels).all()
    assert np.isnan(mapped.map[0]).all() and accuracy(mapped.map[1:], BLOB[1:]) > 0.99
    texts = [f"{subject} case{at % 9}" for at in range(40) for subject in ("tea cup", "red wine")]
    assert accuracy(klump.fit(texts, 2, map=True).map, np.arange(80) % 2) == 1


@pytest.mark.parametrize("memory", ["2G", "8M"])
def test_the_command_writes_the_map_with_the_labels(memory, tmp_path):
    X, group = make_blobs(60_000 if memory == "8M" else 500, 4, centers=4, random_state=1)
    pd.DataFrame(X).add_prefix("x").to_csv(tmp_path / "rows.csv", index=False)
    command = [sys.executable, "-m", "klump", "fit", tmp_path / "rows.csv", "-k", "4", "--map"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 1 and "add --labels" in refused.stderr
    flags = ["--labels", tmp_path / "labels.csv", "--memory", memory]
    done = subprocess.run(command + flags, capture_output=True, text=True, check=True)
    assert ("not fit in memory" in done.stdout) == (memory == "8M")
    labels = pd.read_csv(tmp_path / "labels.csv")
    assert list(labels) == ["cluster", "map_x", "map_y"]
    assert accuracy(labels[["map_x", "map_y"]].to_numpy(), group) > 0.98
