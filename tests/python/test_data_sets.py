"""Tables in several files, Arrow's types, and the formats of labels."""

import gzip
import json
import pickle
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather, orc

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

VECTOR = pa.struct(
    [
        ("type", pa.int8()),
        ("size", pa.int32()),
        ("indices", pa.list_(pa.int32())),
        ("values", pa.list_(pa.float64())),
    ]
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*args):
    return subprocess.run([sys.executable, "-m", "klump", *args], capture_output=True, text=True)


def frame_of(n_rows=60):
    values = np.random.default_rng(0).normal(size=(n_rows, 2)) + np.arange(n_rows)[:, None] % 2 * 9
    return pd.DataFrame(values.round(3), columns=["x", "y"])


def write_parts(folder, parts, extension="csv", **options):
    folder.mkdir(parents=True, exist_ok=True)
    for number, part in enumerate(parts):
        write = part.to_csv if extension == "csv" else part.to_parquet
        write(folder / f"part-{number}.{extension}", index=False, **options)
    return folder


def roles(result):
    return {column["column"]: column["role"] for column in result.to_dict()["columns"]}


def assert_alike(data, plain, **options):
    found, expected = (klump.fit(each, k=2, **options) for each in (data, plain))
    assert roles(found) == roles(expected)
    np.testing.assert_allclose(found.distances, expected.distances, rtol=1e-6)
    np.testing.assert_allclose(expected.assign(data).distances, expected.assign(plain).distances)


def test_files_patterns_and_folders_are_one_table(tmp_path):
    frame = frame_of()
    folder = write_parts(tmp_path / "set", [frame[:25], frame[25:].rename(columns=str.upper)])
    for name in ("_SUCCESS", ".part-0.csv.crc", "_committed_1", "README.md"):
        (folder / name).write_text("crc")
    write_parts(folder / "_temporary", [frame])
    (folder / "part-2.csv").touch()
    files = sorted(folder.glob("part-*"))
    for data in (folder, "set/part-*", "s?t/**/*.csv", files, list(map(str, files))):
        assert_alike(data, frame)


def test_every_command_takes_several_files(tmp_path):
    frame = frame_of()
    write_parts(tmp_path / "set", [frame[:25], frame[25:]])
    (tmp_path / "set/_SUCCESS").touch()
    files = ["set/_SUCCESS", "set/part-0.csv", "set/part-1.csv"]
    assert run("fit", *files, "-k", "2", "--labels", "l.csv", "--model", "m").returncode == 0
    labels = klump.fit(frame, k=2).labels.tolist()
    assert pd.read_csv("l.csv").cluster.tolist() == labels
    assert [int(row[0]) for row in run("predict", "m", *files).stdout.split()[1:]] == labels
    assert json.loads(run("score", *files, "--labels", "l.csv", "--json").stdout)["n_rows"] == 60
    assert len(klump.compare("set", k=2, methods=["kmeans"]).best.labels) == 60


def test_parts_without_a_header_or_an_extension(tmp_path):
    frame = frame_of().assign(kind=["p", "q"] * 30)
    frame.to_csv("whole.csv", index=False, header=False)
    assert_alike(write_parts(tmp_path / "a", [frame[:1], frame[1:]], header=False), "whole.csv")
    for number, path in enumerate(
        sorted(write_parts(tmp_path / "b", [frame[:9], frame[9:]], "pq").iterdir())
    ):
        path.rename(path.with_name(f"00000{number}_0"))
    assert_alike("b", frame)


def test_arrays_in_parts(tmp_path):
    values = frame_of().to_numpy().copy()
    np.save("a.npy", values[:20])
    np.save("b.npy", values[20:])
    assert_alike("*.npy", values)
    values[23, 1] = np.nan
    np.save("b.npy", values[20:])
    with pytest.raises(ValueError, match=r"b\.npy: row 3, column 1"):
        klump.fit("*.npy", k=2)


