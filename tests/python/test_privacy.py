"""What summaries, reports and models hold of single rows and of the people in them."""

import re

import numpy as np
import pandas as pd
import pytest
from explained import ROUTES, command, in_passes, told, told_by

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

FIRST = ["Maria", "Jonas", "Priya", "Kwame", "Ingrid", "Tomasz", "Élodie", "Hiroshi"]
LAST = ["Gonzalez", "Lindqvist", "Okafor", "Whitfield", "Brzezinski", "Müller", "Tanaka"]
SSN, EMAIL = r"\d{3}-\d\d-\d{4}", r"\w@corp"
ANYONE = re.compile("|".join([SSN, EMAIL, r"E\d{6}", *FIRST, *LAST]), re.IGNORECASE)
SUBJECTS = ["the parcel is late and the courier lost it", "please refund the invoice to my card"]


def person(row):
    return f"{FIRST[row % 8]} {LAST[row % 7]}"


def staff(n_rows=300):
    random, rows = np.random.default_rng(0), range(n_rows)
    group = np.arange(n_rows) % 3
    return pd.DataFrame(
        {
            "ssn": [f"{100 + row % 800}-{row % 89 + 10}-{1000 + row // 7}" for row in rows],
            "badge": [f"E{100_000 + row}" for row in rows],
            "name": [person(row) for row in rows],
            "email": [f"user{row}@corp.example" for row in rows],
            "salary": (40_000 + 30_000 * group + random.normal(0, 2000, n_rows)).round(),
            "age": (25 + 15 * group + random.normal(0, 2, n_rows)).round(1),
            "diagnosis": np.array(["asthma", "diabetes", "migraine"])[group],
        }
    )


def staff_for(route):
    return staff(40_000 if route == "passes" else 300)


@pytest.mark.parametrize("route", ROUTES)
def test_a_typical_row_is_named_by_its_place_alone(route, tmp_path):
    text = told(route, staff_for(route), 3, tmp_path)
    assert not ANYONE.search(text)
    assert re.search(r"Typical: (line|row) \d", text) and "asthma" in text
    assert "This page holds figures about the clusters, a map of unnamed rows" in text


@pytest.mark.parametrize("route", ROUTES)
def test_columns_are_shown_by_request(route, tmp_path):
    text = told(route, staff_for(route), 3, tmp_path, show="Name,email")
    assert re.search(r"Typical: \w+ \w+, user\d+@corp.example, (line|row)", text)
    assert not re.search(SSN, text) and 'It shows "name", "email" by request' in text


@pytest.mark.parametrize("is_large", [False, True])
def test_shown_cells_are_those_of_the_typical_row(is_large, tmp_path):
    table, show = staff(40_000 if is_large else 50), ["ssn", "email"]
    result = (
        in_passes(table, 3, tmp_path, show=show) if is_large else klump.fit(table, 3, show=show)
    )
    for cluster in result.to_dict()["clusters"]:
        own = table.iloc[cluster["typical"]["row"]]
        assert cluster["typical"]["id"] == own.ssn
        assert cluster["typical"]["shown"] == [["ssn", own.ssn], ["email", own.email]]


def test_bad_wishes_are_refused():
    with pytest.raises(ValueError, match='no column "nmae", which `show` names'):
        klump.fit(staff(), 3, show="nmae")
    with pytest.raises(ValueError, match='rows must be "typical" or "none"'):
        klump.fit(staff(), 3, rows="all")


@pytest.mark.parametrize("method", ["medoids", "meap", "kcenter"])
def test_exemplars_are_named_by_their_place_alone(method):
    text = told_by(klump.fit(staff(90), 3, method=method))
    assert "exemplar: row" in text and not ANYONE.search(text)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("name", [person(row) for row in range(3)]),
        ("Patient Name", FIRST[:3]),
        ("manager", [person(row) for row in range(3)]),
        ("approved_by", [person(row) for row in range(3)]),
        ("login", [f"{name}@corp.example" for name in "abc"]),
        ("reach", ["+44 7911 123456", "(415) 555-0134", "415.555.0199"]),
        ("taxpayer", ["078-05-1120", "219-09-9999", "457-55-5462"]),
        ("employeeID", ["E100001", "E100002", "E100003"]),
        ("ssn", [178051120, 219099999, 457555462]),
        ("home_phone", [4155550134, 4155550199, 2125550101]),
    ],
)
def test_a_used_column_of_people_is_described_only_by_request(column, values):
    table = staff(60)[["salary"]].assign(**{column: values * 20})
    spelled = [f"{value:,}" if isinstance(value, int) else value for value in values]
    text = told_by(klump.fit(table, 3, columns=list(table)))
    assert not any(str(value) in text for value in values + spelled)
    assert f'not described by "{column}"' in text
    text = told_by(klump.fit(table, 3, columns=list(table), show=column))
    assert all(value in text for value in spelled) and "not described" not in text


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("income", ["10000-19999", "20000-29999", "30000-39999"]),
        ("customer", ["retail", "trade", "online"]),
        ("product_name", ["Red Wine", "Green Tea", "Oat Milk"]),
        ("store_id", ["S01", "S02", "S03"]),
        ("has_email", ["yes", "no", "no"]),
        ("orders_by_phone", [3, 40, 90]),
    ],
)
def test_kinds_and_counts_are_not_taken_for_people(column, values):
    table = staff(60)[["salary"]].assign(**{column: values * 20})
    summary = klump.fit(table, 3, columns=list(table)).to_dict()
    assert column in [measure["column"] for measure in summary["overall"]]


