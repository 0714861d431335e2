"""Other views of an image, from which slow features learn what does not matter."""

from typing import Any

import numpy as np
import scipy

from snn_ww.network import signal_views
from snn_ww.support.sensed import sense_of

DRIFT, FLICKER = 0.5, 0.3
"""Spread of an eye movement's shift, in pixels, and of the logarithm of its change in gamma."""

SATURATION, GREY = 0.6, 0.375
"""For each radian by which hues are spread: the spread of the logarithm of the saturation, and
the share of the views that are grey."""

Generators = list[np.random.Generator]


def views_for(layer: Any, images: np.ndarray, rngs: Generators) -> np.ndarray:
    """Another view of each image, by the settings of a slow layer."""
    light = getattr(layer, "drift", DRIFT), getattr(layer, "flicker", FLICKER)
    settings: Any = layer.eye_movement, rngs, *light, layer.zoom, layer.mirror
    if sense_of(images) == "events":
        matrices, offsets, _ = _moves(images.shape[1:3], *settings)
        return signal_views.other_cameras(images, matrices, offsets, light[1], rngs)
    if sense_of(images) == "sound":
        return signal_views.other_voices(images, *settings[:5])
    moved = move_eyes(np.asarray(images), *settings)
    return recoloured(moved, layer.recolour, rngs)


def move_eyes(
    images: np.ndarray,
    size: float,
    rngs: Generators,
    drift: float = DRIFT,
    flicker: float = FLICKER,
    zoom: float = 0.0,
    mirror: bool = False,
) -> np.ndarray:
    """Each image after a random small turn, shear, stretch, shift and change of light.

    With `zoom`, up to that share of each side is cut off. With `mirror`, half are mirror images.
    """
    matrices, offsets, light = _moves(images.shape[1:3], size, rngs, drift, flicker, zoom, mirror)
    moved = np.empty_like(images)
    for i, (matrix, offset) in enumerate(zip(matrices, offsets, strict=True)):
        for channel in np.ndindex(images.shape[3:]):
            plane: Any = (i, ..., *channel)
            moved[plane] = scipy.ndimage.affine_transform(
                images[plane], matrix, offset, order=1, mode="nearest"
            )
    gamma = np.exp(light).astype(np.float32)
    return np.clip(moved, 0, 1) ** gamma.reshape(-1, *[1] * (images.ndim - 1))


def _moves(
    shape: Any,
    size: float,
    rngs: Generators,
    drift: float,
    flicker: float,
    zoom: float,
    mirror: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each view, the matrix and the offset that lead from its pixels to the image's, and the
    logarithm of its change of light."""
    spread = np.array([1.2 * size, size, 0.8 * size, 0.8 * size, flicker, drift, drift])
    turn, shear, height, width, light, *moves = np.array([r.normal(0, spread) for r in rngs]).T
    cos, sin, centre = np.cos(turn), np.sin(turn), (np.array(shape) - 1) / 2
    matrices = np.array([[np.exp(height) * cos, sin], [shear - sin, np.exp(width) * cos]])
    shifts = np.column_stack(moves)
    if zoom or mirror:
        draws = np.array([r.random(4) for r in rngs])
        matrices *= 1 - zoom * draws[:, 0]
        matrices[:, 1] *= np.where(mirror & (draws[:, 1] < 0.5), -1, 1)
        shifts += zoom * draws[:, :1] * centre * (2 * draws[:, 2:] - 1)
    matrices = matrices.transpose(2, 0, 1)
    offsets = [centre - matrix @ centre + s for matrix, s in zip(matrices, shifts, strict=True)]
    return matrices, np.array(offsets), light


def recoloured(images: np.ndarray, spread: float, rngs: Generators) -> np.ndarray:
    """Each image with another hue and saturation. `spread` is that of the hue, in radians."""
    if not spread or images.ndim < 4:
        return images
    draws = np.array([(*r.normal(0, spread, 2), r.random()) for r in rngs], np.float32)
    hue, saturation, luck = draws.T[..., None, None, None]
    grey = images.mean(axis=3, keepdims=True)
    chroma = images - grey
    across = (np.roll(chroma, 1, axis=3) - np.roll(chroma, -1, axis=3)) / 3**0.5
    strength = np.exp(SATURATION * saturation) * (luck >= GREY * spread)
    return np.clip(grey + strength * (chroma * np.cos(hue) + across * np.sin(hue)), 0, 1)
