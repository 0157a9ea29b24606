"""The data of the exemplar benchmark. Each function returns the rows and their classes."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_iris

Labelled = tuple[NDArray[np.float64], NDArray[np.int64]]
DATA = Path(os.environ.get("KLUMP_SHARED") or Path(__file__).parents[2] / "shared") / "data"


def split_mix(seed: int, count: int) -> NDArray[np.float64]:
    """SplitMix64, as numbers from 0 to 1, so that the data is the same in any language."""
    u64 = np.uint64
    bits = u64(seed) + np.arange(1, count + 1, dtype=u64) * u64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> u64(30)) * u64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> u64(27)) * u64(0x94D049BB133111EB)
    return ((bits ^ bits >> u64(31)) >> u64(11)) * 2.0**-53


def cd(n_rows: int, seed: int = 0) -> Labelled:
    """Two discs between two arcs. The paper gives no geometry, so this one is ours."""
    radial, turn, along = split_mix(seed, 3 * n_rows).reshape(-1, 3).T
    classes = np.arange(n_rows) % 4
    noise = np.sqrt(-2 * np.log(1 - radial)) * [np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)]
    side, angle = 1 - 2 * (classes % 2), np.radians(40) * (2 * along - 1)
    discs = [0 * side, 2 * side] + 0.4 * noise
    arcs = [5 * side * np.cos(angle), 5 * np.sin(angle)] + 0.25 * noise
    return np.where(classes < 2, discs, arcs).T.copy(), classes


def noisy_iris(seed: int = 0) -> Labelled:
    """500 copies of Iris with standard normal noise, as in the paper."""
    rows, classes = load_iris(return_X_y=True)
    noise = np.random.default_rng(seed).normal(size=(75_000, 4))
    return np.tile(rows, (500, 1)) + noise, np.tile(classes, 500)


def faces() -> Labelled:
    """The ORL faces (AT&T Laboratories Cambridge), as 28 × 23 means of grey pixels."""
    with np.load(DATA / "orl_faces.npz") as file:
        return file["X"].reshape(-1, 28, 4, 23, 4).mean(axis=(2, 4)).reshape(400, -1), file["label"]


def shuttle() -> Labelled:
    """Statlog Shuttle (NASA, by way of J. Catlett), unscaled."""
    cells = np.loadtxt(DATA / "shuttle.csv", str, delimiter=",", skiprows=1)
    return cells[:, :-1].astype(float), np.unique(cells[:, -1], return_inverse=True)[1]
