"""Every method that suits a table, ranked, on the same Rust code as `klump compare`."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from typing import Any

from klump import _core
from klump._request import (
    keyword_errors,
    names_of,
    output_of,
    refuse_unknown,
    request_of,
    size_of,
    with_keywords,
)
from klump._results import Clustering, Names, Path, Reported, Summarised
from klump._settings import encoded, seed_of, threads_of
from klump._sources import files_of, input_of

_UNBOUNDED = "calinski_harabasz", "davies_bouldin"


class Comparison(Summarised, Reported):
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
    warnings : list of str
        What should be checked. Each is also issued as a `TableWarning`.
    """

    def __init__(self, summary: str, text: str, report: str, best: Clustering) -> None:
        facts = json.loads(summary)
        super().__init__(summary, text, facts["warnings"])
        self.best, self._report, self._inputs = best, report, best._inputs
        self.ranking: list[dict[str, Any]] = facts["ranking"]
        for each in self.ranking:
            # JSON has null for infinity.
            infinite = (name for name in _UNBOUNDED if each.get(name, 0) is None)
            each.update(dict.fromkeys(infinite, math.inf))
        self.skipped = {each["method"]: with_keywords(each["reason"]) for each in facts["skipped"]}


def compare(
    data: Any,
    k: int | str | Iterable[int] | None = "auto",
    *,
    methods: Names = None,
    time_limit: float = 10.0,
    labels: Path | None = None,
    keep: Names = None,
    distances: bool = False,
    seed: int = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    **options: Any,
) -> Comparison:
    """Run the methods that suit a table, each with its defaults, and rank them.

    Parameters
    ----------
    data, k, seed, threads
        As for `klump.fit`. Every method is asked for the same number of clusters.
    memory
        As for `klump.fit`, but the file must fit in it.
    methods
        Run only these, whatever the size of the table.
    time_limit
        The seconds after which a method is stopped and skipped.
    labels, keep, distances
        As for `klump.fit`, with the clusters of the best method.
    **options
        Those of `klump.fit` that concern columns, text and reading, such as `truth` and `views`,
        and `show` and `rows`.
    """
    request, reading = request_of(data, k, **options)
    refuse_unknown(request["params"])
    asked = encoded(request | {"methods": names_of(methods), "time_limit": time_limit})
    seed, threads = seed_of(seed, "seed"), threads_of(threads, "threads")
    inputs = files_of(data, options.get("stop_words"), options.get("user_words"))
    output = output_of(labels, keep, distances, data, inputs)
    with keyword_errors():
        source = input_of(data, reading, threads)
        summary, text, report, best = _core.compare_table(
            source, asked, output, seed, threads, size_of(memory)
        )
    comparison = Comparison(summary, text, report, Clustering(*best, inputs=inputs))
    comparison._warn()
    return comparison
