"""What is written: nothing is lost, half replaced, altered in silence or read back damaged."""

import csv
import datetime as dt
import json
import os
import pickle
import signal
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import klump

COMMAND = [sys.executable, "-m", "klump"]
FIXTURES = Path(__file__).with_name("fixtures")
X = [0, 1, 10, 11]
LABELLERS = {
    "fit": "fit rows.csv -k 2",
    "compare": "compare rows.csv -k 2 --methods kmeans",
    "predict": "predict rows.klump rows.csv",
    "stream": "stream rows.csv -k 2 -o centers.jsonl",
}
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and signals")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(klump.__file__).resolve().parents[1]))
    monkeypatch.chdir(tmp_path)
    write_rows(["a", "b", "c", "d"])
    klump.fit("rows.csv", 2).save("rows.klump")


def write_rows(ids):
    pd.DataFrame({"id": ids, "x": np.resize(X, len(ids))}).to_csv("rows.csv", index=False)


def run(arguments, status=0, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    done = subprocess.run([*COMMAND, *arguments.split()], **options)
    assert done.returncode == status, done.stderr
    return done


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def read(name):
    if name.endswith(".parquet"):
        return pq.read_table(name).to_pylist()
    with open(name, newline="", encoding="utf-8") as file:
        if name.endswith(".jsonl"):
            return [json.loads(line) for line in file]
        return list(csv.DictReader(file, delimiter="\t" if name.endswith(".tsv") else ","))


def kept(source, name, **options):
    """The columns beside the labels. Their `repr` tells 1 from 1.0 and True."""
    klump.fit(source, 2, columns="x", labels=name, keep="all", **options)
    rows = read(name)
    return {key: [row[key] for row in rows] for key in rows[0] if key not in ("x", "cluster")}


@linux
@pytest.mark.parametrize("command", LABELLERS)
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
def test_a_name_for_standard_output_appends(command, name):
    os.symlink("/dev/stdout", "link")
    expected = run(f"{LABELLERS[command]} --labels -").stdout
    Path("all.csv").write_text("earlier\n")
    with open("all.csv", "a") as out:
        run(f"{LABELLERS[command]} --labels {name}", stdout=out)
    assert Path("all.csv").read_text() == "earlier\n" + expected


@linux
def test_other_open_files_and_outputs_are_appended_to():
    for arguments, start in [
        ("fit rows.csv -k 2 --labels", "id,cluster"),
        ("fit rows.csv -k 2 --report", "<!DOCTYPE"),
        ("stream rows.csv -k 2 -o", "{"),
    ]:
        Path("log").write_text("earlier\n")
        with open("log", "a") as log:
            run(f"{arguments} /dev/fd/{log.fileno()}", pass_fds=[log.fileno()])
        assert Path("log").read_text().startswith("earlier\n" + start)


@linux
def test_standard_output_keeps_its_position_and_takes_one_output():
    with open("page", "wb", buffering=0) as out:
        out.write(b"before ")
        run("fit rows.csv -k 2 --report /dev/stdout", stdout=out)
        out.write(b" after")
    page = Path("page").read_text()
    assert page.startswith("before <!DOCTYPE") and page.endswith("</html> after")
    for flags in "--labels /dev/stdout --json", "--labels - --report /dev/stdout":
        assert "standard output" in run(f"fit rows.csv -k 2 {flags}", status=1).stderr


@linux
@pytest.mark.parametrize(
    "command", [LABELLERS["fit"], LABELLERS["compare"], "fit rows.csv -k 2 --memory 1M"]
)
@pytest.mark.parametrize("failing", ["labels", "model", "report"])
def test_a_failed_output_leaves_all_the_old_ones(command, failing):
    write_rows(range(40_000 if "--memory" in command else 4))
    names = {"labels": "old.csv", "model": "old.klump", "report": "old.html"}
    for name in names.values():
        Path(name).write_text("old")
    before = folder()
    flags = " ".join(f"--{flag} {name}" for flag, name in (names | {failing: "/dev/full"}).items())
    assert "No space" in run(f"{command} {flags}", status=1).stderr
    assert folder() == before
    run(f"{command} {flags.replace('/dev/full', names[failing])}")
    assert folder().keys() == before.keys() and b"old" not in folder().values()


@linux
@pytest.mark.parametrize("command", ["fit", "compare"])
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, -15), (signal.SIGINT, -2)])
def test_a_signal_leaves_no_temporary_file(command, stop, status):
    Path("old.csv").write_text("old")
    before = folder()
    # Nobody reads the pipe, so the command waits there with its other outputs drafted.
    os.mkfifo("pipe")
    arguments = f"{LABELLERS[command]} --labels old.csv --report new.html --model pipe"
    with subprocess.Popen([*COMMAND, *arguments.split()]) as child:
        while len(list(Path().glob(".klump*"))) < 2 and child.poll() is None:
            time.sleep(0.01)
        child.send_signal(stop)
        assert child.wait() == status
    assert folder() == before


