"""Files larger than memory, played by small files and a tiny `memory`."""

import gzip
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

N_ROWS = 40_000
TINY = "2M"
COMMAND = [sys.executable, "-m", "klump"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(klump.__file__).resolve().parents[1]))
    monkeypatch.chdir(tmp_path)


def run(*args, status=0, **options):
    done = subprocess.run([*COMMAND, *map(str, args)], capture_output=True, text=True, **options)
    assert done.returncode == status and "panicked" not in done.stderr, done.stderr
    return done


def mixture(spread=6.0):
    """Four clusters of different sizes, sorted by cluster."""
    random = np.random.default_rng(0)
    truth = np.sort(random.choice(4, N_ROWS, p=[0.4, 0.3, 0.2, 0.1]))
    X = spread * np.eye(4)[truth] + random.normal(size=(N_ROWS, 4))
    return pd.DataFrame(X.round(3), columns=list("abcd")), truth


def save(frame, kind):
    path = Path(f"rows.{kind}")
    X = frame.to_numpy()
    vectors = lambda: pa.table({"v": pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])})  # noqa: E731
    {
        "csv": lambda: frame.to_csv(path, index=False),
        "csv.gz": lambda: path.write_bytes(gzip.compress(frame.to_csv(index=False).encode(), 1)),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "parquet": lambda: frame.to_parquet(path, row_group_size=N_ROWS),
        "vectors.parquet": lambda: pq.write_table(vectors(), path, row_group_size=7001),
        "npy": lambda: np.save(path, np.ascontiguousarray(X, np.float32)),
        "fortran.npy": lambda: np.save(path, np.asfortranarray(X)),
    }[kind]()
    return path


def both(path, k=4, **options):
    whole, passes = klump.fit(path, k, **options), klump.fit(path, k, memory=TINY, **options)
    assert whole.to_dict()["n_sampled"] is None
    assert passes.to_dict()["n_sampled"] < len(whole.labels) / 3
    return whole, passes


def assert_same_fit(whole, passes, inertia=1e-3):
    assert passes.inertia == pytest.approx(whole.inertia, rel=inertia)
    assert np.mean(passes.labels != whole.labels) < 1e-3
    assert np.array_equal(passes.labels == -1, whole.labels == -1)
    assert passes.warnings == whole.warnings
    ours, theirs = passes.to_dict(), whole.to_dict()
    for key in ["n_rows", "n_unlabelled", "n_bad_rows", "columns"]:
        assert ours[key] == theirs[key]
    assert ours["notes"][:-1] == theirs["notes"] and "sample of" in ours["notes"][-1]


