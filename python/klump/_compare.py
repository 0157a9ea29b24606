"""Every method that suits a table, ranked, on the same Rust code as `klump compare`."""

from __future__ import annotations

import json
import math
from typing import Any

from klump import _core
from klump._request import check_names, request_of
from klump._results import Clustering, Reported, Summarised
from klump._sources import files_of

_UNBOUNDED = "calinski_harabasz", "davies_bouldin"


class Comparison(Summarised, Reported):
    """The methods, ranked. Printing it shows the table of the command line.

    Attributes
    ----------
    ranking : list of dict
        For each method that ran, the best first: `method`, `n_clusters`, `seconds`, `separation`,
        `tier`, `mean_rank`, its scores and its `warnings`. `pandas.DataFrame` takes it as it is.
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
        self.skipped = {each["method"]: each["reason"] for each in facts["skipped"]}


def compare(data: Any, unknown: dict[str, Any], **keywords: Any) -> Comparison:
    check_names(unknown, known=())
    inputs = files_of(data, keywords["stop_words"], keywords["user_words"])
    summary, text, report, best = _core.compare_table(request_of(data, keywords, inputs))
    comparison = Comparison(summary, text, report, Clustering(*best, inputs=inputs))
    comparison._warn()
    return comparison
