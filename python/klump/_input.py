"""Turns what users pass into what the native module borrows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array

from klump._arrays import DENSE_TYPES, contiguous

if TYPE_CHECKING:
    from klump._core import Matrix


def is_borrowable(X: Any) -> bool:
    """Whether X needs no conversion, which spares a small call most of its time."""
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.size > 0
        and X.dtype in DENSE_TYPES
        and X.flags.c_contiguous
        and X.flags.aligned
    )


def checked(X: Any, estimator: object = None, min_rows: int = 1) -> Any:
    """X as a contiguous array or a canonical CSR matrix. Values are checked in Rust."""
    if is_borrowable(X):
        return X
    if np.ma.isMaskedArray(X) and X.ndim == 2 and np.ma.is_masked(X):
        row, column = np.argwhere(X.mask)[0]
        raise ValueError(f"row {row}, column {column} is masked; drop the row or fill in the value")
    X = check_array(
        X,
        accept_sparse="csr",
        dtype=list(DENSE_TYPES[:2] if sparse.issparse(X) else DENSE_TYPES),
        order="C",
        ensure_all_finite=False,
        ensure_min_samples=min_rows,
        estimator=estimator,
    )
    if not sparse.issparse(X):
        return contiguous(X)
    if not X.has_canonical_format:
        # scikit-learn's vectorisers leave columns unsorted; two transposes sort them quickest.
        X = X.tocsc().tocsr() if X.shape[1] <= X.nnz else X.copy()
        X.sum_duplicates()
    return X


def native(X: Any) -> Matrix:
    """The parts of a `checked` matrix."""
    if isinstance(X, np.ndarray):
        return X
    indptr, indices, data = (contiguous(a) for a in (X.indptr, X.indices, X.data))
    return indptr, indices, data, X.shape[1]


def weights_of(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64] | None:
    """One weight per row; a masked weight becomes NaN, which Rust refuses by row."""
    if sample_weight is None:
        return None
    weights = np.ma.filled(np.ma.asarray(sample_weight, dtype=np.float64), np.nan)
    if weights.ndim > 1:
        raise ValueError(f"sample_weight must have one dimension, not shape {weights.shape}")
    return contiguous(np.full(n_rows, weights) if weights.ndim == 0 else weights)


def times_of(times: Any, n_rows: int) -> NDArray[np.float64] | None:
    """One number for each row; dates become seconds since 1970."""
    if times is None:
        return None
    stamps = np.asarray(times)
    if stamps.dtype.kind == "M":
        stamps = (stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    elif stamps.dtype.kind == "m":
        stamps = stamps / np.timedelta64(1, "s")
    elif stamps.dtype == object and all(hasattr(stamp, "timestamp") for stamp in stamps.flat):
        stamps = np.vectorize(lambda stamp: stamp.timestamp(), [float])(stamps)
    if stamps.ndim > 1:
        raise ValueError(f"times must have one dimension, not shape {stamps.shape}")
    return contiguous(np.full(n_rows, stamps) if stamps.ndim == 0 else stamps, np.float64)
