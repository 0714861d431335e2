"""The layers of a retinotopic network: leaky cells that see the whole image, in plain spikes."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, field
from functools import cached_property
from math import prod
from typing import Annotated, Any

import numpy as np
import scipy
from pydantic import Field

from snn_ww.equations.cell import cell_of
from snn_ww.equations.models import Neuron, Rule
from snn_ww.network import views
from snn_ww.network.activity import Activity, Backend, Request
from snn_ww.network.base import Cells, Layer
from snn_ww.network.columns import STEP, Connections, Wiring, all_to_all, by_channel, windows
from snn_ww.network.layers import KohonenMap
from snn_ww.network.receptors import Clocked, EventCells, Receptors, Retina
from snn_ww.network.spikes import BestMatches, closest
from snn_ww.network.weights import Population
from snn_ww.parameters import bounds
from snn_ww.parameters.bounds import Strength
from snn_ww.support.seeds import generator
from snn_ww.support.values import Count, Flag, Positive, array, expect

__all__ = ["Columns", "EventCells", "Places", "Retina", "SlowCells", "SpikingMap"]

PASSES = 5
"""Times that `fit` shows a small set to a what layer, and by default to the slow layer."""

TimeConstant = Annotated[float, Field(ge=0.005, le=1)]
Extent = Annotated[float, Field(gt=0, le=1)]
Delay = Annotated[float, Field(ge=0, le=0.03)]


class Leaky(Clocked):
    """Leaky cells that rest at 0 and fire above 1. Every backend simulates their `wiring`.

    Parameters
    ----------
    neuron : a `Neuron` in place of the leaky cell. The layer's `tau` and `reset` then only describe
        the cell against which its input is calibrated.
    rule : a `Rule` in place of the layer's own.
    delay_range : the shortest and longest delay of its input synapses, in seconds. Each synapse
        keeps a whole number of milliseconds, drawn evenly from that range.
    input_gain : the factor on the input of a `neuron`, which training calibrates.
    thresholds : of each cell of a column, relative to the neuron's, which homeostasis sets.
    """

    _: KW_ONLY
    neuron: Neuron | None = None
    rule: Rule | None = None
    delay_range: tuple[Delay, Delay] = (0.0, 0.0)
    input_gain: Annotated[float, Field(gt=0)] | None = None
    thresholds: np.ndarray | None = array("column", least=1e-3, default=None)

    has_membranes = True

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            low, high = 1e3 * np.array(self.delay_range)
            is_whole = np.allclose([low, high], np.rint([low, high])) and low <= high
            expect(is_whole, "delays in whole milliseconds, the shortest first", self.delay_range)
            if self.neuron:
                cell_of(self.neuron)
            if self.rule:
                self.rule.check_strings()
        except ValueError as error:
            raise ValueError(f"layer {self.name!r}: {error}") from None

    @property
    def column_cells(self) -> int:
        """The cells that have weights of their own."""
        return self.width(0)

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths | {"column": self.column_cells})

    def _wired(self, connections: Connections, weights: np.ndarray, *constants: Any) -> Wiring:
        low, high = (round(seconds / STEP) for seconds in self.delay_range)
        own: dict[str, Any] = {"neuron": self.neuron, "thresholds": self.thresholds}
        if high:
            rng = generator(0, f"delays {self.name}")
            own["delays"] = rng.integers(low, high + 1, weights.shape, np.int8)
        if self.neuron and self.input_gain:
            own["gain"] = self.input_gain
        return Wiring(connections, weights, *constants, **own)

    @cached_property
    def wiring(self) -> Wiring:
        """Its synapses and constants."""
        raise NotImplementedError

    def populations(self, inputs: int, coding: str) -> list[Cells]:
        columns, cells = self.wiring.shape
        if not self.wiring.inhibition:
            return [Cells("cells", columns * cells)]
        return [Cells("cells", columns * cells, 0, 1), Cells("inhibition", columns, 0, cells)]

    def fan_in(self) -> Any:
        return len(self.wiring.weights)

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        return backend.integrate(self, sources, request)


class Columns(Leaky):
    """A what layer: columns of cells that share their weights, each column with an interneuron.

    A cell's number is its column's, in reading order, times `cells`, plus its feature's.

    Parameters
    ----------
    inputs : a `Retina`, `EventCells`, or other `Columns`.
    cells : in each column.
    window : the side of a column's receptive field.
    stride : the distance from one column to the next.
    gain : the length of each cell's weights, in thresholds.
    inhibition : what the interneuron takes from its column, one step after any cell has fired.
    tau : the membranes' time constant, in seconds.
    steps : the images that it learns from, before it rests.
    weights : as (cells, window x window x channels), each of unit length, once it is trained.
    seen : the images that it has learned from so far.
    """

    cells: bounds.WhatCells = 96
    window: bounds.WindowSide = 7
    stride: bounds.Stride = 2
    gain: bounds.Gain = 0.24
    inhibition: bounds.Inhibition = 0.6
    tau: TimeConstant = 0.02
    steps: Positive = 3000
    weights: np.ndarray = array("cells", "synapses", least=0, kw_only=True)
    seen: Count = 0

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (*(max(side // self.stride, 1) for side in self.input_shape[:2]), self.cells)

    @property
    def column_cells(self) -> int:
        return self.cells

    @property
    def connections(self) -> Connections:
        return windows(tuple(self.input_shape), self.output_shape[:2], self.window, self.stride)

    @property
    def population(self) -> Population:
        """One column's weights."""
        return Population(self.name, self.weights, (1, self.cells), 0.0)

    @cached_property
    def wiring(self) -> Wiring:
        return self._wired(
            self.connections, self.gain * self.weights, self.tau, 0.0, self.inhibition
        )

    def fan_in(self) -> np.ndarray:
        sources = self.connections.sources
        return self.cells * np.bincount(sources[sources >= 0], minlength=prod(self.input_shape))

    def check_sources(self, sources: Sequence[Layer]) -> None:
        fits = len(sources) == 1 and isinstance(sources[0], Receptors | Columns)
        expect(fits, "one input, a Retina or Columns, or EventCells", list(sources))

    def check(self, lengths: dict[str, int]) -> None:
        synapses = self.window**2 * self.input_shape[2]
        super().check(lengths | {"cells": self.cells, "synapses": synapses})


