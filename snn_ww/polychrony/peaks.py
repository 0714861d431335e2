"""Which cells fire at a fixed lag from given times, and how surprising that is."""

from typing import NamedTuple

import numpy as np

from snn_ww.polychrony.groups import SLACK, Raster
from snn_ww.support.compiled import kernel

WIDTH = 4
"""A window of twice the tolerance slides in so many steps to its width."""

NEAR, FAR = 6, 10
"""The steps from a window to the two on each side that show how busy its cell is just then."""


class Peaks(NamedTuple):
    cells: np.ndarray
    lags: np.ndarray
    evidence: np.ndarray  # minus the logarithm of the chance of so many spikes there


class Trains:
    """Spikes, indexed by time and by cell. Cells are numbered in the order of their `names`."""

    def __init__(self, spikes: Raster, tolerance: float) -> None:
        self.times, self.tolerance = spikes.times, tolerance * SLACK
        self.names, self.cells, counts = np.unique(
            spikes.neurons, return_inverse=True, return_counts=True
        )
        self.slots = max(np.ptp(self.times) / (2 * tolerance), counts.max())
        self.chance = -np.expm1(-counts / self.slots)  # that a cell fires in a window
        self._order = np.argsort(self.cells, kind="stable")
        self._starts = np.concatenate([[0], np.cumsum(counts)])
        self._by_cell = self.times[self._order]

    def __len__(self) -> int:
        return len(self.names)

    def times_of(self, cell: int) -> np.ndarray:
        return self._by_cell[self._starts[cell] : self._starts[cell + 1]]

    def hits(self, cells: np.ndarray, lags: np.ndarray, onsets: np.ndarray) -> np.ndarray:
        """For each onset and cell, the index of a spike in its place, or -1."""
        found = np.empty((len(onsets), len(cells)), np.int64)
        for column, (cell, lag) in enumerate(zip(cells, lags, strict=True)):
            own, due = self.times_of(cell), onsets + lag
            first = np.minimum(own.searchsorted(due - self.tolerance), len(own) - 1)
            close = np.abs(own[first] - due) <= self.tolerance
            found[:, column] = np.where(close, self._order[self._starts[cell] + first], -1)
        return found

    def peaks(
        self, onsets: np.ndarray, low: float, high: float, count: float, evidence: float
    ) -> Peaks:
        """The (cell, lag) from `low` to `high` seconds with at least that count and evidence."""
        step = 2 * self.tolerance / WIDTH
        first, last = int(np.floor(low / step)) - FAR, int(np.ceil(high / step)) + FAR
        starts = onsets + first * step - self.tolerance
        spikes = self.times, self.cells, self.times.searchsorted(starts)
        counts = np.zeros((len(self), last - first + 2), np.int32)
        _count(*spikes, starts, step, counts)
        found = _peaks(counts, self.chance, len(onsets), float(count), float(evidence))
        cells, windows, nats = np.array(found).reshape(-1, 3).T
        return Peaks(cells.astype(int), (first + windows) * step, nats)


@kernel()
def _count(
    times: np.ndarray,
    cells: np.ndarray,
    firsts: np.ndarray,
    starts: np.ndarray,
    step: float,
    counts: np.ndarray,
) -> None:
    """For each cell and window, after how many of the `starts` the cell fires in it."""
    windows = counts.shape[1] - 1
    marked = np.zeros(len(counts), np.int64)  # each cell's next window, counted over all starts
    for turn in range(len(starts)):
        start, base = starts[turn], turn * windows
        for spike in range(np.uint64(firsts[turn]), np.uint64(len(times))):
            stop, cell = int((times[spike] - start) * (1 / step)) + 1, np.uint64(cells[spike])
            if stop - WIDTH >= windows:
                break
            # A spike lies in a run of windows. Mark its two ends, and sum up afterwards.
            counts[cell, np.uint64(max(stop - WIDTH, marked[cell] - base, 0))] += 1
            counts[cell, np.uint64(min(stop, windows))] -= 1
            marked[cell] = base + min(stop, windows)
    for row in counts:
        total = 0
        for window in range(len(row)):
            total += row[window]
            row[window] = total


@kernel()
def _peaks(
    counts: np.ndarray, chance: np.ndarray, trials: int, least: float, evidence: float
) -> list[tuple[float, float, float]]:
    """The (cell, window, evidence) of the local maxima that stand out.

    The chance of a spike is the largest of four estimates: from the cell's rate overall, around
    these times, and just before or after the window, and from the other cells in that window.
    The last three are what keeps bursts out. The evidence is Chernoff's bound on the binomial tail.
    """
    cells, windows = len(counts), counts.shape[1] - 1
    everyone, total = np.zeros(windows), 0.0
    for cell in range(cells):
        total += chance[cell]
        for window in range(windows):
            everyone[window] += counts[cell, window]
    found = [(0.0, 0.0, 0.0)][:0]
    for cell in range(cells):
        row, around = counts[cell], 0
        for window in range(windows):
            around += row[window]
        usual = max(trials * chance[cell], around / windows)
        floor = max(
            least, usual + np.sqrt(usual * evidence * (1 - usual / trials)) if trials else 1
        )
        for window in range(FAR, windows - FAR):
            count = row[window]
            if count < floor:
                continue
            mass = moment = 0.0
            for other in range(window - WIDTH + 1, window + WIDTH):
                if row[other] > count or (row[other] == count and other < window):
                    count = 0
                mass += max(row[other] - count / 2, 0)
                moment += max(row[other] - count / 2, 0) * other
            before, after = row[window - NEAR] + row[window - FAR], row[window + NEAR]
            beside = max(before, after + row[window + FAR]) / 2
            crowd = (everyone[window] - count) * chance[cell] / max(total - chance[cell], 1e-9)
            expected = max(usual, beside, crowd)
            if count > expected:
                nats, misses = count * np.log(count / expected), trials - count
                if misses:
                    nats += misses * np.log(misses / (trials - expected))
                if nats >= evidence:
                    found.append((float(cell), moment / mass, nats))
    return found
