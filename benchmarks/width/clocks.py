"""Times a call in Python, in Rust and on the command line, and writes the times as cells."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

PROJECT = Path(__file__).parents[2]
STOPWATCH = PROJECT / "target/release/examples/stopwatch"


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The least milliseconds of up to five calls, and a result. The first is often cold."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < (150 if len(times) > 1 else 1000):
        start = time.perf_counter()
        result = call()
        times.append(1e3 * (time.perf_counter() - start))
    return min(times), result


def peer_timed(call: Callable[[], Any]) -> tuple[float, Any]:
    result = timed(call)
    # OpenMP's threads spin for a while after the last call.
    time.sleep(0.1)
    return result


def build_stopwatch() -> None:
    build = ["cargo", "build", "--quiet", "--release", "-p", "klump", "--example", "stopwatch"]
    subprocess.run(build, cwd=PROJECT, check=True)


def in_rust(X: np.ndarray, name: str, rest: Any, folder: Path) -> list[float]:
    X.tofile(folder / "rows.f64")
    line = [STOPWATCH, folder / "rows.f64", str(X.shape[1]), name, rest]
    return [float(time) for time in subprocess.check_output(line).split()]


def as_command(*arguments: Any) -> float:
    line = [sys.executable, "-m", "klump", *map(str, arguments)]
    return timed(lambda: subprocess.run(line, check=True, capture_output=True))[0]


def shown(milliseconds: float) -> str:
    return f"{milliseconds:,.0f}" if milliseconds >= 10 else f"{milliseconds:.2g}"


def versus(own: float, peer: float | None) -> str:
    return shown(own) + ("" if peer is None else f" (**{peer / own:.1f}x**)")


def print_table(title: str, columns: list[str], rows: dict[str, list[str]]) -> None:
    print(f"| {' | '.join([title, *columns])} |\n{'|---' * (1 + len(columns))}|")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(cells)} |")
    print(flush=True)
