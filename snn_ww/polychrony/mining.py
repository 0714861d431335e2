"""Finding polychronous groups in recorded spikes.

Pairs of cells that often fire at one lag are the seeds. A seed grows by turns: the cells that fire
at a fixed lag from its occurrences become members, and the times at which enough members fire
become its occurrences. The result is a group if chance cannot explain it.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from snn_ww.polychrony.groups import Group, Raster, agreeing
from snn_ww.polychrony.peaks import Peaks, Trains
from snn_ww.support.checks import require

RELIABILITY = 0.4
"""The least share of a group's occurrences in which each member fires, and the reverse."""

NOVELTY = 0.2
"""The least share of members whose spikes no earlier group explains."""

SEED_EVIDENCE, MARGIN = 6.0, 7.0
"""In nats: what makes a pair worth trying, and what a group needs beyond its price."""

ROUNDS, PATIENCE = 8, 500
"""Turns in which a seed may grow, and seeds in a row that may fail before the search ends."""

SYNCHRONY, SEPARATION = 3, 10
"""In tolerances: the span up to which a pattern is a volley, and the least time between two."""


class _Pattern(NamedTuple):
    cells: np.ndarray
    lags: np.ndarray
    onsets: np.ndarray


def find_groups_in_spikes(
    times: Any,
    neurons: Any,
    *,
    tolerance: float = 0.002,
    max_gap: float = 0.05,
    min_size: int = 3,
    min_repeats: int = 5,
) -> list[Group]:
    """The patterns of time-locked spikes that repeat beyond chance, the most evident first.

    A neuron may belong to several groups, and appears once in each. Synchronous volleys and bursts
    are not groups.

    Parameters
    ----------
    times, neurons : each spike's time in seconds and its neuron's index, in any order.
    tolerance : seconds by which a spike may miss its place. A second pass allows twice that.
    max_gap : the longest pause within a group, in seconds.
    min_size, min_repeats : the fewest neurons in a group, and the fewest times that it occurs.

    Examples
    --------
    >>> onsets = np.random.default_rng(0).uniform(0, 20, 30)
    >>> times = np.add.outer(onsets, [0, 0.004, 0.011, 0.019]).ravel()
    >>> (group,) = find_groups_in_spikes(times, [7, 2, 9, 4] * 30)
    >>> group.neurons.tolist(), group.lags.round(3).tolist()
    ([7, 2, 9, 4], [0.0, 0.004, 0.011, 0.019])
    """
    require("tolerance", tolerance, 1e-6)
    require("max_gap", max_gap, tolerance)
    require("min_size", min_size, 3, whole=True)
    require("min_repeats", min_repeats, 2, whole=True)
    if max_gap > 1000 * tolerance:
        raise ValueError(f"max_gap must be at most 1,000 tolerances, got {max_gap!r} s")
    spikes = Raster.checked(times, neurons)
    if len(spikes.times) < min_size * min_repeats:
        return []
    explained = np.zeros(len(spikes.times), bool)
    found: list[tuple[float, Group, np.ndarray]] = []
    for width in (tolerance, 2 * tolerance):
        found += _search(Trains(spikes, width), explained, max_gap, min_repeats)
    # A part that several groups have in common may have been found before any of them.
    explained[:], groups = False, []
    for _, group, hits in sorted(found, key=lambda row: -row[0]):
        if len(group) >= min_size and _is_new(hits, explained):
            explained[hits[hits >= 0]] = True
            groups.append(group)
    return groups


def _is_new(hits: np.ndarray, explained: np.ndarray) -> bool:
    """Whether most spikes of enough members are unexplained. `hits` is (onsets, members)."""
    new = (explained[hits] & (hits >= 0)).sum(axis=0) < (hits >= 0).sum(axis=0) / 2
    return bool(new.sum() >= max(2, NOVELTY * len(new)))


def _search(
    trains: Trains, explained: np.ndarray, gap: float, repeats: int
) -> Iterator[tuple[float, Group, np.ndarray]]:
    """Each new group with its evidence and its spikes, which are marked as `explained`."""
    failures, tried = 0, explained.copy()
    for cells, lags in _seeds(trains, gap, repeats):
        hits = trains.hits(cells, lags, onsets := trains.times_of(cells[0]))
        paired = hits[:, 1] >= 0
        onsets = onsets[paired & ~tried[hits].all(axis=1)]
        if len(onsets) < max(repeats, paired.sum() / 2):
            continue
        failures += 1
        seed = _Pattern(cells, lags, _apart(onsets, np.ones(len(onsets)), gap))
        surplus, members, hits = _grow(trains, seed, explained, gap, repeats)
        tried[hits[hits >= 0]] = True
        if surplus > MARGIN:
            onsets = _occurrences(trains, members, SEPARATION * trains.tolerance)
            hits = trains.hits(members.cells, members.lags, onsets)
            explained[hits[hits >= 0]] = tried[hits[hits >= 0]] = True
            if np.ptp(members.lags) > SYNCHRONY * trains.tolerance and (hits >= 0).any(0).all():
                yield surplus, _as_group(trains, members.cells, onsets, hits), hits
                failures = 0
        if failures > PATIENCE:
            return


