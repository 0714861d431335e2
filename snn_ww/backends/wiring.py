"""The latency circuit's constants, read by both simulators.

A value x in (0, 1] is one spike, a fraction 1 - x into a phase. Times are in steps.
The layers that fill their phase first multiply their values by a gain.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from snn_ww.network import Layer, layers
from snn_ww.network.spikes import Spikes
from snn_ww.network.weights import PlaceFields, Population, log_density, monomials
from snn_ww.parameters.bounds import POSITION_SIDES
from snn_ww.support.compiled import helper, kernel

GUARD = 1e-10
"""A cell must pass threshold by this much, so that rounding cannot move a spike by a step."""

POSITION_SIDE = POSITION_SIDES["latency"]

PEAK_TUNING = 0.75**2
"""A position cell's value at its centre."""

LOG_GATE = float(np.log(1e5))
"""Log threshold of a bank's normaliser. It silences shares below exp(-LOG_GATE)."""

PEAK_POWER = 16
"""The norm of this order stands for a layer's largest value. A normaliser can sum it."""

KNEES = 0.1, 0.9
"""The shares of the phase between which the ramp of a map with filled inputs is slow."""

SLOW_RANGE = 0.6, 0.9
"""The distances that this ramp reaches at its knees, relative to the typical distance."""


def filled_length(layer: Layer) -> float:
    """The length of a layer's code if its spikes fill their phase, and otherwise 0."""
    if isinstance(layer, layers.GridPool):
        return layer.length
    return float(layer.on_and_off)


@kernel(fastmath={"reassoc", "contract"})
def soft_peaks(values: np.ndarray) -> np.ndarray:
    """A little more than each row's largest value, as a column. It is 1 for a silent row."""
    peaks = np.ones((len(values), 1))
    for row in range(len(values)):
        total = 0.0
        for column in range(values.shape[1]):
            total += np.float64(values[row, column]) ** PEAK_POWER
        if total > 0:
            peaks[row] = total ** (1 / PEAK_POWER)
    return peaks


def restoring(levels: np.ndarray, length: float | np.ndarray) -> np.ndarray:
    """The factor that gives each row the `length`, as a column. It is 1 for a silent row."""
    heard = np.sqrt(np.vecdot(levels, levels))
    return np.divide(length, heard, np.ones_like(heard), where=heard > 0)[:, None]


@dataclass(frozen=True, eq=False)
class Volley:
    """The values that a layer hears, as (cycles, inputs), and the spikes that carry them."""

    values: np.ndarray
    filled: tuple[slice, ...] = ()
    """The inputs of each source that fills its phase."""
    given_scales: np.ndarray | None = None
    """The scales, if they do not follow from the values, as after noise."""

    @cached_property
    def scales(self) -> np.ndarray:
        """For each input, the value that a spike at the start of the phase stands for."""
        if self.given_scales is not None:
            return self.given_scales
        if not self.filled:
            return np.broadcast_to(1.0, self.values.shape)
        scales = np.ones(self.values.shape)
        for part in self.filled:
            scales[:, part] = soft_peaks(self.values[:, part])
        return scales

    @property
    def levels(self) -> np.ndarray:
        """The share of the phase that is left after each input's spike."""
        return self.values / self.scales if self.filled else self.values

    def scaled(self, charges: np.ndarray) -> np.ndarray:
        """What each input delivers, once its synapses have undone the gain."""
        return charges * self.scales if self.filled else charges

    def arriving_at(self, levels: np.ndarray) -> "Volley":
        """What is heard if the spikes come at other levels. Each filled source keeps its length."""
        if not self.filled:
            return Volley(levels)
        scales = np.ones(levels.shape)
        for part in self.filled:
            length = np.linalg.norm(self.values[:, part], axis=1)
            scales[:, part] = restoring(levels[:, part], length)
        return Volley((levels * scales).astype(np.float32), self.filled, scales)


@kernel()
def to_spikes(values: np.ndarray, steps: int) -> Spikes:
    size = 1
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            size += values[row, column] > GUARD
    cycle, cell, time = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size)
    n = 0
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            exact = steps * (1 - min(np.float64(values[row, column]), 1.0))
            cycle[n], cell[n], time[n] = row, column, max(exact, np.floor(exact + steps * GUARD))
            n += values[row, column] > GUARD
    return Spikes(cycle[:n], cell[:n], time[:n])


