"""A map's size, and how its rate and its neighbourhood fall: the paper's way, or "auto".

The automatic schedule's constants were chosen on MNIST's pixels, patches of photographs and
Gaussian clouds, for the least quantisation error of a map that ends ordered.
"""

from math import ceil, isqrt, prod, sqrt
from typing import Any

import numpy as np

from snn_ww.learning.run import anneal
from snn_ww.network.layers import KohonenMap
from snn_ww.parameters.bounds import AUTO

INPUTS_A_CELL, LONGEST_SIDE, LONGEST_LEAKY_SIDE = 4, 80, 60
"""What sizes a square map that has no `shape`. Spike counts cannot tell more cells apart."""

LONGEST_RATIO = 4
"""Of the sides of a map whose shape is "auto"."""

STEPS_A_CELL, INDEPENDENT_CELLS = 400, 150
"""The neighbourhood grows with the map, so no more cells than these need steps of their own."""

CUT = 3.0
"""The automatic neighbourhood ends at so many widths, so that a step moves few cells."""

MOST_PASSES, FEWEST_STEPS, MOST_SHORT_PASSES = 3, 3000, 10
"""A table that is too small for the fewest steps gets more passes."""


def shape_for(sheet: KohonenMap, x: np.ndarray, count: int) -> Any:
    """The rows and columns of a map that learns from `count` inputs, a few of which are `x`.

    "auto" is the rule of Vesanto's SOM Toolbox: 5 sqrt(inputs) cells, with sides in the ratio of
    the spreads along the first two principal components.
    """
    if sheet.sides:
        return sheet.sides
    cells, ratio = cell_count(sheet, count), 1.0
    if sheet.shape == AUTO:
        spreads = np.append(np.linalg.svdvals(x - x.mean(axis=0)), 0) + 1e-9
        ratio = min(spreads[0] / spreads[1], LONGEST_RATIO)
    rows = max(round(sqrt(cells / ratio)), 2)
    return rows + rows % 2 * sheet.needs_even_rows, max(cells // rows, 2)


def cell_count(sheet: KohonenMap, count: int) -> int:
    """About the cells of a map that learns from `count` inputs."""
    longest = LONGEST_LEAKY_SIDE if sheet.clocked else LONGEST_SIDE
    if sheet.shape == AUTO:
        return min(ceil(5 * sqrt(count)), longest**2)
    return (
        prod(sheet.sides)
        if sheet.sides
        else min(max(isqrt(count // INPUTS_A_CELL), 3), longest) ** 2
    )


def passes(sheet: KohonenMap, count: int) -> int:
    """The epochs of a map that learns from `count` inputs."""
    if sheet.epochs != AUTO:
        return sheet.epochs
    steps = STEPS_A_CELL * min(cell_count(sheet, count), INDEPENDENT_CELLS)
    least = min(ceil(FEWEST_STEPS / count), MOST_SHORT_PASSES)
    return max(min(round(steps / count), MOST_PASSES), least)


def rate(sheet: KohonenMap, progress: float, steps: int) -> float:
    """The learning rate in a training of so many steps. Fewer need a higher one to get as far."""
    last = float(np.clip(0.015 * sqrt(60_000 / steps), 0.01, 0.1))
    return anneal((0.4, last) if sheet.rate == AUTO else sheet.rate, progress)


def width(sheet: KohonenMap, progress: float) -> float:
    """Of the neighbourhood. If it is "auto", most steps are near its end."""
    shape = sheet.population.shape
    if sheet.sigma != AUTO:
        return anneal(sheet.sigma or (max(shape) / 3, 0.01), progress)
    last = 0.14 + 0.03 * sqrt(prod(shape))
    return anneal((max(max(shape) / 5, 1), last), 1 - (1 - progress) ** 3)
