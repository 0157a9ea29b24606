"""Clusters get names from what sets them apart, and keep those that the user gives them."""

import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from explained import command, in_passes

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

FIXTURES = Path(__file__).parent / "fixtures"


def corners(sizes=(120, 80, 40), seed=0):
    """Groups at three corners of a square, and a last row with nothing in it."""
    centers = np.repeat([[0, 0], [10, 0], [0, 10]], sizes, axis=0)
    values = centers + np.random.default_rng(seed).normal(size=centers.shape)
    return pd.DataFrame([*values.round(3), [np.nan] * 2], columns=["MonthlyFee", "body_mass_g"])


def test_a_name_says_in_plain_words_what_sets_a_cluster_apart():
    assert [set(name.split(", ")) for name in klump.fit(corners(), 3).names] == [
        {"low monthly fee", "low body mass"},
        {"high monthly fee", "low body mass"},
        {"very high body mass", "low monthly fee"},
    ]


def test_flags_levels_and_dates_have_words_of_their_own():
    def names(**columns):
        table = {name: np.repeat(values, [30, 20]) for name, values in columns.items()}
        return klump.fit(table, 2, columns=list(table)).names

    assert names(HasPet=["Yes", "No"]) == ["has pet", "no pet"]
    assert names(is_active=[0, 1]) == ["not active", "active"]
    assert names(plan=["Pro", "Basic"]) == ["Pro plan", "Basic plan"]
    assert names(grade=["A", "B"]) == ["grade A", "grade B"]
    assert names(joined=["2020-01-01", "2024-01-01"]) == ["early joined", "late joined"]
    echoes = names(Internet=["No", "Yes"], Backup=["No internet service", "Daily"])
    assert echoes[0] == "no internet"


def test_a_level_that_most_of_a_cluster_lacks_does_not_name_it():
    table = {"x": np.repeat([0.0, 9.0], 100), "churn": ["No"] * 160 + ["Yes"] * 40}
    result = klump.fit(table, 2, weight={"churn": 0.01})
    assert sorted(result.names) == ["high x", "low x, no churn"]


@pytest.mark.parametrize("n_columns", [1, 4])
def test_no_two_clusters_have_one_name(n_columns):
    names = klump.fit(np.random.default_rng(0).normal(size=(600, n_columns)), 25).names
    assert len(set(names)) == 25


def test_renaming_reaches_the_summary_the_tables_and_predictions(tmp_path):
    table = corners()
    result = klump.fit(table, 3)
    automatic = result.names
    result.report()
    result.rename({0: "At risk", 2: " Heavy "})
    names = ["At risk", automatic[1], "Heavy"]
    assert result.names == result.level_names[-1] == names
    assert "[At risk]" in result.summary()
    assert [one.get("is_renamed") for one in result.to_dict()["clusters"]] == [True, None, True]
    assert result.profile_frame()["name"].tolist() == [*names, "all rows"]
    result.save(tmp_path / "m.klump")
    prediction = klump.load(tmp_path / "m.klump").assign(table)
    assert "At risk" in prediction.summary()
    expected = [*np.repeat(names, [120, 80, 40]), None]
    assert prediction.label_names.tolist() == result.label_names.tolist() == expected
    assert result.rename([None, "", None]).names == automatic


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
def test_labels_gain_a_last_column_only_once_there_is_a_name(ending, tmp_path):
    read = {
        "csv": pd.read_csv,
        "jsonl": lambda path: pd.read_json(path, lines=True),
        "parquet": pd.read_parquet,
        "xlsx": pd.read_excel,
    }[ending]
    table, path = corners(), tmp_path / f"labels.{ending}"
    result = klump.fit(table, 3)
    result.predict(table, labels=path)
    assert list(read(path)) == ["cluster", "distance", "outlier"]
    result.rename(['Say "no", twice', "=1+1", "北京"]).predict(table, labels=path)
    assert list(read(path)) == ["cluster", "distance", "outlier", "cluster_name"]
    names = read(path)["cluster_name"]
    formula = "'=1+1" if ending == "csv" else "=1+1"
    assert names[[0, 120, 200]].tolist() == ['Say "no", twice', formula, "北京"]
    assert pd.isna(names[240])


