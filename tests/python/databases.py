"""Real databases, each of which stores a data frame as a table and runs a query on it."""

import csv
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pytest

# By the kind of a NumPy type. Everything else is text.
TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def create(table, frame):
    columns = (
        f"{quoted(name)} {TYPES.get(own.kind, 'TEXT')}" for name, own in frame.dtypes.items()
    )
    return f"CREATE TABLE {quoted(table)} ({', '.join(columns)})"


def cells(frame):
    """The rows, with None for a gap and with times as text."""
    times = {name: "str" for name, own in frame.dtypes.items() if own.kind == "M"}
    return frame.astype(times).astype(object).where(frame.notna(), None).to_numpy().tolist()


def fetched(cursor):
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


class SQLite:
    dialect = "sqlite"

    def run(self, query, table, frame):
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute(create(table, frame))
            marks = ", ".join("?" * frame.shape[1])
            connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", cells(frame))
            return fetched(connection.execute(query))


class DuckDB:
    dialect = "duckdb"

    def run(self, query, table, frame):
        settings = {"threads": 1, "autoinstall_known_extensions": False}
        with duckdb.connect(config=settings) as connection:
            connection.execute(create(table, frame))
            connection.from_df(frame).insert_into(quoted(table))
            return fetched(connection.execute(query))


class PostgreSQL:
    dialect = "postgresql"

    def __init__(self, programs, socket_folder):
        self.psql = [programs / "psql", "-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1"]
        self.psql += ["-h", socket_folder, "-U", "klump", "postgres"]

    def run(self, query, table, frame):
        rows = io.StringIO()
        marked = ([r"\N" if cell is None else cell for cell in row] for row in cells(frame))
        csv.writer(rows, lineterminator="\n").writerows(marked)
        copy = f"COPY {quoted(table)} FROM STDIN (FORMAT csv, NULL '\\N');\n{rows.getvalue()}\\.\n"
        script = f"BEGIN; {create(table, frame)};\n{copy}{query};\nROLLBACK;"
        done = subprocess.run(
            self.psql, input=script, capture_output=True, encoding="utf-8", env=ENVIRONMENT
        )
        assert done.returncode == 0, done.stderr
        found = pd.read_csv(io.StringIO(done.stdout), dtype=str, keep_default_na=False)
        return found.assign(**{found.columns[-1]: pd.to_numeric(found.iloc[:, -1])})


# None of the user's own PG variables, which could point at another server.
ENVIRONMENT = {"PATH": os.defpath, "PGCLIENTENCODING": "UTF8"}


@contextmanager
def postgresql():
    """A server in a temporary folder, which listens only on a Unix socket there."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    if not any(found):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    programs = Path(next(filter(None, found))).resolve().parent
    # It refuses to run as root. pytest's folders are closed to others, and too long for a socket.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            line = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(line, user=user, cwd=folder, env=ENVIRONMENT, check=True)

        call("initdb", "-U", "klump", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"-c listen_addresses='' -c unix_socket_directories='{folder}' -c fsync=off"
        call("pg_ctl", "start", "--wait", "-l", f"{folder}/log", "-o", settings)
        try:
            yield PostgreSQL(programs, folder)
        finally:
            call("pg_ctl", "stop", "--wait", "-m", "immediate")
