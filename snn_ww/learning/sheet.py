"""How a Kohonen map learns: its schedule, the codes that it learns from, and its lateral links."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import exp, isqrt, log1p, prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm.auto import tqdm

from snn_ww.learning import growth
from snn_ww.learning.lesson import MINI_BATCH, Lesson, not_silent
from snn_ww.learning.run import Run, anneal
from snn_ww.network import Network
from snn_ww.network.activity import Activity, joined
from snn_ww.network.layers import KohonenMap
from snn_ww.network.spikes import BestMatches, closest
from snn_ww.readout.links import Links
from snn_ww.support import limits
from snn_ww.support.parallel import single_products, slices
from snn_ww.support.seeds import generator

SHARD_VALUES = 100_000_000
"""Code values held in memory (400 MB). More wait on disk, in shards of this size."""

SCHEDULE_STEPS = 10
"""Rate and sigma fall once an epoch. Fewer epochs than this are cut into rounds that each fall."""

INPUTS_A_CELL, LONGEST_SIDE, LONGEST_LEAKY_SIDE = 4, 80, 60
"""What sizes a square map that has no `shape`. Spike counts cannot tell more cells apart."""

OPEN_STREAM, FIRST_INPUTS = 60_000, 100
"""A stream of unknown length anneals over so many inputs, and slows down after the first ones."""

Shard = Callable[[], np.ndarray]


def epochs(
    sheet: KohonenMap, network: Network, lesson: Lesson, done: int = 0, links: Links | None = None
) -> Iterator[tuple[KohonenMap, Links | None]]:
    """Yield the map after each epoch beyond the first `done`. The last one adds to `links`."""
    run, count = lesson.run, len(lesson.inputs)
    check_size(sheet, network)
    with _shards(sheet, network, lesson) as parts:
        if not done:
            sheet = replace(seeded(sheet, run.seed, parts[0](), count), seen=stream_length(sheet))
        with run.progress(sheet.name, count * sheet.epochs, " images", count * done) as bar:
            for epoch in range(done, sheet.epochs):
                for x, order, progress in _rounds(run.seed, sheet.epochs, epoch, parts):
                    if sheet.growth:
                        for batch in slices(len(order), MINI_BATCH):
                            sheet = _grow(run, sheet, x[order[batch]], links, bar)[0]
                    else:
                        sheet = _teach(run, sheet, x, order, progress, bar)
                    del x
                if links and epoch + 1 == sheet.epochs:
                    for part in parts:
                        matches = _matches(run, sheet, part(), links)
                        links = links.with_inputs(matches, len(sheet.weights))
                yield sheet, links


def stream(
    sheet: KohonenMap,
    network: Network,
    lesson: Lesson,
    sources: Sequence[Activity],
    links: Links | None,
    bar: tqdm,
) -> tuple[KohonenMap, Links | None, np.ndarray]:
    """Learn from one mini-batch. Returns the map, its links, and the parent of each new cell."""
    run, x, parents = lesson.run, _heard(sheet, network, joined(sources)), np.empty(0, int)
    if not sheet.trained:
        check_size(sheet, network)
        sheet = seeded(sheet, run.seed, x, stream_length(sheet))
    if not len(x):
        return sheet, links, parents
    if sheet.growth:
        sheet, matches, parents = _grow(run, sheet, x, links, bar)
        links = links and links.with_inputs(matches, len(sheet.weights))
    else:
        progress, kept = stream_step(sheet, len(x))
        order = generator(run.seed, "stream", sheet.seen).permutation(len(x))
        sheet = _teach(run, sheet, x, order, progress, bar)
        links = links and links.with_inputs(
            _matches(run, sheet, x, links), len(sheet.weights), kept
        )
    return replace(sheet, seen=sheet.seen + len(x)), links, parents


def stream_length(sheet: KohonenMap) -> int:
    """The number of inputs over which a stream anneals."""
    return sheet.stream_length or OPEN_STREAM


def stream_step(sheet: KohonenMap, count: int) -> tuple[float, float]:
    """How far the schedule has got, and the share of each link that outlasts `count` inputs."""
    before, after = (_stream_progress(sheet, sheet.seen + more) for more in (0, count))
    return before, exp(-10 * (after - before)) if before < 1 else 1.0


def cell_count(sheet: KohonenMap, count: int) -> int:
    """The cells of a map that learns from `count` inputs."""
    side = min(
        max(isqrt(count // INPUTS_A_CELL), 3), LONGEST_LEAKY_SIDE if sheet.clocked else LONGEST_SIDE
    )
    return prod(sheet.shape or (side, side))


def anneals(sheet: KohonenMap) -> bool:
    """Whether the cells would change their meaning if the stream went on."""
    return not sheet.growth and sheet.seen < stream_length(sheet)


def check_size(sheet: KohonenMap, network: Network) -> None:
    cells, width = prod(sheet.shape or ()), network.inputs_of(sheet.name)
    if cells * width > limits.WEIGHTS:
        raise ValueError(
            f"a map holds at most {limits.WEIGHTS:,} weights, "
            f"got {cells:,} cells x {width:,} inputs"
        )


def _stream_progress(sheet: KohonenMap, seen: int) -> float:
    """How far the schedule has got, from 0 to 1, after `seen` inputs of a stream.

    If the length is unknown, rate and width fall as a power of the inputs seen, so that the map is
    of use wherever the stream ends.
    """
    if sheet.stream_length:
        return seen / sheet.stream_length
    return log1p(seen / FIRST_INPUTS) / log1p(OPEN_STREAM / FIRST_INPUTS)


def _heard(sheet: KohonenMap, network: Network, x: np.ndarray) -> np.ndarray:
    """The codes that reach the map."""
    return not_silent(x) if network[sheet.inputs[0]].can_be_silent else x


@contextmanager
def _shards(sheet: KohonenMap, network: Network, lesson: Lesson) -> Iterator[list[Shard]]:
    """The map's inputs, computed once, in random parts that fit in memory."""
    run, inputs, width = lesson.run, lesson.inputs, network.inputs_of(sheet.name)

    def codes(rows: np.ndarray) -> np.ndarray:
        def encode(batch: slice) -> np.ndarray:
            x = network.values(run.backend, inputs[rows[batch]], sheet.inputs)
            return _heard(sheet, network, x)

        found, count = np.empty((len(rows), width), np.float32), 0
        for x in run.batches("encoding", len(rows), network.cost(inputs.shape), encode):
            found[count : count + len(x)] = x
            count += len(x)
        return found[:count]

    if (parts := -(-len(inputs) * width // SHARD_VALUES)) == 1:
        whole = codes(np.arange(len(inputs)))
        yield [lambda: whole]
        return
    with TemporaryDirectory(prefix="snn-ww-") as folder:
        paths = [Path(folder, f"{part}.npy") for part in range(parts)]
        shuffled = np.array_split(generator(run.seed, "shards").permutation(len(inputs)), parts)
        for path, rows in zip(paths, shuffled, strict=True):
            np.save(path, codes(np.sort(rows)))
        yield [lambda path=path: np.load(path) for path in paths]  # type: ignore[misc]


def seeded(sheet: KohonenMap, seed: int, x: np.ndarray, count: int) -> KohonenMap:
    """A map for `count` inputs that has not learned yet. Each cell starts as one of `x`."""
    if not len(x):
        raise ValueError("expected images that make the what layer fire, got only silent ones")
    if sheet.growth:
        return growth.first_cell(sheet, x)
    cells = cell_count(sheet, count)
    chosen = generator(seed, "sheet").choice(len(x), cells, replace=len(x) < cells)
    return replace(sheet, weights=x[chosen].astype(float))


def _rounds(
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


def _teach(
    run: Run, sheet: KohonenMap, x: np.ndarray, order: np.ndarray, progress: float, bar: tqdm
) -> KohonenMap:
    sigma = anneal(sheet.sigma or (max(sheet.population.shape) / 3, 0.01), progress)
    population = run.teach(sheet.population, x, order, anneal(sheet.rate, progress), sigma, bar)
    return replace(sheet, weights=population.weights)


def _grow(
    run: Run, sheet: KohonenMap, x: np.ndarray, links: Links | None, bar: tqdm
) -> tuple[KohonenMap, BestMatches, np.ndarray]:
    matches = _matches(run, sheet, x, links)
    with single_products():
        grown, parents = growth.grow(run, sheet, x, matches)
    run.note(sheet.population, grown.population, len(x), bar.total)
    bar.update(len(x))
    return grown, matches, parents


def _matches(run: Run, sheet: KohonenMap, x: np.ndarray, links: Links | None) -> BestMatches:
    count, size = links.voters + 1 if links else 1, len(sheet.weights) // 16 + 1

    def work(batch: slice) -> BestMatches:
        return closest(run.backend.distances(sheet.population, x[batch], count), count)

    return BestMatches.join(run.batches("links", len(x), size, work, shown=False))
