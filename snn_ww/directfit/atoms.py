"""Dictionaries for the sparse coders. An atom is a row, as in scikit-learn."""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from snn_ww.directfit.inputs import unit_rows

_EXAMPLES_PER_ATOM = 50


def learn_atoms(x: np.ndarray, count: int, random: Any) -> np.ndarray:
    """Up to `count` unit atoms: the centres of k-means on the directions of the rows."""
    rows = random.permutation(np.flatnonzero(x.any(axis=1)))[: _EXAMPLES_PER_ATOM * count]
    if not len(rows):
        return np.eye(1, x.shape[1])
    directions = np.unique(unit_rows(x[rows])[0].round(6), axis=0)
    if len(directions) > count:
        means = KMeans(count, init="random", n_init=1, max_iter=10, random_state=random)
        directions = means.fit(directions).cluster_centers_
    return unit_rows(directions)[0]


def all_pairs(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The composite dictionary of section IV-A: row i * len(right) + j is [left_i, right_j]."""
    return np.hstack([np.repeat(left, len(right), axis=0), np.tile(right, (len(left), 1))])
