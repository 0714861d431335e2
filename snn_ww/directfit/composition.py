"""Complex cells as composition: the product-manifold tree (sections III-B and III-C)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state

from snn_ww.directfit.inputs import Scale, check_counts, check_optional_counts, thinned, vectors
from snn_ww.directfit.partition import PartitionTree, one_hot
from snn_ww.support.parallel import slices

_SETTLING_STEPS = 4
_POINTS_PER_CELL = 40


@dataclass(kw_only=True, eq=False, repr=False)
class ProductManifoldTree(TransformerMixin, BaseEstimator):
    """Simple cells on each factor of the input, composed two at a time into complex cells.

    A complex cell is a pair of cells, one from each child node, that some stored item occupies.
    Nodes are numbered from the factors to the root, and cells from 0 through all nodes.

    Parameters
    ----------
    n_factors : the features are cut into this many runs; of an image, these are bands of rows.
    depth : a factor has at most 2**depth simple cells. By default the product of all factors has
        about as many cells as there are items.

    Attributes
    ----------
    centres_ : for each factor, the centres of its simple cells, in the units of `scale_`.
    links_ : for each complex cell, the numbers of its two parts.
    offsets_ : the number of each node's first cell, and then the number of cells.
    labels_ : each stored item's cell, counted from the root's first.

    Examples
    --------
    >>> tree = ProductManifoldTree(depth=1, random_state=0).fit([[0, 0], [1, 1]])
    >>> (tree.apply([[1, 1], [0, 1]])[:, -1] >= 0).tolist()  # known parts, in a new combination
    [True, False]
    """

    n_factors: int = 2
    depth: int | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the simple cells, and compose those that occur together. `y` is ignored."""
        check_counts(n_factors=self.n_factors)
        check_optional_counts(depth=self.depth)
        x, random = vectors(self, X, fitting=True), check_random_state(self.random_state)
        count = min(self.n_factors, x.shape[1])
        depth = self.depth or max(1, round(np.log2(len(x)) / max(count, 2)))
        self.scale_ = Scale.of(x)
        sample = self.scale_.apply(thinned(x, _POINTS_PER_CELL * 2 ** max(depth, 6)))
        factors = np.array_split(sample, count, axis=1)
        self.centres_ = [_simple_cells(factor, depth, random) for factor in factors]
        return self._compose(self._simple(x))

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Store more items. New combinations become new complex cells, so cells are renumbered."""
        if not hasattr(self, "links_"):
            return self.fit(X)
        return self._compose(np.vstack([self.stored_, self._simple(vectors(self, X))]))

    def apply(self, X: Any) -> np.ndarray:
        """Each input's cell at every node, or -1 for a combination that was never stored."""
        x = vectors(self, X)
        cells, total, first = list(self._simple(x).T), self.offsets_[-1], len(self.centres_)
        known = self.links_[:, 0].astype(np.int64) * total + self.links_[:, 1]  # ascending
        for left in range(0, 2 * first - 2, 2):
            pairs = cells[left] * total + cells[left + 1]
            found = np.searchsorted(known, pairs).clip(max=len(known) - 1)
            stored = (known[found] == pairs) & (cells[left + 1] >= 0)
            cells.append(np.where(stored, found + self.offsets_[first], -1))
        return np.column_stack(cells)

    def transform(self, X: Any) -> sparse.csr_array:
        """The activity of all cells, simple and complex: at most one 1 for each node."""
        return one_hot(self.apply(X), self.offsets_[-1])

    def factor_distances(self, x: np.ndarray) -> list[np.ndarray]:
        """For checked rows, each factor's squared distances to its cells, up to a constant."""
        factors = np.array_split(self.scale_.apply(x), len(self.centres_), axis=1)
        return list(map(_distances, factors, self.centres_))

    def _simple(self, x: np.ndarray) -> np.ndarray:
        batches = (self.factor_distances(x[batch]) for batch in slices(len(x), 1024))
        nearest = np.hstack([[table.argmin(axis=1) for table in tables] for tables in batches])
        return nearest.T + np.cumsum([0, *map(len, self.centres_[:-1])])

    def _compose(self, simple: np.ndarray) -> Self:
        """Join the two oldest nodes that have no parent yet, until one is left."""
        cells, offsets = list(simple.T), list(np.cumsum([0, *map(len, self.centres_)]))
        links = [np.empty((0, 2), np.intp)]
        for left in range(0, 2 * len(self.centres_) - 2, 2):
            total = offsets[-1]
            pairs, own = np.unique(cells[left] * total + cells[left + 1], return_inverse=True)
            links.append(np.column_stack(np.divmod(pairs, total)))
            cells.append(total + own)
            offsets.append(total + len(pairs))
        self.stored_, self.links_ = simple, np.vstack(links).astype(np.uint32)
        self.offsets_, self.labels_ = np.array(offsets), cells[-1] - offsets[-2]
        return self


def _simple_cells(x: np.ndarray, depth: int, random: Any) -> np.ndarray:
    """The centres of a random-projection tree's cells, after a few of Lloyd's steps."""
    centres = PartitionTree(depth=depth, random_state=random).fit(x).centres_.astype(np.float32)
    for _ in range(_SETTLING_STEPS):
        members = one_hot(_distances(x, centres).argmin(axis=1)[:, None], len(centres)).T
        sizes = members.sum(axis=1)
        centres = ((members @ x)[sizes > 0] / sizes[sizes > 0, None]).astype(np.float32)
    return centres


def _distances(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    table = x @ (-2 * centres.T)
    table += np.einsum("ij,ij->i", centres, centres)
    return table
