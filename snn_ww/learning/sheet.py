"""How a Kohonen map learns: its schedule, the codes that it learns from, and its lateral links."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from math import exp, log1p, prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from tqdm.auto import tqdm

from snn_ww.learning import coarse, growth, schedule
from snn_ww.learning.lesson import MINI_BATCH, Lesson, not_silent
from snn_ww.learning.run import Run
from snn_ww.network import Network, gaps
from snn_ww.network.activity import Activity, joined
from snn_ww.network.layers import KohonenMap
from snn_ww.network.sensors import Vectors
from snn_ww.network.spikes import BestMatches
from snn_ww.parameters.bounds import AUTO
from snn_ww.readout.links import Links
from snn_ww.support import limits
from snn_ww.support.parallel import single_products, slices
from snn_ww.support.seeds import generator

SHARD_VALUES = 100_000_000
"""Code values held in memory (400 MB). More wait on disk, in shards of this size."""

SCHEDULE_STEPS = 10
"""Rate and sigma fall once an epoch. Fewer epochs than this are cut into rounds that each fall."""

OPEN_STREAM, FIRST_INPUTS = 60_000, 100
"""A stream of unknown length anneals over so many inputs, and slows down after the first ones."""

EXAMPLES = 2000
"""The inputs that tell a new map its shape, and what the gaps in its first weights hold."""

Shard = Callable[[], np.ndarray]


def epochs(
    sheet: KohonenMap, network: Network, lesson: Lesson, done: int = 0, links: Links | None = None
) -> Iterator[tuple[KohonenMap, Links | None]]:
    """Yield the map after each epoch beyond the first `done`. The last one adds to `links`."""
    run, count = lesson.run, len(lesson.inputs)
    check_size(sheet, network)
    sheet = replace(sheet, epochs=(passes := schedule.passes(sheet, count)))
    with _shards(sheet, network, lesson) as parts:
        if not done:
            sheet = replace(seeded(sheet, run.seed, parts[0](), count), seen=stream_length(sheet))
            check_size(sheet, network)
        with run.progress(sheet.name, count * passes, " images", count * done) as bar:
            for epoch in range(done, passes):
                for x, order, progress in _rounds(run.seed, passes, epoch, parts):
                    if lesson.inputs.has_gaps:
                        x, order = _completed(run, sheet, x[order]), np.arange(len(order))
                    if sheet.growth:
                        for batch in slices(len(order), MINI_BATCH):
                            sheet = _grow(run, sheet, x[order[batch]], links, bar)[0]
                    else:
                        sheet = _teach(run, sheet, x, order, progress, bar, whole_set=True)
                    del x
                if links and epoch + 1 == passes:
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
    if not sheet.trained and (len(x) or network[sheet.inputs[0]].can_be_silent):
        check_size(sheet, network)
        sheet = seeded(sheet, run.seed, x, stream_length(sheet))
    if not len(x):
        return sheet, links, parents
    x = _completed(run, sheet, x) if lesson.inputs.has_gaps else x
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


def anneals(sheet: KohonenMap) -> bool:
    """Whether the cells would change their meaning if the stream went on."""
    return not sheet.growth and sheet.seen < stream_length(sheet)


def check_size(sheet: KohonenMap, network: Network) -> None:
    cells, width = prod(sheet.sides), network.inputs_of(sheet.name)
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
    if network[sheet.inputs[0]].can_be_silent:
        return not_silent(x)
    return x[~np.isnan(x).all(axis=1)] if np.isnan(x[:, 0]).any() else x


def _completed(run: Run, sheet: KohonenMap, x: np.ndarray) -> np.ndarray:
    """The rows with each gap filled by the mean of that value in the others that its winner wins.

    The winner's own weight stands in only where none of them has it, as it would confirm itself.
    """
    winners, given = _matches(run, sheet, x, None).cells[:, 0], np.isfinite(x)
    wins = sparse.eye_array(len(sheet.weights), dtype=np.float32, format="csc")[:, winners]
    sums, counts = wins @ np.where(given, x, 0), wins @ given.astype(np.float32)
    return gaps.filled(
        x, np.where(counts > 0, sums / np.maximum(counts, 1), sheet.weights), winners
    )


@contextmanager
def _shards(sheet: KohonenMap, network: Network, lesson: Lesson) -> Iterator[list[Shard]]:
    """The map's inputs, computed once, in random parts that fit in memory."""
    run, inputs, width = lesson.run, lesson.inputs, network.inputs_of(sheet.name)

    def codes(rows: np.ndarray) -> np.ndarray:
        return _heard(sheet, network, lesson.codes(network, sheet.inputs, rows))

    if (parts := -(-len(inputs) * width // SHARD_VALUES)) == 1:
        whole = codes(np.arange(len(inputs)))
        yield [lambda: whole]
        return
    shuffled = np.array_split(generator(run.seed, "shards").permutation(len(inputs)), parts)
    if isinstance(network[sheet.inputs[0]], Vectors):  # a table is read faster than a file
        yield [partial(codes, np.sort(rows)) for rows in shuffled]
        return
    with TemporaryDirectory(prefix="snn-ww-") as folder:
        paths = [Path(folder, f"{part}.npy") for part in range(parts)]
        for path, rows in zip(paths, shuffled, strict=True):
            np.save(path, codes(np.sort(rows)))
        yield [partial(np.load, path) for path in paths]


def seeded(sheet: KohonenMap, seed: int, x: np.ndarray, count: int) -> KohonenMap:
    """A map for `count` inputs that has not learned yet. Each cell starts as one of `x`."""
    if not len(x):
        raise ValueError("expected images that make the what layer fire, got only silent ones")
    some = generator(seed, "examples").choice(len(x), min(len(x), EXAMPLES), replace=False)

    def whole(rows: np.ndarray) -> np.ndarray:
        return gaps.borrowed(rows, x[some]) if gaps.incomplete(rows).any() else rows

    if sheet.growth:
        return growth.first_cell(sheet, whole(x[:1]))
    shape = schedule.shape_for(sheet, whole(x[some[:500]]) if sheet.shape == AUTO else x, count)
    chosen = generator(seed, "sheet").choice(len(x), prod(shape), replace=len(x) < prod(shape))
    shape = None if sheet.shape is None and shape[0] == shape[1] else shape
    return replace(sheet, shape=shape, weights=whole(x[chosen]).astype(float))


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
    run: Run,
    sheet: KohonenMap,
    x: np.ndarray,
    order: np.ndarray,
    progress: float,
    bar: tqdm,
    whole_set: bool = False,
) -> KohonenMap:
    """One round. In the last one of a `whole_set`, and in a stream, the map itself learns."""
    rate, sigma = (
        schedule.rate(sheet, progress, bar.total),
        schedule.width(sheet, progress),
    )
    cells = replace(sheet.population, cut=schedule.CUT if sheet.sigma == AUTO else None)
    may_shrink = whole_set and sheet.sigma == AUTO and progress < 1
    if not may_shrink or (shape := coarse.shape_for(cells, sigma)) == cells.shape:
        return replace(sheet, weights=run.teach(cells, x, order, rate, sigma, bar).weights)
    few, sigma = coarse.coarsened(cells, shape), sigma * max(shape) / max(cells.shape)
    learned = coarse.refined(
        cells, replace(run, history=None).teach(few, x, order, rate, sigma, bar)
    )
    run.note(cells, learned, len(order), bar.total)
    return replace(sheet, weights=learned.weights)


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
    count, size = (
        min(links.voters + 1 if links else 1, len(sheet.weights)),
        len(sheet.weights) // 16 + 1,
    )

    def work(batch: slice) -> BestMatches:
        return gaps.nearest(run.backend, sheet.population, x[batch], count)

    return BestMatches.join(run.batches("links", len(x), size, work, shown=False))
