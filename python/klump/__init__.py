"""Fast, exact k-means and its relatives."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from klump._core import VERSION as __version__
from klump._core import estimator_names as _estimator_names

if TYPE_CHECKING:
    from klump import cluster as cluster
    from klump import metrics as metrics
    from klump import mixture as mixture
    from klump import neighbors as neighbors
    from klump import text as text
    from klump._compare import Comparison as Comparison
    from klump._duplicates import Duplicates as Duplicates
    from klump._estimators import *  # noqa: F403
    from klump._explain import Explanation as Explanation
    from klump._functions import compare as compare
    from klump._functions import duplicates as duplicates
    from klump._functions import explain as explain
    from klump._functions import fit as fit
    from klump._load import load as load
    from klump._nearest import NearestNeighbors as NearestNeighbors
    from klump._prepare import Prepare as Prepare
    from klump._results import Clustering as Clustering
    from klump._results import Pipeline as Pipeline
    from klump._results import Prediction as Prediction
    from klump._results import TableWarning as TableWarning
    from klump._select import choose_k as choose_k
    from klump._umap import UMAP as UMAP

# Imported on first use, so that the `klump` command starts without NumPy and scikit-learn.
_MODULES = {
    **dict.fromkeys(_estimator_names(), "_estimators"),
    "Comparison": "_compare",
    "compare": "_functions",
    "Duplicates": "_duplicates",
    "duplicates": "_functions",
    "Explanation": "_explain",
    "explain": "_functions",
    "choose_k": "_select",
    "load": "_load",
    "text": "text",
    "Clustering": "_results",
    "Pipeline": "_results",
    "Prediction": "_results",
    "Prepare": "_prepare",
    "TableWarning": "_results",
    "fit": "_functions",
    "NearestNeighbors": "_nearest",
    "UMAP": "_umap",
    **{name: name for name in ("cluster", "metrics", "mixture", "neighbors")},
}

__all__ = ["__version__", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'klump' has no attribute {name!r}")
    module = import_module(f"klump.{_MODULES[name]}")
    globals()[name] = module if name == _MODULES[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