@pytest.mark.parametrize("memory", [None, "1M"])
def test_partitions_are_typed_columns(tmp_path, memory):
    frame = frame_of(8000)
    keys = [
        "n=1/day=2024-01-31/code=007/to=a%2Fb",
        "n=__HIVE_DEFAULT_PARTITION__/day=2024-02-01/code=8/to=%3D",
    ]
    for key in keys:
        write_parts(tmp_path / "set" / key, [frame])
    klump.fit("set", k=2, keep="all", labels="l.parquet", memory=memory)
    rows = pq.read_table("l.parquet").select(["n", "day", "code", "to"]).take([0, 8000]).to_pylist()
    assert [list(row.values()) for row in rows] == [
        [1, date(2024, 1, 31), "007", "a/b"],
        [None, date(2024, 2, 1), "8", "="],
    ]


@pytest.mark.parametrize("memory", [None, "1M"])
def test_parts_may_gain_a_column_or_change_its_type(tmp_path, memory):
    frame = frame_of(8000)
    parts = [frame.assign(n=1, note=None), frame.assign(n=0.5, note="a", at=datetime(2024, 1, 1))]
    model = klump.fit(write_parts(tmp_path / "set", parts, "parquet"), k=2, memory=memory)
    assert 'part 1: no column "at", so it is empty' in model.to_dict()["notes"]
    model.assign("set", keep="all", labels="l.parquet", memory=memory)
    rows = pq.read_table("l.parquet").select(["n", "note", "at"]).take([0, 8000]).to_pylist()
    assert [list(row.values()) for row in rows] == [
        [1, None, None],
        [0.5, "a", datetime(2024, 1, 1)],
    ]


@pytest.mark.parametrize("memory", [None, "1M"])
@pytest.mark.parametrize("line", ["1,2,3", "inf,2"])
def test_an_error_names_the_part_and_its_line(tmp_path, memory, line):
    path = write_parts(tmp_path / "set", [frame_of(9000)] * 3) / "part-1.csv"
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines[:4999], line, *lines[5000:]]))
    with pytest.raises(ValueError, match=r"^set.part-1\.csv, line 5000"):
        klump.fit("set", k=2, memory=memory)
    result = klump.fit("set", k=2, memory=memory, skip_bad_rows=True)
    assert np.flatnonzero(result.labels < 0).tolist() == [9000 + 4998]
    assert "part-1.csv, line 5000" in " ".join(result.to_dict()["warnings"])


def test_a_summary_shows_no_path_of_a_part(tmp_path):
    for name in ("ann", "bob"):
        write_parts(tmp_path / "set" / f"email={name}@example.org", [frame_of()])
    shown = klump.fit("set", k=2).to_dict()
    assert " of part " in json.dumps(shown)
    assert "example.org" not in json.dumps(shown)


def test_files_that_are_not_one_table_are_refused(tmp_path):
    frame = frame_of()
    write_parts(tmp_path / "a", [frame, frame.rename(columns={"y": "z"})])
    write_parts(write_parts(tmp_path / "b", [frame]), [frame], "parquet")
    (write_parts(tmp_path / "c", [frame], "parquet") / "_delta_log").mkdir()
    for data, problem in [
        ("a", 'part-1.csv: .* a column "z" and no column "y"'),
        ("b", "another format"),
        ("c", "a Delta table"),
        (["a/part-0.csv", "b/../a/part-0.csv"], "count twice"),
    ]:
        with pytest.raises(ValueError, match=problem):
            klump.fit(data, k=2)
    with pytest.raises(FileNotFoundError):
        klump.fit(["a/part-0.csv", "a/part-7.csv"])
    assert "no file matches" in run("fit", "a/*.tsv").stderr


@pytest.mark.parametrize(
    "log", ["_delta_log/0.json", ".hoodie/0.commit", "metadata/1.metadata.json"]
)
def test_a_partition_of_a_versioned_table_is_refused(tmp_path, log):
    inside = "t/data" if log.startswith("metadata") else "t"
    write_parts(tmp_path / inside / "year=2024" / "month=1", [frame_of()] * 2, "parquet")
    ways = [inside, f"{inside}/year=2024", f"{inside}/*/*/*.parquet", f"{inside}/*/month=1"]
    assert [len(klump.fit(data, k=2).labels) for data in ways] == [120] * 4
    (tmp_path / "t" / log).parent.mkdir()
    (tmp_path / "t" / log).touch()
    for data in ways:
        with pytest.raises(ValueError, match="deleted rows"):
            klump.fit(data, k=2)


