"""While the neighbourhood is wide, a sheet with fewer cells can learn in the map's place.

A map is then smooth over several cells, so it is a spline through those of the coarser sheet.
"""

from dataclasses import replace
from functools import lru_cache
from math import ceil

import numpy as np

from snn_ww.network.weights import Population
from snn_ww.support.parallel import single_products

WIDTH = 1.1
"""Of the neighbourhood on the coarser sheet, in its cells."""

SHORTEST_SIDE = 4


def shape_for(population: Population, sigma: float) -> tuple[int, int]:
    """The rows and columns that are enough for a neighbourhood of this width."""
    rows, columns = (
        min(max(ceil(side * WIDTH / sigma), SHORTEST_SIDE), side) for side in population.shape
    )
    return rows, columns


def coarsened(population: Population, shape: tuple[int, int]) -> Population:
    """The rectangular sheet of this shape whose spline comes nearest to the population."""
    w = population.weights.reshape(*population.shape, -1)
    down, across = _splines(population, shape, inverse=True)
    with single_products():
        w = down @ (across @ w).reshape(len(w), -1)
    w = w.clip(0, 1, out=w).reshape(-1, population.weights.shape[1])
    return replace(population, weights=w, shape=shape, hexagonal=False)


def refined(population: Population, coarse: Population) -> Population:
    """The population with the weights that lie on the spline through a coarser one."""
    down, across = _splines(population, coarse.shape, inverse=False)
    with single_products():
        w = down @ coarse.weights.reshape(coarse.shape[0], -1)
        w = across @ w.reshape(len(w), coarse.shape[1], -1)
    return replace(population, weights=w.clip(0, 1, out=w).reshape(len(population), -1))


def _splines(fine: Population, shape: tuple[int, int], inverse: bool) -> tuple[np.ndarray, ...]:
    """The matrix for the way down, and one for each row of the fine sheet for the way across."""
    (rows, columns), torus = fine.shape, fine.toroidal
    shifts = fine.hexagonal * np.array([-0.25, 0.25])
    across = np.array([_spline(columns, shape[1], shift, torus)[inverse] for shift in shifts])
    return _spline(rows, shape[0], 0.0, torus)[inverse], across[np.arange(rows) % 2]


@lru_cache(maxsize=64)
def _spline(cells: int, knots: int, shift: float, wraps: bool) -> tuple[np.ndarray, np.ndarray]:
    """Catmull and Rom's cubic from evenly spread knots to the cells, and its pseudo-inverse."""
    beyond = np.arange(-3, knots + 3)
    d = np.abs((np.arange(cells)[:, None] + 0.5 + shift) * knots / cells - 0.5 - beyond)
    weights = np.where(d < 1, (1.5 * d - 2.5) * d**2 + 1, (d < 2) * (1 - d) * (2 - d) ** 2 / 2)
    matrix = weights @ np.eye(knots).take(beyond, axis=0, mode="wrap" if wraps else "clip")
    return matrix, np.linalg.pinv(matrix, rtol=0.05)
