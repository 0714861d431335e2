"""The parts of a trained model that plots need, or an error that says which is missing."""

from math import isqrt, prod
from typing import Any

import numpy as np

from snn_ww.network import Network, layers, leaky, receptors, sensors
from snn_ww.network.weights import Population

WHAT_LAYERS = layers.Competition, leaky.Columns
WHERE_LAYERS = layers.PlaceCells, layers.GridPool, leaky.Places


def network_of(model: Any, words: str, *kinds: type) -> Network:
    """The model's network, which must have a layer of one of these kinds."""
    learned = getattr(model, "learned_", None)
    if learned is None or not any(isinstance(layer, kinds) for layer in learned.network):
        name = "an untrained " * (learned is None) + type(model).__name__
        raise ValueError(f"expected a trained model with {words}, got {name}")
    return learned.network


def map_of(model: Any) -> Population:
    return network_of(model, "a map", layers.KohonenMap).last.population


def takes_images(model: Any) -> bool:
    return not any(isinstance(layer, sensors.Vectors) for layer in model.network_)


def require_images(model: Any) -> None:
    if not takes_images(model):
        raise ValueError(f"expected a model of images, got a {type(model).__name__}")


def features_of(network: Network) -> dict[str, np.ndarray]:
    """The weights of each what layer that looks at windows, as (cells, side, side).

    Each has a peak of 1. With ON and OFF cells, 0.5 is no contrast. Smaller windows lie in a border
    of NaN. Several channels are a last axis.
    """
    found, channels = {}, 1
    for layer in (each for each in network if isinstance(each, WHAT_LAYERS)):
        eye, weights = network[layer.inputs[0]], layer.weights
        if isinstance(eye, leaky.Retina):
            channels = prod(eye.input_shape[2:])
            signed = (weights[:, ::2] - weights[:, 1::2]).reshape(-1, channels)
            signed = (signed @ receptors.opponents(channels)).reshape(len(weights), -1)
            found[layer.name] = 0.5 + _peaked(signed) / 2
        elif isinstance(eye, leaky.EventCells):  # each time bin has a hue
            signed, channels = weights[:, ::2] - weights[:, 1::2], eye.input_shape[2] // 2
            found[layer.name] = 0.5 + _peaked(signed) / 2
        elif isinstance(eye, sensors.Windows) and eye.on_and_off:
            found[layer.name], channels = 0.5 + _peaked(leaky.opposed(weights)) / 2, eye.channels
        elif isinstance(eye, sensors.Windows):
            found[layer.name], channels = _peaked(weights), eye.channels
    sizes = {name: isqrt(tiles.shape[1] // channels) for name, tiles in found.items()}
    side = max([network.window, *sizes.values()])
    for name, size in sizes.items():
        border = (before := side // 2 - size // 2), side - size - before
        tiles = found[name].reshape(-1, size, size, channels)
        tiles = np.pad(tiles, ((0, 0), border, border, (0, 0)), constant_values=np.nan)
        found[name] = tiles if channels > 1 else tiles[..., 0]
    return found


def codes_of(model: Any, images: Any) -> np.ndarray:
    """What reaches the map from each image, in the units of the map's weights."""
    return model.network_.last.code(model.transform(images))


def _peaked(weights: np.ndarray) -> np.ndarray:
    return weights / np.maximum(np.abs(weights).max(axis=1, keepdims=True), 1e-30)
