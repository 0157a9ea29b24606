"""Views, memberships and BIC, from a table and on the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from test_command import in_scratch_folder, run  # noqa: F401

import klump

TRUTH = np.repeat([0, 1, 2], [150, 100, 50])
SHARES = [f"membership_{cluster}" for cluster in range(3)]


@pytest.fixture
def frame(in_scratch_folder):  # noqa: F811
    random = np.random.default_rng(0)
    near, far = (12 * np.eye(3, 2)[TRUTH] + random.normal(size=(300, 2))).T
    frame = pd.DataFrame(
        {
            "id": [f"r{row}" for row in range(300)],
            "kind": np.array(["x", "y", "z"])[TRUTH],
            "fixed": 1,
            "near": near,
            "far": far * 1000,
            "hiss": random.normal(size=300),
            "hum": random.normal(size=300),
            "spare": random.normal(size=300),
        }
    )
    frame.to_csv("rows.csv", index=False)
    return frame


def summary(*flags):
    return json.loads(run("fit", "rows.csv", "--json", *flags).stdout)


def test_views_name_columns_that_the_encoding_widens_or_drops(frame):
    views = ["--view", "<b>signal=kind..far", "--view", "noise=6-7"]
    found = summary(*views, "--eta", 0.4, "--labels", "out.csv", "--report", "report.html")
    assert (found["method"], found["n_clusters"]) == ("wcomec", 3)
    assert found["params"]["views"] == [[0, 1, 2, 3, 4], [5, 6]]
    signal, noise = found["views"]
    assert (signal["columns"], noise["columns"]) == (["kind", "near", "far"], ["hiss", "hum"])
    # The three levels of the category count as one column.
    assert signal["prior"] == pytest.approx(3 / 5) and signal["weight"] > 0.9
    assert_array_equal(
        pd.read_csv("out.csv")[["id", "cluster"]], np.c_[frame.id, TRUTH.astype(object)]
    )
    report = Path("report.html").read_text("utf-8")
    assert "How much each view counts" in report and "&lt;b&gt;signal" in report


def test_priors_are_a_list_of_numbers(frame):
    found = summary("--view", "a=near", "--view", "b=far", "--view-priors", "3,1", "-k", 3)
    assert [view["prior"] for view in found["views"]] == [0.75, 0.25]


def test_a_mixture_starts_from_given_centres(frame):
    start = frame.loc[[0, 150, 250], ["near", "far"]]
    found = klump.fit(frame, columns=["near", "far"], method="gmm", start=start)
    assert_array_equal(found.labels, TRUTH)


def test_python_takes_views_by_name_or_index(frame):
    named = klump.fit(frame, 3, views={"a": ["near", "far"], "b": "hiss"}, method="twkmeans")
    assert_array_equal(named.labels, TRUTH)
    assert {name for name, _ in named.to_dict()["views"][0]["feature_weights"]} == {"near", "far"}
    assert "near 5" in named.summary() or "near 4" in named.summary()
    matrix = frame[["near", "far", "hiss"]].to_numpy()
    for data, views in (frame, [[3, 4], [5]]), (matrix, [[0, 1], [2]]):
        found = klump.fit(data, 3, views=views, method="twkmeans").to_dict()["views"]
        assert found[0]["weight"] == pytest.approx(named.to_dict()["views"][0]["weight"])


@pytest.mark.parametrize("method", ["fuzzy", "gmm", "cofkm"])
def test_memberships_agree_between_fit_predict_and_python(frame, method):
    frame.loc[7, "near"], frame.loc[9, ["near", "far"]] = np.nan, np.nan
    frame.to_csv("rows.csv", index=False)
    flags = ["--method", method, "-k", 3, "--columns", "near,far", "--model", "m.klump"]
    summary(*flags, "--memberships", "--labels", "fit.csv", "--keep", "all")
    run("predict", "m.klump", "rows.csv", "--memberships", "--labels", "again.parquet")
    fitted, again = pd.read_csv("fit.csv"), pd.read_parquet("again.parquet")
    assert fitted.loc[9, SHARES].isna().all()
    assert_allclose(fitted[SHARES].drop(9).sum(axis=1), 1)
    # Without "near", a row may be of either cluster that shares its "far".
    assert fitted.loc[7, SHARES].max() < 0.8 and fitted.loc[7, SHARES].min() < 0.2
    assert fitted.cluster[7] >= 0 and fitted.cluster[9] == -1
    assert_array_equal(
        fitted[SHARES].drop([7, 9]).to_numpy().argmax(1), fitted.cluster.drop([7, 9])
    )
    assert_allclose(again[SHARES], fitted[SHARES], atol=1e-6)
    with pytest.warns(klump.TableWarning):
        direct = klump.fit("rows.csv", 3, columns=["near", "far"], method=method, memberships=True)
        assert_array_equal(direct.assign("rows.csv", memberships=True).memberships, again[SHARES])
    assert_array_equal(direct.memberships, again[SHARES])
    refit = json.loads(run("fit", "fit.csv", "-k", 3, "--json").stdout)["columns"]
    assert not any(column["used"] for column in refit if column["column"] in SHARES)


def test_a_gap_in_a_column_of_noise_leaves_the_memberships_clear(frame):
    model = klump.fit(frame, 3, columns=["kind", "near", "far", "hiss"], method="gmm")
    found = model.assign(frame.assign(hiss=frame.hiss.mask(frame.index % 3 == 0)), memberships=True)
    assert found.memberships[np.arange(300), TRUTH].min() > 0.99


def test_a_file_beyond_memory_gets_views_and_memberships(frame):
    many = pd.concat([frame[["near", "far", "hiss"]]] * 1000)
    np.save("many.npy", many.to_numpy())
    found = klump.fit("many.npy", 3, views=[[0, 1], [2]], memberships=True, memory="32M")
    assert found.to_dict()["n_sampled"] < len(many)
    assert_array_equal(found.memberships.argmax(1), np.tile(TRUTH, 1000))
    with pytest.raises(ValueError, match="only the rows that it is fitted on"):
        klump.fit("many.npy", 3, method="lssmtc", memory="32M")


def test_bic_chooses_k_and_unlikely_rows_are_outliers(frame):
    # Close to its cluster, but across the line that the cluster lies on.
    frame["far"] = frame.far / 1000
    frame.loc[:149, "far"] = (frame.near[:150] - 12) + frame.far[:150] / 50
    frame.loc[3, ["near", "far"]] = 12.5, -0.5
    frame[["near", "far"]].to_csv("rows.csv", index=False)
    found = summary("--method", "gmm", "--labels", "out.csv", "--distances", "--report", "r.html")
    curve = {score["k"]: score["bic"] for score in found["choice"]["curve"] if "bic" in score}
    assert found["n_clusters"] == min(curve, key=curve.get)
    assert found["softness"]["likelihood"]["bic"] == pytest.approx(min(curve.values()))
    assert "Bayesian information criterion" in Path("r.html").read_text("utf-8")
    assert (
        "lowest BIC from 2 to 3" in run("fit", "rows.csv", "--method", "gmm", "-k", "2..3").stdout
    )
    for method, is_flagged in ("gmm", True), ("kmeans", False):
        assert klump.fit("rows.csv", 3, method=method).outliers[3] == is_flagged


@pytest.mark.parametrize("method", ["lssmtc", "drcc"])
def test_methods_without_predict_label_a_table_with_gaps(frame, method):
    frame.loc[7, "near"] = np.nan
    found = klump.fit(frame, 3, columns=["kind", "near", "far"], method=method)
    assert adjusted_rand_score(TRUTH, found.labels) == 1
    with pytest.raises(ValueError, match="only the rows that it is fitted on"):
        found.predict(frame)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--view near", "NAME=COLUMNS"),
        ("--view a=", "is empty"),
        ("--view a=near,wide", 'no column "wide"'),
        ("--view a=4..99", 'no column "99"'),
        ("--view a=far..near", "runs backwards"),
        ("--view a=near --view a=far", "two views are called"),
        ("--view a=near..hiss --view b=far", '"far" is in the views "a" and "b"'),
        ("--view a=near --view b=fixed", "constant"),
        ("--view a=near --columns far", "drop --columns"),
        ("--view a=near --method kmeans", "takes no --view"),
        ("--view a=near,far --weight far=2", "would undo"),
        ("--view a=near,far --view b=hum --method lssmtc", "equal width"),
        ("--method fuzzy --m 1", "above 1"),
        ("--memberships --labels out.csv", "kmeans gives no --memberships"),
        ("--method fuzzy --memberships", "add --labels"),
    ],
)
def test_bad_requests_are_explained(frame, flags, message):
    status = 2 if message == "NAME=COLUMNS" else 1
    assert message in run("fit", "rows.csv", "-k", 3, *flags.split(), status=status).stderr
