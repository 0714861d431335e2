"""The divergent model's place cells in closed form."""

import numpy as np

from snn_ww.backends.event.synapses import Synapses, deliver
from snn_ww.support.compiled import helper, kernel

DENSE_PLACES = 36
"""On a finer grid, so few position cells fire at a fixation that it pays to skip the others."""


@kernel(fastmath=True)
def ideal_charges(
    x: np.ndarray,
    synapses: Synapses,
    cells: int,
    position: np.ndarray,
    starts: np.ndarray,
    ramp: np.ndarray,
    lag: float,
) -> np.ndarray:
    """Each image's charges, as (images, position cells, what cells), without listing the spikes.

    The ramp is straight, so a perfect integrator that holds v fires at (1 - v) / slope. Jitter can
    lift v above 1, and the cell then fires at once.
    """
    charges = np.zeros((len(starts) - 1, position.shape[1], cells), np.float32)
    per_slope, end = np.float32(1 / ramp[1]), np.float32(len(ramp) - 1)
    one, zero, wait = np.float32(1), np.float32(0), np.float32(lag)
    buffer = np.empty((256, synapses.width), np.float32)
    sums = np.empty((position.shape[1], synapses.width), np.float32)
    for image in range(len(charges)):
        for first in range(starts[image], starts[image + 1], len(buffer)):
            last = min(first + len(buffer), starts[image + 1])
            leads = buffer[: last - first]
            deliver(x[first:last], synapses, leads)
            for n in range(len(leads)):
                row, top = leads[n], np.int32(0)
                for j in range(len(row)):  # floats from 0 up order as integers, which vectorises
                    row[j] = min(row[j], one)
                    top = max(top, np.float32(row[j]).view(np.int32))
                closes = min((one - np.int32(top).view(np.float32)) * per_slope + wait, end)
                for j in range(len(row)):
                    row[j] = max(closes - (one - row[j]) * per_slope, zero)
            if position.shape[1] <= DENSE_PLACES:
                np.dot(position[first:last].T, leads, sums)
                for place in range(len(sums)):
                    for j in range(cells):
                        charges[image, place, j] += sums[place, j]
            else:
                _add_where_tuned(position[first:last], leads, charges[image])
    return charges


@helper(fastmath=True)
def _add_where_tuned(position: np.ndarray, leads: np.ndarray, charges: np.ndarray) -> None:
    for n in range(len(leads)):
        for place in range(len(charges)):
            tuning = position[n, place]
            if tuning > 0:
                for j in range(charges.shape[1]):
                    charges[place, j] += tuning * leads[n, j]
