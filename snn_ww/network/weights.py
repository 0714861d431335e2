"""Learned weights, in the form in which every backend reads and writes them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from math import prod
from typing import Any, TypeVar

import numpy as np

from snn_ww.network.lattice import Lattice
from snn_ww.support.values import Value, array, expect

Derived = TypeVar("Derived")

TIE = 1e-11
"""Handicap per cell index, so that matches equal within rounding go to the lowest index."""

BLOCK = 128
"""Learning steps that are computed together. A run cut at a multiple of this ends the same."""


def derived(derive: Callable[..., Derived]) -> Callable[..., Derived]:
    """Keep `derive(value, *settings)` on the value itself, for the last few settings.

    Learning replaces the value at every call, so a plain cache would pile up old weights.
    """

    def cached(value: Value, *settings: Any) -> Derived:
        if (key := f"_{derive.__name__}") not in vars(value):
            # From a twin, so that no cycle of references keeps the weights alive.
            vars(value)[key] = lru_cache(maxsize=4)(partial(derive, replace(value)))
        return vars(value)[key](*settings)

    return cached


class Population(Value):
    """Cells on a sheet that compete for each input: the what layer, or the map.

    With a `threshold`, the best cosine wins if it reaches the threshold. Without one, the nearest
    weight vector wins.
    """

    name: str
    weights: np.ndarray  # (cells, inputs)
    shape: tuple[int, int]
    threshold: float | None = None
    hexagonal: bool = False
    toroidal: bool = False
    cut: float | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def cosine(self) -> bool:
        return self.threshold is not None

    @property
    def lattice(self) -> Lattice:
        """The geometry of its sheet."""
        return Lattice(self.shape, self.hexagonal, self.toroidal, self.cut)

    @cached_property
    def grid(self) -> np.ndarray:
        """Each cell's (row, column)."""
        return np.column_stack(np.divmod(np.arange(len(self)), self.shape[1]))

    def on_sheet(self, values: np.ndarray, vacant: Any = np.nan) -> np.ndarray:
        """A value for each cell in the sheet's shape. A growing map's last row has vacancies."""
        sheet = np.full((prod(self.shape), *values.shape[1:]), vacant)
        sheet[: len(values)] = values
        return sheet.reshape(*self.shape, *values.shape[1:])


class PlaceFields(Value):
    """One bank of Gaussian place fields for each what cell, stored bank after bank."""

    bank: np.ndarray = array("fields", types="i")  # the what cell that each field belongs to
    count: np.ndarray = array("fields")  # how many positions each field stands for
    mean: np.ndarray = array("fields", "coordinates")  # (row, column) in the object frame
    covariance: np.ndarray = array("fields", "coordinates", "coordinates")

    def __len__(self) -> int:
        return len(self.bank)

    @cached_property
    def starts(self) -> np.ndarray:
        """Bank k holds the cells from starts[k] up to starts[k + 1]."""
        return np.searchsorted(self.bank, np.arange(self.bank[-1] + 2))

    @cached_property
    def prior(self) -> np.ndarray:
        return self.count / np.bincount(self.bank, self.count)[self.bank]

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths | {"coordinates": 2})
        banks = self.bank[np.diff(self.bank, prepend=-1) != 0]
        in_order = np.array_equal(banks, np.arange(lengths["inputs"]))
        expect(in_order, "one bank of place fields for each what cell, in order", "other banks")
        expect(self.count.min() > 0, "positive counts", self.count.min())
        variance = np.linalg.eigvalsh(self.covariance).min()
        expect(variance > 0, "positive variances", variance)


class Growth(Value):
    """What each cell of a growing map remembers besides its weights."""

    wins: np.ndarray = array("cells")
    load: np.ndarray = array("cells")  # recent wins
    radius: np.ndarray = array("cells")  # the usual distance of the inputs that it wins, or 0


def monomials(positions: np.ndarray) -> np.ndarray:
    """(1, r, c, r^2, rc, c^2): a log-Gaussian is linear in these, and their sums define one."""
    r, c = positions[..., 0], positions[..., 1]
    return np.stack([np.ones_like(r), r, c, r * r, r * c, c * c], axis=-1)


def log_density(prior: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The logarithm of equation 6, as coefficients of the monomials."""
    r, c = mean[..., 0], mean[..., 1]
    rr, rc, cc = covariance[..., 0, 0], covariance[..., 0, 1], covariance[..., 1, 1]
    determinant = rr * cc - rc * rc
    a, b, d = cc / determinant, -rc / determinant, rr / determinant  # the precision matrix
    along_r, along_c = a * r + b * c, b * r + d * c
    constant = np.log(prior / (2 * np.pi * np.sqrt(determinant))) - (r * along_r + c * along_c) / 2
    return np.stack([constant, along_r, along_c, -a / 2, -b, -d / 2], axis=-1)
