"""Memory, scaling with the number of rows, and labelling new rows."""

import multiprocessing
import os
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from inputs import CASES, load
from tables import markdown

MEGABYTE = 10**6
MEMORY_CASES = [
    ("birch1", None),
    ("pixels", None),
    ("mixture-8", None),
    ("patches-4096", None),
    ("fashion-784", None),
    ("fashion-784", np.uint8),
    ("words-512", None),
]


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def median_seconds(call: Callable[[], Any], seconds: float = 0.5) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def with_peak(call: Callable[[], Any]) -> tuple[Any, int]:
    """The result, and the most bytes that the call added. A process inherits its parent's peak, and
    keeps its own, so that is reset first."""

    def status(field: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(field)[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS:")
    return call(), status("VmHWM:") - before


def memory_row(case: str, dtype: Any) -> list[str]:
    from klump import KMeans

    X = load(case) if dtype is None else (255 * load(case)).round().astype(dtype)
    _, extra = with_peak(lambda: KMeans(CASES[case].k, random_state=0).fit(X))
    allowed = 1.3 * X.nbytes + 24 * len(X) + 50 * MEGABYTE
    return [
        f"{case}, {X.dtype}",
        *(f"{size / MEGABYTE:.0f}" for size in (X.nbytes, extra, allowed)),
    ]


def scaling_row(n_rows: int, n_cols: int, k: int) -> list[str]:
    from klump import KMeans

    warnings.simplefilter("ignore")
    X = np.random.default_rng(0).standard_normal((10 * n_rows, n_cols), np.float32)
    model = KMeans(k, init=X[:k], max_iter=10, tol=0)
    small, large = (median_seconds(lambda rows=rows: model.fit(rows)) for rows in (X[:n_rows], X))
    return [f"{n_rows:,} × {n_cols}", str(k), f"{100 * small:.2f}", f"{large / small:.1f}x"]


def labelling_times(library: str, case: str) -> list[float]:
    """Seconds for `predict`, on one row and on all."""
    from importlib import import_module

    from contenders import MODULES

    warnings.simplefilter("ignore")
    X, k = load(case), CASES[case].k
    model = import_module(MODULES[library]).KMeans(k, init="random", n_init=1, max_iter=3)
    model.fit(X[:20_000])
    return [median_seconds(lambda rows=rows: model.predict(rows), 0.2) for rows in (X[:1], X)]


def labelling_row(case: str) -> list[str]:
    ours, *peers = (
        in_fresh_process(labelling_times, library, case)
        for library in ("klump", "scikit-learn", "oneDAL")
    )
    cells = zip(ours, map(min, *peers), strict=True)
    return [case, *(f"{1000 * own:.3g} ms, **{best / own:.1f}x**" for own, best in cells)]


def report() -> str:
    memory = [in_fresh_process(memory_row, *case) for case in MEMORY_CASES]
    shapes = [(500_000, 3, 64), (100_000, 24, 100), (20_000, 256, 256)]
    scaling = [in_fresh_process(scaling_row, *shape) for shape in shapes]
    labelling = [labelling_row(case) for case in ("mixture-8", "pixels", "words-512")]
    tables = [
        markdown(["Input", "Input MB", "Peak extra MB", "Limit MB"], memory),
        markdown(["Rows × columns", "k", "ms per iteration", "Ten times the rows"], scaling),
        markdown(
            ["Input", "One row", "All rows"],
            labelling,
        ),
    ]
    return "\n\n".join(tables)
