"""Settings in the form that the native module takes. It loads no scikit-learn."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Set
from numbers import Integral
from typing import Any

import numpy as np

_SCALARS = (str, int, type(None))


def seed_of(random_state: Any, keyword: str = "random_state") -> int:
    """An integer is the seed itself, as on the command line; None draws on NumPy's global state."""
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    source = np.random if random_state is None else random_state
    if source is np.random or isinstance(source, np.random.RandomState):
        return int(source.randint(2**63, dtype=np.int64))
    raise ValueError(
        f"{keyword} must be between 0 and 2**64 - 1, a NumPy generator or None, "
        f"not {random_state!r}"
    )


def threads_of(threads: Any, keyword: str = "n_threads") -> int | None:
    """None for the default, which -1 also asks for."""
    if threads is None or threads == -1:
        return None
    if not isinstance(threads, Integral) or int(threads) < 1:
        raise ValueError(f"{keyword} must be a positive integer, -1 or None, not {threads!r}")
    return int(threads)


def encoded(settings: Mapping[str, Any]) -> str:
    """As JSON. What that cannot hold goes as text, which Rust refuses by name."""
    return json.dumps({name: _plain(value) for name, value in settings.items()})


def _plain(value: Any) -> Any:
    if isinstance(value, _SCALARS):
        return value
    value = np.asarray(value).tolist() if hasattr(value, "__array__") else value
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value)
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, Iterable):
        items = sorted(value) if isinstance(value, Set) else value
        return [item if type(item) is str else _plain(item) for item in items]
    return repr(value)
