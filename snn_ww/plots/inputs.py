"""Pictures of what a network was given, whether images, event recordings, sounds or trials."""

from typing import Any

import numpy as np

from snn_ww.data.geometry import resize
from snn_ww.support.sensed import sense_of

TRIAL_SHAPE = 32, 32

ON, OFF = np.array([0.8, 0.15, 0.1]), np.array([0.1, 0.35, 0.8])
"""The colours of events."""


def tiles_of(inputs: Any) -> np.ndarray:
    """Preprocessed inputs as small pictures. A recording's events are summed over its time."""
    sense, pictures = sense_of(inputs), np.asarray(inputs)
    if sense == "trains":  # the first cell is at the bottom, as in a raster
        pictures = np.array(
            [resize(each[::-1].repeat(4, axis=1), TRIAL_SHAPE) for each in pictures]
        )
        pictures = np.pad(pictures, ((0, 0), (2, 2), (2, 2)))  # to part it from its neighbours
    elif sense == "events":
        pictures = pictures.sum(axis=3)
    else:
        return pictures
    return pictures / np.maximum(pictures.max(axis=(1, 2), keepdims=True), 1e-30)


def film_of(recording: np.ndarray) -> np.ndarray:
    """An event recording's time bins side by side, with ON in red and OFF in blue on white."""
    rows, columns, _ = recording.shape
    counts = recording.reshape(rows, columns, -1, 2).swapaxes(1, 2)
    peak = np.quantile(counts[counts > 0], 0.9) if counts.any() else 1
    frames = np.clip(1 - np.minimum(counts / peak, 1) @ (1 - np.array([ON, OFF])), 0, 1)
    divided = np.pad(frames, ((0, 0), (0, 0), (0, 1), (0, 0)), constant_values=0.7)
    return divided.reshape(rows, -1, 3)[:, :-1]
