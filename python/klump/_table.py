"""What `klump.fit` does with its keywords, on the same Rust code as `klump fit`."""

from __future__ import annotations

from typing import Any

from klump import _core
from klump._request import check_names, request_of
from klump._results import Clustering, Pipeline
from klump._settings import encoded
from klump._sources import files_of, is_path, table_of


def fit(data: Any, like: Any, start: Any, params: dict[str, Any], **keywords: Any) -> Clustering:
    check_names(params)
    inputs = files_of(data, start, keywords["stop_words"], keywords["user_words"])
    request = request_of(data, keywords | {"params": params}, inputs + files_of(like))
    like = Pipeline._load(like) if is_path(like) else like
    if not isinstance(like, Pipeline | None):
        raise TypeError(f"like takes a result of klump.fit or its file, not {type(like).__name__}")
    # The centres are spelled like the rows, but have a layout of their own.
    spelling = encoded({name: keywords[name] for name in ("encoding", "decimal")})
    centers = None if start is None else table_of(start, request["threads"], spelling)
    fitted = _core.fit_table(request, None if like is None else like._native, centers)
    clustering = Clustering(*fitted, inputs=inputs)
    clustering._warn()
    return clustering
