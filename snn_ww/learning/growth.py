"""The escape mechanism: a map that recruits a cell for what is new, and leaves the old ones be."""

from dataclasses import replace
from math import prod

import numpy as np

from snn_ww.learning.run import Run
from snn_ww.network.layers import KohonenMap
from snn_ww.network.spikes import BestMatches
from snn_ww.network.weights import Growth, Population

VIGILANCE = 1.2
"""An input is novel at this many times its winner's usual distance. That rises by 1 as the sheet
fills, which keeps the last cells for what is really new."""

MEMORY = 20
"""Wins over which a cell averages that distance."""

OVERLOAD, FAIR_LOAD = 12, 6
"""A cell that has won OVERLOAD recent inputs recruits another. The recent inputs are about
FAIR_LOAD for each of `growth` cells."""

RATE = 0.25
"""Of plasticity within a mini-batch. Consolidation then keeps a part of the change."""


def first_cell(sheet: KohonenMap, x: np.ndarray) -> KohonenMap:
    return replace(sheet, weights=x[:1].astype(float), growth_state=Growth(*np.zeros((3, 1))))


def grow(
    run: Run, sheet: KohonenMap, x: np.ndarray, matches: BestMatches
) -> tuple[KohonenMap, np.ndarray]:
    """Learn from a mini-batch. Returns the map, and the parent of each new cell."""
    state = sheet.growth_state
    assert sheet.growth and state
    cap, cells = prod(sheet.sides), len(sheet.weights)
    winners, distances = matches.cells[:, 0], matches.distances[:, 0]
    bar = (VIGILANCE + cells / cap) * state.radius[winners]
    novel = (distances > bar) & (bar > 0)
    load = state.load * np.exp(-len(x) / (FAIR_LOAD * sheet.growth))
    load += np.bincount(winners, minlength=cells)

    # A cell recruits with its furthest inputs: one if that is novel, and one for each overload.
    order = np.lexsort((-distances, winners))
    rank = np.empty(len(x), int)
    rank[order] = np.arange(len(x)) - np.searchsorted(winners[order], winners[order])
    needed = (rank < load[winners] // OVERLOAD) | (novel & (rank == 0))
    seeds = np.flatnonzero(needed & (distances > 1e-4))
    seeds = seeds[np.argsort(-distances[seeds], kind="stable")][: max(cap - cells, 0)]
    seeds = np.array(sorted({x[seed].tobytes(): seed for seed in seeds}.values()), int)  # no twins
    parents = winners[seeds]
    load /= 1 + np.bincount(parents, minlength=cells)
    # Halfway to its parent, a cell loses half of what is peculiar to its one input.
    recruits = (x[seeds] + sheet.weights[parents]) / 2

    familiar = np.flatnonzero(~novel)
    count = np.bincount(winners[familiar], minlength=cells)
    wins = state.wins + count
    excess = np.bincount(winners[familiar], (distances - state.radius[winners])[familiar], cells)
    evidence = np.minimum(wins + 2 * (state.radius > 0), MEMORY + count)
    radius = state.radius + excess / np.maximum(evidence, 1)
    weights = np.vstack([sheet.weights, recruits])
    if len(active := np.flatnonzero(count)):
        before = weights[active]
        learners = Population(sheet.name, before, (1, len(active)))
        change = run.backend.learn(learners, x, familiar, RATE, 0.0)[0].weights - before
        # So that a cell's weights stay the mean of all that it has won.
        kept = count[active] / (wins[active] + 1) / (1 - (1 - RATE) ** count[active])
        weights[active] = before + np.minimum(kept, 1)[:, None] * change

    state = Growth(
        np.append(wins, 0 * seeds),
        np.append(load, load[parents]),
        np.append(radius, distances[seeds]),
    )
    return replace(sheet, weights=weights, growth_state=state), parents
