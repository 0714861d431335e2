"""Showing images to a retinotopic network, a mini-batch at a time, while its local rules act."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import prod
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from snn_ww.learning import hebbian, replay, schedule, sheet
from snn_ww.learning.calibration import kept_calibrated, spikes_of
from snn_ww.learning.hebbian import FULL_BATCH
from snn_ww.learning.lesson import Lesson, not_silent
from snn_ww.learning.run import Run, anneal
from snn_ww.learning.synapses import Shown
from snn_ww.network import Network
from snn_ww.network.activity import NOTHING, VALUES, Activity, Request, joined
from snn_ww.network.leaky import PASSES, Columns, Places, SlowCells, SpikingMap
from snn_ww.network.receptors import Clocked, Receptors
from snn_ww.network.spikes import BestMatches
from snn_ww.network.views import views_for
from snn_ww.readout.links import Links
from snn_ww.support import limits
from snn_ww.support.parallel import in_order, slices
from snn_ww.support.seeds import generator
from snn_ww.support.sensed import one_after_another

SILENT_IMAGES = 20
"""A user's neuron or rule has failed if the layer fires for none of so many images."""

REMEMBERED = 100_000
"""Up to so many images, the map's epochs reuse the slow spikes, which would come out the same."""


def shaped(layer: Any, network: Network, lesson: Lesson) -> Any:
    """The layer with the shape of its input. The retina's settles the size of the whole network."""
    if isinstance(layer, Receptors):
        _check_size(network, lesson)
    return _with_input(layer, network, lesson)


def _with_input(layer: Any, network: Network, lesson: Lesson) -> Any:
    shapes = [network[name].output_shape for name in layer.inputs] or [lesson.inputs.shape]
    return replace(layer, input_shape=shapes[0] if len(shapes) == 1 else (sum(map(prod, shapes)),))


def _check_size(network: Network, lesson: Lesson) -> None:
    """Refuse a network that would be too large on these images, before any layer learns."""
    views = 2 * _batch_size(lesson)
    for untrained in network:
        network = network.with_layers(layer := _with_input(untrained, network, lesson))
        sizes = {}
        if isinstance(layer, Receptors):
            layer.check_showing(views, lesson.run.backend.steps)
        elif isinstance(layer, Columns):
            columns, synapses = prod(layer.output_shape[:2]), layer.window**2 * layer.input_shape[2]
            sizes["cells"] = columns * layer.cells, limits.BATCH_VALUES // views
            sizes["inputs to its columns"] = columns * synapses, limits.BATCH_VALUES // views
            sizes["weights"] = layer.cells * synapses, limits.WEIGHTS
        elif isinstance(layer, Places):
            sizes["cells"] = layer.width(0), limits.PLACE_CELLS
        elif isinstance(layer, SlowCells):
            sizes["weights"] = layer.width(0) * prod(layer.input_shape), limits.WEIGHTS
        for what, (count, most) in sizes.items():
            if count > most:
                raise ValueError(
                    f"the layer {layer.name!r} may have at most {most:,} {what} on these images, "
                    f"got {count:,}"
                )