def _seeds(trains: Trains, gap: float, repeats: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The cells and lags of each pair that may be time-locked, the most evident first."""
    pairs = []
    for cell in range(len(trains)):
        peaks = trains.peaks(trains.times_of(cell), 0.0, gap, repeats, SEED_EVIDENCE)
        pairs.append(np.column_stack([np.full(len(peaks.cells), cell), *peaks]))
    table = np.concatenate(pairs)
    table = table[table[:, 0] != table[:, 1]]
    table = table[np.argsort(-table[:, 3], kind="stable")]
    return list(zip(table[:, :2].astype(int), table[:, 2, None] * [0, 1], strict=True))


def _grow(
    trains: Trains, seed: _Pattern, explained: np.ndarray, gap: float, repeats: int
) -> tuple[float, Peaks, np.ndarray]:
    """The surplus of evidence, members and spikes that a seed grows to. Known ones have none.

    The evidence pays a price: the logarithm of the number of ways to choose each member's cell and
    lag, and the onsets. So the chance of any pattern with a surplus of x is about exp(-x).
    """
    cells, lags, onsets = seed
    price = np.log(len(trains) * gap / trains.tolerance)
    best = -np.inf, Peaks(cells, lags, np.zeros(2)), np.empty(0, int)
    for turn in range(ROUNDS):
        # A seed's occurrences include chance coincidences, so it cannot ask for reliable members.
        least = max(repeats, RELIABILITY * len(onsets) if turn else 0)
        peaks = trains.peaks(onsets, lags.min() - gap, lags.max() + gap, least, price)
        if len(peaks.cells) < 3:
            break
        hits = trains.hits(peaks.cells, peaks.lags, onsets)
        chosen = _members(trains, _Pattern(cells, lags, onsets), peaks, hits >= 0, gap)
        members, hits = Peaks(*(column[chosen] for column in peaks)), hits[:, chosen]
        if len(chosen) < 3:
            break
        if not _is_new(hits, explained):
            return -np.inf, members, hits
        if turn:
            cost = len(onsets) * (1 + np.log(trains.slots / len(onsets))) + price * len(chosen)
            before, surplus = best[0], members.evidence.sum() - cost
            if surplus > before:
                best = surplus, members, hits
            if surplus <= before or set(members.cells) == set(cells):
                break
        cells, lags, onsets = members.cells, members.lags, _occurrences(trains, members, gap)
    return best


def _members(
    trains: Trains, pattern: _Pattern, peaks: Peaks, fires: np.ndarray, gap: float
) -> list[int]:
    """The peaks that join a pattern, nearest first, so that its next repeat stays out.

    Two groups may share some spikes. Their other members then take turns, and only one lot joins.
    """
    centred = fires - fires.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    rivals = centred.T @ centred < -max(0.5, 3 / np.sqrt(len(fires)))
    excluded = rivals | (peaks.cells[:, None] == peaks.cells)
    # Of two peaks of one cell, a much weaker one is not its place in the group.
    strongest = np.zeros(len(trains))
    np.maximum.at(strongest, peaks.cells, peaks.evidence)
    offsets = np.abs(peaks.lags[:, None] - pattern.lags)
    held = ((offsets <= trains.tolerance) & (peaks.cells[:, None] == pattern.cells)).any(axis=1)
    free, chosen = peaks.evidence > strongest[peaks.cells] / 2, []
    distance = np.where(held, -peaks.evidence, offsets.min(axis=1))
    while (near := free & (distance <= gap)).any():
        chosen.append(best := int(np.where(near, distance, np.inf).argmin()))
        free &= ~excluded[best]
        distance = np.minimum(distance, np.abs(peaks.lags - peaks.lags[best]))
    return chosen


def _occurrences(trains: Trains, members: Peaks, separation: float) -> np.ndarray:
    """The times at which so many members fire in their places that chance seldom does as much."""
    size = len(members.cells)
    shifted = [trains.times_of(cell) - lag for cell, lag in zip(*members[:2], strict=True)]
    onsets, votes = agreeing(np.concatenate(shifted), trains.tolerance)
    needs = np.arange(max(3, int(np.ceil(RELIABILITY * size))), size + 1)
    onsets = _apart(onsets[votes >= needs[0]], votes[votes >= needs[0]], separation)
    counts = (trains.hits(members.cells, members.lags, onsets) >= 0).sum(axis=1)
    chance = needs * trains.slots * bdtrc(needs - 1, size, trains.chance[members.cells].mean())
    surplus = (counts[:, None] >= needs).sum(axis=0) - 2 * chance
    # A match far below the best is rather another group with a part in common.
    return onsets[counts >= max(needs[surplus.argmax()], 0.55 * counts.max(initial=0))]


def _apart(onsets: np.ndarray, scores: np.ndarray, separation: float) -> np.ndarray:
    """The best of each run of close onsets, so that one burst counts once."""
    run = np.cumsum(np.diff(onsets, prepend=-np.inf) > separation)
    order = np.lexsort((-scores, run))
    return onsets[order[np.diff(run, prepend=0) > 0]]


def _as_group(trains: Trains, cells: np.ndarray, onsets: np.ndarray, hits: np.ndarray) -> Group:
    """A group in which each lag is the mean of its spikes."""
    lags = np.mean(trains.times[hits] - onsets[:, None], axis=0, where=hits >= 0)
    order, first = np.argsort(lags, kind="stable"), lags.min()
    return Group(trains.names[cells[order]], lags[order] - first, onsets + first)
