"""Plain spikes in a retinotopic network, and their disturbances, the same for both simulators."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from snn_ww.backends import noise
from snn_ww.backends.spiking import SpikingBackend, reported
from snn_ww.network import Layer, Network
from snn_ww.network.activity import QUIET, Activity, Request
from snn_ww.network.base import Cells
from snn_ww.network.columns import RESOLUTION, STEP, Wiring
from snn_ww.network.leaky import EventCells, Leaky, Retina
from snn_ww.network.spikes import Spikes
from snn_ww.network.weights import derived
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.seeds import generator

_with_bits = derived(Wiring.with_bits)


class Variation(NamedTuple):
    """How the cells of a layer differ from each other, and its inhibition from step to step."""

    pace: np.ndarray
    """How fast each cell's time runs, as (columns, cells). It divides all its time constants."""
    strength: np.ndarray
    """Of that shape, a factor on all of a cell's input. That is as if it divided the threshold,
    and the reset with it."""
    alive: np.ndarray
    """Of that shape, whether the cell can fire."""
    lags: np.ndarray
    """The steps until a spike of an interneuron would arrive, as (images, columns, steps). 0 if it
    would be lost."""
    current: np.ndarray | None = None
    """Further input to each cell, in thresholds, as (steps, columns, cells)."""


