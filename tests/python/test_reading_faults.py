"""Headers, footers, lists, keys, dates and units that are easy to misread in silence."""

import datetime
import gzip
import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from small_tables import field, groups, save

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

TINY = "2M"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(klump.__file__).resolve().parents[1]))
    monkeypatch.chdir(tmp_path)


def run(*args, text=None):
    command = [sys.executable, "-m", "klump", *args]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def stream(text, *args):
    """The last report of a stream, and its messages."""
    done = run("stream", "--scale", "none", *args, text=text)
    return json.loads(done.stdout.splitlines()[-1]), done.stderr


def save_workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def profiles(names, n_rows):
    random = np.random.default_rng(0)
    signs = np.where(np.arange(n_rows) % 2, 1, -1)[:, None]
    X = (signs + random.normal(0, 0.1, (n_rows, len(names)))).round(3)
    return pd.DataFrame(X, pd.Index([f"g{row}" for row in range(n_rows)], name="gene"), names)


@pytest.mark.parametrize("n_rows", [8, 500])
@pytest.mark.parametrize(
    "names",
    [
        [0, 10, 20, 30],
        [1, 2, 3],
        [0.5, 8, 24, 72],
        list(range(4000, 3000, -4)),
        ["2024-01-01", "2024-02-01"],
        ["09:00", "09:30", "10:00"],
    ],
    ids=lambda names: str(names[0]),
)
def test_numbers_and_dates_can_name_columns(names, n_rows):
    frame = profiles(names, n_rows)
    rows = [["gene", *names], *frame.reset_index().to_numpy().tolist()]
    titled = save("Expression\n\n" + frame.to_csv(sep=";", decimal=","), "titled.csv")
    for path in (save(frame.to_csv()), titled, save_workbook(rows)):
        result = klump.fit(path, 2)
        assert result.sizes == [n_rows // 2] * 2 and next(iter(field(result, "role"))) == "gene"


def test_a_header_of_numbers_is_stated_can_be_overruled_and_may_recur_in_a_stream():
    text = profiles([0, 10, 20, 30], 300).to_csv()
    assert "so they are the header" in klump.fit(save(text), 2).to_dict()["notes"][0]
    assert len(klump.fit("t.csv", 2, header=False).labels) == 301
    report, _ = stream(text + text, "-k", "2")
    assert report["rows"] == 600 and np.abs(report["centers"]).max() < 1.1


def test_the_first_row_of_a_file_without_a_header_stays():
    random = np.random.default_rng(0)
    for draw in [random.normal, random.lognormal, lambda size: random.poisson(30, size)] * 30:
        X = draw(size=(random.integers(10, 60), random.integers(2, 6)))
        np.savetxt("t.csv", X, "%.6g", ",")
        assert len(klump.fit("t.csv", 1).labels) == len(X)


VECTORS = (np.arange(300)[:, None] % 2 * 4 + np.arange(300 * 12).reshape(300, 12) % 7 / 8).astype(
    np.float32
)
LISTS = {
    "scalars": lambda row: "[" + ", ".join(f"np.float32({x})" for x in row) + "]",
    "array": repr,
    "tensor": lambda row: f"tensor([{row.tolist()}], device='cuda:0')",
    "tuple": lambda row: str(tuple(row.tolist())),
}


@pytest.mark.parametrize("spelling", LISTS)
def test_vectors_are_read_as_python_prints_them(spelling):
    frame = pd.DataFrame({"v": [LISTS[spelling](row) for row in VECTORS]})
    expected = klump.fit(VECTORS.astype(float), 2)
    lines = frame.to_json(orient="records", lines=True)
    for data in (frame, save(frame.to_csv(index=False)), save(lines, "t.jsonl")):
        assert_allclose(klump.fit(data, 2).centers, expected.centers)
    assert_allclose(stream(lines, "-k", "1")[0]["centers"], [VECTORS.mean(axis=0)], rtol=1e-5)


@pytest.mark.parametrize("cut", [str, repr, lambda row: str(row.tolist())[:200]])
@pytest.mark.parametrize("options", [{}, {"skip_bad_rows": True}])
def test_vectors_that_were_cut_off_are_an_error(cut, options):
    X = np.random.default_rng(0).normal(size=(40, 1536))
    path = save(groups(40).assign(v=[cut(row) for row in X]).to_csv(index=False))
    with pytest.raises(ValueError, match=r'line 2, column "v": .*cut off when it was saved'):
        klump.fit(path, 2, **options)
    assert len(klump.fit(path, 2, ignore="v").labels) == 40


def test_one_vector_that_was_cut_off_is_a_bad_row():
    cells = [str(row.tolist()) for row in VECTORS]
    cells[5] = "[0.5, 0.25, ..., 1.0]"
    with pytest.raises(ValueError, match=r"row 6.*cut off"):
        klump.fit({"v": cells}, 2)
    assert list(np.flatnonzero(klump.fit({"v": cells}, 2, skip_bad_rows=True).labels < 0)) == [5]


def orders(n_rows, name="ORDERNUMBER"):
    row = np.arange(n_rows)
    return pd.DataFrame({name: 10_100 + row // 9, "QTR_ID": 1 + row % 4}).join(groups(n_rows))


@pytest.mark.parametrize(("n_rows", "memory"), [(90, None), (3000, None), (40_000, TINY)])
@pytest.mark.parametrize("name", ["ORDERNUMBER", "InvoiceNo", "order_num"])
def test_labels_are_keyed_only_by_an_id_that_is_unique(name, n_rows, memory):
    frame = orders(n_rows, name)
    result = klump.fit(save(frame.to_csv(index=False)), 3, labels="out.csv", memory=memory)
    assert list(field(result, "used").values()) == [False, False, True, True]
    assert pd.read_csv("out.csv").columns[0] == "cluster"
    assert "not unique" in field(result, "reason")[name]

    frame["line"] = [f"L{row:x}" for row in range(n_rows)]
    klump.fit(save(frame.to_csv(index=False)), 3, labels="out.csv", memory=memory)
    assert list(pd.read_csv("out.csv")["line"]) == list(frame["line"])


def test_an_id_with_gaps_is_still_a_key():
    ids = [None, "N/A", "N/A", *(f"c{row}" for row in range(27))]
    klump.fit(groups(30).assign(customer_id=ids), 3, labels="out.csv")
    assert pd.read_csv("out.csv").columns[0] == "customer_id"


def test_a_stream_carries_the_id_that_does_not_repeat():
    text = orders(400).assign(line_id=range(400)).to_csv(index=False)
    report, _ = stream(text, "-k", "3", "--labels", "out.csv")
    assert list(pd.read_csv("out.csv"))[:3] == ["row", "line_id", "cluster"]
    assert len(report["centers"][0]) == 2


MOMENTS = pd.Series(pd.date_range("2013-01-01 15:00", periods=60, freq="173h"))
ORDINALS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
DATES = {
    "ordinals": (lambda t: f"{t:%B} {t.day}{ORDINALS.get(t.day, 'th')}, {t.year}", "D"),
    "weekday": (lambda t: f"{t:%A, %d %B %Y}", "D"),
    "digits": (lambda t: int(f"{t:%Y%m%d}"), "D"),
    "digits with a time": (lambda t: int(f"{t:%Y%m%d%H%M%S}"), "h"),
    "zone after the half of the day": (lambda t: f"{t:%b %d, %Y %I:%M %p} EST", "h"),
    "unix": (lambda t: t.ctime(), "h"),
}


@pytest.mark.parametrize("spelling", DATES)
def test_dates_are_left_out_and_become_the_right_days_when_named(spelling):
    spell, precision = DATES[spelling]
    frame = groups(60).assign(signup=[spell(moment) for moment in MOMENTS])
    days = (MOMENTS.dt.floor(precision) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    for data in (frame, save(frame.to_csv(index=False))):
        assert field(klump.fit(data, 3), "role")["signup"] == "date"
        result = klump.fit(data, 1, columns="signup", scale="none")
        assert_allclose(result.distances, abs(days - days.mean()), atol=1e-6)


@pytest.mark.parametrize("form", ["{}款 2.5L 运动版", "{} 2.5 4WD", "{}-1-2 Sport"])
def test_a_label_that_starts_with_a_year_is_a_category(form):
    frame = groups(90).assign(model=[form.format(2018 + row % 3) for row in range(90)])
    assert field(klump.fit(frame, 3), "role")["model"] == "category"


def test_times_of_day_are_told_from_durations_in_every_format():
    frame = groups(48).assign(
        start=[datetime.time(row // 2, row) for row in range(48)],
        lap=[f"{row // 3}:{row:02}" for row in range(48)],
        finish=[f"{row}:30" for row in range(48)],
    )
    workbook = save_workbook([list(frame), *frame.to_numpy().tolist()])
    for data in (frame, save(frame.to_csv(index=False)), workbook):
        result = klump.fit(data, 3)
        assert list(field(result, "role").values())[2:] == ["date", "ignored", "ignored"]
        assert field(result, "reason")["start"].startswith("times of day; a cycle of 24")


@pytest.mark.parametrize(("sign", "n_rows"), [(":", 20), ("..", 20), ("…", 90), (":", 40_000)])
def test_a_statistical_table_has_gaps_and_no_legend(sign, n_rows):
    frame = groups(n_rows).astype(object)
    frame.loc[:2, "a"] = sign
    frame["late"] = [sign] * (n_rows - 3) + [1.5, 2.5, 3.5]
    body = [["Date", *frame], *([f"r{at}", *row] for at, row in enumerate(frame.to_numpy()))]
    legend = [[], ["Special value"], [sign, "not available"], [], ["Flags"], ["p", "provisional"]]
    rows = [["Unemployment"], [], *body, *legend]
    ragged = save("".join(",".join(map(str, row)) + "\n" for row in rows), "ragged.csv")
    padded = save("".join(",".join(map(str, [*row, *[""] * 4][:4])) + "\n" for row in rows))
    is_large = n_rows > 100
    for path in [ragged, padded] + ([] if is_large else [save_workbook(rows)]):
        result = klump.fit(path, 3, memory=TINY if is_large else None)
        assert len(result.labels) == n_rows and result.warnings == []
        assert [field(result, "role")[name] for name in "ab"] == ["numeric"] * 2
        assert field(result, "missing")["a"] == 3
        assert any("skipped 4 lines below" in note for note in result.to_dict()["notes"])


def test_a_sheet_from_eurostat_is_numbers_with_gaps(shared):
    result = klump.fit(shared / "data/tables/eurostat_une.xlsx", 3)
    roles = field(result, "role")
    assert roles.pop("Date") == "date" and set(roles.values()) == {"numeric"}
    assert len(result.labels) == 21 and len(result.warnings) <= 2


def rates(n_rows, n_signed):
    """Percentages, and their cells: the first `n_signed` with a sign, the rest as shares."""
    percent = np.where(np.arange(n_rows) % 2, 80, 10) + np.arange(n_rows) % 9
    return percent, [f"{p}%" if row < n_signed else p / 100 for row, p in enumerate(percent)]


@pytest.mark.parametrize(("n_rows", "memory"), [(100, None), (60_000, "1M")])
@pytest.mark.parametrize(("signed", "scale"), [(0.9, 1), (0.5, 1), (0.02, 0.01)])
def test_percentages_and_shares_in_one_column_get_the_commoner_unit(signed, scale, n_rows, memory):
    percent, cells = rates(n_rows, signed * n_rows + (memory is not None) * 0.05 * n_rows)
    path = save(pd.DataFrame({"rate": cells}).to_csv(index=False))
    result = klump.fit(path, 2, scale="none", memory=memory)
    expected = scale * np.array([percent[::2].mean(), percent[1::2].mean()])
    assert_allclose(np.sort(result.centers.ravel()), expected)
    assert result.warnings == []


@pytest.mark.parametrize("fitted", [0, 100])
@pytest.mark.parametrize("memory", [None, "1M"])
@pytest.mark.parametrize("n_signed", [9000, 51_000])
def test_a_model_reads_a_mixed_column_in_its_own_unit(fitted, memory, n_signed):
    model = klump.fit({"rate": rates(100, fitted)[1]}, 2)
    path = save(pd.DataFrame({"rate": rates(60_000, n_signed)[1][::-1]}).to_csv(index=False))
    assert_array_equal(model.predict(path, memory=memory), np.tile(model.labels[1::-1], 30_000))


def test_percentages_that_lack_their_sign_stay_and_a_doubtful_one_is_named():
    result = klump.fit({"rate": ["45%", 50, "55%", 70, "0.5", "79.5%"]}, 1, scale="none")
    assert result.centers[0, 0] == 50
    assert 'row 5, column "rate": "0.5" stands among percentages' in result.warnings[0]


def test_a_stream_gives_percentages_and_shares_one_unit():
    percent, cells = rates(400, 150)
    report, _ = stream("\n".join(map(str, ["rate", *cells])), "-k", "1")
    assert_allclose(report["centers"], [[percent.mean()]])
    report, messages = stream("\n".join(map(str, ["rate", *rates(400, 399)[1]])), "-k", "1")
    assert report["skipped"] == 1 and "may be a share or a percentage" in messages


ENDINGS = {
    "sums beside a label": (lambda f: [["all rows", *f.sum()]], 0),
    "sums beside nothing": (lambda f: [["", *f.sum()]], 0),
    "means": (lambda f: [["Average", *f.mean()]], 0),
    "sums and means": (lambda f: [["Total", *f.sum()], ["Mean", *f.mean()]], 0),
    "sums above a source": (lambda f: [["all rows", *f.sum()], [], ["Source: the shop"]], 0),
    "a giant": (lambda f: [["whale", *f.sum() / 2]], 1),
    "sums of the last rows": (lambda f: [["whale", *f[-500:].sum()]], 1),
    "a label that the first row has": (lambda f: [["Sum", 1, 2]], 1),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_memory_limit_does_not_change_which_rows_there_are(ending):
    frame, (rows, n_kept) = groups(40_000).sort_values("a"), ENDINGS[ending]
    text = io.StringIO()
    frame.set_axis(["Sum", *["north", "south", "west"] * 13_333]).to_csv(text, index_label="area")
    text.writelines(",".join(map(str, row)) + "\n" for row in rows(frame))
    pack = gzip.compress if ending == "means" else bytes
    Path("t.csv").write_bytes(pack(text.getvalue().encode()))
    whole, passes = klump.fit("t.csv", 3), klump.fit("t.csv", 3, memory=TINY)
    assert passes.to_dict()["n_sampled"] and field(whole, "role") == field(passes, "role")
    predicted = whole.assign("t.csv", memory=TINY)
    assert len(whole.labels) == len(passes.labels) == len(predicted.labels) == 40_000 + n_kept
    assert predicted.to_dict()["notes"] == whole.assign("t.csv").to_dict()["notes"]


def test_a_mark_that_is_assumed_is_stated_with_both_readings():
    path = save('a,b\n"1,021",1\n980,2\n700,3\n')
    result = klump.fit(path, 1, scale="none")
    assert '"1,021" is read as 1021; if it means 1.021, pass ' in result.warnings[0]
    assert result.warnings[0].endswith("`decimal='comma'`")
    assert result.centers[0, 0] == pytest.approx(2701 / 3)
    other = klump.fit(path, 1, scale="none", decimal="comma")
    assert other.centers[0, 0] == pytest.approx(1681.021 / 3) and other.warnings == []


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("cell", ["x" * 80, "about $5 or so", 'the "old" value', "don't know"])
def test_the_remedy_for_a_bad_cell_works_when_pasted(cell):
    frame = groups(50).astype(object)
    frame.loc[7, "a"] = cell
    save(frame.to_csv(index=False))
    remedy = re.search(r"pass (--na=.*)", run("fit", "t.csv", "-k", "3").stderr)[1]
    command = f"{shlex.quote(sys.executable)} -m klump fit t.csv -k 3 {remedy}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("cell", ["x" * 500, "a\tb", "it's $5"])
def test_a_cell_that_cannot_be_pasted_gets_a_remedy_in_words(cell):
    result = klump.fit({"a": [*range(30), cell], "b": [0.5, 1.5] * 15 + [1]}, 2, columns=["a", "b"])
    assert result.warnings[0].endswith("correct it, or name it with `na`")