class Places(Leaky):
    """A where layer: for each feature a grid of place cells, with fixed Gaussian weights.

    A cell's number is its feature's times `grid` squared, plus its place's in reading order.

    Parameters
    ----------
    inputs : one layer of `Columns`.
    grid : the place cells along each axis.
    extent : the share of the image that the grid covers.
    tuning : the standard deviation of a place field, in spacings of the grid.
    gain : the weight at the centre of a field, in thresholds.
    reset : the potential after a spike. Far below rest, it makes the first spike the cheapest, so
        that the counts are compressed as by a root.
    tau : the membranes' time constant, in seconds.
    steps, seen : with a `rule` or a `neuron`, the images that it learns from, and those so far.
    learned_weights : the fields that a `rule` has made, as (places, columns).
    """

    grid: bounds.Grid = 4
    extent: Extent = 0.8
    tuning: Strength = 0.55
    gain: Strength = 3.0
    reset: Annotated[float, Field(ge=-100, lt=1)] = -8.0
    tau: TimeConstant = 0.1
    steps: Positive = 1000
    learned_weights: np.ndarray | None = array(
        "column", "columns", least=0, default=None, kw_only=True
    )
    seen: Count = 0

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (self.input_shape[2] * self.grid**2,)

    @property
    def column_cells(self) -> int:
        return self.grid**2

    def spacing(self, axis: int) -> int:
        """The whole number of columns from one place field to the next, along an axis."""
        return max(round(self.extent * self.input_shape[axis] / self.grid), 1)

    def profile(self, axis: int) -> np.ndarray:
        """The fields along one axis, as (grid, columns). They end at three standard deviations."""
        side, spacing = self.input_shape[axis], self.spacing(axis)
        centres = (side - 1) / 2 + spacing * (np.arange(self.grid) - (self.grid - 1) / 2)
        away = (np.arange(side) - centres[:, None]) / (spacing * self.tuning)
        return np.where(np.abs(away) <= 3, np.exp(-0.5 * away**2), 0)

    @property
    def fields(self) -> np.ndarray:
        """The weights of a feature's place cells before the gain, as (places, columns)."""
        learned = self.learned_weights
        return np.kron(self.profile(0), self.profile(1)) if learned is None else learned

    @property
    def connections(self) -> Connections:
        return by_channel(tuple(self.input_shape))

    @cached_property
    def wiring(self) -> Wiring:
        return self._wired(self.connections, self.gain * self.fields, self.tau, self.reset)

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths | {"columns": prod(self.input_shape[:2])})

    def fan_in(self) -> np.ndarray:
        return np.count_nonzero(self.wiring.weights, axis=0).repeat(self.input_shape[2])

    def check_sources(self, sources: Sequence[Layer]) -> None:
        fits = len(sources) == 1 and isinstance(sources[0], Columns)
        expect(fits, "one input, a layer of Columns", list(sources))


