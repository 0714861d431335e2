"""Telling signals from images among all that a user may pass, and opening them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from snn_ww.data.images import ImageSet, named, numbered
from snn_ww.data.labels import as_labels
from snn_ww.data.signals import trains
from snn_ww.data.signals.content import NOUNS, SINGULAR, Events, Signals, Sound
from snn_ww.data.signals.events import as_events, fields_of
from snn_ww.data.signals.files import sense_of_file, signal_files
from snn_ww.data.signals.sounds import as_sound, is_sound_with_rate

_CHECKS: dict[str, Callable[[Any], Any]] = {
    "events": as_events,
    "sound": as_sound,
    "trains": trains.as_trial,
}


def read_signals(source: Any, sense: str | None = None) -> ImageSet | None:
    """The signals that a Python object holds or lists, with any labels. None if it has images.

    Bare arrays of numbers are taken for sounds, and one pair of them for a trial, only if that is
    the expected `sense`.
    """
    if isinstance(source, Signals):
        return numbered(source)
    if (trials := trains.trials_of(source)) is not None:
        return _of_items("trains", trials)
    if _is_data_set(source):
        return _of_data_set(source)
    is_array = isinstance(source, np.ndarray) and source.dtype != object
    if sense == "sound" and is_array and source.ndim == 1 and not fields_of(source):
        return _of_items(sense, [source])
    holds_signals = isinstance(source, tuple) and _sense_of(next(iter(source), None))
    if not holds_signals and (found := _sense_of(source)):
        may_be_rows = type(source) is tuple and found == "trains" != sense
        return None if may_be_rows else _of_items(found, [source])
    is_sequence = isinstance(source, list | tuple) or getattr(source, "ndim", 0) == 1
    if not (is_sequence or (sense == "sound" and is_array and source.ndim == 2)):
        return None
    first = next(iter(source), None)
    if isinstance(first, str | os.PathLike):
        return _of_paths([os.fspath(path) for path in source])
    if sense == "sound" and getattr(first, "ndim", 0) > 0 and not _sense_of(first):
        return _of_items(sense, list(source))
    return _of_items(found, list(source)) if (found := _sense_of(first)) else None


def read_signal_file(path: Path, labelled: bool = True) -> ImageSet | None:
    """The one signal of a file, or its trials with their labels. None if it holds no signals."""
    if (sense := sense_of_file(path)) != "trains":
        return None if sense is None else ImageSet(signal_files([path], [sense]), [str(path)], None)
    trials, labels = trains.read_trials(path)
    with named(path):
        found = _of_items(sense, trials, f"{path}, ")
        labels = as_labels(labels, len(trials)) if labelled and labels is not None else None
    return ImageSet(found.images, found.names if trials[1:] else [str(path)], labels, str(path))


def as_signal(item: Any, sense: str) -> Any:
    """One checked signal of this sense."""
    if (found := _sense_of(item)) != sense and (found or sense == "trains"):
        got = NOUNS[found] if found else f"a {type(item).__name__} that is not (times, cells)"
        raise ValueError(f"expected {NOUNS[sense]}, got {got}")
    return _CHECKS[sense](item)


def _sense_of(item: Any) -> str | None:
    """The sense of one signal. A structured array is checked as events if it is nothing else."""
    if isinstance(item, Sound) or is_sound_with_rate(item):
        return "sound"
    if isinstance(item, Events):
        return "events"
    if trains.is_trial(item):
        return "trains"
    fields = fields_of(item)
    is_structured = isinstance(item, np.ndarray) and fields
    return "events" if is_structured or {"x", "y", "t"}.issubset(fields) else None


def _of_paths(names: list[str]) -> ImageSet | None:
    paths = [Path(name).expanduser() for name in names]
    if not paths[0].is_file() or not sense_of_file(paths[0]):
        return None
    for path in paths:
        if not path.is_file():
            raise FileNotFoundError(f"{path}: expected a file, found none")
    return ImageSet(signal_files(paths, list(map(sense_of_file, paths))), names, None)


def _of_items(sense: str, items: Any, place: str = "", size: Any = None) -> ImageSet:
    names = [f"{place}{SINGULAR[sense]} {index}" for index in range(len(items))]
    if not names:
        raise ValueError(f"expected at least one {SINGULAR[sense]}, got none")

    def read(index: int) -> Any:
        item = items[index]
        with named(names[index]):
            return as_events(item, size) if size else as_signal(item, sense)

    return numbered(Signals(sense, read, names))


def _is_data_set(source: Any) -> bool:
    """Whether it gives (signal, label) for each index, as a data set of Tonic's does."""
    is_plain = isinstance(source, np.ndarray | str | tuple | dict) or hasattr(source, "iloc")
    if is_plain or not (isinstance(source, list) or _is_from_a_loader(source)) or not len(source):
        return False
    first = source[0]
    return isinstance(first, tuple) and len(first) == 2 and bool(_sense_of(first[0]))


def _is_from_a_loader(source: Any) -> bool:
    is_indexed = hasattr(source, "__getitem__") and hasattr(source, "__len__")
    return is_indexed and (hasattr(source, "sensor_size") or hasattr(source, "dataset"))


class _Firsts:
    """The signals of a data set, without their labels."""

    def __init__(self, pairs: Any) -> None:
        self.pairs = pairs

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> Any:
        return self.pairs[index][0]


def _of_data_set(source: Any) -> ImageSet:
    sense, size = str(_sense_of(source[0][0])), getattr(source, "sensor_size", None)
    # A transform may have changed the camera's size or the labels.
    both = getattr(source, "transforms", None)
    is_stated = sense == "events" and not (both or getattr(source, "transform", None))
    size = tuple(map(int, size[1::-1])) if is_stated and isinstance(size, tuple) else None
    labels = getattr(source, "targets", ())
    if len(labels) != len(source) or both or getattr(source, "target_transform", None):
        labels = [source[index][1] for index in range(len(source))]
    found = _of_items(sense, _Firsts(source), size=size)
    return ImageSet(found.images, found.names, as_labels(labels, len(source)), "the data set")
