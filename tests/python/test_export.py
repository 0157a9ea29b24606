"""What `klump export` and `to_sql` print and refuse. test_sql.py runs the queries."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catalogue import METHODS, estimator
from databases import SQLite
from explained import command
from sklearn.datasets import make_blobs, make_moons

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

FIXTURES = Path(__file__).parent / "fixtures"
TABLE = {"x": [0.0, 1.0, 2.0, 10.0, 11.0, 13.0]}
MOONS = pd.DataFrame(make_moons(600, noise=0.04, random_state=0)[0], columns=["a", "b"])


def test_the_command_prints_the_query_of_python(tmp_path):
    result = klump.fit(MOONS, 3, method="kmeans")
    result.save(model := tmp_path / "m.klump")
    words = ["export", model, "--sql", "Postgres", "--table", "sales.moons"]
    assert command(*words).stdout == result.to_sql("postgresql", "sales.moons")
    expected = result.to_sql("postgresql", "sales.moons", rules=True, column="segment")
    assert command(*words, "--rules", "--column", "segment").stdout == expected


def test_a_shape_is_refused_and_its_rules_are_offered(tmp_path):
    result = klump.fit(MOONS, 2)
    with pytest.raises(
        ValueError, match=r"`rules=True` exports its rules, which are right for 9\d"
    ):
        result.to_sql("sqlite", "t")
    result.save(model := tmp_path / "m.klump")
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        command("export", model, "--sql", "sqlite", "--table", "t")
    assert (refusal.value.returncode, refusal.value.stdout) == (1, "")
    assert "--rules exports" in refusal.value.stderr and "--method kmeans" in refusal.value.stderr


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_method_is_exact_or_refused():
    rows, new = (
        pd.DataFrame(make_blobs(90, random_state=seed)[0], columns=["a", "b"]) for seed in (0, 1)
    )
    exact = set()
    for name in METHODS:
        model = estimator(name).fit(rows)
        try:
            query = model.to_sql("sqlite", "t")
        except ValueError as error:
            assert "no query gives this model's own labels" in str(error), name
            continue
        assert SQLite().run(query, "t", new)["cluster"].tolist() == model.predict(new).tolist(), (
            name
        )
        exact.add(name)
    assert {"kmeans", "minibatch", "spherical"} <= exact and not {"gmm", "dbscan"} & exact


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda: klump.fit(MOONS, 2, method="gmm"), "gmm does not simply label"),
        (lambda: klump.fit({"note": ["green tea", "red wine"] * 5}, 2, text="note"), "text"),
        (lambda: klump.fit({"v": list(np.eye(6))}, 2, method="kmeans"), 'vectors in "v"'),
        (lambda: klump.KMeans(2).fit(MOONS.to_numpy()), "no names"),
        (lambda: klump.fit(TABLE | {"X": [1, 2, 1, 5, 8, 2]}, 2, scale="none"), "one name"),
        (lambda: klump.fit({"Cluster": TABLE["x"]}, 2, columns="Cluster"), "name the new one"),
        (lambda: klump.KMeans(150).fit(pd.DataFrame(np.eye(150)).add_prefix("x")), "22,500 terms"),
    ],
)
def test_what_no_query_can_do_is_refused(fit, message):
    with pytest.raises(ValueError, match=message):
        fit().to_sql("duckdb", "t")


@pytest.mark.parametrize(
    ("dialect", "table", "message"),
    [("oracle", "t", "no SQL dialect"), ("spark", "", "is empty"), ("sqlite", "a\0b", "NUL")],
)
def test_bad_arguments_are_named(dialect, table, message):
    with pytest.raises(ValueError, match=message):
        klump.fit(TABLE, 2).to_sql(dialect, table)


def test_a_table_may_have_a_schema_and_dots_but_not_lack_a_column():
    result = klump.fit(TABLE, 2)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript('CREATE TABLE "a.b" AS SELECT 12 x; CREATE TABLE c AS SELECT 1 y')
        found = connection.execute(result.to_sql("sqlite", 'main."a.b"')).fetchall()
        assert found == [(12, result.labels[-1])]
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            connection.execute(result.to_sql("sqlite", "c"))


def test_an_older_model_has_a_query_but_no_rules():
    model = klump.load(FIXTURES / "table-format-1.klump")
    assert "SELECT" in model.to_sql("sqlite", "t") and model.rules == []
    with pytest.raises(ValueError, match="the model has no rules"):
        model.to_sql("sqlite", "t", rules=True)