KINDS = ["csv", "csv.gz", "jsonl", "parquet", "vectors.parquet", "npy", "fortran.npy"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_sorted_file_gives_the_in_memory_fit_and_exact_totals(kind):
    path = save(mixture()[0], kind)
    whole, passes = both(path)
    assert_same_fit(whole, passes)
    assert passes.sizes == np.bincount(passes.labels).tolist()
    assert passes.inertia == pytest.approx(np.sum(passes.distances**2), rel=1e-12)
    assert passes.to_dict()["n_outliers"] == passes.outliers.sum()
    for memory in [None, TINY]:
        again = passes.assign(path, memory=memory)
        assert np.array_equal(again.labels, passes.labels) and not again.warnings
        assert np.array_equal(again.distances, passes.distances)
    for ours, theirs in zip(*(fit.to_dict()["clusters"] for fit in [passes, whole]), strict=True):
        members = np.flatnonzero(passes.labels == ours["number"])
        assert ours["typical"]["row"] == members[passes.distances[members].argmin()]
        means = [[measure["value"] for measure in c["profile"]] for c in [ours, theirs]]
        assert means[0] == pytest.approx(means[1], abs=0.5)


@pytest.mark.parametrize("kind", ["csv", "parquet", "npy"])
def test_from_given_centres_integers_get_exactly_the_in_memory_labels(kind):
    frame = (mixture(spread=1.0)[0] * 3).round().astype(int)
    start = frame.drop_duplicates().iloc[:7]
    start = start.to_numpy() if kind == "npy" else start
    whole, passes = both(save(frame, kind), "auto", start=start, scale="none", max_iter=25)
    assert whole.to_dict()["n_iter"] == passes.to_dict()["n_iter"] > 10
    assert np.array_equal(passes.labels, whole.labels)
    assert np.array_equal(passes.centers, whole.centers)
    assert passes.warnings == whole.warnings


def test_the_threads_do_not_change_the_result():
    path = save(mixture(spread=1.0)[0], "csv")
    one, three = (klump.fit(path, 6, memory=TINY, threads=threads) for threads in [1, 3])
    assert one.to_dict() == three.to_dict() and np.array_equal(one.centers, three.centers)


def test_k_is_chosen_and_scored_as_in_memory():
    frame, truth = mixture()
    whole, passes = both(save(frame.assign(kind=truth), "csv"), "auto", truth="kind")
    assert passes.best_k == whole.best_k == 4
    assert passes.scores["ari"] == pytest.approx(
        klump.metrics.adjusted_rand_score(truth, passes.labels)
    )
    assert passes.scores["n_rows"] == N_ROWS
    assert f"{N_ROWS:,} rows" in passes.report()
    noise = pd.DataFrame(np.random.default_rng(1).random((N_ROWS, 4)))
    assert klump.fit(save(noise, "npy"), memory=TINY).best_k is None


@pytest.mark.parametrize("k", [5, "auto"])
def test_a_few_distant_rows_that_the_sample_misses_get_their_cluster(k):
    frame = mixture()[0]
    frame.iloc[20_000:20_003] += 300
    whole, passes = both(save(frame, "npy"), k)
    assert passes.sizes[-1] == whole.sizes[-1] == 3
    assert_same_fit(whole, passes)
    assert passes.to_dict()["clusters"][-1]["profile"][0]["value"] > 290


def test_gaps_categories_weights_and_ids_agree():
    frame, truth = mixture()
    random = np.random.default_rng(1)
    frame = frame.mask(random.random(frame.shape) < 0.01)
    frame["plan"] = np.array(["Basic", "basic", "Pro", "Team"])[truth]
    frame["w"] = np.where(np.arange(N_ROWS) < 3000, 0, random.integers(1, 4, N_ROWS))
    frame.insert(0, "n", np.arange(N_ROWS))
    frame.iloc[30_000, 1:6] = None
    whole, passes = both(save(frame, "csv"), weight="w")
    assert_same_fit(whole, passes, inertia=3e-3)
    assert passes.labels[30_000] == -1 and passes.to_dict()["columns"][0]["role"] == "id"


def late(values, last):
    return [*values[: N_ROWS - len(last)], *last]


NOISE = np.random.default_rng(2).integers(100, 999, N_ROWS).tolist()
LATE_CHANGES = {
    "category": late(["north", "south"] * N_ROWS, ["east"]),
    "constant": late([7] * N_ROWS, [8, 8, 9]),
    "empty": late([None] * N_ROWS, NOISE[:50]),
    "scale": late([n - 550 for n in NOISE], [n * 50 for n in NOISE[:40]]),
    "words": late(NOISE, ["pending"] * 1500),
    "unit": late([f"{n} kg" for n in NOISE], ["12 lb"] * 1500),
    "currency": late(NOISE, [f"${n}" for n in NOISE[:900]]),
    "decimal mark": late([f"0,{n}5" for n in NOISE], ["0,5", "1,234"] + ["1,001"] * 3000),
}


@pytest.mark.parametrize("change", LATE_CHANGES)
def test_a_column_that_changes_late_is_read_as_in_memory(change):
    path = save(mixture(spread=20.0)[0].assign(x=LATE_CHANGES[change]), "csv")
    whole, passes = both(path, weight={"x": 0.01})
    assert_same_fit(whole, passes)
    predicted, in_passes = whole.assign(path), whole.assign(path, memory=TINY)
    assert np.array_equal(predicted.distances, in_passes.distances)
    assert predicted.warnings == in_passes.warnings


def test_one_giant_amount_is_an_outlier_on_both_routes():
    path = save(mixture()[0].assign(x=late(NOISE, [10**9, 5])), "csv")
    whole, passes = both(path, weight={"x": 0.1})
    assert_same_fit(whole, passes)
    assert whole.outliers[-2] and passes.outliers[-2]


@pytest.mark.parametrize("has_gaps", [False, True])
def test_titles_blank_rows_and_totals_are_judged_on_the_whole_file(has_gaps):
    lines = [f"r{row},{line}" for row, line in enumerate(mixture()[0].to_csv(index=False).split())]
    lines[0] = "id,a,b,c,d"
    if has_gaps:
        lines[5:7] = ["r5,,,,6", ",6,0,0,"]
    lines[30_000:30_000] = [",,,,", "", ",,,,"]
    footer = ["Total,1,2,3,4", *[",,,,"] * 3000, "Source: the shop"]
    Path("rows.csv").write_text("\n".join(["Sales", "", *lines, *footer]))
    whole, passes = both("rows.csv")
    assert len(whole.labels) == N_ROWS + 2 * has_gaps
    assert_same_fit(whole, passes)
    predicted, in_passes = whole.assign("rows.csv"), whole.assign("rows.csv", memory=TINY)
    assert np.array_equal(predicted.labels, in_passes.labels)
    assert predicted.to_dict()["notes"] == in_passes.to_dict()["notes"]


def test_medoids_choose_a_sample_that_fits():
    frame, truth = mixture(12.0)
    path = save(frame, "npy")
    assert np.array_equal(klump.fit(path, 4, method="medoids", memory="9M").labels, truth)
    with pytest.raises((MemoryError, ValueError), match="lower sample_size"):
        klump.fit(path, 4, method="medoids", memory="9M", sample_size=5000)


def test_keys_that_appear_late_in_json_lines_are_columns():
    path = save(mixture()[0], "jsonl")
    with path.open("a") as file:
        file.writelines(f'{{"e":{n % 7},"b":0,"c":0,"d":0,"a":6}}\n' for n in range(20))
    assert_same_fit(*both(path), inertia=3e-3)


def test_a_vector_column_with_nulls_has_gaps():
    frame = mixture()[0]
    vectors = frame.to_numpy(np.float32).tolist()
    vectors[10_000:13_000] = [None] * 3000
    pq.write_table(pa.table({"v": pa.array(vectors, pa.list_(pa.float32()))}), "rows.parquet")
    whole, passes = both("rows.parquet")
    assert_same_fit(whole, passes)
    assert (whole.assign("rows.parquet", memory=TINY).labels == -1).sum() == 3000


BAD_LINES = {
    "few fields": (b"1,2", "has 2 fields"),
    "many fields": (b"1,2,3,4,5", "has 5 fields"),
    "infinity": (b"1e9,inf,3,4", "infinite"),
    "quote": (b'1,"2,3,4', "quote"),
    "bytes": (b"1,2,\xff,4", "UTF-8"),
}


@pytest.mark.parametrize("memory", [None, TINY])
@pytest.mark.parametrize("fault", BAD_LINES)
def test_a_bad_row_is_named_by_its_line_or_skipped(fault, memory):
    lines = save(mixture()[0], "csv").read_bytes().splitlines()
    clean = klump.fit("rows.csv", 4)
    line, problem = BAD_LINES[fault]
    Path("bad.csv").write_bytes(b"\n".join([*lines[:33_333], line, *lines[33_333:]]))
    for job in [
        lambda **more: klump.fit("bad.csv", 4, **more),
        lambda **more: clean.assign("bad.csv", **more),
    ]:
        with pytest.raises(ValueError, match=f"line 33334.*{problem}"):
            job(memory=memory)
        result = job(memory=memory, skip_bad_rows=True)
        assert result.labels[33_332] == -1 and result.to_dict()["n_bad_rows"] == 1
        assert np.mean(np.delete(result.labels, 33_332) != clean.labels) < 1e-3
        assert result.inertia == pytest.approx(clean.inertia, rel=1e-3)
        assert len(result.warnings) == 1 and "1 bad row" in result.warnings[0]
        assert "line 33334" in result.warnings[0]


@pytest.mark.parametrize("memory", [None, TINY])
def test_bad_rows_of_other_formats(memory):
    frame = mixture()[0]
    lines = save(frame, "jsonl").read_text().splitlines()
    lines[31_000] = '{"a":1,"new":2,"b":'
    Path("rows.jsonl").write_text("\n".join(lines))
    frame.iloc[31_000, 2] = np.inf
    places = {
        "rows.jsonl": "line 31001",
        save(frame, "npy"): "row 31000, column 2",
        save(frame, "parquet"): 'row 31001, column "c"',
        save(frame, "vectors.parquet"): "row 31001.*item 3",
    }
    for path, place in places.items():
        with pytest.raises(ValueError, match=f"{place}.*skip_bad_rows"):
            klump.fit(path, 4, memory=memory)
        result = klump.fit(path, 4, memory=memory, skip_bad_rows=True)
        assert np.flatnonzero(result.labels == -1).tolist() == [31_000]
        assert result.to_dict()["n_bad_rows"] == 1


def test_other_methods_and_text_are_fitted_on_the_sample_and_say_so():
    frame, truth = mixture()
    result = klump.fit(save(frame, "csv"), 4, method="medoids", sample_size=400, memory=TINY)
    assert "medoids was fitted and explained on a sample" in result.summary()
    assert result.sizes == np.bincount(result.labels).tolist() and sum(result.sizes) == N_ROWS
    rows = [cluster["exemplars"][0]["row"] for cluster in result.to_dict()["clusters"]]
    assert result.distances[rows] == pytest.approx(0, abs=1e-6)
    with pytest.raises(ValueError, match="all pairs of rows; use"):
        klump.fit("rows.csv", method="affinity", memory=TINY)

    topics = ["late parcel courier", "card payment refund", "login password reset", "broken screen"]
    frame = pd.DataFrame(
        {"note": [f"{topics[t]} case {n % 97} of mine" for n, t in enumerate(truth)]}
    )
    result = klump.fit(save(frame, "csv"), 4, text="note", memory=TINY)
    assert np.array_equal(result.labels, truth) and "parcel" in result.topics[0]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_labels_files_equal_those_written_from_memory(kind):
    frame = mixture()[0].assign(code=late(NOISE, ["x1"]), amount=late(NOISE, [0.5]))
    frame.to_csv("rows.csv", index=False)
    run("fit", "rows.csv", "-k", 4, "--columns", "a,b,c,d", "--model", "m.klump", "--memory", TINY,
        "--labels", f"fit.{kind}", "--keep", "all", "--distances")  # fmt: skip
    for name, memory in [("whole", "1G"), ("passes", TINY)]:
        run(
            "predict",
            "m.klump",
            "rows.csv",
            "--keep",
            "all",
            "--labels",
            f"{name}.{kind}",
            "--memory",
            memory,
        )
    read = pq.read_table if kind == "parquet" else Path.read_bytes
    assert read(Path(f"fit.{kind}")) == read(Path(f"passes.{kind}")) == read(Path(f"whole.{kind}"))


def test_the_command_starts_from_a_file_of_centres_and_keeps_their_order():
    frame, truth = mixture()
    save(frame, "parquet")
    Path("start.csv").write_text("d,c,b,a\n6,0,0,0\n0,6,0,0\n0,0,6,0\n0,0,0,6\n")
    done = run("fit", "rows.parquet", "--start", "start.csv", "--memory", TINY, "--json")
    assert json.loads(done.stdout)["sizes"] == pytest.approx(np.bincount(truth)[::-1], abs=5)
    assert "drop -k" in run("fit", "rows.parquet", "--start", "start.csv", "-k", 3, status=1).stderr


def test_what_cannot_be_read_in_passes_is_refused_with_the_remedy():
    text = save(mixture()[0], "csv").read_text()
    done = run("fit", "-", "--memory", TINY, input=text, status=1)
    assert "only a file can be read more than once; save it as one" in done.stderr
    Path("rows.parquet.gz").write_bytes(
        gzip.compress(save(mixture()[0], "parquet").read_bytes(), 1)
    )
    assert "unpack it" in run("fit", "rows.parquet.gz", "--memory", TINY, status=1).stderr
    assert "512M" in run("fit", "rows.csv", "--memory", "512", status=2).stderr


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_full_disk_leaves_the_earlier_labels_whole(kind):
    save(mixture()[0], "csv")
    Path(f"labels.{kind}").write_text("earlier")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))  # noqa: E731
    flags = ["-k", 4, "--memory", TINY, "--labels", f"labels.{kind}", "--distances"]
    done = run("fit", "rows.csv", *flags, status=1, preexec_fn=limit)
    assert f"labels.{kind}: File too large" in done.stderr
    assert Path(f"labels.{kind}").read_text() == "earlier"
    assert sorted(os.listdir()) == [f"labels.{kind}", "rows.csv"]


