"""Latency coding and its perturbations, the same for both simulators."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from snn_ww.backends import wiring
from snn_ww.backends.damage import Damage, banks_of, race_of, slow_of
from snn_ww.backends.spiking import INPUT_LAYER, SpikingBackend
from snn_ww.backends.wiring import Banks, Race
from snn_ww.params import PHASE, Simulation
from snn_ww.spikes import Activity, Response, Spikes
from snn_ww.state import PlaceFields, Population, Projection
from snn_ww.support.seeds import per_image


class Coding(SpikingBackend):
    position_cells = wiring.POSITION_SIDE**2
    voltage_unit = ""

    def __init__(self, settings: Simulation, seed: int, engine: Any) -> None:
        super().__init__(settings, seed, engine)
        self.steps = n = round(PHASE / settings.dt)
        self.batch_values = engine.batch_values
        self.cycle_steps, self.readout_steps = 2 * n, 4 * n
        self.onsets = {"pixels": 0, "what": n, "position": n, "where": 2 * n}
        self.onsets |= {"pool": 2 * n, "map": 3 * n}
        self.thresholds = {"what": 1.0, "where": 0.0, "map": 0.0}
        self.noisy = bool(settings.jitter or settings.spike_loss)
        self.damage = Damage(settings.weight_bits, settings.dead_cells, seed)

    def compete(
        self, population: Population, x: np.ndarray, starts: np.ndarray | None = None
    ) -> Response:
        spikes = self._fire(population, x, starts, inhibition=True)
        return Response(spikes.first(len(x)), spikes)

    def distances(self, population: Population, x: np.ndarray, first: int = 0) -> np.ndarray:
        """Without lateral inhibition every cell fires, at a latency that tells its distance."""
        spikes = self._fire(population, x, None, inhibition=False, first=first)
        ramp = self.race(population)[0].ramp
        height = np.full((len(x), len(population)), ramp[-1])
        height[spikes.cycle, spikes.cell] = np.interp(spikes.time, np.arange(len(ramp)), ramp)
        return np.sqrt(2 * height)

    def learn(
        self, population: Population, x: np.ndarray, order: np.ndarray, rate: float, sigma: float
    ) -> Population:
        race = Race(population, self.steps, leak=0.0, delay=0)
        activity = self.engine.learn(race, x, order, rate, sigma, self.recording)
        self._keep(population.name, activity)
        if self.recording:
            self.spikes[INPUT_LAYER[population.name]] = wiring.to_spikes(x[order], self.steps)
        return replace(population, weights=activity.weights)

    def pool(
        self, fields: PlaceFields, what: Response, positions: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        pooled = self._where(fields, what, positions, starts, self.recording)[1]
        return wiring.to_values(pooled, self.steps, (len(starts) - 1, len(fields)))

    def place_winners(
        self, fields: PlaceFields, what: Response, positions: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        return self._where(fields, what, positions, starts, True)[0].spikes.first(len(positions))

    def gather(
        self,
        what: Population,
        x: np.ndarray,
        position: np.ndarray,
        starts: np.ndarray,
        margin: float,
        length: float,
    ) -> np.ndarray:
        """The inhibition lags by the time that the ramp takes to rise by `margin`."""
        (race, lag), alive = self.lagging(what, margin), self.race(what)[1]
        if self.noisy:
            x, position = self._disturb(x, starts), self._disturb(position, starts)
        activity, places = self.engine.gather(
            race, x, position, starts, lag, length, self.recording, "what" in self.traced
        )
        if len(alive) < len(what):
            place, feature = np.divmod(places.cell, len(alive))
            places = places._replace(cell=place * len(what) + alive[feature])
        if self.recording:
            self._keep("what", _among_all(activity, alive, len(what)))
            self.spikes["pixels"] = wiring.to_spikes(x, self.steps)
            self.spikes["position"] = wiring.to_spikes(position, self.steps)
        return self._values("where", places, (len(starts) - 1, position.shape[1] * len(what)))

    def project(self, slow: Projection, x: np.ndarray) -> np.ndarray:
        spikes = self.engine.project(
            self.slow(slow), self._disturb(x, None) if self.noisy else x, self.steps
        )
        return self._values("slow", spikes, (len(x), 2 * len(slow.weights)))

    def race(self, population: Population, delay: int | None = None) -> tuple[Race, np.ndarray]:
        """The race among a population's living cells, and which cells those are."""
        s = self.settings
        delay = round(s.inhibition_delay / s.dt) if delay is None else delay
        return race_of(population, self.damage, self.steps, s.leak * s.dt, delay)

    def banks(self, fields: PlaceFields) -> Banks:
        return banks_of(fields, self.damage, self.steps)

    def slow(self, slow: Projection) -> Projection:
        return slow_of(slow, self.damage.weight_bits)

    def lagging(self, what: Population, margin: float) -> tuple[Race, float]:
        """A what layer's race with late inhibition, and that lag in steps."""
        race = self.race(what)[0]
        lag = min(self.steps * margin / race.span + race.delay, self.steps)
        return self.race(what, ceil(lag))[0], lag

    def spikes_per_cycle(self, sizes: dict[str, int]) -> dict[str, float]:
        winners = sizes["what"] / 4 if self.settings.inhibition_delay else 1
        expected = {"what": winners, "position": 9, "where": 4 * winners, "map": 1}
        return sizes | expected | {"where_inhibition": winners}

    def _fire(
        self,
        population: Population,
        x: np.ndarray,
        starts: np.ndarray | None,
        inhibition: bool,
        first: int = 0,
    ) -> Spikes:
        race, alive = self.race(population)
        if self.noisy:
            x = self._disturb(x, starts)
        activity = self.engine.fire(race, x, inhibition, population.name in self.traced, first)
        activity = _among_all(activity, alive, len(population))
        self._keep(population.name, activity)
        if self.recording:
            self.spikes[INPUT_LAYER[population.name]] = wiring.to_spikes(x, self.steps)
        return activity.spikes

    def _values(self, layer: str, spikes: Spikes, shape: tuple[int, int]) -> np.ndarray:
        """What the living cells of a layer that fires once an image pass on."""
        if self.settings.dead_cells:
            spikes = spikes.take(np.isin(spikes.cell, self.damage.alive(layer, shape[1])))
        if self.recording:
            self.spikes[layer] = spikes
        return wiring.to_values(spikes, self.steps, shape)

    def _where(
        self,
        fields: PlaceFields,
        what: Response,
        positions: np.ndarray,
        starts: np.ndarray,
        keep_spikes: bool,
    ) -> tuple[Activity, Spikes]:
        position = wiring.position_spikes(positions, self.steps)
        if self.noisy:
            shape = (len(positions), self.position_cells)
            values = self._disturb(wiring.to_values(position, self.steps, shape), starts)
            position = wiring.to_spikes(values, self.steps)
        activity, pooled = self.engine.where(
            self.banks(fields), what.spikes, position, starts, keep_spikes, "where" in self.traced
        )
        self._keep("where", activity)
        if self.recording:
            self.spikes["position"] = position
        return activity, pooled

    def _disturb(self, x: np.ndarray, starts: np.ndarray | None) -> np.ndarray:
        """Jitter and drop the spikes that `x` stands for. One that misses its phase is lost."""
        disturbed = np.zeros_like(x)
        for rows, rng in per_image(self.seed, "spikes", x, starts):
            fires = x[rows] > wiring.GUARD
            values = x[rows][fires]
            values = values + rng.normal(0, self.settings.jitter / PHASE, len(values))
            arrives = rng.random(len(values)) >= self.settings.spike_loss
            disturbed[rows][fires] = np.clip(values, 0, 1) * arrives
        return disturbed


def _among_all(activity: Activity, alive: np.ndarray, cells: int) -> Activity:
    """The activity of the living cells, numbered as in the whole population."""
    if len(alive) == cells:
        return activity
    spikes, voltage = activity.spikes, activity.voltage
    if voltage is not None:
        voltage = np.full((*voltage.shape[:2], cells), np.nan)
        voltage[..., alive] = activity.voltage
    return activity._replace(spikes=spikes._replace(cell=alive[spikes.cell]), voltage=voltage)