@pytest.mark.parametrize("memory", [None, "1M"])
def test_parts_with_categories_of_their_own_keep_them(tmp_path, memory):
    def part(name, n_levels):
        shops = [f"{name}{row % n_levels}" if row % 7 else None for row in range(9000)]
        return frame_of(9000).assign(shop=pd.Categorical(shops))

    parts = [part("a", 100), part("b", 100), part("c", 300)]
    for folder, some in ("narrow", parts[:2]), ("mixed", parts):
        write_parts(tmp_path / folder, some, "parquet")
        klump.fit(folder, k=2, columns=["x", "y"], keep="all", labels="l.parquet", memory=memory)
        shops = pq.read_table("l.parquet")["shop"]
        assert pa.types.is_dictionary(shops.type)
        assert shops.to_pylist() == pa.array(pd.concat(some).shop.astype(object)).to_pylist()


def test_no_output_replaces_a_part_or_lands_among_them(tmp_path):
    folder = write_parts(tmp_path / "set/n=1", [frame_of()] * 2)
    (tmp_path / "link.csv").hardlink_to(folder / "part-1.csv")
    for data, labels, problem in [
        ("set", "link.csv", "is an input"),
        ("set/*/*.csv", "set/n=1/part-0.csv", "is an input"),
        ("set", "set/l.parquet", "among the parts"),
        ("set/*/*.csv", "set/n=1/l.csv", "among the parts"),
        ("set/n=*", "set/n=1/l.jsonl", "among the parts"),
    ]:
        with pytest.raises(ValueError, match=problem):
            klump.fit(data, k=2, labels=labels)
    for labels in ("set/l.csv", "set/n=1/l.parquet"):
        assert len(klump.fit("set/*/*.csv", k=2, labels=labels).labels) == 120


def test_documents_stay_documents(tmp_path):
    (tmp_path / "notes").mkdir()
    for number, text in enumerate(["red apple pie", "apple pie red", "blue sea ship", "ship sea"]):
        (tmp_path / f"notes/{number}.txt").write_text(text)
    for _ in range(2):
        model = klump.fit("notes", k=2, labels="notes/labels.csv")
        assert len(model.labels) == 4
    assert len(model.predict(["notes/labels.csv"])) == 1


def stored(vector, is_sparse):
    if not is_sparse:
        return {"type": 1, "size": None, "indices": None, "values": vector.tolist()}
    at = np.flatnonzero(vector)
    return {"type": 0, "size": len(vector), "indices": at.tolist(), "values": vector[at].tolist()}


def test_ml_vectors_are_vectors():
    values = np.random.default_rng(0).normal(size=(60, 5)).clip(0)
    vectors = [stored(row, at % 3 == 0) for at, row in enumerate(values)]
    for gaps in ([], [None]):
        pq.write_table(pa.table({"features": pa.array(vectors + gaps, VECTOR)}), "v.parquet")
        for data in ("v.parquet", pd.read_parquet("v.parquet")):
            assert_alike(data, {"features": values.tolist() + gaps})
    vectors[3] |= {"indices": [5], "values": [1.0]}
    with pytest.raises(ValueError, match=r'"features": a sparse vector'):
        klump.fit(pa.table({"features": pa.array(vectors, VECTOR)}))


def test_wide_sparse_vectors_count_against_the_memory():
    rows = [{"type": 0, "size": 2000, "indices": [at % 2], "values": [1.0]} for at in range(2000)]
    pq.write_table(pa.table({"features": pa.array(rows, VECTOR)}), "v.parquet")
    assert "does not fit in memory" in run("score", "v.parquet", "--memory", "16M").stderr


def test_a_pandas_index_is_no_feature():
    frame = frame_of().set_axis(np.random.default_rng(0).normal(size=60))
    frame.to_parquet("t.parquet")
    assert_alike("t.parquet", frame)
    frame.rename_axis("key").to_parquet("t.parquet")
    result = klump.fit("t.parquet", k=2, labels="l.csv")
    assert roles(result)["key"] == "id"
    np.testing.assert_allclose(result.distances, klump.fit(frame, k=2).distances)
    np.testing.assert_allclose(pd.read_csv("l.csv").key, frame.index)


