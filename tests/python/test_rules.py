"""Rules say in a table's own units what they do, and how well."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from explained import command, in_passes
from sklearn.tree import DecisionTreeClassifier
from written_rules import labels_by, rows_of

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")


def shoppers(n_rows=600, seed=0):
    random = np.random.default_rng(seed)
    group = random.integers(4, size=n_rows)
    frame = pd.DataFrame(
        {
            "spend": random.lognormal(5 + group, 0.6).round(2),
            "visits": random.poisson(3 + 4 * (group % 2)).astype(float),
            "plan": np.array([*"ABCDEF"])[(2 * group + random.integers(3, size=n_rows)) % 6],
            "joined": pd.to_datetime(18_000 + random.normal(group * 200, 150).round(), unit="D"),
        }
    )
    return frame.mask(random.random(frame.shape) < 0.05)


def assert_true_to_their_text(result, frame):
    assert np.mean(labels_by(result.rules, frame) == result.labels) == result.rules_accuracy
    for rule in result.rules:
        is_right = result.labels[rows_of(rule, frame)] == rule["cluster"]
        assert (rule["n_rows"], rule["precision"]) == (len(is_right), is_right.mean()), rule


@pytest.mark.parametrize("method", ["auto", "kmeans", "gmm", "agglomerative"])
@pytest.mark.parametrize("seed", range(3))
def test_the_figures_are_those_of_the_text(method, seed):
    frame = shoppers(seed=seed)
    result = klump.fit(frame, 4 + seed, method=method, columns=list(frame))
    assert_true_to_their_text(result, frame)
    assert result.rules_accuracy > 0.7 and len(result.rules) <= 4 * result.n_clusters


def test_a_file_in_passes_is_counted_in_full(tmp_path):
    frame = shoppers(40_000)
    result = in_passes(frame, 4, tmp_path, columns=list(frame), method="kmeans")
    assert_true_to_their_text(result, frame)
    result.save(tmp_path / "m.klump")
    assert klump.load(tmp_path / "m.klump").rules == result.rules == result.to_dict()["rules"]


def test_on_telco_they_are_as_right_as_a_tree_of_their_size(shared):
    frame = pd.read_csv(shared / "data/tables/telco.csv.gz", na_values=" ")
    result = klump.fit(frame, 5, ignore="Churn")
    assert_true_to_their_text(result, frame)
    X = pd.get_dummies(frame.drop(columns=["customerID", "Churn"]))
    tree = DecisionTreeClassifier(max_leaf_nodes=len(result.rules), random_state=0)
    assert result.rules_accuracy > tree.fit(X, result.labels).score(X, result.labels) - 0.01


def test_thresholds_are_round_and_keep_their_unit():
    amounts = np.random.default_rng(0).uniform([[100], [1300]], [[700], [1900]], (2, 50)).ravel()
    result = klump.fit({"spend": [f"${amount:,.2f}" for amount in amounts]}, 2)
    assert {rule["text"] for rule in result.rules} == {"spend < $1,000", "spend ≥ $1,000"}
    assert result.rules_accuracy == 1


def test_a_small_cluster_has_a_rule():
    x = np.random.default_rng(0).normal(np.repeat([0, 30, 90], [15_000, 15_000, 40]))
    result = klump.fit({"x": x}, 3, scale="none", method="kmeans")
    assert [rule["n_rows"] for rule in result.rules] == [15_000, 15_000, 40]


def test_the_telling_column_is_found_among_many():
    values = np.random.default_rng(0).normal(size=(200, 120))
    values[:100, 110] += 100
    result = klump.fit(pd.DataFrame(values).add_prefix("x"), 2, scale="none", method="kmeans")
    assert [rule["text"].split()[0] for rule in result.rules] == ["x110", "x110"]


def test_noise_is_described_last():
    random = np.random.default_rng(0)
    points = np.r_[random.normal(0, 0.1, (200, 2)), random.uniform(5, 90, (30, 2))]
    frame = pd.DataFrame(points, columns=["a", "b"])
    result = klump.fit(frame, method="dbscan", eps=0.5, min_samples=5, scale="none")
    assert [(rule["cluster"], rule["n_rows"]) for rule in result.rules] == [(0, 200), (-1, 30)]


def test_no_rule_names_a_person_unless_asked():
    frame = pd.DataFrame({"surname": ["Okafor", "Tanaka"] * 30, "x": np.arange(60.0) % 7})
    options = {"columns": list(frame), "weight": {"surname": 100}, "method": "kmeans"}
    assert "surname" not in json.dumps(klump.fit(frame, 2, **options).rules)
    assert "Okafor" in json.dumps(klump.fit(frame, 2, show="surname", **options).rules)


def test_no_rule_rests_on_a_few_rows():
    result = klump.fit({"x": [*range(40), 900.0, 901.0]}, 2, scale="none", method="kmeans")
    assert [(rule["text"], rule["n_rows"]) for rule in result.rules] == [("always", 42)]


def test_they_are_kept_and_do_not_depend_on_threads():
    result = klump.fit(shoppers(), 4, threads=1)
    assert klump.fit(shoppers(), 4, threads=2).rules == result.rules != []
    assert pickle.loads(pickle.dumps(result)).rules == result.rules


def test_the_command_prints_them_on_request(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("kind,x\n" + "red\x1b[2J,1\nblue,2\n" * 20)
    assert "rules" not in command("fit", path, "-k", 2).stdout
    printed = command("fit", path, "-k", 2, "--columns", "kind", "--rules").stdout
    assert "2 rules, right for 100% of all rows" in printed
    assert r'kind is "red\u{1b}[2J"' in printed


def test_text_and_vectors_have_none(tmp_path):
    result = klump.fit(np.random.default_rng(0).normal(size=(30, 3)), 2)
    assert (result.rules, result.rules_accuracy) == ([], None)
    (tmp_path / "t.txt").write_text("green tea leaves\nred wine grapes\n" * 5)
    assert "There are no rules" in command("fit", tmp_path / "t.txt", "-k", 2, "--rules").stdout
