"""Turns keywords into a request to the native module. The keywords are the command's flags."""

from __future__ import annotations

import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from klump import _core
from klump._settings import encoded, seed_of, threads_of
from klump._sources import existing, is_numbered, is_path, paths_of, table_of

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


@cache
def flags() -> dict[str, dict[str, dict[str, Any]]]:
    """The flags of each command that is a function, and for "reading", by keyword."""
    return dict(json.loads(_core.keywords()))


def request_of(data: Any, keywords: Mapping[str, Any], inputs: list[str]) -> _core.Request:
    """The request for `data`. No output may replace one of the `inputs`."""
    known = flags()["explain"] | flags()["duplicates"] | flags()["fit"] | flags()["compare"]
    options = {
        name: given
        for name, value in keywords.items()
        if (given := _plain(value, name, known.get(name), data)) is not None
    }
    for name in options.keys() & {"stop_words", "user_words"}:
        options[name] = _words(options[name], name, options.get("encoding"))
    labels, distances = options.pop("labels", None), bool(options.pop("distances", False))
    if labels is None and (distances or options.get("keep", "id") != "id"):
        raise TypeError("keep and distances go into a file of labels; name it with labels=")
    if labels is not None:
        if not is_path(labels):
            raise TypeError("labels names the file to write; a column of known classes is truth")
        _core.check_output(inputs, labels)
    of_files = flags()["reading"].keys() - {"decimal", "skip_bad_rows"}
    paths = paths_of(data)
    if not paths and (unused := sorted(options.keys() & of_files)):
        raise TypeError(f"{', '.join(unused)} applies only to a file")
    threads, text = threads_of(options.get("threads"), "threads"), encoded(options)
    return {
        "seed": seed_of(keywords.get("seed", 0), "seed"),
        "input": [existing(path) for path in paths] or table_of(data, threads, text),
        "options": text,
        "labels": labels,
        "distances": distances,
        "threads": threads,
        "memory": options.get("memory"),
    }


def check_names(keywords: Mapping[str, Any], known: Iterable[str] | None = None) -> None:
    """Refuses the names of other libraries and, given the `known` keywords, all others."""
    if misnamed := sorted(keywords.keys() & _OTHER_NAMES):
        raise TypeError(f"give {misnamed[0]} as {_OTHER_NAMES[misnamed[0]]}")
    if known is not None and (unknown := sorted(keywords.keys() - known)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")


def _plain(value: Any, keyword: str, flag: dict[str, Any] | None, data: Any) -> Any:
    """A keyword's value as Rust reads it, or None for its default."""
    if flag is None:
        return value
    if flag["choices"] and flag["default"] in flag["choices"] and flag["type"] == "str":
        if (value := value or "none") not in flag["choices"]:
            choices = " or ".join(f'"{choice}"' for choice in flag["choices"])
            raise ValueError(f"{keyword} must be {choices}, not {value!r}")
    form = FORMS.get(flag["placeholder"])
    return form.convert(value, data, keyword) if form and value is not None else value


def _listed(names: Any) -> list[Any]:
    if names is None:
        return []
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def _texts(texts: Any, *_: Any) -> list[str]:
    return [str(text) for text in _listed(texts)]


def _column(name: Any, data: Any, keyword: str) -> str:
    """The native table's name for a column of `data`."""
    if isinstance(name, Iterable) and not isinstance(name, str | tuple):
        raise _not_a_name(keyword)
    is_position = isinstance(name, int | np.integer) and is_numbered(data)
    return f"column_{name + 1}" if is_position else str(name)


def columns_of(names: Any, data: Any, keyword: str) -> list[str]:
    return [_column(name, data, keyword) for name in _listed(names)]


def _pairs(numbers: Any, data: Any, keyword: str) -> list[str]:
    """Columns with numbers, spelled as on the command line."""
    if isinstance(numbers, Mapping):
        return [f"{_column(name, data, keyword)}={number}" for name, number in numbers.items()]
    names = _listed(numbers)
    if isinstance(numbers, Iterable) and not all(isinstance(name, str) for name in names):
        raise _not_a_name(keyword)
    return columns_of(names, data, keyword)


def _words(words: Any, keyword: str, encoding: str | None) -> list[str]:
    """One string names a file, unless it is the name of a built-in list."""
    if (
        keyword == "stop_words"
        and isinstance(words, str)
        and words in ("english", "chinese", "auto")
    ):
        return []
    return _core.read_words(existing(words), encoding) if is_path(words) else _texts(words)


def _k(k: Any, *_: Any) -> str | None:
    if isinstance(k, str):
        return None if k == "auto" else k
    return ",".join(str(operator.index(count)) for count in _listed(k))


def _views(views: Any, data: Any, _: str) -> list[dict[str, Any]]:
    """A whole number is an index, unless it is the label of a column."""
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


class Form(NamedTuple):
    """How Python takes a kind of value. The annotation and the note go into the generated code."""

    annotation: str
    convert: Callable[[Any, Any, str], Any] = lambda value, *_: value
    note: str = ""


_PAIRS = Form(
    "str | Mapping[str, float] | Iterable[str] | None",
    _pairs,
    "A dict of columns and numbers does the same.",
)
# By the placeholder that the command's help shows for the value. Other keywords take plain values.
FORMS = {
    "K": Form(
        "int | str | Iterable[int] | None",
        _k,
        'Several are given as `range(2, 31)` or `"2..30"`.',
    ),
    "A,B": Form("Names", columns_of),
    "COLUMN": Form("str | None", _column),
    "COLUMNS": Form("Names", lambda *given: ",".join(columns_of(*given)) or "none"),
    "COLUMN=PERIOD": _PAIRS,
    "COLUMN[=FACTOR]": _PAIRS,
    "NAME=COLUMNS": Form(
        "Mapping[str, Names] | Iterable[Names] | None",
        _views,
        "Give lists of names or of indices from 0, or a dict of those.",
    ),
    "FILE|COLUMN": Form("Any", note="The labels themselves do too, as a list or an array."),
    "TEXT": Form("Names", _texts),
    "FILE": Form("Names | Path", note="A list of them does too."),
    "LANGUAGE": Form(
        "str | bool | None",
        lambda stem, *_: "english" if stem is True else "none" if stem is False else stem or None,
        'Name the language; True means "english", and False none.',
    ),
    "MODEL": Form("Path | None", lambda model, *_: os.fspath(model)),
    "DOCUMENTS": Form("int | float | None"),
    "DELIMITER": Form("str | None", lambda mark, *_: "\t" if mark == "tab" else mark),
    "SIZE": Form(
        "int | str | None",
        lambda size, *_: str(size),
        "A number is bytes. The result's arrays take 13 bytes a row on top.",
    ),
    "OUT.csv": Form("Path | None"),
    "OLD.klump": Form("Pipeline | Path | None", note="Give a result or its file."),
    "CENTRES.csv": Form("Any", note="It can be anything that `data` can be."),
}