def test_ctrl_c_while_labelling_leaves_the_earlier_labels_whole():
    klump.fit(save(mixture()[0], "npy"), 4).save("m.klump")
    # A sparse file of zeros, which takes far longer to label than the test waits.
    np.lib.format.open_memmap("vast.npy", "w+", np.float32, (200_000_000, 4))
    Path("labels.csv").write_text("earlier")
    flags = ["--memory", "64M", "--labels", "labels.csv"]
    process = subprocess.Popen([*COMMAND, "predict", "m.klump", "vast.npy", *flags])
    while process.poll() is None and not any(
        file.stat().st_size for file in Path().glob(".klump*")
    ):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert Path("labels.csv").read_text() == "earlier" and not list(Path().glob(".klump*"))


@pytest.mark.parametrize("where", [0, 20_000, N_ROWS])
def test_whole_blocks_of_bad_lines_keep_their_place(where):
    lines = save(mixture()[0], "jsonl").read_text().splitlines()
    clean = klump.fit("rows.jsonl", 4)
    lines[where:where] = ['{"a": cut off'] * 3000
    Path("rows.jsonl").write_text("\n".join(lines))
    options = {"memory": TINY, "skip_bad_rows": True}
    for result in [klump.fit("rows.jsonl", 4, **options), clean.assign("rows.jsonl", **options)]:
        assert np.flatnonzero(result.labels == -1).tolist() == list(range(where, where + 3000))
        assert len(result.labels) == N_ROWS + 3000 and result.to_dict()["n_bad_rows"] == 3000


