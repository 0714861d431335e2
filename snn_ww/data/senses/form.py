"""What the sensors of all signals share. Each takes the place of the images' `Preprocessing`."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from snn_ww.data.images import LazyImages
from snn_ww.data.reader import as_inputs
from snn_ww.data.signals.content import NOUNS, Signals
from snn_ww.support.sensed import Sensed, one_after_another, sense_of
from snn_ww.support.values import Value

KEPT, KEPT_FOR_LEARNING = 256, 16_384
"""The signals that stay in memory once they are sensed. Learning shows each many times."""

SURVEYED = 500
"""The most training signals from which a sensor takes its settings."""


class Opened(LazyImages):
    """Signals that are sensed when they are first asked for. An integer gives one's picture."""

    def __init__(self, sense: str, sensed: Callable[[int], Sensed], count: int) -> None:
        super().__init__(lambda index: sensed(index)[0], np.arange(count))
        self.sense, self._sensed = sense, sensed

    def batch(self) -> Any:
        return one_after_another([self._sensed(index) for index in self._indices.tolist()])


class SignalForm(Value):
    """Brings each signal of one sense into the form that a model works on."""

    sense: ClassVar[str]

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Of a signal's picture: its height, its width and any several channels."""
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of that picture."""
        return self.input_shape[0], self.input_shape[1]

    @property
    def channels(self) -> int:
        """The values at each of its pixels."""
        return (*self.input_shape, 1)[2]

    def sensed(self, signal: Any) -> Sensed:
        """One signal as a batch of one."""
        raise NotImplementedError

    def open(self, X: Any, kept: int = KEPT) -> Any:
        """Return the signals of any source that `read_images` takes, to be sliced for `apply`."""
        signals = as_inputs(X, sense=self.sense)
        if (found := sense_of(signals)) != self.sense:
            raise ValueError(f"expected {NOUNS[self.sense]} for this model, got {NOUNS[found]}")
        if not isinstance(signals, Signals):
            return signals
        return Opened(self.sense, lru_cache(kept)(signals.through(self.sensed)), len(signals))

    def apply(self, signals: Any) -> Sensed:
        """Return signals as their pictures, of (n, *input_shape) in 0..1.

        Each result depends on that signal alone, and passes through the model unchanged.
        """
        if not len(signals := self.open(signals)):
            return Sensed.of(self.sense, np.empty((0, *self.input_shape)))
        return signals.batch() if isinstance(signals, Opened) else signals

    def apply_with_notes(self, signals: Any) -> tuple[np.ndarray, list[str]]:
        """Return what `apply` does, and for each signal a few words on what was done to it."""
        sensed = self.apply(signals)
        return sensed, [note or "none" for note in sensed.notes.tolist()]


def surveyed(signals: Signals) -> Signals:
    """An even part of the training signals."""
    return signals[:: -(-len(signals) // SURVEYED)]
