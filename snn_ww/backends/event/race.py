"""When the cells of a population reach threshold under the ramp."""

from typing import Any, NamedTuple

import numpy as np

from snn_ww.backends.event.synapses import Synapses, deliver
from snn_ww.backends.wiring import GUARD, WinnerTakeAll
from snn_ww.network.weights import TIE
from snn_ww.support.compiled import helper, kernel

POTENTIALS = 75_000
"""Of one matrix product, so that they stay in the cache. A large population gets 128 rows."""

TILED_ROWS = 32
"""The rows of a product that needs no copy of the weights: so few stay in the first cache."""

SLACK = 4e-6
"""Float32 potentials this close, relative to the squared lengths, are settled in float64."""


class Ideal(NamedTuple):
    """A `WinnerTakeAll` of perfect integrators, as the compiled loops take it."""

    drive: np.ndarray
    bias: np.ndarray
    energy: float
    threshold: float
    ramp: np.ndarray


@helper(error_model="numpy")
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


@helper(error_model="numpy")
def latency(deficit: float, ramp: np.ndarray) -> float:
    """The time at which the ramp makes up `deficit`, or -1 if it never does."""
    step = np.uint64(0)
    for boundary in range(1, len(ramp) - 1):
        step += np.uint64(ramp[boundary] - deficit <= GUARD)
    low, high = ramp[step], ramp[step + np.uint64(1)]
    return step + max(deficit - low, 0.0) / (high - low) if high - deficit > GUARD else -1.0


@helper(fastmath={"reassoc", "contract"})
def _exact(drive: np.ndarray, bias: np.ndarray, cell: int, x: np.ndarray, row: int) -> float:
    product, j, n = 0.0, np.uint64(cell), np.uint64(row)
    for i in range(x.shape[1]):
        product += drive[j, i] * x[n, i]
    return product + bias[j]


