"""Map cells that look at one picture for long, as leaky cells that tire and inhibit each other."""

import numpy as np
from numba import njit

from snn_ww.polychrony.groups import Raster
from snn_ww.polychrony.network import STEP
from snn_ww.support.checks import require
from snn_ww.support.seeds import Rng

MEMBRANE, INHIBITION, RECOVERY = 0.01, 0.02, 2.0
"""Time constants, in seconds. The threshold is 1, and the reset 0."""

DRIVE, SUPPRESSION = 1.5, 0.6
"""The input of the nearest cell, and what a spike adds to every other cell's inhibition."""

ADAPTATION, NOISE = 0.006, 0.05
"""What a spike takes from its own cell's input, and the spread of a free membrane."""


def compete(
    distances: np.ndarray,
    seconds: float,
    rng: Rng,
    adaptation: float = ADAPTATION,
    noise: float = NOISE,
) -> Raster:
    """The spikes of cells at these distances from a code. Input falls with squared distance."""
    for name, value in {"seconds": seconds, "adaptation": adaptation, "noise": noise}.items():
        require(name, value, 0)
    drive = DRIVE + 1 - distances**2 / max(distances.min() ** 2, 1e-12)
    cells = np.flatnonzero(drive > 1 - 6 * noise)  # the others never reach threshold
    kicks = rng.standard_normal((round(seconds / STEP), len(cells)), np.float32)
    kicks *= noise * np.sqrt(2 * STEP / MEMBRANE)
    winners = _run(drive[cells], kicks, float(adaptation))
    steps = np.flatnonzero(winners >= 0)
    return Raster(steps * STEP, cells[winners[steps]])


@njit(cache=True, nogil=True)
def _run(drive: np.ndarray, kicks: np.ndarray, adaptation: float) -> np.ndarray:
    """The cell that fires in each step, or -1. As in the map, only the furthest over does."""
    v, inhibition, fatigue = np.zeros(len(drive)), np.zeros(len(drive)), np.zeros(len(drive))
    winners = np.empty(len(kicks), np.int64)
    for t in range(len(kicks)):
        winner, highest = -1, 1.0
        for i in range(len(drive)):
            v[i] += (drive[i] - inhibition[i] - fatigue[i] - v[i]) * (STEP / MEMBRANE) + kicks[t, i]
            inhibition[i] *= 1 - STEP / INHIBITION
            fatigue[i] *= 1 - STEP / RECOVERY
            if v[i] > highest:
                winner, highest = i, v[i]
        winners[t] = winner
        if winner >= 0:
            for i in range(len(drive)):
                if i != winner:
                    v[i], inhibition[i] = min(v[i], 1.0), inhibition[i] + SUPPRESSION
            v[winner], fatigue[winner] = 0, fatigue[winner] + adaptation
    return winners
