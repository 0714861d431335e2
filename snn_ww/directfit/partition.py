"""Simple cells as space partitioning (section III-B)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state

from snn_ww.directfit.inputs import Scale, check_counts, vectors
from snn_ww.support.checks import require_choice


def one_hot(cells: np.ndarray, width: int) -> sparse.csr_array:
    """For a matrix of cell numbers, a 1 in each of these columns. -1 is no cell."""
    rows, columns = np.nonzero(cells >= 0)
    places = rows.astype(np.int32), cells[rows, columns].astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), places), shape=(len(cells), width))


@dataclass(kw_only=True, eq=False, repr=False)
class PartitionTree(TransformerMixin, BaseEstimator):
    """Cuts space into convex cells, each cut a hyperplane through the median of a cell.

    Parameters
    ----------
    kind : "kd" cuts the coordinate that varies most (Bentley); "rp" cuts a random direction
        (Dasgupta and Freund).
    depth : cuts on the way to a cell, so there are at most 2**depth. Equal points stay together.

    Attributes
    ----------
    centres_ : the mean of each cell's training points.

    Examples
    --------
    >>> PartitionTree(kind="kd", depth=1).fit([[0], [1], [8], [9]]).apply([[2], [7]]).tolist()
    [0, 1]
    """

    kind: str = "rp"
    depth: int = 6
    random_state: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the cuts. `y` is ignored."""
        require_choice("kind", self.kind, ("kd", "rp"))
        check_counts(0, depth=self.depth)
        x = vectors(self, X, fitting=True)
        self.scale_, random = Scale.of(x), check_random_state(self.random_state)
        x = self.scale_.apply(x, float)
        self.cuts_: list[tuple[np.ndarray, float] | None] = []
        waiting, centres = [(np.arange(len(x)), 0)], []
        while waiting:
            rows, depth = waiting.pop()
            points = x[rows]
            self.cuts_.append(cut := self._cut(points, random) if depth < self.depth else None)
            if cut is None:
                centres.append(points.mean(axis=0))
            else:
                waiting += [(side, depth + 1) for side in _sides(points, rows, cut)]
        self.centres_ = self.scale_.undo(np.array(centres))
        return self

    def apply(self, X: Any) -> np.ndarray:
        """The number of each input's cell."""
        x = vectors(self, X)
        x = self.scale_.apply(x, float)
        waiting, cells, reached = [np.arange(len(x))], np.empty(len(x), np.intp), 0
        for cut in self.cuts_:
            rows = waiting.pop()
            if cut is None:
                cells[rows], reached = reached, reached + 1
            else:
                waiting += _sides(x[rows], rows, cut)
        return cells

    def transform(self, X: Any) -> sparse.csr_array:
        """The simple cells' activity: a 1 in the column of each input's cell."""
        return one_hot(self.apply(X)[:, None], len(self.centres_))

    def _cut(self, points: np.ndarray, random: Any) -> tuple[np.ndarray, float] | None:
        width = points.shape[1]
        if self.kind == "kd":
            normal = np.eye(1, width, int((points - points[0]).var(axis=0).argmax()))[0]
        else:
            normal = random.standard_normal(width)
        heights = np.sort(points @ normal)
        # The gap nearest the median, among those too wide to be a rounding error.
        gaps = np.flatnonzero(np.diff(heights) > 1e-12 * (1 + np.abs(heights[1:])))
        if not len(gaps):
            return None
        gap = gaps[np.abs(gaps + 1 - len(points) / 2).argmin()]
        return normal, float(heights[gap : gap + 2].mean())


def _sides(points: np.ndarray, rows: np.ndarray, cut: tuple[np.ndarray, float]) -> list[np.ndarray]:
    above = points @ cut[0] > cut[1]
    return [rows[above], rows[~above]]
