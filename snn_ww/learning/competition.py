"""How a what layer learns its features."""

from dataclasses import replace

import numpy as np

from snn_ww.learning.lesson import Lesson, not_silent
from snn_ww.learning.run import anneal
from snn_ww.network import Network
from snn_ww.network.layers import Competition
from snn_ww.support.seeds import generator

ROUNDS = 5
"""Steps in which the rate falls."""

STREAM_WINDOWS, WITH_MARGIN = 20, 200
"""Windows that a layer takes from each image of a stream; one with a margin rests sooner."""


def fit(layer: Competition, network: Network, lesson: Lesson) -> Competition:
    run, x = lesson.run, lesson.sample(network, layer, layer.steps)
    population = _seeded(layer, network, lesson, x).plastic
    order = np.resize(generator(run.seed, "what").permutation(len(x)), layer.steps)
    with run.progress(f"{layer.name} layer", len(order), " windows") as bar:
        for index, part in enumerate(np.array_split(order, min(ROUNDS, len(order)))):
            rate = anneal(layer.rate, index / (ROUNDS - 1))
            population = run.teach(population, x, part, rate, 0.0, bar)
    return replace(layer, weights=population.weights, seen=layer.steps)


def stream(
    layer: Competition, network: Network, lesson: Lesson, x: np.ndarray, images: int
) -> Competition:
    """Learn from the inputs `x` of so many images, until the layer has taken its `steps`.

    Then it rests, so that the layers above it learn from a stable code.
    """
    if layer.trained and layer.seen >= layer.steps:
        return layer
    run, x = lesson.run, not_silent(x)
    layer = layer if layer.trained else _seeded(layer, network, lesson, x)
    most = images * (WITH_MARGIN if layer.margin else STREAM_WINDOWS)
    order = generator(run.seed, "what", layer.seen).permutation(len(x))[:most]
    with run.progress(layer.name, layer.steps, " windows", shown=False) as bar:
        rate = anneal(layer.rate, layer.seen / layer.steps)
        population = run.teach(layer.plastic, x, order, rate, 0.0, bar)
    return replace(layer, weights=population.weights, seen=layer.seen + len(order))


def _seeded(layer: Competition, network: Network, lesson: Lesson, x: np.ndarray) -> Competition:
    """The layer before it has learned. Each cell starts as one of the inputs."""
    if not len(x):
        raise ValueError("expected images with something in them, got only blank ones")
    branch = [other.name for other in network if isinstance(other, Competition)].index(layer.name)
    rng = generator(lesson.run.seed, "branch", branch) if layer.margin else lesson.rng
    weights = x[rng.choice(len(x), layer.cells, replace=len(x) < layer.cells)]
    return replace(layer, weights=weights.astype(float), seen=0)
