"""Files as people save them give the result of a clean one; bad ones get a message."""

import datetime
import decimal
import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

HEADER = ["id", "spend", "visits", "region"]
ROWS = [
    ["001", 1234.5, 3, "NA"],
    ["002", 1310.25, 2, "NA"],
    ["003", 1190.75, 4, "Süd"],
    ["004", 80.5, 11, "Süd"],
    ["005", 2000.0, 12, "NA"],
    ["006", 95.25, 13, "Süd"],
]


def text(separator=",", spend=str, header=HEADER, end="\n"):
    rows = [[i, spend(s), str(v), r] for i, s, v, r in ROWS]
    return "".join(separator.join(row) + end for row in ([header] if header else []) + rows)


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,")).removesuffix(",00")


def fit(tmp_path, content, k=2, name="t.csv", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return klump.fit(path, k, **options)


def assert_clean(result):
    """The inertia is worked out here, so a misread that keeps the labels still fails."""
    frame = pd.DataFrame(ROWS, columns=HEADER)
    numbers = frame[["spend", "visits"]]
    X = pd.concat(
        [(numbers - numbers.mean()) / numbers.std(ddof=0), pd.get_dummies(frame.region)], axis=1
    )
    X = X.astype(float)
    assert list(result.labels) == [0, 0, 0, 1, 0, 1]
    expected = ((X - X.groupby(result.labels).transform("mean")) ** 2).to_numpy().sum()
    assert result.inertia == pytest.approx(expected, rel=1e-12)
    assert result.warnings == []


SPELLINGS = {
    "clean": text(),
    "tabs": text("\t"),
    "pipes": text("|"),
    "spaces after commas": text(", ", lambda s: f'"{s:,}"'),
    "decimal commas": text(";", german),
    "decimal commas and tabs": text("\t", german),
    "euros": text(";", lambda s: f"{s:,.2f} €".replace(",", "\u00a0").replace(".", ",")),
    "dollars": text(spend=lambda s: f'"${s:,.2f}"'),
    "exponents": text(spend=lambda s: f"{s:.8E}"),
    "byte-order mark": "\ufeff" + text(),
    "utf-16": text().encode("utf-16"),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "no final line end": text()[:-1],
    "blank rows": "\n" + text(end="\n\n") + ",,,\n   \n",
    "trailing separators": text(end=",\n"),
    "title": "Customers, by region\n\n" + text(),
    "padded title": "Customers,,,\n,,,\n" + text(),
    "comments": "# Exported: 2024-01-02\n# Rows: 6\n" + text(),
    "sep line": "sep=;\n" + text(";"),
    "groups above the header": "Who,Numbers,,\n" + text(),
    "units row": text().replace("\n", "\n,$,per month,\n", 1),
    "units row of dashes": text().replace("\n", "\n,-,-,\n", 1),
    "total row": text() + "Total,5911.25,45,\n",
    "total with a count": text() + "Total (6 rows),5911.25,45,\n",
    "total without a label": text() + ",5911.25,45,\n",
    "total in another language": text() + "Yhteensä,5911.25,45,\n",
    "average": text() + "Average,985.21,7.5,\n",
    "total and average": text() + "Total,5911.25,45,\nMean,985,8,\n",
    "count of rows": text() + "Total: 6 rows\n",
    "count from a database": text() + "(6 rows)\n\n",
    "source": text() + "\nSource: Shop, Inc., Sales, 2024, page 3\nConfidential\n",
    "padded remarks": text() + ",,,\nSource: the shop,,,\nAll figures are before tax,,,\n",
    "total above a source": text() + "Total,5911.25,45,\n\nSource: the shop\n",
    "code fence": "```csv\n" + text() + "```\n",
    "no header": text(header=None),
    "letter case": text().replace("Süd", " SU\u0308D ", 1).replace("NA", "na", 1),
    "gzip": gzip.compress(text().encode()),
    "json lines": "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in ROWS),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_files(tmp_path, spelling):
    assert_clean(fit(tmp_path, SPELLINGS[spelling]))


def test_another_encoding_is_named_with_its_line_and_can_be_given(tmp_path):
    content = text().encode("cp1252")
    with pytest.raises(ValueError, match=r"t\.csv, line 4: .*`encoding`"):
        fit(tmp_path, content)
    assert_clean(fit(tmp_path, content, encoding="windows-1252"))


def test_workbook_with_notes_a_title_and_an_offset(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [["Customers"], [], [*HEADER, "seen"]] + [
        [*r, datetime.date(2024, 1, r[2])] for r in ROWS
    ]:
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    result = klump.fit(tmp_path / "t.xlsx", 2)
    assert_clean(result)
    assert result.to_dict()["columns"][-1]["role"] == "date"
    with pytest.raises(ValueError, match='"Sheet", "Data"'):
        klump.fit(tmp_path / "t.xlsx", 2, sheet="Other")


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "lz4"])
def test_parquet(tmp_path, compression):
    ids, spend, visits, region = zip(*ROWS, strict=True)
    table = pa.table(
        {
            "id": ids,
            "spend": [decimal.Decimal(s) for s in spend],
            "use": [{"visits": v} for v in visits],
            "region": pa.array(region).dictionary_encode(),
            "seen": [datetime.datetime(2024, 1, v, tzinfo=datetime.timezone.utc) for v in visits],
            "tags": [[1] * v for v in visits],
        }
    )
    pq.write_table(table, tmp_path / "t.parquet", compression=compression, row_group_size=4)
    assert_clean(klump.fit(tmp_path / "t.parquet", 2))


def test_frames():
    frame = pd.DataFrame(ROWS, columns=HEADER)
    typed = frame.astype({"visits": "Int64", "region": "category"})
    for data in (frame, typed, frame.astype(object), frame.astype(str), frame.to_dict("list")):
        assert_clean(klump.fit(data, 2))
    assert_clean(klump.fit(pl.DataFrame(frame.to_dict("list")), 2))
    assert_clean(klump.fit(pa.Table.from_pandas(frame), 2))


def test_embeddings_are_left_as_they_are_in_every_format(tmp_path):
    X = np.array([[0, 1], [1, 1], [10, 1], [11, 1]], dtype=np.float32)
    frame = pd.DataFrame({"id": list("abcd"), "embedding": list(X)})
    frame.to_parquet(tmp_path / "e.parquet")
    frame.to_csv(tmp_path / "e.csv", index=False)
    frame.to_json(tmp_path / "e.jsonl", orient="records", lines=True)
    fixed = pa.table({"embedding": pa.FixedSizeListArray.from_arrays(X.ravel(), 2)})
    for data in (frame, fixed, X, *tmp_path.iterdir()):
        result = klump.fit(data, 2)
        assert (list(result.labels), result.inertia) == ([0, 0, 1, 1], 1.0)


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", "<f2", "u1", "i1", ">i2", "<i4", "<u8"])
@pytest.mark.parametrize("order", "CF")
def test_npy(tmp_path, dtype, order):
    np.save(tmp_path / "x.npy", np.array([[0, 5], [1, 5], [10, 5], [11, 5]], dtype, order=order))
    assert klump.fit(tmp_path / "x.npy", 2).centers.tolist() == [[0.5, 5], [10.5, 5]]


def test_an_ambiguous_mark_is_asked_about(tmp_path):
    content = "a;b\n1.234;1\n987;2\n2.500;3\n"
    with pytest.raises(ValueError, match=r'line 2, column "a": "1.234" .*`decimal='):
        fit(tmp_path, content, 1)
    assert fit(tmp_path, content, 1, decimal="comma", scale="none").centers[0, 0] == pytest.approx(
        4721 / 3
    )


BAD = {
    "empty": ("", "no rows"),
    "header only": ("a,b\n", "no rows"),
    "short row": ("a,b\n1,2\n3\n5,6\n", 'line 3: this row has 1 field.*"b"'),
    "cut off": ("a,b\nx y,2\nz,4\nx y", "line 4: this row has 1 field"),
    "cut off in prose": ("a,b\nit is very late,2\nz,4\nit is far too", "line 4: this row has 1"),
    "remark inside": ("a,b\n1,2\n3,4\nSource: x\n5,6\n", "line 4: this row has 1 field"),
    "long row": ("a,b\n1,2\n3,4,5\n5,6\n", "line 3: this row has 3 fields"),
    "short header": ("a,b\n1,2,3\n4,5,6\n", "line 2: this row has 3 fields"),
    "open quote": ('a,b\n1,"x\n2,y\n', "line 2: a quote opens"),
    "stray quotes": ('a,b\n1,"x\n2,"y\n3,z\n', "line 2: a quote opens"),
    "infinity": ("a,b\n1,2\n3,-inf\n5,6\n", 'line 3, column "b": "-inf" is infinite'),
    "overflow": ("a,b\n1,2\n3,1e999\n5,6\n", 'line 3, column "b": "1e999" is infinite'),
    "too few rows": ("a,b\n1,2\n", "2 clusters cannot be made of 1 row"),
    "nothing usable": ("id,day\nA,2024-01-01\nB,2024-01-02\n", "no column can be clustered"),
    "bad json": ('{"a":1}\n{"a":}\n', "line 2: this is not valid JSON"),
    "json array": ('[{"a":1},{"a":2}]', "one JSON array"),
    "odd list": ('{"v":[1,2]}\n{"v":[3,4]}\n{"v":[5]}\n', 'line 3, column "v": this list has 1'),
    "cut-off gzip": (gzip.compress(text().encode())[:-20], "cut off"),
    "cut-off parquet": (b"PAR1\x15\x04" + bytes(50), "cut off"),
    "cut-off workbook": (b"PK\x03\x04" + bytes(50), "cut off"),
    "cut-off npy": (b"\x93NUMPY\x01\x00\x76\x00{'descr'", "cut off"),
    "old workbook": (b"\xd0\xcf\x11\xe0" + bytes(50), "save it as .xlsx"),
    "long line": ("a,b\n1,2\n" + "x" * (17 << 20), "line 3: .*limit of 16 MiB"),
    "many columns": ("1," * 50_001, "more than 50000 columns"),
    "deep nesting": ('{"a":' * 17 + "1" + "}" * 17, "line 1: .*nested more than 16"),
    "scattered keys": ("".join(f'{{"k{i}":1}}\n' for i in range(6000)), "cells a value"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_files(tmp_path, case):
    content, message = BAD[case]
    with pytest.raises(ValueError, match=rf"t\.csv.*{message}"):
        fit(tmp_path, content)


def test_bad_arrays(tmp_path):
    for array, message in [
        (np.array([[0.0, 1], [2, 3], [4, np.nan]]), "row 2, column 1 .* is NaN"),
        (np.zeros((2, 2, 2)), r"shape \[2, 2, 2\]"),
        (np.zeros((0, 2)), "no rows"),
        (np.array(["a", "b"]), "save real numbers"),
    ]:
        np.save(tmp_path / "x.npy", array)
        with pytest.raises(ValueError, match=message):
            klump.fit(tmp_path / "x.npy", 2)


def test_blank_rows_that_space_a_table_are_skipped(tmp_path):
    result = fit(tmp_path, "a,b,w\n,,\n1,1,1\n2,1,1\n,,\n\n9,9,1\n,,\nTotal,11,3\n,,\n", weight="w")
    assert list(result.labels) == [0, 0, 1]
    notes = " ".join(result.to_dict()["notes"])
    assert "1 blank row above the data, from line 2" in notes and "1 empty line" in notes
    assert "1 blank row inside the table, the first at line 5" in notes
    assert "line 7" in result.summary()


def test_a_percentage_is_the_same_number_in_a_workbook_and_its_export(tmp_path):
    book, shares = openpyxl.Workbook(), [0.07125, 0.07, 0.35, 1]
    book.active.append(["off", "literal"])
    for row, share in enumerate(shares, 2):
        book.active.cell(row, 1, share).number_format = ["0%", '0.0%;"none"'][row % 2]
        book.active.cell(row, 2, row * 1.5).number_format = ['0"%"', "0\\%"][row % 2]
    book.save(tmp_path / "t.xlsx")
    export = fit(tmp_path, "off,literal\n7.125%,3\n7%,4.5\n35%,6\n100%,7.5\n", scale="none")
    result = klump.fit(tmp_path / "t.xlsx", 2, scale="none", decimal="comma")
    assert np.array_equal(result.centers, export.centers) and result.warnings == []


@pytest.mark.parametrize("spelling", ["%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m-%d-%Y %H:%M"])
def test_a_column_of_dates_shows_its_own_order(spelling):
    days = pd.to_datetime(["2024-01-02", "2024-02-01", "2024-11-19", "2024-12-03"])
    iso, other = ({"day": list(days.strftime(form))} for form in ["%Y-%m-%d", spelling])
    model = klump.fit(iso, 2, columns="day")
    assert list(model.assign(other).distances) == list(model.distances)
    with pytest.raises(ValueError, match="are certain"):
        model.predict({"day": ["01/02/2024"]})


def test_names_and_rare_remarks_are_no_features_and_shares_count_blanks():
    n = np.arange(200)
    notes = [{0: "moved", 1: "late", 2: "moved"}.get(row) for row in n]
    table = {"Name": [f"Ann {row % 40}" for row in n], "x": n // 100 + n / 1e3, "notes": notes}
    used = [column["used"] for column in klump.fit(table, 2).to_dict()["columns"]]
    assert used == [False, True, False]
    overall = klump.fit(table, 2, category="notes").to_dict()["overall"]
    assert (overall[1]["level"], overall[1]["value"]) == ("moved", 0.01)


def test_unrelated_directions_are_outliers():
    random = np.random.default_rng(0)
    centers = random.normal(size=(2, 300))[np.arange(600) % 2]
    X = centers + random.uniform(0.7, 2, (600, 1)) * random.normal(size=(600, 300))
    model = klump.fit(X, 2, method="spherical")
    assert model.outliers.mean() < 0.02
    assert model.assign(random.normal(size=(50, 300))).outliers.mean() > 0.9
    assert model.assign(np.zeros((1, 300))).outliers[0]


def test_a_workbook_loses_its_footer_with_a_note(tmp_path):
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS, ["Total", 5911.25, 45], [], ["Source: the shop"]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    result = klump.fit(tmp_path / "t.xlsx", 2)
    assert_clean(result)
    assert result.to_dict()["notes"] == [
        "row 8 is a total and is left out",
        'skipped 1 line below the table, from row 10 ("Source: the shop")',
    ]


@pytest.mark.parametrize(
    "content",
    [
        "name,x\nShell,1\nEni,2\nOMV,8\nTotal Energies,9\n",
        "rating,x\nGood,1\nPoor,2\nGood,8\nAverage,9\n",
        "name,x,y\na,1,1\nb,1,1\nc,2,2\nd,4,4\n",
        "name,x\nShell,1\nEni,2\nOMV,8\nTotal (France),9\n",
        "text,x\nno toner,1\nno paper,2\nno login,8\nmy printer is broken again,\n",
        "title\nred pie\nblue team\nred pie\nNote: the team is blue\n",
        "text,x\nit is very late,1\nb,2\nc,8\nNote: it is lost,\n",
    ],
)
def test_a_last_row_that_only_resembles_a_footer_stays(tmp_path, content):
    assert len(fit(tmp_path, content).labels) == 4


def test_a_last_row_that_adds_up_by_chance_stays(tmp_path):
    rows = "".join(f"n{row},{int(row % 70 == 0)},{20 + row % 50}\n" for row in range(200))
    assert len(fit(tmp_path, f"name,claims,age\n{rows}Ann,3,41\n").labels) == 201


@pytest.mark.parametrize("end", ["Large blue garden chair,12.5\n", "Star Wars: Andor,1,2,3\n"])
def test_a_broken_row_with_a_long_name_is_no_remark(tmp_path, end):
    with pytest.raises(ValueError, match="line 5"):
        fit(tmp_path, f"name,x,y\na,1,1\nb,2,2\nc,8,8\n{end}Large red garden table,3,4\n")


@pytest.mark.parametrize("spelling", ["%m.%d.%Y", "%d/%m/%Y"])
def test_a_model_keeps_the_order_of_day_and_month(tmp_path, spelling):
    days = pd.to_datetime(["2024-01-02", "2024-01-12", "2024-11-19", "2024-12-01"])
    written = list(days.strftime(spelling))
    klump.fit({"day": written}, 2, columns="day").save(tmp_path / "m.klump")
    model = klump.load(tmp_path / "m.klump")
    assert [model.predict({"day": [day]})[0] for day in written] == [0, 0, 1, 1]


def test_shares_without_the_format_of_their_column_are_percentages_too(tmp_path):
    book = openpyxl.Workbook()
    for row in [["rate"], [0.1], [0.9], [0.12], [0.92]]:
        book.active.append(row)
    book.active["A2"].number_format = book.active["A3"].number_format = "0%"
    book.save(tmp_path / "t.xlsx")
    assert sorted(klump.fit(tmp_path / "t.xlsx", 2, scale="none").centers.ravel()) == [11, 91]


def test_long_numbers_that_identify_are_not_quantities(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "kontakt": 4_915_000_000 + random.integers(10**7, size=200),
            "reach": [f"+44{number}" for number in random.integers(10**9, 10**10, 200)],
            "konto": random.integers(10**7, 10**8, 200),
            "umsatz": random.lognormal(17.2, 0.4, 200).astype(int),
            "funding": random.integers(100, 1000, 200) * 10**6,
            "population": random.integers(10**8, 10**9, 200),
            "pay": random.integers(20_000, 99_000, 200),
        }
    )
    result = fit(tmp_path, frame.to_csv(index=False))
    unused = [column["column"] for column in result.to_dict()["columns"] if not column["used"]]
    assert unused == ["kontakt", "reach", "konto"] and len(result.warnings) == 3
    named = fit(tmp_path, frame.to_csv(index=False), columns=["konto", "pay"])
    assert named.to_dict()["columns"][2]["used"] and not named.warnings


def test_blank_lines_do_not_change_the_weights_of_terms(tmp_path):
    lines = ["red apple pie", "red apple tart", "blue team goal", "blue team match", "red team"]
    plain, spaced = (fit(tmp_path, gap.join(lines), name="t.txt") for gap in ["\n", "\n\n"])
    assert list(spaced.distances[::2]) == list(plain.distances)
    assert "4 missing, from line 2" in spaced.summary()


def test_blank_rows_among_gaps_keep_their_place(tmp_path):
    result = fit(tmp_path, "a,b\n1.5,1.5\n,1.6\n,\n1.7,\n9.5,9.5\n9.6,9.7\n")
    assert list(result.labels) == [0, 0, -1, 0, 1, 1]
    assert list(fit(tmp_path, 'a\n1\n""\n2\n9\n').labels) == [0, -1, 0, 1]


@pytest.mark.parametrize("row", ["err,err,", "oops,,", "#DIV/0!,,"])
def test_a_bad_first_row_is_not_units(tmp_path, row):
    rows = "".join(f"{i}.5,{i % 3}.5,{i % 4}.5\n" for i in range(30))
    assert len(fit(tmp_path, f"a,b,c\n{row}\n{rows}").labels) == 31
