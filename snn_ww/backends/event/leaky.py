"""Columns of cells, step by step. Columns do not interact, so each is simulated by itself."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from snn_ww.backends.event import plasticity
from snn_ww.backends.event.lanes import LANES, Block, aligned, specialised
from snn_ww.backends.event.routing import Routes, U, arrivals_of, routes_of, undelayed
from snn_ww.equations.cell import BOUND, DIVERGES, cell_of
from snn_ww.network.columns import Wiring
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.network.weights import derived
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.parallel import thread_count

trailing_zeros: Any = numbers.trailing_zeros

OWN = "own_pace", "own_strength", "own_alive", "own_current"
"""The variables in which the cells of a `Variation` differ."""

FULL, DIVERGED = -1, -2

# What `specialised` fills in for each neuron.
advance: Any = None  # a step, with up to four input spikes
receive: Any = None  # four more within the same step
reset: Any = None
has_diverged: Any = None
LEAPS = VARIED = False  # whether steps without input are taken at once; whether cells differ
VARIABLES = POTENTIAL = 0  # their number, and the index of the one to sample


class Column(NamedTuple):
    """What the columns of a layer share."""

    weights: np.ndarray  # a row of `padded` for each synapse and then one of zeros, all flat
    cells: int
    padded: int
    inhibition: float


class Showing(NamedTuple):
    """How the images are shown. An array that is not needed is empty."""

    steps: int
    kept: np.ndarray  # the share of a passive cell's potential that outlasts so many steps
    waits: bool  # whether a column can be passed over until its first input
    start: np.ndarray  # the state of one column, or of each, as (columns, values)
    lags: np.ndarray
    current: np.ndarray  # (steps, columns, padded)
    voltage: np.ndarray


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
        wiring, inputs = undelayed(wiring, inputs, steps)
        (columns, cells), column = wiring.shape, _column(wiring)
        kernel = _kernel(wiring, bool(variation), wiring.cell.decay is not None and not trace)
        showing = _showing(wiring, column.padded, steps, variation, images * trace)
        starts = np.searchsorted(inputs.cycle, np.arange(images + 1, dtype=inputs.cycle.dtype))
        routes, room, count = routes_of(wiring.connections), 2 * len(inputs.cell) + 100_000, FULL
        while count == FULL:
            out, room = np.empty((3, room + columns * cells), np.int32), 4 * room
            state = aligned(showing.start.shape[1], "f8")
            count = kernel(inputs, starts, routes, column, showing, state, out)
        if count == DIVERGED:
            raise ValueError(f"layer {name!r}: {DIVERGES}")
        spikes = Spikes(*out[:, :count].copy())  # so that spikes which are kept free the spare room
        voltage = showing.voltage if trace else None
        if not wiring.inhibition:
            return Firing(spikes, spikes.take(np.arange(0)), voltage)
        interneurons = spikes.take(np.flatnonzero(spikes.cell < 0))
        interneurons = interneurons._replace(cell=-1 - interneurons.cell)
        return Firing(spikes.take(np.flatnonzero(spikes.cell >= 0)), interneurons, voltage)

    adapt = staticmethod(plasticity.adapt)


@derived
def _column(wiring: Wiring) -> Column:
    cells, synapses = wiring.weights.shape
    padded = -(-cells // LANES) * LANES
    weights = aligned((synapses + 1) * padded, "f4")
    weights.reshape(-1, padded)[:synapses, :cells] = wiring.weights.T
    return Column(weights, cells, padded, wiring.inhibition)


def _kernel(wiring: Wiring, varied: bool, leaps: bool) -> Any:
    alike, leaps = wiring.cell, leaps and not varied
    cell = cell_of(alike.neuron, varied) if varied else alike
    v, blocks, variables = cell.potential, cell.blocks, cell.variables + OWN * varied
    update = ((v, f"{v} * _share + _rest * (1 - _share)"),) if leaps else blocks["update"]
    bounded = " and ".join(f"abs({name}) < {BOUND}" for name in cell.variables)
    code = {
        "advance": Block(update + blocks["receive"] + blocks["threshold"]),
        "receive": Block(
            (("own_current", "0"),) * varied + blocks["receive"] + blocks["threshold"]
        ),
        "reset": Block(blocks["reset"], masked=True),
        "has_diverged": Block((("_fires", f"not ({bounded})"),)),
    }
    known = cell.numbers | alike.gains(wiring.gain) | {"_rest": alike.rest[v]}
    known |= {f"_rest_{name}": alike.rest[name] for name in cell.program.variables if varied}
    sizes = {"VARIABLES": len(variables), "POTENTIAL": variables.index(v)}
    return specialised(simulate, variables, known, code, LEAPS=leaps, VARIED=varied, **sizes)


def _showing(wiring: Wiring, padded: int, steps: int, variation: Any, traced: int) -> Showing:
    (columns, cells), cell = wiring.shape, wiring.cell
    values, lags, current = (
        list(cell.rest.values()),
        np.ones((0, 0, 0), np.int8),
        np.zeros((0, 0, 0)),
    )
    if variation:
        values += [variation.pace, variation.strength, variation.alive, 0]
        lags = variation.lags
        if variation.current is not None:
            current = np.pad(variation.current.astype(float), ((0, 0), (0, 0), (0, padded - cells)))
    start: Any = np.zeros((len(values), columns if variation else 1, padded))
    for row, value in zip(start, values, strict=True):
        row[:, :cells], row[:, cells:] = value, 0 if np.ndim(value) else value
    start = start.reshape(len(values), start.shape[1], -1, LANES).transpose(1, 2, 0, 3)
    start, voltage = (
        start.reshape(len(start), -1).copy(),
        np.zeros((traced, steps, columns * cells)),
    )
    waits = cell.rests and not traced and not len(current)
    return Showing(
        steps, (cell.decay or 0.0) ** np.arange(steps + 1), waits, start, lags, current, voltage
    )


def simulate(
    k: tuple[float, ...],
    inputs: Spikes,
    starts: np.ndarray,
    routes: Routes,
    column: Column,
    showing: Showing,
    state: np.ndarray,
    out: np.ndarray,
) -> Any:
    """Write (image, cell, step) of each spike into `out`. Returns their count, FULL or DIVERGED.

    The interneuron of column c has the cell -1 - c. `k` are the neuron's constants.
    """
    w, cells, padded, inhibition = column
    steps, kept, waits, start, lags, current, voltage = showing
    row, blank, size, n = U(padded), U(len(w) - padded), U(VARIABLES * LANES), U(0)
    ends, masks = np.empty(routes.columns, np.uint64), np.empty(padded // LANES, np.uint64)
    blocks, due, none = U(len(masks)), np.zeros(steps + 128), (blank, blank, blank, blank)
    real = (U(1) << U(LANES - padded + cells)) - U(1)  # the cells of the last block
    for image in range(len(starts) - 1):
        arrivals = arrivals_of(inputs, starts[image], starts[image + 1], routes, steps, ends)
        begin = U(0)
        for c in range(routes.columns):
            at, begin = begin, ends[c] + U(4)
            if waits and at == ends[c]:
                continue
            first = U(c if VARIED else 0)
            for i in range(U(len(state))):
                state[i] = start[first, i]
            if VARIED:
                due[:] = 0
            last: Any = np.int64(arrivals[at] >> U(32)) - 1 if waits else -1
            fired = False
            while True:
                step: Any = np.int64(arrivals[at] >> U(32))
                step = step if LEAPS and not fired else min(step, last + 1)
                if step == steps:
                    break
                # Up to four of this step's spikes. The blank row stands in for the others.
                a, b = arrivals[at], arrivals[at + U(1)]
                e, f = arrivals[at + U(2)], arrivals[at + U(3)]
                later, now = U(step + 1) << U(32), U(step) << U(32)
                r = (
                    (a - now) * row if a < later else blank,
                    (b - now) * row if b < later else blank,
                    (e - now) * row if e < later else blank,
                    (f - now) * row if f < later else blank,
                )
                at += U(a < later) + U(b < later) + U(e < later) + U(f < later)
                hit, share = U(0), kept[U(step - last)]
                drop = due[step] if VARIED else inhibition * fired
                for g in range(blocks):
                    lane = g * U(LANES)
                    rows = r[0] + lane, r[1] + lane, r[2] + lane, r[3] + lane
                    if LEAPS or step > last:
                        if VARIED and len(current):
                            for j in range(U(LANES)):
                                state[(g + U(1)) * size - U(LANES) + j] = current[step, c, lane + j]
                        masks[g] = advance(state, g * size, k, 0, w, rows, drop, share)
                    else:
                        masks[g] = receive(state, g * size, k, 0, w, rows, 0.0, 1.0)
                    hit |= masks[g]
                last, fired = step, False
                if not LEAPS and len(voltage):
                    for j in range(cells):
                        at_v = (j // LANES * VARIABLES + POTENTIAL) * LANES + j % LANES
                        voltage[image, step, c * cells + j] = state[at_v]
                if not hit * U(arrivals[at] >= later):
                    continue
                if n + U(cells) >= out.shape[1]:
                    return FULL
                masks[blocks - U(1)] &= real
                for g in range(blocks):
                    mask = masks[g]
                    if mask:
                        fired = True
                        reset(state, g * size, k, mask, w, none, 0.0, 1.0)
                    while mask:
                        cell = U(c * cells) + g * U(LANES) + U(trailing_zeros(mask))
                        out[0, n], out[1, n], out[2, n] = image, cell, step
                        mask, n = mask & (mask - U(1)), n + U(1)
                if inhibition and fired:
                    out[0, n], out[1, n], out[2, n] = image, -1 - c, step
                    n += U(1)
                    if VARIED:
                        lag = lags[image, c, step]
                        due[step + lag] += inhibition * (lag > 0)
            for g in range(blocks):
                lost = has_diverged(state, g * size, k, 0, w, none, 0.0, 1.0)
                if lost & real if g + U(1) == blocks else lost:
                    return DIVERGED
    return np.int64(n)
