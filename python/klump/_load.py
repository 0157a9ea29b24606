"""Opens model files."""

import json
from os import PathLike
from typing import Any

import numpy as np

from klump import _core
from klump._results import Pipeline


def load(path: str | PathLike[str]) -> Any:
    """Open a model saved from Python, Rust or the command line. The file holds no code.

    `klump.fit` and `klump fit` save a `Pipeline`, and the state of `klump stream` opens as one.
    An estimator comes back as itself.
    """
    with open(path, "rb") as file:
        if file.readline(32) == b"klump checkpoint\n":
            return Pipeline._load(path)
    model: Any = _core.Stream.load(path) or _core.Model.load(path)
    if isinstance(model, _core.Model) and model.is_prepared:
        return Pipeline._load(path)
    header = json.loads(model.header())
    # Only the estimators need scikit-learn, which takes a second to import.
    from klump._estimators import ESTIMATORS

    if header["method"] not in ESTIMATORS:
        raise ValueError(f"{path}: the method {header['method']!r} is unknown; upgrade klump")
    cls = ESTIMATORS[header["method"]]
    params = header["params"] if isinstance(header["params"], dict) else {}
    choices = params if cls._keeps_none else ["n_clusters"]
    given = {name for name, value in params.items() if value is not None or name in choices}
    estimator = cls(**{name: params[name] for name in cls._native_params if name in given})
    estimator._adopt(model, np.float64)
    if header["columns"] is not None:
        estimator.feature_names_in_ = np.array(header["columns"], dtype=object)
    return estimator
