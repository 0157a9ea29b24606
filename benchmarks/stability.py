"""What stability, margins and profiles add to a default fit of a million rows."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import klump

N_ROWS, N_COLUMNS, N_CLUSTERS = 1_000_000, 20, 8


def seconds(job: Callable[[], Any]) -> float:
    def once() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def main() -> None:
    random = np.random.default_rng(0)
    centers = 2 * random.normal(size=(N_CLUSTERS, N_COLUMNS))
    rows = centers[random.integers(N_CLUSTERS, size=N_ROWS)] + random.normal(
        size=(N_ROWS, N_COLUMNS)
    )
    table = {f"x{at}": np.ascontiguousarray(column) for at, column in enumerate(rows.T)}
    outcomes = {"churn": random.integers(2, size=N_ROWS), "revenue": random.lognormal(size=N_ROWS)}

    def refits() -> None:
        """The default stability cannot be turned off, so its four fits are timed by themselves."""
        for seed in range(4):
            kmeans = klump.KMeans(N_CLUSTERS, random_state=seed, n_threads=1)
            kmeans.fit(rows[:1500], sample_weight=np.full(1500, 500.0))

    def with_options(data: dict[str, Any], **options: Any) -> float:
        return seconds(lambda: klump.fit(data, N_CLUSTERS, **options)) - usual

    usual = seconds(lambda: klump.fit(table, N_CLUSTERS))
    print(f"Default fit: {usual:.3f} s")
    for name, added in {
        "Of that, the fits for stability, on one thread": seconds(refits),
        "stability=True": with_options(table, stability=True),
        "margins=True": with_options(table, margins=True),
        "profile, of two more columns": with_options(table | outcomes, profile=list(outcomes)),
    }.items():
        print(f"{name}: {added:.3f} s, {added / usual:.1%}")


if __name__ == "__main__":
    main()
