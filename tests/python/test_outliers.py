"""Outliers by their neighbours: the default flags, the scores, and the limit."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import LocalOutlierFactor

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")


def groups(n_rows, width):
    random = np.random.default_rng(0)
    centers = 8 * random.normal(size=(4, width))
    return centers[random.integers(4, size=n_rows)] + random.normal(size=(n_rows, width))


def test_shuffled_digits_are_outliers_in_the_fit_and_to_its_model(shared, tmp_path):
    random, archive = np.random.default_rng(1), np.load(shared / "data/mnist_test.npz")
    digits = archive[archive.files[0]].reshape(10_000, -1)
    X = np.vstack([digits, random.permuted(digits[random.choice(10_000, 100)], axis=1)])
    result = klump.fit(X, 100)
    assert result.outliers[10_000:].mean() > 0.8 and result.outliers[:10_000].mean() < 0.01
    result.save(tmp_path / "m.klump")
    assert (klump.load(tmp_path / "m.klump").assign(X).outliers == result.outliers).all()
    assert (tmp_path / "m.klump").stat().st_size < 2 * result.centers.nbytes


@pytest.mark.parametrize("width", [1, 2, 5, 20, 200])
def test_gaussian_groups_have_hardly_any(width):
    assert klump.fit(groups(3000, width), 4).outliers.mean() < 0.003


def test_a_small_tight_cluster_is_no_outlier():
    X = groups(30_000, 3)
    X[:60] = 100 + np.random.default_rng(1).normal(size=(60, 3))
    result = klump.fit(X, 5, outlier_scores=True)
    assert result.outliers[:60].sum() < 3 and np.median(result.outlier_scores[:60]) < 1.2


def test_scores_are_local_outlier_factors_and_change_no_flag():
    X = groups(1000, 3)
    plain, scored = klump.fit(X, 4), klump.fit(X, 4, outlier_scores=True)
    expected = -LocalOutlierFactor().fit(X).negative_outlier_factor_
    np.testing.assert_allclose(scored.outlier_scores, expected, rtol=1e-6)
    assert plain.outlier_scores is None and (plain.outliers == scored.outliers).all()


@pytest.mark.parametrize("limit", [1.3, 1000])
def test_a_limit_decides_the_flags_and_the_model_follows(limit):
    X = groups(2000, 10)
    X[:3] += 5
    result = klump.fit(X, 4, outlier_limit=limit)
    assert (result.outliers == (result.outlier_scores > limit)).all()
    assert result.outliers[:3].all() == (limit < 2)
    assert result.to_dict()["n_outliers"] == result.outliers.sum()
    assert (result.assign(X).outliers != result.outliers).sum() <= result.outliers.sum() / 3


def test_a_limit_must_be_above_one():
    with pytest.raises(ValueError, match="outlier_limit: must be above 1"):
        klump.fit(groups(50, 2), 2, outlier_limit=0.05)


@pytest.mark.parametrize(("method", "k"), [("mst", 2), ("leiden", "auto"), ("agglomerative", 2)])
def test_methods_without_centres_get_scores(method, k):
    angles = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    X = np.vstack([[[0, 0]], ring, 3 * ring])
    result = klump.fit(X, k, method=method, outlier_scores=True)
    assert np.flatnonzero(result.outliers).tolist() == [0] == [result.outlier_scores.argmax()]


@pytest.mark.parametrize("table", [[[1.0]], [[1.0]] * 300, [[1.0], [2.0]]])
def test_too_few_different_rows_score_one(table):
    result = klump.fit(np.array(table), 1, outlier_scores=True)
    assert (result.outlier_scores == 1).all() and not result.outliers.any()


def test_a_fit_in_passes_scores_every_row(tmp_path):
    X = groups(40_000, 8)
    X[::2000] += 4
    np.save(tmp_path / "x.npy", X)
    whole = klump.fit(X, 4, outlier_limit=2)
    passes = klump.fit(tmp_path / "x.npy", 4, outlier_limit=2, memory="4M")
    assert passes.to_dict()["n_sampled"] and passes.outliers[::2000].all()
    assert passes.to_dict()["n_outliers"] == passes.outliers.sum()
    assert (passes.outliers != whole.outliers).sum() < 10
    assert np.median(abs(passes.outlier_scores - whole.outlier_scores)) < 0.05


def test_the_score_follows_the_other_columns_and_is_not_clustered_on(tmp_path):
    rows, labels = tmp_path / "rows.csv", tmp_path / "labels.csv"
    pd.DataFrame(groups(300, 2), columns=["a", "b"]).to_csv(rows, index=False)
    flags = ["-k", "4", "--outlier-limit", "2", "--keep", "all", "--labels", labels]
    subprocess.run([sys.executable, "-m", "klump", "fit", rows, *flags], check=True)
    assert list(pd.read_csv(labels))[2:] == ["cluster", "distance", "outlier", "outlier_score"]
    used = [each["column"] for each in klump.fit(labels, 4).to_dict()["columns"] if each["used"]]
    assert used == ["a", "b"]
