"""The preparation of a table, as a scikit-learn transformer."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from klump import _core
from klump._request import request_of
from klump._results import Names, _issue
from klump._sources import paths_of

# How the dimensions of a table without names start: as a column from 1, or a vector's item from 0.
_POSITION = re.compile(r"column_(?P<column>\d+)|x\[(?P<item>\d+)\]")


class Prepare(TransformerMixin, BaseEstimator):
    """Turns a table into the numbers that `klump.fit` would cluster, without gaps.

    It reads amounts, dates and categories, leaves out ids, and scales and weighs the columns. It
    takes a data frame, an Arrow table, a dict of columns, a path or an array, but no free text.

    Parameters
    ----------
    columns, ignore, category, cyclic, literal, weight, scale, na, decimal
        As in `klump.fit`. With `scale="standard"`, no weights are learnt or columns set aside.
    k : default=None
        The number of clusters that the weights should serve, if that is known.
    random_state : default=0
        The seed of the weights, and of the centres from which gaps are filled.
    n_threads : default=None
        By default OMP_NUM_THREADS, or one per core.
    """

    def __init__(
        self,
        *,
        columns: Names = None,
        ignore: Names = None,
        category: Names = None,
        cyclic: str | Mapping[str, float] | Iterable[str] | None = None,
        literal: Names = None,
        weight: str | Mapping[str, float] | Iterable[str] | None = None,
        scale: Literal["auto", "standard", "none"] | None = "auto",
        na: Names = None,
        decimal: Literal["point", "comma"] | None = None,
        k: int | None = None,
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.columns = columns
        self.ignore = ignore
        self.category = category
        self.cyclic = cyclic
        self.literal = literal
        self.weight = weight
        self.scale = scale
        self.na = na
        self.decimal = decimal
        self.k = k
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Prepare:
        """Learn each column's role, scale and weight. Any `y` is ignored."""
        X, keywords = self._checked(X), self.get_params()
        keywords |= {"seed": keywords.pop("random_state"), "threads": keywords.pop("n_threads")}
        native, messages = _core.Pipeline.preparing(request_of(X, keywords, []))
        for name in "n_features_in_", "feature_names_in_":
            self.__dict__.pop(name, None)
        if hasattr(X, "shape"):
            validate_data(self, X, skip_check_array=True)
        self._native = native
        _issue(messages)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The prepared rows. Columns are matched by name, or by position if there are no names."""
        check_is_fitted(self)
        X = self._checked(X)
        if isinstance(X, np.ndarray) and X.dtype.names is None:
            validate_data(self, X, reset=False, skip_check_array=True)
        keywords = {"decimal": self.decimal, "threads": self.n_threads}
        rows, messages = self._native.prepare(request_of(X, keywords, []))
        _issue(messages)
        return rows.reshape(-1, len(self._native.dimensions()))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """A name for each prepared column, such as `age` or `plan=Pro`."""
        check_is_fitted(self)
        names = self._native.dimensions()
        if hasattr(self, "n_features_in_"):
            # This checks them, or makes up x0, x1 and so on.
            inputs = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
            if not hasattr(self, "feature_names_in_"):
                names = [_renamed(name, inputs) for name in names]
        return np.array(names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_native")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _checked(self, X: Any) -> Any:
        """Arrays get scikit-learn's checks, and tables those of their reader."""
        is_table = isinstance(X, Mapping) or paths_of(X) or hasattr(X, "columns")
        is_records = isinstance(X, list | tuple) and X and isinstance(X[0], Mapping)
        if not issparse(X) and (is_table or is_records or hasattr(X, "__arrow_c_stream__")):
            return X
        return check_array(X, dtype=None, ensure_all_finite=False, estimator=self)


def _renamed(name: str, inputs: NDArray[np.object_]) -> str:
    found = _POSITION.match(name)
    if found is None:
        return name
    position = int(found["item"]) if found["item"] else int(found["column"]) - 1
    return f"{inputs[position]}{name[found.end() :]}"
