"""Latency coding and its perturbations, the same for both simulators."""

from copy import copy
from dataclasses import replace
from itertools import accumulate, compress, pairwise
from math import ceil, hypot
from typing import Any, Self

import numpy as np

from snn_ww.backends import wiring
from snn_ww.backends.damage import among_all, banks_of, quantised, race_of
from snn_ww.backends.spiking import SpikingBackend, reported
from snn_ww.backends.treatments import Arrival
from snn_ww.backends.wiring import Banks, Volley, WinnerTakeAll
from snn_ww.network import Layer, Network, layers
from snn_ww.network.activity import QUIET, Activity, Request
from snn_ww.network.base import Cells
from snn_ww.network.spikes import BestMatches, Spikes, closest
from snn_ww.network.weights import PlaceFields, Population
from snn_ww.parameters.simulation import PHASE, Simulation
from snn_ww.support.seeds import per_image


class Coding(SpikingBackend):
    voltage_unit = ""
    filled: tuple[slice, ...] = ()
    """The inputs of each source that fills its phase."""
    length = 0.0
    """Of the whole input, if all sources fill their phase."""

    def __init__(self, settings: Simulation, seed: int, engine: Any) -> None:
        super().__init__(settings, seed, engine)
        self.steps = self.phase_steps = round(PHASE / settings.dt)
        self.batch_values, self.cycle_steps = engine.batch_values, 2 * self.steps

    def wired_for(self, network: Network, layer: Layer) -> Self:
        """This backend as it runs one layer, which knows the sources that fill their phase."""
        if isinstance(layer, layers.GridPool):  # it runs its what layer itself
            layer = network[layer.inputs[0]]
        lengths = [wiring.filled_length(network[name]) for name in layer.inputs]
        if not any(lengths):
            return super().wired_for(network, layer)
        parts = pairwise([0, *accumulate(map(network.width, layer.inputs[:-1])), None])
        wired = copy(self)
        wired.filled = tuple(slice(*part) for part in compress(parts, lengths))
        wired.length = hypot(*lengths) * all(lengths)
        return wired

    def compete(
        self,
        population: Population,
        x: np.ndarray,
        starts: np.ndarray | None = None,
        margin: float | None = None,
        request: Request = QUIET,
    ) -> Activity:
        name, (race, lag) = population.name, self.race(population, margin)
        heard, inhibition = self._hear(name, x, starts), not self.treatment(name).interneurons
        firing = self.engine.fire(race, heard, inhibition, request.voltage)
        firing = among_all(firing, population, self.damage(name))
        spikes, shape = firing.spikes, (len(x), len(population))
        activity = reported(firing, **self._listed(request, input=heard))
        if request.values and margin:
            leads = wiring.to_leads(spikes, self.steps, lag, shape)
            activity = activity._replace(values=leads / np.float32(self.steps))
        elif request.values:
            activity = activity._replace(values=spikes.counts(*shape).astype(np.float32))
        return activity._replace(winners=spikes.first(len(x)))

    def distances(self, population: Population, x: np.ndarray) -> np.ndarray:
        """Without lateral inhibition every cell fires, at a latency that tells its distance."""
        spikes, ramp = self._uninhibited(population, x, 0)
        return wiring.to_distances(spikes, ramp, (len(x), len(population)))

    def nearest(self, population: Population, x: np.ndarray, count: int) -> BestMatches:
        spikes, ramp = self._uninhibited(population, x, count)
        shape, listed = (len(x), count), np.arange(len(x) * count)
        if not np.array_equal(spikes.cycle, listed // count):
            return closest(wiring.to_distances(spikes, ramp, (len(x), len(population))), count)
        places = spikes._replace(cell=(listed % count).astype(spikes.cell.dtype))
        order, distances = closest(wiring.to_distances(places, ramp, shape), count)
        return BestMatches(np.take_along_axis(spikes.cell.reshape(shape), order, 1), distances)

    def _uninhibited(
        self, population: Population, x: np.ndarray, first: int
    ) -> tuple[Spikes, np.ndarray]:
        """At least the `first` spikes of each cycle, or with 0 all; and the ramp."""
        name, (race, _) = population.name, self.race(population)
        noise, heard = self._own_noise(name), self._hear(name, x, None)
        noisy = noise.noisy and race.length  # then any cell's spike may come among the first
        firing = self.engine.fire(race, heard, False, False, 0 if noisy else first)
        spikes = among_all(firing, population, self.damage(name)).spikes
        if noisy:
            levels = wiring.to_values(spikes, self.steps, (len(x), len(population)))
            spikes = wiring.to_spikes(self._disturb(levels, None, noise), self.steps)
        return spikes, race.ramp

    def _learn(
        self,
        population: Population,
        x: np.ndarray,
        order: np.ndarray,
        rate: float,
        sigma: float,
        request: Request,
    ) -> tuple[Population, Activity]:
        race = WinnerTakeAll(population, self.steps, leak=0.0, delay=0)
        firing = self.engine.learn(race, x, order, rate, sigma, request.spikes)
        heard = self._listed(request, input=Volley(x[order])) if request.spikes else {}
        return replace(population, weights=firing.weights), reported(firing, **heard)

    def pool(
        self,
        fields: PlaceFields,
        what: Activity,
        positions: np.ndarray,
        starts: np.ndarray,
        request: Request = QUIET,
    ) -> Activity:
        position = wiring.position_spikes(positions, self.steps)
        if (noise := self._own_noise(self.running)).noisy:
            shape = (len(positions), wiring.POSITION_SIDE**2)
            values = self._disturb(wiring.to_values(position, self.steps, shape), starts, noise)
            position = wiring.to_spikes(values, self.steps)
        listed = request.spikes or request.winners
        firing, pooled = self.engine.where(
            self.banks(fields), what.spikes["cells"], position, starts, listed, request.voltage
        )
        codes = wiring.to_values(pooled, self.steps, (len(starts) - 1, len(fields)))
        activity = reported(firing, position=position)._replace(values=codes)
        return (
            activity._replace(winners=firing.spikes.first(len(positions))) if listed else activity
        )

    def gather(
        self, layer: layers.GridPool, what: Activity, position: np.ndarray, request: Request = QUIET
    ) -> Activity:
        assert what.starts is not None
        population, starts = what.layer.population, what.starts
        race, lag = self.race(population, what.layer.margin)
        x = self._hear(population.name, what.heard, starts)
        position = self._disturb(position, starts, self._own_noise(layer.name))
        spikes = self.engine.gather(race, x, position, starts, lag, layer.length)
        if (damage := self.damage(population.name)).kills:
            alive = damage.alive(population.name, len(population))
            spikes = spikes if len(alive) else spikes.take(alive)
            place, feature = np.divmod(spikes.cell, len(alive))
            spikes = spikes._replace(cell=place * len(population) + alive[feature])
        shape = len(starts) - 1, layer.width(len(population))
        others = self._listed(request, position=Volley(position))
        return self._passed_on(layer, spikes, shape, others)

    def transmit(
        self,
        layer: Layer,
        x: np.ndarray,
        starts: np.ndarray | None = None,
        request: Request = QUIET,
    ) -> Activity:
        heard, bits = self._hear(layer.name, x, starts), self.damage(layer.name).weight_bits
        wired = quantised(layer, bits) if bits and isinstance(layer, layers.Linear) else layer
        rows = len(starts) - 1 if layer.per_image and starts is not None else len(x)
        spikes = self.engine.transmit(wired, heard, starts, self.steps)
        shape = rows, layer.width(x.shape[1])
        return self._passed_on(layer, spikes, shape, self._listed(request, input=heard))

    def race(
        self, population: Population, margin: float | None = None
    ) -> tuple[WinnerTakeAll, float]:
        """The race among a population's living cells, and the steps by which its inhibition lags.

        With a `margin`, that lag grows by the time in which the ramp rises by so much.
        """
        own, damage = self.treatment(population.name), self.damage(population.name)
        s = own.settings
        lag: float = self.steps if own.interneurons else round(s.inhibition_delay / s.dt)
        if margin:
            lag = min(self.steps * margin / (1 - (population.threshold or 0)) + lag, self.steps)
        length = 0.0 if population.cosine else self.length
        return race_of(population, damage, self.steps, s.leak * s.dt, ceil(lag), length), lag

    def banks(self, fields: PlaceFields) -> Banks:
        return banks_of(fields, self.damage(self.running), self.steps)

    def readout_steps(self, network: Network) -> int:
        timings = (network.timing(layer.name) for layer in network)
        return self.cycle_steps * max(each.cycle + each.per_image for each in timings)

    def threshold(self, layer: Layer) -> float:
        return float(isinstance(layer, layers.Competition))

    def expected_spikes(self, layer: Layer, cells: Cells, steps: int) -> float:
        race = self.treatment(layer.name if layer.competes else (*layer.inputs, "")[0])
        if layer.competes and race.interneurons:
            return cells.size
        many = race.settings.inhibition_delay or race.interneurons or getattr(layer, "margin", None)
        if layer.competes:
            return max(cells.size / 4, 1) if many else 1
        if isinstance(layer, layers.PlaceCells) and cells.per_fixation:
            return cells.size / 4 if many else 5
        return cells.size

    def _listed(self, request: Request, **heard: Volley) -> dict[str, Spikes]:
        """The spikes that carry the values of each role, if spikes are wanted."""
        wanted = heard if request.spikes else {}
        return {role: wiring.to_spikes(each.levels, self.steps) for role, each in wanted.items()}

    def _passed_on(
        self, layer: Layer, spikes: Spikes, shape: tuple[int, int], others: dict[str, Spikes]
    ) -> Activity:
        """The activity of a layer whose living cells each fire their value."""
        if (damage := self.damage(layer.name)).kills:
            spikes = spikes.take(damage.is_alive(layer.name, shape[1])[spikes.cell])
        values = wiring.to_values(spikes, self.steps, shape)
        if length := wiring.filled_length(layer):
            values *= wiring.restoring(values, length)
            if damage.kills:  # the dead have no say in the gain
                spikes = wiring.to_spikes(values / wiring.soft_peaks(values), self.steps)
        return Activity(values, spikes={"cells": spikes} | others)

    def _own_noise(self, layer: str) -> Arrival:
        """That of the spikes which stay within a layer, such as those of its position cells."""
        own = self.treatment(layer).settings
        return Arrival(own.jitter, own.spike_loss)

    def _hear(self, layer: str, x: np.ndarray, starts: np.ndarray | None) -> Volley:
        """A layer's input `x` after it has travelled as spikes."""
        noise = self.treatment(layer).arrival
        sent = Volley(noise.surviving(x), self.filled)
        return sent.arriving_at(self._disturb(sent.levels, starts, noise)) if noise.noisy else sent

    def _disturb(self, x: np.ndarray, starts: np.ndarray | None, noise: Arrival) -> np.ndarray:
        """Jitter and drop the spikes that `x` stands for. One that misses its phase is lost."""
        if not noise.noisy:
            return x
        disturbed = np.zeros_like(x)
        for rows, rng in per_image(self.seed, "spikes", x, starts):
            fires = x[rows] > wiring.GUARD
            values = x[rows][fires]
            jitter, loss = (a[fires.nonzero()[1]] if np.ndim(a) else a for a in noise[:2])
            values = values + rng.normal(0, jitter / PHASE, len(values))
            arrives = rng.random(len(values)) >= loss
            disturbed[rows][fires] = np.clip(values, 0, 1) * arrives
        return disturbed