def test_periods_are_read_as_from_the_frame():
    units = ["Y", "Q", "Q-NOV", "2M", "W", "W-WED", "D", "h", "min", "s", "ms", "us", "ns"]
    periods = {unit: pd.period_range("1969-12-25", periods=60, freq=unit) for unit in units}
    frame = frame_of().assign(**periods)
    frame.to_parquet("t.parquet")
    assert_alike("t.parquet", frame)
    klump.fit("t.parquet", k=2, keep="all", labels="l.csv")
    assert pd.read_csv("l.csv", dtype=str)[units].equals(frame[units].astype(str))


@pytest.mark.parametrize("labels", ["l.parquet", "l.feather", "l.jsonl"])
def test_list_views_run_ends_and_decimals(labels):
    lists, runs = frame_of().to_numpy().tolist(), [1.5] * 25 + [None] * 5 + [4.0] * 30
    amounts = [Decimal(f"{1 + at % 7}.250") for at in range(60)]
    prices = [f"{at % 9},5" for at in range(60)]
    table = pa.table(
        {
            "v": pa.array(lists, pa.list_view(pa.float64())),
            "r": pa.RunEndEncodedArray.from_arrays([25, 30, 60], [1.5, None, 4.0]),
            "d": amounts,
            "price": prices,
        }
    )
    plain = {"v": lists, "r": runs, "d": list(map(float, amounts)), "price": prices}
    for data in (table, plain | {"d": amounts}):
        assert_alike(data, plain)
    klump.fit(table, k=2, keep="all", labels=labels)
    read = {"l.parquet": pq.read_table, "l.feather": feather.read_table, "l.jsonl": pl.read_ndjson}
    written = pa.table(read[labels](labels)).to_pydict()
    assert [written[name] for name in "vrd"] == [plain[name] for name in "vrd"]


def test_polars_nulls_and_wide_integers():
    frame, counts = frame_of(), [at % 7 for at in range(60)]
    hashes = [2**127 - 1 - at for at in range(60)]
    wide = {"n": pl.Series(counts, dtype=pl.Int128), "id": pl.Series(hashes, dtype=pl.Int128)}
    data = pl.DataFrame(frame).with_columns(**wide, nothing=None)
    assert_alike(data, frame.assign(n=counts, id=list(map(str, hashes)), nothing=None))


def test_dicts_and_durations_in_cells():
    frame = frame_of()
    cells = [{"x": x, "at": {"y": y}} for x, y in frame.to_numpy()] + [None]
    for data in (pd.DataFrame({"c": cells}), [{"c": cell} for cell in cells]):
        assert_alike(data, pa.table({"c": cells}))
    seconds = [1.5 * (at % 11) for at in range(60)]
    deltas = [timedelta(seconds=each) for each in seconds]
    for column in (deltas, np.array(deltas, "m8[ms]"), pd.Series(deltas), pa.array(deltas)):
        assert_alike({"x": frame.x, "wait": column}, {"x": frame.x, "wait": seconds})


@pytest.mark.parametrize("memory", [None, "1M"])
def test_labels_are_written_as_they_are_named(tmp_path, memory):
    frame = frame_of(9000).assign(kind=pd.Categorical(np.repeat(["a", "b", "c"], 3000)))
    write_parts(
        tmp_path / "set",
        [frame[:3000].astype({"kind": str}).astype({"kind": "category"}), frame[3000:]],
        "parquet",
    )
    for name, magic, read in [
        ("l.feather", b"ARROW1", pd.read_feather),
        ("l.csv.zst", b"\x28\xb5", lambda name: pd.read_csv(pa.input_stream(name))),
        ("l.jsonl.gz", b"\x1f\x8b", lambda name: pd.read_json(name, lines=True)),
        ("l.xlsx", b"PK", pd.read_excel),
    ]:
        result = klump.fit("set", k=2, keep="all", labels=name, memory=memory)
        assert (tmp_path / name).read_bytes().startswith(magic)
        expected = frame.astype({"kind": str}).assign(cluster=result.labels)
        pd.testing.assert_frame_equal(read(name), expected, check_dtype=False)


@pytest.mark.parametrize("name", ["l.xls", "l.csv.bz2", "l.npz", "l.orc", "l.parquet.gz"])
def test_labels_under_a_misleading_name_are_refused(name):
    with pytest.raises(ValueError, match=r"cannot be written as|are written packed"):
        klump.fit(frame_of(), k=2, labels=name)


