"""The explanation of any tool's clusters, on the same Rust code as `klump explain`."""

from __future__ import annotations

import json
import os
from typing import Any

import numpy as np

from klump import _core
from klump._request import check_names, request_of
from klump._results import Described, Summarised
from klump._sources import files_of, is_path, table_of


class Explanation(Summarised, Described):
    """The summary, the report and the tables of clusters that were given. It labels no new rows.

    Attributes
    ----------
    labels : ndarray of int32
        Each row's cluster as the summary numbers it, or -1.
    names : list of str
        The name of each cluster.
    sizes : list of int
        The rows in each.
    warnings : list of str
        What should be checked. Each is also issued as a `TableWarning`.
    """

    def __init__(self, explained: _core.Explained, inputs: list[str]) -> None:
        _, rows, summary, text, report = explained
        facts = json.loads(summary)
        super().__init__(summary, text, facts["warnings"])
        self._inputs, self.labels = inputs, rows[0]
        self.names: list[str] = [cluster["name"] for cluster in facts["clusters"]]
        self.sizes: list[int] = facts["sizes"]
        self._report = self._explained = report


def explain(data: Any, labels: Any, unknown: dict[str, Any], **keywords: Any) -> Explanation:
    check_names(unknown, known=())
    inputs = files_of(data, keywords["stop_words"], keywords["user_words"])
    if isinstance(labels, str) and not os.path.isfile(labels):
        keywords["cluster"], labels = labels, None
    request = request_of(data, keywords, inputs)
    if is_path(labels):
        inputs += files_of(labels)
    elif labels is not None and np.ndim(labels) == 1:
        labels = {getattr(labels, "name", None) or "cluster": labels}
    source = None if labels is None else table_of(labels, request["threads"])
    explanation = Explanation(_core.explain_table(request, source), inputs)
    explanation._warn()
    return explanation
