"""Measuring, scaling and placing an object that is bright on a background of 0."""

import math

import numpy as np

from snn_ww.data.arrays import Shape

OUTLINE = 0.25
"""The share of an object's peak at which its outline is taken."""


def border(images: np.ndarray) -> np.ndarray:
    """Return the pixels of the edge, along the last axis, for one image or many."""
    sides = images[..., 0, :], images[..., -1, :], images[..., 1:-1, 0], images[..., 1:-1, -1]
    return np.concatenate(sides, axis=-1)


def rim(image: np.ndarray) -> np.ndarray:
    """Return the pixels of the edge, in which the four corners weigh as much as all the rest."""
    edge = border(image)
    return np.append(edge, image[[0, 0, -1, -1], [0, -1, 0, -1]].repeat(len(edge) // 4))


def bounds(mask: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and columns of the smallest box around a mask that is not empty."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def extent(ink: np.ndarray) -> Shape:
    """Return the height and width of the object's outline."""
    rows, columns = bounds(ink > OUTLINE * ink.max())
    return rows.stop - rows.start, columns.stop - columns.start


def centre_of_mass(ink: np.ndarray) -> np.ndarray:
    """Return the object's centre as (row, column), where the first pixel spans 0 to 1."""
    sums = ink.sum(axis=1, dtype=float), ink.sum(axis=0, dtype=float)
    return np.array([np.average(np.arange(len(mass)) + 0.5, weights=mass) for mass in sums])


def stroke_width(ink: np.ndarray) -> float:
    """Return the mean width of the strokes: twice their area over the length of their outline."""
    padded = np.pad(ink, 1)
    down, right = np.diff(padded, axis=0)[:, :-1], np.diff(padded, axis=1)[:-1]
    return float(2 * ink.sum(dtype=float) / np.hypot(down, right).sum(dtype=float))


def brush_width(ink: np.ndarray) -> float:
    """Return the width of the strokes, also if they are grainy: from afar, these look solid."""
    small = shrink(ink, 48)
    pixel = max(ink.shape) / max(small.shape)
    # Shrinking blurs the finest line to a width of about one pixel.
    coarse = stroke_width(small) * pixel
    return coarse if coarse > 2 * pixel else stroke_width(ink)


def resize(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Return `image` stretched to `shape`, with any channels that it has."""
    from PIL import Image

    if image.shape[:2] == shape:
        return image
    if image.ndim == 3:
        return np.dstack([resize(plane, shape) for plane in np.moveaxis(image, 2, 0)])
    resized = Image.fromarray(image).resize(shape[::-1], Image.Resampling.HAMMING)
    return np.clip(np.asarray(resized), 0, 1)


def shrink(image: np.ndarray, side: int) -> np.ndarray:
    """Return `image` with no side longer than `side`."""
    factor = min(1, side / max(image.shape[:2]))
    height, width = (max(1, round(factor * length)) for length in image.shape[:2])
    return resize(image, (height, width))


def thicken(ink: np.ndarray, width: float) -> np.ndarray:
    """Return the object alone, with its strokes widened by `width` pixels."""
    from scipy import ndimage

    radius = width / 2
    core = np.pad(ink > ink.max() / 2, math.ceil(radius) + 1)
    return np.clip(radius + 1 - ndimage.distance_transform_edt(~core), 0, 1).astype(np.float32)


def place(ink: np.ndarray, shape: Shape, zoom: float, centre: np.ndarray) -> np.ndarray:
    """Return an image of `shape` that shows `ink` times `zoom`, with `centre` in its middle."""
    from PIL import Image

    size = np.array(shape) / zoom
    start = centre - size / 2
    # Pillow takes Python's numbers only.
    first = np.floor(start).astype(int).tolist()
    last = (np.ceil(start + size).astype(int) + 1).tolist()
    # Pillow fills what a crop takes from beyond the image with 0.
    cropped = Image.fromarray(ink).crop((first[1], first[0], last[1], last[0]))
    top, left = (start - first).tolist()
    box = left, top, left + float(size[1]), top + float(size[0])
    return np.clip(np.asarray(cropped.resize(shape[::-1], Image.Resampling.HAMMING, box)), 0, 1)
