"""Spike trains and their disturbances, as functions of an image's key, a cell and a step.

No number comes from a stream, so none depends on the order in which a simulator lists its spikes.
"""

import numpy as np

from snn_ww.network.spikes import Spikes
from snn_ww.support.compiled import kernel


@kernel()
def _uniform(key: int, cell: int | np.int64, step: int) -> float:
    """A number between 0 and 1, by the mixing function of SplitMix64 (Steele, Lea and Flood)."""
    z = np.uint64(key) + (np.uint64(cell) << np.uint64(24) | np.uint64(step)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (np.int64((z ^ z >> np.uint64(31)) >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel()
def _shift(key: int, cell: int | np.int64, step: int, jitter: float) -> int:
    """A Gaussian number of steps, by the transform of Box and Muller."""
    radius = np.sqrt(-2 * np.log(_uniform(key, cell, 3 * step + 1)))
    return round(jitter * radius * np.cos(2 * np.pi * _uniform(key, cell, 3 * step + 2)))


@kernel()
def trains(chances: np.ndarray, keys: np.ndarray, steps: int, poisson: bool) -> Spikes:
    """Spikes at each cell's chance in a step: at random, or regularly from a random phase."""
    mean = steps * chances.astype(np.float64).sum()
    out = np.empty((3, int(mean + 10 * np.sqrt(mean)) + np.count_nonzero(chances) + 1), np.int32)
    n = 0
    for image in range(len(chances)):
        for cell in range(chances.shape[1]):
            chance = np.float64(chances[image, cell])
            if chance <= 0:
                continue
            time, draw = -1.0, 0
            while n < out.shape[1]:
                if poisson:  # whole parts of such gaps are geometric
                    time += 1 + np.floor(
                        np.log(_uniform(keys[image], cell, draw)) / np.log1p(-chance)
                    )
                else:
                    time = (_uniform(keys[image], cell, 0) + draw) / chance
                if time >= steps:
                    break
                out[0, n], out[1, n], out[2, n] = image, cell, int(time)
                n, draw = n + 1, draw + 1
    return Spikes(out[0][:n], out[1][:n], out[2][:n])


def disturbed(spikes: Spikes, keys: np.ndarray, steps: int, jitter: float, loss: float) -> Spikes:
    """The spikes that are not lost, each moved by Gaussian jitter of so many steps.

    One that is moved beyond the end is lost, and two of one cell in one step are one.
    """
    codes = np.sort(_moved(spikes, keys, steps, jitter, loss))
    codes = codes[np.diff(codes, prepend=-1) > 0]
    parts = codes >> 44, codes & 2**28 - 1, codes >> 28 & 2**16 - 1
    return Spikes(*(part.astype(np.int32) for part in parts))


@kernel()
def _moved(spikes: Spikes, keys: np.ndarray, steps: int, jitter: float, loss: float) -> np.ndarray:
    """Each spike's image, new step and cell, as the bits of one number."""
    codes, n = np.empty(len(spikes.cell), np.int64), 0
    for i in range(len(codes)):
        image, cell, step = np.int64(spikes.cycle[i]), np.int64(spikes.cell[i]), spikes.time[i]
        moved = max(step + _shift(keys[image], cell, step, jitter), 0)
        codes[n] = image << 44 | moved << 28 | cell
        n += moved < steps and _uniform(keys[image], cell, 3 * step) >= loss
    return codes[:n]


@kernel()
def lags(
    keys: np.ndarray, columns: int, steps: int, least: int, jitter: float, loss: float
) -> np.ndarray:
    """The steps that each possible spike of an interneuron takes, or 0 if it is lost.

    Inhibition cannot come before its cause, so jitter only delays it, by at most three deviations.
    """
    found = np.full((len(keys), columns, steps), least, np.int8)
    if jitter == 0 and loss == 0:
        return found
    table = np.empty(4096, np.int8)  # drawing each lag afresh would take longer than the cells do
    for i in range(len(table)):
        delay = min(abs(_shift(0, 0, i, jitter)), round(3 * jitter))
        table[i] = (least + delay) * ((i + 0.5) / len(table) >= loss)
    for image in range(len(keys)):
        for column in range(columns):
            for step in range(steps):
                found[image, column, step] = table[
                    int(len(table) * _uniform(keys[image], column, step))
                ]
    return found


@kernel()
def counts(spikes: Spikes, images: int, cells: int) -> np.ndarray:
    """Each cell's spikes for each image, as float32."""
    found = np.zeros((images, cells), np.float32)
    for i in range(len(spikes.cell)):
        found[spikes.cycle[i], spikes.cell[i]] += 1
    return found
