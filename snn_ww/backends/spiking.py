"""What the two spike codings share."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from snn_ww.backends.damage import Damage, survivors
from snn_ww.backends.treatments import Treatment
from snn_ww.network import Layer, Network
from snn_ww.network.activity import QUIET, Activity, Request
from snn_ww.network.base import Cells
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.network.weights import Population
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.seeds import trial_seed


class SpikingBackend:
    """Turns values into spikes, has an engine simulate them, and reads results from spikes."""

    batch_values: int
    cycle_steps: int
    """Steps from one fixation to the next."""
    phase_steps: int
    """Steps by which each phase of a layer's work follows the last. 0 if all work at once."""
    voltage_unit: str
    running = ""
    """The name of the layer that it is wired for, if that has a treatment."""

    def __init__(self, settings: Simulation, seed: int, engine: Any) -> None:
        assert settings.treatments or not settings.interventions, "use an estimator's start_run"
        self.settings, self.engine = settings, engine
        self._untreated = Treatment.none(settings)
        self.threads: int = engine.threads
        # What stands for the hardware follows the model's seed. The noise follows the trial's.
        self.model_seed, self.seed = seed, trial_seed(seed, settings.trial)

    def in_trials(self, trials: np.ndarray) -> Self:
        """This backend for one batch, whose images each have a trial of their own."""
        own = copy(self)
        own.seed = trial_seed(self.model_seed, trials)
        return own

    def wired_for(self, network: Network, layer: Layer) -> Self:
        """This backend as it runs one layer. A coding may wire that by the kinds of its sources."""
        if layer.name not in self.settings.treatments:
            return self
        wired = copy(self)
        wired.running = layer.name
        return wired

    def treatment(self, layer: str) -> Treatment:
        """What is done to the layer of this name."""
        return self.settings.treatments.get(layer, self._untreated)

    def damage(self, layer: str) -> Damage:
        """The part of that which changes its wiring."""
        own = self.treatment(layer)
        bits, dead = own.settings.weight_bits, own.settings.dead_cells
        return Damage(bits, dead, self.model_seed, own.lesioned)

    def learn(
        self,
        population: Population,
        x: np.ndarray,
        order: np.ndarray,
        rate: float,
        sigma: float,
        request: Request = QUIET,
    ) -> tuple[Population, Activity]:
        """Lesioned what cells never win, and so keep their weights while the others learn."""
        if population.name not in self.settings.treatments:
            return self._learn(population, x, order, rate, sigma, request)
        if not population.cosine:
            raise ValueError("expected an intact map for learning, got interventions that reach it")
        damage, weights = self.damage(population.name), population.weights.copy()
        if len(alive := damage.alive(population.name, len(population))):
            learned, _ = self._learn(survivors(population, damage), x, order, rate, sigma, request)
            weights[alive] = learned.weights
        return replace(population, weights=weights), Activity()

    def _learn(
        self,
        population: Population,
        x: np.ndarray,
        order: np.ndarray,
        rate: float,
        sigma: float,
        request: Request,
    ) -> tuple[Population, Activity]:
        """`learn`, for an intact population."""
        raise NotImplementedError

    def readout_steps(self, network: Network) -> int:
        """Steps from an image's last fixation to the next image."""
        raise NotImplementedError

    def threshold(self, layer: Layer) -> float:
        """The potential at which a layer's cells fire."""
        raise NotImplementedError

    def unit_of(self, layer: Layer) -> str:
        """The unit of a layer's potentials."""
        return self.voltage_unit

    def expected_spikes(self, layer: Layer, cells: Cells, steps: int) -> float:
        """Roughly a population's spikes in a cycle of so many steps, to size a recording."""
        raise NotImplementedError


def reported(firing: Firing, **others: Spikes) -> Activity:
    """A population's spikes and potentials, and the spikes of other roles."""
    spikes = {"cells": firing.spikes, "inhibition": firing.interneurons} | others
    return Activity(spikes=spikes, voltage=firing.voltage)