class SlowCells(Leaky):
    """ON cells and then their mirror images, which learn what stays the same when the eye moves.

    Parameters
    ----------
    features : the number of ON cells.
    eye_movement : about the spread of the turn (radians), shear and stretch between two views.
    drift, flicker : the spreads of the shift, in pixels, and of the logarithm of a change in gamma.
    rate : the mean rate at which homeostasis holds the cells, in hertz.
    steps : the pairs of views that it learns from, before it rests.
    tau : the membranes' time constant, in seconds.
    weights, gain : once it is trained, an ON cell's synapses are their product, in thresholds.
    mean, change : each input's mean count, and the mean square of its change between two views.
    lateral : the synapses among the features, which follow the products of their counts.
    eligibility : each synapse's trace of its recent changes.
    seen : the pairs of views so far.
    zoom, mirror, recolour : further changes between views, as in `layers.SlowFeatures`.
    passes : the most times that `fit` shows it each input of a small set.
    """

    features: bounds.Features = 64
    eye_movement: bounds.EyeMovement = 0.1
    drift: bounds.Drift = views.DRIFT
    flicker: bounds.Flicker = views.FLICKER
    rate: Annotated[float, Field(ge=1, le=200)] = 47.0
    steps: Positive = 90_000
    tau: TimeConstant = 0.1
    gain: Annotated[float, Field(gt=0)] = 1.0
    weights: np.ndarray = array("features", "inputs", kw_only=True)
    mean: np.ndarray = array("inputs", kw_only=True)
    change: np.ndarray = array("inputs", least=0, kw_only=True)
    lateral: np.ndarray = array("features", "features", kw_only=True)
    eligibility: np.ndarray | None = array("features", "inputs", default=None, kw_only=True)
    seen: Count = 0
    zoom: bounds.Zoom = field(default=0.0, kw_only=True)
    mirror: Flag = field(default=False, kw_only=True)
    recolour: bounds.Recolour = field(default=0.0, kw_only=True)
    passes: bounds.Passes = field(default=PASSES, kw_only=True)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (2 * self.features,)

    @cached_property
    def wiring(self) -> Wiring:
        weights = self.gain * np.vstack([self.weights, -self.weights])
        return self._wired(all_to_all(prod(self.input_shape)), weights, self.tau)

    def check_sources(self, sources: Sequence[Layer]) -> None:
        maps = [source for source in sources if isinstance(source, SpikingMap)]
        expect(not maps, "inputs that come before the map", maps)

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths | {"features": self.features})


