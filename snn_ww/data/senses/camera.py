"""From an event camera's recording to the spikes of a sheet of input cells."""

from typing import Annotated

import numpy as np
from pydantic import Field

from snn_ww.data.senses.form import SignalForm, surveyed
from snn_ww.data.signals.content import Events, Signals
from snn_ww.data.signals.events import in_order
from snn_ww.data.signals.sounds import check_length
from snn_ww.parameters.bounds import ImageSide, TimeBins
from snn_ww.support import limits
from snn_ww.support.compiled import kernel
from snn_ww.support.sensed import Sensed
from snn_ww.support.values import expect

LONGEST_SIDE, TIME_BINS = 48, 4
"""By default, the most cells along a side of the sheet, and the parts of a recording."""

HOT_TIMES, HOT_MORE = 4, 8
"""A hot pixel has so many times the events of its second busiest neighbour, and so many more.
It exceeds a usual busy pixel by as much, so that a sparse camera's pixels are not all hot."""

BUSY_RANK = 16
"""A usual busy pixel is the one at a quarter of the active ones, but at least at this rank."""

STRAYS, STRAY_MARGIN = 0.005, 0.25
"""The share of the events at either end that may be strays, and how far they must then lie from
the others, as a share of the time that those take."""

FEWEST, MOST = 3.3, 4.2
"""The spikes of a typical active input cell for which the what layer's gain is made."""

MOST_OUTSIDE = 0.25
"""The share of a recording's events that may lie beyond all pixels that were seen in training."""

CameraSide = Annotated[int, Field(ge=1, le=limits.CAMERA_SIDE)]


