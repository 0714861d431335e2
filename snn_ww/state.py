"""What a model has learned. Every backend reads and writes these same objects."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache, partial
from math import prod
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial import KDTree

from snn_ww.support import limits

Derived = TypeVar("Derived")

TIE = 1e-11
"""Handicap per cell index, so that matches equal within rounding go to the lowest index."""

BLOCK = 128
"""Learning steps that are computed together. A run cut at a multiple of this ends the same."""

REACH = 1e-7
"""The neighbourhood kernel is cut off, along each axis of a sheet, where it falls below this."""


@dataclass(frozen=True, eq=False)
class _Learned:
    """Backends cache what is `derived` from these, so their arrays are read-only.

    To change one, make a new object with `dataclasses.replace`.
    """

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                vars(self)[name] = view = value.view()
                view.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


def derived(derive: Callable[..., Derived]) -> Callable[..., Derived]:
    """Cache `derive(learned, *settings)`, for the last few settings, while `learned` is in use.

    Learning replaces that object at every call, so a plain cache would pile up old weights.
    """
    caches: WeakKeyDictionary[_Learned, Callable[..., Derived]] = WeakKeyDictionary()

    def cached(learned: _Learned, *settings: Any) -> Derived:
        if learned not in caches:  # from a twin, so that the results do not keep the key alive
            caches[learned] = lru_cache(maxsize=4)(partial(derive, replace(learned)))
        return caches[learned](*settings)

    return cached


@dataclass(frozen=True, eq=False)
class Population(_Learned):
    """Cells on a sheet that compete for each input: the what layer, or the map.

    With a `threshold`, the best cosine wins if it reaches the threshold. Without one, the nearest
    weight vector wins.
    """

    name: str
    weights: np.ndarray  # (cells, inputs)
    shape: tuple[int, int]
    threshold: float | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def cosine(self) -> bool:
        return self.threshold is not None

    @cached_property
    def grid(self) -> np.ndarray:
        """Each cell's (row, column)."""
        return np.column_stack(np.divmod(np.arange(len(self)), self.shape[1]))

    def on_sheet(self, values: np.ndarray, vacant: Any = np.nan) -> np.ndarray:
        """A value for each cell in the sheet's shape. A growing map's last row has vacancies."""
        sheet = np.full((prod(self.shape), *values.shape[1:]), vacant)
        sheet[: len(values)] = values
        return sheet.reshape(*self.shape, *values.shape[1:])

    def reach(self, sigma: float) -> int:
        """How many rows and columns from the winner a cell still learns."""
        return min(int(sigma * np.sqrt(-2 * np.log(REACH))), max(self.shape) - 1)

    def window(self, sigma: float) -> np.ndarray:
        """The neighbourhood kernel along one axis, from -reach to reach."""
        reach = self.reach(sigma)
        return np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 1e-9)) ** 2)

    def neighbours(self, sigma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every ordered pair of cells within reach of each other, and their distance."""
        reach = self.reach(sigma)
        pairs = len(self) * prod(min(2 * reach + 1, side) for side in self.shape)
        if pairs > limits.WEIGHTS:
            raise ValueError(
                f"a map has at most {limits.WEIGHTS:,} lateral synapses, got about {pairs:,}: "
                "lower map_sigma or map_shape"
            )
        one_way = KDTree(self.grid).query_pairs(reach, p=np.inf, output_type="ndarray")
        source, target = np.concatenate([one_way, one_way[:, ::-1]]).T
        return source, target, np.hypot(*(self.grid[source] - self.grid[target]).T)


@dataclass(frozen=True, eq=False)
class PlaceFields(_Learned):
    """One bank of Gaussian place fields for each what cell, stored bank after bank."""

    bank: np.ndarray  # (cells,) the what cell that each field belongs to
    count: np.ndarray  # (cells,) how many positions each field stands for
    mean: np.ndarray  # (cells, 2) as (row, column) in the object frame
    covariance: np.ndarray  # (cells, 2, 2)

    def __len__(self) -> int:
        return len(self.bank)

    @cached_property
    def starts(self) -> np.ndarray:
        """Bank k holds the cells from starts[k] up to starts[k + 1]."""
        return np.searchsorted(self.bank, np.arange(self.bank[-1] + 2))

    @cached_property
    def prior(self) -> np.ndarray:
        return self.count / np.bincount(self.bank, self.count)[self.bank]


@dataclass(frozen=True, eq=False)
class Projection(_Learned):
    """Slow features. Each is w.x - rest, and has an ON cell and an OFF cell."""

    weights: np.ndarray  # (features, inputs) of either sign
    rest: np.ndarray  # (features,)
