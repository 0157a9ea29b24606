"""The behaviour of MiniBatchKMeans."""

from __future__ import annotations

from typing import Any, TypeVar

from numpy.typing import ArrayLike

from klump import _core
from klump._centers import KMeansEstimator
from klump._input import weights_of

Self = TypeVar("Self", bound="MiniBatchEstimator")


class MiniBatchEstimator(KMeansEstimator):
    """Adds `partial_fit`.

    Attributes
    ----------
    counts_ : ndarray of shape (n_clusters,)
        The weight behind each centre.
    n_steps_ : int
        The batches taken so far.
    """

    n_steps_: int

    def partial_fit(
        self: Self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Move the centres by one batch, which `labels_` and `inertia_` then describe.

        The first batch needs at least `n_clusters` rows. A refused batch changes nothing.
        """
        if self.__sklearn_is_fitted__():
            before, rows = self._current_model(), self._new_rows(X)
            centers, dtype = None, self._dtype
        else:
            before, rows = None, self._first_rows(X)
            centers, dtype = self._starts(rows)[0], None
        weights = weights_of(sample_weight, rows.shape[0])
        task = self._task(rows, weights, n_clusters=self._batch_clusters(before))
        self._finish(_core.partial_fit(task, before, centers), rows)
        self._dtype = dtype or self._dtype
        return self

    def _batch_clusters(self, before: _core.Model | None) -> Any:
        if not isinstance(self.n_clusters, str):
            return self.n_clusters
        if before is None:
            raise ValueError("partial_fit needs a number for n_clusters, or a fit to go on from")
        return before.shape[0]

    def _adopt(self, model: _core.Model, dtype: Any) -> None:
        super()._adopt(model, dtype)
        self.n_steps_ = int(getattr(self, "n_steps_", 0))
