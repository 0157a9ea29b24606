"""The events of `klump stream`, and `klump predict` on rows as they come."""

import gzip
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import klump

COMMAND = [sys.executable, "-m", "klump"]
CENTERS = np.array([[0.0, 0.0], [20.0, 0.0], [0.0, 20.0], [10.0, 10.0]])

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(arguments, text=None, status=0):
    line = [*COMMAND, *arguments.split()]
    done = subprocess.run(line, input=text, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stderr
    return done


def watch(table, flags):
    """The events of all lines, and the last line."""
    table.to_csv("rows.csv", index=False, float_format="%.3f")
    lines = [json.loads(line) for line in run(f"stream rows.csv {flags}").stdout.splitlines()]
    return [event for line in lines for event in line["events"]], lines[-1]


def groups(n_rows, shares=(1 / 3, 1 / 3, 1 / 3, 0), centers=CENTERS, seed=0):
    random = np.random.default_rng(seed)
    rows = centers[random.choice(4, n_rows, p=shares)] + random.normal(size=(n_rows, 2))
    return pd.DataFrame(rows.round(3), columns=["x", "y"])


@pytest.mark.parametrize("sensor", [None, "PT08.S1(CO)", "PT08.S3(NOx)", "PT08.S4(NO2)"])
def test_a_tripled_sensor_is_named_within_200_rows(shared, sensor):
    table = pd.read_csv(shared / "data" / "tables" / "airquality.csv.gz", na_values="-200")
    if sensor:
        table.loc[5000:, sensor] *= 3
    events, _ = watch(table[:5300], "-k 3 --every 100")
    named = {event.get("column") for event in events if 5000 < event["row"] <= 5200}
    assert named - {None} == {sensor} - {None}


def steady(kind, n_rows):
    random = np.random.default_rng(1)
    noise = random.normal(size=(n_rows, 2))
    if kind == "groups":
        return groups(n_rows)
    if kind == "mixed":
        plan = random.choice(["a", "b", "rare"], n_rows, p=[0.7, 0.299, 0.001])
        spend = np.where(random.random(n_rows) < 0.1, np.nan, np.exp(2 * noise[:, 0] + 3))
        return pd.DataFrame({"spend": spend, "calls": random.poisson(0.05, n_rows), "plan": plan})
    rows = {
        "cloud": lambda: noise,
        "heavy tails": lambda: random.standard_t(2, (n_rows, 2)),
        "sticky": lambda: lfilter([1], [1, -0.95], noise, axis=0),
        "daily": lambda: noise + 3 * np.sin(np.arange(n_rows) * 2 * np.pi / 24)[:, None],
    }
    return pd.DataFrame(rows[kind](), columns=["x", "y"])


@pytest.mark.parametrize(
    ("kind", "n_rows"),
    [
        ("groups", 1_000_000),
        *((kind, 100_000) for kind in ("cloud", "heavy tails", "sticky", "daily", "mixed")),
    ],
)
def test_a_steady_stream_has_no_events(kind, n_rows):
    events, last = watch(steady(kind, n_rows), "-k 3")
    assert last["rows"] == n_rows
    assert len(events) <= n_rows // 1_000_000, events


@pytest.mark.parametrize(
    ("later", "kind", "place"),
    [
        ({"shares": (0.8, 0.1, 0.1, 0)}, "grew", [0, 0]),
        ({"shares": (0.5, 0.5, 0, 0)}, "shrank", [0, 20]),
        ({"centers": CENTERS + [[0, 0], [0, 2], [0, 0], [0, 0]]}, "moved", [20, 0]),
        ({"shares": (0.25, 0.25, 0.25, 0.25)}, "appeared", None),
    ],
    ids=["grew", "shrank", "moved", "appeared"],
)
def test_a_change_of_the_clusters_is_named(later, kind, place):
    table = pd.concat([groups(20_000), groups(3000, seed=1, **later)])
    events, last = watch(table, "-k 3 --every 1000")
    assert all(event["row"] > 20_000 for event in events)
    (event,) = (event for event in events if event["event"] == kind)
    assert event["row"] < 21_000
    if place:
        assert_allclose(last["centers"][event["cluster"]], place, atol=1)


def test_a_category_and_a_constant_can_drift():
    plans = np.random.default_rng(0).choice(["a", "b"], 12_000)
    table = groups(12_000).assign(plan=plans, valve=5.5)
    table.loc[8000:, "plan"], table.loc[10_000:, "valve"] = "c", 2.5
    events, _ = watch(table, "-k 3")
    drifts = [(event["column"], event["row"] // 200) for event in events if "column" in event]
    assert drifts == [("plan", 40), ("valve", 50)]


@pytest.fixture
def model():
    table = groups(600, shares=(0.5, 0.3, 0.2, 0)).assign(order_id=range(600))
    table.to_csv("train.csv", index=False)
    klump.fit("train.csv", k=3).save("model.klump")


def test_predict_shows_the_shares_beside_those_of_training(model):
    groups(500, shares=(0.5, 0.3, 0.2, 0), seed=1).to_csv("same.csv", index=False)
    groups(500, shares=(0.2, 0.3, 0.5, 0), seed=1).to_csv("other.csv", index=False)
    same, other = (
        json.loads(run(f"predict model.klump {name}.csv --json").stdout)
        for name in ("same", "other")
    )
    assert_allclose(other["training_shares"], [0.5, 0.3, 0.2], atol=0.05)
    assert_allclose(other["shares"], [0.2, 0.3, 0.5], atol=0.05)
    assert not same["warnings"]
    (warning,) = (warning for warning in other["warnings"] if "shares differ" in warning)
    assert "cluster 0" in warning and "cluster 2" in warning and "cluster 1" not in warning
    assert "In training" in run("predict model.klump other.csv --labels labels.csv").stdout
    assert "shares" not in run("predict model.klump -", "x,y\n0,20\n1,20\n").stderr


ORDERS = [
    "order_id,x,note,y\n001,0.5,a,0.25\n",
    '002,20,"two\n',
    'lines",0\n003,,b,19.5\n004,90,c,90\n',
    "005,1,d,1",
]
OBJECTS = ['{"order_id": 1, "x": 0.5}\n', '{"y": 0, "x": 2', '0, "order_id": 2}\n', '{"y": 19}']
ARRAYS = ['["order_id", "x", "y"]\n[1, 0.5, NaN]\n', "[2, 2", "0, 0]\n", "[3, null, 19]"]


@pytest.mark.parametrize("pieces", [ORDERS, OBJECTS, ARRAYS], ids=["csv", "objects", "arrays"])
def test_predict_labels_a_pipe_as_its_rows_come_and_as_it_would_a_file(model, start, pieces):
    Path("new").write_text("".join(pieces))
    expected = run("predict model.klump new").stdout
    assert run("predict model.klump -", "".join(pieces)).stdout == expected
    process, found = start("predict model.klump -"), []
    for piece, n_lines in zip(pieces, [2, 0, 1, 0], strict=True):
        process.stdin.write(piece)
        process.stdin.flush()
        found += [process.stdout.readline() for _ in range(n_lines)]
    process.stdin.close()
    assert "".join(found) + process.stdout.read() == expected
    assert process.wait() == 0


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_predict_unpacks_and_decodes_a_pipe(model, start, pack):
    pieces = [pack(text.encode("cp936")) for text in ("x,y,city\n0,0,北京\n", "20,0,上海\n")]
    Path("new").write_bytes(b"".join(pieces))
    flags = "--encoding cp936 --keep city"
    expected = run(f"predict model.klump new {flags}").stdout.encode().splitlines(True)
    assert expected[2].startswith("上海,".encode())
    whole, slow = (start(f"predict model.klump - {flags}") for _ in range(2))
    whole.stdin.buffer.write(b"".join(pieces))
    whole.stdin.close()
    assert list(whole.stdout.buffer) == expected
    for piece, lines in zip(pieces, [expected[:2], expected[2:]], strict=True):
        slow.stdin.buffer.write(piece)
        slow.stdin.flush()
        assert [slow.stdout.buffer.readline() for _ in lines] == lines


def test_predict_takes_a_binary_format_from_a_pipe(model):
    line = [*COMMAND, "predict", "model.klump", "-"]
    packed = gzip.compress(pd.read_csv("train.csv").to_parquet())
    done = subprocess.run(line, input=packed, capture_output=True, check=True)
    assert done.stdout.decode() == run("predict model.klump train.csv").stdout
    assert "one file" in run("predict model.klump train.csv train.csv -f", status=1).stderr


@posix
def test_predict_follows_a_file_across_rotation_until_ctrl_c(model, start):
    lines = Path("train.csv").read_text().splitlines(keepends=True)
    expected = run("predict model.klump train.csv").stdout.splitlines(keepends=True)
    Path("log.csv").write_text("".join(lines[:5]) + lines[5][:3])
    process = start("predict model.klump log.csv --follow")
    assert [process.stdout.readline() for _ in range(5)] == expected[:5]
    with open("log.csv", "a") as file:
        file.write(lines[5][3:])
    Path("log.csv").rename("log.1")
    Path("log.csv").write_text("".join(lines[:1] + lines[6:9]))
    assert [process.stdout.readline() for _ in range(4)] == expected[5:9]
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert (
        "standard output" in run("predict model.klump log.csv -f --labels l.csv", status=1).stderr
    )
