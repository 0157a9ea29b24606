"""`klump stream`."""

import gzip
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import klump

COMMAND = [sys.executable, "-m", "klump", "stream"]
X, TRUTH = make_blobs(1000, 2, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
TABLE = pd.DataFrame(X.round(4), columns=["x", "y"])
CSV = TABLE.to_csv(index=False, lineterminator="\n")
LINES = CSV.splitlines(keepends=True)
RESUMABLE = "rows.csv -k 3 --every 100 -o centers.jsonl --labels labels.csv --state state"

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text(CSV)


def stream(arguments, text="", status=0):
    # On a stalled machine, a pipe's reports by the clock would add lines.
    line = [*COMMAND, *arguments.split(), *["--every", "1d"] * ("--every" not in arguments)]
    done = subprocess.run(line, input=text, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


@pytest.fixture
def start(start):
    return lambda arguments: start(f"stream {arguments}")


def send(process, lines):
    process.stdin.write("".join(lines))
    process.stdin.flush()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def written(*names):
    return [Path(name).read_bytes() for name in names or ["centers.jsonl", "labels.csv", "state"]]


def test_centres_are_written_in_the_inputs_units_and_rows_are_labelled():
    reports, _ = stream("rows.csv -k 3 --every 100 --labels labels.csv")
    assert [report["rows"] for report in reports] == [*range(100, 1001, 100), 1000]
    assert [report["final"] for report in reports] == [False] * 10 + [True]
    labels = pd.read_csv("labels.csv")
    assert_array_equal(labels["row"], range(1, 1001))
    assert adjusted_rand_score(TRUTH, labels["cluster"]) == 1
    assert_allclose(reports[-1]["centers"], TABLE.groupby(labels["cluster"]).mean())
    gaps = (TABLE - np.array(reports[-1]["centers"])[labels["cluster"]]) / TABLE.std(ddof=0)
    assert_allclose(labels["distance"], np.linalg.norm(gaps, axis=1), atol=0.05)
    assert labels["outlier"].dtype == bool and labels["outlier"].sum() < 10


@pytest.mark.parametrize("source", ["csv", "jsonl"])
def test_labels_carry_the_id_or_the_kept_columns(source):
    ids = [f"{row:05}" for row in range(1000)]
    table = TABLE.assign(order_id=ids, cluster='a, "b"', formula="=1+x")
    table.loc[500, ["x", "y"]] = None
    lines = table.to_json(orient="records", lines=True)
    text = lines if source == "jsonl" else table.to_csv(index=False)
    stream("-k 3 --labels ids.csv", text)
    labels = pd.read_csv("ids.csv", dtype={"order_id": str})
    assert list(labels) == ["row", "order_id", "cluster", "distance", "outlier"]
    assert list(labels["order_id"]) == ids
    assert list(labels.index[labels["cluster"] == -1]) == [500]

    stream("-k 3 --labels kept.tsv --keep formula,cluster", text)
    kept = pd.read_csv("kept.tsv", sep="\t")
    assert list(kept) == ["row", "formula", "input_cluster", "cluster", "distance", "outlier"]
    assert set(kept["formula"] + kept["input_cluster"]) == {'\'=1+xa, "b"'}
    stream("-k 3 --labels all.jsonl --keep all", text)
    kept = pd.read_json("all.jsonl", lines=True, dtype={"order_id": str})
    assert_allclose(kept[["x", "y"]], table[["x", "y"]])
    assert list(kept["order_id"]) == ids
    assert 'no column "z"' in stream("-k 3 --labels z.csv --keep z", text, status=1)[1]


def test_the_kept_columns_cannot_change_within_a_file():
    stream(RESUMABLE)
    assert "--keep id, which is now x" in stream(RESUMABLE + " --keep x", status=1)[1]
    respelled = RESUMABLE.replace("labels.csv", "./labels.csv")
    assert "--keep id, which is now x" in stream(respelled + " --keep x", status=1)[1]
    stream(RESUMABLE.replace("labels.csv", "other.csv") + " --keep x")


def test_predict_labels_with_a_state():
    table = TABLE.assign(id=range(1000), y=TABLE["y"] * 1000 + 5)
    (report,), _ = stream("-k 3 --state state", table.to_csv(index=False))
    table[["y", "id", "x"]].to_csv("new.csv", index=False)
    predict = [*COMMAND[:-1], "predict", "state", "new.csv", "--labels", "labels.csv"]
    subprocess.run(predict, check=True, capture_output=True)
    labels, rows = pd.read_csv("labels.csv"), table[["x", "y"]]
    gaps = (rows.to_numpy()[:, None] - report["centers"]) / rows.std(ddof=0).to_numpy()
    assert_array_equal(labels["id"], table["id"])
    assert_array_equal(labels["cluster"], np.linalg.norm(gaps, axis=2).argmin(axis=1))
    assert_allclose(labels["distance"], np.linalg.norm(gaps, axis=2).min(axis=1))
    assert_array_equal(klump.load("state").predict("new.csv"), labels["cluster"])

    Path("state").unlink()
    stream("-k 3 --state state", "x\n1.5\n", status=1)
    assert "still in its warm-up" in subprocess.run(predict, capture_output=True, text=True).stderr


def test_a_time_in_the_far_future_is_reported_and_not_believed():
    table, arguments = TABLE.assign(at=np.arange(1000.0)), "-k 3 --time at --half-life 300"
    (clean,), _ = stream(arguments, table.to_csv(index=False))
    table.loc[400, "at"] = 1e12
    (report,), messages = stream(arguments, table.to_csv(index=False))
    assert "lies far ahead" in messages
    assert_allclose(report["weights"], clean["weights"], rtol=1e-3)


def test_the_command_and_python_agree():
    (report,), _ = stream("-k 7 --scale none --half-life 300 --seed 4", CSV)
    model = klump.StreamingKMeans(7, half_life=300, random_state=4).partial_fit(TABLE)
    # The command's earlier answers give its last one a second start.
    assert 0.97 < report["inertia_bound"] / model.inertia_bound_ <= 1 + 1e-12
    assert_allclose(sum(report["weights"]), model.cluster_weights_.sum())


DECORATED = TABLE.assign(id=range(1000), note="a, b", day="2030-01-31")[
    ["id", "x", "note", "y", "day"]
]
ARRAYS = [list(DECORATED), *DECORATED.to_numpy().tolist()]
FORMS = {
    "semicolons and commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs, BOM and CRLF": "\ufeff" + TABLE.to_csv(index=False, sep="\t", lineterminator="\r\n"),
    "title and blank rows": "Readings\n\n" + "".join(LINES[:500]) + ",\n\n" + "".join(LINES[500:]),
    "keep-alive lines": "\n" * 300 + "".join(line + "\n" * 30 for line in LINES),
    "header again": "".join([*LINES[:50], LINES[0], *LINES[50:500], LINES[0], *LINES[500:]]),
    "no header or last line end": "".join(LINES[1:]).rstrip(),
    "ids and text": DECORATED.to_csv(index=False),
    "JSON Lines": DECORATED.to_json(orient="records", lines=True),
    "JSON arrays": "".join(json.dumps(row) + "\n" for row in ARRAYS + ARRAYS[:1]),
    "JSON arrays without a header": "".join(json.dumps(row) + "\n" for row in ARRAYS[1:]),
    "JSON with NaN": "".join(
        json.dumps(row) + "\n" for row in TABLE.assign(z=np.nan).to_dict("records")
    ),
    "savetxt": "# x y\n" + TABLE.to_csv(index=False, header=False, sep=" "),
    "R's short header": "x\ty\n" + TABLE.rename("r{}".format).to_csv(header=False, sep="\t"),
    "declared separator": "sep=^\n" + TABLE.to_csv(index=False, sep="^"),
    "stray quotes in TSV": DECORATED.to_csv(index=False, sep="\t").replace("a, b", '"a'),
    "vectors": "".join(json.dumps({"at": row}) + "\n" for row in TABLE.to_numpy().tolist()),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_ways_of_saving_give_the_same_centres(form):
    (clean,), (other,) = (stream("-k 3 --scale standard", text)[0] for text in (CSV, FORMS[form]))
    assert (other["centers"], other["skipped"]) == (clean["centers"], 0)


@pytest.mark.parametrize(
    ("values", "flags", "expected"),
    [
        ([1000, 1001, 1010, 1011] * 250, "-k 2", [1000.5, 1010.5]),
        (
            np.repeat([0, 100, 200], 1000) + np.arange(3000) % 100 / 100,
            "-k 3",
            [0.495, 100.495, 200.495],
        ),
        ([1] * 5, "-k 1 --half-life 1000", [1]),
    ],
    ids=["far from zero", "sorted", "constant"],
)
def test_centres_end_on_the_groups(values, flags, expected):
    reports, _ = stream(flags, pd.DataFrame({"x": values}, dtype=float).to_csv(index=False))
    assert_allclose(np.sort(np.ravel(reports[-1]["centers"])), expected)


def test_broken_records_are_counted_and_leave_no_trace():
    faults = ["nan,NA", "1,inf", "?,", "-inf,2", "1", "1,2,3", '"1,2', "Total,1", "\0\0"]
    lines, places = list(LINES), [*range(3, 120, 13), *range(500, 590, 10)]
    for place, fault in zip(places, faults * 2, strict=True):
        lines.insert(place - 1, fault + "\n")
    clean, _ = stream("-k 3 --every 70 --labels clean.csv", CSV)
    reports, messages = stream("-k 3 --every 70 --labels labels.csv", "".join(lines))
    assert [report | {"skipped": 0} for report in reports] == clean
    assert reports[-1]["skipped"] == len(places)
    assert "skipped: standard input, line 3: " in messages
    assert messages.count("skipped: ") <= 2 and "18 skipped" in messages
    labels = pd.read_csv("labels.csv", index_col="row")
    assert list(labels.index[labels["cluster"] == -1] + 1) == places
    assert_array_equal(labels.dropna(), pd.read_csv("clean.csv", index_col="row"))


def test_an_endless_line_costs_only_itself():
    (report,), messages = stream("-k 3", "".join([*LINES[:9], "7" * (17 << 20) + "\n", *LINES[9:]]))
    assert (report["rows"], report["skipped"]) == (1000, 1)
    assert "line 10: this line is longer" in messages


def test_a_constant_column_is_kept_and_counts_once_it_varies():
    table = pd.DataFrame({"x": np.linspace(0, 1, 1000) * 618 % 1, "valve": [0] * 600 + [50] * 400})
    reports, _ = stream("-k 4 --every 500", table.to_csv(index=False))
    assert [report["columns"] for report in reports] == [["x", "valve"]] * 3
    assert_allclose([center[1] for center in reports[0]["centers"]], 0, atol=1e-6)
    assert_allclose(
        sorted(center[1] for center in reports[-1]["centers"]), [0, 0, 50, 50], atol=1e-6
    )


def test_weights_and_a_half_life_in_time():
    text = "at,n,value\n2030-01-01T00:00:00Z,4,0\n2030-01-01T03:00:00+01:00,3,8\n"
    (report,), _ = stream("-k 1 --time at --half-life 1h --weight n --scale none", text)
    assert (report["weights"], report["centers"]) == ([4], [[6]])


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ("-k 3", "", "no rows"),
        ("-k 3", "x,y\n1.5,2\n", "only 1 usable row for 3 clusters"),
        ("-k 3", "a,b\n" + "red,blue\n" * 300, "no column can be clustered"),
        ("-k 3 --columns z", CSV, 'standard input: no column "z"'),
        ("-k 3", CSV + "y,x\n1,2\n", "line 1002: this header differs"),
        ("-k 1", "x;y\n1.234;5\n2.345;6\n", "--decimal"),
        ("-k 3 --labels labels.feather", CSV, "written line by line"),
        ("-k 3 --labels labels.csv.zst", CSV, "written line by line"),
        ("-k 3 --labels labels.npy", CSV, "written line by line"),
        ("-k 3 -o centers.jsonl.gz", CSV, "written line by line"),
        ("-k 3 --encoding klingon", CSV, "unknown encoding"),
        ("-k 1", '[\n{"x": 1},\n{"x": 2}\n]\n', "one JSON array"),
        ("-k 1", '["x", "y"]\n[1, 2]\n[3, 5]\n["y", "x"]\n', "line 4: this header differs"),
        (". -k 3", "", "not from a folder"),
        ("-k 0", CSV, "-k: lower than 1"),
        ("rows.csv -k 3 -o rows.csv", "", "this is an input"),
        ("-k 3 --labels -", CSV, "--output"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(arguments, text, message):
    assert message in stream(arguments, text, status=1)[1]


def test_a_trickle_is_not_held_back(start):
    process = start("-k 2 --scale none --every 1")
    send(process, LINES[:3])
    assert json.loads(process.stdout.readline())["rows"] == 2
    send(process, LINES[3])
    assert json.loads(process.stdout.readline())["rows"] == 3


def test_a_steady_trickle_is_not_held_back_either(start):
    process, lines, output = start("-k 2 --scale none --every 1 -o out"), iter(LINES), Path("out")
    wait_for(output.exists)
    while not output.stat().st_size:
        send(process, next(lines))
        time.sleep(0.05)
    assert len(list(lines)) > len(LINES) - 200


@posix
@pytest.mark.parametrize(("stop", "n_lines"), [(signal.SIGTERM, 401), (signal.SIGINT, 51)])
def test_a_signal_checkpoints_and_a_pipe_resumes(start, stop, n_lines):
    process = start("-k 3 --every 400 --state state --checkpoint-every 1h")
    send(process, LINES[:n_lines])
    (process.stdout if n_lines > 200 else process.stderr).readline()
    assert "another process" in stream("-k 3 --state state", status=1)[1]
    process.send_signal(stop)
    assert process.wait() == (-stop if stop == signal.SIGINT else 128 + stop)
    reached = "after row 400" if n_lines > 200 else "after 51 lines of the warm-up"
    assert f"stopped {reached}" in process.stderr.read()
    reports, messages = stream(
        "-k 3 --every 400 --state state", "".join([LINES[0], *LINES[n_lines:]])
    )
    assert f"resuming {reached}" in messages
    assert reports[-1] == stream("-k 3 --every 400", CSV)[0][-1]


@posix
def test_a_growing_file_is_followed_through_half_lines_and_rotation(start):
    Path("rows.csv").write_text("".join(LINES[:301]) + LINES[301][:4])
    process = start("rows.csv --follow -k 3 --every 300")
    reports = [process.stdout.readline()]
    with open("rows.csv", "a") as file:
        file.write("".join([LINES[301][4:], *LINES[302:701]]))
    Path("rows.csv").rename("rows.1")
    Path("rows.csv").write_text("".join([LINES[0], *LINES[701:]]))
    reports += [process.stdout.readline() for _ in range(2)]
    assert [json.loads(line) for line in reports] == stream("-k 3 --every 300", CSV)[0][:3]


def test_a_state_that_does_not_fit_is_refused_and_kept():
    stream(RESUMABLE)
    before = written()
    assert "with -k 3, which is now 4" in stream(RESUMABLE.replace("-k 3", "-k 4"), status=1)[1]
    assert "--half-life unset" in stream(RESUMABLE + " --half-life 9", status=1)[1]
    assert "did not write" in stream(RESUMABLE + "2", status=1)[1]
    assert "resuming after row 1,000" in stream(RESUMABLE)[1]
    Path("rows.csv").write_text("".join(LINES[:1] + LINES[:0:-1]))
    assert "not the file" in stream(RESUMABLE, status=1)[1]
    assert written() == before
    for damaged in before[2][:-9], before[2].replace(b"0", b"1"), b"", b"my notes":
        Path("state").write_bytes(damaged)
        assert "left as it is" in stream(RESUMABLE, status=1)[1]
        assert written() == [*before[:2], damaged]


def test_a_failed_run_leaves_older_outputs_alone():
    arguments = "rows.csv -k 3 -o centers.jsonl --labels labels.csv"
    stream(arguments)
    before = written("centers.jsonl", "labels.csv")
    for more, status in (" --columns typo", 1), ("", 0):
        stream(arguments + more, status=status)
        assert written("centers.jsonl", "labels.csv") == before


def test_a_restart_refuses_another_header_and_warns_of_a_cut_line():
    stream("-k 3 --state state", CSV)
    assert "header differs" in stream("-k 3 --state state", "a,b\n1,2\n", status=1)[1]
    (report,), messages = stream("-k 3 --state state", "Readings\nx,y\n1,2\nfoo,bar\n3,4")
    assert report["rows"] == 1002
    assert "line 5: the input ends without a line end" in messages


def test_a_state_takes_the_flags_that_its_messages_suggest():
    assert "no column" in stream("rows.csv -k 3 --state early --columns typo", status=1)[1]
    assert stream("rows.csv -k 3 --state early")[0] == stream("rows.csv -k 3")[0]
    arguments = "-k 1 --state state --scale none"
    assert "--decimal" in stream(arguments, "x;y\n" + "5;6\n7;9\n" * 150 + "1.234;5\n")[1]
    assert stream(arguments + " --decimal comma --na=-1", "1.234;5\n-1;5\n")[0][0]["rows"] == 302
    assert "--decimal" in stream(arguments + " --decimal point --na=-1", status=1)[1]


def test_a_followed_file_that_is_rewritten_is_read_from_its_start(start):
    Path("rows.csv").write_text("".join(LINES[:301]))
    process = start("rows.csv --follow -k 3 --every 300")
    process.stdout.readline()
    with open("rows.csv", "r+") as file:
        file.write("".join([LINES[0], *LINES[301:]]))
    assert json.loads(process.stdout.readline()) == stream("-k 3 --every 300", CSV)[0][1]


# How some text is saved, so that more can be appended, and the flags that read it.
WRAPPINGS = {
    "gzip": (lambda text: gzip.compress(text.encode()), ""),
    "zstd": (lambda text: pa.compress(text.encode(), "zstd", asbytes=True), ""),
    "UTF-16": (lambda text: text.encode("utf-16-le"), ""),
    "cp936": (lambda text: text.encode("cp936"), "--encoding cp936"),
    "UTF-8": (str.encode, ""),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_packed_or_encoded_file_is_read_and_resumed(wrapping):
    save, flags = WRAPPINGS[wrapping]
    lines = TABLE.assign(city=["北京", "Rome"] * 500).to_csv(index=False).splitlines(True)
    lines[0] = "\ufeff" * wrapping.startswith("UTF") + lines[0]
    arguments = f"{RESUMABLE} --keep city {flags}"
    for part in lines[:400], lines[400:]:
        with open("rows.csv", "wb" if part[0] == lines[0] else "ab") as file:
            file.write(save("".join(part)))
        _, messages = stream(arguments)
    assert "at line 401" in messages
    labels = pd.read_csv("labels.csv")
    assert list(labels["city"]) == ["北京", "Rome"] * 500
    assert adjusted_rand_score(TRUTH, labels["cluster"]) == 1
    Path("rows.csv").write_bytes(save("".join(lines[:1] + lines[:0:-1])))
    assert "not the file" in stream(arguments, status=1)[1]


@pytest.mark.parametrize("wrapping", ["zstd", "cp936"])
def test_a_packed_or_encoded_file_is_followed(start, wrapping):
    save, flags = WRAPPINGS[wrapping]
    Path("rows.csv").write_bytes(save("宽,高\n" + "".join(LINES[1:301])))
    process = start(f"rows.csv --follow -k 3 --every 300 {flags}")
    assert json.loads(process.stdout.readline())["columns"] == ["宽", "高"]
    with open("rows.csv", "ab") as file:
        file.write(save("".join(LINES[301:601])))
    assert json.loads(process.stdout.readline())["rows"] == 600


def test_a_file_that_is_not_lines_is_refused():
    TABLE.to_parquet("rows.parquet")
    Path("cut.csv.gz").write_bytes(gzip.compress(CSV.encode())[:-99])
    assert "use klump fit" in stream("rows.parquet -k 3", status=1)[1]
    assert "cut off" in stream("cut.csv.gz -k 3", status=1)[1]


def test_a_checkpoint_of_format_1_still_resumes():
    shutil.copy(Path(__file__).parent / "fixtures" / "checkpoint-format-1.state", "state")
    (report,), _ = stream("-k 2 --state state", "x\n0\n1\n10\n11\n")
    assert report["rows"] == 84
    assert_allclose(sorted(report["centers"]), [[0.5], [10.5]])


@posix
@pytest.mark.parametrize(
    ("method", "n_rows", "n_kills"),
    [
        ("online-cc", 400_000, 50),
        *((other, 60_000, 4) for other in ("cc", "rcc", "ct", "sequential")),
    ],
)
def test_kills_change_no_byte(start, method, n_rows, n_kills):
    random = np.random.default_rng(0)
    table = pd.DataFrame(make_blobs(n_rows, 3, centers=9, random_state=0)[0], columns=list("xyz"))
    table.mask(random.random(table.shape) < 2e-5).to_csv("rows.csv", index=False)
    arguments = RESUMABLE.replace("-k 3", f"-k 9 --method {method}")
    arguments += " --half-life 30000 --checkpoint-every 1ms"
    stream(arguments)
    unbroken = written()
    for name in "centers.jsonl", "labels.csv", "state":
        Path(name).unlink()

    labels, n_killed = Path("labels.csv"), 0
    for size in np.sort(random.integers(0.9 * len(unbroken[1]), size=n_kills)):
        process = start(arguments)
        process.stderr.readline()
        wait_for(lambda size=size: labels.exists() and labels.stat().st_size >= size)
        time.sleep(random.uniform(0, 0.002))
        process.kill()
        n_killed += process.wait() == -signal.SIGKILL
    stream(arguments)
    print(n_killed, "runs were killed before they had ended")
    assert n_killed >= n_kills / 2
    assert written() == unbroken
