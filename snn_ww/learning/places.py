"""How the paper's where layer learns its place fields."""

from dataclasses import replace

import numpy as np

from snn_ww.learning import mixtures
from snn_ww.learning.lesson import Lesson
from snn_ww.network import Network
from snn_ww.network.activity import WINNERS, Activity
from snn_ww.network.layers import PlaceCells
from snn_ww.support.seeds import generator


def fit(layer: PlaceCells, network: Network, lesson: Lesson) -> PlaceCells:
    run, shown, task = lesson.run, lesson.subsample, f"{layer.name} layer"

    def what(batch: slice) -> Activity:
        return network.activity(run.backend, shown[batch], layer.inputs[0], WINNERS)

    if layer.learning == "online":
        with run.progress(task, len(shown), " images") as bar:
            for batch in lesson.mini_batches(len(shown)):
                layer = stream(layer, lesson, what(batch))
                bar.update(batch.stop - batch.start)
        return layer

    def sightings(batch: slice) -> tuple[np.ndarray, np.ndarray]:
        seen = what(batch)
        positions = layer.positions(seen, run.backend.seed)
        return seen.winners.astype(np.int16), positions.astype(np.float32)

    seen = run.batches(task, len(shown), network.cost(shown.shape[1:]), sightings)
    winners, positions = (np.concatenate(part) for part in zip(*seen, strict=True))
    order, rng = np.argsort(winners, kind="stable"), generator(run.seed, "where")
    firsts = np.searchsorted(winners[order], np.arange(network.inputs_of(layer.name)))
    samples = [
        positions[rng.choice(rows, min(len(rows), layer.samples), replace=False)]
        for rows in np.split(order, firsts)[1:]
    ]
    return replace(layer, fields=mixtures.fit_fields(samples, run.backend.threads))


def stream(layer: PlaceCells, lesson: Lesson, what: Activity) -> PlaceCells:
    """One mini-batch of online learning. The place cells compete with equal priors."""
    assert what.starts is not None
    fields = layer.fields or mixtures.ring_fields(what.layer.cells, layer.bank_size, lesson.rng)
    rivals = replace(fields, count=np.ones(len(fields)))
    positions = layer.positions(what, lesson.run.backend.seed)
    winners = lesson.run.backend.pool(rivals, what, positions, what.starts, WINNERS).winners
    return replace(layer, fields=mixtures.update_fields(fields, winners, positions))
