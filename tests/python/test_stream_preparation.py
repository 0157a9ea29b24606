"""`klump stream` reads and prepares its rows as `klump fit` does."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import klump

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stream(table, arguments, status=0):
    """The last line of centres, the labels and the messages."""
    if table is not None:
        table.to_csv("rows.csv", index=False)
    line = [sys.executable, "-m", "klump", "stream", "rows.csv", "--labels", "labels.csv"]
    done = subprocess.run([*line, *arguments.split()], capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stderr
    if status:
        return None, None, done.stderr
    return json.loads(done.stdout.splitlines()[-1]), pd.read_csv("labels.csv"), done.stderr


def final_labels():
    return klump.load("state").predict("rows.csv")


def two_groups(n_rows):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=n_rows)
    return truth, (60 + 20 * truth + random.normal(size=n_rows)).round(3)


@pytest.mark.parametrize("flags", ["", "--scale standard", "--half-life 10000"])
def test_a_slow_column_does_not_take_over(flags):
    truth, values = two_groups(20_000)
    table = pd.DataFrame({"T": values, "room": 20 + 5 * np.sin(np.arange(20_000) / 1500)})
    report, labels, _ = stream(table, f"-k 2 --state state {flags}")
    assert adjusted_rand_score(truth, final_labels()) > 0.99
    assert_allclose(sorted(center[0] for center in report["centers"]), [60, 80], atol=0.2)
    if "standard" not in flags:
        assert adjusted_rand_score(truth, labels["cluster"]) > 0.9


@pytest.mark.parametrize("row", [50, 3000])
def test_one_wild_value_takes_no_cluster(row):
    truth, values = two_groups(5000)
    table = pd.DataFrame({"T": values, "other": np.random.default_rng(1).normal(size=5000)})
    table.loc[row, "T"] = 9999
    _, labels, _ = stream(table, "-k 2")
    assert adjusted_rand_score(truth, labels["cluster"]) > 0.99
    assert labels["outlier"][row] and labels["outlier"].sum() < 50


def test_shuttle_is_clustered_as_by_fit(shared):
    table = pd.read_csv(shared / "data" / "shuttle.csv")
    truth = table.pop("label")
    report, _, _ = stream(table, "-k 3 --state state")
    assert max(report["weights"]) < 0.9 * len(table)
    fitted = klump.fit("rows.csv", k=3).labels
    assert adjusted_rand_score(truth, final_labels()) > adjusted_rand_score(truth, fitted) - 0.1


def test_gaps_cost_no_rows_and_no_flood_of_messages(shared):
    Path("rows.csv").write_bytes(
        gzip.decompress((shared / "data" / "tables" / "airquality.csv.gz").read_bytes())
    )
    report, labels, messages = stream(None, "-k 3 --na=-200 --state state")
    fitted = klump.fit("rows.csv", k=3, na="-200", method="kmeans").labels
    assert len(labels) == len(fitted) == 9357
    assert report["skipped"] <= (fitted == -1).sum() + 40 < 500
    assert len(messages.splitlines()) < 30
    assert adjusted_rand_score(fitted, final_labels()) > 0.8


def customers(n_rows):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=n_rows)
    table = pd.DataFrame(
        {
            "spend": np.exp(2 * truth + 3 + random.normal(0, 0.3, n_rows)).round(2),
            "visits": (5 * truth + random.normal(10, 1, n_rows)).round(2),
            "plan": np.array(["basic", "plus", "pro"])[truth],
        }
    )
    return truth, table.mask(random.random(table.shape) < 0.1)


def test_gaps_categories_and_skewed_amounts_give_the_clusters_of_fit():
    truth, table = customers(3000)
    table["spend"] = table["spend"].map("${:,.2f}".format, na_action="ignore")
    report, labels, _ = stream(table, "-k 3 --state state")
    assert adjusted_rand_score(truth[table.notna().any(axis=1)], labels["cluster"]) > 0.97
    assert adjusted_rand_score(klump.fit("rows.csv", k=3).labels, final_labels()) > 0.995
    centers = pd.DataFrame(report["centers"], columns=report["columns"]).sort_values("spend")
    assert_allclose(centers["spend"], np.exp([3, 5, 7]), rtol=0.05)
    assert_allclose(centers[["plan=basic", "plan=plus", "plan=pro"]], np.eye(3), atol=0.02)


@pytest.mark.parametrize("method", ["online-cc", "rcc"])
def test_a_group_far_outside_the_first_rows_gets_its_own_centre(method):
    _, values = two_groups(32_000)
    values[30_000:] += 500 - values[30_000:].round(-1)
    report, _, _ = stream(pd.DataFrame({"T": values}), f"-k 3 --method {method}")
    order = np.argsort(np.ravel(report["centers"]))
    assert_allclose(np.ravel(report["centers"])[order], [60, 80, 500], atol=0.5)
    assert_allclose(np.array(report["weights"])[order], [15_000, 15_000, 2000], rtol=0.03)


@pytest.mark.parametrize("later", [["a", "b", "c"], ["c"] * 3], ids=["among others", "alone"])
def test_a_category_that_comes_late_is_learnt(later):
    table = pd.DataFrame({"kind": ["a", "b"] * 1000 + later * 1000})
    report, labels, _ = stream(table, "-k 3")
    assert sorted(report["columns"]) == ["kind=a", "kind=b", "kind=c"]
    placed = labels["cluster"] >= 0
    assert report["skipped"] == (~placed).sum() < 300
    assert adjusted_rand_score(table["kind"][placed], labels["cluster"][placed]) == 1


@pytest.mark.parametrize("flags", ["", "--half-life 200"])
def test_a_spare_sensor_stands_in_for_one_that_fails(flags):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=3000)
    table = pd.DataFrame({"main": random.normal(10 * truth)}).assign(spare=lambda t: t.main)
    table.loc[300:, "main"] = np.nan
    _, labels, messages = stream(table, f"-k 3 {flags}")
    assert 'column "spare" is left out' in messages
    assert adjusted_rand_score(truth[1000:], labels.cluster[1000:]) > 0.99


def test_an_unrelated_column_does_not_stand_in():
    random = np.random.default_rng(0)
    x, noise = random.normal(10 * random.integers(3, size=3000)), random.normal(size=3000)
    x[300:2500] = np.nan
    last, _, _ = stream(pd.DataFrame({"x": x, "noise": noise}), "-k 3")
    assert last["skipped"] == 2200
    assert_allclose(sorted(center[0] for center in last["centers"]), [0, 10, 20], atol=0.3)


def test_centres_do_not_name_people():
    truth, values = two_groups(600)
    names = np.array(["ann@example.com", "bob@example.com"])[truth]
    report, _, messages = stream(pd.DataFrame({"T": values, "email": names}), "-k 2")
    assert "example.com" not in json.dumps(report) + messages


@pytest.mark.skipif(os.name != "posix", reason="writes to a pipe in pieces")
def test_the_output_does_not_depend_on_how_the_input_was_cut():
    _, table = customers(4000)
    table.loc[2500:, "visits"] *= 3
    table = table.astype(object)
    table.loc[300::97, "spend"], table.loc[350::97, "spend"] = "$5", "€7"
    table.loc[400::131, "visits"] = "12%"
    report, _, _ = stream(table, "-k 3")
    assert report["events"]
    whole, text = Path("labels.csv").read_bytes(), Path("rows.csv").read_bytes()
    line = [sys.executable, "-m", "klump", "stream", "-k3", "--labels=labels.csv", "--every=1d"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        for start in range(0, len(text), 1999):
            child.stdin.write(text[start : start + 1999])
            # Each piece is read on its own once the labels of the one before are there.
            n_lines = text[: start + 1999].count(b"\n")
            while 300 < n_lines < 2000 and not n_lines - 9 < count_labels() <= n_lines:
                assert child.poll() is None
        child.stdin.close()
        assert json.loads(child.stdout.read()) == report
    assert Path("labels.csv").read_bytes() == whole


def count_labels():
    return Path("labels.csv").read_bytes().count(b"\n")


@pytest.mark.parametrize("n_rows", [24, 1000])
@pytest.mark.parametrize("n_wrong", [1, 3])
def test_a_wrong_year_in_the_last_rows_keeps_the_model(n_rows, n_wrong):
    times = pd.date_range("2030-01-01", periods=n_rows, freq="min").astype(str).tolist()
    times[-n_wrong:] = ["2300-01-01 00:00:00"] * n_wrong
    values = np.arange(n_rows) % 3 * 10.0
    flags = "-k 3 --time at --half-life 2h --scale none"
    report, _, messages = stream(pd.DataFrame({"at": times, "x": values}), flags)
    assert_allclose(sorted(np.ravel(report["centers"])), [0, 10, 20], atol=1e-9)
    assert "far ahead" in messages
    model = klump.StreamingKMeans(3, half_life=7200, clock="time")
    model.partial_fit(values[:, None], times=np.array(times, "M8[s]"))
    assert_allclose(sorted(model.cluster_centers_[:, 0]), [0, 10, 20], atol=1e-9)


@pytest.mark.parametrize("zone", ["+01:00", "+0100"])
def test_times_keep_their_zone(zone):
    table = pd.DataFrame(
        {"at": ["2030-01-01T00:00:00Z", f"2030-01-01T03:00:00{zone}"], "x": [0, 5]}
    )
    report, _, _ = stream(table, "-k 1 --time at --half-life 1h --scale none")
    assert (report["weights"], report["centers"]) == ([1.25], [[4]])


@pytest.mark.parametrize("row", [5, 400])
def test_a_bad_byte_makes_a_bad_row(row):
    lines = [b"x,town\n"] + [b"%d.5,%s\n" % (at % 2 * 9, b"Lyon") for at in range(600)]
    lines[row] = b"0.5,Orl\xe9ans\n"
    Path("rows.csv").write_bytes(b"".join(lines))
    report, labels, messages = stream(None, "-k 2 --keep all")
    assert report["skipped"] == 1 and labels["cluster"][row - 1] == -1
    assert f"line {row + 1}: this is not UTF-8" in messages
    assert "\ufffd" not in Path("labels.csv").read_text("utf-8")


def test_a_search_for_k_is_refused_by_name():
    assert "auto and ranges need all rows" in stream(None, "-k auto", status=2)[2]


def test_a_checkpoint_without_a_sample_goes_on_in_its_scale_and_its_file_of_labels():
    for path in (FIXTURES / "checkpoint-with-labels").iterdir():
        shutil.copy(path, ".")
    before = Path("labels.csv").read_text()
    with open("rows.csv", "a", newline="") as file:
        file.writelines(
            f'{row},a,${row % 2 * 90 + 10},"[{row % 2}, 5]",2\n' for row in range(40, 600)
        )
    flags = "-k 2 --warm-up 10 --weight n --state state"
    report, labels, _ = stream(None, flags)
    assert Path("labels.csv").read_text().startswith(before)
    assert list(labels) == ["row", "order_id", "cluster", "distance"]
    assert (report["rows"], report["weights"]) == (600, [600, 600])
    assert report["columns"] == ["spend", "at[0]", "at[1]"]
    assert_allclose(sorted(report["centers"]), [[10, 0, 5], [100, 1, 5]], atol=1e-9)
    assert adjusted_rand_score(labels["order_id"] % 2, labels["cluster"]) == 1
