"""The inputs of the k-means benchmark. Each is built once and kept under `.cache`."""

import gzip
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent.parent
CACHE = HERE / ".cache"
DATA = Path(os.environ.get("KLUMP_SHARED") or HERE.parent.parent / "shared") / "data"
FASHION = Path(os.environ.get("FASHION_MNIST") or "/usr/share/datasets/fashion-mnist")


def table(name: str) -> np.ndarray:
    import pandas as pd

    read = pd.read_csv if name.endswith(".csv") else pd.read_parquet
    return read(DATA / name).drop(columns="label").to_numpy()


def digits() -> np.ndarray:
    from sklearn.datasets import load_digits

    return load_digits().data


def photo() -> np.ndarray:
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg") / 255


def patches() -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(photo(), (4, 4, 3)).reshape(-1, 48)


def fashion(shrink: int) -> np.ndarray:
    with gzip.open(FASHION / "train-images-idx3-ubyte.gz") as file:
        images = np.frombuffer(file.read(), np.uint8, offset=16)
    side = 28 // shrink
    return images.reshape(-1, side, shrink, side, shrink).mean((2, 4)).reshape(-1, side**2) / 255


def fashion_patches() -> np.ndarray:
    """Half a million windows of 8 x 16 pixels: real and uneven, as SIFT's descriptors are."""
    random, n_rows = np.random.default_rng(0), 500_000
    images = fashion(1).astype(np.float32).reshape(-1, 28, 28)
    windows = np.lib.stride_tricks.sliding_window_view(images, (8, 16), (1, 2))
    picks = tuple(random.integers(size, size=n_rows) for size in windows.shape[:3])
    return windows[picks].reshape(n_rows, 128)


def words() -> np.ndarray:
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    path = hf_hub_download("google-bert/bert-base-multilingual-cased", "model.safetensors")
    with safe_open(path, "np") as tensors:
        return tensors.get_tensor("bert.embeddings.word_embeddings.weight")


def mixture(n_rows: int, n_cols: int, n_groups: int) -> np.ndarray:
    """Overlapping Gaussian groups of unequal size and spread."""
    random = np.random.default_rng(0)
    group = random.choice(n_groups, n_rows, p=random.dirichlet(np.full(n_groups, 3.0)))
    means = random.normal(scale=1.5, size=(n_groups, n_cols))
    spreads = random.uniform(0.6, 1.4, size=(n_groups, n_cols))
    return means[group] + spreads[group] * random.normal(size=(n_rows, n_cols))


@dataclass(frozen=True)
class Case:
    build: Callable[[], np.ndarray]
    dtype: str
    k: int
    # The peers that converge on all rows take minutes on these, and run only with `--slow`.
    slow: bool = False


CASES = {
    "digits": Case(digits, "f8", 10),
    "a3": Case(lambda: table("sipu/a3.csv"), "f8", 50),
    "sift": Case(lambda: np.load(DATA / "sift10k.npz")["X"], "f4", 100),
    "letter": Case(lambda: table("letter.csv"), "f8", 26),
    "covertype": Case(lambda: table("covertype_93k.parquet"), "f8", 7),
    "birch1": Case(lambda: table("sipu/birch1.parquet"), "f8", 100),
    "pixels": Case(lambda: photo().reshape(-1, 3), "f4", 64),
    "mixture-3": Case(lambda: mixture(500_000, 8, 5), "f4", 3),
    "mixture-8": Case(lambda: mixture(1_000_000, 12, 20), "f8", 8),
    "noise": Case(lambda: np.random.default_rng(0).normal(size=(300_000, 24)), "f4", 100),
    "patches": Case(patches, "f4", 256),
    "patches-4096": Case(lambda: patches()[::2], "f4", 4096, slow=True),
    "fashion-196": Case(lambda: fashion(2), "f4", 40),
    "fashion-784": Case(lambda: fashion(1), "f4", 10),
    "words-512": Case(lambda: words()[:50_257], "f4", 512),
    "words-2048": Case(words, "f4", 2048, slow=True),
}
# For the cells of an index. Only the peers that are made for this take part.
HUGE = {
    "windows-16384": Case(fashion_patches, "f4", 16_384),
    "mixture-16384": Case(lambda: mixture(500_000, 128, 1000), "f4", 16_384),
}


def load(name: str) -> np.ndarray:
    path, case = CACHE / f"{name}.npy", (CASES | HUGE)[name]
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial.npy")
        np.save(partial, np.ascontiguousarray(case.build(), case.dtype))
        partial.replace(path)
    return np.load(path)
