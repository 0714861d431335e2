"""The latency circuit's wiring for learned weights, with any dead cells and coarse synapses."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from snn_ww.backends.wiring import Banks, WinnerTakeAll, wire_banks
from snn_ww.network.layers import Linear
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

    def alive(self, layer: str, cells: int) -> np.ndarray:
        if not (dead := int(self.dead_cells * cells)):
            return np.arange(cells)
        return np.sort(generator(self.seed, f"dead {layer}").permutation(cells)[dead:])


@derived
def race_of(population: Population, damage: Damage, *circuit: Any) -> WinnerTakeAll:
    if damage.dead_cells or damage.weight_bits:
        alive = damage.alive(population.name, len(population))
        weights = quantise(population.weights, damage.weight_bits, 0, population.weights.max())
        population = replace(population, weights=weights[alive], shape=(1, len(alive)))
    return WinnerTakeAll(population, *circuit)


@derived
def banks_of(fields: PlaceFields, damage: Damage, steps: int) -> Banks:
    banks = wire_banks(fields, steps)
    if not (damage.dead_cells or damage.weight_bits):
        return banks
    lowest = banks.weights.min(axis=1, keepdims=True)
    weights = quantise(banks.weights, damage.weight_bits, lowest, 0)
    alive = np.isin(np.arange(len(fields)), damage.alive("where", len(fields)))
    return replace(banks, weights=np.where(alive[:, None], weights, -1e9))


@derived
def quantised(layer: Linear, bits: int) -> Linear:
    top = np.abs(layer.weights).max(axis=1, keepdims=True)
    return replace(layer, weights=quantise(layer.weights, bits, -top, top))
