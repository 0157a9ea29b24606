"""The figures that describe a cluster are true, and can be compared."""

import numpy as np
import pandas as pd
import pytest
from explained import in_passes, profile_lines

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")


def groups(n_rows, k=3):
    random, group = np.random.default_rng(0), np.arange(n_rows) % k
    return pd.DataFrame({"x": 30 * group + random.normal(size=n_rows)}), group, random


def fit_by_x(table, k, weight=(), **options):
    """The clusters follow x, and every other column is only described."""
    return klump.fit(table, k, columns=list(table), weight=["x=1000", *weight], **options)


def measures(result, column):
    """The column's measure in each cluster, and over all rows."""
    summary = result.to_dict()
    profiles = [cluster["profile"] for cluster in summary["clusters"]] + [summary["overall"]]
    return [next(each for each in profile if each["column"] == column) for profile in profiles]


def members(result):
    return [result.labels == number for number in range(result.n_clusters)] + [result.labels >= 0]


def percent(cell):
    return float(cell.strip("<>%"))


@pytest.mark.parametrize(("n_levels", "k"), [(2, 2), (3, 4), (20, 3), (5, 11)])
def test_a_line_of_the_profile_is_one_level_in_every_cluster(n_levels, k):
    table, group, random = groups(3000, k)
    table["plan"] = [
        f"p{level}" for level in (group + random.integers(3, size=3000) // 2) % n_levels
    ]
    table.loc[::7, "plan"] = [f"p{row % n_levels}" for row in range(429)]
    result = fit_by_x(table, k)
    lines = {name[6:]: cells for name, cells in profile_lines(result).items() if "plan" in name}
    assert len(lines) == min(n_levels, 8)
    assert {measure["level"] for measure in measures(result, "plan")} <= set(lines)
    for level, cells in lines.items():
        shares = [(table.plan[rows] == level).mean() * 100 for rows in members(result)]
        # Each table of eight clusters ends with all rows.
        shares = shares if k <= 8 else [*shares[:8], shares[-1], *shares[8:]]
        assert list(map(percent, cells)) == pytest.approx(shares, abs=1)


def test_the_shares_of_a_category_add_up_on_telco(shared):
    result = klump.fit(shared / "data/tables/telco.csv.gz", 4)
    lines = [cells for name, cells in profile_lines(result).items() if "InternetService:" in name]
    assert np.vectorize(percent)(lines).sum(axis=0) == pytest.approx([100] * 5, abs=2)


@pytest.mark.parametrize("n_rows", [301, 9000, 60_000])
@pytest.mark.parametrize("decimals", [-1, 6])
def test_medians_are_exact(n_rows, decimals):
    table, group, random = groups(n_rows)
    table["spend"] = random.lognormal(3 + group, 1.5).round(decimals)
    table.loc[::11, "spend"] = np.nan
    result = fit_by_x(table, 3)
    found = measures(result, "spend")
    assert {measure["statistic"] for measure in found} == {"median"}
    expected = [table.spend[rows].median() for rows in members(result)]
    assert [measure["value"] for measure in found] == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("n_rows", [90, 9000])
@pytest.mark.parametrize("unit", [1, 0.1])
def test_weights_count_as_repeats_in_every_figure(n_rows, unit):
    table, group, random = groups(n_rows)
    table["spend"] = random.lognormal(3, 2, n_rows)
    table["plan"] = random.choice(["a", "b"], n_rows)
    repeats = random.integers(0, 3, n_rows) * (1 + 3 * group) * (1 + (table.spend > 20))
    result = klump.fit(table.assign(w=repeats * unit), 3, weight=["w", "x=1000"])
    clusters, lines = result.to_dict()["clusters"], profile_lines(result)
    for at, rows in enumerate(members(result)):
        repeated = table[rows].loc[table.index[rows].repeat(repeats[rows])]
        assert measures(result, "spend")[at]["value"] == pytest.approx(repeated.spend.median())
        assert measures(result, "x")[at]["value"] == pytest.approx(repeated.x.mean())
        assert percent(lines["plan: a"][at]) == pytest.approx(
            100 * (repeated.plan == "a").mean(), abs=1
        )
        for cluster in clusters[at : at + 1]:
            assert cluster["share"] == pytest.approx(len(repeated) / repeats.sum())
            assert f"{cluster['share']:.0%}  " in result.summary()
    assert 'weighted by "w"' in result.summary() and "weighted by" in result.report()


def test_shares_are_weighted_in_passes(tmp_path):
    table, group, _ = groups(150_000)
    table["w"] = 1 + 4 * group
    result = in_passes(table, 3, tmp_path, weight="w")
    shares = np.bincount(result.labels, table.w) / table.w.sum()
    assert [cluster["share"] for cluster in result.to_dict()["clusters"]] == pytest.approx(shares)


def owners(n_rows, n_priced=0):
    """Those at the low x have no car, but for `n_priced` of them with a very cheap one."""
    table, group, random = groups(n_rows, 2)
    table["price"] = np.where(group == 1, random.normal(20_000, 900, n_rows), np.nan)
    table["fuel"] = np.where(group == 1, random.choice(["petrol", "diesel"], n_rows), None)
    table.loc[table.index[group == 0][:n_priced], "price"] = 500
    return table


@pytest.mark.parametrize("n_rows", [200, 5000])
def test_a_blank_cluster_is_described_as_blank(n_rows):
    result = fit_by_x(owners(n_rows), 2)
    for column in "price", "fuel":
        assert f"{column}: blank 100% (all rows: 50%)" in result.summary()
        assert sorted(profile_lines(result)[f"{column} blank"]) == ["0%", "100%", "50%"]


def test_a_blank_cluster_is_described_as_blank_in_passes(tmp_path):
    result = in_passes(owners(100_000), 2, tmp_path, weight="x=1000")
    assert "price: blank 100% (all rows: " in result.summary()


def test_a_mean_of_a_few_rows_is_no_headline_and_says_how_few():
    table = owners(200, n_priced=12)
    result = fit_by_x(table, 2, literal="price")
    without = result.labels[0]
    assert "price: blank 88% (all rows: 44%)" in result.summary()
    assert "price: low" not in result.summary()
    price = measures(result, "price")[without]
    assert (price["value"], price["n_rows"], price["blank"]) == (500, 12, pytest.approx(0.88))
    assert profile_lines(result)["price"][without] == "500 of 12 rows"
    typical = result.to_dict()["clusters"][without]["typical"]
    assert np.isnan(table.price[typical["row"]])


def test_a_headline_says_how_many_rows_it_rests_on():
    summary = fit_by_x(owners(200, 70), 2, literal="price").summary()
    assert "price: low, 500 in the 70 rows with a value" in summary


@pytest.mark.parametrize("spelling", [int, float, str, "category"])
def test_zeros_and_ones_are_a_percentage(spelling):
    table, group, _ = groups(400, 2)
    flag = pd.Series((np.arange(400) < 320) & (group == 1)).astype(int)
    result = fit_by_x(table.assign(senior=flag.astype(spelling)), 2)
    assert "senior: high, 80% (all rows: 40%)" in result.summary()
    assert sorted(profile_lines(result)["senior"]) == ["0%", "40%", "80%"]


def test_nearly_all_is_not_all():
    table, group, _ = groups(2000, 2)
    table["plan"] = np.where((group == 1) & (table.index > 1), "pro", "free")
    assert "plan: pro >99%" in fit_by_x(table, 2).summary()


def test_a_cluster_of_most_rows_is_not_called_average():
    random = np.random.default_rng(0)
    result = klump.fit({"x": random.normal(20 * (random.random(2000) < 0.05))}, 2)
    assert "x: low" in result.summary() and "near the average" not in result.summary()
