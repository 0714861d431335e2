"""One signal of each sense as the readers give it, and a set of signals."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from snn_ww.data.images import LazyImages, named

NOUNS = {
    "images": "images",
    "events": "event recordings",
    "sound": "sounds",
    "trains": "spike trains",
}
"""What a message calls the inputs of each sense."""

SINGULAR = {"images": "image", "events": "recording", "sound": "sound", "trains": "trial"}
"""What a message or a caption calls one input of each sense."""


class Events(NamedTuple):
    """A camera's events."""

    t: np.ndarray
    """Microseconds, as int64."""
    x: np.ndarray
    y: np.ndarray
    on: np.ndarray
    """Whether the pixel got brighter."""
    size: tuple[int, int] | None = None
    """The camera's height and width, if the source states them."""

    def take(self, index: Any) -> "Events":
        return Events(self.t[index], self.x[index], self.y[index], self.on[index], self.size)


class Sound(NamedTuple):
    """Samples on any scale, as float32 of (samples, channels)."""

    samples: np.ndarray
    rate: float | None
    """Samples a second, which a bare array does not tell."""


class Trial(NamedTuple):
    """The spikes of some cells during one trial."""

    times: np.ndarray
    """Seconds since the trial began."""
    cells: np.ndarray
    size: int | None = None
    """The number of cells, if the source states it."""
    length: float | None = None
    """The trial's seconds, if the source states them."""


class Signals(LazyImages):
    """Signals of one sense, which are read when they are asked for. They slice as images do."""

    def __init__(self, sense: str, read: Callable[[int], Any], names: list[str]) -> None:
        super().__init__(read, np.arange(len(names)))
        self.sense, self._names = sense, names

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        raise ValueError(f"expected images, got {NOUNS[self.sense]}")

    def __repr__(self) -> str:
        return f"<{len(self)} {NOUNS[self.sense]}>"

    @property
    def names(self) -> list[str]:
        """What a message calls each signal."""
        return [self._names[index] for index in self._indices.tolist()]

    def through(self, change: Callable[[Any], Any]) -> Callable[[int], Any]:
        """A function from a position to that signal after `change`, whose errors name it."""

        def changed(position: int) -> Any:
            signal = self[position]
            with named(self._names[self._indices[position]]):
                return change(signal)

        return changed

    def in_memory(self) -> "Signals":
        """These signals, read once and for all, so that they can go to another machine."""
        return Signals(self.sense, list(self).__getitem__, self.names)
