"""Groups of near-equal rows, against all pairs, and the records that must never be merged."""

import json
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

PEOPLE = """id,name,zip,spend
1,Ann Lee,01067,1.50
2,Bob Ray,01067,1.50
3,Ann Lee,01067,1.5
4,Ann Lee,1067,1.50
5,Ann Lee,01067,
"""


def command(*words):
    words = [sys.executable, "-m", "klump", "duplicates", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True)


def check_against(distances, found):
    """Each row joins the first kept row within the threshold, or is kept."""
    kept, groups = [], []
    for row, to_all in enumerate(distances):
        near = np.flatnonzero(to_all[kept] <= found.threshold)
        groups.append(near[0] if len(near) else len(kept))
        kept += [] if len(near) else [row]
    assert 1 < len(kept) < len(distances)
    assert found.groups.tolist() == groups and np.flatnonzero(found.keep).tolist() == kept
    own = distances[np.arange(len(groups)), np.array(kept)[groups]]
    np.testing.assert_allclose(found.distances, own, atol=1e-9)


@pytest.mark.parametrize(
    ("width", "metric", "threshold"),
    [(1, None, 0.02), (2, None, 0.2), (30, None, 0.4), (3, "cosine", None), (30, "cosine", 0.002)],
)
def test_arrays_agree_with_all_pairs(width, metric, threshold):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, width))[random.integers(200, size=700)]
    X[::3] += 0.07 * random.normal(size=X[::3].shape)
    found = klump.duplicates(X, threshold, metric=metric)
    check_against(cdist(X, X, metric or "euclidean"), found)


def test_a_table_agrees_with_all_pairs():
    random = np.random.default_rng(1)
    X, city = random.normal(size=(600, 2)) * [1, 1000], random.choice(["Ulm", "Rom"], 600)
    X[::50, 0] = np.nan
    found = klump.duplicates({"a": X[:, 0], "b": X[:, 1], "city": city}, 0.15)
    scaled = np.nan_to_num(X / np.subtract(*np.nanquantile(X, [0.75, 0.25], axis=0)))
    distances, gaps = cdist(scaled, scaled), np.isnan(X[:, 0])
    distances[(city != city[:, None]) | (gaps != gaps[:, None])] = np.inf
    check_against(distances, found)


def test_texts_beside_vectors_agree_with_all_pairs():
    random = np.random.default_rng(2)
    picks = random.integers(40, size=400)
    words, V = random.integers(30, size=(40, 12))[picks], random.normal(size=(40, 8))[picks]
    words[::2, 5], V = random.integers(30, size=200), V + 0.1 * random.normal(size=V.shape)
    terms = [Counter([*row, *pairwise([-1, *row, -1])]) for row in words.tolist()]
    counts = pd.DataFrame([{str(term): n for term, n in row.items()} for row in terms]).fillna(0)
    T = (counts * np.log(1 + 400 / (counts > 0).sum())).to_numpy()
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    check_against(cdist(T, T, "cosine"), klump.duplicates(texts, 0.15))
    both = klump.duplicates({"text": texts, "v": V}, 0.15, text="text")
    check_against(cdist(T, T, "cosine") + cdist(V, V, "cosine"), both)


def test_a_chain_of_small_steps_is_not_one_group():
    found = klump.duplicates(np.arange(300.0)[:, None], 1)
    assert found.keep.tolist() == [True, False] * 150


def test_each_kind_has_its_default():
    X = np.array([[1.0, 2, 3, 4], [2, 4, 6, 8.01], [1, 2, 3, 4], [0, 0, 0, 0], [0, 0, 0, 0]])
    array, vectors = klump.duplicates(X), klump.duplicates({"embedding": X})
    assert (array.threshold, array.groups.tolist()) == (0, [0, 1, 0, 2, 2])
    assert (vectors.threshold, vectors.groups.tolist()) == (0.01, [0, 0, 0, 1, 2])
    assert "cosine distance of 0.01" in vectors.summary()
    assert klump.duplicates(X, columns=[1], threshold=2).groups.tolist() == [0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    "data",
    [
        ["", "", None, "?", "!!!", ":)", ":(", "the", "a"],
        ["Refund order 4 for Ann", "Refund order 5 for Ann", "Refund order 4 for Zbigniew"],
        ["see https://a.example/1", "see https://a.example/2", "-5 now", "5 now", "C++", "C"],
        ["dog bites man", "man bites dog", "ha ha", "ha ha ha", "猫咬狗", "狗咬猫"],
        [f"Dear N{n}, " + " ".join(f"w{word}" for word in range(300)) for n in range(50)],
        {"name": ["Ann Lee", "Bob Ray", "Cy Dow"], "age": [40] * 3, "plan": ["pro"] * 3},
        {"ssn": ["1-2", "1-3"], "age": [40, 40]},
        {"x": [1e9, 2e9, -999, None, 1e-300, 0], "y": [1] * 6},
        {"day": ["2024-01-01", "2024-01-02"], "y": [1, 1]},
        {"place": [[48.1, 11.5], [48.2, 11.5]]},
        {"hash": [2**60, 2**60 + 1], "y": [1, 1]},
        np.array([[2**60, 1], [2**60 + 1, 1]]),
        np.array([[1e-300], [2e-300]]),
        pa.table({"at": pa.array([1, 2], pa.timestamp("ns")), "blob": [b"\xff", b"\xff"]}),
        pa.table({"blob": [b"\xff", b"\xfe"]}),
        pa.table({"tags": [["a"], ["b"]], "y": [1, 1]}),
        {"items": [[{"a": 1}], [{"a": 2}]]},
    ],
    ids=lambda data: ascii(data)[:30],
)
def test_different_records_are_all_kept(data):
    assert klump.duplicates(data).keep.all()


