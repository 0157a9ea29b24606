"""Small stand-ins for the reader's own files, under the names that the manual gives them."""

import numpy as np
import pandas as pd
from customers import HEADER, customers, write


def _customers(path, seed=0):
    rows, truth = customers(300, seed)
    write(
        path, [[*row, f"s{at}"] for row, at in zip(rows, truth, strict=True)], [*HEADER, "segment"]
    )


def _subscribers(path):
    rows, truth = customers(300)
    churns = np.where(np.random.default_rng(0).random(300) < 0.4 - 0.1 * truth, "Yes", "No")
    table = pd.DataFrame(rows, columns=HEADER).rename(columns={"spend": "revenue"})
    table.assign(churn=churns, segment=truth + 1).to_csv(path, index=False)


def _groups(n_rows, columns):
    random = np.random.default_rng(0)
    values = random.normal(size=(n_rows, len(columns))) + 6 * random.integers(3, size=(n_rows, 1))
    return pd.DataFrame(values.round(3), columns=columns)


def _sensors(path):
    times = pd.date_range("2030-01-01", periods=400, freq="min")
    _groups(400, ["heat", "pressure"]).assign(taken_at=times).to_csv(path, index=False)


def _regions(path):
    names = [*(f"shape_{at}" for at in "abcdefghi"), "intensity", *"rgbxyzuv", "hue"]
    table = _groups(100, names)
    table.assign(**{"class": np.where(table["hue"] > 3, "sky", "grass")}).to_csv(path, index=False)


def _documents(path):
    vectors = _groups(200, list("abcdefgh")).to_numpy()
    titles = [f"news of {['sport', 'money', 'rain'][at % 3]} number {at}" for at in range(200)]
    pd.DataFrame({"title": titles, "vector": list(vectors)}).to_parquet(path)


def _events(n_rows):
    return _groups(n_rows, ["clicks", "seconds"])


def _sales(path):
    _events(300).assign(year=[2023, 2024] * 150).to_parquet(path, partition_cols=["year"])


MAKERS = {
    "sales/": _sales,
    "january.csv": _customers,
    "february.csv": lambda path: _customers(path, seed=1),
    "customers.csv": _customers,
    "next-month.csv": lambda path: _customers(path, seed=1),
    "subscribers.csv": _subscribers,
    "sensors.csv": _sensors,
    "today.csv": _sensors,
    "regions.csv": _regions,
    "documents.parquet": _documents,
    "vectors.npy": lambda path: np.save(path, _groups(1200, list("abcd")).to_numpy("f4")),
    "events.parquet": lambda path: _events(300).to_parquet(path),
    "next-month.csv.gz": lambda path: _events(100).to_csv(path, index=False),
}