@pytest.mark.parametrize("route", ["file", "passes", "command", "compare"])
@pytest.mark.parametrize("cell", ["ask kwame@corp.example", "078-05-1120"])
def test_a_warning_gives_the_place_of_a_stray_identifier(route, cell, tmp_path):
    table = staff_for(route).astype({"age": object})
    table.loc[7, "age"] = cell
    text = told(route, table, 3, tmp_path)
    assert 'line 9, column "age": […]' in text and not ANYONE.search(text)


def test_a_view_does_not_name_the_people_in_it():
    table = staff(60).assign(name=[person(row % 3) for row in range(60)])
    views = {"pay": ["salary", "age"], "who": ["name", "diagnosis"]}
    text = told_by(klump.fit(table, 3, views=views, method="twkmeans"))
    assert "name=[…]" in text and not ANYONE.search(text)


def test_new_people_are_not_listed_by_a_prediction():
    table = staff(60)[["salary", "name"]].assign(name=[person(row % 3) for row in range(60)])
    found = klump.fit(table, 3).assign(staff(60)[["salary", "name"]])
    assert found.to_dict()["unseen"] and found.warnings
    assert not ANYONE.search(found.summary() + str(found.to_dict()))


@pytest.mark.parametrize("n_rows", [12, 3000])
def test_a_level_of_one_row_is_not_shown(n_rows):
    table = staff(n_rows)[["salary", "age", "diagnosis"]]
    table.loc[4] = [5000, 900, "leprosy"]
    result = klump.fit(table, 4, scale="standard")
    assert 1 in result.sizes and "leprosy" not in told_by(result)
    assert "leprosy" in told_by(klump.fit(table, 4, scale="standard", show="diagnosis"))


@pytest.mark.parametrize("route", ROUTES)
def test_no_rows_means_no_single_rows_values(route, tmp_path):
    table = staff_for(route)
    table.loc[4, ["salary", "age"]] = [98_765_432, 7654.3]
    text = told(route, table, 4, tmp_path, rows="none", scale="standard")
    assert not re.search("98,?765,?432|7,?654\\b|ypical:|h0M", text)
    assert "no single row's values" in text and "since it is a single row" in text
    assert text.count("<ellipse") >= 3 and "asthma" in text


def test_a_withheld_mean_cannot_be_worked_out_from_the_others():
    table = staff(31)[["salary", "age"]]
    table.loc[30] = [9e6, 900]
    summary = klump.fit(table, 4, rows="none", scale="standard").to_dict()
    assert summary["overall"][0]["value"] == pytest.approx(table.salary[:30].mean())
    last = summary["clusters"][-1]
    assert [measure["value"] for measure in last["profile"]] == [None, None]


def test_without_rows_there_is_no_median_exemplar_or_mean_of_one_cell():
    table = staff(303)[["salary", "age"]]
    table["spend"] = np.random.default_rng(0).lognormal(3, 2, 303)
    table["bonus"] = np.where(table.index % 3 > 0, table.age, np.nan)
    table.loc[0, "bonus"] = 31.4159
    result = klump.fit(table, 3, rows="none", method="medoids", weight={"salary": 100})
    assert "31.4159" not in told_by(result) and "median " not in result.summary()
    for cluster in result.to_dict()["clusters"]:
        assert (cluster["typical"], cluster["exemplars"]) == (None, [])


def tickets(n_rows):
    return [
        f"{SUBJECTS[row % 2]}, says {FIRST[row % 8]}{'ab'[row % 2] * (row // 8)} "
        f"{LAST[row % 7]}{'ab'[row % 2] * (row // 7)}. "
        f"Call +1 (415) 555-{7000 + row} or mail user{row // 2}@corp.example, "
        f"ssn 078-05-{3000 + row}"
        for row in range(n_rows)
    ]