class Coding(SpikingBackend):
    voltage_unit, phase_steps = "", 0

    def __init__(self, settings: Simulation, seed: int, engine: Any) -> None:
        super().__init__(settings, seed, engine)
        self.steps = self.cycle_steps = round(settings.duration / STEP)
        self.batch_values = max(engine.batch_values * 100 // max(self.steps, 100), 1)

    def sense(
        self, layer: Retina | EventCells, images: np.ndarray, request: Request = QUIET
    ) -> Activity:
        """An image meets the same noise in any batch, since its pixels and its trial seed that."""
        seeds = np.array([crc32(image.tobytes()) for image in images], np.uint64)
        seeds ^= np.array((self.seed ^ self.model_seed) % 2**64, np.uint64)  # 0 in trial 0
        if isinstance(layer, Retina):
            chances, keys = layer.rates(images) * np.float32(STEP), self._keys(seeds, "trains")
            spikes = noise.trains(chances, keys, self.steps, self.settings.coding == "poisson")
        else:
            spikes = layer.spikes(images, self.steps)
        if lesioned := self.treatment(layer.name).lesioned:
            spikes = spikes.take(~np.isin(spikes.cell, lesioned))
        return self._passed_on(layer, Activity(spikes={"cells": spikes}, seeds=seeds), request)

    def integrate(
        self, layer: Leaky, sources: Sequence[Activity], request: Request = QUIET
    ) -> Activity:
        seeds, wiring = sources[0].seeds, self.wiring(layer)
        variation = self.variation(layer, seeds)
        firing = self.engine.integrate(
            layer.name, wiring, heard(sources), len(seeds), self.steps, variation, request.voltage
        )
        if firing.voltage is not None:
            firing = firing._replace(voltage=firing.voltage * _in_unit(layer)[0])
        if silent := self.treatment(layer.name).interneurons:  # no spike of theirs has arrived
            living = ~np.isin(firing.interneurons.cell, silent)
            firing = firing._replace(interneurons=firing.interneurons.take(living))
        return self._passed_on(layer, reported(firing)._replace(seeds=seeds), request)

    def wiring(self, layer: Leaky) -> Wiring:
        """A layer's wiring, with coarse weights if those are asked for."""
        bits = self.damage(layer.name).weight_bits
        return _with_bits(layer.wiring, bits) if bits else layer.wiring

    def variation(self, layer: Leaky, seeds: np.ndarray) -> Variation | None:
        """None if all cells of the layer are alike, and inhibition comes one step late."""
        own, damage = self.treatment(layer.name), self.damage(layer.name)
        s, wiring, shape = own.settings, layer.wiring, layer.wiring.shape
        late = wiring.inhibition and (s.jitter or s.spike_loss or s.inhibition_delay)
        treated = damage.kills or own.interneurons or own.stimuli
        if not (s.mismatch or treated or late) and wiring.thresholds is None:
            return None
        draws = generator(self.model_seed, f"mismatch {layer.name}").standard_normal((2, *shape))
        tau, threshold = np.clip(1 + s.mismatch * draws, 0.25, None)
        alive = damage.is_alive(layer.name, threshold.size).reshape(shape)
        threshold *= 1 if wiring.thresholds is None else wiring.thresholds
        keys, columns = self._keys(seeds, f"lags {layer.name}"), shape[0] * bool(wiring.inhibition)
        least = 1 + round(s.inhibition_delay / STEP)
        lags = noise.lags(keys, columns, self.steps, least, s.jitter / STEP, s.spike_loss)
        lags[:, list(own.interneurons)] = 0
        return Variation(1 / tau, 1 / threshold, alive, lags, self._current(layer))

    def _current(self, layer: Leaky) -> np.ndarray | None:
        """The sum of a layer's stimulations. Like the weights, each is rounded to add exactly."""
        if not (stimuli := self.treatment(layer.name).stimuli):
            return None
        current = np.zeros((self.steps, layer.width(0)))
        for cells, stimulation in stimuli:
            strength = RESOLUTION * round(stimulation.strength / RESOLUTION)
            current[stimulation.steps(self.settings.duration), cells] += strength
        return current.reshape(self.steps, *layer.wiring.shape)

    def readout_steps(self, network: Network) -> int:
        return self.steps

    def threshold(self, layer: Layer) -> float:
        return layer.wiring.cell.threshold * _in_unit(layer)[0] if isinstance(layer, Leaky) else 1.0

    def unit_of(self, layer: Layer) -> str:
        return _in_unit(layer)[1] if isinstance(layer, Leaky) else ""

    def expected_spikes(self, layer: Layer, cells: Cells, steps: int) -> float:
        own, usual = self.treatment(layer.name), min(cells.size / 10, 2 * cells.size**0.35)
        driven = sum(len(chosen) * np.clip(each.strength, 0, 1) for chosen, each in own.stimuli)
        return steps * min(
            max(usual, cells.size / 10 * bool(own.interneurons)) + driven, cells.size
        )

    def _passed_on(self, layer: Layer, activity: Activity, request: Request) -> Activity:
        """The activity as the next layers receive it. A value is a cell's spikes in a step."""
        s = self.treatment(layer.name).settings
        spikes, cells = activity.spikes["cells"], layer.width(0)
        if s.jitter or s.spike_loss:
            keys = self._keys(activity.seeds, f"spikes {layer.name}")
            spikes = noise.disturbed(spikes, keys, self.steps, s.jitter / STEP, s.spike_loss)
            activity = activity._replace(spikes={**activity.spikes, "cells": spikes})
        if not (request.values or request.winners):
            return activity
        counts = noise.counts(spikes, len(activity.seeds), cells)
        return activity._replace(values=np.divide(counts, np.float32(self.steps), out=counts))

    def _keys(self, seeds: np.ndarray, purpose: str) -> np.ndarray:
        return seeds ^ generator(self.model_seed, purpose).integers(2**63, dtype=np.uint64)


def _in_unit(layer: Leaky) -> tuple[float, str]:
    """The factor from a layer's potentials to the unit in which they are recorded, and that."""
    cell = layer.wiring.cell
    unit = cell.program.units[cell.potential]
    return (1e3, "mV") if unit == "V" else (1.0, unit)


def heard(sources: Sequence[Activity]) -> Spikes:
    """The spikes of a layer's sources, in order of image, with their cells numbered in turn."""
    if len(sources) == 1:
        return sources[0].spikes["cells"]
    parts, first = [], 0
    for source in sources:
        parts.append(source.spikes["cells"]._replace(cell=source.spikes["cells"].cell + first))
        first += source.layer.width(0)
    spikes = Spikes(*map(np.concatenate, zip(*parts, strict=True)))
    return spikes.take(spikes.cycle.argsort(kind="stable"))
