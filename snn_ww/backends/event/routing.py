"""Which synapses of which columns an input spike reaches, and when."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from snn_ww.network.columns import Connections, Wiring
from snn_ww.network.spikes import Spikes
from snn_ww.network.weights import derived
from snn_ww.support.compiled import kernel

U: Any = np.uint64
"""Unsigned indices spare the inner loops a test for negative ones."""


class Routes(NamedTuple):
    """Input cell i reaches the synapses from first[i] up to first[i + 1]."""

    first: np.ndarray
    column: np.ndarray
    synapse: np.ndarray
    columns: int


@derived
def routes_of(connections: Connections) -> Routes:
    sources = connections.sources
    column, synapse = np.nonzero(sources >= 0)
    order = np.argsort(cells := sources[column, synapse], kind="stable")
    first = np.searchsorted(cells[order], np.arange(cells.max() + 3))
    starts, columns, rows = (a.astype(np.uint32) for a in (first, column[order], synapse[order]))
    return Routes(starts, columns, rows, len(sources))


def undelayed(wiring: Wiring, inputs: Spikes, steps: int) -> tuple[Wiring, Spikes]:
    """The same layer without delays: each input cell has a late copy for each of them."""
    if wiring.delays is None:
        return wiring, inputs
    copied, delays, width = _copied(wiring)
    image, cell, step = inputs.take(inputs.cell < width)
    shifted = np.broadcast_arrays(
        image[:, None], cell[:, None] + width * np.arange(len(delays)), step[:, None] + delays
    )
    in_time = shifted[2] < steps
    return copied, Spikes(*(part[in_time].astype(np.int32) for part in shifted))


@derived
def _copied(wiring: Wiring) -> tuple[Wiring, np.ndarray, int]:
    sources, delays = wiring.connections.sources, np.unique(np.asarray(wiring.delays))
    width = int(sources.max()) + 1
    copies = np.hstack([np.where(sources < 0, -1, sources + width * i) for i in range(len(delays))])
    weights = np.hstack([wiring.weights * (wiring.delays == delay) for delay in delays])
    copied = replace(wiring, connections=Connections(copies), weights=weights, delays=None)
    return copied, delays, width


@kernel()
def arrivals_of(
    inputs: Spikes, start: int, stop: int, routes: Routes, steps: int, ends: np.ndarray
) -> Any:
    """One image's arrivals, column after column and in order of time, as step * 2^32 + synapse.

    Four arrivals after the last step close each column, whose end is written into `ends`.
    """
    place, order = np.zeros(steps + 1, np.uint64), np.empty(stop - start, np.uint64)
    first, column, synapse, _ = routes
    heard, last = np.zeros(len(first), np.uint32), len(first) - 2
    for spike in range(U(start), U(stop)):
        place[U(inputs.time[spike] + 1)] += U(1)
        heard[U(min(inputs.cell[spike], last))] += 1
    for step in range(steps):
        place[step + 1] += place[step]
    ends[:] = 4
    for spike in range(U(start), U(stop)):
        step, cell = U(inputs.time[spike]), U(min(inputs.cell[spike], last))
        order[place[step]] = step << U(32) | cell
        place[step] += U(1)
        if heard[cell]:
            for route in range(U(first[cell]), U(first[cell + U(1)])):
                ends[U(column[route])] += heard[cell]
            heard[cell] = 0
    total = U(0)
    for c in range(len(ends)):
        ends[c], total = total, total + ends[c]
    arrivals = np.empty(total, np.uint64)
    for entry in order:
        stamp, cell = entry >> U(32) << U(32), entry & U(2**32 - 1)
        for route in range(U(first[cell]), U(first[cell + U(1)])):
            c = U(column[route])
            arrivals[ends[c]] = stamp | synapse[route]
            ends[c] += U(1)
    for end in ends:
        arrivals[end : end + U(4)] = U(steps) << U(32)
    return arrivals
