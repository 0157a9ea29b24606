"""Turns Python's keywords into the workflow's options, and its flags back into keywords."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from klump import _core
from klump._sources import existing, is_numbered, is_path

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
# What the estimators and other libraries call the same things.
_OTHER_NAMES = {
    "n_clusters": "k",
    "n_components": "k",
    "random_state": "seed",
    "n_threads": "threads",
    "n_jobs": "threads",
    "sample_weight": "weight, the name of a column",
    "view": "views",
    "no_header": "header=False",
    "sep": "delimiter",
}


def request_of(
    data: Any,
    k: Any,
    *,
    columns: Any = None,
    ignore: Any = None,
    category: Any = None,
    cyclic: Any = None,
    literal: Any = None,
    text: Any = None,
    describe: Any = None,
    stop_words: Any = None,
    user_words: Any = None,
    na: Any = None,
    weight: Any = None,
    scale: Any = "auto",
    truth: Any = None,
    views: Any = None,
    show: Any = None,
    rows: Any = "typical",
    **options: Any,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options for a fit, and for reading. Keywords of neither kind become `params`."""
    reading = reading_of(options)
    terms = {name: options.pop(name) for name in _TERMS if name in options}
    if isinstance(terms.get("stem"), bool):
        terms["stem"] = "english" if terms["stem"] else None
    # The vectorisers' names for lists that are built in here.
    if isinstance(stop_words, str) and stop_words in ("english", "chinese", "auto"):
        stop_words = None
    if isinstance(weight, Mapping):
        weight = _pairs(weight, data, "weight")
    elif isinstance(weight, Iterable) and not isinstance(weight, str):
        weight = list(weight)
        if not all(isinstance(name, str) for name in weight):
            raise _not_a_name("weight")
    if rows not in ("typical", "none", None):
        raise ValueError(f'rows must be "typical" or "none", not {rows!r}')
    request = {
        "k": _k(k),
        "params": options,
        "views": _views(views, data),
        "columns": columns_of(columns, data, "columns"),
        "ignore": columns_of(ignore, data, "ignore"),
        "category": columns_of(category, data, "category"),
        "cyclic": names_of(_pairs(cyclic, data, "cyclic")),
        "literal": columns_of(literal, data, "literal"),
        "na": names_of(na),
        "weight": columns_of(weight, data, "weight"),
        "scale": scale or "none",
        "truth": column_of(truth, data, "truth"),
        "text": columns_of(text, data, "text"),
        "describe": column_of(describe, data, "describe"),
        "stop_words": _words(stop_words, reading.get("encoding")),
        "user_words": _words(user_words, reading.get("encoding")),
        "show": columns_of(show, data, "show"),
        "rows": rows or "none",
        **terms,
    }
    return request, reading


def reading_of(options: dict[str, Any]) -> dict[str, Any]:
    """Takes the options for reading out of `options`."""
    if misnamed := sorted(options.keys() & _OTHER_NAMES):
        raise TypeError(f"give {misnamed[0]} as {_OTHER_NAMES[misnamed[0]]}")
    reading = {name: options.pop(name) for name in _READING if name in options}
    return reading | ({"delimiter": "\t"} if reading.get("delimiter") == "tab" else {})


def output_of(
    labels: Any, keep: Any, distances: bool, data: Any, inputs: list[str]
) -> _core.Output:
    """Where the labels are written, if anywhere. It is checked before any work is done."""
    if labels is None:
        if keep is not None or distances:
            raise TypeError("keep and distances go into a file of labels; name it with labels=")
        return None, "", False
    if not is_path(labels):
        raise TypeError("labels names the file to write; a column of known classes is truth")
    _core.check_output(inputs, labels)
    kept = ["id"] if keep is None else columns_of(keep, data, "keep")
    return labels, ",".join(map(str, kept)) or "none", distances


def refuse_unknown(options: Mapping[str, Any]) -> None:
    if options:
        raise TypeError(f"unexpected keyword argument {next(iter(options))!r}")


def _pairs(numbers: Any, data: Any, keyword: str) -> Any:
    """A dict of columns and numbers, spelled as on the command line."""
    if not isinstance(numbers, Mapping):
        return numbers
    return [f"{column_of(name, data, keyword)}={number}" for name, number in numbers.items()]


def _words(words: Any, encoding: str | None) -> list[str]:
    """One string names a file, as on the command line."""
    return _core.read_words(existing(words), encoding) if is_path(words) else names_of(words)


def _k(k: Any) -> str | None:
    if k is None or isinstance(k, str):
        return None if k == "auto" else k
    counts = k if isinstance(k, Iterable) else [k]
    return ",".join(str(operator.index(count)) for count in counts)


def size_of(memory: int | str | None) -> str | None:
    return None if memory is None else str(memory)


def names_of(names: Any) -> list[str]:
    return [str(name) for name in _listed(names)]


def _listed(names: Any) -> list[Any]:
    if names is None:
        return []
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def column_of(name: Any, data: Any, keyword: str) -> str | None:
    """The native table's name for a column of `data`."""
    if name is None or isinstance(name, str):
        return name
    if isinstance(name, Iterable) and not isinstance(name, tuple):
        raise _not_a_name(keyword)
    is_position = isinstance(name, int | np.integer) and is_numbered(data)
    return f"column_{name + 1}" if is_position else str(name)


def columns_of(names: Any, data: Any, keyword: str) -> list[str | None]:
    return [column_of(name, data, keyword) for name in _listed(names)]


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
        message = re.sub(
            r"unknown field `\w+`, expected (one of )?(`n_clusters`, |`n_components`, )?",
            "no such keyword; the method's own are ",
            str(error),
        )
        error.args = (with_keywords(message),)
        raise