class SpikingMap(Leaky, KohonenMap):
    """A Kohonen map of leaky cells with one interneuron. The cells that fire most are nearest.

    Each cell is excited by the slow cells that it has learned, and inhibited by their mirror
    images. The other parameters are those of a `KohonenMap`; this one cannot grow.

    Parameters
    ----------
    inputs : one layer of `SlowCells`.
    gain : the length of each cell's weights in thresholds, times the root of the features.
    inhibition : what the interneuron takes from every cell, one step after any has fired.
    reset : the potential after a spike. Above rest, it lets the best cell keep some of its lead.
    tau : the membranes' time constant, in seconds.
    """

    gain: Strength = 1.4
    inhibition: bounds.Inhibition = 0.42
    reset: Annotated[float, Field(ge=-100, lt=1)] = 0.5
    tau: TimeConstant = 0.1
    epochs: bounds.Epochs = KohonenMap.epochs  # type: ignore[assignment]
    rate: bounds.Rates = KohonenMap.rate  # type: ignore[assignment]
    sigma: bounds.Widths | None = None

    reads_values = True

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (len(self.weights),)

    @cached_property
    def wiring(self) -> Wiring:
        signed = opposed(self.weights) * np.float32(self.gain / (self.weights.shape[1] / 2) ** 0.5)
        connections, constants = all_to_all(self.weights.shape[1]), (self.reset, self.inhibition)
        return self._wired(connections, np.hstack([signed, -signed]), self.tau, *constants)

    def check_sources(self, sources: Sequence[Layer]) -> None:
        fits = len(sources) == 1 and isinstance(sources[0], SlowCells)
        expect(fits, "one input, a layer of SlowCells", list(sources))
        expect(not self.growth, "no growth in a map of leaky cells", self.growth)

    def code(self, values: np.ndarray) -> np.ndarray:
        return on_and_off(opposed(values))

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        """Distances are those from the slow cells' counts to the weights, outside the network."""
        x, activity = self.code(sources[0].values), Activity()
        if request.winners or request.matches or request.spikes or request.values:
            activity = backend.integrate(self, sources, request._replace(values=True))
            matches = self.best_matches(activity.values, x, max(request.matches, 1))
            activity = activity._replace(winners=matches.cells[:, 0], matches=matches)
        if request.distances:
            distances = np.where(
                x.any(axis=1, keepdims=True), scipy.spatial.distance.cdist(x, self.weights), np.inf
            )
            activity = activity._replace(distances=distances)
        return activity._replace(heard=x)

    def best_matches(self, counts: np.ndarray, x: np.ndarray, count: int) -> BestMatches:
        """The cells that fired most. The first is as far as its weights are from the code `x`,
        and each other is further by the share of the first one's spikes that it lacks."""
        cells, fewer = most_spikes(counts, count)
        first = np.linalg.norm(x - self.weights[cells[:, 0]], axis=1, keepdims=True)
        return BestMatches(cells, first + fewer)


def most_spikes(counts: np.ndarray, count: int) -> BestMatches:
    """The cells with most spikes, and the share of the first one's that each lacks.

    Of equals the lowest index comes first, however many are asked for.
    """
    cells = closest(-counts, count).cells
    least = -np.take_along_axis(counts, cells, axis=1)
    fired = least[:, :1] < 0
    lacking = 1 - least / np.where(fired, least[:, :1], -1)
    return BestMatches(np.where(fired, cells, -1), np.where(fired, lacking, np.inf))


def opposed(values: np.ndarray) -> np.ndarray:
    """The ON half of each row less its OFF half."""
    return np.subtract(*np.hsplit(values, 2))


def on_and_off(signed: np.ndarray) -> np.ndarray:
    """Each row at unit length, as its positive and then its negative part."""
    unit = signed / np.maximum(np.linalg.norm(signed, axis=1, keepdims=True), 1e-30)
    return np.maximum(np.hstack([unit, -unit]), 0)
