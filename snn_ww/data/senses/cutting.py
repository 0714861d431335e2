"""Cutting an endless signal into pieces to classify. No cut depends on the chunks that come in."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from snn_ww.data.senses.cochlea import decibels
from snn_ww.data.signals.content import Events, Sound, Trial
from snn_ww.data.signals.events import check_count, wraps_in
from snn_ww.support.values import expect

LATE = 0.01
"""The seconds by which an event or a spike may come after later ones."""

BLOCK, PAUSE, LONGEST_WORD = 0.01, 25, 300
"""A sound's level is measured in blocks of so many seconds. So many blocks of quiet end a word,
and after so many a word is cut off."""

PROMINENCE, QUIET, ABOVE_NOISE, SHORTEST_WORD = 12.0, 30.0, 6.0, 5
"""A word rises and falls by so many decibels. Quiet is so many below its peak, or within so many
of the background. Fewer blocks than the last number above that are a click."""


class Piece(NamedTuple):
    """A part of a stream, between two times in seconds."""

    start: float
    stop: float
    signal: Any


class Windows:
    """Overlapping windows on anything that has times, which are counted in ticks from 0.

    A window is given out once the stream is `LATE` past its end. An empty one is passed over.
    """

    def __init__(self, ticks: float, window: float, hop: float, late: float = LATE) -> None:
        self.ticks = ticks
        self.window, self.hop, self.late = (round(ticks * s) for s in (window, hop, late))
        self._held: list[tuple[np.ndarray, ...]] = []
        self._count = self._start = self._covered = self._now = 0

    def add(self, t: np.ndarray, *others: np.ndarray) -> None:
        """Take in more. If any of it is too late, this raises ValueError and takes in none."""
        if not len(t):
            return
        now = np.maximum(np.maximum.accumulate(t), self._now)
        if (lag := int((now - t).max())) > self.late:
            raise ValueError(
                f"expected a stream in order of time, to within {self.late / self.ticks:g} s, got "
                f"a step back of {lag / self.ticks:g} s: sort it, or start a new stream"
            )
        check_count(self._count + len(t))
        self._held.append((t, *others))
        self._count, self._now = self._count + len(t), int(now[-1])

    def finished(self, is_last: bool = False) -> Iterator[tuple[int, list[np.ndarray]]]:
        """The start and the content of each window that is complete, in order.

        At the stream's end, so are as many as are needed to cover it.
        """

        def is_due() -> bool:
            is_over = self._start + self.window + self.late <= self._now
            return is_over or (is_last and self._covered <= self._now)

        if not (self._count and is_due()):
            return
        parts = [np.concatenate(part) for part in zip(*self._held, strict=True)]
        if (np.diff(parts[0]) < 0).any():
            order = parts[0].argsort(kind="stable")
            parts = [part[order] for part in parts]
        t = parts[0]
        while is_due():
            first, last = np.searchsorted(t, [self._start, self._start + self.window])
            if first < last:
                yield self._start, [part[first:last] for part in parts]
                self._covered, self._start = self._start + self.window, self._start + self.hop
            elif first < len(t):  # on to the first window that has anything, or might still get it
                ahead = min(int(t[first]), self._now - self.late * (not is_last)) - self.window
                self._start = max(ahead // self.hop + 1, self._start // self.hop + 1) * self.hop
            else:
                break
        kept = slice(np.searchsorted(t, self._start), None)
        self._held, self._count = [tuple(part[kept].copy() for part in parts)], len(t[kept])

    def piece(self, start: int, signal: Any) -> Piece:
        return Piece(start / self.ticks, (start + self.window) / self.ticks, signal)


class EventWindows:
    """Windows on a camera's events. Time counts from the first event, and the clock may wrap."""

    def __init__(self, window: float, hop: float) -> None:
        self._windows = Windows(1e6, window, hop)
        self._last: tuple[int, int] | None = None  # the last event's own time, and ours for it
        self._size: tuple[int, int] | None = None

    def add(self, events: Events) -> None:
        if not len(events.t):
            return
        stamp, time = self._last or (int(events.t[0]), 0)
        expect(not self._last or events.size == self._size, "one camera in a stream", "another")
        steps = np.diff(events.t, prepend=stamp)
        t = time + (steps + wraps_in(steps)).cumsum()
        self._windows.add(t, events.x, events.y, events.on)
        self._last, self._size = (int(events.t[-1]), int(t[-1])), events.size

    def finished(self, is_last: bool) -> Iterator[Piece]:
        for start, (t, x, y, on) in self._windows.finished(is_last):
            yield self._windows.piece(start, Events(t, x, y, on, self._size))


