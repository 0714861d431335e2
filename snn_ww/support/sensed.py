"""Event recordings, sounds and spike trains in the form in which a network receives them."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

FULL_COUNT = 16
"""The spikes of an input cell at which its pixel in the picture of a recording is 1."""


class Sensed(np.ndarray):
    """A picture from 0 to 1 of each signal, as (signals, height, width[, channels]).

    Any selection of the signals keeps what belongs to them. All else gives a plain array.
    """

    sense: str = ""
    """ "events", "sound" or "trains"."""
    notes: np.ndarray
    """For each signal, a few words on what was done to it."""
    spikes: np.ndarray
    """For each event recording the (cells, steps) of its spikes, which its picture counts."""

    @classmethod
    def of(cls, sense: str, pictures: Any, notes: Any = "", spikes: Any = ()) -> "Sensed":
        sensed = np.asarray(pictures, np.float32).view(cls)
        sensed.sense, sensed.notes = sense, np.broadcast_to(notes, len(sensed))
        sensed.spikes = np.empty(len(sensed), object)
        for index, own in enumerate(spikes):
            sensed.spikes[index] = own
        return sensed

    @classmethod
    def of_spikes(
        cls, spikes: Sequence[np.ndarray], shape: Sequence[int], notes: Any = ""
    ) -> "Sensed":
        """Event recordings, each given as the (cells, steps) of a sheet of this shape."""
        counts = np.array([np.bincount(own[0], minlength=prod(shape)) for own in spikes], "f4")
        pictures = np.minimum(counts / FULL_COUNT, 1).reshape(len(spikes), *shape)
        return cls.of("events", pictures, notes, spikes)

    def __getitem__(self, rows: Any) -> Any:
        part = np.asarray(self)[rows]
        if not self.sense or isinstance(rows, tuple) or part.ndim != self.ndim:
            return part
        return Sensed.of(self.sense, part, self.notes[rows], self.spikes[rows])

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> Any:
        if not self.sense:
            return np.asarray(self).__reduce__()
        return Sensed.of, (self.sense, np.asarray(self), self.notes, self.spikes)


def sense_of(inputs: Any) -> str:
    """What kind of inputs these are: "images", "events", "sound" or "trains"."""
    sense = getattr(inputs, "sense", "")
    return sense if sense and isinstance(sense, str) else "images"


def one_after_another(batches: Sequence[Any]) -> np.ndarray:
    """Several batches as one, which is of the same kind."""
    whole, first = np.concatenate([np.asarray(batch) for batch in batches]), batches[0]
    if sense_of(first) == "images":
        return whole.view(type(first))
    notes, spikes = (np.concatenate([getattr(b, n) for b in batches]) for n in ("notes", "spikes"))
    return Sensed.of(first.sense, whole, notes, spikes)
