"""From a trial of spike trains to each cell's counts over time, which a map takes."""

from typing import Annotated

import numpy as np
from pydantic import Field

from snn_ww.data.senses.form import SignalForm
from snn_ww.data.signals.content import Signals, Trial
from snn_ww.data.signals.trains import check_length
from snn_ww.parameters.bounds import TimeBins
from snn_ww.support.sensed import Sensed
from snn_ww.support.values import Positive, array, expect

TIME_BINS, MOST_VALUES = 8, 40_000
"""By default a trial is cut into so many bins, or into fewer if it would have more values."""

HEADROOM = 2.0
"""The count that gives the value 1, as a multiple of the highest in training."""

MOST_UNKNOWN = 0.25
"""The share of a trial's spikes that may come from cells, or at times, that training never saw."""


class Histogram(SignalForm):
    """Counts each cell's spikes in bins of time, as a picture with a row for each cell.

    A spike is shared between the two nearest bins, so a small shift makes a small change. The
    values are square roots, in which a Poisson count is equally noisy at any rate.

    Parameters
    ----------
    start, stop : the seconds of a trial that the bins cover.
    time_bins : their number.
    full_count : the count that gives the value 1.
    size : the number of cells, if the training trials stated it.
    cells : those that fired in training, in ascending order.
    """

    start: float
    stop: float
    time_bins: TimeBins
    full_count: Annotated[float, Field(gt=0)]
    size: Positive | None
    cells: np.ndarray = array("cells", types="i", least=0)

    sense = "trains"

    @property
    def input_shape(self) -> tuple[int, ...]:
        return len(self.cells), self.time_bins

    @property
    def seconds(self) -> float:
        """The length of a trial."""
        return self.stop - self.start

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths)
        is_sound = len(self.cells) and (np.diff(self.cells) > 0).all() and self.seconds > 0
        expect(is_sound, "ascending cells, and a start before the stop", "others")

    @classmethod
    def learn(cls, signals: Signals, time_bins: int | None) -> "Histogram":
        """Return the sensor for these training trials."""
        trials = list(map(signals.through(_checked), range(len(signals))))
        expect(fired := [each for each in trials if len(each.times)], "spikes", "empty trials")
        first, last = np.transpose([(each.times.min(), each.times.max()) for each in fired])
        is_open = [each.length is None for each in fired]
        if len(fired) > 3 and all(is_open) and (np.sort(first)[1:] > np.sort(last)[:-1]).all():
            raise ValueError(
                "expected times from each trial's own start, got trials that follow one another "
                "on one clock: subtract each one's start"
            )
        start, stop = min(first.min(), 0), max(last.max(), *(each.length or 0 for each in trials))
        cells = np.unique(np.concatenate([np.unique(each.cells) for each in fired]))
        bins = time_bins or int(np.clip(MOST_VALUES // len(cells), 1, TIME_BINS))
        settings = float(start), float(max(stop, start + 1e-3)), bins
        draft = cls(*settings, 1.0, trials[0].size, cells)
        most = max(float(draft._counts(each.times, each.cells).max()) for each in fired)
        return cls(*settings, HEADROOM * most, trials[0].size, cells)

    def sensed(self, signal: Trial) -> Sensed:
        times, cells, size, _ = _checked(signal)
        if size and self.size:
            expect(size == self.size, f"{self.size:,} cells, as in training", f"{size:,}")
        is_known = self.cells[np.searchsorted(self.cells[:-1], cells)] == cells
        in_time = np.abs(times - (self.start + self.stop) / 2) <= 0.6 * self.seconds
        notes, strange = [], len(times) - np.count_nonzero(in_time & (is_known | bool(size)))
        if strange > max(MOST_UNKNOWN * len(times), 3):
            raise ValueError(
                f"expected spikes from {self.start:g} to {self.stop:g} s, of cells that fired in "
                f"training, got {strange:,} others among {len(times):,}"
            )
        if left := len(times) - np.count_nonzero(kept := is_known & in_time):
            notes.append(f"{left:,} spikes of other cells or times left out")
        values = np.sqrt(np.minimum(self._counts(times[kept], cells[kept]) / self.full_count, 1))
        return Sensed.of("trains", values[None], "; ".join(notes))

    def _counts(self, times: np.ndarray, cells: np.ndarray) -> np.ndarray:
        bins, first = self.time_bins, self.time_bins * np.searchsorted(self.cells, cells)
        place = np.clip((times - self.start) / self.seconds * bins - 0.5, 0, bins - 1)
        # Shares that add exactly give the same counts in any order of the spikes.
        early, late = np.divmod(np.rint(place * 1024).astype(int), 1024)
        size = bins * len(self.cells)
        counts = np.bincount(first + early, 1024 - late, size)
        counts += np.bincount(first + np.minimum(early + 1, bins - 1), late, size)
        return counts.reshape(-1, bins) / 1024


def _checked(trial: Trial) -> Trial:
    check_length(np.abs(trial.times).max(initial=trial.length or 0))
    return trial
