"""The fast simulator: cells step by step, synapses only when a spike passes."""

import numpy as np

from snn_ww.polychrony.network import (
    CEILING,
    COUPLING,
    DECAY,
    DEPRESSION,
    DRIFT,
    KICK,
    LONGEST_DELAY,
    MOMENTUM,
    PEAK,
    PERIOD,
    POTENTIATION,
    RESET,
    REST,
    Request,
)
from snn_ww.support.compiled import kernel

MEMORY = 1023
"""Steps after which an STDP trace counts as gone: it is then below 1e-23."""


@kernel()
def advance(v: np.ndarray, u: np.ndarray, a: np.ndarray, current: np.ndarray, count: int) -> int:
    """One step of the first `count` cells, which uses up their input. Returns how many peak."""
    peaks = 0
    for i in range(count):
        x = v[i]
        x += 0.5 * ((0.04 * x + 5) * x + 140 - u[i] + current[i])
        x += 0.5 * ((0.04 * x + 5) * x + 140 - u[i] + current[i])
        u[i] += a[i] * (COUPLING * x - u[i])
        v[i], current[i] = x, 0
        peaks += x >= PEAK
    return peaks


def run(request: Request) -> tuple[np.ndarray, np.ndarray]:
    """The recorded spikes as events, and the last weights."""
    net, cells = request.network, len(request.network)
    axon = net.source.astype(np.int64) * LONGEST_DELAY + net.delay - 1
    axons = np.searchsorted(axon, np.arange(cells * LONGEST_DELAY + 1)).astype(np.uint32)
    incoming = np.flatnonzero(net.plastic).astype(np.uint32)
    incoming = incoming[np.argsort(net.target[incoming], kind="stable")]
    dendrites = np.searchsorted(net.target[incoming], np.arange(cells + 1)).astype(np.uint32)
    weight, never = net.weight.copy(), np.iinfo(np.int64).max
    events = _run(
        (net.recovery, net.fatigue, np.full(cells, REST), np.full(cells, COUPLING * REST)),
        (axons, net.target, weight, net.plastic, dendrites, incoming),
        (np.full(cells, -MEMORY), np.full(len(weight), -MEMORY), DECAY ** np.arange(MEMORY + 1)),
        (np.append(request.forced, never), np.append(request.kicks, never)),
        request.steps,
        request.learn,
        request.record_from,
    )
    return np.array(events, np.int64), weight


@kernel()
def _run(
    cells: tuple, synapses: tuple, stdp: tuple, inputs: tuple, steps: int, learn: float, first: int
) -> list[int]:
    a, d, v, u = cells
    axons, target, weight, plastic, dendrites, incoming = synapses
    fired, arrived, trace = stdp
    forced, kicks = inputs
    size, next_forced, next_kick, peaks = len(v), 0, 0, 0
    current, change = np.zeros(size), np.zeros(len(weight))
    recent, counts = np.empty((LONGEST_DELAY, size), np.int64), np.zeros(LONGEST_DELAY, np.int64)
    events = [0][:0]
    for t in range(steps):
        if learn and t % PERIOD == 0:
            for s in range(len(weight)):
                if plastic[s]:
                    weight[s] = min(max(weight[s] + learn * (DRIFT + change[s]), 0.0), CEILING)
                change[s] *= MOMENTUM
        while forced[next_forced] < (t + 1) * size:
            v[forced[next_forced] - t * size] = PEAK
            next_forced, peaks = next_forced + 1, peaks + 1
        while kicks[next_kick] < (t + 1) * size:
            current[kicks[next_kick] - t * size] += KICK
            next_kick += 1

        now, count = t % LONGEST_DELAY, 0
        for cell in range(size if peaks else 0):
            if v[cell] >= PEAK:
                v[cell], u[cell], fired[cell] = RESET, u[cell] + d[cell], t
                recent[now, count], count = cell, count + 1
                if t >= first:
                    events.append(t * size + cell)
                if learn:
                    for k in range(dendrites[cell], dendrites[cell + 1]):
                        s = incoming[k]
                        change[s] += POTENTIATION * trace[min(t - 1 - arrived[s], MEMORY)]
        counts[now] = count

        # A spike with a delay of one step joins the input of this one, and shows in the next.
        for age in range(LONGEST_DELAY):
            then = (t - age) % LONGEST_DELAY
            for spike in range(counts[then]):
                axon = recent[then, spike] * LONGEST_DELAY + age
                start, stop = axons[axon], axons[axon + 1]
                for s in range(start, stop):
                    current[target[s]] += weight[s]
                if learn and start < stop and plastic[start]:
                    for s in range(start, stop):
                        change[s] -= DEPRESSION * trace[min(t - fired[target[s]], MEMORY)]
                        arrived[s] = t
        peaks = advance(v, u, a, current, size)
    return events