def test_whole_blocks_of_empty_lines_are_skipped():
    lines = save(mixture()[0], "csv").read_text().splitlines()
    Path("rows.csv").write_text("\n".join([*lines[:20_000], "\n" * 20_000, *lines[20_000:]]))
    whole, passes = both("rows.csv")
    assert len(passes.labels) == N_ROWS and passes.inertia == pytest.approx(whole.inertia, rel=1e-3)
    assert "skipped 20,001 empty lines" in passes.to_dict()["notes"][0]


def test_a_frame_skips_bad_rows_too_and_the_score_counts_them():
    frame = mixture()[0].iloc[::100].reset_index(drop=True).assign(w=1.0)
    frame.loc[7, "a"], frame.loc[3, "w"] = np.inf, -1
    result = klump.fit(frame, 4, weight="w", skip_bad_rows=True)
    assert np.flatnonzero(result.labels == -1).tolist() == [3, 7]
    assert "2 bad rows" in result.warnings[0] and 'row 4, column "w"' in result.warnings[0]
    save(frame.assign(cluster=np.arange(len(frame)) % 2), "csv")
    assert "1 bad row" in run("score", "rows.csv", "--skip-bad-rows").stderr


def test_memberships_and_earlier_numbers_work_in_passes():
    save(mixture()[0], "csv")
    flags = ["--method", "gmm", "--memberships", "--labels", "labels.csv"]
    run("fit", "rows.csv", "-k", 4, "--memory", TINY, *flags)
    written = pd.read_csv("labels.csv")
    assert np.array_equal(written.filter(like="membership").to_numpy().argmax(1), written.cluster)
    earlier = klump.fit("rows.csv", start=pd.DataFrame(6 * np.eye(4)[::-1], columns=list("abcd")))
    assert np.mean(klump.fit("rows.csv", like=earlier, memory=TINY).labels != earlier.labels) < 1e-3


def test_a_small_cluster_that_the_sample_has_stays_in_the_summary():
    frame = mixture(spread=20.0)[0]
    frame.iloc[-5:, 0] = 10_000
    whole, passes = both(save(frame, "csv"), "auto", scale="standard")
    assert passes.sizes == whole.sizes and passes.sizes[-1] == 5


def test_clusters_of_equal_size_are_numbered_as_in_memory():
    noise = np.random.default_rng(0).normal(size=(N_ROWS, 4))
    path = save(
        pd.DataFrame(np.tile(30 * np.eye(4) + np.arange(4)[:, None] * 5, (N_ROWS // 4, 1)) + noise),
        "npy",
    )
    for seed in range(3):
        whole, passes = both(path, seed=seed)
        assert np.array_equal(passes.labels, whole.labels)


def test_work_that_needs_all_rows_is_refused():
    save(mixture()[0].assign(cluster=0), "csv")
    for command in ["score", "compare"]:
        assert (
            "allow more with --memory"
            in run(command, "rows.csv", "--memory", TINY, status=1).stderr
        )
    with pytest.raises(ValueError, match="use klump stream"):
        klump.fit("rows.csv", 4, method="streaming", half_life=2000, memory=TINY)
