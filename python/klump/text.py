"""Chinese and English text as TF-IDF vectors, and any text as vectors of its meaning."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from klump import _core
from klump._documents import documents_of
from klump._embedder import Embedder
from klump._settings import encoded, threads_of

__all__ = ["CHINESE_STOP_WORDS", "ENGLISH_STOP_WORDS", "Embedder", "TfidfVectorizer"]

ENGLISH_STOP_WORDS, CHINESE_STOP_WORDS = map(frozenset, _core.stop_words())
_STOP_LISTS = {
    "english": ENGLISH_STOP_WORDS,
    "chinese": CHINESE_STOP_WORDS,
    "auto": ENGLISH_STOP_WORDS | CHINESE_STOP_WORDS,
}


class TfidfVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turns documents into a SciPy CSR matrix, with scikit-learn's parameters and defaults.

    Chinese is split by jieba and other scripts at Unicode word boundaries, with no language flag.
    Links and markup are dropped. A missing document gives a row of zeros.

    Parameters
    ----------
    lowercase : default=True
        Fold letter case.
    stop_words : default=None
        Words to drop: "english", "chinese", "auto" for both, or your own.
    ngram_range : default=(1, 1)
        The least and the most words in a term.
    max_df, min_df : default=1.0 and 1
        Drop terms in more, or fewer, documents than this: an int is a count, a float a share.
    max_features : default=None
        Keep only this many terms, the most often used.
    vocabulary : default=None
        Use exactly these terms: a list, or a mapping from term to column.
    binary : default=False
        Count a term once in a document, however often it is used.
    dtype : default=numpy.float64
        float64 or float32.
    norm : default="l2"
        Scale each row to length one: "l2", "l1" or None.
    use_idf : default=True
        Weight terms by inverse document frequency.
    smooth_idf : default=True
        Add one to every document frequency.
    sublinear_tf : default=False
        Replace a count n by 1 + ln n.
    idf_power : default=1.0
        Raise the inverse document frequencies to this power, from 0 to 3.
    user_words : default=None
        Words and phrases to keep in one piece, in any script.
    stem : default=None
        The language of a Snowball stemmer, such as "english".
    characters : default=False
        Also count each Chinese character as a term, written "球*". This helps short texts.
    n_threads : default=None
        The number of threads; by default one per core.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each term. It can be replaced.
    idf_ : ndarray of shape (n_terms,)
        The weight of each term. It can be edited or replaced.
    """

    # What was learnt, until the terms or their weights are changed; then `_counter` only counts.
    _vectorizer: _core.Vectorizer | None = None
    _counter: _core.Vectorizer | None = None
    # The weights, once they have been handed out or given.
    _idf: NDArray[np.floating[Any]] | None = None

    def __init__(
        self,
        *,
        lowercase: bool = True,
        stop_words: Literal["english", "chinese", "auto"] | Iterable[str] | None = None,
        ngram_range: tuple[int, int] = (1, 1),
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Mapping[str, int] | Iterable[str] | None = None,
        binary: bool = False,
        dtype: DTypeLike = np.float64,
        norm: Literal["l1", "l2"] | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
        idf_power: float = 1.0,
        user_words: Iterable[str] | None = None,
        stem: str | None = None,
        characters: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.lowercase = lowercase
        self.stop_words = stop_words
        self.ngram_range = ngram_range
        self.max_df = max_df
        self.min_df = min_df
        self.max_features = max_features
        self.vocabulary = vocabulary
        self.binary = binary
        self.dtype = dtype
        self.norm = norm
        self.use_idf = use_idf
        self.smooth_idf = smooth_idf
        self.sublinear_tf = sublinear_tf
        self.idf_power = idf_power
        self.user_words = user_words
        self.stem = stem
        self.characters = characters
        self.n_threads = n_threads

    def fit(self, raw_documents: Iterable[str | None], y: object = None) -> TfidfVectorizer:
        """Learn the vocabulary and the inverse document frequencies."""
        self.fit_transform(raw_documents)
        return self

    def fit_transform(self, raw_documents: Iterable[str | None], y: object = None) -> Any:
        """Learn from the documents and return their vectors."""
        if self._float_type() != np.dtype(self.dtype):
            message = f"dtype is float64 or float32, so {np.dtype(self.dtype)} becomes float64"
            warnings.warn(message, UserWarning, stacklevel=2)
        vectorizer, parts = self._learn(documents_of(raw_documents), self.vocabulary)
        self._vectorizer, self._counter, self._idf = vectorizer, None, None
        self.fixed_vocabulary_ = self.vocabulary is not None
        self.__dict__["vocabulary_"] = {term: at for at, term in enumerate(vectorizer.terms())}
        return self._matrix(parts, self._float_type())

    def transform(self, raw_documents: Iterable[str | None]) -> Any:
        """The vectors of new documents. Terms outside the vocabulary are ignored."""
        check_is_fitted(self, "vocabulary_")
        documents, threads = documents_of(raw_documents), threads_of(self.n_threads)
        learnt, idf = self._vectorizer, self._idf
        if learnt and (idf is None or np.array_equal(idf, learnt.idf().astype(idf.dtype))):
            return self._matrix(learnt.transform(documents, threads), self._float_type())
        if self._counter is None:
            self._counter = self._learn([], self.vocabulary_, is_weighted=False)[0]
        matrix = self._matrix(self._counter.transform(documents, threads), np.float64)
        if self.use_idf:
            matrix.data *= _checked_idf(self.idf_, len(self.vocabulary_))[matrix.indices]
        if self.norm is not None and documents:
            normalize(matrix, self.norm, copy=False)
        return matrix.astype(self._float_type(), copy=False)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The column of each term."""
        if "vocabulary_" not in self.__dict__:
            raise NotFittedError("there is no vocabulary_ yet; call fit, or set it")
        return self.__dict__["vocabulary_"]  # type: ignore[no-any-return]

    @vocabulary_.setter
    def vocabulary_(self, vocabulary: Mapping[str, int] | Iterable[str]) -> None:
        columns = {term: at for at, term in enumerate(_in_column_order(vocabulary))}
        self._idf = getattr(self, "idf_", None)
        self._vectorizer = self._counter = None
        self.__dict__["vocabulary_"] = columns

    @property
    def idf_(self) -> NDArray[np.floating[Any]]:
        """The inverse document frequency of each column."""
        if self._idf is None:
            if self._vectorizer is None:
                raise NotFittedError("there is no idf_ yet; call fit, or set it")
            self._idf = self._vectorizer.idf().astype(self._float_type(), copy=False)
        return self._idf

    @idf_.setter
    def idf_(self, idf: ArrayLike) -> None:
        if not self.use_idf:
            raise ValueError("idf_ cannot be set when use_idf is False")
        if not hasattr(self, "vocabulary_") and self.vocabulary is not None:
            self.vocabulary_, self.fixed_vocabulary_ = self.vocabulary, True
        n_terms = len(self.vocabulary_) if hasattr(self, "vocabulary_") else np.size(idf)
        self._idf = _checked_idf(idf, n_terms)

    def inverse_transform(self, X: Any) -> list[NDArray[np.object_]]:
        """The terms that have a value in each row of X."""
        terms = self.get_feature_names_out()
        return [terms[row.nonzero()[1]] for row in sparse.csr_matrix(X)]

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The term of each column."""
        learnt = self._vectorizer
        return np.array(learnt.terms() if learnt else _in_column_order(self.vocabulary_), object)

    def get_stop_words(self) -> frozenset[str] | None:
        """The words that are dropped."""
        if not isinstance(self.stop_words, str):
            return None if self.stop_words is None else frozenset(self.stop_words)
        if self.stop_words not in _STOP_LISTS:
            raise ValueError(
                f"stop_words must be one of {list(_STOP_LISTS)} or a list, not {self.stop_words!r}"
            )
        return _STOP_LISTS[self.stop_words]

    def build_analyzer(self) -> Callable[[str], list[str]]:
        """A function that splits a document into its terms."""
        return _core.Tokenizer(encoded(self._tokenizing()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _learn(
        self, documents: list[str], vocabulary: Any, is_weighted: bool = True
    ) -> tuple[_core.Vectorizer, _core.Sparse]:
        weighting = {"binary": self.binary, "sublinear_tf": self.sublinear_tf}
        settings = {
            "tokenizing": self._tokenizing(),
            "weighting": weighting | {"norm": self.norm if is_weighted else None},
            "vocabulary": _in_column_order(vocabulary),
            "idf_power": self.idf_power if is_weighted and self.use_idf else 0,
        }
        for name in ("min_df", "max_df", "max_features", "smooth_idf"):
            settings[name] = getattr(self, name)
        return _core.Vectorizer.fit(encoded(settings), documents, threads_of(self.n_threads))

    def _float_type(self) -> type[np.floating[Any]]:
        return np.float32 if np.dtype(self.dtype) == np.float32 else np.float64

    def _tokenizing(self) -> dict[str, Any]:
        return {
            "lowercase": self.lowercase,
            "stop_words": self.get_stop_words() or [],
            "user_words": [] if self.user_words is None else self.user_words,
            "stemmer": self.stem.capitalize() if isinstance(self.stem, str) else self.stem,
            "ngram_range": self.ngram_range,
            "characters": self.characters,
        }

    def _matrix(self, parts: _core.Sparse, dtype: DTypeLike) -> Any:
        shape = (len(parts[2]) - 1, len(self.vocabulary_))
        return sparse.csr_matrix(parts, shape=shape, dtype=dtype)


def _checked_idf(idf: ArrayLike, n_terms: int) -> NDArray[np.float64]:
    weights = np.asarray(idf, np.float64)
    if weights.shape != (n_terms,):
        raise ValueError(
            f"idf_ must hold {n_terms} weights, one for each term, not {weights.shape}"
        )
    if not np.isfinite(weights).all():
        raise ValueError(f"idf_ is not finite in column {np.isfinite(weights).argmin()}")
    return weights


def _in_column_order(vocabulary: Any) -> Any:
    if not isinstance(vocabulary, Mapping):
        return vocabulary
    if sorted(vocabulary.values()) != list(range(len(vocabulary))):
        raise ValueError(f"vocabulary must map its terms to 0 to {len(vocabulary) - 1}, once each")
    return sorted(vocabulary, key=vocabulary.__getitem__)
