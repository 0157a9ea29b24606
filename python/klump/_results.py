"""What `klump.fit` and `klump.compare` return, and the model that labels new tables."""

from __future__ import annotations

import html
import json
import operator
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from klump import _core
from klump._frames import frame_of
from klump._request import check_names, columns_of, flags, request_of
from klump._sources import files_of

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[Any] | None
_Model = TypeVar("_Model", bound="Pipeline")


class TableWarning(UserWarning):
    """Something about a table, such as an unreadable cell or drift, that should be checked."""


def _issue(messages: Iterable[str]) -> None:
    """Warns in the name of the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, TableWarning, stacklevel=level)


class Text(str):
    """A string that a notebook or prompt shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


class Summarised:
    """A result with the summary that the command line would print."""

    def __init__(self, summary: str, text: str, messages: list[str]) -> None:
        self._summary, self._text = summary, text
        self.warnings: list[str] = messages

    def summary(self) -> str:
        """The summary that the command line prints."""
        return Text(self._text + "".join(f"\nwarning: {line}" for line in self.warnings))

    def to_dict(self) -> dict[str, Any]:
        """The summary as data, as `--json` prints it."""
        return dict(json.loads(self._summary))

    def __repr__(self) -> str:
        return str(self.summary())

    def _warn(self) -> None:
        _issue(self.warnings)


class Reported:
    """A result with a report."""

    # The page, or an object that draws it when it is made a string.
    _report: object
    _inputs: list[str]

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
            '<div><iframe sandbox="allow-scripts" title="klump report" '
            'style="width:100%;height:820px;border:0" '
            f'srcdoc="{html.escape(self.report())}"></iframe></div>'
        )


class Described(Reported):
    """A result whose summary also comes as tables."""

    # A pickle holds the tables, but not the native object that makes them.
    _explained: _core.Report | None = None
    _sheets: str | None = None

    def profile_frame(self) -> Any:
        """A pandas frame with a row for each cluster, for any noise and for all rows.

        It has their names and sizes, the figures of the columns that `profile` named, and the
        means, medians and shares of the used columns.
        """
        return frame_of(json.loads(self._tables())["profile"])

    def workbook(self, path: Path) -> None:
        """Write the profile, the sizes, the columns and the rules as an xlsx file."""
        _core.check_output(self._inputs, path)
        _core.write_workbook(path, self._tables())

    def _tables(self) -> str:
        if self._explained is not None:
            return self._explained.sheets()
        if self._sheets is None:
            raise ValueError("this result was pickled without its tables; fit again")
        return self._sheets

    def __getstate__(self) -> dict[str, Any]:
        sheets = self._sheets if self._explained is None else self._tables()
        return self.__dict__ | {"_explained": None, "_sheets": sheets}


class _Rows(Summarised):
    """What a fit and a prediction share."""

    runners_up: NDArray[np.int32] | None = None
    margins: NDArray[np.float64] | None = None

    def __init__(self, rows: _core.Rows, summary: str, text: str) -> None:
        facts = json.loads(summary)
        super().__init__(summary, text, facts["warnings"])
        self.labels, self.distances, self.outliers, memberships, self.noise = rows[:5]
        values, levels, margins = rows[5:]
        self.runners_up, self.margins = margins or (None, None)
        self.levels = np.column_stack(levels) if levels else self.labels[:, None]
        self.row_values = dict(values)
        self.memberships = np.column_stack(memberships) if memberships else None
        self.sizes: list[int] = facts["sizes"]
        self.inertia: float | None = facts["inertia"]
        self.scores: dict[str, float] | None = facts["scores"]

    @property
    def label_names(self) -> NDArray[np.object_]:
        """The name of each row's cluster, or None for a row without one."""
        return np.array([*self.names, None], dtype=object)[self.labels]

    @property
    def names(self) -> list[str]:
        """The name of each cluster."""
        numbered = [f"cluster {number}" for number in range(len(self.sizes))]
        return list(self.to_dict().get("names", numbered))


class Prediction(_Rows):
    """The labels, distances and outlier flags of new rows; see `Clustering` for the attributes."""


