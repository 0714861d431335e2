"""Erasing the printed lines on a page: a box, or the lines of ruled and squared paper."""

from dataclasses import replace

import numpy as np
import scipy

from snn_ww.data.geometry import bounds
from snn_ww.data.ink import Page

_SHORTEST = 24
"""Pixels below which a straight stroke cannot be told from a printed line."""

_THICKEST = 0.07
"""The width of a printed line at most, as a share of its length."""

_STEEPEST = 0.1
"""The slope, about 6 degrees, up to which a page may be askew."""


def erase_ruling(page: Page) -> Page:
    """Return the page without its printed lines, or the same page if it has none.

    A printed line is thin and straight, and runs across all that is on the page. The bar of a 7
    can be so too, but it has no parallel, or the rest of the figure is as large as it is.
    """
    marks = page.ink > max(3 * page.noise, 0.1 * float(page.ink.max()))
    if (window := _extent(marks)) is None or min(marks[window].shape) < _SHORTEST:
        return page
    (across, rows), (down, columns) = _lines(marks[window]), _lines(marks[window].T)
    height, width = across.shape
    is_underline = len(rows) == 1 and not columns and width > 0.9 * marks.shape[1]
    if max(len(rows), len(columns)) < 2 and not is_underline:
        return page
    if min(len(rows), len(columns)) < 2:
        rest = _extent(marks[window] & ~scipy.ndimage.maximum_filter(across | down.T, 3))
        length = width if len(rows) > len(columns) else height
        if rest and max(side.stop - side.start for side in rest) > 0.75 * length:
            return page
    ink = page.ink.copy()
    for view, where, lines, widths in (
        (ink, window, across, rows),
        (ink.T, window[::-1], down, columns),
    ):
        if widths:
            erased = np.zeros(view.shape, bool)
            erased[where] = lines
            erased = scipy.ndimage.maximum_filter(erased, 3)
            # An opening keeps what is thicker than the line: the strokes that cross or touch it.
            view[erased] = scipy.ndimage.grey_opening(view, (max(widths) + 2, 1), mode="constant")[
                erased
            ]
    return replace(page, ink=ink)


def _extent(marks: np.ndarray) -> tuple[slice, slice] | None:
    """Return the smallest box around the marks that are more than specks, if there are any."""
    regions, count = scipy.ndimage.label(marks, np.ones((3, 3)))
    if count == 0:
        return None
    sides = np.array(
        [max(s.stop - s.start for s in box) for box in scipy.ndimage.find_objects(regions)]
    )
    return bounds(np.append(False, sides >= 0.25 * sides.max())[regions])


def _lines(marks: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Return a mask of the thin lines that run across `marks`, and their widths in pixels."""
    height, width = marks.shape
    y, x = np.nonzero(marks)
    most = int(_STEEPEST * width)

    def sheared(rise: int, step: int = 1) -> np.ndarray:
        return y[::step] + most - np.rint(rise * x[::step] / width).astype(int)

    # The page's slope is the one along which the marks pile up most.
    rises = sorted(range(-most, most + 1), key=abs)
    rise = max(rises, key=lambda r: np.square(np.bincount(sheared(r, len(y) // 4000 + 1))).sum())
    level = np.zeros((height + 2 * most + 1, width), bool)
    level[sheared(rise), x] = True
    # A sloping line wavers by a pixel.
    cover = (scipy.ndimage.maximum_filter1d(level, 3, axis=0) if rise else level).mean(axis=1)
    is_line, widths = np.zeros(len(level), bool), []
    for (run,) in scipy.ndimage.find_objects(scipy.ndimage.label(cover > 0.85)[0]):
        thickness = int(np.median(level[max(run.start - 1, 0) : run.stop + 1].sum(axis=0)))
        if thickness <= _THICKEST * width:
            is_line[run] = True
            widths.append(thickness)
    shifts = most - np.rint(rise * np.arange(width) / width).astype(int)
    return is_line[np.arange(height)[:, np.newaxis] + shifts], widths
