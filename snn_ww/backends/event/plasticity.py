"""A rule at single spikes: 32 synapses of one cell at a time, through the steps of one image."""

from typing import Any

import numpy as np

from snn_ww.backends.event.lanes import LANES, Block, aligned, specialised
from snn_ww.backends.event.routing import Routes, U, routes_of
from snn_ww.equations.models import Rule, numbers_of
from snn_ww.network.columns import Pairings
from snn_ww.network.spikes import Spikes

# What `specialised` fills in for each rule.
update: Any = None
on_pre: Any = None
on_post: Any = None
decay: Any = None
WEIGHT = 0


def adapt(name: str, rule: Rule, pairings: Pairings, rate: float) -> np.ndarray:
    """The sum of the changes that the pairings make to each weight, as (cells, synapses)."""
    program, (cells, synapses) = rule.program, pairings.weights.shape
    known = program.numbers(numbers_of(rule.constants) | {"rate": rate})
    blocks = {
        label: Block((("h", "_share"), *code), masked=label == "on_pre")
        for label, code in program.blocks.items()
    }
    variables = program.variables
    kernel = specialised(simulate, variables, known, blocks, WEIGHT=LANES * variables.index("w"))
    padding = (0, 0), (0, -synapses % LANES)
    weights = np.pad(pairings.weights.astype(float), padding)
    delays = np.zeros((1, 1), np.int8) if pairings.delays is None else pairings.delays
    possible = np.unique(delays).astype(np.int64)
    having = np.broadcast_to(delays == possible[:, None, None], (len(possible), cells, synapses))
    masks = np.packbits(np.pad(having, ((0, 0), *padding)), 2, bitorder="little").view(np.uint32)
    changes, state = np.zeros_like(weights), aligned(len(variables) * LANES, "f8")
    pairs = pairings.image, pairings.column, pairings.cell, pairings.h, pairings.trains
    routes = routes_of(pairings.connections)
    kernel(pairings.inputs, routes, pairs, weights, (possible, masks), state, changes)
    return changes[:, :synapses]


def simulate(
    k: tuple[float, ...],
    inputs: Spikes,
    routes: Routes,
    pairs: Any,
    weights: np.ndarray,
    delayed: Any,
    state: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Add each pairing's changes. `delayed` has the delays, and the synapses with each as bits."""
    (images, columns, cells, hs, trains), (delays, masks) = pairs, delayed
    steps, blocks, longest = trains.shape[1], weights.shape[1] // LANES, delays.max()
    heard = np.zeros((routes.columns, blocks, longest + steps), np.uint32)
    arriving, shown = np.zeros(steps, np.uint32), -1
    w, rows = np.zeros(LANES, np.float32), (U(0), U(0), U(0), U(0))
    for pair in range(len(cells)):
        if images[pair] != shown:
            shown, heard[:] = images[pair], 0
            first, stop = np.searchsorted(inputs.cycle, np.array([shown, shown + 1]))
            for spike in range(first, stop):
                source = min(inputs.cell[spike], len(routes.first) - 2)
                for route in range(routes.first[source], routes.first[source + 1]):
                    block, lane = divmod(routes.synapse[route], LANES)
                    heard[routes.column[route], block, longest + inputs.time[spike]] |= 1 << lane
        cell, h, train = cells[pair], hs[pair], trains[pair]
        for block in range(blocks):
            arriving[:] = 0
            for d in range(len(delays)):
                sent, mask = (
                    heard[columns[pair], block, longest - delays[d] :],
                    masks[d, cell, block],
                )
                for step in range(U(steps)):
                    arriving[step] |= sent[step] & mask
            state[:] = 0
            for j in range(LANES):
                state[WEIGHT + j] = weights[cell, block * LANES + j]
            for step in range(U(steps)):
                update(state, 0, k, 0, w, rows, 0.0, h)
                on_pre(state, 0, k, arriving[step], w, rows, 0.0, h)
                if train[step]:
                    on_post(state, 0, k, 0, w, rows, 0.0, h)
                decay(state, 0, k, 0, w, rows, 0.0, h)
            for j in range(LANES):
                at = block * LANES + j
                changes[cell, at] += state[WEIGHT + j] - weights[cell, at]
