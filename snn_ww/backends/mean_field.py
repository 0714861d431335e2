"""The rate twin of leaky cells: the spikes that each would fire under its mean input.

A cell whose mean input would settle it at V > 1 first fires after tau ln(V / (V - 1)), and then
every tau ln((V - reset) / (V - 1)). An interneuron fires as often as its busiest cell if the cells
fire together, and as often as all of them if they fire apart; the twin takes the root of the sum of
their squared rates, which lies between. It knows nothing of single spikes. Another neuron's count
comes from a table of its answers to steady inputs, in which inhibition subtracts from excitation.
"""

from functools import lru_cache

import numpy as np

from snn_ww.equations.cell import Cell
from snn_ww.network.columns import STEP, Wiring

RIVALS = 32
"""The cells of a column, with the strongest inputs, that may fire in spite of the inhibition."""

DRIVES = np.concatenate([-np.geomspace(1, 1e-3, 10), np.geomspace(1e-4, 100, 600)])
"""The steady inputs of a neuron's table, in thresholds a step."""


def mean_rates(wiring: Wiring, x: np.ndarray, steps: int) -> np.ndarray:
    """Spikes in a step, as (images, cells), over so many steps of the input rates `x`."""
    padded, weights = np.pad(x.astype(float), ((0, 0), (0, 1))), wiring.weights.T.astype(float)
    if wiring.delays is not None:
        weights *= np.maximum(1 - wiring.delays.T / steps, 0)
    drive = np.array([image[wiring.connections.sources] @ weights for image in padded])
    strength = np.ones(drive.shape[2]) / (1 if wiring.thresholds is None else wiring.thresholds)
    if wiring.inhibition:
        best = np.argsort(-drive * strength, axis=2)[..., :RIVALS]
        rivals = np.take_along_axis(drive, best, axis=2)
        low, high = np.zeros((*drive.shape[:2], 1)), np.ones((*drive.shape[:2], 1))
        for _ in range(20):  # more inhibition gives fewer spikes, so there is one fixed point
            guess = (low + high) / 2
            rates = _rates(wiring, strength[best] * (rivals - wiring.inhibition * guess), steps)
            is_low = np.linalg.norm(rates, axis=2, keepdims=True) > guess
            low, high = np.where(is_low, guess, low), np.where(is_low, high, guess)
        drive -= wiring.inhibition * low
    return _rates(wiring, strength * drive, steps).reshape(len(x), -1)


def _rates(wiring: Wiring, drive: np.ndarray, steps: int) -> np.ndarray:
    if wiring.neuron:
        return np.interp(wiring.gain * drive, DRIVES, _answers(wiring.cell, steps))
    tau, rates = wiring.tau / STEP, np.zeros(drive.shape)
    settled = tau * drive[fires := tau * drive > 1]
    first = tau * np.log(settled / (settled - 1))
    interval = tau * np.log((settled - wiring.reset) / (settled - 1)) + 0.5  # to the next step
    spare = steps - first
    # The first spike is blurred over its own latency, and the later ones over their interval.
    count = np.clip(0.5 + spare / first, 0, 1) + np.maximum(spare / interval - 0.5, 0)
    rates[fires] = np.minimum(count / steps, 1)
    return rates


@lru_cache(maxsize=32)
def _answers(cell: Cell, steps: int) -> np.ndarray:
    """Spikes in a step at each of the DRIVES. Inputs a little apart smooth the whole counts."""
    drives = DRIVES * np.geomspace(0.85, 1 / 0.85, 9)[:, None]
    return cell.counts(np.maximum(drives, 0), np.maximum(-drives, 0), steps).mean(axis=0) / steps
