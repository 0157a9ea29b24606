"""Time zones, encodings, and the text and workbooks that other programs write."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from small_tables import field, groups, save

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

FIXTURES = Path(__file__).parent / "fixtures"
TINY = "1M"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_reads_as(path, frame, **options):
    found, expected = klump.fit(path, 3, **options), klump.fit(frame, 3)
    assert_array_equal(found.labels, expected.labels)
    assert_allclose(found.distances, expected.distances, atol=1e-6)
    return found


# The clocks of Berlin go forward among these.
TIMES = pd.Series(pd.date_range("2024-03-30 18:00", periods=40, freq="25min", tz="Europe/Berlin"))
ZONED = pd.DataFrame({"seen": TIMES})


def written(write, name):
    write(name)
    return name


def spelled(form, zone="Europe/Berlin"):
    return lambda: {"seen": list(TIMES.dt.tz_convert(zone).dt.strftime(form))}


ROUTES = {
    "pandas": lambda: ZONED,
    "datetimes": lambda: {"seen": [time.to_pydatetime() for time in TIMES]},
    "arrow": lambda: pa.table(ZONED),
    "polars": lambda: pl.from_pandas(ZONED),
    "csv of pandas": lambda: save(ZONED.to_csv(index=False)),
    "csv of polars": lambda: save(pl.from_pandas(ZONED).write_csv()),
    "json": lambda: save(ZONED.to_json(orient="records", lines=True, date_format="iso")),
    "parquet": lambda: written(ZONED.to_parquet, "t.parquet"),
    "parquet as Spark writes it": lambda: written(
        lambda name: ZONED.to_parquet(name, flavor="spark", store_schema=False), "t.parquet"
    ),
    "another offset": spelled("%Y-%m-%dT%H:%M%z", "Asia/Kolkata"),
    "region": spelled("%Y-%m-%d %H:%M:%S Europe/Berlin"),
    "abbreviation": spelled("%a %b %d %H:%M:%S %Z %Y"),
    "mail": spelled("%a, %d %b %Y %H:%M:%S %z", "America/New_York"),
    "no zone": spelled("%Y-%m-%d %H:%M", "UTC"),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_zoned_time_is_the_same_instant_on_every_route(route):
    days = (TIMES - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    data = ROUTES[route]()
    result = klump.fit(data, 1, columns="seen", scale="none")
    assert_allclose(result.distances, abs(days - days.mean()), atol=1e-6)
    result.save("m.klump")
    assert_allclose(klump.load("m.klump").assign(ZONED).distances, result.distances, atol=1e-6)
    assert result.warnings == []


def test_a_zone_with_several_meanings_gets_a_warning():
    result = klump.fit(spelled("%Y-%m-%d %H:%M %Z", "Asia/Kolkata")(), 2, columns="seen")
    assert len(result.warnings) == 1 and "read as UTC" in result.warnings[0]


def test_a_model_that_ignored_zones_goes_on_doing_so():
    model = klump.load(FIXTURES / "zones-format-2.klump")
    clocks = ["2024-01-31 03:00:00", "2024-01-31 21:00:00"]
    assert_allclose(model.assign({"seen": [f"{c}+12:00" for c in clocks]}).distances, 0, atol=1e-6)


def workbook(rows, merged=(), percent=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell in percent:
        book.active[cell].number_format = "0%"
    return written(book.save, "t.xlsx")


def rows_of(frame):
    return [list(frame), *frame.to_numpy().tolist()]


def test_merged_cells_fill_the_records_but_not_the_title_or_the_footer():
    frame = groups(30).assign(region=np.repeat(["north", "south", "west"], 10))
    frame = frame[["region", "a", "b"]]
    frame.loc[4, "b"], frame.loc[8, "a"] = frame.a[4], frame.a[7]
    rows = [["Sales"], *rows_of(frame), [], ["Source: the shop"]]
    merged = ["A1:C1", "A3:A12", "A13:A22", "A23:A32", "B7:C7", "B10:B11", "A34:C34"]
    result = assert_reads_as(workbook(rows, merged), frame, labels="out.csv", keep="region")
    assert not any(field(result, "missing").values())
    assert list(pd.read_csv("out.csv").region) == list(frame.region)


def test_a_name_merged_over_two_rows_of_the_header_is_kept():
    frame = groups(30).assign(c=lambda frame: -frame.a)
    rows = [["a", "Scores"], [None, "b", "c"], *rows_of(frame)[1:]]
    assert list(field(klump.fit(workbook(rows, ["A1:A2", "B1:C1"]), 3), "role")) == list("abc")


@pytest.mark.parametrize("first", [0, 17])
def test_a_formula_without_a_result_is_refused(first):
    frame = groups(30).assign(c=[1.5 if row < first else "=A2*2" for row in range(30)])
    with pytest.raises(ValueError, match=f'row {first + 2}, column "c": this formula .* save it'):
        klump.fit(workbook(rows_of(frame)), 3)


def test_a_total_without_a_result_is_skipped():
    frame = groups(30)
    assert_reads_as(workbook([*rows_of(frame), ["=SUM(A2:A31)", "=SUM(B2:B31)"]]), frame)


@pytest.mark.parametrize("n_formatted", [3, 15, 27])
@pytest.mark.parametrize("size", [0.1, 1.45, 40])
def test_cells_with_and_without_a_percent_format_have_one_unit(n_formatted, size):
    frame = groups(30).assign(growth=(size * np.linspace(0.8, 1.2, 30)).round(3))
    path = workbook(rows_of(frame), percent=[f"C{row + 2}" for row in range(n_formatted)])
    assert_reads_as(path, frame)


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#VALUE!", "#NAME?"])
def test_a_failed_formula_is_missing(error):
    frame = groups(60).assign(plan=["basic", "pro"] * 30).astype(object)
    frame.loc[5:12, ["b", "plan"]] = error
    for path in (workbook(rows_of(frame)), save(frame.to_csv(index=False))):
        missing = field(klump.fit(path, 3), "missing")
        assert (missing["b"], missing["plan"]) == (8, 8)


def json_lines(rows):
    return save("".join(json.dumps(row) + "\n" for row in rows), "t.jsonl")


@pytest.mark.parametrize(("n_rows", "memory"), [(60, None), (30_000, TINY)])
@pytest.mark.parametrize("has_header", [True, False])
def test_json_arrays_are_rows(has_header, n_rows, memory):
    frame = groups(n_rows).assign(plan=['say "NaN", or not', "pro"] * (n_rows // 2))
    frame = frame[["plan", "a", "b"]]
    frame.loc[7, "a"] = np.nan
    found = klump.fit(json_lines(rows_of(frame)[not has_header :]), 3, memory=memory)
    names = list(frame) if has_header else ["column_1", "column_2", "column_3"]
    assert field(found, "missing") == dict(zip(names, [0, 1, 0], strict=True))
    assert_array_equal(found.labels, found.predict(frame))
    assert_array_equal(found.labels, klump.fit(frame, 3).labels)


def test_json_arrays_of_numbers_are_vectors_unless_they_have_a_header():
    frame = groups(30)
    assert field(klump.fit(json_lines(rows_of(frame)[1:]), 3), "role") == {"value": "vector"}
    assert_reads_as(json_lines(rows_of(frame)), frame)
    with pytest.raises(ValueError, match="line 32: this array has 1 item"):
        klump.fit(json_lines([*rows_of(frame), [1.5]]), 3)
    assert_reads_as(save(frame.to_csv(index=False, header=["[a]", "[b]"])), frame)


def test_json_with_nan_and_infinity():
    frame = groups(30).assign(plan=['\\"NaN, Infinity\\', "pro"] * 15)
    frame.loc[[0, 9], "a"] = np.nan
    path = json_lines(frame.to_dict("records"))
    assert_reads_as(path, frame, labels="out.csv", keep="plan")
    assert list(pd.read_csv("out.csv").plan) == list(frame.plan)
    frame.loc[20, "b"] = -np.inf
    with pytest.raises(ValueError, match='line 21, column "b": "-Infinity" is infinite'):
        klump.fit(json_lines(frame.to_dict("records")), 3)


ENCODINGS = {"cp936": "北京", "cp932": "東京", "cp949": "서울", "cp950": "臺北", "euc_jp": "東京"}
ENCODINGS |= {"latin-1": "Köln", "utf-8-sig": "\ufffd!", "utf_16_be": "\ufffd𝒜", "UTF-16": "Köln"}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encodings_by_their_names_in_python(encoding):
    frame = groups(9000).assign(city=[ENCODINGS[encoding], "Rome"] * 4500)
    path = save(frame.to_csv(index=False).encode(encoding))
    klump.fit(path, 3, encoding=encoding, labels="out.csv", keep="city")
    assert list(pd.read_csv("out.csv").city) == list(frame.city)


@pytest.mark.parametrize("memory", [None, TINY])
@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "utf-8"])
def test_a_wrong_encoding_is_an_error_with_its_line(encoding, form, memory):
    frame = groups(30_000).assign(city="Rome")
    frame.loc[[20_000, 29_999], "city"] = "Malmö"
    as_json = frame.to_json(orient="records", lines=True, force_ascii=False)
    text = frame.to_csv(index=False, header=False) if form == "csv" else as_json
    path = save(text.rstrip().encode("cp1252"), f"t.{form}")
    with pytest.raises(ValueError, match=r"line 20001: .*`encoding`"):
        klump.fit(path, 3, encoding=encoding, memory=memory)
    result = klump.fit(path, 3, encoding=encoding, memory=memory, skip_bad_rows=True)
    assert list(np.flatnonzero(result.labels == -1)) == [20_000, 29_999]


def test_bad_bytes_above_the_data_cost_no_row():
    frame = groups(30)
    path = save(b"\xe9t\xe9 \xe9\r\n\r\n" + frame.to_csv(index=False).encode())
    assert_reads_as(path, frame, skip_bad_rows=True)


def test_utf_16_without_a_mark_must_be_named():
    with pytest.raises(ValueError, match=r"line 1: .*`encoding`"):
        klump.fit(save(groups(30).to_csv().encode("utf-16-le")), 3)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize(
    "header", ["a b", "a,b", "made by run 5 of the model\na b", "just my data"]
)
def test_the_header_of_savetxt(header, delimiter):
    frame = groups(30)
    np.savetxt("t.txt", frame, header=header, delimiter=delimiter)
    names = ["a", "b"] if header.endswith("b") else ["column_1", "column_2"]
    assert list(field(assert_reads_as("t.txt", frame), "role")) == names


@pytest.mark.parametrize("name", ["{}", "car{}x"])
@pytest.mark.parametrize(("sep", "quote"), [(" ", '"'), (",", '"'), ("\t", ""), (",", "")])
def test_the_header_of_r_is_one_field_short(sep, quote, name):
    frame = groups(30)
    lines = [f"{quote}a{quote}{sep}{quote}b{quote}"]
    lines += [
        f"{quote}{name.format(i + 1)}{quote}{sep}{a}{sep}{b}" for i, a, b in frame.itertuples()
    ]
    roles = field(assert_reads_as(save("\n".join(lines)), frame), "role")
    assert roles["a"] == roles["b"] == "numeric"


def test_decimal_commas_without_quotes_are_not_taken_for_row_names():
    with pytest.raises(ValueError, match="line 2: this row has 3 fields"):
        klump.fit(save("id,price\n" + "".join(f"{i},{i % 7},50\n" for i in range(30))), 3)


@pytest.mark.parametrize("line", ["sep=^", "sep=~", '"sep=:"'])
def test_any_declared_separator(line):
    frame = groups(30)
    assert_reads_as(save(f"{line}\r\n" + frame.to_csv(index=False, sep=line.strip('"')[-1])), frame)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("memory", [None, TINY])
def test_a_quote_in_a_tsv_without_quoting_is_text(memory, end):
    frame = groups(20_000).assign(item="pipe")
    frame.loc[3::50, "item"], frame.loc[[13, 15_005], "item"] = '"Big pipe', 'pipe 12"'
    frame.loc[19_999, "item"] = '"last'
    frame = frame[["a", "item", "b"]]
    path = save("".join("\t".join(map(str, row)) + end for row in rows_of(frame)))
    klump.fit(path, 3, memory=memory, labels="out.csv", keep="item")
    assert list(pd.read_csv("out.csv").item) == list(frame["item"])


@pytest.mark.parametrize("columns", [["a", "note", "b"], ["a", "note"]])
@pytest.mark.parametrize("memory", [None, TINY])
def test_a_tsv_with_quoting_keeps_its_tabs_and_line_ends(memory, columns):
    notes = ["one\ntwo", "one\ttwo", "one\n\ttwo\nthree", 'say "no"\n\n\tthen', "if:\n\tgo"]
    frame = groups(20_000).assign(note=notes * 4000)[columns]
    path = save(frame.to_csv(index=False, sep="\t"))
    klump.fit(path, 3, memory=memory, labels="out.csv", keep="note")
    assert list(pd.read_csv("out.csv").note) == list(frame.note)
