"""When the cells of a population reach threshold under the ramp."""

import numpy as np
from numba import njit

from snn_ww.backends.wiring import GUARD
from snn_ww.network.weights import TIE

POTENTIALS = 75_000
"""Of one matrix product, so that they stay in the cache. A large population gets 128 rows."""

SLACK = 4e-6
"""Float32 potentials this close, relative to the squared lengths, are settled in float64."""


@njit(cache=True, nogil=True, error_model="numpy")
def leader(potentials: np.ndarray, row: int, slack: float) -> tuple[int, np.float32]:
    """The highest float32 potential of a row, or -1 if a rival is within `slack`; and that bar."""
    # Flipping the lower bits of negative floats orders them as integers, whose maximum vectorises.
    top, at = np.int32(-(2**31)), np.uint64(row)
    for j in range(potentials.shape[1]):
        bits = np.float32(potentials[at, j]).view(np.int32)
        top = max(top, np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF)))
    bar = np.int32(top ^ ((top >> 31) & 0x7FFFFFFF)).view(np.float32) - np.float32(slack)
    rivals, index = np.int32(0), np.int32(0)
    for j in range(potentials.shape[1]):
        close = potentials[at, j] >= bar
        rivals = np.int32(rivals + close)
        index = np.int32(index + (np.int32(j) if close else np.int32(0)))
    return (int(index) if rivals == 1 else -1), bar


@njit(cache=True, nogil=True, error_model="numpy")
def latency(deficit: float, ramp: np.ndarray) -> float:
    """The time at which the ramp makes up `deficit`, or -1 if it never does."""
    step = np.uint64(0)
    for boundary in range(1, len(ramp) - 1):
        step += np.uint64(ramp[boundary] - deficit <= GUARD)
    low, high = ramp[step], ramp[step + np.uint64(1)]
    return step + max(deficit - low, 0.0) / (high - low) if high - deficit > GUARD else -1.0


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _exact(drive: np.ndarray, bias: np.ndarray, cell: int, x: np.ndarray, row: int) -> float:
    product, j, n = 0.0, np.uint64(cell), np.uint64(row)
    for i in range(x.shape[1]):
        product += drive[j, i] * x[n, i]
    return product + bias[j]


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def first_spikes(
    x: np.ndarray,
    drive32: np.ndarray,
    drive: np.ndarray,
    bias: np.ndarray,
    energy: float,
    threshold: float,
    ramp: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """With perfect integrators and instant inhibition: each cycle's one spike, as (cell, time)."""
    cells, times = np.empty(len(x), np.int64), np.empty(len(x))
    bias32, longest = np.full(drive32.shape[1], -1e30, np.float32), 1 - 2 * bias.min()
    bias32[: len(bias)] = bias
    rows = min(max(POTENTIALS // len(bias32), 128), max(len(x), 1))
    potentials = np.empty((rows, len(bias32)), np.float32)
    squares, bars = np.zeros(rows), np.empty(rows, np.float32)
    for start in range(0, len(x), rows):
        # One short loop for each job lets the processor overlap many rows.
        block, winners, bests = x[start : start + rows], cells[start:], times[start:]
        if len(block) == 1:  # a matrix product would first copy all weights
            np.dot(block[0], drive32, potentials[0])
        else:
            np.dot(block, drive32, potentials[: len(block)])
        for row in range(len(block) if energy else 0):
            square = 0.0
            for i in range(x.shape[1]):
                square += np.float64(block[row, i]) ** 2
            squares[row] = square
            for j in range(len(bias32)):
                potentials[row, j] += bias32[j]
        for row in range(len(block)):
            winners[row], bars[row] = leader(potentials, row, SLACK * (squares[row] + longest))
            if winners[row] >= len(bias):  # the padding leads if all cosines are negative
                winners[row] = -1
        for row in range(len(block)):
            bests[row] = _exact(drive, bias, max(winners[row], 0), block, row)
        for row in range(len(block)):
            if winners[row] < 0:
                bests[row] = -np.inf
                for j in np.flatnonzero(potentials[row, : len(bias)] >= bars[row]):
                    exact = _exact(drive, bias, j, block, row)
                    if exact - TIE * j > bests[row] - TIE * winners[row]:
                        winners[row], bests[row] = j, exact
        for row in range(len(block)):
            bests[row] = latency(threshold + squares[row] / 2 - bests[row], ramp)
    return cells, times


@njit(cache=True, nogil=True)
def all_spikes(
    charge: np.ndarray, deficit: np.ndarray, ramp: np.ndarray, leak: float, delay: int
) -> np.ndarray:
    """Every cell's spike time, or -1, with leak and with inhibition that lags by `delay` steps.

    `charge` is the integrated input, which leaks; `deficit` is what it lacks to threshold at rest.
    """
    times = np.full(charge.shape, -1.0)
    for cycle in range(len(charge)):
        last, kept = len(ramp) - 2, 1.0
        for step in range(len(ramp) - 1):
            winner, best = -1, -np.inf
            for j in range(charge.shape[1]):
                after = charge[cycle, j] * kept * (1 - leak) + ramp[step + 1] - deficit[cycle, j]
                if after > GUARD and times[cycle, j] < 0 and (delay or after - TIE * j > best):
                    before = charge[cycle, j] * kept + ramp[step] - deficit[cycle, j]
                    if winner >= 0 and not delay:
                        times[cycle, winner] = -1.0
                    times[cycle, j] = step + (before / (before - after) if before < 0 else 0.0)
                    winner, best = j, after - TIE * j
            if winner >= 0:
                last = min(last, step + delay)
            if step >= last:
                break
            kept *= 1 - leak
    return times