def first_spikes(race: WinnerTakeAll, x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` cells to fire in each cycle, and their times or -1, as (cycles, count).

    They are perfect integrators, and stand in the order of their indices.
    """
    cells, times = np.empty((len(x), count), np.int64), np.empty((len(x), count))
    synapses, ideal = (
        synapses_of(race),
        Ideal(race.drive, race.bias, race.energy, race.threshold, race.ramp),
    )
    rows = min(
        TILED_ROWS if len(synapses.tiles) else max(POTENTIALS // synapses.width, 128), len(x)
    )
    buffer = np.empty((max(rows, 1), synapses.width), np.float32)
    (_first if count == 1 else _first_few)(
        np.ascontiguousarray(x), synapses, ideal, buffer, cells, times
    )
    return cells, times


def synapses_of(race: WinnerTakeAll, inputs: int | None = None) -> Synapses:
    """Those of the first so many inputs, which then take both signs, or else of all."""
    if (key := f"_synapses_{inputs}") not in vars(race):
        vars(race)[key] = Synapses.of(race.drive[:, :inputs], race.population.cosine and not inputs)
    return vars(race)[key]


@helper(fastmath={"reassoc", "contract"})
def _potentials(x: np.ndarray, synapses: Synapses, ideal: Ideal, products: np.ndarray) -> Any:
    """Put w.x + bias into `products`. Returns each input's |x|^2 / 2, and its slack."""
    deliver(x, synapses, products)
    halves, slacks, longest = np.empty(len(x)), np.empty(len(x)), 1.0
    bias, energy, bias32 = ideal.bias, ideal.energy, np.empty(len(ideal.bias), np.float32)
    for j in range(len(bias) if energy else 0):
        bias32[j], longest = bias[j], max(longest, 1 - 2 * bias[j])
    for row in range(len(x)):
        square = 0.0
        if energy:
            for i in range(x.shape[1]):
                square += np.float64(x[row, i]) ** 2
            for j in range(len(bias)):
                products[row, j] += bias32[j]
            for j in range(len(bias), products.shape[1]):
                products[row, j] = -1e30
        halves[row], slacks[row] = square / 2, SLACK * (square + longest)
    return halves, slacks


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _first(
    inputs: np.ndarray,
    synapses: Synapses,
    ideal: Ideal,
    buffer: np.ndarray,
    all_cells: np.ndarray,
    all_times: np.ndarray,
) -> None:
    """One short loop for each job lets the processor overlap many rows."""
    drive, bias, _, threshold, ramp = ideal
    for start in range(0, len(inputs), len(buffer)):
        x, cells, times = inputs[start : start + len(buffer)], all_cells[start:], all_times[start:]
        potentials = buffer[: len(x)]
        halves, slacks = _potentials(x, synapses, ideal, potentials)
        bests, bars = np.empty(len(x)), np.empty(len(x), np.float32)
        for row in range(len(x)):
            winner, bars[row] = leader(potentials, row, slacks[row])
            cells[row, 0] = winner if winner < len(bias) else -1  # padding leads negative cosines
        for row in range(len(x)):
            bests[row] = _exact(drive, bias, max(cells[row, 0], 0), x, row)
        for row in range(len(x)):
            if cells[row, 0] < 0:
                bests[row] = -np.inf
                for j in range(len(bias)):
                    if potentials[row, j] >= bars[row]:
                        exact = _exact(drive, bias, j, x, row)
                        if exact - TIE * j > bests[row] - TIE * cells[row, 0]:
                            cells[row, 0], bests[row] = j, exact
        for row in range(len(x)):
            times[row, 0] = latency(threshold + halves[row] - bests[row], ramp)


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _first_few(
    inputs: np.ndarray,
    synapses: Synapses,
    ideal: Ideal,
    buffer: np.ndarray,
    all_cells: np.ndarray,
    all_times: np.ndarray,
) -> None:
    """Float32 tells which cells may be among the first, and float64 which of those are."""
    drive, bias, _, threshold, ramp = ideal
    for start in range(0, len(inputs), len(buffer)):
        x, cells, times = inputs[start : start + len(buffer)], all_cells[start:], all_times[start:]
        potentials = buffer[: len(x)]
        halves, slacks = _potentials(x, synapses, ideal, potentials)
        best, rivals = np.empty(cells.shape[1]), np.empty(len(bias), np.int64)
        exact = np.empty(len(bias))
        for row in range(len(x)):
            own, slack, count, bar = potentials[row], slacks[row], 0, np.float32(-np.inf)
            best[:] = -np.inf
            for j in range(len(bias)):
                if own[j] >= bar:
                    rivals[count], count = j, count + 1
                    bar = np.float32(_keep(best, np.float64(own[j])) - slack)
            best[:], kept = -np.inf, 0
            for j in rivals[:count]:
                if own[j] >= bar:
                    rivals[kept], exact[kept] = j, _exact(drive, bias, j, x, row)
                    _keep(best, exact[kept] - TIE * j)
                    kept += 1
            count = 0
            for n in range(kept):
                if exact[n] - TIE * (rivals[n] - 0.5) >= best[-1] and count < len(best):
                    cells[row, count] = rivals[n]
                    times[row, count] = latency(threshold + halves[row] - exact[n], ramp)
                    count += 1


@helper()
def _keep(best: np.ndarray, value: float) -> float:
    """Put a value among the highest so far, which descend. Returns the lowest of them."""
    place = len(best) - 1
    if value > best[place]:
        while place and value > best[place - 1]:
            best[place], place = best[place - 1], place - 1
        best[place] = value
    return best[-1]


@kernel(error_model="numpy")
def free_spikes(charge: np.ndarray, needed: np.ndarray, bias: np.ndarray, ramp: np.ndarray) -> Any:
    """The spikes of perfect integrators that nothing inhibits, as their cycles, cells and times."""
    cycle, cell = np.empty(charge.size, np.int64), np.empty(charge.size, np.int64)
    time, n = np.empty(charge.size), 0
    for row in range(len(charge)):
        for j in range(len(bias)):
            cycle[n], cell[n] = row, j
            time[n] = latency(needed[row] - bias[j] - charge[row, j], ramp)
            n += time[n] >= 0
    return cycle[:n], cell[:n], time[:n]


@kernel()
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
