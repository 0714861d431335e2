"""Trials of spike trains, from arrays, Neo, the Heidelberg HDF5 layout and our own recordings."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from snn_ww.data.images import named
from snn_ww.data.numpy_files import npz_arrays
from snn_ww.data.signals.content import Trial
from snn_ww.data.signals.events import check_count, column, fields_of, whole_numbers
from snn_ww.data.signals.spike_tables import CELLS, table_pieces
from snn_ww.support import limits
from snn_ww.support.values import expect

HDF5 = ".h5", ".hdf5"

TIMES = "times", "time", "t"

Layer = tuple[np.ndarray, np.ndarray, int]
"""The times and the cells of a layer's spikes, and its number of cells."""


def is_neo(item: Any, *kinds: str) -> bool:
    """Whether it is one of these classes of Neo, without importing Neo."""
    return any(k.__module__.startswith("neo.") and k.__name__ in kinds for k in type(item).__mro__)


def is_trial(item: Any) -> bool:
    """Whether it has one of the forms that `as_trial` takes. A pair must be a tuple."""
    if isinstance(item, Trial) or is_neo(item, "Segment", "SpikeTrainList"):
        return True
    if fields := set(fields_of(item)):
        return bool(fields & {*TIMES} and fields & {*CELLS, "x"} and "y" not in fields)
    if not isinstance(item, list | tuple) or not item:
        return False
    is_pair = isinstance(item, tuple) and len(item) == 2 and all(np.ndim(p) == 1 for p in item)
    return is_neo(item[0], "SpikeTrain") or is_pair


def as_trial(item: Any) -> Trial:
    """A checked trial: (times, cells), fields of those names, or Neo's trains, one for each cell.

    Tonic's audio arrays have the cell as x, and t in microseconds.
    """
    size = length = None
    if isinstance(item, Trial):
        times, cells, size, length = item
    elif fields_of(item):
        times, cells = column(item, TIMES), column(item, CELLS)  # type: ignore[assignment]
        if cells is None:
            times, cells = np.divide(times, 1e6), column(item, ("x",))
    elif is_neo(item, "Segment", "SpikeTrainList") or is_neo(item[0], "SpikeTrain"):
        trains = list(getattr(item, "spiketrains", item))
        expect(trains, "a segment with spike trains", "one without")
        start = min(float(_seconds(train.t_start)) for train in trains)
        times = np.concatenate([_seconds(train) for train in trains]) - start
        cells, size = np.arange(len(trains)).repeat(list(map(len, trains))), len(trains)
        length = max(float(_seconds(train.t_stop)) for train in trains) - start
    else:
        times, cells = item
    times, cells = _seconds(times), np.asarray(cells)
    fits = times.ndim == 1 and times.shape == cells.shape
    expect(fits, "a time and a cell for each spike", f"the shapes {times.shape} and {cells.shape}")
    check_count(len(times))
    expect(np.isfinite(times).all(), "finite times", "NaN or inf")
    cells = whole_numbers("the cells in (times, cells)", cells, 0, 2**31 - 1).astype(np.int64)
    return Trial(times, cells, size, length)


def check_length(seconds: float) -> None:
    if seconds > limits.TRIAL_SECONDS:
        raise ValueError(
            f"expected spikes within {limits.TRIAL_SECONDS:,} s of the trial's start, got "
            f"{seconds:,.6g} s: give the times in seconds from that start"
        )


def trials_of(source: Any) -> list[Any] | None:
    """The trials of a `Recording` or a Neo block. Any other source gives None."""
    if isinstance(source, Mapping) and hasattr(source, "image_times"):
        layers = [(each.times, each.neurons, each.size) for each in source.values()]
        return _between(layers, source.image_times)
    if is_neo(source, "ObjectList") and not is_trial(source):  # a block's segments
        return list(source)
    if not is_neo(source, "Block"):
        return None
    epochs = [each for s in source.segments for each in s.epochs if each.name == "images"]
    if len(source.segments) != 1 or not epochs:
        return list(source.segments)
    whole, starts = as_trial(source.segments[0]), _seconds(epochs[0].times)  # as `to_neo` has it
    order, end = whole.times.argsort(), starts[-1] + _seconds(epochs[0].durations)[-1]
    layer = whole.times[order], whole.cells[order], whole.size or 0
    return _between([layer], np.append(starts, end))


def read_trials(path: Path) -> tuple[list[Any], np.ndarray | None]:
    """The trials in a file, and any labels."""
    if path.suffix.lower() == ".npz":
        if "image_times" not in (arrays := npz_arrays(path)):
            return [arrays], None
        parts = [
            [f"spikes/{n}/{p}" for p in ("times", "neurons", "size")] for n in arrays["layers"]
        ]
        layers: Any = [[arrays[key] for key in keys] for keys in parts]
        return _between(layers, arrays["image_times"]), None
    with named(path):
        if path.suffix.lower() in HDF5:
            return _heidelberg(path)
        return [next(table_pieces(path, "trains", limits.EVENTS + 1), ((), ()))], None


def read_trial(path: Path) -> Trial:
    """The trial of a file that holds one."""
    trials, _ = read_trials(path)
    with named(path):
        expect(len(trials) == 1, "one trial in this file", f"{len(trials):,}")
        return as_trial(trials[0])


def _seconds(times: Any) -> np.ndarray:
    """Neo's quantities in seconds. Plain numbers, and Brian2's quantities, are so already."""
    return np.asarray(times.rescale("s") if hasattr(times, "rescale") else times, float)


def _between(layers: Sequence[Layer], edges: np.ndarray) -> list[Trial]:
    """A trial between each two edges, with the cells of one layer after another."""
    expect(layers, "a recording of at least one layer", "none")
    firsts, trials = np.cumsum([0, *(size for *_, size in layers)]), []
    for start, stop in pairwise(edges):
        cuts = [slice(*np.searchsorted(t, np.array([start, stop]) - 1e-9)) for t, *_ in layers]
        times = np.concatenate([t[cut] for (t, *_), cut in zip(layers, cuts, strict=True)])
        cells = [c[cut] + f for (_, c, _), cut, f in zip(layers, cuts, firsts, strict=False)]
        since = np.round(times - start, 9).clip(0)  # so that a trial's place leaves no trace
        trials.append(Trial(since, np.concatenate(cells), int(firsts[-1]), round(stop - start, 9)))
    return trials


def _heidelberg(path: Path) -> tuple[list[Any], np.ndarray | None]:
    """spikes/times and spikes/units have a row for each trial (Cramer and others, 2022)."""
    try:
        h5py = import_module("h5py")
    except ImportError as error:
        raise ValueError("this format needs h5py: pip install 'snn-ww[hdf5]'") from error
    try:
        with h5py.File(path) as file:
            has_spikes = "spikes/times" in file and "spikes/units" in file
            expect(has_spikes, "the arrays spikes/times and spikes/units", list(file) or "none")
            times, units = file["spikes/times"][:], file["spikes/units"][:]
            labels = file["labels"][:] if "labels" in file else None
    except OSError as error:
        raise ValueError(f"the file is truncated, damaged or not HDF5: {error}") from None
    expect(len(times) == len(units), f"units for {len(times):,} trials", f"{len(units):,}")
    return list(zip(times, units, strict=True)), labels
