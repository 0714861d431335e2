"""Online learning in a population, by whichever kernel suits its neighbourhood."""

import numpy as np

from snn_ww.backends.event import blocks, shortlist
from snn_ww.backends.event.rule import Kohonen
from snn_ww.backends.wiring import WinnerTakeAll

EXACT_WEIGHTS = 150_000
"""Populations up to this size learn in float64, and so stay on the rate model's path. Larger ones
learn twice as fast in float32, whose rounding turns a close race every few ten thousand steps."""


def learn(
    race: WinnerTakeAll, x: np.ndarray, order: np.ndarray, rate: float, sigma: float, threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights after learning, and each step's winner and its spike time (-1 if silent)."""
    population, window = race.population, race.population.lattice.window(sigma)
    rule = Kohonen(population.cosine, race.threshold, race.ramp, rate, window)
    w = population.weights.astype(float if population.weights.size <= EXACT_WEIGHTS else np.float32)
    # Moving cells one by one pays up to a tenth of them, or more if they have few inputs.
    cells, inputs = w.shape
    moved = (2 * window.reach_down + 1) * (2 * window.reach_across + 1)
    narrow = not population.cosine and moved * (inputs + 16) <= cells * (inputs / 10 + 8)
    winners, times = (shortlist if narrow else blocks).learn(w, rule, x, order, threads)
    return w.astype(float, copy=False), winners, times