def test_a_workbook_changes_no_value():
    kept = {
        "=name": "=1+1",
        "code": "007",
        "like_a_date": "2024-01-02",
        "long": 2**53 - 1,
        "count": 3,
        "flag": True,
        "at": datetime(2024, 1, 2, 3, 4, 5),
        "old": date(1850, 1, 2),
        "day_zero": date(1899, 12, 31),
    }
    table = pa.table(frame_of().to_dict("list") | {k: [v] * 60 for k, v in kept.items()})
    klump.fit(table, k=2, keep=list(kept), labels="l.xlsx")
    header, row, *_ = openpyxl.load_workbook("l.xlsx").active.rows
    assert {
        name.value: cell.value for name, cell in zip(header[:-1], row, strict=False)
    } == kept | {
        "long": str(kept["long"]),
        "old": "1850-01-02",
        "day_zero": "1899-12-31",
    }
    assert header[0].data_type == row[0].data_type == "s"


def test_a_workbook_past_its_limits_is_refused(tmp_path):
    model = klump.fit({"x": frame_of().x}, k=2)
    for data, problem in [
        ({"x": np.zeros(2**20)}, "1,048,575 rows"),
        ({"x": [1.0], "note": ["a" * 32768]}, 'row 1 of "note"'),
        ({"x": [1.0]} | {f"c{at}": [0] for at in range(2**14)}, "16,384 columns"),
    ]:
        with pytest.raises(OSError, match=problem):
            model.assign(data, keep="all", labels="l.xlsx")
    assert list(tmp_path.iterdir()) == []


def test_other_formats_are_refused_by_name(tmp_path):
    frame = frame_of()
    np.savez("a.npz", frame.to_numpy())
    klump.fit(frame, k=2).save("a.safetensors")
    orc.write_table(pa.table(frame), "a.orc")
    (tmp_path / "a.pickle").write_bytes(pickle.dumps(frame))
    (tmp_path / "a.xls").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
    for kind in ("npz", "safetensors", "ORC", "pickle", "xls"):
        with pytest.raises(ValueError, match=f"this is .*{kind}"):
            klump.fit(f"a.{kind.lower()}")


def test_damaged_arrow_and_zstd_are_errors(tmp_path):
    frame_of().to_feather("t.feather")
    whole = (tmp_path / "t.feather").read_bytes()
    (tmp_path / "t.gz").write_bytes(gzip.compress(whole))
    assert_alike("t.gz", frame_of())
    for data in (whole, pa.compress(frame_of().to_csv().encode(), "zstd", asbytes=True)):
        for end in (20, len(data) // 2, len(data) - 1):
            (tmp_path / "cut").write_bytes(data[:end])
            with pytest.raises(ValueError, match="cut off or damaged"):
                klump.fit("cut", k=2)


def test_spark_reads_back_what_it_wrote(spark, tmp_path):
    from pyspark.ml.linalg import SparseVector, Vectors

    random = np.random.default_rng(0)
    rows = []
    for at in range(200):
        values = np.roll([9 + random.random(), random.random(), 0, 0], 2 * (at % 2))
        sparse = Vectors.sparse(4, {int(i): values[i] for i in np.flatnonzero(values)})
        moment = datetime(2024, 1, 1) + timedelta(hours=at, microseconds=at)
        vector = sparse if at % 3 else Vectors.dense(values)
        rows.append((at, vector, moment, Decimal(at) / 8, [None, "a b", "c/d"][at // 70]))
    frame = spark.createDataFrame(rows, ["id", "features", "seen", "price", "area"])
    frame.repartition(2).write.partitionBy("area").parquet(str(tmp_path / "set"))

    done = run(
        "fit", "set", "-k", "2", "--columns", "features", "--keep", "all", "--labels", "l.parquet"
    )
    assert done.returncode == 0, done.stderr
    labelled = spark.read.parquet(str(tmp_path / "l.parquet"))
    assert labelled.dtypes == [*frame.dtypes, ("cluster", "int")]
    found = sorted(labelled.collect(), key=lambda row: row.id)
    assert [tuple(row)[:-1] for row in found] == rows
    assert [isinstance(row.features, SparseVector) for row in found] == [
        at % 3 > 0 for at in range(200)
    ]
    assert {(row.id % 2, row.cluster) for row in found} in ({(0, 0), (1, 1)}, {(0, 1), (1, 0)})
