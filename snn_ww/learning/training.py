"""Training a network one layer after another, or all of its layers at once from a stream."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from snn_ww.learning import competition, places, retinotopic, sheet, slow
from snn_ww.learning.lesson import Lesson, not_silent
from snn_ww.network import Layer, Network, layers, sensors
from snn_ww.network.activity import QUIET, Activity, joined
from snn_ww.network.receptors import Clocked
from snn_ww.support.parallel import single_products

SAMPLES = 20_000
"""The most inputs that a layer with a `learn` method of its own is given."""


def fit_layers(network: Network, lesson: Lesson, chosen: Sequence[Layer]) -> Network:
    """The network after each of the chosen layers has learned afresh, from those before it."""
    with single_products():
        for layer in chosen:
            network = network.with_layers(_fit(layer, network, lesson))
    return network


def stream_layers(
    network: Network, lesson: Lesson, batch: np.ndarray, chosen: Sequence[Layer]
) -> tuple[Network, dict[str, Activity]]:
    """Let the chosen layers learn from one mini-batch. Returns the network and their activity."""

    def teacher(layer: Layer, sources: Sequence[Activity]) -> Layer:
        nonlocal network
        before = layer.trained, network.width(layer.name)
        network = network.with_layers(layer := _stream(layer, network, lesson, sources, batch))
        if before != (layer.trained, network.width(layer.name)):
            network.check({})  # any weights further on must fit the cells that it has now
        return layer

    requests = {layer.name: QUIET for layer in chosen}
    with single_products():
        done = network.activities(lesson.run.backend, batch, requests, teacher)
    return network, done


def map_rules(network: Network) -> tuple[Any, Any]:
    """How the last layer learns: `sheet.epochs` and `sheet.stream`, or those of leaky cells."""
    if network.clocked:
        return retinotopic.map_epochs, retinotopic.map_stream
    return sheet.epochs, sheet.stream


def _fit(layer: Layer, network: Network, lesson: Lesson) -> Layer:
    match layer:
        case Clocked():
            return retinotopic.fit(layer, network, lesson)
        case sensors.WholeImage():
            return replace(layer, size=prod(lesson.inputs.shape))
        case sensors.WhitenedWindows():
            return layer.adapted_to(lesson.glance)
        case layers.SlowPlaces():
            return slow.fit_places(layer, network, lesson)
        case layers.Competition():
            return competition.fit(layer, network, lesson)
        case layers.PlaceCells():
            return places.fit(replace(layer, fields=layers.PlaceCells.fields), network, lesson)
        case layers.SlowFeatures():
            return slow.fit(layer, network, lesson)
        case layers.KohonenMap():
            return deque(sheet.epochs(layer, network, lesson), maxlen=1)[0][0]
    if type(layer).learn is not Layer.learn:
        layer = layer.learn(lesson.sample(network, layer, SAMPLES))
    return _checked(layer, network)


def _stream(
    layer: Layer, network: Network, lesson: Lesson, sources: Sequence[Activity], images: np.ndarray
) -> Layer:
    match layer:
        case Clocked():
            return retinotopic.stream(layer, network, lesson, images)
        case sensors.WholeImage():
            return _fit(layer, network, lesson)
        case sensors.WhitenedWindows() if not layer.trained:
            return _fit(layer, network, lesson)
        case layers.Competition():
            return competition.stream(layer, network, lesson, joined(sources), len(images))
        case layers.PlaceCells():
            return places.stream(layer, lesson, sources[0])
        case layers.KohonenMap():
            with lesson.run.progress("", sheet.stream_length(layer), "", shown=False) as bar:
                return sheet.stream(layer, network, lesson, sources, None, bar)[0]
        case layers.SlowFeatures() | layers.SlowPlaces() if not layer.trained:
            raise ValueError(
                "expected fit before partial_fit, since slow features are learned from a whole "
                "set; to start from a stream, set slow_features=None and second_stage=None"
            )
    return layer if layer.trained else _checked(layer.learn(not_silent(joined(sources))), network)


def _checked(layer: Layer, network: Network) -> Layer:
    """A layer whose weights came from the user, once they are seen to fit."""
    if not layer.trained:
        raise ValueError(f"expected weights for the layer {layer.name!r}, got none: {layer}")
    network.check_layer(layer)
    return layer
