"""Every method that suits a table, ranked, on the same Rust code as `klump compare`."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable
from typing import Any

from klump import _core
from klump._request import encoded, keyword_errors, names_of, request_of, with_keywords
from klump._sources import is_path, table_of
from klump._table import Clustering, Names, Path, TableWarning


class Comparison:
    """The methods, ranked. Printing it shows the table of the command line.

    Attributes
    ----------
    ranking : list of dict
        For each method that ran, the best first: `method`, `n_clusters`, `seconds`, `mean_rank`,
        its scores and its `warnings`. `pandas.DataFrame` takes it as it is.
    skipped : dict
        The reason for each method that has no result.
    best : Clustering
        The first method's clusters, as `klump.fit` returns them.
    """

    def __init__(self, summary: str, text: str, report: str, best: Clustering) -> None:
        self._summary, self._text, self._report, self.best = summary, text, report, best
        facts = self.to_dict()
        self.ranking: list[dict[str, Any]] = facts["ranking"]
        self.skipped = {each["method"]: with_keywords(each["reason"]) for each in facts["skipped"]}

    def to_dict(self) -> dict[str, Any]:
        """The comparison as data, as `--json` prints it."""
        return dict(json.loads(self._summary))

    def report(self, path: Path | None = None) -> str:
        """The ranking and the best clusters as one HTML page, which is also written to `path`."""
        if path is not None:
            _core.check_output(self.best._inputs, path)
            _core.write_report(path, self._report)
        return self._report

    def __repr__(self) -> str:
        return self._text


def compare(
    data: Any,
    k: int | str | Iterable[int] | None = "auto",
    *,
    methods: Names = None,
    time_limit: float = 10.0,
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> Comparison:
    """Run the methods that suit a table, each with its defaults, and rank them.

    Parameters
    ----------
    data, k, seed, threads
        As for `klump.fit`. Every method is asked for the same number of clusters.
    methods
        Run only these, whatever the size of the table.
    time_limit
        The seconds after which a method is stopped and skipped.
    **options
        Those of `klump.fit` that concern columns, text and reading, such as `truth` and `views`.
    """
    request, reading = request_of(data, k, **options)
    if unknown := list(request["params"]):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    asked = encoded(request | {"methods": names_of(methods), "time_limit": time_limit})
    with keyword_errors():
        table = table_of(data, reading, threads)
        summary, text, report, best = _core.compare_table(table, asked, seed, threads)
    inputs = [os.path.abspath(data)] if is_path(data) else []
    comparison = Comparison(summary, text, report, Clustering(*best, inputs=inputs))
    for message in comparison.to_dict()["warnings"]:
        warnings.warn(with_keywords(message), TableWarning, stacklevel=2)
    return comparison
