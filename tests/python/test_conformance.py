"""What every method of the catalogue must do."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catalogue import ANY_SIZES, METHODS, can, command, each, estimator, names, settings
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import klump

X, TRUTH = make_blobs([120, 100, 80], 4, centers=10 * np.eye(3, 4) + 2, random_state=0)
TABLE = pd.DataFrame(X, columns=["a", "b", "größe", "d"])
# scikit-learn expects the same of its own KMeans: a random start depends on the order of the rows.
EXPECTED_FAILURES = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "weights and repeated rows lead to different random starts",
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@parametrize_with_checks(
    [
        estimator(name, unit=1 if can(name, "takes_k") else 0.15, random_state=None)
        for name in METHODS
    ],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_generated_files_are_current(monkeypatch):
    tools = Path(__file__).parents[2] / "tools"
    monkeypatch.syspath_prepend(tools)
    for path, text in runpy.run_path(str(tools / "generate.py"))["generated"]().items():
        assert path.read_text(encoding="utf-8") == text, f"run tools/generate.py for {path.name}"


@each()
def test_clear_groups_are_found(name):
    model = estimator(name, **ANY_SIZES).fit(X)
    assert adjusted_rand_score(TRUTH, model.labels_) == 1
    assert hasattr(model, "predict") == can(name, "predict")


@each("predict")
def test_predict_repeats_the_labels_where_groups_overlap(name):
    rows = 5 * np.random.default_rng(0).random((150, 3))
    model = estimator(name, 5, unit=1 if can(name, "takes_k") else 0.25).fit(rows)
    assert_array_equal(model.predict(rows), model.labels_)


@each()
def test_threads_change_no_bit(name):
    # Fewer rows would not be shared among threads at all.
    shape = (300 if can(name, "pairwise") else 20_000, 8)
    rows = np.random.default_rng(0).random(shape, np.float32)
    brief = {"max_iter": 5, "sample_size": 600, "max_reduced": 300}
    one, two = (estimator(name, 30, n_threads=n, **brief).fit(rows) for n in (1, 2))
    assert_array_equal(one.labels_, two.labels_)
    assert one._current_model().to_bytes() == two._current_model().to_bytes()


@each()
def test_pickling_and_saving_change_nothing(name, tmp_path):
    model = estimator(name).fit(TABLE)
    model.save(tmp_path / "model.klump")
    for copy in pickle.loads(pickle.dumps(model)), klump.load(tmp_path / "model.klump"):
        assert type(copy) is type(model)
        assert hasattr(copy, "cluster_centers_") == can(name, "centers")
        assert can(name, "centers") or not hasattr(copy, "inertia_")
        if can(name, "centers"):
            assert_array_equal(copy.cluster_centers_, model.cluster_centers_)
        assert_array_equal(copy.feature_names_in_, TABLE.columns)
        labels = copy.predict(TABLE) if can(name, "predict") else copy.labels_
        assert_array_equal(labels, model.labels_)


@each()
@pytest.mark.parametrize("factor", [1e-9, 1e12])
def test_units_change_no_partition(name, factor):
    model = estimator(name, unit=factor, **ANY_SIZES)
    assert adjusted_rand_score(TRUTH, model.fit(X * factor).labels_) == 1


@each(but=["spherical"])
def test_the_origin_changes_no_partition_but_by_direction(name):
    assert adjusted_rand_score(TRUTH, estimator(name, **ANY_SIZES).fit(X + 1e7).labels_) == 1


@each("sparse")
def test_sparse_rows_are_clustered(name):
    assert adjusted_rand_score(TRUTH, estimator(name).fit(sparse.csr_array(X)).labels_) == 1


@each(but=names("sparse"))
def test_sparse_rows_are_refused(name):
    with pytest.raises((ValueError, TypeError), match="(?i)sparse"):
        estimator(name).fit(sparse.csr_array(X))


@each()
@pytest.mark.parametrize("marker", [np.nan, -999])
def test_a_missing_or_masked_value_is_named(name, marker):
    rows = X.copy()
    rows[2, 1] = marker
    rows = rows if np.isnan(marker) else np.ma.masked_equal(rows, marker)
    calls = [estimator(name).fit_predict]
    calls += [estimator(name).fit(X).predict] if can(name, "predict") else []
    for call in calls:
        with pytest.raises(ValueError, match="row 2, column 1"):
            call(rows)


@each()
def test_no_rows_are_refused(name):
    with pytest.raises(ValueError, match="n_samples=0 should be"):
        estimator(name, 2).fit(X[:0])


@each("takes_k", but=["frsde"])
@pytest.mark.parametrize("n_rows", [1, 2])
def test_too_few_rows_are_refused_unless_the_count_is_a_cap(name, n_rows):
    with pytest.raises(ValueError, match=f"n_samples={n_rows}.*n_clusters=3"):
        estimator(name, 3).fit(X[:n_rows])


@each("takes_k")
@pytest.mark.parametrize(("rows", "k"), [(X[:1], 1), (X[[0] * 40], 3), (X[[0, 1] * 20], 3), (X, 1)])
def test_one_row_one_cluster_and_duplicates_give_a_result(name, rows, k):
    model = estimator(name, k, **ANY_SIZES).fit(rows)
    assert not can(name, "centers") or np.isfinite(model.cluster_centers_).all()
    assert len(set(model.labels_)) == min(k, len(np.unique(rows, axis=0)))


@each()
def test_the_command_fits_saves_and_predicts(name, tmp_path):
    def klump_(*arguments):
        return command(*arguments, folder=tmp_path)

    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    assert name in klump_("methods").split()
    assert METHODS[name]["class"] in klump_("methods", name)
    outputs = ["--labels", "fit.csv", "--model", "m.klump", "--report", "report.html"]
    flags = ["-k", "3"] if can(name, "takes_k") else []
    flags += [f"--{key.replace('_', '-')}={value}" for key, value in settings(name).items()]
    flags += ["--size-min=0"] if name == "balanced" else []
    klump_("fit", "rows.csv", "--method", name, *flags, "--scale", "none", *outputs)
    labels = pd.read_csv(tmp_path / "fit.csv")["cluster"]
    assert adjusted_rand_score(TRUTH, labels) == 1
    predict = ["predict", "m.klump", "rows.csv", "--labels", "again.csv"]
    if can(name, "predict"):
        klump_(*predict)
        assert_array_equal(pd.read_csv(tmp_path / "again.csv")["cluster"], labels)
    else:
        with pytest.raises(AssertionError, match="only the rows"):
            klump_(*predict)
