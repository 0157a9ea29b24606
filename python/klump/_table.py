"""From a raw table to explained clusters, on the same Rust code as the command line."""

from __future__ import annotations

import html
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from klump import _core
from klump._request import (
    READING,
    column_of,
    encoded,
    keyword_errors,
    names_of,
    request_of,
    size_of,
    with_keywords,
)
from klump._sources import input_of, is_path, table_of

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[Any] | None


class TableWarning(UserWarning):
    """Something about a table, such as an unreadable cell or drift, that should be checked."""


class Text(str):
    """A string that a notebook or prompt shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


class _Rows:
    """What a fit and a prediction share."""

    def __init__(self, rows: _core.Rows, summary: str, text: str) -> None:
        self.labels, self.distances, self.outliers, memberships = rows
        self.memberships = np.column_stack(memberships) if memberships else None
        self._summary, self._text = summary, text
        facts = self.to_dict()
        self.sizes: list[int] = facts["sizes"]
        self.inertia: float = facts["inertia"]
        self.scores: dict[str, float] | None = facts["scores"]
        self.warnings: list[str] = [with_keywords(warning) for warning in facts["warnings"]]

    def summary(self) -> str:
        """The summary that the command line prints."""
        return Text(self._text + "".join(f"\nwarning: {line}" for line in self.warnings))

    def to_dict(self) -> dict[str, Any]:
        """The summary as data, as `--json` prints it."""
        return dict(json.loads(self._summary))

    def __repr__(self) -> str:
        return str(self.summary())

    def _warn(self) -> None:
        for message in self.warnings:
            warnings.warn(message, TableWarning, stacklevel=3)


class Prediction(_Rows):
    """The labels, distances and outlier flags of new rows; see `Clustering` for the attributes."""


class Pipeline:
    """A fitted model with the preparation of its table, as `klump.load` returns it."""

    def __init__(self, native: _core.Pipeline, inputs: list[str] | None = None) -> None:
        self._native, self._inputs = native, inputs or []

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return self._native.model().shape[0]

    @property
    def centers(self) -> NDArray[np.float64]:
        """The centres, in prepared units."""
        return self._native.model().centers()

    def predict(self, data: Any, **options: Any) -> NDArray[np.int32]:
        """The cluster of each row of `data`. Takes the options of `assign`."""
        prediction = self._assign(data, **options)
        prediction._warn()
        return prediction.labels

    def assign(
        self,
        data: Any,
        *,
        na: Names = None,
        truth: str | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
        memberships: bool = False,
        **reading: Any,
    ) -> Prediction:
        """Label new rows, with distances, outlier flags, unseen categories and drift.

        Columns are matched by name, or by position where there are no names. The options are those
        of `klump.fit`.
        """
        prediction = self._assign(data, na, truth, threads, memory, memberships, **reading)
        prediction._warn()
        return prediction

    def save(self, path: Path) -> None:
        """Write the model file, for `klump.load` or `klump predict`."""
        _core.check_output(self._inputs, path)
        self._native.model().save(path)

    def __repr__(self) -> str:
        return f"<klump.Pipeline of {self.n_clusters} clusters>"

    def _assign(
        self,
        data: Any,
        na: Names = None,
        truth: str | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
        memberships: bool = False,
        **reading: Any,
    ) -> Prediction:
        if unknown := sorted(reading.keys() - set(READING)):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        with keyword_errors():
            source, truth = input_of(data, reading, threads), column_of(truth, data, "truth")
            pipeline = self._native.with_memberships() if memberships else self._native
            return Prediction(
                *pipeline.predict(source, names_of(na), truth, threads, size_of(memory))
            )


class Clustering(_Rows, Pipeline):
    """A clustered table: its labels and explanation, and the model that labels new rows.

    Attributes
    ----------
    labels : ndarray of int32
        Each row's cluster, or -1 for a row with no value in any used column.
    distances : ndarray of float64
        Each row's distance to its centre, in prepared units.
    outliers : ndarray of bool
        Whether each row is far from its cluster.
    memberships : ndarray of shape (n_rows, n_clusters), or None
        If they were asked for, how far each row belongs to each cluster.
    best_k : int or None
        The chosen number of clusters; None if `k` was given or there are no clear clusters.
    sizes : list of int
        The rows in each cluster.
    inertia : float
        The sum of squared distances.
    scores : dict or None
        Agreement with the `truth` column: `nmi`, `ari` and others.
    topics : list of list of str
        For each cluster, the terms that set its text apart.
    warnings : list of str
        What should be checked. Each is also issued as a `TableWarning`.
    """

    def __init__(
        self,
        native: _core.Pipeline,
        rows: _core.Rows,
        summary: str,
        text: str,
        report: object,
        inputs: list[str],
    ) -> None:
        _Rows.__init__(self, rows, summary, text)
        Pipeline.__init__(self, native, inputs)
        self.topics: list[list[str]] = [cluster["terms"] for cluster in self.to_dict()["clusters"]]
        self.best_k: int | None = (self.to_dict()["choice"] or {}).get("best_k")
        self._report = report

    def report(self, path: Path | None = None) -> str:
        """The explanation as one self-contained HTML page, which is also written to `path`."""
        self._report = page = str(self._report)
        if path is not None:
            _core.check_output(self._inputs, path)
            _core.write_report(path, page)
        return page

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        return (
            '<div><iframe sandbox title="klump report" style="width:100%;height:720px;border:0" '
            f'srcdoc="{html.escape(self.report())}"></iframe></div>'
        )


def fit(
    data: Any,
    k: int | str | Iterable[int] | None = "auto",
    *,
    columns: Names = None,
    ignore: Names = None,
    category: Names = None,
    text: Names = None,
    describe: str | None = None,
    stop_words: Names = None,
    user_words: Names = None,
    na: Names = None,
    weight: str | Mapping[str, float] | Iterable[str] | None = None,
    scale: Literal["auto", "standard", "none"] | None = "auto",
    truth: str | None = None,
    like: Pipeline | Path | None = None,
    start: Any = None,
    method: str | None = None,
    views: Mapping[str, Names] | Iterable[Names] | None = None,
    memberships: bool = False,
    seed: int = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    **options: Any,
) -> Clustering:
    """Cluster a table and explain the result, as `klump fit` does.

    Parameters
    ----------
    data
        The path of a file or of a folder of documents; a pandas, polars or Arrow table; a dict of
        columns; a 2-D array; or a list of strings.
    k
        The number of clusters, several to choose from (`range(2, 31)`, `"2..30"`), or `"auto"`.
        With `like`, `"auto"` keeps that model's number.
    columns
        Cluster on these columns only, whatever they look like.
    ignore
        Leave these columns out.
    category
        Read these columns as categories.
    text
        Cluster on the words in these columns, and on any numeric columns beside them.
    describe
        Name the clusters from the text in this column, without clustering on it.
    stop_words
        Words to drop, beside the built-in Chinese and English ones.
    user_words
        Words and phrases to keep in one piece.
    na
        Further spellings of a missing value.
    weight
        `{"spend": 2}` makes a column count twice; a name alone holds the weight of each row.
    scale
        `"auto"` standardises numeric columns, logs heavily skewed amounts first, and leaves vectors
        and arrays as they are. `"standard"` standardises everything and logs nothing.
    truth
        A column of known classes, kept out of the features and scored against.
    like
        An earlier result or model file whose cluster numbers are kept.
    start
        The first centres: anything that `data` can be, with a row for each cluster.
    method
        By default `"spherical"` for text alone, `"wcomec"` with views, and otherwise `"kmeans"`.
    views
        Groups of columns for a multi-view method: lists of names or indices, or a dict of those.
    memberships
        With a soft method, also find how far each row belongs to each cluster.
    seed
        The seed of every random choice.
    threads
        By default one for each core.
    memory
        Bytes, or a size such as `"512M"`; by default half of the machine's. A larger file is read
        in passes. The result's arrays take 13 bytes a row on top.
    **options
        How to read a file (`encoding`, `delimiter`, `decimal`, `header`, `skip`, `sheet`,
        `format`, `skip_bad_rows`), how to split text (`keep_stop_words`, `stem`, `ngrams`,
        `min_df`, `max_df`, `max_terms`), and the method's parameters, such as `effort`.
    """
    request, reading = request_of(
        data,
        k,
        columns=columns,
        ignore=ignore,
        category=category,
        text=text,
        describe=describe,
        stop_words=stop_words,
        user_words=user_words,
        na=na,
        weight=weight,
        scale=scale,
        truth=truth,
        views=views,
        **options,
    )
    asked = encoded(request | {"method": method, "memberships": memberships})
    if isinstance(like, str | os.PathLike):
        like = Pipeline(_core.Pipeline.load(like))
    with keyword_errors():
        source = input_of(data, reading, threads)
        centers = None if start is None else table_of(start, {}, threads)
        earlier = None if like is None else like._native
        fitted = _core.fit_table(source, asked, earlier, centers, seed, threads, size_of(memory))
    clustering = Clustering(*fitted, inputs=[os.path.abspath(data)] if is_path(data) else [])
    clustering._warn()
    return clustering
