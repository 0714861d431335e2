"""A drawing or a scan, cleaned and centred like a model's training images."""

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from snn_ww.data import geometry
from snn_ww.data.images import SEVERAL
from snn_ww.data.ink import is_several, isolate, subtract_background
from snn_ww.data.ruling import erase_ruling

if TYPE_CHECKING:
    from snn_ww.data.preprocessing import Preprocessing

_LONGEST_CLEANED = 1024
_SMALLEST_FIGURE = 8
"""Side, in pixels, below which a mark in a drawing of the working size is not enlarged."""


def read_drawing(image: np.ndarray, form: "Preprocessing") -> tuple[np.ndarray, list[str]]:
    """Return a grey image (h, w) in 0..1 as an object on 0 of `form.shape`, and the steps taken."""
    blank, fits = np.zeros(form.shape, np.float32), image.shape == form.shape
    strokes, margin = form.stroke is not None, form.framing != "edge"
    whole = subtract_background(geometry.shrink(image, _LONGEST_CLEANED), margin)
    steps = ["inverted"] * whole.dark
    # Rounded to 16 bits, a negative gives its original exactly.
    untouched = np.rint(np.maximum(whole.ink, 0) * 65535) / np.float32(65535) if fits else blank
    if strokes and _is_one_figure(untouched) and not _is_out_of_scale(untouched, form.box or 1):
        return untouched, steps
    page = erase_ruling(whole) if margin and not form.composite else whole
    steps += ["lines erased"] * (page is not whole)
    is_page = page is not whole or image.size > 4 * math.prod(form.shape)
    ink = isolate(page, strokes, is_page)
    if not ink.any():
        return blank, ["blank"]
    if strokes and not form.composite and is_several(ink):
        return blank, [SEVERAL]
    if fits and page is whole and not page.ink[~ndimage.maximum_filter(ink > 0, 5)].any():
        ink = untouched
    else:
        steps.append("cleaned")
    if form.box is not None and (not fits or (strokes and _is_out_of_scale(ink, form.box))):
        return _frame(ink, form, form.box), [*steps, "centred"]
    if fits:
        return ink, steps
    size = np.array(ink.shape)
    return geometry.place(ink, form.shape, (form.shape / size).min(), size / 2), [*steps, "resized"]


def _is_one_figure(ink: np.ndarray) -> bool:
    """Tell whether all the ink hangs together, clear of the edge, so that none is stray."""
    return not geometry.border(ink).any() and ndimage.label(ink, np.ones((3, 3)))[1] == 1


def _is_out_of_scale(ink: np.ndarray, box: float) -> bool:
    """Tell whether an object is far larger or smaller than the share `box` of its frame."""
    side = max(geometry.extent(ink))
    too_small = _SMALLEST_FIGURE <= side < 0.8 * box * min(ink.shape)
    return too_small or side > 1.15 * box * max(ink.shape)


def _frame(ink: np.ndarray, form: "Preprocessing", box: float) -> np.ndarray:
    """Return an object on a background of 0, scaled to `box` and centred."""
    frame = np.array(form.shape)
    ink = ink[geometry.bounds(ink > 0)]
    if form.stroke is not None:
        size, width = max(geometry.extent(ink)), geometry.brush_width(ink)
        if width < 0.55 * form.stroke * size:
            ink = geometry.thicken(ink, (form.stroke * size - width) / (1 - form.stroke))
    rows, columns = geometry.bounds(ink > geometry.OUTLINE * ink.max())
    start, stop = np.array([rows.start, columns.start]), np.array([rows.stop, columns.stop])
    zoom = box * (frame / (stop - start)).min()
    # The centre of mass goes to the middle, as far as that keeps the object in the frame.
    half = frame / zoom / 2
    centre = np.clip(geometry.centre_of_mass(ink), stop - half, start + half)
    placed = geometry.place(ink, form.shape, zoom, centre)
    if form.stroke is not None:
        placed /= placed.max()
        placed[placed < 0.02] = 0
    return placed