@linux
def test_a_closed_pipe_for_the_report_does_not_cost_the_labels():
    reader, writer = os.pipe()
    os.close(reader)
    run("fit rows.csv -k 2 --labels l.csv --report /dev/stdout", stdout=writer)
    os.close(writer)
    assert len(read("l.csv")) == 4


def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


@pytest.mark.parametrize("name", ["rows.klump", "estimator", "stream", "checkpoint"])
def test_a_flipped_bit_in_a_saved_file_is_refused(name):
    rows = np.array(X, float)[:, None]
    klump.KMeans(2).fit(rows).save("estimator")
    klump.StreamingKMeans(2).fit(rows).save("stream")
    run(f"{LABELLERS['stream']} --state checkpoint")
    whole = Path(name).read_bytes()
    for bit in range(0, 8 * len(whole), 11):
        Path("bad").write_bytes(flipped(whole, bit))
        with pytest.raises(ValueError, match="damaged"):
            klump.load("bad")
    assert "damaged" in run("predict bad rows.csv", status=1).stderr


@pytest.mark.parametrize("kind", ["table", "estimator"])
def test_a_flipped_bit_in_a_pickled_model_is_refused(kind):
    estimator = klump.KMeans(2).fit(np.array(X, float)[:, None])
    model = klump.load("rows.klump") if kind == "table" else estimator
    model.save("saved")
    saved, pickled = Path("saved").read_bytes(), pickle.dumps(model)
    last_center = pickled.index(saved[-20:]) + 8
    with pytest.raises(ValueError, match="checksum"):
        pickle.loads(flipped(pickled, 8 * last_center))


def test_a_pickle_has_no_unchecked_copy_of_the_centres():
    estimator = klump.KMeans(2).fit(np.array(X, float)[:, None])
    centers = estimator.cluster_centers_
    assert pickle.dumps(estimator).count(centers.tobytes()) == 1
    centers += 1
    assert np.array_equal(pickle.loads(pickle.dumps(estimator)).cluster_centers_, centers)


def test_a_model_without_a_checksum_gains_one_when_saved():
    old = klump.load(FIXTURES / "table-format-1.klump")
    old.save("new")
    assert np.array_equal(klump.load("new").centers, old.centers)
    assert b'"checksum"' in Path("new").read_bytes()


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("memory", [None, "1M"])
def test_a_flipped_bit_in_a_parquet_page_is_refused(version, memory):
    x = np.random.default_rng(0).normal(size=50_000)
    options = {"compression": "none", "use_dictionary": False, "data_page_version": version}
    pq.write_table(pa.table({"x": x}), "t.parquet", write_page_checksum=True, **options)
    model = klump.fit("t.parquet", 2, memory=memory)
    whole = Path("t.parquet").read_bytes()
    Path("t.parquet").write_bytes(flipped(whole, 8 * whole.index(x[45_000].tobytes())))
    for call in klump.fit, model.predict:
        with pytest.raises(ValueError, match=r"damaged.*checksum"):
            call("t.parquet", memory=memory)