@kernel(boundscheck=True)
def to_values(spikes: Spikes, steps: int, shape: tuple[int, int]) -> np.ndarray:
    values = np.zeros(shape, np.float32)
    for n in range(len(spikes.time)):
        values[spikes.cycle[n], spikes.cell[n]] = 1 - spikes.time[n] / steps
    return values


@kernel(boundscheck=True)
def to_distances(spikes: Spikes, ramp: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The distance that the ramp has reached at each spike of a map. Silence is at its top."""
    distances = np.empty(shape)
    distances[:] = np.sqrt(2 * ramp[-1])
    for n in range(len(spikes.time)):
        step = min(int(spikes.time[n]), len(ramp) - 2)
        height = ramp[step] + (spikes.time[n] - step) * (ramp[step + 1] - ramp[step])
        distances[spikes.cycle[n], spikes.cell[n]] = np.sqrt(2 * height)
    return distances


def to_leads(spikes: Spikes, steps: int, lag: float, shape: tuple[int, int]) -> np.ndarray:
    """The steps by which each spike leads the inhibition, which comes `lag` after the first."""
    closes = np.full(shape[0], float(steps))
    np.minimum.at(closes, spikes.cycle, spikes.time + lag)
    leads = np.zeros(shape, np.float32)
    leads[spikes.cycle, spikes.cell] = np.maximum(closes[spikes.cycle] - spikes.time, 0)
    return leads


@dataclass(frozen=True, eq=False)
class WinnerTakeAll:
    """A population wired for a race to threshold under a common ramp.

    When the input phase ends a cell holds bias + gain w.x - energy |x|^2 / 2. That is the cosine
    in the what layer, and minus half the squared distance in the map.
    """

    population: Population
    steps: int
    leak: float  # fraction of the integrated input that is lost in one step
    delay: int  # steps by which inhibition lags; 0 arbitrates within the step
    length: float = 0.0  # of a map's input, if all of its sources fill their phase

    @cached_property
    def squares(self) -> np.ndarray:
        return np.vecdot(self.population.weights, self.population.weights)

    @cached_property
    def drive(self) -> np.ndarray:
        """gain w, as (cells, inputs)."""
        if not self.population.cosine:
            return self.population.weights.copy()
        return self.population.weights / np.sqrt(np.maximum(self.squares, 1e-30))[:, None]

    @cached_property
    def mirrored(self) -> bool:
        """Whether the second half of the inputs has the weights of the first, turned negative."""
        half = self.drive.shape[1] // 2
        return np.array_equal(self.drive[:, :half], -self.drive[:, half:])

    @cached_property
    def bias(self) -> np.ndarray:
        return -self.energy * self.squares / 2

    @property
    def energy(self) -> float:
        return 0.0 if self.population.cosine else 1.0

    @property
    def threshold(self) -> float:
        return 1.0 if self.population.cosine else 0.0

    @property
    def span(self) -> float:
        """The ramp ends where a cosine of T fires, or beyond the greatest possible distance."""
        if self.population.threshold is not None:
            return 1 - self.population.threshold
        if self.length:  # no value and no weight is negative
            return 0.51 * float(self.length**2 + self.squares.max())
        return (self.population.weights.shape[1] + 1) / 2

    @property
    def power(self) -> int:
        """The map's ramp accelerates, which makes latency proportional to distance."""
        return 1 if self.population.cosine else 2

    @cached_property
    def pace(self) -> tuple[float, ...]:
        """The slope of the ramp's progress at the start, and its change at each of the knees.

        A map with filled inputs spends most of its phase on the distances that decide a vote.
        The typical distance is about that from an input to a cell drawn at random.
        """
        if not self.length:
            return 1.0, 0.0, 0.0
        centre = self.population.weights.mean(axis=0)
        typical = self.length**2 + self.squares.mean() - 2 * centre @ centre
        share = np.sqrt(max(typical / (2 * self.span), 0.01))
        slopes = np.diff([0, *(share * np.array(SLOW_RANGE)), 1]) / np.diff([0, *KNEES, 1])
        return tuple(np.diff(slopes, prepend=0).tolist())

    @cached_property
    def ramp(self) -> np.ndarray:
        """The ramp's height at each step boundary. It is straight between them."""
        since = np.maximum(np.arange(self.steps + 1)[:, None] / self.steps - (0, *KNEES), 0)
        return self.span * (since @ self.pace) ** self.power

    @property
    def wave_lag(self) -> float:
        """Steps that the lateral wave needs per cell. It crosses the sheet within one phase."""
        return (self.steps - 2) / float(np.hypot(*self.population.shape))


@dataclass(frozen=True, eq=False)
class Banks:
    """Place cells, wired so that their latency is their log density."""

    fields: PlaceFields
    steps: int
    weights: np.ndarray  # (place cells, position cells)
    slope: np.ndarray  # (banks,) the ramp's rise in one step, and the normaliser's growth rate


def wire_banks(fields: PlaceFields, steps: int) -> Banks:
    # Quadratic B-splines with centres u and spacing h sum to 1, to x when weighted by u, and to
    # x^2 when weighted by u^2 - h^2 / 4. So any log-Gaussian is an exact linear read-out.
    readout = monomials(spline_centres(POSITION_SIDE))
    readout[:, [3, 5]] -= (2 / (POSITION_SIDE - 2)) ** 2 / 4
    weights = log_density(fields.prior, fields.mean, fields.covariance) @ readout.T
    # A term common to a bank cancels in equation 7. Removing the largest keeps every cell below
    # threshold until the ramp starts, and the best one close to it.
    weights -= _bank_maximum(weights, fields)[fields.bank]
    # Any position excites one 3 x 3 patch, so the patch's least weight bounds a cell's potential.
    least = weights.reshape(-1, POSITION_SIDE, POSITION_SIDE)
    for _ in range(2):
        least = np.minimum(np.minimum(least[:, :-2], least[:, 1:-1]), least[:, 2:]).mT
    slope = (LOG_GATE + 1 - _bank_maximum(least, fields).min(axis=(1, 2))) / steps
    return Banks(fields, steps, weights, slope)


def _bank_maximum(values: np.ndarray, fields: PlaceFields) -> np.ndarray:
    first, last = fields.starts[:-1], fields.starts[1:] - 1
    members = (values[np.minimum(first + k, last)] for k in range((last - first).max() + 1))
    return reduce(np.maximum, members)


def spline_centres(side: int) -> np.ndarray:
    """The preferred positions of side x side cells that cover the square from -1 to 1."""
    centres = -1 + 2 * (np.arange(side) - 0.5) / (side - 2)
    return np.stack(np.meshgrid(centres, centres, indexing="ij"), axis=-1).reshape(-1, 2)


@kernel()
def position_tuning(positions: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The nine cells that each position excites, and their quadratic B-spline values."""
    cells, values = np.empty((len(positions), 9), np.int32), np.empty((len(positions), 9))
    for n in range(len(positions)):
        row, down = _splines(positions[n, 0], side)
        column, across = _splines(positions[n, 1], side)
        for r in range(3):
            for c in range(3):
                cells[n, 3 * r + c] = (row + r) * side + column + c
                values[n, 3 * r + c] = down[r] * across[c]
    return cells, values


@kernel()
def position_spikes(positions: np.ndarray, steps: int) -> Spikes:
    cycle = np.empty(9 * len(positions), np.int32)
    cell, time = np.empty(len(cycle), np.int32), np.empty(len(cycle))
    n = np.uint64(0)
    for start in range(0, len(positions), 256):
        cells, values = position_tuning(positions[start : start + 256], POSITION_SIDE)
        for row in range(len(cells)):
            for i in range(9):
                cycle[n], cell[n] = start + row, cells[row, i]
                time[n] = steps * (1 - values[row, i])
                n += np.uint64(values[row, i] > GUARD)
    return Spikes(cycle[:n], cell[:n], time[:n])


@helper(inline="always")
def _splines(x: float, side: int) -> tuple[int, tuple[float, float, float]]:
    scaled = (x + 1) * (side - 2) / 2
    first = min(int(scaled), side - 3)
    u = scaled - first
    return first, ((1 - u) ** 2 / 2, 0.5 + u * (1 - u), u * u / 2)
