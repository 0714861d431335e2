"""Tables whose rows become plain vectors only a batch at a time: sparse ones, and directions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Rows:
    """A table that slices as an array does. NumPy makes a dense array of it."""

    table: Any
    unit: bool
    """Whether each row gets the length 1. A row of zeros has no direction, and becomes NaN."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.table.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> "Rows":
        return Rows(self.table[rows], self.unit)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(np.asarray(self))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        x = self.table.toarray() if sparse.issparse(self.table) else self.table
        return np.asarray(directions(x) if self.unit else x, dtype)


def directions(x: np.ndarray) -> np.ndarray:
    """Each row at the length 1, or NaN if it is 0."""
    with np.errstate(invalid="ignore"):
        x = x / np.abs(x).max(axis=1, keepdims=True)  # so that no square overflows
        x /= np.sqrt(np.vecdot(x, x))[:, None]
    return x


def stored(x: Any) -> np.ndarray:
    """The values that a table holds. Those of a sparse one lack its zeros."""
    table = x.table if isinstance(x, Rows) else x
    return table.data if sparse.issparse(table) else table


def has_gaps(x: Any) -> bool:
    """Whether any value is missing."""
    return bool(np.isnan(stored(x).min(initial=0)))
