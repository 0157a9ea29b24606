"""Files larger than memory: the klump command against batches fed to scikit-learn's mini-batch."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

N_CLUSTERS = 20
CHUNK_ROWS = 250_000

# The peer at its best: the fastest reader for each format, moments without scikit-learn's checks,
# one epoch, and its imports left out of the time. It shuffles nothing, as a stream cannot.
PEER = """
import sys, time
import numpy as np, polars as pl, pyarrow.parquet as pq
from sklearn.cluster import MiniBatchKMeans

path, out, k, rows = sys.argv[1], sys.argv[2], int(sys.argv[3]), 65_536

def batches():
    if path.endswith(".npy"):
        X = np.load(path, mmap_mode="r")
        yield from (X[at : at + rows] for at in range(0, len(X), rows))
    elif "vectors" in path:
        for batch in pq.ParquetFile(path, pre_buffer=False).iter_batches(rows // 4):
            yield batch[0].flatten().to_numpy().reshape(len(batch), -1)
    else:
        scan = pl.scan_parquet if path.endswith(".parquet") else pl.scan_csv
        for batch in scan(path).collect_batches(chunk_size=rows):
            yield batch.to_numpy(order="c", writable=True)

start, prepared = time.perf_counter(), batches
if not path.endswith(".npy") and "vectors" not in path:
    scan = pl.scan_parquet if path.endswith(".parquet") else pl.scan_csv
    moments = scan(path).select(pl.all().mean(), pl.all().std(ddof=0).name.suffix("_sd"))
    mean, sd = moments.collect(engine="streaming").to_numpy().reshape(2, -1)
    prepared = lambda: (np.multiply(np.subtract(X, mean, out=X), 1 / sd, out=X) for X in batches())
model = MiniBatchKMeans(k, random_state=0, compute_labels=False)
for X in prepared():
    model.partial_fit(X)
labelling = time.perf_counter()
with open(out, "wb") as file:
    for X in prepared():
        pl.DataFrame({"cluster": model.predict(X)}).write_csv(file, include_header=not file.tell())
end = time.perf_counter()
print(end - start, end - labelling, -sum(float(model.score(X)) for X in prepared()))
"""


@dataclass(frozen=True)
class Case:
    file: str
    n_rows: int
    width: int = 20
    is_sorted: bool = False
    dtype: type = np.float64


CASES = {
    "csv": Case("rows.csv", 13_500_000),
    "csv-sorted": Case("sorted.csv", 13_500_000, is_sorted=True),
    "parquet": Case("rows.parquet", 25_000_000),
    "parquet-sorted": Case("sorted.parquet", 25_000_000, is_sorted=True),
    "vectors": Case("vectors.parquet", 4_000_000, 128, dtype=np.float32),
    "npy": Case("rows.npy", 8_000_000, 64, dtype=np.float32),
}


def labelled_chunks(case: Case) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Overlapping clusters of unequal sizes."""
    random = np.random.default_rng(0)
    centers = random.normal(0, np.sqrt(20 / case.width), (N_CLUSTERS, case.width))
    limits = np.cumsum(random.dirichlet(np.full(N_CLUSTERS, 3.0)))[:-1]
    for start in range(0, case.n_rows, CHUNK_ROWS):
        rows = np.arange(start, min(start + CHUNK_ROWS, case.n_rows))
        positions = rows / case.n_rows if case.is_sorted else random.random(len(rows))
        labels = np.searchsorted(limits, positions)
        noise = random.standard_normal((len(rows), case.width), case.dtype)
        yield labels, (centers[labels] + noise).astype(case.dtype, copy=False)


def chunks(case: Case) -> Iterator[np.ndarray]:
    return (X for _, X in labelled_chunks(case))


def sort_lines(case: Case, source: Path, path: Path) -> None:
    """Far faster than formatting the numbers again."""
    order = np.argsort(np.concatenate([labels for labels, _ in labelled_chunks(case)]), stable=True)
    pl.read_csv(source, separator="|")[order].write_csv(path, quote_style="never")


def write(case: Case, path: Path) -> None:
    if path.suffix == ".csv" and case.is_sorted:
        shuffled = CASES["csv"]
        source = path.with_name(shuffled.file)
        if not source.exists():
            write(shuffled, source)
        sort_lines(shuffled, source, path)
    elif path.suffix == ".csv":
        with path.open("wb") as file:
            for X in chunks(case):
                pl.DataFrame(X).write_csv(file, float_precision=4, include_header=not file.tell())
    elif path.suffix == ".npy":
        np.save(path, np.concatenate(list(chunks(case))))
    elif "vectors" in path.name:
        flat = (X.ravel() for X in chunks(case))
        lists = pa.chunked_array(pa.FixedSizeListArray.from_arrays(x, case.width) for x in flat)
        pq.write_table(pa.table({"embedding": lists}), path)
    else:
        # Sorted, it is also one row group, which a reader cannot hold.
        table = pl.concat(pl.DataFrame(X) for X in chunks(case)).to_arrow()
        pq.write_table(table, path, row_group_size=case.n_rows if case.is_sorted else None)


def measured(*command: object) -> tuple[float, float, str]:
    """The wall time and peak resident MiB of a fresh process, and what it printed."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, env=environment
    ) as process:
        printed, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, printed


def race(klump: str, path: Path, memory: str) -> str:
    labels, model = path.with_name("labels.csv"), path.with_name("model.klump")
    fit = [klump, "fit", path, "-k", N_CLUSTERS, "--json", "--labels", labels]
    _, _, printed = measured(*fit, "--memory", "1T")
    best = json.loads(printed)["inertia"]
    ours, peak, printed = measured(*fit, "--memory", memory, "--model", model)
    inertia = json.loads(printed)["inertia"]
    predict, _, _ = measured(klump, "predict", model, path, "--labels", labels, "--memory", memory)
    _, their_peak, printed = measured(sys.executable, "-c", PEER, path, labels, N_CLUSTERS)
    theirs, their_predict, their_inertia = map(float, printed.split())
    return (
        f"{path.stat().st_size / 1e9:.1f} GB | "
        f"{ours:.1f} s | {theirs:.1f} s, {theirs / ours:.1f}x | "
        f"{predict:.1f} s | {their_predict:.1f} s, {their_predict / predict:.1f}x | "
        f"{peak:.0f}, {their_peak:.0f} | {inertia / best - 1:+.3%}, {their_inertia / best - 1:+.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--command", default=shutil.which("klump"), help="the klump to time")
    parser.add_argument("--memory", default="512M")
    parser.add_argument("--folder", type=Path, help="keep the inputs here, and reuse them")
    parser.add_argument("--write-only", action="store_true", help="only write the inputs")
    arguments = parser.parse_args()

    if not arguments.write_only:
        print("| Input | Size | Fit | Peer | Predict | Peer | Peak MiB | Inertia above in-memory |")
        print("|---|---|---|---|---|---|---|---|")
    for name in arguments.cases:
        with tempfile.TemporaryDirectory() as scratch:
            path = (arguments.folder or Path(scratch)) / CASES[name].file
            if arguments.write_only:
                write(CASES[name], path)
                continue
            # In another process, since a child starts with its parent's peak resident size.
            if not path.exists():
                measured(sys.executable, __file__, name, "--write-only", "--folder", path.parent)
            print(f"| {name} | {race(arguments.command, path, arguments.memory)} |", flush=True)


if __name__ == "__main__":
    main()
