"""An exported query gives klump's own labels in real databases. test_spark_sql.py adds Spark."""

import numpy as np
import pandas as pd
import pytest
from customers import HEADER, customers
from databases import DuckDB, SQLite, postgresql
from written_rules import labels_by

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

SPEND, PLAN = 'Spend "net" (US$)', "it's; DROP TABLE t --"
PLANS = ["O'Brien's", 'the "best"', "back\\slash\\", "'); DROP TABLE t; --", "${env:HOME} 50%_"]
TOWNS = ["Zürich", "İzmir", "北京", "Αθήνα", "St. Louis", "NA", "2", "007"]


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request):
    if request.param == "postgresql":
        with postgresql() as server:
            yield server
    else:
        yield {"sqlite": SQLite, "duckdb": DuckDB}[request.param]()


def labels_in(database, model, frame, table="t", **options):
    found = database.run(model.to_sql(database.dialect, table, **options), table, frame)
    assert list(found.columns) == [*frame.columns, options.get("column", "cluster")]
    return found.iloc[:, -1].to_numpy(float, na_value=np.nan)


def check(database, frame, k, new=None, table="t", **options):
    """Fits on `frame`, and labels it and any `new` rows. Returns the fit."""
    options = {"method": "kmeans", "columns": list(frame.columns)} | options
    result = klump.fit(frame, k, **options)
    rows = frame if new is None else pd.concat([frame, new], ignore_index=True)
    expected = [*result.labels, *result.predict(rows)[len(frame) :]]
    np.testing.assert_array_equal(labels_in(database, result, rows, table), expected)
    return result


def with_gaps(frame, random, share=0.08):
    return frame.mask(random.random(frame.shape) < share)


def odd_table(seed, n_rows=400):
    """The groups overlap, so that a small error in any column moves some row."""
    random = np.random.default_rng(seed)
    group = random.integers(3, size=n_rows)
    spend = random.lognormal(4 + group, 1.2)
    spend[:2] *= 1e7
    frame = pd.DataFrame(
        {
            SPEND: [f"${amount:,.2f}" for amount in spend],
            PLAN: np.array(PLANS)[(group + random.integers(3, size=n_rows)) % 5],
            "select": random.lognormal(group, 1.5),
            "a.b `c` ${d}\\": random.normal(group),
            "城市": random.choice(TOWNS, n_rows),
            "v0": np.where(random.random(n_rows) < 0.05, -999.0, random.integers(18, 80, n_rows)),
            "klump_row": random.choice(["yes", "no"], n_rows),
        }
    )
    return with_gaps(frame, random)


@pytest.mark.parametrize("is_typed", [True, False], ids=["typed", "text"])
def test_telco(database, shared, is_typed):
    path = shared / "data/tables/telco.csv.gz"
    result = klump.fit(path, 5, ignore="Churn")
    frame = pd.read_csv(path, dtype=None if is_typed else str, keep_default_na=False)
    if is_typed:
        frame["TotalCharges"] = pd.to_numeric(frame["TotalCharges"], errors="coerce")
    np.testing.assert_array_equal(labels_in(database, result, frame), result.labels)


def test_gaps_skewed_amounts_quotes_and_odd_names(database):
    new = odd_table(1)
    spellings = {
        SPEND: ["($1,200.50)", "$ 12", "n/a", "?", "", "12 apples", "-$3", "45.10-", "1e3"],
        PLAN: ["o'brien's ", 'THE  "BEST".', "unseen", "NULL", " ", "#REF!"],
        "城市": ["ZÜRICH", "Zu\u0308rich", "İZMİR", "ΑΘΉΝΑ", "st.\u00a0louis", "2.0", "7", "02"],
        "klump_row": ["Y", "TRUE", "0", "maybe"],
    }
    for name, cells in spellings.items():
        new.loc[:199, name] = np.resize(cells, 200)
    new.iloc[-1] = None
    result = check(database, odd_table(0), 7, new, table="my 'odd' \"table\"")
    reasons = " ".join(column["reason"] for column in result.to_dict()["columns"])
    assert "log" in reasons and "-999" in reasons


def test_a_messy_export_with_learnt_weights(database):
    frame, new = (pd.DataFrame(customers(500, seed)[0], columns=HEADER) for seed in (0, 1))
    check(database, frame, 6, new, columns=None)


