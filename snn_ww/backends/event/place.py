"""Place cells, their normalisers and the pool of the latency circuit, in closed form."""

import numpy as np

from snn_ww.backends.wiring import GUARD, LOG_GATE
from snn_ww.network.spikes import Spikes
from snn_ww.support.compiled import helper, kernel

GATE = float(np.exp(LOG_GATE))


@kernel(error_model="numpy", fastmath={"contract"})
def where_spikes(
    what: Spikes,
    position: Spikes,
    starts: np.ndarray,
    weights: np.ndarray,
    bank_starts: np.ndarray,
    slopes: np.ndarray,
    steps: int,
    keep: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The level at which each image leaves each pool cell; and, if kept, spike times or -1.

    Spike times have a row for each what spike: of its bank's place cells, and of its normaliser.
    `weights` is (place cells, position cells).
    """
    widest, kept = 0, len(what.cycle) if keep else 0
    for bank in range(len(slopes)):
        widest = max(widest, bank_starts[bank + 1] - bank_starts[bank])
    peaks = np.empty((len(starts) - 1, len(weights)))
    place_times, gate_times = np.empty((kept, widest)), np.empty(kept)
    peaks[:], place_times[:], gate_times[:] = 0.0, -1.0, -1.0
    time, fire_step, trace = np.empty(widest), np.empty(widest), np.empty(widest)
    v, highest = np.empty(widest + 3), len(weights) - 1
    (what_cycle, what_cell, _), (input_cycle, input_cell, input_time) = what, position
    image, begin, end, per_step = 0, 0, 0, 1 / steps
    for spike in range(len(what_cycle)):
        cycle, bank = what_cycle[spike], what_cell[spike]
        while starts[image + 1] <= cycle:
            image += 1
        if spike == 0 or cycle != what_cycle[spike - 1]:
            begin = end
            while begin < len(input_cycle) and input_cycle[begin] < cycle:
                begin += 1
            end = begin
            while end < len(input_cycle) and input_cycle[end] == cycle:
                end += 1
        first, size = bank_starts[bank], bank_starts[bank + 1] - bank_starts[bank]
        for c in range(0, size, 4):  # four sums at a time keep the processor busy
            c0, c1 = np.uint64(first + c), np.uint64(min(first + c + 1, highest))
            c2, c3 = np.uint64(min(first + c + 2, highest)), np.uint64(min(first + c + 3, highest))
            v0 = v1 = v2 = v3 = 0.0
            for i in range(np.uint64(begin), np.uint64(end)):
                source, x = np.uint64(input_cell[i]), 1 - input_time[i] * per_step
                v0, v1 = v0 + weights[c0, source] * x, v1 + weights[c1, source] * x
                v2, v3 = v2 + weights[c2, source] * x, v3 + weights[c3, source] * x
            v[c], v[c + 1], v[c + 2], v[c + 3] = v0, v1, v2, v3
        slope, per_slope, earliest = slopes[bank], 1 / slopes[bank], np.inf
        for c in range(size):
            fire_step[c] = max(np.floor((GUARD - v[c]) * per_slope), 0.0)
            time[c] = max(-v[c] * per_slope, fire_step[c])
            earliest = min(earliest, time[c])
        # Each spike adds 1 to a trace that grows by exp(slope) a step. The first spike alone
        # would bring it to threshold by `last`; the others can only make that sooner.
        last = min(np.floor(earliest + LOG_GATE * per_slope), steps - 1.0)
        total = 0.0
        for c in range(size):
            fires = fire_step[c] <= last
            trace[c] = np.exp(slope * (earliest - time[c])) if fires else 0.0
            total += trace[c]
        closes = earliest + (LOG_GATE - np.log(total)) * per_slope
        share = 1 / total
        if closes < last:
            last, closes = _earlier_gate(fire_step, trace, size, earliest, closes, slope)
            share = np.exp(slope * (closes - earliest)) / GATE
        for c in range(size):
            if fire_step[c] <= last:
                if closes < steps:
                    peaks[image, first + c] = max(peaks[image, first + c], trace[c] * share)
                if keep:
                    place_times[spike, c] = time[c]
        if keep and closes < steps:
            gate_times[spike] = closes
    return peaks, place_times, gate_times


@helper(inline="always")
def _earlier_gate(
    fire_step: np.ndarray,
    trace: np.ndarray,
    size: int,
    earliest: float,
    soonest: float,
    slope: float,
) -> tuple[float, float]:
    """The step and time at which the normaliser fires, counting only the spikes up to then."""
    step = max(np.floor(soonest), 0.0)
    while True:
        total = 0.0
        for c in range(size):
            total += trace[c] * (fire_step[c] <= step)
        closes = earliest + (LOG_GATE - np.log(total)) / slope
        if closes < step + 1:
            return step, max(closes, step)
        step += 1
