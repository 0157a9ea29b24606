"""`klump.compare` and `klump compare`."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score, silhouette_score

import klump
from klump import _core

NAMES = {method["name"] for method in json.loads(_core.catalog())}
QUICK = "kmeans,gmm,kcenter,birch,hdbscan,dbscan,optics,meanshift,agglomerative,mst,spectral,leiden"


def stripes(n_rows):
    """Two long parallel groups, which k-means cuts across."""
    random, side = np.random.default_rng(0), np.arange(n_rows) % 2
    x, y = random.normal(0, 10, n_rows), random.normal(0, 0.3, n_rows) + 4 * side
    return pd.DataFrame({"a": x + y, "b": x - y, "side": side})


def test_every_method_is_ranked_or_has_a_reason():
    table = stripes(300)
    comparison = klump.compare(table, 2, truth="side", scale="none")
    ranked = [each["method"] for each in comparison.ranking]
    assert sorted([*ranked, *comparison.skipped]) == sorted(NAMES)
    assert "`views`" in comparison.skipped["wcomec"]
    agreements = [each["ari"] for each in comparison.ranking]
    assert agreements == sorted(agreements, reverse=True)

    first, labels = comparison.ranking[0], comparison.best.labels
    # scikit-learn would score noise as one more cluster, but the winner has none.
    assert first["ari"] > 0.9 and first["n_noise"] == 0
    assert first["ari"] == pytest.approx(adjusted_rand_score(table["side"], labels))
    assert first["silhouette"] == pytest.approx(silhouette_score(table[["a", "b"]], labels))
    assert {each["method"]: each["ari"] for each in comparison.ranking}["kmeans"] < first["ari"]


def test_without_known_classes_the_internal_scores_rank():
    comparison = klump.compare(stripes(300), 3, ignore="side", methods=["kcenter", "kmeans"])
    first, second = comparison.ranking
    assert (first["method"], second["method"]) == ("kmeans", "kcenter")
    assert first["mean_rank"] < second["mean_rank"] == pytest.approx(3 - first["mean_rank"])


def winner(X, truth, k=None):
    comparison = klump.compare(pd.DataFrame(X, columns=["x", "y"]), k, methods=QUICK)
    return adjusted_rand_score(truth, comparison.best.labels), comparison


@pytest.mark.parametrize("k", [None, 2])
@pytest.mark.parametrize("make", [make_moons, partial(make_circles, factor=0.5)])
def test_the_winner_on_moons_and_rings_is_right(make, k):
    agreement, comparison = winner(*make(500, noise=0.05, random_state=0), k)
    by_name = {each["method"]: each for each in comparison.ranking}
    assert agreement == 1 and comparison.ranking[0]["separation"] == pytest.approx(1, abs=0.1)
    assert by_name["kmeans"]["tier"] > 1 and not comparison.warnings


@pytest.mark.parametrize("k", [None, 9])
def test_the_winner_on_round_groups_that_touch_is_right(k):
    centres = [(4.5 * a, 4.5 * b) for a in range(3) for b in range(3)]
    agreement, comparison = winner(*make_blobs(1350, centers=centres, random_state=0), k)
    assert agreement > 0.88 and comparison.best.n_clusters == 9


@pytest.mark.filterwarnings("ignore::klump.TableWarning")
def test_the_winners_on_public_shapes_that_the_rule_was_not_set_on(shared):
    sets = pd.read_parquet(shared / "data/shapes.parquet").groupby("set", sort=False, observed=True)
    agreements = []
    for _, rows in list(sets)[1::2]:
        rows = rows.sample(2000, random_state=0) if len(rows) > 2000 else rows
        best = klump.compare(rows[["x", "y", "z"]].dropna(axis=1), methods=QUICK).best
        agreements.append(adjusted_rand_score(rows["label"], best.labels))
    assert np.mean(agreements) > 0.72


def test_neither_fewer_clusters_nor_noise_nor_a_cut_through_a_group_raises_the_separation():
    X, _ = make_blobs(800, centers=[(0, 0), (20, 0), (0, 60), (20, 60)], random_state=0)

    def first(k, method):
        return klump.compare(X, k, methods=method).ranking[0]

    bits = [first(k, "kmeans")["separation"] for k in (1, 2, 4, 5)]
    assert bits[:3] == pytest.approx([0, 1, 2]) and bits[3] < 1.7
    dbscan = first(None, "dbscan")
    assert (dbscan["n_clusters"], dbscan["n_noise"] > 0) == (4, True)
    assert dbscan["separation"] == pytest.approx(2 * (1 - dbscan["n_noise"] / 800))


def test_methods_that_have_the_given_number_of_clusters_come_first():
    X, _ = make_blobs(300, centers=[(0, 0), (20, 0), (0, 20)], random_state=0)
    ranking = klump.compare(X, 2, methods="hdbscan,kmeans").ranking
    assert [(each["method"], each["tier"]) for each in ranking] == [("kmeans", 1), ("hdbscan", 2)]


def test_with_gaps_each_method_is_scored_on_the_labels_of_its_fit():
    table = stripes(300)
    table.loc[::4, "a"] = np.nan
    comparison = klump.compare(table, 3, truth="side", methods="kmeans,gmm,medoids,mst")
    assert comparison.best.scores["ari"] == comparison.ranking[0]["ari"]
    for each in comparison.ranking:
        fitted = klump.fit(table, 3, truth="side", method=each["method"])
        assert each["ari"] == pytest.approx(fitted.scores["ari"])


def test_a_tie_is_named():
    comparison = klump.compare({"x": [1.5, 2, 3, 11, 12, 13]}, 2, methods="kmeans,medoids")
    assert "The first 2 tie" in str(comparison)


def test_size_and_text_rule_methods_out_but_naming_one_runs_it():
    comparison = klump.compare(stripes(3001), 2, ignore="side", time_limit=1)
    assert "3,000 rows" in comparison.skipped["affinity"]
    texts = ["red apple pie", "red apple tart", "blue team goal", "blue team match"]
    assert klump.compare(texts, 2).skipped["gmm"] == "text is not supported"
    assert klump.compare(stripes(50), 2, methods="wcomec").ranking[0]["method"] == "wcomec"


def test_views_bring_in_the_methods_for_views():
    comparison = klump.compare(stripes(200), 2, views=[["a"], ["b"]], truth="side")
    assert {"wcomec", "kmeans"} <= {each["method"] for each in comparison.ranking}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_limit": 1e-9, "methods": "global"}, "no method gave a result; global: stopped"),
        ({"time_limit": 0}, "`time_limit` must be more than 0"),
        ({"methods": "best"}, 'no method "best"'),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        klump.compare(stripes(100), 2, **options)


def test_the_command_prints_the_table_and_writes_the_report(tmp_path):
    stripes(200).rename(columns={"a": "<script>"}).to_csv(tmp_path / "rows.csv", index=False)
    flags = "-k 2 --truth side --methods kmeans,gmm --report report.html".split()
    flags += "--labels labels.csv --distances --model m.klump".split()
    run = [sys.executable, "-m", "klump", "compare", "rows.csv", *flags]
    printed = subprocess.run(run, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert "ranked by adjusted Rand" in printed and " gmm\n" in printed
    labels, model = pd.read_csv(tmp_path / "labels.csv"), klump.load(tmp_path / "m.klump")
    assert list(labels) == ["cluster", "distance", "outlier"]
    assert list(labels.cluster) == list(model.predict(tmp_path / "rows.csv"))
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "<td>kmeans</td>" in report and "<script>" not in report
    printed = subprocess.check_output([*run, "--memberships"], cwd=tmp_path, text=True)
    assert "Skipped kmeans" in printed and "membership_1" in pd.read_csv(tmp_path / "labels.csv")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "powershell"])
def test_completions_know_every_command_and_method_flag(shell):
    run = [sys.executable, "-m", "klump", "completions", shell]
    script = subprocess.run(run, check=True, capture_output=True, text=True).stdout
    assert all(word in script for word in ("compare", "stream", "effort", "skip-bad-rows"))
