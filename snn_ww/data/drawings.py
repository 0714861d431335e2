"""A drawing or a scan, cleaned and centred like a model's training images."""

import math

import numpy as np
import scipy

from snn_ww.data import geometry
from snn_ww.data.arrays import Shape
from snn_ww.data.channels import negative, strength
from snn_ww.data.images import SEVERAL
from snn_ww.data.ink import is_several, isolate, subtract_background
from snn_ww.data.pixels import invert
from snn_ww.data.ruling import erase_ruling

_LONGEST_CLEANED = 1024
_SMALLEST_FIGURE = 8
"""Side, in pixels, below which a mark in a drawing of the working size is not enlarged."""


def read_drawing(
    image: np.ndarray,
    shape: Shape,
    margin: bool,
    box: float | None,
    stroke: float | None,
    composite: bool,
) -> tuple[np.ndarray, list[str]]:
    """Return an image in 0..1 as an object on 0 of `shape`, and the steps taken.

    It is (h, w) or (h, w, channels), and keeps its hues. The other arguments describe the training
    images, as the fields of `Preprocessing` do.
    """
    grey = image if image.ndim == 2 else strength(image)
    drawn, ink, steps = _read(grey, shape, margin, box, stroke, composite)
    if image.ndim == 2:
        return drawn, steps
    hues = np.zeros((*shape, image.shape[2]), np.float32)
    if drawn.any():
        lit = geometry.resize(negative(image) if "inverted" in steps else image, ink.shape)
        lit = np.maximum(lit - np.median(geometry.rim(lit.max(axis=2))), 0) + np.float32(1e-6)
        lit *= (ink / lit.max(axis=2))[..., None]
        # The object has only been moved and scaled, so its hues go from one box to the other.
        frame = geometry.bounds(drawn > 0)
        hues[frame] = geometry.resize(lit[geometry.bounds(ink > 0)], drawn[frame].shape)
        hues += 1e-4 * scipy.ndimage.gaussian_filter(
            hues, (1.5, 1.5, 0)
        )  # for a stroke that was thickened
    return drawn[..., None] * (hues / np.maximum(hues.max(axis=2, keepdims=True), 1e-30)), steps


def _read(
    image: np.ndarray,
    shape: Shape,
    margin: bool,
    box: float | None,
    stroke: float | None,
    composite: bool,
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return a grey image's object in the frame, that object where it was drawn, and the steps."""
    fits, strokes = image.shape == shape, stroke is not None
    is_single = strokes and not composite
    for dark in (False, True) if fits else ():
        ink = invert(image) if dark else image
        if _is_clean(ink, margin, box if strokes else None) and not (is_single and is_several(ink)):
            return ink, ink, ["inverted"] * dark
    whole = subtract_background(geometry.shrink(image, _LONGEST_CLEANED), margin)
    page = erase_ruling(whole) if margin and not composite else whole
    ink = isolate(page, strokes, is_page=page is not whole or image.size > 4 * math.prod(shape))
    if not ink.any() or (is_single and is_several(ink)):
        return np.zeros(shape, np.float32), ink, [SEVERAL if ink.any() else "blank"]
    steps = ["inverted"] * whole.dark + ["lines erased"] * (page is not whole) + ["cleaned"]
    if box and (not fits or (strokes and not _is_to_scale(max(geometry.extent(ink)), shape, box))):
        return _frame(ink, shape, box, stroke), ink, [*steps, "centred"]
    if fits:
        return ink, ink, steps
    size = np.array(ink.shape)
    return geometry.place(ink, shape, (shape / size).min(), size / 2), ink, [*steps, "resized"]


def _is_clean(ink: np.ndarray, margin: bool, box: float | None) -> bool:
    """Tell whether an image lies on a background of exactly 0, as far as the training images do."""
    if not ink.any():
        return False
    if box:
        side = max(span.stop - span.start for span in geometry.bounds(ink > 0))
        # Specks, grain and ringing reach beyond the box that holds all of a clean object.
        is_within = side < min(box * max(ink.shape) + 1, max(ink.shape))
        return is_within and _is_to_scale(side, ink.shape, box)
    return not (geometry.border(ink).any() if margin else np.median(geometry.rim(ink)))


def _is_to_scale(side: int, shape: tuple[int, ...], box: float) -> bool:
    """Tell whether an object takes up about the share `box` of its frame, or is a mere mark."""
    return side < _SMALLEST_FIGURE or 0.8 * box * min(shape) <= side <= 1.15 * box * max(shape)


def _frame(ink: np.ndarray, shape: Shape, box: float, stroke: float | None) -> np.ndarray:
    """Return an object on a background of 0, scaled to `box` and centred."""
    frame = np.array(shape)
    ink = ink[geometry.bounds(ink > 0)]
    if stroke is not None:
        size, width = max(geometry.extent(ink)), geometry.brush_width(ink)
        if width < 0.55 * stroke * size:
            ink = geometry.thicken(ink, (stroke * size - width) / (1 - stroke))
    rows, columns = geometry.bounds(ink > geometry.OUTLINE * ink.max())
    start, stop = np.array([rows.start, columns.start]), np.array([rows.stop, columns.stop])
    zoom = box * (frame / (stop - start)).min()
    # The centre of mass goes to the middle, as far as that keeps the object in the frame.
    half = frame / zoom / 2
    centre = np.clip(geometry.centre_of_mass(ink), stop - half, start + half)
    placed = geometry.place(ink, shape, zoom, centre)
    if stroke is not None:
        placed /= placed.max()
        placed[placed < 0.02] = 0
    return placed