def test_written_numbers(database):
    random = np.random.default_rng(0)
    amounts, shares = random.uniform(0, 3000, (2, 300)), random.integers(5, 95, (3, 300))
    comma = str.maketrans(",.", ".,")
    frame = {
        "euros": [f"{x:,.{2 * (at % 2)}f} €".translate(comma) for at, x in enumerate(amounts[0])],
        "mass": [f"{x:.1f} kg" for x in amounts[1]],
        "mostly signed": [f"{x}%" if at % 4 else f"{x / 100}" for at, x in enumerate(shares[0])],
        "mostly shares": [f"{x / 100}" if at % 4 else f"{x}%" for at, x in enumerate(shares[1])],
        "mostly bare": [f"{x}" if at % 4 else f"{x}%" for at, x in enumerate(shares[2])],
    }
    frame = with_gaps(pd.DataFrame(frame), random).fillna({"mass": "lost"})
    check(database, frame, 8, na="lost")


def dated(n_rows=300):
    random = np.random.default_rng(0)
    times = [pd.to_datetime(random.integers(0, 2e9, n_rows), unit="s") for _ in range(3)]
    # Within a few days, so that the time and its zone matter.
    close = pd.to_datetime(random.integers(17e8, 17e8 + 3e5, n_rows), unit="s")
    zones = random.choice(["Z", "+05:30", "-08:00"], n_rows)
    frame = {
        "stamp": times[0],
        "day first": times[1].strftime("%d/%m/%Y"),
        "zoned": close.strftime("%Y-%m-%dT%H:%M:%S") + zones,
        "clock": times[2].strftime("%I:%M %p"),
    }
    return with_gaps(pd.DataFrame(frame), random)


def test_dates_and_times(database):
    check(database, dated(), 9)


def test_a_date_in_words_has_no_label(database):
    result, rows = klump.fit(dated(), 4, method="kmeans", columns=list(dated())), dated()[:3]
    rows.loc[1, "day first"] = "3 May 2021"
    expected = [result.labels[0], np.nan, result.labels[2]]
    np.testing.assert_array_equal(labels_in(database, result, rows), expected)


def test_places_cycles_flags_and_many_levels(database):
    random = np.random.default_rng(0)
    frame = {
        "lat": random.uniform(-60, 60, 600),
        "lon": random.uniform(-180, 180, 600),
        "month": random.integers(1, 13, 600).astype(float),
        "shop": [f"shop {at}" for at in random.zipf(1.1, 600) % 120],
    }
    frame = with_gaps(pd.DataFrame(frame), random).assign(member=random.random(600) < 0.3)
    check(database, frame, 6, cyclic={"month": 12}, category="shop")


def test_blanks_that_are_an_answer(database):
    random = np.random.default_rng(0)
    has_car = random.random(400) < 0.6
    frame = pd.DataFrame(
        {
            "age": random.normal(45, 12, 400),
            "mileage": np.where(has_car, random.normal(9000, 2000, 400), np.nan),
            "fuel": np.where(has_car, random.choice(["petrol", "diesel"], 400), None),
        }
    )
    frame.iloc[0] = None
    result = check(database, frame, 5)
    assert result.labels[0] == -1 and result.centers.shape[1] > 4


def test_directions(database):
    check(database, odd_table(0), 5, odd_table(1), method="spherical")


def test_an_estimator_on_named_columns(database):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 40))).add_prefix("x")
    model = klump.KMeans(20, random_state=0).fit(frame)
    np.testing.assert_array_equal(
        labels_in(database, model, frame, column="my group"), model.labels_
    )


@pytest.mark.parametrize("make", [lambda: odd_table(0), dated], ids=["odd", "dated"])
def test_rules_are_as_right_as_they_say(database, make):
    frame = make()
    result = klump.fit(frame, 4, method="gmm", columns=list(frame.columns))
    found = labels_in(database, result, frame, rules=True)
    assert np.mean(found == result.labels) == pytest.approx(result.rules_accuracy)
    sizes = pd.DataFrame(result.rules).groupby("cluster")["n_rows"].sum()
    assert pd.Series(found).value_counts().to_dict() == sizes.to_dict() and len(sizes) > 2


def test_rules_do_what_their_text_says(database, shared):
    frame = pd.read_csv(shared / "data/tables/telco.csv.gz", na_values=" ")
    result = klump.fit(frame, 5, ignore="Churn")
    found = labels_in(database, result, frame, rules=True)
    np.testing.assert_array_equal(found, labels_by(result.rules, frame))


def test_the_query_can_be_filtered_and_grouped(database):
    frame = odd_table(0)
    result = klump.fit(frame, 3, method="kmeans", columns=list(frame.columns))
    inner = result.to_sql(database.dialect, "t")
    query = f"SELECT count(*) FROM ({inner}) AS labelled WHERE cluster = 1 GROUP BY cluster"
    assert database.run(query, "t", frame).iloc[0, 0] == result.sizes[1]