class TrialWindows:
    """Windows on spike trains, each of which becomes a trial that begins at the time `first`."""

    def __init__(self, window: float, hop: float, first: float) -> None:
        self._windows, self._first = Windows(1e9, window, hop), first

    def add(self, spikes: Trial) -> None:
        earliest = spikes.times.min(initial=0)
        expect(earliest >= 0, "times from 0 on in a stream", f"{earliest:g} s")
        order = spikes.times.argsort(kind="stable")  # they may be listed cell by cell
        self._windows.add(np.rint(1e9 * spikes.times[order]).astype(np.int64), spikes.cells[order])

    def finished(self, is_last: bool) -> Iterator[Piece]:
        for start, (t, cells) in self._windows.finished(is_last):
            yield self._windows.piece(start, Trial(self._first + (t - start) / 1e9, cells))


class SoundWindows:
    """Windows on a sound."""

    def __init__(self, rate: float, window: float, hop: float) -> None:
        self._windows, self._heard = Windows(rate, window, hop, late=0), 0

    def add(self, sound: Sound) -> None:
        self._windows.add(self._heard + np.arange(len(sound.samples)), sound.samples)
        self._heard += len(sound.samples)

    def finished(self, is_last: bool) -> Iterator[Piece]:
        for start, (_, samples) in self._windows.finished(is_last):
            yield self._windows.piece(start, Sound(samples, self._windows.ticks))


class Words:
    """Finds words between the pauses of a sound, whatever its loudness."""

    def __init__(self, rate: float) -> None:
        self._rate, self._block = rate, round(BLOCK * rate)
        self._waiting: list[np.ndarray] = []
        self._blocks: list[np.ndarray] = []
        self._levels: list[float] = []
        self._first = 0  # the number of blocks before those that are held

    def add(self, sound: Sound) -> None:
        self._waiting.append(sound.samples)

    def finished(self, is_last: bool) -> Iterator[Piece]:
        if not self._waiting:
            return
        samples = np.concatenate(self._waiting)
        whole = len(samples) // self._block * self._block
        self._waiting = [samples[whole:].copy()]
        for block in samples[:whole].reshape(-1, self._block, samples.shape[1]):
            self._blocks.append(block.copy())
            self._levels.append(float(decibels(block.var(axis=0, dtype=float).sum())))
            yield from self._word(PAUSE)
        if is_last and self._first:
            yield from self._word(0)
        elif is_last and self._levels and np.ptp(self._levels) > ABOVE_NOISE:  # a word alone
            samples = np.concatenate(self._blocks)
            yield Piece(0.0, len(samples) / self._rate, Sound(samples, self._rate))

    def _word(self, pause: int) -> Iterator[Piece]:
        """The word that the blocks hold, if their last `pause` are quiet or they are too many."""
        levels, is_full = np.array(self._levels), len(self._levels) >= LONGEST_WORD
        if len(levels) <= pause:
            return
        top, noise = int(levels.argmax()), np.sort(levels)[min(PAUSE // 2, len(levels) // 4)]
        loud = np.flatnonzero(levels > max(levels[top] - QUIET, noise + ABOVE_NOISE))
        before = levels[: top + 1].min() if self._first else levels.min()
        is_word = len(loud) >= SHORTEST_WORD and levels[top] - before >= PROMINENCE
        is_over = len(loud) and loud[-1] < len(levels) - pause
        if is_over and pause:
            is_over = levels[top] - levels[-pause:].max() >= PROMINENCE
        if is_full and is_word and not is_over and loud[0] > PAUSE:
            self._drop(loud[0] - PAUSE)
        elif is_over or is_full:
            if is_word:
                start, stop = (self._first + loud[[0, -1]] + (0, 1)) * self._block / self._rate
                samples = np.concatenate(self._blocks[max(loud[0] - PAUSE, 0) :])
                yield Piece(start, stop, Sound(samples, self._rate))
            self._drop(len(levels) - (PAUSE if is_over or not is_word else 0))

    def _drop(self, count: int) -> None:
        del self._blocks[:count], self._levels[:count]
        self._first += count
