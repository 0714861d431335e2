"""Cells that hold what they hear in one cycle and fire it in the next, in closed form."""

from functools import singledispatch

import numpy as np

from snn_ww.backends import no_function
from snn_ww.network import Layer, layers


@singledispatch
def levels(layer: Layer, x: np.ndarray, starts: np.ndarray | None) -> np.ndarray:
    """The level that each cell has reached when it is released. Register one for each new kind.

    The arguments are those of `rate.values`; `x` is what the input spikes carry after any noise.
    A cell at the level y fires at the fraction 1 - y of its phase, and one at 0 stays silent.

    Returns
    -------
    Levels from 0 to 1, as (rows, cells), or as (images, cells) if the layer is `per_image`.
    """
    raise no_function(layer, "event.holding.levels")


@levels.register
def _linear(layer: layers.Linear, x: np.ndarray, starts: np.ndarray | None) -> np.ndarray:
    v = (x.astype(float) @ layer.weights.T - layer.rest) * x.any(axis=1, keepdims=True)
    return normalised(np.maximum(np.hstack([v, -v]), 0) ** 2, 1.0)


@levels.register
def _relay(layer: layers.Relay, x: np.ndarray, starts: np.ndarray | None) -> np.ndarray:
    peaks = x.astype(float)
    if layer.per_image and starts is not None:
        peaks, seen = np.zeros((len(starts) - 1, x.shape[1])), np.diff(starts) > 0
        peaks[seen] = np.maximum.reduceat(x, starts[:-1][seen])
    return normalised(peaks**2, 1.0) if layer.unit_length else peaks


def normalised(drives: np.ndarray, length: float) -> np.ndarray:
    """The square root of each cell's share of the drives, times `length`."""
    totals = np.maximum(drives.sum(axis=1, keepdims=True), 1e-30)
    return np.sqrt(drives * (length**2 / totals))
