"""The Kohonen map: its schedule, and the codes that it learns from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import isqrt, log1p, prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm.auto import tqdm

from snn_ww.params import MapParams
from snn_ww.stages.run import Run, anneal
from snn_ww.state import Population
from snn_ww.support import limits
from snn_ww.support.seeds import generator

SHARD_VALUES = 100_000_000
"""Code values held in memory (400 MB). More wait on disk, in shards of this size."""

SCHEDULE_STEPS = 10
"""Rate and sigma fall once an epoch. Fewer epochs than this are cut into rounds that each fall."""

INPUTS_A_CELL, LONGEST_SIDE = 4, 80
"""What sizes a square map when `map_shape` is None."""

OPEN_STREAM, FIRST_INPUTS = 60_000, 100
"""A stream of unknown length anneals over so many inputs, and slows down after the first ones."""

Shard = Callable[[], np.ndarray]


@contextmanager
def shards(
    seed: int, count: int, width: int, inputs: Callable[[np.ndarray], np.ndarray]
) -> Iterator[list[Shard]]:
    """The map's inputs, computed once by `inputs(rows)`, in random parts that fit in memory."""
    parts = -(-count * width // SHARD_VALUES)
    if parts == 1:
        whole = inputs(np.arange(count))
        yield [lambda: whole]
        return
    with TemporaryDirectory(prefix="snn-ww-") as folder:
        paths = [Path(folder, f"{part}.npy") for part in range(parts)]
        shuffled = np.array_split(generator(seed, "shards").permutation(count), parts)
        for path, rows in zip(paths, shuffled, strict=True):
            np.save(path, inputs(np.sort(rows)))
        yield [lambda path=path: np.load(path) for path in paths]  # type: ignore[misc]


def check_size(params: MapParams, width: int) -> None:
    if params.map_shape and prod(params.map_shape) * width > limits.WEIGHTS:
        raise ValueError(
            f"a map holds at most {limits.WEIGHTS:,} weights, "
            f"got {prod(params.map_shape):,} cells x {width:,} inputs"
        )


def seed_sheet(params: MapParams, seed: int, x: np.ndarray, count: int) -> Population:
    """A map for `count` inputs that has not learned yet. Each cell starts as one of `x`."""
    side = min(max(isqrt(count // INPUTS_A_CELL), 3), LONGEST_SIDE)
    rows, columns = params.map_shape or (side, side)
    cells = rows * columns
    chosen = generator(seed, "sheet").choice(len(x), cells, replace=len(x) < cells)
    return Population("map", x[chosen].astype(float), (int(rows), int(columns)))


def rounds(
    seed: int, epochs: int, epoch: int, parts: Sequence[Shard]
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """One epoch, as inputs, the order of some of them, and how far the schedule has got."""
    count, rng = -(-SCHEDULE_STEPS // epochs), generator(seed, "epoch", epoch)
    for place, part in enumerate(rng.permutation(len(parts))):
        x = parts[part]()
        for index, order in enumerate(np.array_split(rng.permutation(len(x)), count)):
            step = epoch * count + (place * count + index) // len(parts)
            yield x, order, step / (epochs * count - 1)
        del x


def stream_length(params: MapParams) -> int:
    """The number of inputs over which a stream anneals."""
    return params.stream_length or OPEN_STREAM


def stream_progress(params: MapParams, seen: int) -> float:
    """How far the schedule has got, from 0 to 1, after `seen` inputs of a stream.

    If the length is unknown, rate and width fall as a power of the inputs seen, so that the map is
    of use wherever the stream ends.
    """
    if params.stream_length:
        return seen / params.stream_length
    return log1p(seen / FIRST_INPUTS) / log1p(OPEN_STREAM / FIRST_INPUTS)


def teach_sheet(
    run: Run,
    params: MapParams,
    sheet: Population,
    x: np.ndarray,
    order: np.ndarray,
    progress: float,
    bar: tqdm,
) -> Population:
    sigma = anneal(params.map_sigma or (max(sheet.shape) / 3, 0.01), progress)
    return run.teach(sheet, x, order, anneal(params.map_rate, progress), sigma, bar)
