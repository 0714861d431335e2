"""The Poisson circuit's constants, read by both simulators. Seconds, hertz and millivolts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from snn_ww.backends.wiring import PEAK_TUNING, spline_centres
from snn_ww.network.weights import PlaceFields, Population, derived, log_density, monomials
from snn_ww.parameters.bounds import POSITION_SIDES

PEAK_RATE = 200.0
"""Of an input cell. The refractory period holds every other cell to the same limit."""
REFRACTORY = 0.005
REST, THRESHOLD, FLOOR = -65.0, -50.0, -90.0

RESET = 10.0
"""A spike lowers its cell by this much, and the inhibition lowers the others by the same. So the
competition leaves the differences between cells, which are the evidence, as they are."""
INHIBITION_DELAY = 0.001
INTERNEURON_TAU, INTERNEURON_KICK = 0.005, 20.0

TRACE_TAU = 0.05
RHYTHM = 50.0
"""Volleys a second in a typical competition. They share a presentation's rate."""

POSITION_SIDE = POSITION_SIDES["poisson"]
PLATEAU = 0.03
"""How long a what spike keeps its bank of place cells listening."""


class Membrane(NamedTuple):
    """A cell with a steady input settles `gain` (match - `least`) above threshold."""

    tau: float
    gain: float
    least: float
    start: float


PLACE_MEMBRANE = Membrane(tau=0.1, gain=150.0, least=RESET / 2 / 150, start=THRESHOLD - RESET / 2)


def membrane(population: Population) -> Membrane:
    if population.threshold is not None:
        return Membrane(tau=0.1, gain=60.0, least=population.threshold, start=REST)
    return Membrane(tau=0.1, gain=120.0, least=0.1, start=REST)


@dataclass(frozen=True)
class Stimuli:
    """The gain control of each cycle. A cell's match is tonic + scale (gain w.x + bias).

    That is the cosine in the what layer, and 1 - |x - w|^2 / |x|^2 in the map.
    """

    steps: int
    contrast: np.ndarray  # the value of x that fires at the peak rate
    scale: np.ndarray
    tonic: np.ndarray

    @classmethod
    def of(cls, population: Population, x: np.ndarray, steps: int) -> "Stimuli":
        contrast = np.maximum(x.max(axis=1), 1e-30).astype(float)
        squares = np.vecdot(x, x).astype(float)
        if population.cosine:
            return cls(steps, contrast, 1 / np.sqrt(np.maximum(squares, 1e-30)), 0 * squares)
        size = np.maximum(squares, x.shape[1] / 16)  # a faint input must not raise the gain
        return cls(steps, contrast, 2 / size, 1 - squares / size)


@derived
def place_weights(fields: PlaceFields) -> np.ndarray:
    """Equation 7 at each position cell's centre, as (position cells, place cells).

    Scaled so that a place cell's match is the share that it takes of the position.
    """
    log = monomials(spline_centres(POSITION_SIDE))
    log = log @ log_density(fields.prior, fields.mean, fields.covariance).T
    log -= np.logaddexp.reduceat(log, fields.starts[:-1], axis=1)[:, fields.bank]
    return PEAK_TUNING * np.exp(np.maximum(log, -50))
