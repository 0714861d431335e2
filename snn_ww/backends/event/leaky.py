"""Columns of leaky cells, step by step. Columns do not interact, so each is simulated by itself."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe import numbers

from snn_ww.backends.event import lanes
from snn_ww.backends.event.lanes import LANES
from snn_ww.network.columns import STEP, Connections, Wiring
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.network.weights import derived
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.parallel import thread_count

U: Any = np.uint64
"""Unsigned indices spare the inner loops a test for negative ones."""

# Numba supplies the first argument of an intrinsic, which a type checker cannot know.
advance: Any = lanes.advance
trailing_zeros: Any = numbers.trailing_zeros


class Routes(NamedTuple):
    """Input cell i reaches the synapses from first[i] up to first[i + 1]."""

    first: np.ndarray
    column: np.ndarray
    synapse: np.ndarray
    columns: int


class Column(NamedTuple):
    """What the columns of a layer share."""

    weights: np.ndarray  # a row of `padded` for each synapse and then one of zeros, all flat
    cells: int
    padded: int
    decay: float
    reset: float
    inhibition: float


class Engine:
    batch_values = 50_000

    def __init__(self, settings: Simulation) -> None:
        self.threads = thread_count(settings.n_jobs)

    def integrate(
        self,
        name: str,
        wiring: Wiring,
        inputs: Spikes,
        images: int,
        steps: int,
        variation: Any,
        trace: bool,
    ) -> Firing:
        """`variation` is a `counts.Variation` or None."""
        (columns, cells), column = wiring.shape, _column(wiring)
        voltage, varied = np.zeros((images * trace, steps, columns * cells)), None
        if variation or trace:
            lags = np.ones((images, columns * bool(wiring.inhibition), steps), np.int8)
            decay, threshold, lags = variation or (column.decay, 1.0, lags)
            per_cell = np.ones((2, columns, column.padded))
            per_cell[0, :, :cells], per_cell[1, :, :cells] = decay, threshold
            varied = per_cell[0], per_cell[1], lags, voltage
        starts = np.searchsorted(inputs.cycle, np.arange(images + 1, dtype=inputs.cycle.dtype))
        routes, room, count = _routes(wiring.connections), 2 * len(inputs.cell) + 100_000, -1
        while count < 0:
            out, room = np.empty((3, room + columns * cells), np.int32), 4 * room
            count = simulate(
                inputs, starts, routes, column, steps, varied, out, _aligned(column.padded, "f8")
            )
        spikes = Spikes(*out[:, :count].copy())  # so that spikes which are kept free the spare room
        if not wiring.inhibition:
            return Firing(spikes, spikes.take(np.arange(0)), voltage if trace else None)
        interneurons = spikes.take(np.flatnonzero(spikes.cell < 0))
        interneurons = interneurons._replace(cell=-1 - interneurons.cell)
        return Firing(
            spikes.take(np.flatnonzero(spikes.cell >= 0)), interneurons, voltage if trace else None
        )


def _aligned(size: int, kind: str) -> np.ndarray:
    """Zeros that start on a cache line."""
    spare = np.zeros(size + 16, kind)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:size]


@derived
def _routes(connections: Connections) -> Routes:
    sources = connections.sources
    column, synapse = np.nonzero(sources >= 0)
    order = np.argsort(cells := sources[column, synapse], kind="stable")
    first = np.searchsorted(cells[order], np.arange(cells.max() + 3))
    starts, columns, rows = (a.astype(np.uint32) for a in (first, column[order], synapse[order]))
    return Routes(starts, columns, rows, len(sources))


@derived
def _column(wiring: Wiring) -> Column:
    cells, synapses = wiring.weights.shape
    padded = -(-cells // LANES) * LANES
    weights = _aligned((synapses + 1) * padded, "f4")
    weights.reshape(-1, padded)[:synapses, :cells] = wiring.weights.T
    return Column(weights, cells, padded, 1 - STEP / wiring.tau, wiring.reset, wiring.inhibition)


@njit(cache=True, nogil=True)
def _sort(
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


@njit(cache=True, nogil=True)
def simulate(
    inputs: Spikes,
    starts: np.ndarray,
    routes: Routes,
    column: Column,
    steps: int,
    varied: Any,
    out: np.ndarray,
    v: np.ndarray,
) -> Any:
    """Write (image, cell, step) of each spike into `out`. Returns their count, or -1 if it is full.

    The interneuron of column c has the cell -1 - c. Without input no cell can reach threshold, so
    such steps are passed over at once, unless the cells are `varied` or their potentials wanted.
    """
    w, cells, padded, decay, reset, inhibition = column
    row, blank, n = U(padded), U(len(w) - padded), U(0)
    ends, masks = np.empty(routes.columns, np.uint64), np.empty(padded // LANES, np.uint64)
    kept, due = decay ** np.arange(steps + 1), np.zeros(steps + 128)
    faded = decay ** (np.arange(steps + 1) - 1.0)  # the share of inhibition that is left
    for image in range(len(starts) - 1):
        arrivals, begin = _sort(inputs, starts[image], starts[image + 1], routes, steps, ends), U(0)
        for c in range(routes.columns):
            at, begin = begin, ends[c] + U(4)
            if at == ends[c]:
                continue
            if varied is not None:
                decays, thresholds, due[:] = varied[0][c], varied[1][c], 0
            v[:], last, pending = 0, -1, 0.0
            while True:
                step: Any = np.int64(arrivals[at] >> U(32))
                if varied is not None:
                    step = min(step, last + 1)
                if step == steps:
                    break
                # Up to four of this step's spikes. The blank row stands in for the others.
                a, b, e, f = (
                    arrivals[at],
                    arrivals[at + U(1)],
                    arrivals[at + U(2)],
                    arrivals[at + U(3)],
                )
                later, now = U(step + 1) << U(32), U(step) << U(32)
                rows = (
                    (a - now) * row if a < later else blank,
                    (b - now) * row if b < later else blank,
                    (e - now) * row if e < later else blank,
                    (f - now) * row if f < later else blank,
                )
                at += U(a < later) + U(b < later) + U(e < later) + U(f < later)
                hit, share, drop = U(0), kept[U(step - last)], pending * faded[U(step - last)]
                for g in range(U(len(masks))):
                    if varied is None:
                        masks[g] = advance(v, g * U(LANES), w, rows, share, drop, 1.0)
                    elif step > last:
                        masks[g] = advance(v, g * U(LANES), w, rows, decays, due[step], thresholds)
                    else:
                        masks[g] = advance(v, g * U(LANES), w, rows, 1.0, 0.0, thresholds)
                    hit |= masks[g]
                last, pending = step, 0.0
                if varied is not None and len(varied[3]):
                    varied[3][image, step, c * cells : (c + 1) * cells] = v[:cells]
                if not hit * U(arrivals[at] >= later):
                    continue
                if n + U(cells) >= out.shape[1]:
                    return -1
                for g in range(U(len(masks))):
                    while masks[g]:
                        cell = g * U(LANES) + U(trailing_zeros(masks[g]))
                        masks[g] &= masks[g] - U(1)
                        out[0, n], out[1, n], out[2, n] = image, U(c * cells) + cell, step
                        v[cell], n = reset, n + U(1)
                        if varied is not None:
                            v[cell] *= thresholds[cell]
                if inhibition:
                    out[0, n], out[1, n], out[2, n] = image, -1 - c, step
                    pending, n = inhibition, n + U(1)
                    if varied is not None:
                        lag = varied[2][image, c, step]
                        due[step + lag] += inhibition * (lag > 0)
    return np.int64(n)
