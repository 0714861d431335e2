"""The sparse events that layers exchange."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from snn_ww.support.compiled import kernel

FEW = 100
"""Up to so many of a row's least values are found by insertion, and more by sorting the row."""


class Spikes(NamedTuple):
    """Spikes in order of cycle.

    `time` counts steps from the start of the phase in which the layer fires: its whole part is
    the step, and its fraction the offset within that step.
    """

    cycle: np.ndarray
    cell: np.ndarray
    time: np.ndarray

    def take(self, index: np.ndarray) -> "Spikes":
        return Spikes(self.cycle[index], self.cell[index], self.time[index])

    def counts(self, cycles: int, cells: int) -> np.ndarray:
        """Spikes per cycle and cell."""
        flat = np.bincount(self.cycle * cells + self.cell, minlength=cycles * cells)
        return flat.reshape(cycles, cells)

    def first(self, cycles: int) -> np.ndarray:
        """The cell that fires first in each cycle, or -1. Of equals, the first one listed."""
        spikes = self
        if (self.cycle[1:] == self.cycle[:-1]).any():
            earliest = np.full(cycles, np.inf)
            np.minimum.at(earliest, self.cycle, self.time)
            spikes = self.take(self.time == earliest[self.cycle])
            spikes = spikes.take(np.diff(spikes.cycle, prepend=-1) > 0)
        cells = np.full(cycles, -1)
        cells[spikes.cycle] = spikes.cell
        return cells


class Firing(NamedTuple):
    """What a simulator reports of one population and its interneurons."""

    spikes: Spikes
    interneurons: Spikes
    voltage: np.ndarray | None = None  # (cycles, steps, cells) at the end of each step
    weights: np.ndarray | None = None  # after learning


class BestMatches(NamedTuple):
    """The first cells of a map to fire for each input, in order, as (inputs, cells)."""

    cells: np.ndarray
    """Their flat indices, or -1 where the map stays silent."""
    distances: np.ndarray
    """From the input to each of them, or infinity where the map stays silent."""

    @classmethod
    def join(cls, parts: Iterable["BestMatches"]) -> "BestMatches":
        """The matches of several batches as one, with their inputs one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def closest(distances: np.ndarray, count: int) -> BestMatches:
    """The `count` least of each row, or all that it has. Of equals the lowest index comes first."""
    count = min(count, distances.shape[1])
    if count <= FEW:
        cells = _least(np.ascontiguousarray(distances), count)
    else:
        cells = distances.argsort(axis=1, kind="stable")[:, :count]
    near = np.take_along_axis(distances, cells, axis=1)
    return BestMatches(np.where(np.isfinite(near), cells, -1), near)


@kernel()
def _least(values: np.ndarray, count: int) -> np.ndarray:
    cells = np.empty((len(values), count), np.int64)
    for row in range(len(values)):
        own, best, bar = values[row], cells[row], values[row, 0]
        for j in range(len(own)):
            if j < count or own[j] < bar:
                place = min(j, count - 1)
                while place and own[j] < own[best[place - 1]]:
                    best[place], place = best[place - 1], place - 1
                best[place] = j
                bar = own[best[min(j, count - 1)]]
    return cells
