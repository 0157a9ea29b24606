"""From a raw table to explained clusters, on the same Rust code as the command line."""

from __future__ import annotations

import html
import json
import operator
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from klump import _core
from klump._sources import input_of, is_numbered, is_path, table_of

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[Any] | None

_READING = (
    "format",
    "encoding",
    "delimiter",
    "decimal",
    "header",
    "skip",
    "sheet",
    "skip_bad_rows",
)
_TERMS = ("keep_stop_words", "stem", "ngrams", "min_df", "max_df", "max_terms")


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
        self.warnings: list[str] = [_with_keywords(warning) for warning in facts["warnings"]]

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
        if unknown := sorted(reading.keys() - set(_READING)):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        with _keyword_errors():
            source, truth = input_of(data, reading, threads), _column(truth, data, "truth")
            pipeline = self._native.with_memberships() if memberships else self._native
            return Prediction(
                *pipeline.predict(source, _names(na), truth, threads, _size(memory))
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
    reading = {name: options.pop(name) for name in _READING if name in options}
    terms = {name: options.pop(name) for name in _TERMS if name in options}
    if "n_clusters" in options or "n_components" in options:
        raise TypeError("give the number of clusters as k")
    if "random_state" in options:
        raise TypeError("give random_state as seed")
    if isinstance(weight, Mapping):
        weight = [f"{_column(name, data, 'weight')}={factor}" for name, factor in weight.items()]
    elif isinstance(weight, Iterable) and not isinstance(weight, str):
        weight = list(weight)
        if not all(isinstance(name, str) for name in weight):
            raise _not_a_name("weight")
    request = {
        "k": _k(k),
        "method": method,
        "params": options,
        "views": _views(views, data),
        "memberships": memberships,
        "columns": _columns(columns, data, "columns"),
        "ignore": _columns(ignore, data, "ignore"),
        "category": _columns(category, data, "category"),
        "na": _names(na),
        "weight": _columns(weight, data, "weight"),
        "scale": scale or "none",
        "truth": _column(truth, data, "truth"),
        "text": _columns(text, data, "text"),
        "describe": _column(describe, data, "describe"),
        # scikit-learn's name for a list that is built in here.
        "stop_words": []
        if isinstance(stop_words, str) and stop_words == "english"
        else _names(stop_words),
        "user_words": _names(user_words),
        **terms,
    }
    if isinstance(like, str | os.PathLike):
        like = Pipeline(_core.Pipeline.load(like))
    with _keyword_errors():
        source = input_of(data, reading, threads)
        centers = None if start is None else table_of(start, {}, threads)
        earlier = None if like is None else like._native
        encoded = json.dumps(request, default=lambda scalar: scalar.item())
        fitted = _core.fit_table(source, encoded, earlier, centers, seed, threads, _size(memory))
    clustering = Clustering(*fitted, inputs=[os.path.abspath(data)] if is_path(data) else [])
    clustering._warn()
    return clustering


def _k(k: Any) -> str | None:
    if k is None or isinstance(k, str):
        return None if k == "auto" else k
    counts = k if isinstance(k, Iterable) else [k]
    return ",".join(str(operator.index(count)) for count in counts)


def _size(memory: int | str | None) -> str | None:
    return None if memory is None else str(memory)


def _names(names: Any) -> list[str]:
    if names is None:
        return []
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return [str(name) for name in ([names] if is_one else names)]


def _column(name: Any, data: Any, keyword: str) -> str | None:
    """The native table's name for a column of `data`."""
    if name is None or isinstance(name, str):
        return name
    if isinstance(name, Iterable) and not isinstance(name, tuple):
        raise _not_a_name(keyword)
    is_position = isinstance(name, int | np.integer) and is_numbered(data)
    return f"column_{name + 1}" if is_position else str(name)


def _columns(names: Any, data: Any, keyword: str) -> list[str | None]:
    if names is None:
        return []
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return [_column(name, data, keyword) for name in ([names] if is_one else names)]


def _views(views: Any, data: Any) -> list[dict[str, Any]]:
    """A whole number is an index, unless it is the label of a column."""
    if views is None:
        return []
    named = views.items() if isinstance(views, Mapping) else enumerate(views)
    labels = set(map(str, getattr(data, "columns", ())))

    def member(column: Any) -> int | str:
        is_index = isinstance(column, int | np.integer) and column >= 0 and str(column) not in labels
        return int(column) if is_index else str(column)

    def members(view: Any) -> list[int | str]:
        if isinstance(view, Iterable) and not isinstance(view, str):
            return [member(column) for column in view]
        if not isinstance(views, Mapping):
            raise TypeError("views takes a list of lists of columns, or a dict of them")
        return [member(view)]

    return [{"name": str(name), "columns": members(view)} for name, view in named]


def _not_a_name(keyword: str) -> TypeError:
    return TypeError(f"{keyword} takes a column name, not values; add them to the data as a column")


def _with_keywords(message: str) -> str:
    """Rust's messages name the command line's flags; Python has keywords of the same names."""
    return re.sub(
        r"(?<=[ (])(?:--([a-z][a-z-]+)|-(k))\b",
        lambda flag: f"`{(flag[1] or flag[2]).replace('-', '_')}`".replace("`view`", "`views`"),
        message,
    )


@contextmanager
def _keyword_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        error.args = (_with_keywords(str(error)),)
        raise