IDS = ["@user", "-Xq0", "+44 7911 123456", "plain"]


@pytest.mark.parametrize("command", LABELLERS)
def test_apostrophes_are_counted_and_the_remedy_keeps_the_ids(command):
    write_rows(IDS)
    for name in "l.csv", "l.tsv":
        told = run(f"{LABELLERS[command]} --labels {name}").stderr
        assert "before 3 cells" in told and ".jsonl" in told
        assert [row["id"] for row in read(name)] == [f"'{id}" for id in IDS[:3]] + IDS[3:]
    for name in ["l.jsonl"] + ["l.parquet"] * (".parquet" in told):
        assert "apostrophe" not in run(f"{LABELLERS[command]} --labels {name}").stderr
        assert [row["id"] for row in read(name)] == IDS


def test_apostrophes_are_counted_over_all_blocks():
    write_rows([f"@{row}a" if row % 2 else f"-{row + 1}" for row in range(40_000)])
    summary = json.loads(run("fit rows.csv -k 2 --labels l.csv --memory 1M --json").stdout)
    assert summary["n_sampled"] and "before 20,000 cells" in summary["warnings"][0]


def test_python_warns_of_apostrophes():
    write_rows(IDS)
    calls = [
        lambda data, **labels: klump.fit(data, 2, **labels),
        lambda data, **labels: klump.compare(data, 2, methods="kmeans", **labels),
        klump.load("rows.klump").assign,
    ]
    for call in calls:
        for data in "rows.csv", pd.read_csv("rows.csv"):
            with pytest.warns(klump.TableWarning, match="before 3 cells"):
                call(data, labels="l.csv")


@linux
@pytest.mark.parametrize(
    "arguments",
    [
        *(f"{command} --labels -" for command in LABELLERS.values()),
        "fit rows.csv -k 2 --labels /dev/stdout",
        "fit rows.csv -k 2 --labels {terminal}",
        "stream rows.csv -k 2 --labels {terminal}",
    ],
)
def test_escape_codes_are_inert_on_a_terminal(arguments):
    write_rows(["a\x1b]0;title\x07", "b\x9b2J", "c\u202e", "d\x7f\x08é"])
    terminal, other_end = os.openpty()
    run(arguments.format(terminal=os.ttyname(other_end)), stdout=other_end)
    os.write(other_end, b"THE END")
    shown = b""
    while b"THE END" not in shown:
        shown += os.read(terminal, 1 << 16)
    os.close(terminal), os.close(other_end)
    assert not set(shown.decode()) & set("\x1b\x07\x9b\u202e\x7f\x08")
    assert "b\\u{9b}2J" in shown.decode() and "é" in shown.decode()


def test_escape_codes_reach_a_pipe_as_they_are():
    write_rows(["a\x1b[2J", "b", "c", "d"])
    assert "a\x1b[2J,0" in run("fit rows.csv -k 2 --labels -").stdout


RECORDS = {
    "flag": [False, True, None, False],
    "zip": ["00501", "12345", " 7 ", ""],
    "word": ["true", "false", "null", None],
    "long": [2**53 + 1, 1, -(2**63), None],
    "real": [1.0, 2.5, 1e-7, None],
    "tags": [["a", 'b"'], [], None, [None]],
    "counts": [[1, 2], [], [3], None],
    "vector": [[0.5], [1.5, 2.0], None, []],
}
# No one type of Parquet holds these.
MIXED = {"mixed": [1, "1", True, None], "huge": [10**30, 1, 2, 3], "deep": [[{"a": 1}], [], [], []]}


def write_records(columns, n_copies=1):
    columns = {"x": X} | columns
    lines = [json.dumps({key: columns[key][row] for key in columns}) + "\n" for row in range(4)]
    Path("t.jsonl").write_text("".join(lines) * n_copies)


