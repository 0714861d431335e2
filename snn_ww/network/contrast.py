"""The divergent model's retina: ON and OFF cells, and broad position cells."""

from functools import cache

import numpy as np
import scipy

from snn_ww.network import retina
from snn_ww.support.compiled import kernel
from snn_ww.support.values import expect

FLAT = 0.003
"""A window with less contrast than this, as the root mean square of its pixels, is silent."""

HALF_CONTRAST = 0.01
"""The contrast at which the position cells answer with half their strength."""

USUAL = 2 * HALF_CONTRAST
"""A learned filter gives the median window this contrast."""

NOISE = 0.05
"""A learned filter adds this share of the mean variance to that of each direction."""

KNEE = 0.6
"""Whitening raises no spatial frequency beyond this share of the highest that pixels can show."""

EXTENT = 1.85
"""The position cells' grid reaches so many standard deviations from the frame's centre."""

TUNING_WIDTH = 0.45
"""The standard deviation of a position cell's tuning, in grid spacings."""

WEAKEST = 1e-4
"""A position cell with a lower value stays silent."""


def glimpse(images: np.ndarray, window: int, whitening: float) -> retina.Fixations:
    """Each window less its mean, with spatial frequency f weighted by f ** whitening.

    A row holds the ON cells and then the OFF cells. Its length is 1, or 0 if the window is flat.
    Each channel is filtered by itself, and all share that length.
    """
    seen = retina.fixate(images, window)
    return filtered(seen, _filter(window, whitening, seen.windows.shape[1] // window**2))


def filtered(seen: retina.Fixations, weights: np.ndarray) -> retina.Fixations:
    """Each row times the `weights`, as ON cells and then OFF cells of unit length."""
    cells = np.empty((len(seen.windows), 2 * len(weights)), np.float32)
    contrast = _rectify(seen.windows, weights.astype(np.float32), seen.contrast, seen.starts, cells)
    return seen._replace(windows=cells, contrast=contrast)


def learned_filter(images: np.ndarray, window: int) -> np.ndarray:
    """Weights that take away a window's mean and whiten the rest, each value at its own pixel."""
    seen = retina.fixate(images, window, "edge")
    x = seen.windows[::7] * seen.contrast[::7, None].astype(float)  # neighbours tell the same
    x = x @ (centring := np.eye(x.shape[1]) - 1 / x.shape[1])
    x = x[np.vecdot(x, x) > FLAT**2 * x.shape[1]]
    expect(len(x), "images with something in them", "only blank ones")
    variances, directions = np.linalg.eigh(x.T @ x)
    weights = (
        centring @ (directions * (variances + NOISE * variances.mean()) ** -0.5) @ directions.T
    )
    return weights * USUAL / np.median(np.sqrt(((x @ weights) ** 2).mean(axis=1)))


def position_values(seen: retina.Fixations, grid: int, framed: bool) -> np.ndarray:
    """What grid x grid position cells make of each fixation: more, the more contrast it has.

    If `framed`, positions are relative to the centre, slant and size of the image's contrast.
    """
    strength = seen.contrast / (seen.contrast + HALF_CONTRAST)
    if framed:
        positions = _upright(seen.pixels, seen.starts, strength * seen.contrast)
    else:
        positions = (seen.pixels - (np.array(seen.shape) - 1) / 2) * 4 / seen.shape
    centres = np.arange(grid, dtype=np.float32) - (grid - 1) / 2
    spacings = (positions * grid / (2 * EXTENT)).astype(np.float32)[..., None] - centres
    along = np.exp(np.maximum(spacings**2 * (-0.5 / TUNING_WIDTH**2), -20))
    return _crossed(along, strength)


@cache
def _filter(window: int, whitening: float, channels: int) -> np.ndarray:
    basis = np.kron(*[scipy.fft.dct(np.eye(window), norm="ortho", axis=0)] * 2)
    frequency = np.hypot(*np.indices((window, window))).ravel() / window
    gain = (frequency > 0) * (np.minimum(frequency, KNEE) / KNEE) ** whitening
    return np.kron(basis.T * gain @ basis, np.eye(channels)).astype(np.float32)


@kernel(fastmath=True)
def _rectify(
    windows: np.ndarray,
    weights: np.ndarray,
    lengths: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
) -> np.ndarray:
    contrast, size, zero = np.empty(len(windows)), len(weights), np.float32(0)
    for image in range(len(starts) - 1):  # a product for each, so that its batch cannot matter
        first = starts[image]
        filtered = np.dot(windows[first : starts[image + 1]], weights)
        for n in range(len(filtered)):
            row, on, off = filtered[n], cells[first + n, :size], cells[first + n, size:]
            square = zero
            for i in range(size):
                square += row[i] * row[i]
            level = lengths[first + n] * np.sqrt(square / size)
            contrast[first + n] = level if level > FLAT else 0.0
            scale = np.float32(1 / np.sqrt(square)) if level > FLAT else zero
            for i in range(size):
                on[i] = max(row[i] * scale, zero)
            for i in range(size):
                off[i] = max(-row[i] * scale, zero)
    return contrast


@kernel()
def _upright(pixels: np.ndarray, starts: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Positions without the object's slant, and with half its elongation, in its own spread."""
    positions = np.zeros((len(pixels), 2))
    for image in range(len(starts) - 1):
        own = slice(starts[image], starts[image + 1])
        share = weight[own] / (weight[own].sum() + 1e-30)
        down, across = pixels[own, 0].astype(np.float64), pixels[own, 1].astype(np.float64)
        down, across = down - (share * down).sum(), across - (share * across).sum()
        height = (share * down**2).sum() + 0.1
        across -= down * (share * down * across).sum() / height
        width = (share * across**2).sum() + 0.1
        positions[own, 0] = down / (height * (height + width) / 2) ** 0.25
        positions[own, 1] = across / (width * (height + width) / 2) ** 0.25
    return positions


@kernel()
def _crossed(along: np.ndarray, strength: np.ndarray) -> np.ndarray:
    grid = along.shape[2]
    values = np.empty((len(along), grid * grid), np.float32)
    for n in range(len(along)):
        for row in range(grid):
            for column in range(grid):
                value = strength[n] * along[n, 0, row] * along[n, 1, column]
                values[n, row * grid + column] = value if value > WEAKEST else 0
    return values
