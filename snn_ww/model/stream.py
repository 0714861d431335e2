"""Answers to a long recording as its time passes."""

import os
from collections.abc import Iterator
from copy import copy
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from snn_ww.data.reader import existing
from snn_ww.data.senses import cutting
from snn_ww.data.signals.content import SINGULAR, Signals, Sound
from snn_ww.data.signals.files import pieces_of
from snn_ww.data.signals.reader import as_signal
from snn_ww.support import limits
from snn_ww.support.sensed import sense_of
from snn_ww.support.values import expect

AT_ONCE, SHORTEST = 64, 0.001
"""The windows that go through the network together, and the fewest seconds of a window or a hop."""


class TimedAnswers(NamedTuple):
    """What a stream has answered, as arrays with an entry for each window or word."""

    starts: np.ndarray
    """The seconds from the beginning of the stream to that of the window or the word."""
    stops: np.ndarray
    """The seconds to its end."""
    classes: np.ndarray
    """As `predict` gives them."""
    confidences: np.ndarray
    """The class's share of the votes, as in `predict_proba`."""
    winners: np.ndarray
    """The flat index of the map cell that won, or -1."""

    @classmethod
    def join(cls, parts: Any) -> "TimedAnswers":
        """The answers of several calls, one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Stream:
    """Takes a long recording in chunks of any size. A model's `stream` makes one.

    It holds no more than the present window and chunk, and its answers do not depend on the chunks.
    """

    def __init__(self, model: Any, window: float | None, hop: float | None) -> None:
        self._model, self._form = copy(model).set_simulation(verbose=False), model.preprocessing_
        self._labels, self._sense = model.readout_.cell_labels(), sense_of(self._form)
        expect(self._sense != "images", "a model of events, sound or spike trains", "one of images")
        if self._sense != "sound" and window is None:
            window = max(self._form.seconds, SHORTEST)
        most = limits.TRIAL_SECONDS if self._sense == "trains" else limits.SIGNAL_SECONDS
        if window is None:
            expect(hop is None, "a window as well as a hop for sound", "only a hop")
        else:
            hop = max(window / 2, SHORTEST) if hop is None else hop
            expect(SHORTEST <= window <= most, f"a window of {SHORTEST} to {most:,} s", window)
            expect(SHORTEST <= hop <= window, f"a hop from {SHORTEST} s to the window", hop)
        self._sizes: Any = window, hop
        self._cutter: Any = None
        self._format: Any = None
        self._is_closed = False

    def feed(self, chunk: Any) -> TimedAnswers:
        """Take the next part of the recording, and return the answers that it has completed.

        Parameters
        ----------
        chunk : an event array; samples, or (samples, rate); or (times, cells), in seconds since the
            stream began. Or a file, which is read a piece at a time.
        """
        return TimedAnswers.join([self._answer([]), *self.through(chunk)])

    def through(self, chunk: Any) -> Iterator[TimedAnswers]:
        """As `feed`, but yield the answers as they come. Use it up before the next call."""
        expect(not self._is_closed, "an open stream", "one that is closed")
        is_file = isinstance(chunk, str | os.PathLike)
        for piece in pieces_of(existing(chunk), self._sense) if is_file else [chunk]:
            signal = as_signal(piece, self._sense)
            self._cutter_for(signal).add(signal)
            yield from self._finished(False)

    def close(self) -> TimedAnswers:
        """End the recording, and return the answers to what is left of it."""
        is_open, self._is_closed = not self._is_closed and self._cutter, True
        return TimedAnswers.join([self._answer([]), *(self._finished(True) if is_open else ())])

    def _cutter_for(self, signal: Any) -> Any:
        if isinstance(signal, Sound):
            own = rate, _ = self._form.rate_of(signal), signal.samples.shape[1]
            self._format = self._format or own
            expect(own == self._format, f"the stream's rate and channels, {self._format}", own)
        if self._cutter is None:
            if self._sense == "events":
                self._cutter = cutting.EventWindows(*self._sizes)
            elif self._sense == "trains":
                self._cutter = cutting.TrialWindows(*self._sizes, self._form.start)  # type: ignore[call-arg]
            elif self._sizes[0] is None:
                self._cutter = cutting.Words(rate)
            else:
                self._cutter = cutting.SoundWindows(rate, *self._sizes)
        return self._cutter

    def _finished(self, is_last: bool) -> Iterator[TimedAnswers]:
        pieces = self._cutter.finished(is_last)
        while some := list(islice(pieces, AT_ONCE)):
            yield self._answer(some)

    def _answer(self, pieces: list[cutting.Piece]) -> TimedAnswers:
        if not pieces:
            none = np.empty(0)
            return TimedAnswers(none, none, self._labels.classes[:0], none, none.astype(int))
        starts, stops, signals = zip(*pieces, strict=True)
        names = [f"the {SINGULAR[self._sense]} from {start:g} s" for start in starts]
        winners, votes, _ = self._model.answers(Signals(self._sense, signals.__getitem__, names))
        classes, shares = self._labels.predict(votes), self._labels.predict_proba(votes)
        return TimedAnswers(np.array(starts), np.array(stops), classes, shares.max(axis=1), winners)
