"""Helpers for the tests of reading."""

from pathlib import Path

import numpy as np
import pandas as pd


def save(content, name="t.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def groups(n_rows):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=n_rows)
    X = np.c_[truth * 8, (truth == 1) * 8] + random.normal(size=(n_rows, 2))
    return pd.DataFrame(X.round(2), columns=["a", "b"])


def field(result, name):
    return {column["column"]: column[name] for column in result.to_dict()["columns"]}