class Camera(SignalForm):
    """Lets each event of a recording fire an input cell, at its own time.

    The sheet has an ON and an OFF cell at each place for each part of the recording's time.

    Parameters
    ----------
    size : the camera's height and width, in pixels.
    sheet : the height and width of the sheet. If it is smaller, pixels share their cells.
    time_bins : the equal parts into which a recording's time is cut.
    steps : the milliseconds for which a recording may be played.
    seconds : the median length of the training recordings.
    """

    size: tuple[CameraSide, CameraSide]
    sheet: tuple[ImageSide, ImageSide]
    time_bins: TimeBins = TIME_BINS
    steps: Annotated[int, Field(ge=2, le=60_000)] = 320
    seconds: Annotated[float, Field(ge=0, le=limits.SIGNAL_SECONDS)] = 0.3

    sense = "events"

    @property
    def input_shape(self) -> tuple[int, ...]:
        return (*self.sheet, 2 * self.time_bins)

    @classmethod
    def learn(
        cls, signals: Signals, sheet: tuple[int, int] | None, time_bins: int | None, steps: int
    ) -> "Camera":
        """Return the sensor for these training recordings."""
        sample = surveyed(signals)
        found = [each for each in map(sample.through(_extent), range(len(sample))) if each]
        expect(found, "recordings with events", "only empty ones")
        *sides, lengths = np.transpose(found)
        rows, columns = (int(side.max()) for side in sides)
        pooled = -(-max(rows, columns) // LONGEST_SIDE)
        sheet = sheet or (-(-rows // pooled), -(-columns // pooled))
        return cls((rows, columns), sheet, time_bins or TIME_BINS, steps, float(np.median(lengths)))

    def sensed(self, signal: Events) -> Sensed:
        events, notes = _cleaned(signal)
        size = events.size or self.size
        if events.size is None:
            inside = (events.y < size[0]) & (events.x < size[1])
            if outside := len(inside) - np.count_nonzero(inside):
                if outside > MOST_OUTSIDE * len(inside):
                    raise ValueError(
                        f"expected events within {size[1]} x {size[0]} pixels, as in training, "
                        f"got up to {events.x.max() + 1} x {events.y.max() + 1}"
                    )
                events = events.take(inside)
                notes.append(f"{outside:,} events beyond the sheet left out")
        if not len(events.t):
            return Sensed.of_spikes([np.empty((2, 0), np.int32)], self.input_shape, "no events")
        span = int(events.t[-1] - events.t[0]) + 1
        played = min(max(span, 500 * self.steps), 1000 * self.steps)
        if played != span:
            notes.append(f"played at {span / played:.3g} times its speed")
        cells, counts = _cells(*events[:4], size, self.sheet, self.time_bins)
        if (charge := _charge(counts)) != 1:
            notes.append(f"{charge:.3g} spikes an event")
        spikes = _fired(cells, events.t, played / span / 1000, charge, counts, self.steps)
        return Sensed.of_spikes([spikes], self.input_shape, "; ".join(notes))


def _charge(counts: np.ndarray) -> float:
    """The spikes for each event that bring the cells' counts into the range of the what layer.

    Events are multiplied only if even the busy cells have few, which noise cannot feign. They are
    thinned only if most cells have many, which one flickering lamp cannot.
    """
    busy, most = counts @ counts / counts.sum(), (counts.sum() / np.sqrt(counts).sum()) ** 2
    return float(np.clip(1, FEWEST / busy, MOST / most))


def _extent(signal: Events) -> tuple[int, int, float] | None:
    """The rows and columns of a recording's camera, as far as it tells them, and its seconds."""
    if not len((events := _cleaned(signal)[0]).t):
        return None
    size = signal.size or (int(signal.y.max()) + 1, int(signal.x.max()) + 1)
    return (*size, (events.t[-1] - events.t[0]) / 1e6)


def _cleaned(events: Events) -> tuple[Events, list[str]]:
    """A recording in order, without hot pixels and stray events, and notes on those."""
    events, notes = in_order(events), []
    if len(events.t):
        is_hot, hot = _hot(events.x, events.y)
        if hot:
            events = events.take(~is_hot)
            notes.append(f"{hot:,} hot pixel{'s' * (hot > 1)} left out")
    if count := len(t := events.t):
        first, last = t[int(STRAYS * count)], t[-1 - int(STRAYS * count)]
        margin = int(STRAY_MARGIN * (last - first))
        start, stop = np.searchsorted(t, [first - margin, last + margin + 1])
        if strays := count - (stop - start):
            events = events.take(slice(start, stop))
            notes.append(f"{strays:,} stray event{'s' * int(strays > 1)} left out")
        check_length((events.t[-1] - events.t[0]) / 1e6)
    return events, notes


@kernel()
def _hot(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, int]:
    """Which events come from hot pixels, and the number of those pixels."""
    counts = np.zeros((y.max() + 3, x.max() + 3), np.int32)
    for i in range(len(x)):
        counts[y[i] + 1, x[i] + 1] += 1
    hot, active = np.zeros(counts.shape, np.bool_), counts.ravel()[counts.ravel() > 0]
    place = len(active) - max(len(active) // 4, BUSY_RANK)
    least = HOT_MORE + (HOT_TIMES * np.partition(active, place)[place] if place >= 0 else 0)
    for row in range(1, counts.shape[0] - 1):
        for column in range(1, counts.shape[1] - 1):
            if counts[row, column] > least:
                rivals = 0  # among the nine pixels here, its own included
                for r in range(row - 1, row + 2):
                    for c in range(column - 1, column + 2):
                        rivals += HOT_TIMES * counts[r, c] + HOT_MORE >= counts[row, column]
                hot[row, column] = rivals < 3
    is_hot = np.empty(len(x), np.bool_)
    for i in range(len(x)):
        is_hot[i] = hot[y[i] + 1, x[i] + 1]
    return is_hot, hot.sum()


@kernel()
def _cells(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    on: np.ndarray,
    size: tuple[int, int],
    sheet: tuple[int, int],
    bins: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each event's cell in (rows, columns, time bins, ON and OFF), and each cell's events."""
    rows = np.arange(size[0]) * sheet[0] // size[0] * sheet[1]
    columns, pace = np.arange(size[1]) * sheet[1] // size[1], bins / (t[-1] - t[0] + 1)
    cells, counts = np.empty(len(t), np.int32), np.zeros(sheet[0] * sheet[1] * bins * 2, np.int64)
    for i in range(len(t)):
        cells[i] = 2 * (bins * (rows[y[i]] + columns[x[i]]) + int(pace * (t[i] - t[0]))) + 1 - on[i]
        counts[cells[i]] += 1
    return cells, counts


@kernel()
def _fired(
    cells: np.ndarray, t: np.ndarray, pace: float, charge: float, counts: np.ndarray, steps: int
) -> np.ndarray:
    """The (cells, steps) of the spikes. Each event adds `charge`, and a cell fires for each 1.

    A cell fires at most once a step, so further spikes follow in the next steps.
    """
    spikes, n = np.empty((2, int(charge * len(t)) + len(counts)), np.int32), 0
    level, free = np.full(len(counts), 0.5), np.zeros(len(counts), np.int32)
    for i in range(len(t)):
        cell = cells[i]
        level[cell] += charge
        while level[cell] >= 1:
            step = max(int(pace * (t[i] - t[0])), free[cell])
            spikes[0, n], spikes[1, n], free[cell] = cell, step, step + 1
            level[cell], n = level[cell] - 1, n + (step < steps)
    return spikes[:, :n].copy()