class Pipeline:
    """A fitted model with the preparation of its table, as `klump.load` returns it."""

    def __init__(self, native: _core.Pipeline, inputs: list[str] | None = None) -> None:
        self._native, self._inputs = native, inputs or []
        # The file that it was loaded from, which only a model may replace.
        self._files: list[str] = []

    @classmethod
    def _load(cls, path: Path) -> Pipeline:
        pipeline = cls(_core.Pipeline.load(path))
        pipeline._files = files_of(path)
        return pipeline

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return self._native.n_clusters

    @property
    def centers(self) -> NDArray[np.float64]:
        """The centres, in prepared units; no rows if the method has none."""
        return self._native.model().centers()

    def centers_frame(self) -> Any:
        """The centres as a pandas frame, in the table's own units. A category has its shares."""
        return frame_of(json.loads(self._native.centers_sheet()))

    @property
    def names(self) -> list[str]:
        """The name of each cluster: your own, or else a few words from what sets it apart."""
        return self._native.names()

    @property
    def level_names(self) -> list[list[str]]:
        """For each level from the coarsest, the name of each group."""
        return self._native.level_names()

    def rename(self: _Model, names: Mapping[int, str | None] | Iterable[str | None]) -> _Model:
        """Give clusters your own names, in place: `{0: "At risk"}`, or a list with one for each.

        None brings back the automatic name. `save` keeps the names, and `like` passes them on.
        """
        if isinstance(names, str):
            raise TypeError('rename takes a dict such as {0: "At risk"}, or a list of names')
        if not isinstance(names, Mapping):
            names = dict(enumerate(names))
            if len(names) != self.n_clusters:
                raise ValueError(
                    f"there are {self.n_clusters} clusters, but {len(names)} names; "
                    "to name only some, give a dict"
                )
        for number, name in names.items():
            if not hasattr(number, "__index__") or number < 0 or not isinstance(name, str | None):
                raise ValueError(f"{number!r}: {name!r} is not a cluster's number with a name")
        self._rename([(operator.index(number), name or "") for number, name in names.items()])
        return self

    def _rename(self, names: list[tuple[int, str]]) -> None:
        self._native = self._native.with_names(names)

    @property
    def topics(self) -> list[list[str]]:
        """For each cluster, the terms that set its text apart; none without text."""
        return self._native.topics() or [[] for _ in range(self.n_clusters)]

    @property
    def rules(self) -> list[dict[str, Any]]:
        """The leaves of a small tree that describes the clusters in the table's own units.

        Each has the `cluster` that it gives, the `text` of its conditions, the `n_rows` that met
        them, and its `precision` on those. A model of text or vectors alone has none.
        """
        return list(json.loads(self._native.rules()))

    @property
    def rules_accuracy(self) -> float | None:
        """The share of all fitted rows that the rules get right; None if there are no rules."""
        return self._native.rules_accuracy()

    def to_sql(
        self, dialect: str, table: str, *, rules: bool = False, column: str = "cluster"
    ) -> str:
        """A query that returns `table` with each row's cluster in a new `column`.

        `dialect` is "sqlite", "postgresql", "duckdb" or "spark". The query gives the labels of
        `predict`, and needs a model of nearest centres. With `rules`, it applies those instead.
        """
        return self._native.to_sql(dialect, table, rules, column)

    def predict(self, data: Any, **options: Any) -> NDArray[np.int32]:
        """The cluster of each row of `data`. Takes the options of `assign`."""
        return self.assign(data, **options).labels

    def predict_levels(self, data: Any, **options: Any) -> NDArray[np.int32]:
        """The group of each row at every level, from the coarsest."""
        return self.assign(data, **options).levels

    def assign(
        self,
        data: Any,
        *,
        text: Names = None,
        embed: Path | None = None,
        na: Names = None,
        truth: str | None = None,
        memberships: bool = False,
        margins: bool = False,
        keep_limits: bool = False,
        labels: Path | None = None,
        keep: Names = None,
        threads: int | None = None,
        memory: int | str | None = None,
        **options: Any,
    ) -> Prediction:
        """Label new rows, with distances, outlier flags, unseen categories and drift.

        Columns are matched by name, or by position where there are no names. `text` names the
        columns of text, if the fit called them otherwise, and `embed` the fit's embedding model,
        if it is elsewhere now. With `keep_limits`, a model of `method="balanced"` labels all rows
        together, within its size limits. The other options are those of `klump.fit`, and the file
        `labels` always has the distances.
        """
        output = {"labels": labels, "keep": keep, "distances": labels is not None}
        native, request = self._with(
            data, text, embed, options, na=na, truth=truth, threads=threads, memory=memory, **output
        )
        native = native.with_memberships() if memberships else native
        native = native.with_margins() if margins else native
        native = native.keeping_limits() if keep_limits else native
        prediction = Prediction(*native.predict(request))
        prediction._warn()
        return prediction

    def transform(
        self,
        data: Any,
        *,
        text: Names = None,
        embed: Path | None = None,
        na: Names = None,
        threads: int | None = None,
        **options: Any,
    ) -> NDArray[np.float64]:
        """The distance from each row to each centre in prepared units; NaN without a cluster.

        A missing cell takes its value from the row's own centre. A file is read whole.
        """
        native, request = self._with(data, text, embed, options, na=na, threads=threads)
        distances, messages = native.transform(request)
        _issue(messages)
        return distances.reshape(-1, self.n_clusters)

    def save(self, path: Path) -> None:
        """Write the model file, for `klump.load` or `klump predict`."""
        _core.check_output(self._inputs, path)
        self._native.model().save(path)

    def __repr__(self) -> str:
        return f"<klump.Pipeline of {self.n_clusters} clusters>"

    def _with(
        self, data: Any, text: Names, embed: Path | None, reading: dict[str, Any], **keywords: Any
    ) -> tuple[_core.Pipeline, _core.Request]:
        """The native pipeline for these columns of text, and the request to it."""
        check_names(reading, known=flags()["reading"])
        columns = columns_of(text, data, "text")
        native = self._native.with_text(columns) if columns else self._native
        if embed is not None:
            native = native.with_embedding_model(os.fspath(embed))
        if native.topics() and isinstance(data, list | tuple) and data and isinstance(data[0], str):
            # A document to label must never be opened as a file, whatever it says.
            data = iter(data)
        inputs = self._inputs + self._files + files_of(data)
        return native, request_of(data, reading | keywords, inputs)


