"""Where the cells of a sheet lie, and which are near each other."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
import scipy

from snn_ww.support import limits

REACH = 1e-7
"""The neighbourhood kernel is cut off, along each axis of a sheet, where it falls below this."""


class Window(NamedTuple):
    """A neighbourhood as the compiled loops take it: one factor for each axis."""

    rows: int
    columns: int
    toroidal: bool
    reach_down: int
    reach_across: int
    down: np.ndarray  # by the difference in rows, from 1 - rows on
    across: np.ndarray  # by 1 + the difference in the rows' parities, and then that in columns


class Lattice(NamedTuple):
    """Cells that are numbered row by row, and lie one unit from their nearest neighbours.

    On a `hexagonal` sheet the odd rows are shifted to the right by half a cell. On a `toroidal` one
    opposite edges meet.
    """

    shape: tuple[int, int]
    hexagonal: bool = False
    toroidal: bool = False
    cut: float | None = None
    """The widths, along either axis, at which the neighbourhood ends before it falls to REACH."""

    @property
    def spacing(self) -> float:
        """From one row to the next."""
        return 0.75**0.5 if self.hexagonal else 1.0

    def positions(self, cells: Any) -> np.ndarray:
        """How far down and across each of the cells lies, along a new last axis."""
        row, column = np.divmod(cells, self.shape[1])
        return np.stack([self.spacing * row, column + row % 2 * self.hexagonal / 2], axis=-1)

    def offsets(self, cells: Any, others: Any) -> np.ndarray:
        """How far apart cells are down and across, along a new last axis."""
        return self._shortest(self.positions(cells) - self.positions(others), self._extent)

    def touch(self, cells: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Whether cells share a side or a corner: each has eight such, or six among hexagons."""
        return self.offsets(cells, others).max(axis=-1) < 1.25

    def sides(self, cells: int) -> np.ndarray:
        """The pairs among the first so many cells that share a side, as (pairs, 2)."""
        return self._pairs(cells, 1.1, 2)

    def radius(self, sigma: float) -> float:
        """How far from the winner, along either axis, a cell still learns."""
        return float(sigma * (self.cut or np.sqrt(-2 * np.log(REACH))))

    def window(self, sigma: float) -> Window:
        """The Gaussian neighbourhood of this width."""
        (rows, columns), (height, width), most = self.shape, self._extent, self.radius(sigma)
        halves = np.arange(-1, 2)[:, None] * self.hexagonal / 2
        down, across = (
            np.exp(-0.5 * (away / max(sigma, 1e-9)) ** 2) * (away <= most)
            for away in (
                self._shortest(self.spacing * np.arange(1 - rows, rows), height),
                self._shortest(halves + np.arange(1 - columns, columns), width),
            )
        )
        reach = min(int(most / self.spacing), rows - 1), min(int(most + halves[2, 0]), columns - 1)
        return Window(rows, columns, bool(self.toroidal), *reach, down, across)

    def neighbours(self, sigma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every ordered pair of cells within reach of each other, and their distance."""
        cells, side = prod(self.shape), 2 * int(self.radius(sigma)) + 1
        if (pairs := cells * prod(min(side, each) for each in self.shape)) > limits.WEIGHTS:
            raise ValueError(
                f"a map has at most {limits.WEIGHTS:,} lateral synapses, got about {pairs:,}: "
                "lower map_sigma or map_shape"
            )
        one_way = self._pairs(cells, self.radius(sigma), np.inf)
        source, target = np.concatenate([one_way, one_way[:, ::-1]]).T
        return source, target, np.hypot(*self.offsets(source, target).T)

    @property
    def _extent(self) -> np.ndarray:
        return np.multiply(self.shape, (self.spacing, 1))

    def _shortest(self, differences: np.ndarray, extent: Any) -> np.ndarray:
        away = np.abs(differences)
        return np.minimum(away, extent - away) if self.toroidal else away

    def _pairs(self, cells: int, within: float, norm: float) -> np.ndarray:
        box = self._extent if self.toroidal else None
        tree = scipy.spatial.KDTree(self.positions(np.arange(cells)), boxsize=box)
        return tree.query_pairs(within, p=norm, output_type="ndarray")
