"""The queries of scikit-learn's `NearestNeighbors`, for the forest and for binary codes."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from snn_ww.directfit.inputs import check_neighbours
from snn_ww.directfit.search import Found
from snn_ww.support.checks import require_choice


class Neighbours(ABC):
    n_neighbors: int

    @property
    @abstractmethod
    def n_samples_fit_(self) -> int:
        """The number of stored items."""

    @abstractmethod
    def _nearest(self, X: Any, count: int) -> Found:
        """Distances and items for each input or, if `X` is None, for each stored item."""

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Distances and indices of the nearest stored items, the nearest first.

        Without `X`, these are each stored item's neighbours among the others.
        """
        check_is_fitted(self)
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        check_neighbours(count, self.n_samples_fit_ - (X is None))
        found = self._nearest(X, count + (X is None))
        if X is None:
            found = without_self(np.arange(self.n_samples_fit_), found)
        return found if return_distance else found[1]

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> sparse.csr_matrix:
        """`kneighbors` as a sparse matrix, of ones or, with mode="distance", of distances."""
        require_choice("mode", mode, ("connectivity", "distance"))
        distances, items = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(items.size)
        starts = np.arange(0, items.size + 1, items.shape[1])
        return sparse.csr_matrix((values, items.ravel(), starts), (len(items), self.n_samples_fit_))


def without_self(rows: np.ndarray, found: Found) -> Found:
    """Stored items' neighbours without themselves, or without the last if equals came first."""
    others = found[1] != rows[:, None]
    others[others.all(axis=1), -1] = False
    return found[0][others].reshape(len(rows), -1), found[1][others].reshape(len(rows), -1)
