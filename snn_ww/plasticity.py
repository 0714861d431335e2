"""Plasticity as an experimenter would observe it: a map's learning cycle, and a rule's window."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from snn_ww.backends.event.plasticity import adapt
from snn_ww.backends.poisson import most_active
from snn_ww.equations.models import Rule
from snn_ww.learning.synapses import after_batch
from snn_ww.network.activity import Request
from snn_ww.network.columns import STEP, Pairings, all_to_all
from snn_ww.network.lattice import Lattice
from snn_ww.network.layers import KohonenMap
from snn_ww.network.spikes import Spikes
from snn_ww.recording import LayerSpikes
from snn_ww.support.values import expect


@dataclass(frozen=True, eq=False)
class LearningCycle:
    """Spikes, in seconds from the start of the cycle, and the weights that they changed."""

    pool: LayerSpikes
    map: LayerSpikes
    code: np.ndarray
    """The map's input."""
    before: np.ndarray
    """The map's weights, as (cells, inputs)."""
    after: np.ndarray
    lattice: Lattice
    rate: float
    sigma: float
    backend: str
    coding: str

    @property
    def shape(self) -> tuple[int, int]:
        """The map's rows and columns."""
        return self.lattice.shape

    @property
    def winner(self) -> int:
        """The map cell that fires most, and of several such the earliest on average."""
        spikes = Spikes(np.zeros(len(self.map), int), self.map.neurons, self.map.times)
        return int(most_active(spikes, 1, self.map.size)[0])

    @property
    def has_wave(self) -> bool:
        """Whether every cell that learned also fired, woken by the winner's lateral wave."""
        changed = np.abs(self.after - self.before).max(axis=1) > 1e-6
        return bool(np.isin(np.flatnonzero(changed), self.map.neurons).all())

    def lags(self) -> np.ndarray:
        """Seconds from the winner's first spike to each map cell's; NaN for a silent cell."""
        first = np.full(self.map.size, np.nan)
        np.fmin.at(first, self.map.neurons, self.map.times)
        return first - first[self.winner]

    def leads(self) -> np.ndarray:
        """Seconds from each input's latest spike to the winner's; NaN for an input with none.

        If the winner fires several times, this is the mean over its spikes.
        """
        total, count = np.zeros((2, self.pool.size))
        for time in self.map.times[self.map.neurons == self.winner]:
            latest, earlier = np.full(self.pool.size, np.nan), self.pool.times <= time
            np.fmax.at(latest, self.pool.neurons[earlier], self.pool.times[earlier])
            total += np.nan_to_num(time - latest)
            count += np.isfinite(latest)
        return total / np.where(count, count, np.nan)

    def moves(self) -> np.ndarray:
        """The share of the way to the input that each cell's weights went; NaN if already there."""
        way = self.code - self.before
        length = np.vecdot(way, way)
        return np.vecdot(self.after - self.before, way) / np.where(length > 1e-18, length, np.nan)


def learning_cycle(
    model: Any, image: Any, rate: float = 0.1, sigma: float | None = None
) -> LearningCycle:
    """Let a copy of a trained `WhatWhereSOM`'s map learn one image, on the model's backend.

    `sigma` is the neighbourhood's width in cells. The default, a fifth of the map's longer side,
    lets the wave cross the whole sheet.
    """
    backend, network = model.start_run().backend, model.network_
    if not isinstance(network.last, KohonenMap):
        raise ValueError(f"expected a model with a map, got a {type(model).__name__}")
    if network.clocked:
        raise ValueError(
            "expected a map that learns one image in a cycle, got a retinotopic one, which learns "
            "from the spike counts of a mini-batch: follow its weights with a WeightHistory"
        )
    sheet = model.map_
    if model.backend == "rate":
        raise ValueError("expected a spiking backend to observe, got 'rate'")
    sigma = max(sheet.shape) / 5 if sigma is None else sigma
    if not (0 < rate <= 1 and 0 < sigma < np.inf):
        raise ValueError(f"expected a rate in (0, 1] and a sigma above 0, got {rate} and {sigma}")
    images = model.open(image)
    if len(images) != 1:
        raise ValueError(f"expected one image, got {len(images):,}")
    codes = network.values(backend, model.preprocessing_.apply(images), network.last.inputs)
    if not codes.any():
        raise ValueError("expected an image that makes the what layer fire, got a silent one")

    learned, activity = backend.learn(
        sheet, codes, np.array([0]), rate, sigma, Request(spikes=True)
    )
    pool, cells = (
        LayerSpikes.on_timeline([(np.array([onset]), activity.spikes[role])], size, model.dt)
        for role, size, onset in (
            ("input", codes.shape[1], 0),
            ("cells", len(sheet), backend.phase_steps),
        )
    )
    if not len(cells):
        raise ValueError("expected an image that makes the map fire, got no spike from it")
    return LearningCycle(
        pool=pool,
        map=cells,
        code=codes[0],
        before=sheet.weights,
        after=learned.weights,
        lattice=sheet.lattice,
        rate=rate,
        sigma=sigma,
        backend=model.backend,
        coding=model.coding,
    )


def pairing_window(rule: Rule, lags: Any, weight: float = 0.1, rate: float = 0.1) -> np.ndarray:
    """Measure a rule's STDP window: the change in a weight after one pair of spikes.

    One cell fires once, and each of its synapses gets one spike at another time. The result comes
    from the code with which `event` learns, before any synaptic scaling.

    Parameters
    ----------
    rule : a `Rule`. One that follows only rates has a flat window.
    lags : the seconds from the input's spike to the cell's, in whole milliseconds of either sign.
    weight : that of every synapse before the pairing.
    rate : the learning rate.

    Returns
    -------
    The change for each lag.

    Examples
    --------
    >>> from snn_ww.network import rules
    >>> np.sign(pairing_window(rules.pair_stdp(), [-0.01, 0.01])).tolist()
    [-1.0, 1.0]
    """
    expect(isinstance(rule, Rule), "a Rule, such as rules.pair_stdp()", repr(rule))
    rule.check_strings()
    leads = np.asarray(lags, float).ravel() / STEP
    is_whole = leads.size and np.allclose(leads, np.rint(leads)) and np.abs(leads).max() <= 10_000
    expect(is_whole, "lags of whole milliseconds, up to 10 s", lags)
    leads, one = np.rint(leads).astype(np.int32), np.zeros(1, np.int64)
    steps, count = 2 * int(np.abs(leads).max()) + 1, len(leads)
    w, train = np.full((1, count), weight), np.arange(steps)[None] == steps // 2
    if rule.timed:
        inputs = Spikes(0 * leads, np.arange(count, dtype=np.int32), steps // 2 - leads)
        pairings = Pairings(all_to_all(count), w, None, inputs, one, one, one, one + 1.0, train)
        w = w + adapt("pair", rule, pairings, rate)
    rates = np.full((1, count), 1 / steps)
    return after_batch(rule, w, rates, rates[:, :1], rate)[1][0] - weight
