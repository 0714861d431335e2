"""The clock-driven kernel: leaky integrate-and-fire cells, an interneuron, and trace STDP.

Within a step it keeps Brian2's order: membranes, thresholds, synapses, plasticity, resets.
"""

from typing import NamedTuple

import numpy as np

from snn_ww.backends import lif
from snn_ww.backends.event.rule import factors, patch
from snn_ww.network.lattice import Window
from snn_ww.network.spikes import Spikes
from snn_ww.support.compiled import helper, kernel

NEVER = -(2**40)


class Trials(NamedTuple):
    """Independent presentations, each to the cells from `first` up to `stop`."""

    first: np.ndarray
    stop: np.ndarray
    contrast: np.ndarray
    scale: np.ndarray
    tonic: np.ndarray


class Cells(NamedTuple):
    cosine: bool  # gain 1 / |w|
    euclidean: bool  # bias -|w|^2 / 2
    inhibition: bool
    membrane: lif.Membrane


class Plasticity(NamedTuple):
    rate: float  # 0 switches learning off
    window: Window


@kernel()
def aligned(size: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    room = np.zeros(size + 8)
    return room[np.int64(64 - room.ctypes.data % 64) // 8 :][:size]


@kernel(fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")
def simulate(
    w: np.ndarray,
    squares: np.ndarray,
    inputs: Spikes,
    trials: Trials,
    cells: Cells,
    plasticity: Plasticity,
    steps: int,
    dt: float,
    voltage: np.ndarray,
) -> np.ndarray:
    """Spikes as rows of (trial, cell, step), with cell -1 for the interneuron.

    `w` is (inputs, cells) and learns in place. `voltage` is filled unless it is empty.
    """
    tau, gain, least, start = cells.membrane
    refractory, delay = round(lif.REFRACTORY / dt), round(lif.INHIBITION_DELAY / dt)
    leak, fade = dt / tau, 1 - dt / lif.TRACE_TAU
    width, (input_trial, input_cell, input_step) = w.shape[1], inputs
    v, target, kick, h = aligned(width), aligned(width), aligned(width), aligned(width)
    last, trace = np.empty(width, np.int64), np.empty(len(w))
    out, count, cursor = np.empty((1024, 3), np.int32), 0, 0
    for trial in range(len(trials.first)):
        first, size = trials.first[trial], trials.stop[trial] - trials.first[trial]
        base = np.uint64(first)
        if len(out) < count + (size + 1) * (steps // refractory + 1):
            grown = np.empty((2 * len(out) + (size + 1) * (steps // refractory + 1), 3), np.int32)
            grown[:count] = out[:count]
            out = grown
        scale, contrast = gain * trials.scale[trial], trials.contrast[trial]
        tonic = lif.THRESHOLD + gain * (trials.tonic[trial] - least)
        v[:size], last[:size] = start, NEVER
        if plasticity.rate:
            trace[:] = 0
        inhibitor, inhibitor_last, full_trace, stale = lif.REST, NEVER, 0.0, True
        for step in range(steps):
            if stale:
                for j in range(size):
                    square = squares[base + np.uint64(j)]
                    target[j] = tonic - scale * square / 2 if cells.euclidean else tonic
                    kick[j] = scale * contrast / (lif.PEAK_RATE * tau)
                    if cells.cosine:
                        kick[j] /= np.sqrt(max(square, 1e-30))
                stale = False
            above = 0
            for j in range(size):
                potential = v[j] + leak * (target[j] - v[j])
                v[j] = potential if potential > lif.FLOOR else lif.FLOOR
                above += potential > lif.THRESHOLD
            volley = count
            if above:
                for j in range(size):
                    if v[j] > lif.THRESHOLD and step - last[j] >= refractory:
                        out[count, 0], out[count, 1], out[count, 2] = trial, first + j, step
                        last[j], count = step, count + 1
            volley_end = count

            if cells.inhibition:
                if step - inhibitor_last >= refractory:
                    inhibitor += dt / lif.INTERNEURON_TAU * (lif.REST - inhibitor)
                    if inhibitor > lif.THRESHOLD:
                        inhibitor, inhibitor_last = lif.REST, step
                        out[count, 0], out[count, 1], out[count, 2] = trial, -1, step
                        count += 1
                    else:
                        inhibitor += lif.INTERNEURON_KICK * (volley_end - volley)
                if step == inhibitor_last + delay:
                    for j in range(size):
                        v[j] -= lif.RESET * (step - last[j] >= refractory)

            arrived = cursor
            while (
                cursor < len(input_cell)
                and input_step[cursor] == step
                and input_trial[cursor] == trial
            ):
                cursor += 1
            for i in range(arrived, cursor, 4):  # four at a time; a missing one counts 0 times
                a, times_b = input_cell[i], np.float64(i + 1 < cursor)
                b, times_c = input_cell[min(i + 1, cursor - 1)], np.float64(i + 2 < cursor)
                c, times_d = input_cell[min(i + 2, cursor - 1)], np.float64(i + 3 < cursor)
                d = input_cell[min(i + 3, cursor - 1)]
                for j in range(size):
                    k = base + np.uint64(j)
                    v[j] += kick[j] * (
                        w[a, k] + times_b * w[b, k] + times_c * w[c, k] + times_d * w[d, k]
                    )
            if len(voltage):
                for j in range(size):
                    voltage[trial, step, j] = v[j]

            if plasticity.rate:
                if step == inhibitor_last + delay:
                    firing = np.flatnonzero(last == inhibitor_last - 1)
                    estimate = trace * (contrast / (lif.PEAK_RATE * dt * full_trace))
                    _stdp(w, squares, estimate, firing, plasticity, h)
                    stale = True
                for i in range(arrived, cursor):
                    trace[input_cell[i]] += 1
                for i in range(len(trace)):
                    trace[i] *= fade
                full_trace = (full_trace + 1) * fade
            for i in range(volley, volley_end):
                v[out[i, 1] - first] -= lif.RESET
    return out[:count]


@helper(fastmath={"contract", "reassoc"})
def _stdp(
    w: np.ndarray,
    squares: np.ndarray,
    estimate: np.ndarray,
    firing: np.ndarray,
    plasticity: Plasticity,
    h: np.ndarray,
) -> None:
    """Move the cells that set off the inhibition, and their neighbours, towards the traces."""
    rate, window = plasticity
    for cell in firing:
        top, bottom, left, right = patch(window, cell)
        for r in range(top, bottom + 1):
            down, parity, start = factors(window, cell, r)
            for c in range(left, min(right + 1, len(h) - r * window.columns)):
                j = r * window.columns + c
                h[j] = max(h[j], rate * (down * window.across[parity, start + c]))
    moved = np.flatnonzero(h)
    begin = 0
    for end in range(1, len(moved) + 1):  # in runs of cells, bridging short gaps
        if end < len(moved) and moved[end] - moved[end - 1] < 32:
            continue
        run = slice(moved[begin], moved[end - 1] + 1)
        rates, sums, begin = h[run], squares[run], end
        sums[:] = 0
        for i in range(len(w)):
            line = w[i, run]
            for j in range(len(line)):
                line[j] += rates[j] * (estimate[i] - line[j])
                sums[j] += line[j] * line[j]
        rates[:] = 0