class Clustering(_Rows, Pipeline, Described):
    """A clustered table: its labels and explanation, and the model that labels new rows.

    Attributes
    ----------
    labels : ndarray of int32
        Each row's cluster, or -1 for noise and for a row with no value in any used column.
    names : list of str
        The name of each cluster. `label_names` has that of each row.
    stability : list of float or None
        How well each cluster comes back in fresh fits, from 0 to 1, if that was measured.
    runners_up, margins : ndarray, or None
        If they were asked for, the cluster that each row would join next, and by how much its own
        is ahead, up to 1.
    levels : ndarray of shape (n_rows, n_levels)
        Each row's group at every level, from the coarsest. One column is `labels`.
    level_names : list of list of str
        For each level, the name of each group.
    reason : str or None
        What the default method chose, and why.
    noise : ndarray of bool, or None
        For a method that has noise, whether each row is that.
    row_values : dict of ndarray
        What else the method knows of each row, by name.
    distances : ndarray of float64
        Each row's distance to its centre, in prepared units; NaN without one.
    outliers : ndarray of bool, or None
        Whether each row is far from its centre. With `outlier_limit`, or with scores and no
        centres, whether its score is above the limit.
    outlier_scores : ndarray of float64, or None
        If they were asked for, each row's local outlier factor, which is about 1 inside a group.
    map : ndarray of shape (n_rows, 2), or None
        If it was asked for, each row's place on a map; NaN for a row with nothing to cluster on.
    memberships : ndarray of shape (n_rows, n_clusters), or None
        If they were asked for, how far each row belongs to each cluster.
    best_k : int or None
        The chosen number of clusters; None if `k` was given or there are no clear clusters.
    sizes : list of int
        The rows in each cluster.
    inertia : float or None
        The sum of squared distances, if there are centres.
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
        report: _core.Report,
        inputs: list[str],
    ) -> None:
        _Rows.__init__(self, rows, summary, text)
        Pipeline.__init__(self, native, inputs)
        facts = self.to_dict()
        self.best_k: int | None = (facts["choice"] or {}).get("best_k")
        self.reason: str | None = facts.get("auto", {}).get("reason")
        self._report = self._explained = report

    @property
    def names(self) -> list[str]:
        """The name of each cluster: your own, or else a few words from what sets it apart."""
        return self._native.names()

    @property
    def stability(self) -> list[float | None]:
        """How well each cluster comes back in fresh fits, if that was measured."""
        return [cluster.get("stability") for cluster in self.to_dict()["clusters"]]

    def _rename(self, names: list[tuple[int, str]]) -> None:
        if self._explained is None:
            raise ValueError(
                "the report of a pickled result is fixed; rename before pickling, or rename the "
                "model that klump.load gives after save"
            )
        self._native, _, self._summary, self._text, report = self._explained.with_names(names)
        self._report = self._explained = report

    @property
    def outlier_scores(self) -> NDArray[np.float64] | None:
        """Each row's local outlier factor, if `outlier_scores` or `outlier_limit` was given."""
        return self.row_values.get("outlier_score")

    @property
    def map(self) -> NDArray[np.float64] | None:
        """Two coordinates for each row, if `map` was given."""
        values = self.row_values
        return np.column_stack([values["map_x"], values["map_y"]]) if "map_x" in values else None
