"""Kohonen's rule, in the form that the compiled kernels take."""

from typing import NamedTuple

import numpy as np
from numba import njit

TINY = np.float32(1e-12)
"""Smaller weights and coefficients become zero, before they can slow the processor as denormals."""


class Kohonen(NamedTuple):
    columns: int
    cosine: bool
    threshold: float
    ramp: np.ndarray
    rate: float
    window: np.ndarray


@njit(cache=True, inline="always")
def patch(rule: Kohonen, winner: int, cells: int) -> tuple[int, int, int, int, int, int]:
    """The first and last row and column that learn, and what turns each into a window's index."""
    (row, column), reach = divmod(winner, rule.columns), len(rule.window) // 2
    top, bottom = max(row - reach, 0), min(row + reach, (cells - 1) // rule.columns)
    left, right = max(column - reach, 0), min(column + reach, rule.columns - 1)
    return top, bottom, left, right, reach - row, reach - column


@njit(cache=True, nogil=True)
def answer(samples: np.ndarray, w: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    """Write the products of the samples with a tile of cells into its columns of `out`."""
    products = np.dot(samples, w[start:stop].T)
    for t in range(len(samples)):
        source, target = products[t], out[t, start:stop]
        for j in range(stop - start):
            target[j] = source[j]
