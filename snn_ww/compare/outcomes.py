"""What is compared of a layer's activity: its winners and codes, and how close its races were."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from snn_ww.backends import rate
from snn_ww.network import Layer, layers
from snn_ww.network.activity import Activity
from snn_ww.support.parallel import slices

TIE_MARGIN = 1e-5
"""A competition is a tie if the rate model scores its two best cells within this of each other."""


class Outcome(NamedTuple):
    """One layer's winners, and its codes as the rows `table[rows]`."""

    winners: np.ndarray
    table: np.ndarray
    rows: np.ndarray

    @classmethod
    def join(cls, parts: list["Outcome"]) -> "Outcome":
        """Of batches or branches, one after another. Narrower codes are padded with zeros."""
        winners, tables, rows = zip(*parts, strict=True)
        firsts, widest = np.cumsum([0, *map(len, tables)]), max(t.shape[1] for t in tables)
        rows = tuple(r % len(t) + f for r, t, f in zip(rows, tables, firsts, strict=False))
        tables = tuple(np.pad(t, ((0, 0), (0, widest - t.shape[1]))) for t in tables)
        return cls(*map(np.concatenate, (winners, tables, rows)))


def outcome_of(activity: Activity) -> Outcome:
    """A competition's code is its winner's weights. Without one, the largest value wins."""
    layer, winners, codes = activity.layer, activity.winners, activity.values
    if layer.competes:  # the last row is for the winner -1
        return Outcome(winners, np.pad(layer.weights, ((0, 1), (0, 0))), winners)
    if not isinstance(layer, layers.PlaceCells):
        winners = np.where(codes.any(axis=1), codes.argmax(axis=1), -1)
    return Outcome(winners, np.pad(codes, ((0, 1), (0, 0))), np.arange(len(codes)))


def ties_in(layer: Layer, done: dict[str, Activity], seed: int) -> int:
    """How many of a layer's competitions were ties."""
    scores = _scores(layer, done, seed)
    close = ((s >= s.max(axis=1, keepdims=True) - TIE_MARGIN).sum(axis=1) for s in scores)
    return sum(int((rivals > 1).sum()) for rivals in close)


def _scores(layer: Layer, done: dict[str, Activity], seed: int) -> Iterator[np.ndarray]:
    """Batches of the rate model's scores, on what the layer's sources delivered.

    Leaky cells are scored by their own spikes, so two that fire as often are tied.
    """
    if isinstance(layer, layers.PlaceCells):
        what = done[layer.inputs[0]]
        positions = layer.positions(what, seed)
        for k in np.unique(what.winners[what.winners >= 0]):
            yield rate.where(layer.fields, k, positions[what.winners == k])
    elif layer.clocked and layer.competes:
        yield done[layer.name].values[done[layer.name].winners >= 0]
    elif isinstance(layer, layers.Competing):
        x = done[layer.name].heard[done[layer.name].winners >= 0]
        metric = "cosine" if layer.population.cosine else "euclidean"
        for part in slices(len(x), 4096):
            yield -cdist(x[part], layer.population.weights, metric)