def test_a_threshold_blurs_neither_gaps_nor_far_values_nor_names():
    spend = [*range(100), 1e9, 2e9, None, 0, 0.001]
    table = {"spend": spend, "name": ["Ann"] * 103 + ["Bob", "Ann"]}
    assert np.flatnonzero(~klump.duplicates(table, 0.01).keep).tolist() == [104]


def test_case_spacing_and_punctuation_do_not_part_texts():
    found = klump.duplicates(["Where is my card?", "where  is my card", "Where is my car?"], 0)
    assert found.groups.tolist() == [0, 0, 1]


def test_the_command_writes_groups_and_kept_rows_and_shows_no_value(tmp_path):
    (people := tmp_path / "people.csv").write_text(PEOPLE)
    labels, unique = tmp_path / "labels.csv", tmp_path / "unique.csv"
    done = command(people, "--labels", labels, "--unique", unique)
    assert "1 duplicate in 1 group" in done.stdout and "line 2, line 4" in done.stdout
    assert "differ in" in done.stderr and "Ann" not in done.stdout + done.stderr
    assert unique.read_text() == PEOPLE.replace("3,Ann Lee,01067,1.5\n", "")
    written = pd.read_csv(labels)
    assert list(written) == ["id", "group", "keep", "distance"]
    assert written["group"].tolist() == [0, 1, 0, 2, 3] and written["keep"].sum() == 4
    found = klump.duplicates(people, labels=tmp_path / "l.csv", unique=tmp_path / "u.csv")
    assert found.to_dict()["largest"] == json.loads(command(people, "--json").stdout)["largest"]
    assert (tmp_path / "l.csv").read_text() == labels.read_text()
    assert (tmp_path / "u.csv").read_text() == unique.read_text()
    assert found.columns == ["name", "zip", "spend"]
    assert klump.duplicates(people, columns=["id", "name"]).keep.all()


def test_several_files_are_one_table_and_bad_rows_are_kept(tmp_path):
    (tmp_path / "a.csv").write_text("id,x\n1,5\n2,5\n3,5,5\n")
    (tmp_path / "b.csv").write_text("id,x\n1,5\n4,6,6\n5,7\n")
    found = klump.duplicates([tmp_path / "a.csv", tmp_path / "b.csv"], skip_bad_rows=True)
    assert found.keep.tolist() == [True, True, True, False, True, True]
    assert "could not be read" in found.warnings[0]


@pytest.mark.parametrize("data", [np.eye(5)[[0, 1, 0]], {"a": ["x", "y", "x"], "b": [1, 2, 1]}])
@pytest.mark.parametrize("name", ["kept.parquet", "kept.jsonl", "kept.csv.gz"])
def test_the_kept_rows_can_be_read_again(data, name, tmp_path):
    klump.duplicates(data, unique=tmp_path / name)
    assert klump.duplicates(tmp_path / name).keep.tolist() == [True, True]


def test_bad_requests_are_refused(tmp_path):
    (people := tmp_path / "people.csv").write_text(PEOPLE)
    maps = pa.table({"m": pa.array([[("a", 1)], [("a", 2)]], pa.map_(pa.string(), pa.int8()))})
    for data, options, message in [
        (people, {"threshold": -1}, "threshold: must be"),
        (people, {"unique": people}, "is an input"),
        (people, {"unique": tmp_path / "o.csv", "labels": tmp_path / "o.csv"}, "two outputs"),
        (people, {"columns": "nam"}, "no column"),
        (people, {"ignore": ["name", "zip", "spend"]}, "no column is left"),
        (["a b", "c d"], {"metric": "euclidean"}, "by the cosine"),
        (np.array([[1.0], [np.nan]]), {}, "NaN"),
        (["a b", "c d"], {"unique": tmp_path / "kept.txt"}, "written as a table"),
        (maps, {}, "cannot be compared"),
    ]:
        with pytest.raises(ValueError, match=message):
            klump.duplicates(data, **options)
    assert "both need standard output" in command(people, "--unique", "-", "--json").stderr
    assert people.read_text() == PEOPLE


def test_repeated_news_articles_are_found(shared):
    path = shared / "data/bbc_news.jsonl.gz"
    texts = pd.read_json(path, lines=True)["text"]
    found = klump.duplicates(path, columns="text")
    assert texts.duplicated().sum() > 50 and not found.keep[texts.duplicated()].any()
    originals = texts[found.keep].to_numpy()[found.groups]
    for text, original in zip(texts, originals, strict=True):
        ours, theirs = set(text.split()), set(original.split())
        assert len(ours & theirs) > 0.9 * len(ours | theirs)
