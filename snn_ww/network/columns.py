"""The wiring of leaky cells: columns that share one set of weights, each with its own inputs."""

from dataclasses import replace
from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from snn_ww.equations.cell import Cell, cell_of
from snn_ww.equations.models import Neuron
from snn_ww.equations.program import STEP as STEP
from snn_ww.network import neurons
from snn_ww.network.spikes import Spikes
from snn_ww.support.values import Value

EXCITATION = 1.5
"""What a spike gives its column's interneuron, in thresholds. So one spike makes that fire."""

RESOLUTION = 2.0**-18
"""Weights are multiples of this, so that their sums are exact in any order."""


class Connections(Value):
    """Which input cell each synapse of each column listens to."""

    sources: np.ndarray  # (columns, synapses), with -1 beyond the edge of the image


class Wiring(Value):
    """A layer of leaky cells, as every backend simulates it.

    In each step a cell's potential falls by the share STEP / tau, and gains the weights of that
    step's input spikes. Above 1 the cell fires, and goes to `reset`. If there is `inhibition`,
    each column's interneuron fires in that same step, and takes so much from its cells in the next.

    A `neuron` takes the place of that cell. Its threshold is the least single input that fires it,
    and all of its input is multiplied by `gain`.
    """

    connections: Connections
    weights: np.ndarray  # (cells of a column, synapses), in thresholds
    tau: float
    reset: float = 0.0
    inhibition: float = 0.0
    neuron: Neuron | None = None
    gain: float = 1.0
    thresholds: np.ndarray | None = None  # (cells of a column,), by which their input is divided
    delays: np.ndarray | None = None  # whole steps, in the shape of the weights

    def __post_init__(self) -> None:
        vars(self)["weights"] = np.float32(RESOLUTION) * np.rint(
            np.float32(self.weights / RESOLUTION)
        )
        super().__post_init__()

    @property
    def shape(self) -> tuple[int, int]:
        """The columns, and the cells of each."""
        return len(self.connections.sources), len(self.weights)

    @cached_property
    def cell(self) -> Cell:
        """The dynamics of its cells."""
        return cell_of(self.neuron or neurons.leaky(self.tau, self.reset))

    def with_bits(self, bits: int | None) -> "Wiring":
        """This wiring with each cell's weights as integers of so many bits, times a scale.

        If any weight is negative, the sign takes one of the bits. A single bit would leave no size,
        so it then gives what two bits do: -1, 0 or 1 times the scale.
        """
        if bits is None:
            return self
        levels = max(2 ** (bits - int(self.weights.min() < 0)) - 1, 1)
        unit = np.maximum(np.abs(self.weights).max(axis=1, keepdims=True) / levels, RESOLUTION)
        unit = RESOLUTION * np.ceil(unit / RESOLUTION)
        return replace(self, weights=unit * np.rint(self.weights / unit))


class Pairings(NamedTuple):
    """What a rule sees of a mini-batch: cells of some columns, each with its spikes for one image.

    Every pairing starts from the layer's weights. They are in order of image.
    """

    connections: Connections
    weights: np.ndarray  # (cells of a column, synapses)
    delays: np.ndarray | None
    inputs: Spikes
    image: np.ndarray
    column: np.ndarray
    cell: np.ndarray
    h: np.ndarray  # the neighbourhood
    trains: np.ndarray  # booleans as (pairings, steps)


def margin(side: int, columns: int, window: int, stride: int) -> int:
    """The pixels by which the first window overhangs the image, when the columns are centred."""
    return -((side - window - stride * (columns - 1)) // 2)


@lru_cache(maxsize=32)
def windows(shape: tuple[int, ...], grid: tuple[int, ...], window: int, stride: int) -> Connections:
    """A `grid` of square windows on a sheet of (rows, columns, channels), in reading order."""
    rows, columns = (
        stride * np.arange(count)[:, None] + np.arange(window) - margin(side, count, window, stride)
        for side, count in zip(shape, grid, strict=False)
    )
    row, column = rows[:, None, :, None, None], columns[None, :, None, :, None]
    inside = (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
    cells = np.where(inside, (row * shape[1] + column) * shape[2] + np.arange(shape[2]), -1)
    return Connections(cells.reshape(prod(grid), -1))


@lru_cache(maxsize=32)
def by_channel(shape: tuple[int, ...]) -> Connections:
    """A column for each channel of a sheet, which listens to that channel everywhere."""
    return Connections(np.arange(prod(shape)).reshape(-1, shape[2]).T)


@lru_cache(maxsize=32)
def all_to_all(inputs: int) -> Connections:
    """One column, which listens to every input cell."""
    return Connections(np.arange(inputs)[None])
