"""Texts as vectors of their meaning."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from klump import _core
from klump._documents import documents_of
from klump._settings import threads_of


class Embedder(TransformerMixin, BaseEstimator):
    """Turns texts into vectors with a sentence-transformers model of the BERT type.

    There is nothing to learn, so `transform` works without `fit`. A pickle holds no weights: it
    opens the model again, and refuses one whose files have changed.

    Parameters
    ----------
    model
        A folder, or a name on the Hugging Face hub, such as "all-MiniLM-L6-v2" or
        "paraphrase-multilingual-MiniLM-L12-v2", which is downloaded once.
    n_threads : default=None
        The number of threads; by default, one for each core.
    """

    # Once the model has been opened: `model` as it was then, and what it stood for.
    _known: tuple[str, str] | None = None
    _native: _core.Embedder | None = None

    def __init__(self, model: str | os.PathLike[str], *, n_threads: int | None = None) -> None:
        self.model = model
        self.n_threads = n_threads

    def fit(self, X: object = None, y: object = None) -> Embedder:
        """Open the model, which downloads it if need be."""
        self._open()
        return self

    def transform(self, X: Iterable[Any]) -> NDArray[np.float32]:
        """A row for each text, of length one if the model says so. A blank text gives zeros."""
        texts, native = documents_of(X), self._open()
        return native.embed(texts, threads_of(self.n_threads)).reshape(-1, native.width)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The names of the columns: `embedder0`, `embedder1` and so on."""
        return np.array([f"embedder{at}" for at in range(self._open().width)], dtype=object)

    @property
    def identity(self) -> dict[str, str | None]:
        """The `model`, its `revision` on the hub, and the `sha256` of its files."""
        return dict(json.loads(self._open().identity()))

    def _open(self) -> _core.Embedder:
        model = os.fspath(self.model)
        identity = self._known[1] if self._known and self._known[0] == model else None
        if self._native is None or identity is None:
            self._native = _core.Embedder(model, identity, threads_of(self.n_threads))
            self._known = model, self._native.identity()
        return self._native

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_native": None}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags
