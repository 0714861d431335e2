"""The layers whose cells race each other: a what layer, and a Kohonen map."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, field, replace
from functools import cached_property
from math import isqrt, prod
from typing import Any

import numpy as np

from snn_ww.network.activity import QUIET, Activity, Backend, Request, joined
from snn_ww.network.base import Cells, Layer
from snn_ww.network.spikes import BestMatches, closest
from snn_ww.network.weights import Growth, Population
from snn_ww.parameters import bounds
from snn_ww.support.values import Count, Flag, Positive, array, expect


class Competing(Layer):
    """Cells that inhibit each other through one interneuron, and learn by STDP."""

    _: KW_ONLY
    weights: np.ndarray = array("cells", "inputs", least=0)

    delay, competes, has_membranes, has_poisson_form = 0, True, True, True

    @cached_property
    def population(self) -> Population:
        """Its weights on their sheet, as backends take them."""
        raise NotImplementedError

    def populations(self, inputs: int, coding: str) -> list[Cells]:
        cells = self.width(inputs)
        return [Cells("cells", cells, 1, fan_out=1), Cells("inhibition", 1, 1, fan_out=cells)]

    def fan_in(self) -> int:
        return len(self.weights)


class Competition(Competing):
    """A what layer: the cell whose weights have the best cosine with the input wins.

    Parameters
    ----------
    cells : the number of cells.
    threshold : the least cosine at which a cell fires.
    margin : cells within this of the best cosine fire too, and pass on their lead over the
        inhibition. With None only the winner fires, and its value is 1.
    steps : the inputs that it learns from.
    rate : its first and last learning rate.
    weights : as (cells, inputs), once it is trained.
    seen : the inputs that it has learned from so far.
    push_pull : for an input of ON and OFF cells. While the layer answers, each input cell inhibits
        as much as its opposite excites. The best possible cosine is then 0.71.
    """

    cells: bounds.WhatCells = 190
    threshold: bounds.Threshold = 0.6
    margin: bounds.Margin | None = None
    steps: bounds.LearningSteps = 100_000
    rate: bounds.Rates = (0.1, 0.01)
    seen: Count = 0
    push_pull: Flag = field(default=False, kw_only=True)

    needs_unit_length = True

    @property
    def has_poisson_form(self) -> bool:  # type: ignore[override]
        return self.margin is None and not self.push_pull

    @cached_property
    def plastic(self) -> Population:
        """Its cells with their excitatory synapses alone, as they are while they learn."""
        return Population(self.name, self.weights, (1, self.cells), self.threshold)

    @cached_property
    def population(self) -> Population:
        if not self.push_pull:
            return self.plastic
        opposite = np.roll(self.weights, self.weights.shape[-1] // 2, axis=-1)
        return replace(self.plastic, weights=self.weights - opposite)

    def check_sources(self, sources: Sequence[Layer]) -> None:
        fits = not self.push_pull or (len(sources) == 1 and sources[0].on_and_off)
        expect(fits, "one input of ON and OFF cells for push_pull", list(sources))

    def width(self, inputs: int) -> int:
        return self.cells

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths | {"cells": self.cells})

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        x, activity = joined(sources), Activity()
        # If only a GridPool listens, the backend runs the two together, which is much faster.
        if self.margin is None or request != QUIET:
            activity = backend.compete(self.population, x, sources[0].starts, self.margin, request)
        return activity._replace(heard=x, fixations=sources[0].fixations)


class KohonenMap(Competing):
    """A sheet of cells, of which the one nearest to an image's code wins. Its neighbours learn too.

    Parameters
    ----------
    shape : rows and columns. None is a square with a cell for every four training inputs, of
        at most 80 x 80, or 60 x 60 in a `SpikingMap`. "auto" has 5 sqrt(inputs) cells, and is as
        elongated as the inputs are.
    epochs : the passes of `fit` over the inputs.
    rate : its first and last learning rate.
    sigma : the first and last width of the neighbourhood, in cells. None is a third of the longer
        side, down to 0.01. These three may be "auto", for a short schedule that ends ordered.
    stream_length : the inputs over which `partial_fit` anneals.
    growth : the map starts with one cell and adds more, up to `shape`, until its current input is
        spread over about this many.
    weights : as (cells, inputs), row by row, once it is trained.
    seen : the inputs of a stream so far.
    growth_state : in a map that grows, each cell's `wins` in all, its recent wins as `load`, and
        the usual distance of the inputs that it wins as `radius`. Training sets it.
    hexagonal : whether every other row is shifted by half a cell, which gives six neighbours.
    toroidal : whether opposite edges meet.
    """

    shape: bounds.MapShape | bounds.Auto | None = (30, 30)
    epochs: bounds.Epochs | bounds.Auto = 10
    rate: bounds.Rates | bounds.Auto = (1.0, 0.01)
    sigma: bounds.Widths | bounds.Auto | None = None
    stream_length: Positive | None = None
    growth: bounds.MapCells | None = None
    seen: Count = 0
    growth_state: Growth | None = None
    hexagonal: Flag = field(default=False, kw_only=True)
    toroidal: Flag = field(default=False, kw_only=True)

    per_image = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.growth:
            expect(self.sides, "the most rows and columns to grow to", self.shape or "no shape")
            is_plain = not (self.hexagonal or self.toroidal)
            expect(is_plain, "a plain sheet for a map that grows, and has no neighbours", "another")
        if self.sides and self.needs_even_rows:
            expected = "an even number of rows, so that the hexagons of a torus fit together"
            expect(not self.sides[0] % 2, expected, self.sides[0])

    @property
    def sides(self) -> tuple[int, ...]:
        """The `shape`, or nothing if the training inputs decide it."""
        return self.shape if isinstance(self.shape, tuple) else ()

    @property
    def needs_even_rows(self) -> bool:
        return bool(self.hexagonal and self.toroidal)

    @cached_property
    def population(self) -> Population:
        columns = self.sides[1] if self.sides else isqrt(len(self.weights))
        shape, hexagonal = (-(-len(self.weights) // columns), columns), bool(self.hexagonal)
        return Population(self.name, self.weights, shape, None, hexagonal, bool(self.toroidal))

    def width(self, inputs: int) -> int:
        return len(self.weights) or prod(self.sides)

    def code(self, values: np.ndarray) -> np.ndarray:
        """The values of its inputs in the units of its weights."""
        return values

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths)
        cells = len(self.weights)
        room = prod(self.sides) if self.sides else isqrt(cells) ** 2
        expect(self.growth or cells == room, f"a shape that holds {cells} cells", self.shape)
        expect(bool(self.growth) == bool(self.growth_state), "growth with its state", "one of them")

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        """A silent input never reaches the map: it has the winner -1, and infinite distances."""
        x, count = joined(sources), min(request.matches, len(self.weights))
        heard = x.any(axis=1) if sources[0].layer.can_be_silent else np.ones(len(x), bool)
        rows = np.flatnonzero(heard)
        shown = x if len(rows) == len(x) else x[rows]

        def filled(found: np.ndarray, silent: Any) -> np.ndarray:
            if len(rows) == len(x):
                return found
            whole = np.full((len(x), *found.shape[1:]), silent, found.dtype)
            whole[rows] = found
            return whole

        activity = Activity(np.empty((0, len(self.weights)), np.float32), np.empty(0, int))
        if len(rows) and (request.values or request.winners or request.spikes):
            activity = backend.compete(self.population, shown, request=request)
        distances = np.empty((0, len(self.weights)))
        if len(rows) and request.distances:
            distances = backend.distances(self.population, shown)
        found: dict[str, Any] = {
            "spikes": {role: s._replace(cycle=rows[s.cycle]) for role, s in activity.spikes.items()}
        }
        if request.values:
            found["values"] = filled(activity.values, 0)
        if request.winners:
            found["winners"] = filled(activity.winners, -1)
        if request.distances:
            found["distances"] = filled(distances, np.inf)
        if count:
            if len(rows) and not request.distances:
                cells, nearest = backend.nearest(self.population, shown, count)
            else:
                cells, nearest = closest(distances, count)
            found["matches"] = BestMatches(filled(cells, -1), filled(nearest, np.inf))
        if activity.voltage is not None:
            found["voltage"] = filled(activity.voltage, np.nan)
        return Activity(heard=x, **found)
