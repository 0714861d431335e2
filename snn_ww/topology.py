"""How well a map fits its inputs, and how its classes lie."""

from collections import Counter
from typing import Any

import numpy as np

from snn_ww.network.spikes import BestMatches, closest


def map_errors(model: Any, X: Any) -> tuple[float, float]:
    """The quantisation and the topographic error of a `WhatWhereSOM` or a `SpikingSOM`.

    The first is the mean distance from an input to its nearest cell. The second is the share of
    inputs whose second nearest cell does not touch the nearest, as eight do, or six among hexagons.
    The distances are those of the model's backend, and silent inputs are left out.
    """
    if model.network_.clocked:  # its best matches go by counts of spikes, and not by distance
        cells, distances = BestMatches.join(closest(each, 2) for each in model.distances(X))
    else:
        cells, distances = model.best_matches(X, 2)
    if not (heard := cells[:, 0] >= 0).any():
        raise ValueError("expected inputs that make the map fire, got only silent ones")
    apart = ~model.map_.lattice.touch(cells[heard, 0], cells[heard, -1])
    return float(distances[heard, 0].mean()), float(apart.mean())


def class_borders(cell_labels: np.ndarray) -> Counter[tuple[Any, ...]]:
    """For each pair of classes, the number of cell sides that their regions share on a plain sheet.

    >>> class_borders(np.array([[4, 9, 7], [4, 9, 9]])).most_common()
    [((4, 9), 2), ((7, 9), 2)]
    """
    borders: Counter[tuple[Any, ...]] = Counter()
    for grid in (cell_labels, cell_labels.T):
        sides = zip(grid[:, :-1].ravel().tolist(), grid[:, 1:].ravel().tolist(), strict=True)
        borders.update(tuple(sorted(pair)) for pair in sides if pair[0] != pair[1])
    return borders
