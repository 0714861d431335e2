"""Kohonen's rule, in the form that the compiled kernels take."""

from typing import NamedTuple

import numpy as np

from snn_ww.network.lattice import Window
from snn_ww.support.compiled import helper

TINY = np.float32(1e-12)
"""Smaller weights and coefficients become zero, before they can slow the processor as denormals."""


class Kohonen(NamedTuple):
    cosine: bool
    threshold: float
    ramp: np.ndarray
    rate: float
    window: Window


@helper()
def patch(window: Window, winner: int) -> tuple[int, int, int, int]:
    """The first and last row and column that may learn. On a torus that can be all of them."""
    row, column = winner // window.columns, winner % window.columns
    top, bottom = row - window.reach_down, row + window.reach_down
    left, right = column - window.reach_across, column + window.reach_across
    if window.toroidal and (top < 0 or bottom >= window.rows):
        top, bottom = 0, window.rows
    if window.toroidal and (left < 0 or right >= window.columns):
        left, right = 0, window.columns
    return max(top, 0), min(bottom, window.rows - 1), max(left, 0), min(right, window.columns - 1)


@helper()
def factors(window: Window, winner: int, row: int) -> tuple[float, np.uint64, int]:
    """A row's factor of the neighbourhood, and where in `across` that of its first cell stands."""
    own = winner // window.columns
    parity, first = 1 + (row & 1) - (own & 1), (own + 1) * window.columns - 1 - winner
    return window.down[np.uint64(row - own + window.rows - 1)], np.uint64(parity), first


@helper()
def answer(samples: np.ndarray, w: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    """Write the products of the samples with a tile of cells into its columns of `out`."""
    products = np.empty((len(samples), stop - start), out.dtype)
    np.dot(samples, w[start:stop].T, products)
    for t in range(len(samples)):
        source, target = products[t], out[t, start:stop]
        for j in range(stop - start):
            target[j] = source[j]
