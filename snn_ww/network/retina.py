"""The steps before the network: fixation windows, and positions in the object frame."""

from typing import Any, NamedTuple

import numpy as np

from snn_ww.support import limits
from snn_ww.support.compiled import kernel
from snn_ww.support.seeds import per_image


class Fixations(NamedTuple):
    """One row for each window that is not blank, in the eye's order, image after image."""

    windows: np.ndarray  # (fixations, window ** 2 x channels) of unit length
    pixels: np.ndarray  # (fixations, 2) the row and column looked at
    starts: np.ndarray  # image i owns the rows from starts[i] up to starts[i + 1]
    contrast: np.ndarray  # what the scaling to unit length took out of each window
    shape: tuple[int, int]  # of the images
    turns: np.ndarray | None = None  # on a scan path, each row's place among all its fixations

    @property
    def spots(self) -> np.ndarray:
        """The pixel that each fixation looks at, as an index into the flattened images."""
        image = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        return (image * self.shape[0] + self.pixels[:, 0]) * self.shape[1] + self.pixels[:, 1]


def fixate(images: np.ndarray, window: int, padding: Any = "constant") -> Fixations:
    """Every window of float32 images, at stride 1, padded with zeros or with the "edge".

    The images are (n, height, width), or have a last axis of channels, which a window keeps last.
    """
    images = images if images.ndim == 4 else images[..., np.newaxis]
    count, height, width, channels = images.shape
    if (values := height * width * channels * window**2) > limits.WINDOW_VALUES:
        raise ValueError(
            f"an image's windows hold at most {limits.WINDOW_VALUES:,} pixels, got "
            f"{values:,} for {height} x {width} with window={window}"
        )
    border = window // 2, (window - 1) // 2
    padded = np.ascontiguousarray(np.pad(images, ((0, 0), border, border, (0, 0)), padding), "f4")
    most = count * height * width
    windows = np.empty((most, window * window * channels), np.float32)
    pixels = np.empty((most, 2), np.int32)
    lengths = np.empty(most, np.float32)
    lines = padded.reshape(*padded.shape[:2], padded.shape[2] * channels)
    starts = _cut_windows(lines, window, windows, pixels, lengths)
    found = slice(starts[-1])
    return Fixations(windows[found], pixels[found], starts, lengths[found], (height, width))


@kernel(fastmath=True)
def _cut_windows(
    padded: np.ndarray, window: int, windows: np.ndarray, pixels: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """A line of `padded` holds the channels of one pixel after another."""
    count, height, width = padded.shape
    span = windows.shape[1] // window
    channels = span // window
    starts = np.empty(count + 1, np.int64)
    column_energy = np.empty(width)
    # Unsigned indices spare the inner loop a test for negative ones.
    offsets = np.empty(window * span, np.uint64)
    for i in range(len(offsets)):
        offsets[i] = i // span * width + i % span
    starts[0] = n = 0
    for image in range(count):
        flat = padded[image].reshape(-1)
        for row in range(height - window + 1):
            column_energy[:] = 0
            for r in range(window):
                line = padded[image, row + r]
                for c in range(width):
                    column_energy[c] += np.float64(line[c]) ** 2
            for column in range((width - span) // channels + 1):
                energy = 0.0
                for c in range(span):
                    energy += column_energy[column * channels + c]
                if energy > 1e-24:
                    scale = 1 / np.sqrt(energy)
                    corner = np.uint64(row * width + column * channels)
                    for i in range(len(offsets)):
                        windows[n, i] = flat[corner + offsets[i]] * scale
                    pixels[n, 0], pixels[n, 1], lengths[n] = row, column, energy * scale
                    n += 1
        starts[image + 1] = n
    return starts


def object_positions(fixations: Fixations, weight: np.ndarray) -> np.ndarray:
    """Equation 5: each fixation's position relative to its object's centre and radius.

    `weight` says how often each fixation counts towards the frame. Positions are clipped to the
    square that the position cells cover, which only a frame from a few saccades can need.
    """
    return _frame(fixations.pixels, fixations.starts, weight.astype(float))


def saccade(fixations: Fixations, fired: np.ndarray, saccades: int, seed: int) -> np.ndarray:
    """How often the eye lands on each fixation, jumping at random among those that fired."""
    visits = np.zeros(len(fired))
    for rows, rng in per_image(seed, "saccades", fixations.pixels, fixations.starts):
        if len(targets := rows.start + np.flatnonzero(fired[rows])):
            visits[targets] = np.bincount(rng.choice(len(targets), saccades), None, len(targets))
    return visits


@kernel()
def _frame(pixels: np.ndarray, starts: np.ndarray, weight: np.ndarray) -> np.ndarray:
    positions = np.empty((len(pixels), 2))
    positions[:] = 0
    for image in range(len(starts) - 1):
        own = range(starts[image], starts[image + 1])
        count = row = column = radius = 0.0
        for i in own:
            count += weight[i]
            row, column = row + weight[i] * pixels[i, 0], column + weight[i] * pixels[i, 1]
        row, column = row / max(count, 1.0), column / max(count, 1.0)
        for i in own:
            if weight[i]:
                radius = max(radius, (pixels[i, 0] - row) ** 2 + (pixels[i, 1] - column) ** 2)
        if radius == 0:  # no activity, or all of it in one place: everything lies at the centre
            continue
        scale = 1 / np.sqrt(radius)
        for i in own:
            positions[i, 0] = min(max((pixels[i, 0] - row) * scale, -1.0), 1.0)
            positions[i, 1] = min(max((pixels[i, 1] - column) * scale, -1.0), 1.0)
    return positions
