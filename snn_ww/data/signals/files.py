"""Which files hold signals, and of which sense."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from snn_ww.data.cifar import BATCH_NAME
from snn_ww.data.listing import entries
from snn_ww.data.numpy_files import read_npy
from snn_ww.data.signals import event_files, sounds, spike_tables, trains
from snn_ww.data.signals.content import NOUNS, Signals
from snn_ww.data.signals.events import fields_of

_BY_SUFFIX = (
    dict.fromkeys(event_files.SUFFIXES, "events")
    | dict.fromkeys(sounds.SUFFIXES, "sound")
    | dict.fromkeys(trains.HDF5, "trains")
)

SUFFIXES = (*_BY_SUFFIX, *spike_tables.SUFFIXES, ".npy", ".npz")
"""Of the files that may hold signals."""

_READERS = {
    "events": event_files.read_events,
    "sound": sounds.read_sound,
    "trains": trains.read_trial,
}


def sense_of_file(path: Path) -> str | None:
    """The sense of a file of signals, by its suffix or else by the names within. Or else None."""
    if BATCH_NAME.fullmatch(path.name):
        return None
    suffix = path.suffix.lower()
    if suffix in spike_tables.SUFFIXES:
        header = spike_tables.header_of(path)
        return header.sense if header else None
    with suppress(ValueError, BadZipFile):  # the reader of images says what is wrong with it
        if suffix == ".npy" and fields_of(read_npy(path)):
            return "events"
        if suffix == ".npz":
            with ZipFile(path) as archive:
                names = dict.fromkeys(name.removesuffix(".npy") for name in archive.namelist())
            return "trains" if "image_times" in names or trains.is_trial(names) else None
    return _BY_SUFFIX.get(suffix)


def pieces_of(path: Path, sense: str) -> Iterator[Any]:
    """The one long signal of this sense that a file holds, a piece at a time."""
    if (found := None if path.is_dir() else sense_of_file(path)) != sense:
        got = NOUNS[found] if found else "a folder" if path.is_dir() else "another kind of file"
        raise ValueError(f"{path}: expected a file of {NOUNS[sense]} to stream, got {got}")
    if sense == "trains":
        return iter([trains.read_trial(path)])
    return event_files.event_pieces(path) if sense == "events" else sounds.sound_pieces(path)


def heidelberg_parts(folder: Path) -> dict[str, Path]:
    """A folder's two HDF5 files of spike trains, if one is named for training and one for tests."""
    names = [name for name, _ in entries(folder) if name.lower().endswith(trains.HDF5)]
    parts = {part: [n for n in names if part in n.lower()] for part in ("train", "test")}
    is_pair = all(len(found) == 1 for found in parts.values()) and parts["train"] != parts["test"]
    return {part: folder / found[0] for part, found in parts.items()} if is_pair else {}


def signal_files(paths: list[Path], senses: list[Any]) -> Signals:
    """Files with one signal each, none of which is read yet. They must be of one sense."""
    for path, sense in zip(paths, senses, strict=True):
        if sense != senses[0]:
            first, other = NOUNS[senses[0]], NOUNS.get(sense, "another kind of file")
            raise ValueError(f"expected only {first}, such as {paths[0]}, got {other} in {path}")
    read = _READERS[senses[0]]
    return Signals(senses[0], lambda index: read(paths[index]), list(map(str, paths)))
