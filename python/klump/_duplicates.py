"""Groups of near-equal rows, on the same Rust code as `klump duplicates`."""

from __future__ import annotations

import json
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klump import _core
from klump._request import check_names, request_of
from klump._results import Summarised
from klump._sources import files_of, with_exact_integers


class Duplicates(Summarised):
    """Each row's group, and whether it is the one to keep: `frame[found.keep]` drops the others.

    Attributes
    ----------
    groups : ndarray of int32
        Each row's group, which is the position of its kept row among those that are kept.
    keep : ndarray of bool
        Whether each row is the first of its group.
    distances : ndarray of float64
        Each row's distance from the kept row of its group.
    threshold : float
        The largest distance that was allowed.
    columns : list of str
        The columns that were compared.
    warnings : list of str
        What should be checked. Each is also issued as a `TableWarning`.
    """

    def __init__(
        self,
        groups: NDArray[np.int32],
        keep: NDArray[np.bool_],
        distances: NDArray[np.float64],
        summary: str,
        text: str,
    ) -> None:
        facts = json.loads(summary)
        super().__init__(summary, text, facts["warnings"])
        self.groups, self.keep, self.distances = groups, keep, distances
        self.threshold: float = facts["threshold"]
        self.columns: list[str] = [each["column"] for each in facts["columns"] if each["compared"]]


def duplicates(data: Any, unknown: dict[str, Any], **keywords: Any) -> Duplicates:
    check_names(unknown, known=())
    inputs = files_of(data)
    if keywords["unique"] is not None:
        keywords["unique"] = os.fspath(keywords["unique"])
    if (exact := with_exact_integers(data)) is not data:
        data, keywords["metric"] = exact, keywords["metric"] or "euclidean"
    request = request_of(data, keywords, inputs)
    outputs = keywords["labels"], keywords["unique"]
    _core.check_output(inputs, *(path for path in outputs if path is not None))
    found = Duplicates(*_core.duplicates(request))
    found._warn()
    return found
