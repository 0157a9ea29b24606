"""Roles, preparation, missing cells, explanations and prediction."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from customers import HEADER, customers, write
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

B = [0, 1, 10, 11]


def roles(result):
    return {column["column"]: column["role"] for column in result.to_dict()["columns"]}


@pytest.fixture(scope="module")
def january(tmp_path_factory):
    rows, truth = customers()
    return klump.fit(write(tmp_path_factory.mktemp("data") / "january.csv", rows)), rows, truth


def test_the_messy_table_needs_no_options(january):
    result, _, truth = january
    assert result.n_clusters == 4
    assert adjusted_rand_score(truth, result.labels) >= 0.9
    assert result.sizes == sorted(result.sizes, reverse=True) == list(np.bincount(result.labels))
    assert result.warnings == []
    assert list(roles(result).values()) == [
        *("id", "id", "id", "date", "numeric", "numeric", "numeric", "numeric"),
        *("category", "category", "constant"),
    ]
    reasons = {column["column"]: column["reason"] for column in result.to_dict()["columns"]}
    assert "logged" in reasons["spend"] and "logged" not in reasons["age"]
    assert "3 values" in reasons["plan"] and "4 values" in reasons["region"]


def test_giant_accounts_are_outliers_and_few_others(january):
    result, _, truth = january
    assert result.outliers[np.flatnonzero(truth == 2)[:2]].all()
    assert result.outliers.mean() < 0.02


def test_a_second_month_goes_through_the_saved_model(january, tmp_path):
    january[0].save(tmp_path / "m.klump")
    rows, truth = customers(seed=1)
    header = [name.upper().replace("_", " ") for name in reversed(HEADER)]
    path = write(tmp_path / "february.csv", [row[::-1] for row in rows], header, delimiter=";")
    prediction = klump.load(tmp_path / "m.klump").assign(path)
    assert adjusted_rand_score(truth, prediction.labels) >= 0.9
    assert prediction.warnings == []


def test_a_fifth_of_the_numbers_blank(tmp_path):
    rows, truth = customers(blank=0.2)
    result = klump.fit(write(tmp_path / "gaps.csv", rows))
    assert result.n_clusters == 4
    assert adjusted_rand_score(truth, result.labels) >= 0.85
    assert np.array_equal(result.predict(tmp_path / "gaps.csv"), result.labels)


def test_threads_do_not_change_the_model(tmp_path):
    path = write(tmp_path / "gaps.csv", customers(600, blank=0.1)[0])
    for threads in (1, 3):
        klump.fit(path, 4, threads=threads).save(tmp_path / f"{threads}.klump")
    assert (tmp_path / "1.klump").read_bytes() == (tmp_path / "3.klump").read_bytes()


def test_clusters_are_explained_in_original_units(january):
    result, rows, _ = january
    frame = pd.DataFrame(rows, columns=HEADER)
    age = pd.to_numeric(frame.age, errors="coerce")
    spend = pd.to_numeric(frame.spend.str.replace("[$,]", "", regex=True), errors="coerce")
    for cluster in result.to_dict()["clusters"]:
        members = result.labels == cluster["number"]
        profile = {measure["column"]: measure for measure in cluster["profile"]}
        assert profile["age"]["value"] == pytest.approx(age[members].mean())
        assert profile["spend"]["value"] == pytest.approx(spend[members].median())
        assert profile["spend"]["shown"].startswith("$")
        assert "region" not in [measure["column"] for measure in cluster["distinguishing"]]
        assert members[cluster["typical"]["row"]]


def test_a_missing_cell_comes_from_the_nearest_centre_not_the_mean():
    # With y's mean in the gap, the last row would join the middle group.
    x, y = [0, 0, 4, 4, 8, 8, 7], [0, 0, 50, 50, 100, 100, None]
    result = klump.fit({"x": x, "y": y}, 3, scale="none")
    assert result.labels[-1] == result.labels[4]
    assert result.centers[0] == pytest.approx([23 / 3, 100])
    assert list(result.predict({"x": [1.0], "y": [None]})) == [result.labels[0]]


def test_a_row_without_values_keeps_its_place():
    result = klump.fit({"id": list("abcde"), "x": [0, 1, None, 10, 11]}, 2)
    assert list(result.labels) == [0, 0, -1, 1, 1]
    assert result.sizes == [2, 2] and "row 3" in result.warnings[0]


def test_one_bad_cell_is_reported_and_changes_no_role():
    data = {"x": [0.5, 1, "oops", 10, 11], "y": [0, 1, 1, 10, 11]}
    with pytest.warns(klump.TableWarning, match='row 3, column "x": "oops" is not a number'):
        result = klump.fit(data, 2)
    assert roles(result)["x"] == "numeric" and list(result.labels) == [0, 0, 0, 1, 1]
    assert klump.fit(data, 2, na="oops").warnings == []


def test_a_stray_suffix_is_not_read_as_a_unit():
    result = klump.fit({"x": [900, 950, 1000, "1.2k"], "y": [1, 2, 3, 4]}, 1, scale="none")
    assert '"1.2k" is not a number' in result.warnings[0] and result.centers[0, 0] >= 900


def test_preparation_matches_its_description():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.normal(50, 9, 200), "b": ["u", "v"] * 100})
    assert klump.fit(frame, 1).inertia == pytest.approx(200 * 1.5)
    assert klump.fit(frame, 1, weight={"a": 3}).inertia == pytest.approx(200 * 3.5)
    assert klump.fit(frame, 1, ignore="b", scale="none").centers[0, 0] == pytest.approx(
        frame.a.mean()
    )
    assert klump.fit({"x": np.add(B, 1.7e12)}, 2, scale="none").inertia == 1
    assert list(klump.fit({"x": np.multiply(B, 1e160)}, 2).labels) == [0, 0, 1, 1]


def test_options_override_roles():
    data = {
        "store_id": [1, 1, 2, 2],
        "x": B,
        "grade": [1, 2, 1, 2],
        "day": ["2024-01-31"] * 3 + ["1 Feb 2024"],
    }
    assert list(roles(klump.fit(data, 2)).values()) == ["id", "numeric", "numeric", "date"]
    result = klump.fit(data, 2, columns=["store_id", "day"], category="grade")
    assert [column["used"] for column in result.to_dict()["columns"]] == [True, False, True, True]
    with pytest.raises(ValueError, match='no column "z", which `ignore` names; the columns are'):
        klump.fit(data, 2, ignore="z")
    assert klump.fit({"x": [*B, -999]}, 2, na=-999).labels[-1] == -1


def test_row_weights():
    result = klump.fit({"x": [0, 10], "w": [9, 1]}, 1, weight="w", scale="none")
    assert (result.centers[0, 0], result.inertia) == (1, 90)
    for weights, message in [
        ([2, -1], 'row 2, column "w"'),
        ([1, None], "row 2"),
        ([0, 0], "are 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            klump.fit({"x": [0, 10], "w": weights}, 1, weight="w")


def test_truth_is_scored_and_kept_out():
    truth = ["a", "a", "b", "b", "b", None]
    result = klump.fit({"x": [0, 1, 2, 10, 11, 12], "class": truth}, 2, truth="class")
    assert result.centers.shape == (2, 1)
    assert result.scores["ari"] == pytest.approx(adjusted_rand_score(truth[:5], result.labels[:5]))
    assert result.scores["nmi"] == pytest.approx(
        normalized_mutual_info_score(truth[:5], result.labels[:5])
    )


def test_unseen_categories_and_cents_are_reported(january):
    frame = pd.DataFrame(customers(300, seed=2, blank=0)[0], columns=HEADER)
    frame.loc[:9, "region"] = "Moon"
    frame["spend"] = frame.spend.str.replace("[$,.]", "", regex=True)
    facts = january[0].assign(frame).to_dict()
    assert facts["unseen"] == [{"column": "region", "value": "Moon", "rows": 10}]
    assert facts["drifted"] == ["spend"] and len(facts["warnings"]) == 3
    assert "shares differ" in facts["warnings"][-1]
    with pytest.raises(ValueError, match='no column "age", which the model needs'):
        january[0].predict(frame.drop(columns="age"))


def test_like_keeps_numbers_when_sizes_change():
    before = klump.fit({"x": [0, 0, 1, 1, 10, 10, 11, 20]}, 3)
    after = {"x": [0, 10, 11, 20, 20, 21]}
    assert list(klump.fit(after, 3).labels) == [2, 1, 1, 0, 0, 0]
    refit = klump.fit(after, like=before)
    assert list(refit.labels) == list(refit.predict(after)) == [0, 1, 1, 2, 2, 2]
    assert list(klump.fit({"x": [*after["x"], 25, 26]}, 4, like=before).labels) == [
        0,
        1,
        1,
        2,
        2,
        2,
        3,
        3,
    ]


def test_arrays_are_matched_by_position():
    result = klump.fit({"a": B, "b": [5, 6, 5, 6]}, 2, scale="none")
    assert list(result.predict(np.array([[11, 5], [0, 5]]))) == [1, 0]
    with pytest.raises(ValueError, match="it has 3 columns, but the model needs 2"):
        result.predict(np.zeros((1, 3)))


def test_choosing_k():
    blobs = {"x": [100 * j + i for j in range(8) for i in range(10)]}
    assert [klump.fit(blobs, k).n_clusters for k in ("auto", "2..20", range(4, 13))] == [8, 8, 8]
    grid = klump.fit({"a": np.repeat(range(20), 20), "b": np.tile(range(20), 20)})
    assert grid.best_k is None and "no clear clusters" in grid.summary().lower()
    assert len(set(grid.labels)) == grid.n_clusters >= 2


def test_results_pickle_and_never_overwrite_their_input(january):
    result = january[0]
    copy = pickle.loads(pickle.dumps(result))
    source = result.to_dict()["source"]
    assert copy.summary() == result.summary()
    assert np.array_equal(copy.predict(source), result.labels)
    with pytest.raises(ValueError, match="this is an input"):
        result.save(source)


def test_a_frequent_marker_does_not_make_numbers_a_category():
    result = klump.fit(
        {"x": [*np.linspace(0, 1, 15), *["n.d."] * 20], "y": ["a", "b"] * 17 + ["a"]}, 2
    )
    x = result.to_dict()["columns"][0]
    assert (x["role"], x["missing"], x["first_missing"]) == ("numeric", 20, "row 16")
    assert '"n.d." is not a number' in result.warnings[0]


def test_a_preparation_of_format_1_still_opens():
    model = klump.load(Path(__file__).with_name("fixtures") / "table-format-1.klump")
    rows = {
        "spend": ["$140", "$720", "$5,100", "$390", "$9,000,000"],
        "visits": [3, 22, 9, 4, 9],
        "age": [24, 34, None, 68, 47],
        "tenure": [8, 30, 70, 55, 70],
        "plan": ["Basic", "plus", "PREMIUM", "basic", "premium"],
        "region": ["NA", "EU", "NA", "APAC", "EU"],
    }
    prediction = model.assign(rows)
    assert list(prediction.labels) == [0, 1, 3, 2, 3]
    assert list(prediction.outliers) == [False, False, False, False, True]


def test_ids_and_quantities_are_told_apart():
    n = np.random.default_rng(0).permutation(100)
    table = {
        "customer_no": 1000 + n % 70,
        "ticket_no": [None, 1000 + 37 * n[2], *(1000 + 37 * n[2:])],
        "Mobile": 7_400_000_000 + 991 * n,
        "zip_home": 10_000 + 91 * n,
        "store_no": 100 + n % 4,
        "lines_of_code": 13 * n,
        "revenue": [f"${i}.5{'KM'[i % 2]}" for i in n],
    }
    result = klump.fit(table, 2)
    assert list(roles(result).values()) == ["id"] * 4 + ["category", "numeric", "ignored"]
    assert any("revenue" in warning for warning in result.warnings)


def used(result):
    return [column["column"] for column in result.to_dict()["columns"] if column["used"]]


def test_like_keeps_the_columns():
    table = {"a": [1.5, 2, 8, 9], "b": B, "kind": list("xxyy")}
    before = klump.fit(table, 2, columns="a", truth="kind")
    assert used(klump.fit(table, like=before)) == ["a"]
    assert "different columns" in klump.fit(table, like=before, ignore="kind").warnings[0]


def test_earlier_results_are_not_features():
    table = {"b": B, "cluster": [0, 0, 1, 1], "distance": B, "outlier": [True, False] * 2}
    assert used(klump.fit(table, 2)) == ["b"]
    assert used(klump.fit({"b": B, "distance": B}, 2)) == ["b", "distance"]


def test_integer_labels_name_columns():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)))
    result = klump.fit(frame, 3)
    assert list(result.predict(frame[[2, 1, 0]])) == list(result.labels)
    assert used(klump.fit(frame, 2, columns=[0, 1])) == ["column_1", "column_2"]


@pytest.mark.parametrize(
    ("option", "message"),
    [("truth", "column name"), ("weight", "column name"), ("random_state", "seed")],
)
def test_habits_from_estimators_get_directions(option, message):
    with pytest.raises(TypeError, match=message):
        klump.fit({"b": B}, 2, **{option: np.ones(4)})
