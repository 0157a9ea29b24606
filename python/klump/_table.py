"""From a raw table to explained clusters, on the same Rust code as `klump fit`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from klump import _core
from klump._request import keyword_errors, output_of, request_of, size_of
from klump._results import Clustering, Names, Path, Pipeline
from klump._settings import encoded, seed_of, threads_of
from klump._sources import files_of, input_of, table_of


def fit(
    data: Any,
    k: int | str | Iterable[int] | None = "auto",
    *,
    columns: Names = None,
    ignore: Names = None,
    category: Names = None,
    cyclic: str | Mapping[str, float] | Iterable[str] | None = None,
    literal: Names = None,
    text: Names = None,
    describe: str | None = None,
    stop_words: Names | Path = None,
    user_words: Names | Path = None,
    na: Names = None,
    weight: str | Mapping[str, float] | Iterable[str] | None = None,
    scale: Literal["auto", "standard", "none"] | None = "auto",
    truth: str | None = None,
    like: Pipeline | Path | None = None,
    start: Any = None,
    method: str | None = None,
    views: Mapping[str, Names] | Iterable[Names] | None = None,
    memberships: bool = False,
    show: Names = None,
    rows: Literal["typical", "none"] | None = "typical",
    labels: Path | None = None,
    keep: Names = None,
    distances: bool = False,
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
    cyclic
        Columns whose values go round, with their periods: `{"hour": 24}`.
    literal
        Take these columns' values as they stand: infer no missing code, flag, place, logarithm or
        cap.
    text
        Cluster on the words in these columns, and on any numeric columns beside them.
    describe
        Name the clusters from the text in this column, without clustering on it.
    stop_words
        Words to drop, beside the built-in Chinese and English ones: a list, or a file of them.
    user_words
        Words and phrases to keep in one piece: a list, or a file of them.
    na
        Further spellings of a missing value.
    weight
        `{"spend": 2}` makes a column count twice; a name alone holds the weight of each row.
    scale
        `"auto"` standardises numeric columns, logs skewed amounts first, weighs each column by how
        well it separates groups, and leaves vectors and arrays as they are. `"standard"` only
        standardises everything.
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
    show
        Show these columns in the summary and the report, even if they identify a person.
    rows
        `"none"` keeps every single row's values out of the summary and the report.
    labels
        Also write each row's cluster to this .csv, .tsv, .jsonl or .parquet file.
    keep
        The input's columns in that file: `"id"` (the default), `"all"`, `"none"`, or their names.
    distances
        Add each row's distance and outlier flag to that file.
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
    request, reading = request_of(
        data,
        k,
        columns=columns,
        ignore=ignore,
        category=category,
        cyclic=cyclic,
        literal=literal,
        text=text,
        describe=describe,
        stop_words=stop_words,
        user_words=user_words,
        na=na,
        weight=weight,
        scale=scale,
        truth=truth,
        views=views,
        show=show,
        rows=rows,
        **options,
    )
    asked = encoded(request | {"method": method, "memberships": memberships})
    inputs = files_of(data, start, stop_words, user_words)
    output = output_of(labels, keep, distances, data, inputs + files_of(like))
    if isinstance(like, str | os.PathLike):
        like = Pipeline._load(like)
    if not isinstance(like, Pipeline | None):
        raise TypeError(f"like takes a result of klump.fit or its file, not {type(like).__name__}")
    seed, threads = seed_of(seed, "seed"), threads_of(threads, "threads")
    # The centres are spelled like the rows, but have a layout of their own.
    spelling = encoded({name: reading.get(name) for name in ("encoding", "decimal")})
    with keyword_errors():
        source = input_of(data, reading, threads)
        centers = None if start is None else table_of(start, threads, spelling)
        earlier, size = None if like is None else like._native, size_of(memory)
        fitted = _core.fit_table(source, asked, earlier, centers, output, seed, threads, size)
    clustering = Clustering(*fitted, inputs=inputs)
    clustering._warn()
    return clustering
