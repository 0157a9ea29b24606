"""Any tool's labels are explained as they stand."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from explained import command
from sklearn.metrics import silhouette_score

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def table():
    """Its labels are bands of one column, which no centres would give. The smallest is first."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(300, 3)).round(3), columns=["a", "b", "c"])
    return table.assign(band=np.digitize(table["a"], [-1.5, 0.0]))


def test_labels_are_neither_moved_nor_renumbered(table):
    data = table.drop(columns="band").mask(np.eye(300, 3, 1, dtype=bool))
    explanation = klump.explain(data, table["band"].to_numpy())
    assert explanation.labels.tolist() == table["band"].tolist()
    means = explanation.profile_frame().loc[[0, 1, 2], ["a mean", "b mean", "c mean"]]
    np.testing.assert_allclose(means, data.groupby(table["band"]).mean())
    assert explanation.names[2] == "high a"
    assert explanation.to_dict()["rules_accuracy"] > 0.97


def test_the_silhouette_is_scikit_learns(table):
    found = klump.explain(table, "band", scale="none").to_dict()["silhouette"]["mean"]
    assert found == pytest.approx(silhouette_score(table[["a", "b", "c"]], table["band"]), abs=1e-4)


def test_a_fits_own_labels_get_its_own_explanation():
    options = {"profile": "sex", "ignore": "species"}
    result = klump.fit(EXAMPLES / "penguins.csv", 3, **options)
    explanation = klump.explain(EXAMPLES / "penguins.csv", result.labels, **options)
    shared = ["rows", "sex=male", "body_mass_g mean", "island=Biscoe"]
    pd.testing.assert_frame_equal(
        explanation.profile_frame()[shared], result.profile_frame()[shared]
    )


def test_words_name_their_clusters_and_other_numbers_lead_the_names(table):
    words = table["band"].map({0: "Low", 1: "Middle", 2: "High"})
    explanation = klump.explain(table[["a", "b"]], words)
    assert np.array(explanation.names)[explanation.labels].tolist() == words.tolist()
    facts = klump.explain(table.assign(band=5 * table["band"] + 5), "band").to_dict()
    assert [one["label"] for one in facts["clusters"]] == ["5", "10", "15"]
    assert facts["clusters"][2]["name"] == "band 15: high a"


def test_rows_without_a_label_are_noise(table):
    labels = [*table["band"][:-20], *[-1, None] * 10]
    facts = klump.explain(table[["a", "b", "c"]], labels, profile="c").to_dict()
    assert (facts["n_noise"], sum(facts["sizes"])) == (20, 280)
    assert facts["noise"]["profiled"][0]["total"] == pytest.approx(table["c"][-20:].sum())


def test_text_is_named_by_its_terms():
    texts = ["green tea cups", "green tea leaves", "red wine cups", "red wine grapes"] * 3
    names = klump.explain(texts, [1, 1, 0, 0] * 3).names
    assert "wine" in names[0] and "tea" in names[1]


def test_the_command_takes_a_column_or_a_file(table, tmp_path):
    whole, data, labels = (tmp_path / name for name in ("whole.csv", "data.csv", "labels.csv"))
    table.to_csv(whole, index=False)
    table.drop(columns="band").to_csv(data, index=False)
    table["band"].to_csv(labels, index=False)
    outputs = ["--report", tmp_path / "r.html", "--summary", tmp_path / "s.xlsx", "--rules"]
    assert (
        "3 clusters by given labels" in command("explain", whole, "--cluster=band", *outputs).stdout
    )
    assert "3 clusters" in (tmp_path / "r.html").read_text("utf-8")
    sizes = table["band"].value_counts().sort_index().tolist()
    assert pd.read_excel(tmp_path / "s.xlsx", "sizes")["rows"].tolist() == [*sizes, 300]
    assert (
        json.loads(command("explain", data, "--labels", labels, "--json").stdout)["sizes"] == sizes
    )
    assert klump.explain(data, labels).sizes == sizes


@pytest.mark.parametrize(
    ("labels", "problem"),
    [
        ([0, 1], "300 rows, but there are 2 labels"),
        ([-1] * 300, "no row has a cluster"),
        (list(range(300)), "look like ids"),
        (["ann@example.com", "bo@example.com"] * 150, "may identify a person"),
        ("segment", 'no column "segment"'),
        (None, 'no column "cluster"'),
    ],
)
def test_bad_labels_are_refused(labels, problem, table):
    with pytest.raises(ValueError, match=problem):
        klump.explain(table, labels)