def fit(layer: Any, network: Network, lesson: Lesson) -> Clocked:
    """The layer after it has learned afresh, from one mini-batch after another."""
    layer, run, inputs = shaped(layer, network, lesson), lesson.run, lesson.inputs
    if not _learns(layer):
        return layer
    total = min(layer.steps, getattr(layer, "passes", PASSES) * len(inputs))
    rng = generator(run.seed, f"order {layer.name}")
    order = np.concatenate([rng.permutation(len(inputs)) for _ in range(-(-total // len(inputs)))])
    batches = slices(total, _batch_size(lesson))
    moves = isinstance(layer, SlowCells)
    kept = _kept(layer, network, lesson) if moves and total >= 2 * len(inputs) else None

    def present(batch: slice) -> list[Activity]:
        images = inputs[order[batch]]
        if kept:
            views = _sources(layer, network, run, _views(layer, images, run.seed, batch.start))
            still = (replay.of_images(each, order[batch]) for each in kept)
            return list(map(replay.in_turn, zip(still, views, strict=True)))
        images = _both_views(layer, images, run.seed, batch.start) if moves else images
        return _sources(layer, network, run, images)

    learner = _afresh(layer)
    with run.progress(f"{layer.name} layer", total, " images") as bar:
        for batch, sources in zip(
            batches, in_order(present, batches, run.backend.threads), strict=True
        ):
            if learner.trained or joined(sources).any() or batch.stop == total:
                learner = _step(learner, run, sources, total)
            bar.update(batch.stop - batch.start)
    return replace(learner, seen=layer.steps)


def stream(layer: Any, network: Network, lesson: Lesson, images: np.ndarray) -> Clocked:
    """Learn from one mini-batch, until the layer has taken its `steps`. Then it rests.

    It settles within the map's `stream_length` if that is shorter, or the map could not settle.
    """
    layer, run = layer if layer.input_shape else shaped(layer, network, lesson), lesson.run
    if not _learns(layer):
        return layer
    total = min(layer.steps, getattr(network.last, "stream_length", None) or layer.steps)
    if layer.trained and layer.seen >= total:
        return layer
    moves = isinstance(layer, SlowCells)
    images = _both_views(layer, images, run.seed, layer.seen) if moves else images
    sources = _sources(layer, network, run, images)
    if layer.trained and not joined(sources).any():
        return layer
    return _step(layer, run, sources, total)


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
            min(len(batches), -(-4 * schedule.cell_count(layer, len(inputs)) // len(batches[0])))
        )
        shown = in_order(present, first, run.backend.threads)
        codes = np.concatenate([layer.code(joined(sources)) for sources in shown])
        layer = _seeded(_afresh(layer), run, codes, len(inputs))
        layer = replace(layer, seen=sheet.stream_length(layer))
    with run.progress(layer.name, len(inputs) * layer.epochs, " images", len(inputs) * done) as bar:
        for epoch in range(done, layer.epochs):
            order = generator(run.seed, "epoch", epoch).permutation(len(batches)).tolist()
            for step, sources in enumerate(in_order(present, order, run.backend.threads)):
                progress = (epoch + step / len(order)) / layer.epochs
                after = (epoch + (step + 1) / len(order)) / layer.epochs
                # The neighbourhood narrows in the first third, which leaves time to settle.
                layer = _map(layer, run, sources, (progress, after), 3 * progress, bar)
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
    run, codes = lesson.run, not_silent(layer.code(joined(sources)))
    if not layer.trained:
        sheet.check_size(layer := shaped(layer, network, lesson), network)
        layer = _seeded(layer, run, codes, sheet.stream_length(layer))
    if not (count := len(codes)):
        return layer, links, np.empty(0, int)
    progress, kept = sheet.stream_step(layer, count)
    # The slow code still drifts, and a cell that no neighbour pulls along would never fire again.
    after = sheet.stream_step(replace(layer, seen=layer.seen + count), 0)[0]
    layer = _map(layer, run, sources, (progress, after), progress, bar)
    if links:
        matches = layer.respond(run.backend, sources, Request(matches=links.voters + 1)).matches
        links = links.with_inputs(matches, len(layer.weights), kept)
    return replace(layer, seen=layer.seen + count), links, np.empty(0, int)


def _batch_size(lesson: Lesson) -> int:
    return lesson.mini_batches(FULL_BATCH)[0].stop


def _sources(layer: Clocked, network: Network, run: Run, images: np.ndarray) -> list[Activity]:
    """The activity of a layer's inputs, with their counts."""
    done = network.activities(run.backend, images, dict.fromkeys(layer.inputs, VALUES))
    return [done[name] for name in layer.inputs]


def _both_views(layer: Any, images: np.ndarray, seed: int, first: int) -> np.ndarray:
    """The images, and then each after a small eye movement."""
    return one_after_another([images, _views(layer, images, seed, first)])


def _views(layer: Any, images: np.ndarray, seed: int, first: int) -> np.ndarray:
    rngs = [generator(seed, "eyes", first + i) for i in range(len(images))]
    return views_for(layer, images, rngs)


def _kept(layer: Any, network: Network, lesson: Lesson) -> list[Activity] | None:
    """The activity of a layer's inputs for the whole set, which is the same in every pass."""
    run, inputs = lesson.run, lesson.inputs
    if len(inputs) * prod(layer.input_shape) > replay.MOST_VALUES:
        return None
    batches = slices(len(inputs), _batch_size(lesson))
    parts = in_order(
        lambda b: _sources(layer, network, run, inputs[b]), batches, run.backend.threads
    )
    return list(map(replay.in_turn, zip(*parts, strict=True)))


def _learns(layer: Any) -> bool:
    """Place cells have nothing to learn, unless they have a rule or a gain to calibrate."""
    is_swapped = isinstance(layer, Places) and bool(layer.rule or layer.neuron)
    return is_swapped or isinstance(layer, Columns | SlowCells)


def _afresh(layer: Any) -> Any:
    own = (
        {"learned_weights": None, "seen": 0} if isinstance(layer, Places) else {"weights": NOTHING}
    )
    return replace(layer, input_gain=None, thresholds=None, **own)


def _step(layer: Any, run: Run, sources: Sequence[Activity], total: int) -> Any:
    """Any layer but the map after one mini-batch, out of `total` images."""
    x, steps, is_slow = joined(sources), run.backend.steps, isinstance(layer, SlowCells)
    images, progress = len(x) // (1 + is_slow), layer.seen / total if layer.trained else 0.0
    if is_slow:
        views = np.float32(steps) * x.reshape(2, images, -1)
    else:
        inputs = layer.connections.sources
        x = np.pad(x, ((0, 0), (0, 1)))[:, inputs].reshape(-1, inputs.shape[1])
    if not layer.trained and is_slow:
        layer = hebbian.slow_start(layer, views, steps, generator(run.seed, "slow"))
    elif not layer.trained:
        layer = hebbian.imprinted(layer, x, generator(run.seed, f"start {layer.name}"))
    seen = layer.seen + images
    layer = kept_calibrated(layer, sources, steps, progress, seen / total)
    if isinstance(layer, Places) and not layer.rule:
        return replace(layer, seen=seen)
    rate = anneal(hebbian.RATES, progress) * min(images / FULL_BATCH, 1)
    shown = _shown(layer, run, sources, rate)
    if is_slow and not layer.rule:
        fired = np.float32(steps) * shown.post.reshape(2, images, -1)
        return hebbian.slow_step(layer, views, fired, steps, total)
    learned = hebbian.column_step(shown, x, seen)
    if isinstance(layer, Columns):
        run.note(layer.population, learned.population, images, total)
    return learned


def _shown(layer: Any, run: Run, sources: Sequence[Activity], rate: float) -> Shown:
    activity = run.backend.integrate(layer, sources, VALUES)
    if (layer.neuron or layer.rule) and not activity.values.any():
        heard = np.count_nonzero(joined(sources).any(axis=1))
        # An intervention may silence a layer on purpose.
        if heard >= SILENT_IMAGES and not spikes_of(
            layer.name, layer.wiring, sources, run.backend.steps
        ):
            raise ValueError(
                f"layer {layer.name!r}: it stays silent for {heard} images that reach it, since "
                "its weights are too weak for its neuron"
            )
    return Shown(layer, run.backend, sources, activity, rate)


def _seeded(layer: SpikingMap, run: Run, codes: np.ndarray, count: int) -> Any:
    seeded = sheet.seeded(layer, run.seed, not_silent(codes), count)
    return replace(seeded, weights=seeded.weights.astype(np.float32))


def _map(
    layer: SpikingMap,
    run: Run,
    sources: Sequence[Activity],
    progress: tuple[float, float],
    narrowing: float,
    bar: tqdm,
) -> SpikingMap:
    """One step. `progress` says how far the rate's schedule has got before it and after it, and
    `narrowing` how far that of the neighbourhood has."""
    sigma = anneal(layer.sigma or (max(layer.population.shape) / 10, 0.2), narrowing)
    x, layer = (
        layer.code(joined(sources)),
        kept_calibrated(layer, sources, run.backend.steps, *progress),
    )
    learned = hebbian.map_step(
        _shown(layer, run, sources, anneal(layer.rate, progress[0])), x, sigma
    )
    run.note(layer.population, learned.population, len(x), bar.total)
    bar.update(len(x))
    return learned
