"""Spikes whose truth is known: planted groups, and controls that have none."""

import numpy as np

from snn_ww.polychrony.groups import Group, Raster
from snn_ww.support.seeds import Rng


def poisson(rng: Rng, cells: int, duration: float, rate: float) -> Raster:
    count = rng.poisson(cells * duration * rate)
    return Raster(rng.uniform(0, duration, count), rng.integers(cells, size=count))


def bursts(rng: Rng, cells: int, duration: float, count: int, spread: float) -> Raster:
    """Volleys of two spikes a cell on average, with a Gaussian profile of that spread."""
    times = rng.normal(rng.uniform(0, duration, count).repeat(2 * cells), spread)
    return Raster(times, rng.integers(cells, size=len(times)))


def degraded(rng: Rng, spikes: Raster, jitter: float, loss: float = 0.0) -> Raster:
    """With Gaussian noise of the spread `jitter` on each time, and a share of the spikes lost."""
    moved = Raster(rng.normal(spikes.times, jitter), spikes.neurons)
    return moved.take(rng.random(len(moved.times)) >= loss)


def shuffled(rng: Rng, spikes: Raster) -> Raster:
    """The times dealt out anew: each cell keeps its count, and the population its rhythm."""
    return Raster(rng.permutation(spikes.times), spikes.neurons)


def random_group(
    rng: Rng, cells: int, size: int, span: float, duration: float, repeats: int
) -> Group:
    """A group with random members, lags and onsets. `group.at(group.onsets)` gives its spikes."""
    lags = np.sort(np.concatenate([[0, span], rng.uniform(0, span, size - 2)]))
    onsets = np.sort(rng.uniform(0, duration, repeats))
    return Group(rng.choice(cells, size, replace=False), lags, onsets)


def likeness(one: Group, other: Group) -> float:
    """The share of the members of either that both have, at relative lags within 2 ms."""
    _, own, theirs = np.intersect1d(one.neurons, other.neurons, return_indices=True)
    shifts = one.lags[own] - other.lags[theirs]
    shared = (np.abs(shifts[:, None] - shifts) <= 0.002).sum(axis=1).max(initial=0)
    return float(shared / (len(one) + len(other) - shared))