@pytest.mark.parametrize(("n_copies", "memory"), [(1, None), (3000, "1M")])
def test_json_values_keep_their_types(n_copies, memory):
    write_records(RECORDS | MIXED, n_copies)
    texts = {
        "mixed": ["1", "1", "true", None],
        "huge": [str(10**30), "1", "2", "3"],
        "deep": ['[{"a": 1}]', "[]", "[]", "[]"],
    }
    for name, columns in ("l.jsonl", RECORDS | MIXED), ("l.parquet", RECORDS | texts):
        found = kept("t.jsonl", name, memory=memory)
        assert repr({key: values[-4:] for key, values in found.items()}) == repr(columns)
        assert all(values == values[:4] * n_copies for values in found.values())
    assert kept("t.jsonl", "l.csv", memory=memory)["zip"][:4] == RECORDS["zip"]


@pytest.mark.filterwarnings("ignore::klump.TableWarning")
@pytest.mark.parametrize("memory", [None, "1M"])
def test_late_keys_and_bad_lines_keep_values_in_their_rows(memory):
    lines = [f'{{"x": {row % 2}, "early": {row}}}' for row in range(30_000)]
    lines += ['{"x": 1, "early": true, "lost": 1, oops', '{"x": 0, "late": false}']
    Path("t.jsonl").write_text("\n".join([*lines, '{"x": 1, "early": 0.5}']))
    found = kept("t.jsonl", "l.parquet", memory=memory, skip_bad_rows=True)
    assert found["early"] == [*range(30_000), None, None, 0.5] and "lost" not in found
    assert found["late"] == [None] * 30_001 + [False, None]


def test_a_stream_keeps_json_values():
    write_records(RECORDS | MIXED)
    run("stream t.jsonl -k 2 --columns x --labels l.jsonl --keep all")
    found = {key: [row[key] for row in read("l.jsonl")] for key in RECORDS | MIXED}
    assert repr(found) == repr(RECORDS | MIXED)


def write_workbook():
    book = openpyxl.Workbook()
    cells = {
        "zip": (501, "00000"),
        "zip4": (5011234, "00000\\-0000"),
        "opens": (dt.time(9), "hh:mm"),
        "day": (dt.date(2024, 1, 31), "yyyy-mm-dd"),
        "seen": (dt.datetime(2024, 1, 31, 9, 30, 0, 250_000), "yyyy-mm-dd hh:mm"),
        "flag": (False, "General"),
        "rate": (0.35, "0%"),
        "code": ("007", "@"),
    }
    book.active.append(["x", *cells])
    for row, x in enumerate(X, 2):
        book.active.cell(row, 1, x)
        for column, (value, shown) in enumerate(cells.values(), 2):
            book.active.cell(row, column, value).number_format = shown
    book.active.append(["Total", "x"])
    book.save("t.xlsx")
    return {name: value for name, (value, _) in cells.items()}


def test_a_workbook_keeps_what_its_owner_sees():
    typed = write_workbook() | {"zip": "00501", "zip4": "00501-1234", "opens": "09:00:00"}
    as_json = typed | {"day": "2024-01-31", "seen": "2024-01-31 09:30:00.250"}
    as_text = as_json | {"flag": "false", "rate": "35%"}
    for name, row in ("l.parquet", typed), ("l.jsonl", as_json), ("l.csv", as_text):
        assert repr(kept("t.xlsx", name)) == repr({key: [row[key]] * 4 for key in row})


NINE = dt.datetime(2024, 1, 31, 9, tzinfo=dt.timezone.utc)
# A value, its type, and its JSON.
ARROW = {
    "flag": (False, pa.bool_(), False),
    "real": (1.0, pa.float64(), 1.0),
    "single": (0.1, pa.float32(), 0.1),
    "long": (2**63 - 1, pa.int64(), 2**63 - 1),
    "price": (Decimal("1.50"), pa.decimal128(5, 2), 1.5),
    "text": (" 007", pa.string(), " 007"),
    "level": ("a", pa.dictionary(pa.int32(), pa.string()), "a"),
    "map": ([("k", 1), ("l", None)], pa.map_(pa.string(), pa.int64()), {"k": 1, "l": None}),
    "items": ([{"ok": True}], pa.list_(pa.struct({"ok": pa.bool_()})), [{"ok": True}]),
    "offset": (NINE, pa.timestamp("us", "+05:30"), "2024-01-31 14:30:00+05:30"),
    "named": (NINE, pa.timestamp("us", "Europe/Berlin"), "2024-01-31 09:00:00+00:00"),
    "day": (dt.date(9999, 12, 31), pa.date32(), "9999-12-31"),
}