@pytest.mark.parametrize("n_rows", [8, 60, 400])
@pytest.mark.parametrize("options", [{}, {"ngrams": 2}, {"stem": True}])
def test_text_is_told_and_saved_without_its_people(n_rows, options, tmp_path):
    result = klump.fit(tickets(n_rows), 2, **options)
    text = told_by(result)
    assert not ANYONE.search(text) and not re.search(r"555-|corp\.ex|user\d", text)
    assert "says […]. Call […] or mail […], ssn […]" in text
    assert sorted(result.sizes) == [n_rows // 2] * 2 and "parcel" in str(result.topics)
    result.save(tmp_path / "m.klump")
    terms = re.search(rb'terms\\":\[(.*?)\]', (tmp_path / "m.klump").read_bytes())[1].decode()
    assert "parcel" in terms and not re.search(r"user\d|[37]\d{3}|okafor|gonzalez|priya", terms)
    assert np.array_equal(klump.load(tmp_path / "m.klump").predict(tickets(n_rows)), result.labels)


@pytest.mark.parametrize("names", [["okafor", "tanaka"], ["张伟", "王芳"]])
def test_an_excerpt_lacks_the_name_in_its_row(names):
    table = {
        "customer_name": names * 10,
        "body": [f"{s} {n}" for s, n in zip(SUBJECTS, names, strict=True)] * 10,
    }
    excerpts = [c["typical_text"] for c in klump.fit(table, 2, text="body").to_dict()["clusters"]]
    assert sorted(excerpts) == sorted(f"{subject} […]" for subject in SUBJECTS)


def test_a_name_that_many_documents_share_is_a_subject():
    texts = [f"the {subject} from Acme" for subject in ("parcel", "box", "crate")] * 3
    assert "acme" in str(klump.fit(texts + [SUBJECTS[1]] * 9, 2).topics)


def test_text_is_whole_by_request_and_absent_without_rows(tmp_path):
    texts = tickets(20)
    whole = klump.fit({"body": texts}, 2, show="body", min_df=1)
    assert all(cluster["typical_text"] in texts for cluster in whole.to_dict()["clusters"])
    whole.save(tmp_path / "m.klump")
    assert b"7019" in (tmp_path / "m.klump").read_bytes()
    text = told_by(klump.fit(texts, 2, rows="none"))
    assert "parcel" in text and "is late" not in text and "<blockquote" not in text


POINTS = np.random.default_rng(0).normal(size=(200, 4)) + 9 * (np.arange(200) % 2)[:, None]


def rows_in(path):
    return sum(row.tobytes() in path.read_bytes() for row in POINTS)


@pytest.mark.parametrize(
    "method", ["kmeans", "streaming", "clustream", "birch", "medoids", "kcenter", "meap", "frsmeap"]
)
def test_a_fit_says_how_many_rows_its_model_holds(method, tmp_path):
    np.save(data := tmp_path / "points.npy", POINTS)
    model = tmp_path / "m.klump"
    run = command("fit", data, "-k", 2, "--method", method, "--model", model, "--labels", "-")
    said = re.search(r"holds the used values of (\d+) rows", run.stderr)
    assert rows_in(model) == (int(said[1]) if said else 0)
    assert bool(said) == (method not in ("kmeans", "streaming", "clustream"))


@pytest.mark.parametrize(
    "estimator", [klump.StreamingKMeans(2), klump.CluStream(2), klump.Birch(2, threshold=3)]
)
def test_a_stream_can_be_saved_without_its_rows(estimator, tmp_path):
    estimator.fit(POINTS).save(path := tmp_path / "m.klump", resumable=False)
    assert rows_in(path) == 0
    assert np.array_equal(klump.load(path).predict(POINTS), estimator.labels_)


def test_a_stream_says_that_its_state_holds_rows(tmp_path):
    staff()[["salary", "age"]].to_csv(data := tmp_path / "in.csv", index=False)
    assert "rows as they came" in command("stream", data, "-k3", "--state", tmp_path / "s").stderr
    assert "rows as they came" not in command("stream", data, "-k3").stderr


def test_user_names_addresses_and_unrelated_numbers_stay_out():
    random = np.random.default_rng(0)
    group = random.integers(2, size=600)
    who = random.integers(10, size=600) + 10 * group
    table = {
        "x": random.normal(group * 9),
        "user": [f"hpatel{chr(97 + at)}" for at in who],
        "origin": [f"10.1.2.{at}" for at in who],
        "badge": random.integers(100_000, 999_999, 600),
    }
    result = klump.fit(table, 2)
    for text in result.summary(), result.report():
        assert "hpatel" not in text and "10.1.2" not in text
    typical = result.to_dict()["clusters"][0]["typical"]
    assert [name for name, _ in typical["values"]] == ["x"]
