"""Turns Python's keywords into the workflow's options, and its flags back into keywords."""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from klump._sources import is_numbered

READING = (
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


def request_of(
    data: Any,
    k: Any,
    *,
    columns: Any = None,
    ignore: Any = None,
    category: Any = None,
    text: Any = None,
    describe: Any = None,
    stop_words: Any = None,
    user_words: Any = None,
    na: Any = None,
    weight: Any = None,
    scale: Any = "auto",
    truth: Any = None,
    views: Any = None,
    **options: Any,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options for a fit, and for reading. Keywords of neither kind become `params`."""
    reading = {name: options.pop(name) for name in READING if name in options}
    terms = {name: options.pop(name) for name in _TERMS if name in options}
    if "n_clusters" in options or "n_components" in options:
        raise TypeError("give the number of clusters as k")
    if "random_state" in options:
        raise TypeError("give random_state as seed")
    if isinstance(weight, Mapping):
        weight = [f"{column_of(name, data, 'weight')}={factor}" for name, factor in weight.items()]
    elif isinstance(weight, Iterable) and not isinstance(weight, str):
        weight = list(weight)
        if not all(isinstance(name, str) for name in weight):
            raise _not_a_name("weight")
    request = {
        "k": _k(k),
        "params": options,
        "views": _views(views, data),
        "columns": _columns(columns, data, "columns"),
        "ignore": _columns(ignore, data, "ignore"),
        "category": _columns(category, data, "category"),
        "na": names_of(na),
        "weight": _columns(weight, data, "weight"),
        "scale": scale or "none",
        "truth": column_of(truth, data, "truth"),
        "text": _columns(text, data, "text"),
        "describe": column_of(describe, data, "describe"),
        # scikit-learn's name for a list that is built in here.
        "stop_words": []
        if isinstance(stop_words, str) and stop_words == "english"
        else names_of(stop_words),
        "user_words": names_of(user_words),
        **terms,
    }
    return request, reading


def encoded(request: Mapping[str, Any]) -> str:
    return json.dumps(request, default=lambda value: value.tolist())


def _k(k: Any) -> str | None:
    if k is None or isinstance(k, str):
        return None if k == "auto" else k
    counts = k if isinstance(k, Iterable) else [k]
    return ",".join(str(operator.index(count)) for count in counts)


def size_of(memory: int | str | None) -> str | None:
    return None if memory is None else str(memory)


def names_of(names: Any) -> list[str]:
    if names is None:
        return []
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return [str(name) for name in ([names] if is_one else names)]


def column_of(name: Any, data: Any, keyword: str) -> str | None:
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
    return [column_of(name, data, keyword) for name in ([names] if is_one else names)]


def _views(views: Any, data: Any) -> list[dict[str, Any]]:
    """A whole number is an index, unless it is the label of a column."""
    if views is None:
        return []
    named = views.items() if isinstance(views, Mapping) else enumerate(views)
    labels = set(map(str, getattr(data, "columns", ())))

    def member(column: Any) -> int | str:
        is_index = (
            isinstance(column, int | np.integer) and column >= 0 and str(column) not in labels
        )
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


def with_keywords(message: str) -> str:
    """Rust's messages name the command line's flags; Python has keywords of the same names."""
    return re.sub(
        r"(?<=[ (])(?:--([a-z][a-z-]+)|-(k))\b",
        lambda flag: f"`{(flag[1] or flag[2]).replace('-', '_')}`".replace("`view`", "`views`"),
        message,
    )


@contextmanager
def keyword_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        error.args = (with_keywords(str(error)),)
        raise
