"""How well a map fits its inputs, and how its classes lie."""

from collections import Counter
from typing import Any

import numpy as np


def map_errors(model: Any, X: Any) -> tuple[float, float]:
    """The quantisation and the topographic error of a `WhatWhereSOM` or a `SpikingSOM`.

    The first is the mean distance from an input to its nearest cell. The second is the share of
    inputs whose second nearest cell is not one of the eight around the nearest. The distances are
    those of the model's backend, and silent inputs are left out.
    """
    nearest, apart = [], []
    for distances in model.distances(X):
        heard = distances[np.isfinite(distances).any(axis=1)]
        best = np.argsort(heard, axis=1, kind="stable")[:, :2]
        nearest.append(heard.min(axis=1))
        apart.append(np.ptp(np.unravel_index(best, model.map_.shape), axis=2).max(axis=0) > 1)
    if not sum(map(len, nearest)):
        raise ValueError("expected inputs that make the map fire, got only silent ones")
    return float(np.concatenate(nearest).mean()), float(np.concatenate(apart).mean())


def class_borders(cell_labels: np.ndarray) -> Counter[tuple[Any, ...]]:
    """For each pair of classes, the number of cell sides that their regions share.

    >>> class_borders(np.array([[4, 9, 7], [4, 9, 9]])).most_common()
    [((4, 9), 2), ((7, 9), 2)]
    """
    borders: Counter[tuple[Any, ...]] = Counter()
    for grid in (cell_labels, cell_labels.T):
        sides = zip(grid[:, :-1].ravel().tolist(), grid[:, 1:].ravel().tolist(), strict=True)
        borders.update(tuple(sorted(pair)) for pair in sides if pair[0] != pair[1])
    return borders
