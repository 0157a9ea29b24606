"""Flags, missing codes, stray values, blanks, places and cycles in a table's columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")


def three_groups(n_rows=1000, seed=0):
    random = np.random.default_rng(seed)
    truth = random.integers(3, size=n_rows)
    a, b = truth * 8 + random.normal(size=n_rows), (truth == 1) * 8 + random.normal(size=n_rows)
    return pd.DataFrame({"a": a, "b": b}).round(2), truth, random


def columns(result):
    return {column["column"]: column for column in result.to_dict()["columns"]}


def assert_found(result, truth, least=0.99):
    assert result.best_k == len(set(truth))
    assert adjusted_rand_score(truth, result.labels) >= least


def profile(result, name):
    clusters = result.to_dict()["clusters"]
    return [next(m for m in cluster["profile"] if m["column"] == name) for cluster in clusters]


SPELLINGS = {
    "bool": lambda flag: flag,
    "words": lambda flag: np.where(flag, "yes", "no"),
    "mixed words": lambda flag: np.where(flag, ["Y", "true"] * 500, ["No", "0"] * 500),
    "other words": lambda flag: np.where(flag, "adult", "minor"),
    "one and two": lambda flag: 2 - flag,
    "amounts": lambda flag: flag * 256.0,
    "ticks": lambda flag: np.where(flag, "x", None),
    "ones": lambda flag: np.where(flag, 1, np.nan),
}


@pytest.mark.parametrize("share", [0.04, 0.3, 0.9])
def test_unrelated_flags_hide_no_groups(share):
    table, truth, random = three_groups()
    for name in "fgh":
        table[name] = 1 * (random.random(1000) < share)
    result = klump.fit(table)
    assert_found(result, truth)
    assert [columns(result)[name]["weight"] for name in "abfgh"] == [1, 1, 0, 0, 0]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_flag_gives_the_same_labels(spelling):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(1000, 2)), columns=["a", "b"])
    flags = {
        name: random.random(1000) < share for name, share in zip("fg", [0.1, 0.6], strict=True)
    }
    plain = klump.fit(table.assign(**{name: 1 * flag for name, flag in flags.items()}), 7)
    spelt = klump.fit(table.assign(**{n: SPELLINGS[spelling](f) for n, f in flags.items()}), 7)
    assert np.array_equal(plain.labels, spelt.labels) and all(
        c["used"] for c in columns(spelt).values()
    )


@pytest.mark.parametrize(("fitted", "given"), [("bool", "words"), ("words", "mixed words")])
def test_a_model_takes_other_spellings_of_yes_and_no(fitted, given):
    flag = np.arange(1000) % 3 == 0
    table = pd.DataFrame({"f": 1 * flag})
    for result in klump.fit(table, 2), klump.fit(table.assign(f=SPELLINGS[fitted](flag)), 2):
        for values in 1 * flag, SPELLINGS[given](flag):
            assert np.array_equal(result.predict(table.assign(f=values)), flag)


@pytest.mark.parametrize("dtype", [int, bool])
def test_one_hot_columns_act_as_their_category(dtype):
    table, truth, random = three_groups()
    table["region"] = random.choice(list("nesw"), 1000)
    one_hot = pd.get_dummies(table, dtype=dtype)
    assert_found(klump.fit(one_hot), truth)
    cloud = table.assign(a=random.normal(size=1000), b=random.normal(size=1000))
    as_category, as_flags = klump.fit(cloud, 1), klump.fit(pd.get_dummies(cloud, dtype=dtype), 1)
    assert as_flags.inertia == pytest.approx(as_category.inertia)
    assert klump.fit(pd.get_dummies(cloud, dtype=dtype)).best_k is None


@pytest.mark.parametrize(
    ("name", "k", "flag"),
    [("telco", "auto", "SeniorCitizen"), ("marketing_campaign", 6, "Complain")],
)
def test_no_cluster_of_a_real_table_is_one_rare_flag(shared, name, k, flag):
    table = pd.read_csv(shared / f"data/tables/{name}.csv.gz", sep=None, engine="python")
    result = klump.fit(table, k)
    assert min(result.sizes) > 0.04 * len(table)
    assert np.array_equal(klump.fit(table.astype({flag: bool}), k).labels, result.labels)


@pytest.mark.parametrize("n_rows", [200, 1000, 30_000])
@pytest.mark.parametrize("code", [-999, -9999, 999, 99999.9])
def test_a_code_is_a_missing_value(code, n_rows):
    table, truth, random = three_groups(n_rows)
    is_coded = np.arange(n_rows) % 50 == 7
    result = klump.fit(table.assign(a=table.a.mask(is_coded, code)))
    blank = klump.fit(table.assign(a=table.a.mask(is_coded)))
    assert np.array_equal(result.labels, blank.labels) and result.best_k == 3
    assert adjusted_rand_score(truth[~is_coded], result.labels[~is_coded]) > 0.99
    assert columns(result)["a"]["missing"] == is_coded.sum()
    assert "read as missing" in columns(result)["a"]["reason"]
    assert result.predict({"a": [code], "b": [8]}) == result.predict({"a": [8], "b": [8]})


def test_a_code_on_a_scale_can_be_kept():
    table, _, random = three_groups()
    table["rating"] = np.where(random.random(1000) < 0.1, 99, random.integers(1, 6, 1000))
    assert all(2.5 < m["value"] < 3.5 for m in profile(klump.fit(table), "rating"))
    assert columns(klump.fit(table, literal="rating"))["rating"]["missing"] == 0


def test_zero_spend_and_a_cap_are_real():
    table, truth, random = three_groups()
    table["spend"] = np.where(truth == 0, 0, random.normal(900, 50, 1000))
    table["limit"] = random.uniform(0, 12_000, 1000).clip(max=9999)
    result = klump.fit(table)
    assert_found(result, truth)
    assert [columns(result)[name]["missing"] for name in ("spend", "limit")] == [0, 0]


@pytest.mark.parametrize("prices", [[9, 29, 99], [9.99, 19.99, 99.99], [199, 499, 999]])
def test_a_price_of_nines_is_real(prices):
    table, truth, _ = three_groups()
    assert columns(klump.fit(table.assign(price=np.take(prices, truth))))["price"]["missing"] == 0


@pytest.mark.parametrize("k", ["auto", 4])
@pytest.mark.parametrize(("column", "share"), [("a", 0.003), ("c", 0.008)])
def test_a_small_remote_group_is_a_cluster(column, share, k):
    table, truth, random = three_groups(30_000)
    table["c"] = random.normal(size=len(table))
    is_remote = (random.random(len(table)) < 3 * share) & (truth == 0)
    table.loc[is_remote, column] += 80
    result = klump.fit(table, k)
    assert result.sizes[3:] == [is_remote.sum()] and set(result.labels[is_remote]) == {3}


def test_the_sensor_log_is_read_as_if_its_code_were_named(shared):
    path = shared / "data/tables/airquality.csv.gz"
    result = klump.fit(path)
    assert np.array_equal(result.labels, klump.fit(path, na=-200).labels)
    assert all(0 < measure["value"] < 12 for measure in profile(result, "CO(GT)"))


@pytest.mark.parametrize("n_rows", [60, 1000, 20_000])
@pytest.mark.parametrize("strays", [[-999], [1e12], [-4e4, 7e5], [500, 600, 700]])
def test_a_stray_value_is_an_outlier_without_a_say_in_the_scale(strays, n_rows):
    table, truth, _ = three_groups(n_rows)
    clean, n = klump.fit(table), len(strays)
    table.loc[: n - 1, "a"] = strays
    result = klump.fit(table)
    assert result.best_k == 3 and result.outliers[:n].all()
    assert adjusted_rand_score(clean.labels[n:], result.labels[n:]) == 1
    centers = sorted(measure["value"] for measure in profile(result, "a"))
    assert centers == pytest.approx([0, 8, 16], abs=0.7) and "a: high" in result.summary()
    assert np.median(result.distances) == pytest.approx(np.median(clean.distances), rel=0.15)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rounding_errors_are_constant(dtype):
    table, truth, random = three_groups()
    a, b = table.a.astype(dtype), table.b.astype(dtype)
    table["one"] = 1 + 4e-16 * random.integers(-1, 2, 1000)
    table["zero"] = ((a + b) - a - b).astype(float)
    table["farads"] = (table.a + random.normal(size=1000)) * 1e-15
    result = klump.fit(table)
    assert_found(result, truth)
    roles = [columns(result)[name]["role"] for name in ("one", "zero", "farads")]
    assert roles == ["constant", "constant", "numeric"]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("noise", [0, 0.04])
def test_ticked_boxes_are_flags(noise, named):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=600)
    ticks = (np.arange(6) // 2 == truth[:, None]) ^ (random.random((600, 6)) < noise)
    table = pd.DataFrame({f"q{at}": np.where(ticks[:, at], f"Film {at}", None) for at in range(6)})
    result = klump.fit(
        table.assign(age=random.normal(40, 9, 600)), category=list(table) if named else None
    )
    assert_found(result, truth, 0.9)
    assert all(columns(result)[name]["used"] for name in table)
    assert np.array_equal(result.predict(table.assign(age=40)), result.labels)


@pytest.mark.parametrize("option", ["category", "columns"])
def test_a_column_that_was_asked_for_in_vain_gets_a_warning(option):
    table = three_groups()[0].assign(land="FI")
    names = ["land"] if option == "category" else ["a", "land"]
    assert (
        '"land": it was asked for, but cannot be used'
        in klump.fit(table, **{option: names}).warnings[0]
    )


def test_the_survey_keeps_its_tick_boxes(shared):
    result = klump.fit(shared / "data/tables/starwars.csv.gz")
    assert all(column["used"] for column in result.to_dict()["columns"][3:9])
    assert result.best_k in (2, 3)


@pytest.mark.parametrize("n_rows", [200, 3000])
@pytest.mark.parametrize("other", ["age", "has_car"])
def test_blanks_that_come_together_are_an_answer(other, n_rows):
    random = np.random.default_rng(0)
    truth = random.permutation(np.arange(n_rows) % 4).clip(max=2)
    table = pd.DataFrame(
        random.normal(truth[:, None] * 6 + 10, 1, (n_rows, 2)), columns=["comfort", "price"]
    )
    table[truth == 2] = np.nan
    table[other] = (
        random.normal(40, 9, n_rows) if other == "age" else np.where(truth == 2, "no", "yes")
    )
    result = klump.fit(table)
    assert_found(result, truth)
    assert "price: blank 100%" in result.summary()
    assert np.array_equal(result.predict(table), result.labels)


def test_blanks_that_go_with_a_group_divide_it():
    table, truth, random = three_groups()
    is_blank = (truth == 0) & (random.random(1000) < 0.6)
    for name in "comfort", "price":
        table[name] = np.where(is_blank, np.nan, random.normal(size=1000))
    assert columns(klump.fit(table))["comfort"]["used"]
    result = klump.fit(table, 4)
    assert "comfort: blank 100%" in result.summary()
    assert adjusted_rand_score(np.where(is_blank, 3, truth), result.labels) > 0.95


def test_blanks_at_random_are_no_answer():
    table, _, random = three_groups()
    table["c"] = table.a + table.b + random.normal(size=1000)
    result = klump.fit(table.mask(random.random(table.shape) < 0.15))
    assert result.best_k == 3 and "answer" not in result.summary()


TOWNS = {
    "on one parallel": [(60, 10 + 0.665 * at) for at in range(4)],
    "on the date line": [(-17, 180), (-17, 178), (-19, -178)],
    "Spain and Turkey": [(40.4, -3.7), (41.4, 2.2), (41.0, 29.0), (39.9, 32.9)],
    "at the pole": [(90, 0), (88, 90), (88, -90)],
}


@pytest.mark.parametrize("names", [("lat", "lon"), ("Pickup Latitude", "Pickup Longitude")])
@pytest.mark.parametrize("where", TOWNS)
def test_latitude_and_longitude_are_one_place(where, names):
    random, towns = np.random.default_rng(0), np.radians(TOWNS[where])
    truth = random.integers(len(towns), size=800)
    north, east = towns[truth].T
    points = 6371 * np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    points += random.normal(0, 3, points.shape)
    x, y, z = (points / np.linalg.norm(points, axis=1, keepdims=True)).T
    table = pd.DataFrame(np.degrees(np.c_[np.arcsin(z), np.arctan2(y, x)]), columns=names)
    result = klump.fit(table)
    assert_found(result, truth)
    assert np.mean(result.distances**2) == pytest.approx(2 * 3**2, rel=0.15)
    assert all(cluster["typical"]["values"] == [] for cluster in result.to_dict()["clusters"])
    assert "in km" in result.summary() and "logged" not in result.summary()
    assert_found(klump.fit(table.assign(spend=random.normal(50, 9, 800))), truth)
    if where == "on the date line":
        assert abs(profile(result, names[1])[result.labels[truth == 0][0]]["value"]) > 179.9
    assert "in km" not in klump.fit(table, 2, literal=names[0]).summary()


@pytest.mark.parametrize("spelling", ["hours", "whole hours", "clock", "twelve-hour clock"])
def test_a_cycle_is_not_cut_at_midnight(spelling):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=900)
    hours = random.normal(np.array([23.8, 8, 15])[truth], 0.8) % 24
    times = pd.Series(pd.to_datetime(hours, unit="h"))
    values, options = {
        "hours": (hours, {"cyclic": {"when": 24}}),
        "whole hours": (hours.astype(int), {"cyclic": "when=24"}),
        "clock": (times.dt.strftime("%H:%M"), {}),
        "twelve-hour clock": (times.dt.strftime("%I:%M %p"), {}),
    }[spelling]
    table = pd.DataFrame({"when": values, "spend": random.normal(50, 9, 900)})
    result = klump.fit(table, **options)
    assert_found(result, truth)
    assert 23 < profile(result, "when")[result.labels[truth == 0][0]]["value"] < 24
    assert np.array_equal(result.predict(table), result.labels)


@pytest.mark.parametrize("n_rows", [500, 6000])
@pytest.mark.parametrize("period", [7, 12, 24])
def test_the_steps_of_an_unrelated_cycle_are_no_groups(period, n_rows):
    table, truth, random = three_groups(n_rows)
    table["when"] = random.integers(period, size=n_rows)
    assert_found(klump.fit(table, cyclic={"when": period}), truth)
    cloud = table.assign(a=random.normal(size=n_rows), b=random.normal(size=n_rows))
    for rows in cloud, cloud[["when"]]:
        assert klump.fit(rows, cyclic={"when": period}).best_k is None


def test_an_even_cycle_has_no_clusters_and_needs_numbers():
    for seed in range(12):
        hours = np.random.default_rng(seed).uniform(0, 24, 300 * (1 + seed))
        assert klump.fit({"hour": hours}, cyclic="hour=24").best_k is None
    table = pd.DataFrame(
        {"hour": np.random.default_rng(0).uniform(0, 24, 3000), "day": ["a", "b"] * 1500}
    )
    assert klump.fit(table, cyclic="hour=24").best_k is None
    with pytest.raises(ValueError, match="needs a positive period"):
        klump.fit(table, cyclic="hour")
    with pytest.raises(ValueError, match='"day": `cyclic` needs numbers'):
        klump.fit(table, cyclic="day=7")


@pytest.mark.parametrize("memory", [None, "8M"])
def test_many_levels_take_few_dimensions_and_none_is_unseen(memory, tmp_path):
    table, truth, random = three_groups(100_000)
    table["sku"] = [f"s{level}" for level in random.integers(300, size=len(table)) + 300 * truth]
    table.to_csv(tmp_path / "orders.csv", index=False)
    result = klump.fit(tmp_path / "orders.csv", 3, category="sku", weight={"sku": 1}, memory=memory)
    assert (result.to_dict()["n_sampled"] is None) == (memory is None)
    assert result.warnings == [] and "900 values" in columns(result)["sku"]["reason"]
    assert result.centers.shape == (3, 66) and adjusted_rand_score(truth, result.labels) > 0.99


def test_hashed_levels_stay_apart():
    levels = np.repeat([f"s{level}" for level in range(200)], 3)
    result = klump.fit({"sku": levels}, 200, category="sku")
    assert adjusted_rand_score(levels, result.labels) == 1
    squares = result.transform({"sku": levels}) ** 2
    assert np.median(squares) == pytest.approx(2) and np.sort(squares)[:, 1].min() > 0.8


def test_a_level_of_one_row_is_not_saved(tmp_path):
    table = three_groups(60)[0].assign(
        diagnosis=["Kuru", *["flu", "none", "cold"] * 19, "flu", "flu"]
    )
    klump.fit(table, 3).save(tmp_path / "staff.klump")
    saved = (tmp_path / "staff.klump").read_bytes()
    assert b"cold" in saved and b"Kuru" not in saved


def test_a_preparation_of_format_2_still_opens():
    model = klump.load(Path(__file__).with_name("fixtures") / "table-format-2.klump")
    rows = {
        "spend": [50, 400, 3000, -999, 1e12],
        "lat": [60, 61, 62, 60, 62],
        "lon": [179.9, -179, 178, -179.9, 178],
        "time": ["23:50", "08:00", "16:00", "00:10", "16:00"],
        "member": ["no", "no", "yes", "no", "yes"],
        "app": ["x", None, None, "x", None],
        "sku": ["s1", "s31", "s61", "s2", "s62"],
        "comfort": [None, 3, 3, None, 3],
        "price": [None, 20, 20, None, 20],
    }
    prediction = model.assign(rows)
    assert list(prediction.labels) == [0, 1, 2, 0, 2] and prediction.warnings == []
    assert list(prediction.outliers) == [False, False, False, False, True]
    assert prediction.distances == pytest.approx([0.714, 0.692, 0.725, 0.693, 0.808], abs=1e-3)


NEAR_ZERO = {
    "even": lambda truth, random: 100 * truth + random.random(len(truth)),
    "folded": lambda truth, random: abs(random.normal(100 * truth, 5)),
    "clipped": lambda truth, random: random.normal(100 * truth, 3).clip(0),
    "idle": lambda truth, random: abs(random.normal(100 * truth, np.where(truth, 10, 0.01))),
    "counts": lambda truth, random: random.poisson(1 + 50 * truth),
}


@pytest.mark.parametrize("kind", NEAR_ZERO)
@pytest.mark.parametrize(
    ("shares", "n_rows"), [([1 / 3] * 3, 90), ([1 / 3] * 3, 1500), ([0.9, 0.05, 0.05], 1500)]
)
def test_a_group_near_zero_is_not_spread_by_a_logarithm(kind, shares, n_rows):
    random = np.random.default_rng(1)
    truth = random.choice(3, n_rows, p=shares)
    table = {"x": NEAR_ZERO[kind](truth, random)}
    assert adjusted_rand_score(truth, klump.fit(table, k=3).labels) > 0.95
    assert_found(klump.fit(table), truth, 0.95)


def test_a_logarithm_that_shows_more_groups_is_taken():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=1000)
    spend = random.lognormal(np.log([1, 10, 1000, 2000])[truth], 0.08)
    assert adjusted_rand_score(truth, klump.fit({"spend": spend}, k=4).labels) > 0.99


@pytest.mark.parametrize("n_rows", [100, 1000])
def test_skewed_amounts_without_groups_are_logged(n_rows):
    random = np.random.default_rng(0)
    table = {
        "wide": random.lognormal(3, 2, n_rows),
        "capped": random.lognormal(0, 1.5, n_rows).clip(max=12),
        "often_zero": random.lognormal(3, 1, n_rows) * (random.random(n_rows) < 0.5),
        "visits": random.geometric(0.1, n_rows) - 1,
    }
    reasons = [column["reason"] for column in columns(klump.fit(table, k=2)).values()]
    assert all("logged" in reason for reason in reasons), reasons
