"""Showing images to a retinotopic network, a mini-batch at a time, while its local rules act."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import prod
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from snn_ww.learning import hebbian, sheet
from snn_ww.learning.hebbian import FULL_BATCH
from snn_ww.learning.lesson import Lesson, not_silent
from snn_ww.learning.run import Run, anneal
from snn_ww.network import Network, contrast
from snn_ww.network.activity import VALUES, Activity, Request, joined
from snn_ww.network.leaky import Clocked, Columns, SlowCells, SpikingMap, on_and_off, opposed
from snn_ww.network.spikes import BestMatches
from snn_ww.readout.links import Links
from snn_ww.support.parallel import in_order, slices
from snn_ww.support.seeds import generator

MOST_PASSES = 5
"""Times that `fit` shows a small set to the what layer, and to the slow layer."""

REMEMBERED = 100_000
"""Up to so many images, the map's epochs reuse the slow spikes, which would come out the same."""


def shaped(layer: Any, network: Network, lesson: Lesson) -> Any:
    """The layer with the shape of its input."""
    shapes = [network[name].output_shape for name in layer.inputs] or [lesson.inputs.shape]
    return replace(layer, input_shape=shapes[0] if len(shapes) == 1 else (sum(map(prod, shapes)),))


def fit(layer: Clocked, network: Network, lesson: Lesson) -> Clocked:
    """The layer after it has learned afresh, from one mini-batch after another."""
    layer, run, inputs = shaped(layer, network, lesson), lesson.run, lesson.inputs
    if not isinstance(layer, Columns | SlowCells):
        return layer
    total = min(layer.steps, MOST_PASSES * len(inputs))
    rng = generator(run.seed, f"order {layer.name}")
    order = np.concatenate([rng.permutation(len(inputs)) for _ in range(-(-total // len(inputs)))])
    batches = slices(total, _batch_size(lesson))
    moves = isinstance(layer, SlowCells)

    def present(batch: slice) -> list[Activity]:
        images = inputs[order[batch]]
        images = _both_views(layer, images, run.seed, batch.start) if moves else images
        return _sources(layer, network, run, images)

    learner: Any = replace(layer, weights=np.empty(0))
    with run.progress(f"{layer.name} layer", total, " images") as bar:
        for batch, sources in zip(
            batches, in_order(present, batches, run.backend.threads), strict=True
        ):
            if learner.trained or joined(sources).any() or batch.stop == total:
                learner = (_slow if moves else _what)(learner, run, sources, total)
            bar.update(batch.stop - batch.start)
    return replace(learner, seen=layer.steps)


def stream(layer: Clocked, network: Network, lesson: Lesson, images: np.ndarray) -> Clocked:
    """Learn from one mini-batch, until the layer has taken its `steps`. Then it rests."""
    layer, run = layer if layer.input_shape else shaped(layer, network, lesson), lesson.run
    if not isinstance(layer, Columns | SlowCells) or (layer.trained and layer.seen >= layer.steps):
        return layer
    if isinstance(layer, Columns):
        return _what(layer, run, _sources(layer, network, run, images), layer.steps)
    views = _both_views(layer, images, run.seed, layer.seen)
    return _slow(layer, run, _sources(layer, network, run, views), layer.steps)


def map_epochs(
    layer: SpikingMap, network: Network, lesson: Lesson, done: int, links: Links | None
) -> Iterator[tuple[SpikingMap, Links | None]]:
    """As `sheet.epochs`. Each cell starts as the code of one image."""
    run, inputs, layer = lesson.run, lesson.inputs, shaped(layer, network, lesson)
    sheet.check_size(layer, network)
    shuffled = generator(run.seed, "shards").permutation(len(inputs))
    batches = [shuffled[batch] for batch in slices(len(inputs), _batch_size(lesson))]

    def encode(index: int) -> list[Activity]:
        return _sources(layer, network, run, inputs[batches[index]])

    present: Callable[[int], list[Activity]] = (
        cache(encode) if len(inputs) <= REMEMBERED else encode
    )
    if not done:
        first = range(
            min(len(batches), -(-4 * sheet.cell_count(layer, len(inputs)) // len(batches[0])))
        )
        codes = np.concatenate([_code(s) for s in in_order(present, first, run.backend.threads)])
        layer = _seeded(layer, run, codes, len(inputs))
        layer = replace(layer, seen=sheet.stream_length(layer))
    with run.progress(layer.name, len(inputs) * layer.epochs, " images", len(inputs) * done) as bar:
        for epoch in range(done, layer.epochs):
            order = generator(run.seed, "epoch", epoch).permutation(len(batches)).tolist()
            for step, sources in enumerate(in_order(present, order, run.backend.threads)):
                progress = (epoch + step / len(order)) / layer.epochs
                layer = _map(layer, run, sources, progress, bar)
            if links and epoch + 1 == layer.epochs:
                request, last = Request(matches=links.voters + 1), layer

                def match(
                    index: int, last: SpikingMap = last, wanted: Request = request
                ) -> BestMatches:
                    return last.respond(run.backend, present(index), wanted).matches

                matches = BestMatches.join(in_order(match, order, run.backend.threads))
                links = links.with_inputs(matches, len(layer.weights))
            yield layer, links


def map_stream(
    layer: SpikingMap,
    network: Network,
    lesson: Lesson,
    sources: Sequence[Activity],
    links: Links | None,
    bar: tqdm,
) -> tuple[SpikingMap, Links | None, np.ndarray]:
    """As `sheet.stream`. A link grows with the spikes of its two cells, as they learn."""
    run, count = lesson.run, len(sources[0].values)
    if not layer.trained:
        sheet.check_size(layer := shaped(layer, network, lesson), network)
        layer = _seeded(layer, run, _code(sources), sheet.stream_length(layer))
    progress, kept = sheet.stream_step(layer, count)
    layer = _map(layer, run, sources, progress, bar)
    if links:
        matches = layer.respond(run.backend, sources, Request(matches=links.voters + 1)).matches
        links = links.with_inputs(matches, len(layer.weights), kept)
    return replace(layer, seen=layer.seen + count), links, np.empty(0, int)


def _batch_size(lesson: Lesson) -> int:
    return lesson.mini_batches(FULL_BATCH)[0].stop


def _sources(layer: Clocked, network: Network, run: Run, images: np.ndarray) -> list[Activity]:
    """The activity of a layer's inputs, with their counts."""
    found = network.traverse(run.backend, images, dict.fromkeys(layer.inputs, VALUES))
    done = {activity.layer.name: activity for activity in found}
    return [done[name] for name in layer.inputs]


def _both_views(layer: Any, images: np.ndarray, seed: int, first: int) -> np.ndarray:
    """The images, and then each after a small eye movement."""
    rngs = [generator(seed, "eyes", first + i) for i in range(len(images))]
    moved = contrast.move_eyes(
        np.asarray(images), layer.eye_movement, rngs, layer.drift, layer.flicker
    )
    return np.concatenate([images, moved])


def _what(layer: Columns, run: Run, sources: Sequence[Activity], total: int) -> Columns:
    counts = np.pad(joined(sources), ((0, 0), (0, 1)))
    x = counts[:, layer.connections.sources].reshape(-1, layer.connections.sources.shape[1])
    if not layer.trained:
        layer = hebbian.imprinted(layer, x, generator(run.seed, f"start {layer.name}"))
    y = run.backend.integrate(layer, sources, VALUES).values.reshape(len(x), layer.cells)
    learned = hebbian.what_step(layer, x, y, len(counts), total)
    run.note(layer.population, learned.population, len(counts), total)
    return learned


def _slow(layer: SlowCells, run: Run, sources: Sequence[Activity], total: int) -> SlowCells:
    steps = np.float32(run.backend.steps)
    views = steps * joined(sources).reshape(2, -1, prod(layer.input_shape))
    if not layer.trained:
        layer = hebbian.slow_start(layer, views, int(steps), generator(run.seed, "slow"))
    fired = steps * run.backend.integrate(layer, sources, VALUES).values
    return hebbian.slow_step(layer, views, fired.reshape(2, views.shape[1], -1), int(steps), total)


def _code(sources: Sequence[Activity]) -> np.ndarray:
    return on_and_off(opposed(sources[0].values))


def _seeded(layer: SpikingMap, run: Run, codes: np.ndarray, count: int) -> Any:
    seeded = sheet.seeded(layer, run.seed, not_silent(codes), count)
    return replace(seeded, weights=seeded.weights.astype(np.float32))


def _map(
    layer: SpikingMap, run: Run, sources: Sequence[Activity], progress: float, bar: tqdm
) -> SpikingMap:
    """The neighbourhood has narrowed by the end of the first third, which leaves time to settle."""
    sigma = anneal(layer.sigma or (max(layer.population.shape) / 10, 0.2), 3 * progress)
    y = run.backend.integrate(layer, sources, VALUES).values
    learned = hebbian.map_step(layer, _code(sources), y, anneal(layer.rate, progress), sigma)
    run.note(layer.population, learned.population, len(y), bar.total)
    bar.update(len(y))
    return learned
