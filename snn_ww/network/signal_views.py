"""Other views of an event recording or a sound, from which the slow features learn."""

from typing import Any

import numpy as np

from snn_ww.support.compiled import kernel
from snn_ww.support.sensed import Sensed

Generators = list[np.random.Generator]

PACE, COLOUR, ACCENT = 3.0, 0.38, 0.25
"""How much a word's pace varies for each unit of `eye_movement`, and how much its level varies
over the bands and over time for each unit of `flicker`."""

LOUDEST_NOISE, GRAIN, SOFTNESS = 0.4, 0.03, 0.08
"""On a cochleagram's scale: the highest level of added noise, its spread from pixel to pixel, and
the difference in level over which it takes over from the word."""


def other_cameras(
    recordings: Any, matrices: np.ndarray, offsets: np.ndarray, flicker: float, rngs: Generators
) -> Sensed:
    """Each event recording as a camera in another place would have seen it.

    A matrix and an offset lead from a view's pixels to the recording's. With `flicker` some time
    bins lose some of their events, so the slow cells learn to say the same in every bin.
    """
    shape, views = recordings.shape[1:], []
    for spikes, matrix, offset, rng in zip(recordings.spikes, matrices, offsets, rngs, strict=True):
        kept = np.exp(-np.abs(rng.normal(0, flicker, shape[2] // 2)))
        luck = rng.random((3, spikes.shape[1]), np.float32)
        views.append(_moved(spikes, shape, np.linalg.inv(matrix), offset, kept / kept.max(), luck))
    return Sensed.of_spikes(views, shape)


@kernel()
def _moved(
    spikes: np.ndarray,
    shape: tuple[int, int, int],
    matrix: np.ndarray,
    offset: np.ndarray,
    kept: np.ndarray,
    luck: np.ndarray,
) -> np.ndarray:
    """Each spike moves from a random point of its pixel. A cell fires at most once a step."""
    rows, columns, channels = shape
    moved, free, n = np.empty_like(spikes), np.zeros(rows * columns * channels, np.int32), 0
    for i in range(spikes.shape[1]):
        pixel, channel = divmod(spikes[0, i], channels)
        y = pixel // columns + luck[0, i] - 0.5 - offset[0]
        x = pixel % columns + luck[1, i] - 0.5 - offset[1]
        row = matrix[0, 0] * y + matrix[0, 1] * x + 0.5
        column = matrix[1, 0] * y + matrix[1, 1] * x + 0.5
        if luck[2, i] < kept[channel // 2] and 0 <= row < rows and 0 <= column < columns:
            cell = (int(row) * columns + int(column)) * channels + channel
            step = max(spikes[1, i], free[cell])
            moved[0, n], moved[1, n], free[cell], n = cell, step, step + 1, n + 1
    return moved[:, :n]


def other_voices(
    sounds: np.ndarray, size: float, rngs: Generators, drift: float, flicker: float, zoom: float
) -> Sensed:
    """Each cochleagram as if another speaker had said the word, into another microphone.

    `size` varies the pace within the word, and `zoom` where it begins and ends. `drift` is the
    spread of a shift in bands, and `flicker` that of smooth changes in level. All get some noise.
    """
    pictures, (bands, moments) = np.asarray(sounds), sounds.shape[1:]
    draws = np.array([rng.standard_normal(17) for rng in rngs])
    paces, colours, accents, first, last, shift = np.hsplit(draws, [4, 10, 14, 15, 16])
    pace = np.exp(PACE * size * _waves(paces, moments))
    time = (pace.cumsum(axis=1) - pace / 2) / pace.sum(axis=1, keepdims=True)
    time = (time + zoom / 2 * (first - time * (first + last))) * moments - 0.5
    views = _resampling(np.arange(bands) + drift * shift) @ pictures @ _resampling(time).mT
    level = COLOUR * _waves(colours, bands)[..., None] + ACCENT * _waves(accents, moments)[:, None]
    views += flicker * level * np.minimum(10 * views, 1)  # what was not heard stays unheard
    views += 1 - views.max(axis=(1, 2), keepdims=True)
    shape = bands, moments
    noise = np.array([rng.normal(LOUDEST_NOISE * rng.random() ** 2, GRAIN, shape) for rng in rngs])
    views = SOFTNESS * np.log(np.exp(views / SOFTNESS) + np.exp(np.float32(noise / SOFTNESS)))
    return Sensed.of("sound", views.clip(0, 1) * pictures.any(axis=(1, 2), keepdims=True))


def _waves(heights: np.ndarray, length: int) -> np.ndarray:
    """For each row of heights a smooth curve, which is a sum of ever shorter and lower cosines."""
    k = np.arange(1, heights.shape[1] + 1)
    return heights / k**0.5 @ np.cos(np.pi * k[:, None] * (np.arange(length) + 0.5) / length)


def _resampling(places: np.ndarray) -> np.ndarray:
    """For each row of places, the matrix that interpolates as many values at those."""
    length = places.shape[1]
    away = np.abs(places.clip(0, length - 1)[..., None] - np.arange(length))
    return np.maximum(1 - away, 0).astype(np.float32)
