"""Columns that are kept out of the clustering have the figures that pandas gives."""

import numpy as np
import pandas as pd
import pytest
from explained import command, in_passes, told_by

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

PROFILED = ["churn", "revenue", "channel", "joined"]


def shop(n_rows=900):
    random = np.random.default_rng(0)
    segment = random.integers(3, size=n_rows)
    days = pd.to_timedelta(random.integers(300, size=n_rows) + 200 * segment, "D")
    table = pd.DataFrame(
        {
            "x": (random.normal(size=n_rows) + 10 * segment).round(3),
            "y": (random.normal(size=n_rows) + 10 * (segment == 1)).round(3),
            "churn": np.where(random.random(n_rows) < 0.03 + 0.2 * segment, "Yes", "No"),
            "revenue": random.lognormal(3 + segment).round(2),
            "channel": random.choice([f"door {at}" for at in range(12)], n_rows),
            "joined": (pd.Timestamp("2020-01-01") + days).strftime("%Y-%m-%d"),
        }
    )
    for column in PROFILED:
        table[column] = table[column].mask(random.random(n_rows) < 0.1)
    return table


def groups_of(result, table):
    """The figures of each cluster and of all rows, each with those rows."""
    facts = result.to_dict()
    clusters = [
        (one["profiled"], table[result.labels == one["number"]]) for one in facts["clusters"]
    ]
    return [*clusters, (facts["profiled"], table)]


@pytest.mark.parametrize("route", ["memory", "passes"])
def test_figures_are_those_of_all_rows(route, tmp_path):
    table = shop(900 if route == "memory" else 40_000)
    options = {"profile": PROFILED, "method": "kmeans"}
    is_whole = route == "memory"
    result = (
        klump.fit(table, 3, **options) if is_whole else in_passes(table, 3, tmp_path, **options)
    )
    for (churn, revenue, channel, joined), rows in groups_of(result, table):
        assert (churn["kind"], churn["level"]) == ("flag", "Yes")
        assert churn["n_rows"] == rows["churn"].count()
        assert churn["rate"] == pytest.approx((rows["churn"].dropna() == "Yes").mean())
        assert revenue["mean"] == pytest.approx(rows["revenue"].mean())
        assert revenue["total"] == pytest.approx(rows["revenue"].sum())
        assert revenue["median"] == pytest.approx(
            rows["revenue"].median(), 1e-9 if is_whole else 0.2
        )
        shares = rows["channel"].value_counts(normalize=True).to_dict()
        assert dict(channel["shares"]) == pytest.approx(shares)
        days = (pd.to_datetime(rows["joined"]) - pd.Timestamp(0)).dt.days
        assert joined["mean"] == pytest.approx(days.mean())


def test_they_take_no_part_in_the_fit_or_the_model():
    table = shop()
    result = klump.fit(table, 3, profile=PROFILED)
    assert result.labels.tolist() == klump.fit(table[["x", "y"]], 3).labels.tolist()
    assert [one["role"] for one in result.to_dict()["columns"][2:]] == ["profile"] * 4
    assert result.predict(table[["x", "y"]]).tolist() == result.labels.tolist()


@pytest.mark.parametrize("route", ["memory", "passes"])
def test_rows_count_by_their_weight(route, tmp_path):
    table = shop(40_000 if route == "passes" else 900).drop(columns=["channel", "joined"])
    table["n"] = np.arange(len(table)) % 4
    options = {"profile": "churn,revenue", "weight": "n", "method": "kmeans"}
    is_whole = route == "memory"
    result = (
        klump.fit(table, 3, **options) if is_whole else in_passes(table, 3, tmp_path, **options)
    )
    for (churn, revenue), rows in groups_of(result, table):
        repeated = rows.loc[rows.index.repeat(rows["n"])]
        assert churn["rate"] == pytest.approx((repeated["churn"].dropna() == "Yes").mean())
        assert revenue["total"] == pytest.approx(repeated["revenue"].sum())


def test_noise_has_figures_too():
    table = shop()[["x", "y", "revenue"]]
    result = klump.fit(table, method="dbscan", eps=0.05, profile="revenue")
    total = result.to_dict()["noise"]["profiled"][0]["total"]
    assert total == pytest.approx(table["revenue"][result.noise].sum())


@pytest.mark.parametrize(
    ("values", "options", "shown"),
    [
        ([1, 0, 0, 0], {}, "25%"),
        ([True, False, False, False], {}, "true 25%"),
        (["x", None, "x", None], {}, "x 50%"),
        (["$1,000", "$3,000", "$8,000", None], {}, "mean $4,000, median $3,000, total $12,000"),
        ([7, 7, 7, 9], {"category": "z"}, "7 75%, (other) 25%"),
        (["F", "M", "M", "F"], {}, "F 50%, M 50%"),
        (["No", "No", "No", "No"], {}, "No 100%"),
        ([0, 0, 0, 0], {}, "0%"),
        ([None, None, None, None], {}, ""),
    ],
)
def test_each_kind_is_shown_in_its_own_way(values, options, shown):
    result = klump.fit({"x": [0.0, 0.5, 9.0, 9.5], "z": values}, 2, profile="z", **options)
    assert result.to_dict()["profiled"][0]["shown"] == shown


def test_the_known_classes_can_be_profiled():
    result = klump.fit(shop()[["x", "y", "churn"]], 3, truth="churn", profile="churn")
    assert result.scores and result.to_dict()["profiled"][0]["kind"] == "flag"


def test_a_described_flag_gets_a_rate_and_heads_no_cluster(tmp_path):
    table = shop()[["x", "y", "churn"]]
    table.to_csv(tmp_path / "shop.csv", index=False)
    shown = command("fit", tmp_path / "shop.csv", "-k3", "--describe=churn", "--keep-stop-words")
    labels = klump.fit(table, 3, ignore="churn").labels
    highest = (
        (table["churn"].dropna() == "Yes").groupby(labels[table["churn"].notna()]).mean().max()
    )
    assert f"Yes {highest:.0%}" in shown.stdout
    assert klump.fit(table, 3, describe="churn", keep_stop_words=True).topics == [[], [], []]


def test_people_are_listed_only_on_request():
    table = shop()[["x", "y"]].assign(email=[f"user{at % 9}@example.com" for at in range(900)])
    with pytest.raises(ValueError, match="may identify a person.*show"):
        klump.fit(table, 3, profile="email")
    assert "user1@example.com" in klump.fit(table, 3, profile="email", show="email").summary()


def test_no_figure_rests_on_one_row_if_rows_are_hidden():
    table = {"x": [0.0, 0.1, 0.2, 0.3, 50.0], "pay": [10.0, 20.0, 30.0, 60.0, 77_777.0]}
    result = klump.fit(table, 2, profile="pay", rows="none", scale="none")
    assert result.to_dict()["profiled"][0]["shown"] == "mean 30, total 120"
    assert not any(digits in told_by(result) for digits in ("77777", "77,777"))


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        (list(np.ones((4, 2))), "needs single values"),
        (["one", "two", "three", "four"], "no two rows share a value"),
        (["09:15", "10:30", "23:00", "07:45"], "times of day"),
    ],
)
def test_a_column_without_figures_is_refused(values, problem):
    with pytest.raises(ValueError, match=problem):
        klump.fit({"x": [0.0, 0.5, 9.0, 9.5], "z": values}, 2, profile="z")
