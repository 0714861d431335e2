"""The parts of a trained model that plots need, or an error that says which is missing."""

from typing import Any

import numpy as np

from snn_ww.network import Network, layers, sensors
from snn_ww.network.weights import Population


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
    of NaN.
    """
    found, side = {}, network.window
    for layer in (each for each in network if isinstance(each, layers.Competition)):
        if isinstance(eye := network[layer.inputs[0]], sensors.Windows):
            tiles = _peaked(layer.weights)
            if isinstance(eye, sensors.ContrastWindows):
                tiles = 0.5 + _peaked(np.subtract(*np.hsplit(layer.weights, 2))) / 2
            border = (before := side // 2 - eye.size // 2), side - eye.size - before
            tiles = tiles.reshape(-1, eye.size, eye.size)
            found[layer.name] = np.pad(tiles, ((0, 0), border, border), constant_values=np.nan)
    return found


def _peaked(weights: np.ndarray) -> np.ndarray:
    return weights / np.maximum(np.abs(weights).max(axis=1, keepdims=True), 1e-30)