def test_the_command_renames_in_place_and_changes_no_label(tmp_path):
    data, model = tmp_path / "rows.csv", tmp_path / "m.klump"
    corners().dropna().to_csv(data, index=False)
    command("fit", data, "-k3", "--model", model)
    before = command("predict", model, data).stdout.splitlines()
    assert command("rename", model, "1=a=b", "0=At risk").stdout.startswith("0\tAt risk\n1\ta=b\n")
    after = command("predict", model, data).stdout.splitlines()
    assert after[:2] == [before[0] + ",cluster_name", before[1] + ",At risk"]
    assert json.loads(command("predict", model, data, "--json").stdout)["names"][1] == "a=b"

    saved = model.read_bytes()
    for name, status in ("3=Other", 1), ("2=At risk", 1), ("At risk", 2):
        with pytest.raises(subprocess.CalledProcessError) as failure:
            command("rename", model, name)
        assert failure.value.returncode == status
    assert model.read_bytes() == saved


def test_a_file_of_labels_is_not_clustered_on_its_names(tmp_path):
    path = tmp_path / "labels.csv"
    model = klump.fit(corners(), 3).rename(["a", "b", "c"])
    model.predict(corners(), labels=path, keep="all", margins=True)
    used = [one["column"] for one in klump.fit(path, 3).to_dict()["columns"] if one["used"]]
    assert used == ["MonthlyFee", "body_mass_g"]


def test_names_follow_their_rows_into_a_refit(tmp_path):
    earlier = klump.fit(corners(), 3).rename({0: "Small", 2: "Heavy"})
    later = klump.fit(corners((40, 80, 120), seed=1), like=earlier)
    assert later.label_names[[0, 200]].tolist() == ["Small", "Heavy"]
    assert "monthly fee" in later.names[1]

    large = corners((10_000, 20_000, 30_000)).dropna()
    later = in_passes(large, 3, tmp_path, like=earlier, labels=tmp_path / "labels.csv")
    assert pd.read_csv(tmp_path / "labels.csv")["cluster_name"].tolist() == list(later.label_names)
    assert later.label_names[-1] == "Heavy"


def test_a_name_whose_cluster_is_gone_is_not_passed_to_another():
    earlier = klump.fit(corners(), 3).rename({2: "Heavy"})
    later = klump.fit(corners((120, 80, 0)), like=earlier)
    assert "Heavy" not in later.names
    assert any('"Heavy"' in warning and "not kept" in warning for warning in later.warnings)


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        ({3: "a"}, "no cluster 3"),
        ({-1: "a"}, "not a cluster's number"),
        ({0: 5}, "not a cluster's number"),
        ({0: "a", 1: "a"}, "both be called"),
        ({0: "a\x1b[2J"}, "control characters"),
        (["a", "b"], "3 clusters, but 2 names"),
    ],
)
def test_a_bad_name_is_refused_and_changes_nothing(names, problem):
    result = klump.fit(corners(), 3)
    before = result.names
    with pytest.raises(ValueError, match=problem):
        result.rename(names)
    assert result.names == before


def test_a_pickle_keeps_its_names():
    copy = pickle.loads(pickle.dumps(klump.fit(corners(), 3).rename({0: "Small"})))
    assert copy.names[0] == copy.profile_frame()["name"][0] == "Small"
    with pytest.raises(ValueError, match="rename before pickling"):
        copy.rename({1: "Dear"})


def test_a_model_without_names_can_be_given_some():
    model = klump.load(FIXTURES / "table-format-2.klump")
    assert model.rename({0: "First"}).names[:2] == ["First", "cluster 1"]


@pytest.mark.parametrize("name", ["checkpoint-format-1.state", "gmm-format-2.klump"])
def test_a_file_that_renaming_would_spoil_is_left_alone(name, tmp_path):
    (tmp_path / name).write_bytes((FIXTURES / name).read_bytes())
    with pytest.raises(subprocess.CalledProcessError):
        command("rename", tmp_path / name, "0=a")
    assert (tmp_path / name).read_bytes() == (FIXTURES / name).read_bytes()
