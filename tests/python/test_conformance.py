"""What every method of the catalogue must do."""

import json
import pickle
import runpy
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import klump
from klump import _core

METHODS = {method["name"]: method for method in json.loads(_core.catalog())}
X, TRUTH = make_blobs([120, 100, 80], 4, centers=10 * np.eye(3, 4) + 2, random_state=0)
TABLE = pd.DataFrame(X, columns=["a", "b", "größe", "d"])
# scikit-learn expects the same of its own KMeans: a random start depends on the order of the rows.
EXPECTED_FAILURES = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "weights and repeated rows lead to different random starts",
)
# The methods whose mathematics depends on where the origin is, or on the units.
SEE_THE_ORIGIN = {
    "spherical",
}
SEE_THE_UNITS = {
    "birch",
}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def estimator(name, k=3):
    cls = getattr(klump, METHODS[name]["class"])
    return cls(**{"n_components" if "n_components" in cls().get_params() else "n_clusters": k})


@pytest.fixture(params=METHODS)
def name(request):
    return request.param


@pytest.fixture
def model(name):
    return estimator(name).set_params(random_state=0)


def can(name, ability):
    return METHODS[name]["capabilities"][ability]


@parametrize_with_checks(
    [estimator(name) for name in METHODS], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_generated_files_are_current(monkeypatch):
    tools = Path(__file__).parents[2] / "tools"
    monkeypatch.syspath_prepend(tools)
    for path, text in runpy.run_path(str(tools / "generate.py"))["generated"]().items():
        assert path.read_text(encoding="utf-8") == text, f"run tools/generate.py for {path.name}"


def test_clear_groups_are_found_and_predicted(model, name):
    labels = model.fit(X).labels_
    assert adjusted_rand_score(TRUTH, labels) == 1
    if can(name, "predict"):
        assert_array_equal(model.predict(X), labels)


def test_threads_change_no_bit(model, name):
    rows = np.random.default_rng(0).random((400 if can(name, "pairwise") else 1200, 6))
    one, three = (clone(model).set_params(n_threads=n).fit(rows) for n in (1, 3))
    assert_array_equal(one.labels_, three.labels_)
    assert_array_equal(one.cluster_centers_, three.cluster_centers_)


def test_pickling_and_saving_change_nothing(model, name, tmp_path):
    model.fit(TABLE).save(tmp_path / "model.klump")
    for copy in pickle.loads(pickle.dumps(model)), klump.load(tmp_path / "model.klump"):
        assert type(copy) is type(model)
        assert_array_equal(copy.cluster_centers_, model.cluster_centers_)
        assert_array_equal(copy.feature_names_in_, TABLE.columns)
        if can(name, "predict"):
            assert_array_equal(copy.predict(TABLE), model.labels_)


@pytest.mark.parametrize(("factor", "shift"), [(1, 1e7), (1e-9, 0), (1e12, 0)])
def test_units_and_origin_change_no_partition(model, name, factor, shift):
    if name not in (SEE_THE_ORIGIN if shift else SEE_THE_UNITS):
        assert adjusted_rand_score(TRUTH, model.fit(X * factor + shift).labels_) == 1


def test_sparse_rows_are_clustered_or_refused(model, name):
    if can(name, "sparse"):
        assert adjusted_rand_score(TRUTH, model.fit(sparse.csr_array(X)).labels_) == 1
    else:
        with pytest.raises((ValueError, TypeError), match="(?i)sparse"):
            model.fit(sparse.csr_array(X))


def test_a_missing_value_is_named(model, name):
    rows = X.copy()
    rows[2, 1] = np.nan
    with pytest.raises(ValueError, match="row 2, column 1"):
        model.fit(rows)
    if can(name, "predict"):
        with pytest.raises(ValueError, match="row 2, column 1"):
            model.fit(X).predict(rows)


def test_no_rows_are_refused(model):
    with pytest.raises(ValueError, match="n_samples=0|no rows|0 sample"):
        model.fit(X[:0])


@pytest.mark.parametrize(
    ("rows", "k"), [(X[:1], 1), (X[:1], 3), (X[[0] * 40], 3), (X[[0, 1] * 20], 3), (X, 1)]
)
def test_degenerate_input_gives_a_result_or_a_clear_error(name, rows, k):
    try:
        model = estimator(name, k).fit(rows)
    except ValueError as error:
        assert len(rows) == 1, error
        return
    assert np.isfinite(model.cluster_centers_).all()
    assert len(set(model.labels_)) == min(k, len(np.unique(rows, axis=0)))


def test_ctrl_c_stops_a_fit_and_leaves_the_process_usable(model):
    rows = np.random.default_rng(0).random((3000 if can(model._method, "pairwise") else 40_000, 64))
    slow = estimator(model._method, 200)
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        while True:
            slow.fit(rows)
    assert adjusted_rand_score(TRUTH, model.fit(X).labels_) == 1


def test_the_command_fits_saves_and_predicts(name, tmp_path):
    def command(*arguments):
        run = [sys.executable, "-m", "klump", *arguments]
        done = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    assert name in command("methods").split()
    assert METHODS[name]["class"] in command("methods", name)
    outputs = ["--labels", "fit.csv", "--model", "m.klump", "--report", "report.html"]
    command("fit", "rows.csv", "--method", name, "-k", "3", "--scale", "none", *outputs)
    labels = pd.read_csv(tmp_path / "fit.csv")["cluster"]
    assert adjusted_rand_score(TRUTH, labels) == 1
    if can(name, "predict"):
        command("predict", "m.klump", "rows.csv", "--labels", "again.csv")
        assert_array_equal(pd.read_csv(tmp_path / "again.csv")["cluster"], labels)