@pytest.mark.parametrize(("n_copies", "memory"), [(1, None), (2500, "1M")])
def test_parquet_values_keep_their_types(n_copies, memory):
    columns = {
        name: pa.array([value, None, None, value] * n_copies, kind)
        for name, (value, kind, _) in ARROW.items()
    }
    table = pa.table({"x": X * n_copies} | columns)
    pq.write_table(table, "t.parquet", row_group_size=3001)
    kept("t.parquet", "l.parquet", memory=memory)
    written = pq.read_table("l.parquet").drop_columns("cluster")
    assert written.to_pylist() == table.to_pylist() and written["named"].type.tz == "Europe/Berlin"
    for source in "t.parquet", pa.Table.from_batches(table.to_batches(999)):
        found = kept(source, "l.jsonl", memory=memory)
        for name, (*_, value) in ARROW.items():
            assert repr(found[name]) == repr([value, None, None, value] * n_copies), name
    texts = kept("t.parquet", "l.csv", memory=memory)
    assert (texts["map"][0], texts["offset"][0]) == ('{"k":1,"l":null}', ARROW["offset"][2])


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_timestamps_keep_their_years(store_schema):
    until = [dt.datetime(9999, 12, 31), dt.datetime(1600, 1, 1), None, dt.datetime(2024, 1, 31)]
    table = pa.table({"x": X, "all": [[moment] for moment in until], "until": until})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": store_schema}
    pq.write_table(table, "t.parquet", **options)
    found = kept("t.parquet", "l.parquet")
    assert [moment and moment.replace(tzinfo=None) for moment in found["until"]] == until
    assert found["all"] == [[moment] for moment in found["until"]]
    assert kept("t.parquet", "l.csv")["until"][0].startswith("9999-12-31 00:00:00")


def test_frames_keep_flags_and_seconds():
    flags = [True, None, False, False]
    for frame in pd.DataFrame({"x": X, "flag": flags}), {"x": X, "flag": flags}:
        assert repr(kept(frame, "l.parquet")["flag"]) == repr(flags)
    klump.fit(pa.table({"x": X, "at": pa.array([NINE] * 4, pa.timestamp("s", "UTC"))}), 2,
              columns="x", labels="l.parquet", keep="at")  # fmt: skip
    assert pq.ParquetFile("l.parquet").schema.column(0).logical_type.type == "TIMESTAMP"


def test_spark_reads_back_what_was_kept(spark, tmp_path):
    frame = spark.range(4).selectExpr(
        "id * id as x",
        "timestamp'9999-12-31 00:00:00' as until",
        "timestamp'2024-01-31 09:00:00' as seen",
        "map('k', id) as map",
        "array(timestamp'9999-12-31 00:00:00') as list",
        "cast(id as decimal(9, 2)) as price",
        "id > 1 as flag",
    )
    frame.coalesce(1).write.parquet(str(tmp_path / "spark"))
    write_records(RECORDS | MIXED)
    first = write_workbook()

    def read_back(source, name):
        klump.fit(source, 2, columns="x", labels=name, keep="all")
        return spark.read.parquet(str(tmp_path / name)).drop("cluster")

    back = read_back(next(Path("spark").glob("*.parquet")), "a.parquet")
    assert back.dtypes == frame.dtypes and back.collect() == frame.collect()
    assert [row.tags for row in read_back("t.jsonl", "b.parquet").collect()] == RECORDS["tags"]
    row = read_back("t.xlsx", "c.parquet").first()
    assert (row.day, row.seen, row.opens) == (first["day"], first["seen"], "09:00:00")
