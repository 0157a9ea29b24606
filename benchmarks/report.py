"""What a report costs on large inputs: its size, the time to draw it, and the time to open it.

benchmarks/run report [NAME...]

The fit is timed apart from the report, which is drawn only when it is asked for. Opening is from
the start of loading in Chromium until the map has its names. It is skipped without Chromium.
"""

import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import klump

N_ROWS = 1_000_000


def blobs(n_rows: int, n_cols: int, k: int) -> np.ndarray:
    random = np.random.default_rng(0)
    rows = random.standard_normal((n_rows, n_cols), np.float32)
    rows += 3 * random.standard_normal((k, n_cols), np.float32)[random.integers(k, size=n_rows)]
    return rows


def table() -> pd.DataFrame:
    frame = pd.DataFrame(blobs(N_ROWS, 20, 12)).add_prefix("measure_")
    for at in range(4):
        frame[f"kind_{at}"] = pd.cut(frame.pop(f"measure_{at}"), 5, labels=list("abcde"))
    return frame


def texts() -> list[str]:
    """Each has eight words of its topic's, and 24 of everyone's."""
    random = np.random.default_rng(0)
    letters = random.choice(list("abcdefghijklmnopqrstuvwxyz"), (5000, 7))
    words = np.array(["".join(word) for word in letters], object)
    own = 1000 + 80 * random.integers(50, size=(N_ROWS, 1)) + random.integers(80, size=(N_ROWS, 8))
    rows = np.hstack([own, random.integers(1000, size=(N_ROWS, 24))])
    return [" ".join(row) for row in words[rows]]


INPUTS: dict[str, tuple[Callable[[], Any], int]] = {
    "table": (table, 12),
    "points": (lambda: blobs(N_ROWS, 2, 150), 150),
    "vectors": (lambda: blobs(N_ROWS, 384, 150), 150),
    "texts": (texts, 50),
}


def seconds_to_open(path: Path) -> float | None:
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        return None
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.locator(".labels span").first.wait_for()
        return time.perf_counter() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Input | Clusters | Fit | Report | Of processor | Size | Opens in |")
    print("|---" * 7 + "|")
    for name in sys.argv[1:] or INPUTS:
        make, k = INPUTS[name]
        data = make()
        start = time.perf_counter()
        result = klump.fit(data, k, effort="fast")
        fitted, processor = time.perf_counter(), time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            result.report(path := Path(folder) / "report.html")
            times = fitted - start, time.perf_counter() - fitted, time.process_time() - processor
            size, opening = path.stat().st_size, seconds_to_open(path)
        cells = [name, str(k), *(f"{seconds:.2f} s" for seconds in times), f"{size / 1e6:.1f} MB"]
        cells.append("" if opening is None else f"{opening:.2f} s")
        print(f"| {' | '.join(cells)} |", flush=True)
