"""The wiring for learned weights, with any dead or lesioned cells and coarse synapses."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from snn_ww.backends.wiring import Banks, WinnerTakeAll, wire_banks
from snn_ww.network.layers import Linear
from snn_ww.network.spikes import Firing
from snn_ww.network.weights import PlaceFields, Population, derived
from snn_ww.support.seeds import generator


def quantise(weights: np.ndarray, bits: int | None, low: Any, high: Any) -> np.ndarray:
    """Round to 2^bits even levels from `low` to `high`."""
    if bits is None:
        return weights
    level = np.maximum(high - low, 1e-300) / (2**bits - 1)
    return low + level * np.round((weights - low) / level)


class Damage(NamedTuple):
    """The perturbations that change the wiring."""

    weight_bits: int | None
    dead_cells: float
    seed: int
    lesioned: tuple[int, ...] = ()

    @property
    def kills(self) -> bool:
        return bool(self.dead_cells or self.lesioned)

    def alive(self, layer: str, cells: int) -> np.ndarray:
        return np.flatnonzero(self.is_alive(layer, cells))

    def is_alive(self, layer: str, cells: int) -> np.ndarray:
        """For each cell, whether it is neither dead nor lesioned."""
        alive = np.ones(cells, bool)
        if dead := int(self.dead_cells * cells):
            alive[generator(self.seed, f"dead {layer}").permutation(cells)[:dead]] = False
        alive[list(self.lesioned)] = False
        return alive


def survivors(population: Population, damage: Damage) -> Population:
    """The living cells. No simulator runs an empty population, so a dead cell may stand in."""
    if not (damage.kills or damage.weight_bits):
        return population
    alive = damage.alive(population.name, len(population))
    weights = quantise(population.weights, damage.weight_bits, 0, population.weights.max())
    weights = weights[alive] if len(alive) else weights[:1]
    return replace(population, weights=weights, shape=(1, len(weights)))


def among_all(firing: Firing, population: Population, damage: Damage) -> Firing:
    """The firing of the `survivors`, numbered as in the whole population."""
    if not damage.kills:
        return firing
    alive = damage.alive(population.name, len(population))
    spikes, interneurons, voltage, _ = firing
    if not len(alive):
        spikes, interneurons = spikes.take(alive), interneurons.take(alive)
    if voltage is not None:
        living, voltage = voltage, np.full((*voltage.shape[:2], len(population)), np.nan)
        voltage[..., alive] = living[..., : len(alive)]
    return Firing(spikes._replace(cell=alive[spikes.cell]), interneurons, voltage, firing.weights)


@derived
def race_of(population: Population, damage: Damage, *circuit: Any) -> WinnerTakeAll:
    return WinnerTakeAll(survivors(population, damage), *circuit)


@derived
def banks_of(fields: PlaceFields, damage: Damage, steps: int) -> Banks:
    banks = wire_banks(fields, steps)
    if not (damage.kills or damage.weight_bits):
        return banks
    lowest = banks.weights.min(axis=1, keepdims=True)
    weights = quantise(banks.weights, damage.weight_bits, lowest, 0)
    alive = damage.is_alive("where", len(fields))
    return replace(banks, weights=np.where(alive[:, None], weights, -1e9))


@derived
def quantised(layer: Linear, bits: int) -> Linear:
    top = np.abs(layer.weights).max(axis=1, keepdims=True)
    return replace(layer, weights=quantise(layer.weights, bits, -top, top))
