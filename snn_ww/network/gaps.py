"""Matching rows with missing values, which are NaN, by the values that they have.

A missing value sends no spike, as if it were 0, which would put a cell further away by the square
of its weight w. So each input has a partner that fires only if the value is missing, through a
weight of w^2 / 2, and gives that back. One more input never fires. Its weights make the partners'
lengths equal in all cells, so that those add the same to every squared distance.
"""

from dataclasses import replace

import numpy as np

from snn_ww.network.activity import Backend
from snn_ww.network.spikes import BestMatches, closest
from snn_ww.network.weights import Population, derived
from snn_ww.support.parallel import slices

DISTANCES, DONORS = 500_000, 100
"""The distances that are held at once, and the similar rows that are asked for a value."""


def incomplete(x: np.ndarray) -> np.ndarray:
    """Whether each row has a missing value."""
    return np.isnan(x @ np.ones(x.shape[1], x.dtype))


def nearest(backend: Backend, population: Population, x: np.ndarray, count: int) -> BestMatches:
    """`Backend.nearest` for rows that may have missing values. One that has no other is silent."""
    if not (gaps := incomplete(x)).any():
        return backend.nearest(population, x, count)
    cells, near = np.empty((len(x), count), int), np.empty((len(x), count))
    if not gaps.all():
        cells[~gaps], near[~gaps] = backend.nearest(population, x[~gaps], count)
    for batch in slices(gaps.sum(), DISTANCES // len(population) + 1):
        # All cells race, because what is left of a distance may be less than a tie's handicap.
        rows = np.flatnonzero(gaps)[batch]
        cells[rows], near[rows] = closest(distances(backend, population, x[rows]), count)
    return BestMatches(cells, near)


def distances(backend: Backend, population: Population, x: np.ndarray) -> np.ndarray:
    """`Backend.distances` for rows that all have missing values."""
    return _per_value(population, x, backend.distances(*_with_partners(population, x)))


def filled(x: np.ndarray, weights: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """The rows with their winners' weights in the gaps. One without a winner stays as it is."""
    return np.where(np.isnan(x) & (winners[:, None] >= 0), weights[winners].astype(x.dtype), x)


def borrowed(x: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """The rows with each gap filled from the most similar donor that has the value.

    Cells start from such rows. One that started from the column's mean would fill the gaps of all
    that it wins with that mean, and so keep it.
    """
    from sklearn.metrics.pairwise import nan_euclidean_distances

    order = np.nan_to_num(nan_euclidean_distances(x, donors), nan=np.inf).argsort(axis=1)
    for donor in order.T[:DONORS]:
        if not (missing := np.isnan(x)).any():
            return x
        x = np.where(missing, donors[donor], x)
    means = np.nansum(donors, axis=0) / np.maximum(np.isfinite(donors).sum(axis=0), 1)
    return np.where(np.isnan(x), means, x)


def _with_partners(population: Population, x: np.ndarray) -> tuple[Population, np.ndarray]:
    missing = np.isnan(x)
    inputs = np.hstack([np.where(missing, 0, x), missing, np.zeros((len(x), 1), bool)])
    return _partnered(population)[0], inputs


@derived
def _partnered(population: Population) -> tuple[Population, float]:
    """The population with the further weights, and their squared length."""
    partners = population.weights**2 / 2
    squares = np.vecdot(partners, partners)[:, None]
    weights = np.hstack([population.weights, partners, np.sqrt(squares.max() - squares)])
    return replace(population, weights=weights), float(squares.max())


def _per_value(population: Population, x: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The distances that the rows would have if each missing value were as far as the others."""
    missing = np.isnan(x).sum(axis=1, keepdims=True)
    squares, given = (
        np.maximum(found**2 - missing - _partnered(population)[1], 0),
        x.shape[1] - missing,
    )
    return np.where(given > 0, np.sqrt(squares * x.shape[1] / np.maximum(given, 1)), np.inf)
