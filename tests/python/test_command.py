"""The `klump` command, as the wheel installs it."""

import csv
import json
import os
import signal
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import klump

COMMAND = [sys.executable, "-m", "klump"]
PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
SHOP = "id,spend,note\n007,1.50,a\n008,2.50,b\n009,10.50,a\n010,11.50,b\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(klump.__file__).resolve().parents[1]))
    monkeypatch.chdir(tmp_path)
    Path("shop.csv").write_text(SHOP)


def run(*args, status=0, **options):
    done = subprocess.run([*COMMAND, *map(str, args)], capture_output=True, text=True, **options)
    assert done.returncode == status and "panicked" not in done.stderr, done.stderr
    return done


def test_it_starts_without_numpy():
    script = (
        "import sys, klump.__main__; sys.exit('numpy' in sys.modules or 'sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_fit_then_predict():
    flags = ["-k", 2, "--ignore", "note", "--scale", "none", "--seed", 1, "--threads", 2]
    fit = run("fit", "shop.csv", *flags, "--labels", "l.csv", "--model", "m.klump", "--json")
    summary = json.loads(fit.stdout)
    assert (summary["n_clusters"], summary["sizes"], summary["inertia"]) == (2, [2, 2], 1)
    assert Path("l.csv").read_text() == "id,cluster\n007,0\n008,0\n009,1\n010,1\n"
    predicted = run("predict", "m.klump", "-", input="Spend,ID\n11.5,01\n100,02\n").stdout
    assert predicted == "ID,cluster,distance,outlier\n01,1,0.5,false\n02,1,89.0,true\n"


def test_the_example():
    summary = run("fit", PENGUINS, "--truth", "species").stdout
    assert "344 rows" in summary and "flipper_length_mm: high" in summary and "NMI" in summary


def test_an_estimators_model_labels_files():
    X = np.array([[0.0, 5], [1, 5], [10, 5], [11, 5]])
    klump.KMeans(2).fit(X).save("m.klump")
    np.save("x.npy", X)
    np.savetxt("x.txt", X)
    for name in ("x.npy", "x.txt"):
        assert run("predict", "m.klump", name).stdout.split() == [
            "cluster,distance",
            *["0,0.5"] * 2,
            *["1,0.5"] * 2,
        ]
    assert (
        "3 columns, but the model needs 2" in run("predict", "m.klump", "shop.csv", status=1).stderr
    )


def test_method_flags_come_from_the_catalogue():
    assert "--n-init" in run("fit", "--help").stdout
    flags = ["--method", "spherical", "--effort", "fast", "--n-init", 3]
    summary = json.loads(run("fit", "shop.csv", "-k", 2, *flags, "--json").stdout)
    assert (summary["method"], summary["params"]["effort"], summary["params"]["n_init"]) == (
        "spherical",
        "fast",
        3,
    )
    assert "--n-init" in run("fit", "shop.csv", "-k", 2, "--n-init", 0, status=1).stderr
    run("fit", "shop.csv", "-k", 0, status=2)


def test_labels_beside_all_columns_in_each_format():
    for name in ("l.csv", "l.jsonl", "l.parquet"):
        run("fit", "shop.csv", "-k", 2, "--ignore", "note", "--labels", name, "--keep", "all")
    assert Path("l.csv").read_text().splitlines()[:2] == ["id,spend,note,cluster", "007,1.50,a,0"]
    first = {"id": "007", "spend": 1.5, "note": "a", "cluster": 0}
    assert json.loads(Path("l.jsonl").read_text().splitlines()[0]) == first
    assert pd.read_parquet("l.parquet").iloc[0].to_dict() == first
    again = run("fit", "l.parquet", "-k", 2, "--labels", "-", "--keep", "all").stdout
    assert again.startswith("id,spend,note,input_cluster,cluster\n007,")


def test_score():
    Path("s.csv").write_text("x,class,cluster\n0,a,0\n1,a,0\n10,b,1\n11,b,1\n,b,-1\n")
    scores = json.loads(run("score", "s.csv", "--truth", "class", "--json").stdout)["scores"]
    expected = {"silhouette": 359 / 399, "calinski_harabasz": 200, "davies_bouldin": 0.1, "ari": 1}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert (
        "4 rows, but there are 5 labels"
        in run("score", "shop.csv", "--labels", "s.csv", status=1).stderr
    )


def test_users_text_stays_text():
    texts = ["=1+1", "@SUM(A1)", "-2+3", "\x1b[2J+"]
    Path("t.csv").write_text(
        "id,=x\x1b[31m\n" + "".join(f"{t},{-i}\n" for i, t in enumerate(texts))
    )
    done = run("fit", "t.csv", "-k", 4, "--labels", "l.csv", "--keep", "all")
    assert "\x1b" not in done.stdout + done.stderr
    header, *rows = csv.reader(Path("l.csv").read_text().splitlines())
    assert header[1].startswith("'=x")
    assert [row[:2] for row in rows[:3]] == [["'=1+1", "0"], ["'@SUM(A1)", "-1"], ["'-2+3", "-2"]]
    assert "\x1b" not in run("fit", "t.csv", "--ignore", "z", status=1).stderr


def test_no_file_is_lost():
    os.link("shop.csv", "same.csv")
    Path("old.csv").write_text("old")
    for flags in (
        ["--labels", "./shop.csv"],
        ["--model", "same.csv"],
        ["--labels", "old.csv", "--model", "old.csv"],
        ["--labels", "old.csv", "--model", "nowhere/m.klump"],
        ["--labels", "old.csv", "--keep", "z"],
        ["--labels", "old.csv", "-k", 5],
    ):
        run("fit", "shop.csv", *flags, status=1)
    with open("shop.csv") as shop:
        run("fit", "-", "--labels", "shop.csv", stdin=shop, status=1)
    assert (Path("shop.csv").read_text(), Path("old.csv").read_text()) == (SHOP, "old")


def test_damaged_models_are_refused():
    run("fit", "shop.csv", "-k", 2, "--model", "m.klump")
    whole = Path("m.klump").read_bytes()
    assert b'\\"position\\":1' in whole
    inconsistent = whole.replace(b'\\"position\\":1', b'\\"position\\":9')[:-4]
    resealed = inconsistent + zlib.crc32(inconsistent).to_bytes(4, "little")
    for content in whole[:-9], SHOP.encode(), resealed:
        Path("bad.klump").write_bytes(content)
        assert "damaged" in run("predict", "bad.klump", "shop.csv", status=1).stderr


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*COMMAND, "fit", "shop.csv", "-k", "2"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal and signals")
def test_long_work_shows_progress_and_ctrl_c_ends_it():
    Path("old.csv").write_text("old")
    terminal, other_end = os.openpty()
    arguments = [*COMMAND, "fit", "-", "--labels", "old.csv"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        arguments, stdin=subprocess.PIPE, stderr=other_end, env=environment
    ) as child:
        os.close(other_end)
        shown = b""
        while b"reading" not in shown:
            shown += os.read(terminal, 4096)
        child.send_signal(signal.SIGINT)
        assert child.wait(timeout=30) == -signal.SIGINT
    os.close(terminal)
    assert sorted(os.listdir()) == ["old.csv", "shop.csv"] and Path("old.csv").read_text() == "old"


def test_score_refuses_labels_in_another_order():
    Path("l.csv").write_text("id,cluster\n007,0\n009,1\n008,0\n010,1\n")
    error = run("score", "shop.csv", "--labels", "l.csv", status=1).stderr
    assert "line 3" in error and "same order" in error


def test_a_model_needs_a_file_name():
    assert "file name" in run("fit", "shop.csv", "--model", "-", status=1).stderr
    assert not Path("-").exists()


def test_predict_takes_text_under_another_name():
    texts = "red apple pie\nred apple tart\nblue team goal\nblue team match\n"
    Path("old.csv").write_text("body\n" + texts)
    Path("new.csv").write_text("message\n" + texts)
    fitted = run("fit", "old.csv", "--text", "body", "-k", 2, "--model", "m.klump", "--json")
    assert "--text names another" in run("predict", "m.klump", "new.csv", status=1).stderr
    run("predict", "m.klump", "new.csv", "--text", "message", "--labels", "l.csv")
    assert Path("l.csv").read_text() == run("predict", "m.klump", "old.csv").stdout
    named = run("predict", "m.klump", "old.csv", "--distances", "--labels", "again.csv").stdout
    assert "Topic" in named and "apple, red" in named
    scored = run("score", "old.csv", "--text", "body", "--labels", "l.csv", "--json")
    silhouette = json.loads(fitted.stdout)["silhouette"]["mean"]
    assert json.loads(scored.stdout)["scores"]["silhouette"] == pytest.approx(silhouette)


def test_a_range_without_clear_clusters_points_outside_it():
    np.save("x.npy", np.random.default_rng(0).uniform(size=(300, 2)))
    assert "widen the range" in run("fit", "x.npy", "-k", "2..4").stderr
    assert "widen the range" not in run("fit", "x.npy").stderr


def test_first_centres_are_spelled_like_the_rows():
    Path("rows.csv").write_bytes("größe\n1\n2\n8\n9\n".encode("cp1252"))
    Path("start.csv").write_bytes("größe\n8\n1\n".encode("cp1252"))
    flags = ["--start", "start.csv", "--encoding", "windows-1252", "--labels", "-"]
    assert run("fit", "rows.csv", *flags).stdout.split() == ["cluster", "1", "1", "0", "0"]


def test_an_infinity_beside_the_labels_is_valid_json():
    pd.DataFrame({"x": [1.0, 2, 9], "y": [0.5, np.inf, 1]}).to_parquet("t.parquet")
    run("fit", "t.parquet", "-k", 2, "--columns", "x", "--keep", "y", "--labels", "l.jsonl")
    rows = map(json.loads, Path("l.jsonl").read_text().splitlines())
    assert [row["y"] for row in rows] == [0.5, "inf", 1]


@pytest.mark.parametrize(
    ("flags", "keywords", "as_flag", "as_keyword"),
    [
        ("--ignore=--x", {"ignore": "--x"}, '"--x", which --ignore', '"--x", which `ignore`'),
        ("--ignore=`k`", {"ignore": "`k`"}, '"`k`", which --ignore', '"`k`", which `ignore`'),
        ("--cyclic spend", {"cyclic": "spend"}, "in --cyclic hour=24", "in `cyclic='hour=24'`"),
        ("--max-iter 0", {"max_iter": 0}, "parameter: --max-iter:", "parameter: max_iter:"),
        ("--max-iter x", {"max_iter": "x"}, "parameter: --max-iter:", "parameter: max_iter:"),
        ("--text note --ngrams 9", {"text": "note", "ngrams": 9}, "d --ngrams", "d ngrams"),
        ("--text note --max-df 2.5", {"text": "note", "max_df": 2.5}, ": --max-df", ": max_df"),
    ],
)
def test_errors_name_options_as_the_caller_spells_them(flags, keywords, as_flag, as_keyword):
    assert as_flag in run("fit", "shop.csv", "-k", 2, *flags.split(), status=1).stderr
    with pytest.raises(ValueError) as caught:
        klump.fit("shop.csv", 2, **keywords)
    assert as_keyword in str(caught.value)


def test_reasons_name_options_and_leave_a_column_that_looks_like_one():
    Path("odd.csv").write_text("a --x,y,min_df\n1,5,3\n2,6,1\n?!,5,4\n9,1,1\n8,2,5\n7,1,9\n")
    printed = run("fit", "odd.csv", "-k", 2, "--columns", "a --x,y").stdout
    assert "not in --columns" in printed and "a --x" in printed and "min_df" in printed
    with pytest.warns(klump.TableWarning, match='column "a --x"'):
        result = klump.fit("odd.csv", 2, columns=["a --x", "y"])
    for shown in result.summary(), result.report():
        assert "not in `columns`" in shown and "a --x" in shown and "--columns" not in shown
    assert (
        "not in `views`"
        in klump.fit({"a": [1, 2, 8, 9], "b": [1, 2, 1, 2]}, 2, views=[["a"]]).summary()
    )


@pytest.mark.parametrize("size", ["1M", "1.5g", "2 GiB", "1024KB", "1048576"])
def test_sizes_are_in_powers_of_1024(size):
    run("fit", "shop.csv", "-k", 2, "--memory", size)
    run("fit", "shop.csv", "-k", 2, "--memory", "1023K", status=2)
