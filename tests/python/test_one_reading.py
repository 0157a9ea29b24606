"""The same values give the same roles and labels, in every format and as every kind of object."""

import gzip
import json
import subprocess
import sys
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

N_ROWS = 4000
# Too little for the table in any format.
LITTLE = "1M"


def table_of(seed):
    """Three overlapping groups, in columns of every kind, in a random order and with gaps."""
    random = np.random.default_rng(seed)
    group = random.integers(3, size=N_ROWS)

    def around(spread):
        return random.permutation(3)[group] * spread + random.normal(size=N_ROWS)

    def with_gaps(values):
        return [None if random.random() < 0.02 else value for value in values]

    words = np.array(["north", 'so "called"', "east, far", "süd"])
    columns = {
        "customer_id": [f"C{row:05}" for row in random.permutation(N_ROWS)],
        "height": with_gaps(around(3).round(3).tolist()),
        "spend": np.exp(around(2) / 2).round(2).tolist(),
        "visits": with_gaps(random.poisson(3 + 5 * group).tolist()),
        "area": with_gaps(words[(group + (random.random(N_ROWS) < 0.2)) % 4].tolist()),
        "member": (around(1) > 1).tolist(),
        "joined": [date(2020, 1, 1) + timedelta(int(day)) for day in 100 * around(1)],
        "embedding": np.stack([around(2) for _ in range(3)], 1).round(3).tolist(),
        "country": ["NL"] * N_ROWS,
    }
    start = datetime(2024, 3, 1, 22, tzinfo=ZoneInfo("Asia/Kolkata"))
    columns["seen"] = [start + timedelta(minutes=int(60 * hours)) for hours in around(3)]
    names = [str(name) for name in random.permutation(list(columns))]
    # Last and sorted, which is where a partitioned folder puts it.
    shelf = np.sort(random.choice(["a b", "c/d", "e"], N_ROWS)).tolist()
    return pa.table({name: columns[name] for name in names} | {"shelf": shelf})


def as_text(value):
    return json.dumps(value) if isinstance(value, list) else value


def csv_of(table):
    return pd.DataFrame(table.to_pydict(), dtype=object).map(as_text).to_csv(index=False).encode()


def json_lines_of(table):
    return "".join(json.dumps(row, default=str) + "\n" for row in table.to_pylist()).encode()


def write_workbook(table, path):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(table.column_names)
    for row in table.to_pylist():
        sheet.append([str(v) if isinstance(v, datetime) else as_text(v) for v in row.values()])
    book.save(path)


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=700)


def bytes_from(spell, pack=bytes):
    return lambda table, path: path.write_bytes(pack(spell(table)))


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def in_parts(write, extension):
    """Of uneven lengths, one of them empty, and all but the first with their columns reversed."""

    def write_parts(table, path):
        path.mkdir()
        (path / "_SUCCESS").touch()
        turned = table.select(table.column_names[::-1])
        parts = [table[:1500], turned[1500:1501], turned[:0], turned[1501:]]
        for number, part in enumerate(parts):
            write(part, path / f"part-{number}.{extension}")

    return write_parts


def partitioned(kind):
    return lambda table, path: ds.write_dataset(
        table, path, format=kind, partitioning=["shelf"], partitioning_flavor="hive"
    )


WRITERS = {
    "t.csv": bytes_from(csv_of),
    "t.csv.gz": bytes_from(csv_of, gzip.compress),
    "t.csv.zst": bytes_from(csv_of, zstd),
    "t.jsonl": bytes_from(json_lines_of),
    "t.parquet": pq.write_table,
    "pandas.parquet": lambda table, path: table.to_pandas().rename(lambda i: -i).to_parquet(path),
    "t.feather": feather.write_feather,
    "polars.arrow": lambda table, path: pl.DataFrame(table).write_ipc(path, compression="zstd"),
    "t.arrows": write_stream,
    "t.xlsx": write_workbook,
    "csv": in_parts(bytes_from(csv_of), "csv"),
    "json": in_parts(bytes_from(json_lines_of, zstd), "json.zst"),
    "parquet": in_parts(pq.write_table, "parquet"),
    "hive": partitioned("parquet"),
    "hive-arrow": partitioned("arrow"),
}
OBJECTS = {
    "pandas": lambda table: table.to_pandas(),
    "pandas on Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "batch": lambda table: table.to_batches()[0],
    "reader": lambda table: table.to_reader(max_chunksize=900),
    "lists": lambda table: table.to_pydict(),
    "series": lambda table: dict(table.to_pandas().items()),
    "Arrow arrays": lambda table: dict(zip(table.column_names, table.columns, strict=True)),
    "rows": lambda table: table.to_pylist(),
    "records": lambda table: table.to_pandas().to_records(index=False),
}


def roles(result):
    return [(column["column"], column["role"]) for column in result.to_dict()["columns"]]


@pytest.fixture(scope="module", params=[1, 2])
def case(request):
    table = table_of(request.param)
    options = {"k": 3, "seed": request.param}
    if request.param == 2:
        # Dates count only when they are named.
        options["columns"] = [c for c in table.column_names if c not in ("customer_id", "country")]
    expected = klump.fit(table, **options)
    assert {"id", "numeric", "category", "date", "vector"} <= {role for _, role in roles(expected)}
    return table, options, expected


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_roles_and_labels(case, name, tmp_path):
    table, options, expected = case
    path = tmp_path / name
    WRITERS[name](table, path)
    whole = klump.fit(path, **options)
    assert roles(whole) == roles(expected)
    np.testing.assert_array_equal(whole.labels, expected.labels)
    assigned = expected.assign(table)
    for memory in [None] if name == "t.xlsx" else [None, LITTLE]:
        predicted = expected.assign(path, memory=memory)
        np.testing.assert_array_equal(predicted.labels, assigned.labels)
        np.testing.assert_allclose(predicted.distances, assigned.distances, rtol=1e-5)
    if name != "t.xlsx":
        passes = klump.fit(path, memory=LITTLE, **options)
        assert passes.to_dict()["n_sampled"] < N_ROWS
        assert roles(passes) == roles(expected)
        # The weights of the columns come from a sample, which moves the borders a little.
        assert klump.metrics.adjusted_rand_score(passes.labels, expected.labels) > 0.95


@pytest.mark.parametrize("name", OBJECTS)
def test_every_kind_of_object_gives_the_same_roles_and_labels(case, name):
    table, options, expected = case
    found = klump.fit(OBJECTS[name](table), **options)
    assert roles(found) == roles(expected)
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_array_equal(expected.predict(OBJECTS[name](table)), expected.predict(table))


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.csv.zst", "t.jsonl"])
def test_a_stream_ends_with_the_preparation_of_a_fit(case, name, tmp_path):
    table, options, expected = case
    WRITERS[name](table, tmp_path / name)
    line = [sys.executable, "-m", "klump", "stream", name, "-k3", f"--seed={options['seed']}"]
    line += [f"--columns={column}" for column in options.get("columns", [])]
    subprocess.run([*line, "--state=state"], cwd=tmp_path, check=True, capture_output=True)
    found = klump.load(tmp_path / "state").predict(table)
    assert klump.metrics.adjusted_rand_score(found, expected.labels) > 0.95
