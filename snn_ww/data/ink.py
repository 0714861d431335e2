"""Telling an object from the plain background that it lies on."""

from dataclasses import dataclass

import numpy as np
import scipy

from snn_ww.data.geometry import OUTLINE, border, bounds, rim, stroke_width

_FAINTEST = 0.04
"""Contrast, of the full range, below which a page is blank."""

_GRAIN = 0.06
"""How far, of the full range, paper strays from its level."""

_DUST = 8
"""Side, in pixels, that the largest mark on a page must reach to be more than a speck."""


@dataclass(frozen=True)
class Page:
    """An image less its background, signed so that the object is positive."""

    ink: np.ndarray
    noise: float  # the standard deviation of the paper's grain
    dark: bool  # whether the object was darker than its background


def subtract_background(image: np.ndarray, margin: bool) -> Page:
    """Return a grey image (h, w) in 0..1 as ink.

    With a `margin`, the background is what covers most of the image. Without, or if the image is
    cropped so closely that ink covers much of it, it is what the edge and the corners show.
    """
    # An upright stroke that is cropped closely can be nearly all ink.
    is_stroke = image.shape[0] > 2 * image.shape[1]
    if margin and not is_stroke and _is_paper(np.abs(ink := image - _paper(image)) <= _GRAIN):
        # The median deviation of paper that is clipped at white is 0, so look a little higher.
        noise = _quantile(np.abs(ink[np.abs(ink) <= 3 * _GRAIN]), 0.6) / 0.84
    else:
        level = _quantile(edge := rim(image), 0.5)
        ink = image - np.float32(level)
        # Soft ink that reaches the edge is no grain: unlike grain, it changes slowly.
        steps = np.abs(np.diff(image, axis=0, append=image[-1:]))
        noise = min(_quantile(np.abs(edge - level), 0.5) / 0.67, _quantile(steps, 0.5) / 0.95)
    # Cubes weigh the far side of the histogram, where the ink is.
    dark = bool(np.sum(ink * ink * ink, dtype=float) < 0)
    return Page(-ink if dark else ink, noise, dark)


def isolate(page: Page, strokes: bool, is_page: bool) -> np.ndarray:
    """Return the object on a page, on a background of exactly 0; all 0 if there is none.

    `strokes` are drawn at full strength, so faint marks and stray specks are not part of them.
    `is_page` says that the image is large enough for a tiny mark to be dust.
    """
    ink, noise = page.ink, page.noise
    smooth = ink
    if noise > 0.005 and min(ink.shape) >= 64:
        smooth, noise = scipy.ndimage.uniform_filter(ink, 3), noise / 2
    floor = max(5 * noise, _FAINTEST)
    peak = float(smooth.max())
    if peak <= floor:
        return np.zeros_like(ink)
    mask = smooth > min(max(floor, 0.1 * peak if strokes else 0), peak / 2)
    mask = _without_strays(mask, smooth, is_page)
    if strokes and mask.any():
        # Specks can be darker than the pen: take its strength from what is left.
        peak = _quantile(smooth[mask], 0.95)
        mask = _without_strays(mask & (smooth > OUTLINE * peak), smooth, is_page)
    if not mask.any():
        return np.zeros_like(ink)
    rows, columns = bounds(mask)
    fringe = max(1, max(rows.stop - rows.start, columns.stop - columns.start) // 20)
    # The fringe is the soft edge of the object, without any specks that lie close to it.
    keep = scipy.ndimage.maximum_filter(mask, 2 * fringe + 1)
    if strokes:
        keep &= mask | (smooth <= OUTLINE * peak)
    keep &= smooth > max(min(3 * noise, peak / 2), 0.06 * peak if strokes else 0.002)
    return np.where(keep, np.clip(ink / peak if strokes else ink, 0, 1), np.float32(0))


def is_several(ink: np.ndarray) -> bool:
    """Tell whether isolated strokes are several figures side by side, and not one in pieces."""
    mask = ink > OUTLINE * ink.max()
    mask = mask[bounds(mask)]
    pieces = scipy.ndimage.find_objects(scipy.ndimage.label(mask, np.ones((3, 3)))[0])
    height, width = mask.shape
    tall = [columns for rows, columns in pieces if rows.stop - rows.start >= 0.55 * height]
    if len(tall) < 2:
        # Figures that touch are far wider than one figure, and have more ink than a dash.
        widest = max(columns.stop - columns.start for _, columns in pieces)
        return widest > 2.2 * height and 2 * stroke_width(mask.astype(np.float32)) < 0.6 * height
    gap = max(piece.start for piece in tall) - min(piece.stop for piece in tall)
    # The pieces of one figure lie close together, and are not much wider than they are tall.
    return width + 4 * max(gap, 0) > 1.6 * height


def _quantile(values: np.ndarray, share: float) -> float:
    """Return the value below which `share` of the values lie. It is always one of them."""
    rank = int(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])


def _is_paper(level: np.ndarray) -> bool:
    """Tell whether the pixels in the mask `level` lie as the paper around a figure does."""
    depth = min(level.shape) // 10
    ring = border(level[depth : -depth or None, depth : -depth or None])
    is_boxed = border(level).mean() < 0.1 and ring.mean() > 0.8
    return bool(level.mean() > 0.7 or is_boxed)


def _paper(image: np.ndarray) -> np.ndarray:
    """Return what covers most of the image: one level, or a smooth surface in uneven light."""
    level = np.float32(_quantile(image, 0.5))
    if np.mean(image == level) > 0.4:
        return np.asarray(level)
    step = max(1, max(image.shape) // 48)
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in image.shape)
    coarse = image[::step, ::step]
    rows, columns = np.meshgrid(y[::step], x[::step], indexing="ij")
    powers = [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2)]
    terms = np.stack([rows**i * columns**j for i, j in powers], axis=-1).astype(float)
    # Start from the median, then refit to the pixels that lie close to the last fit.
    error = np.abs(coarse - level)
    for reach in (1, 2, 2, 3, 3):
        close = error <= reach * np.median(error) + 1e-3
        weights = np.linalg.lstsq(terms[close], coarse[close], rcond=1e-3)[0]
        error = np.abs(coarse - terms @ weights)
    surface = np.zeros_like(image)
    for weight, (i, j) in zip(weights.tolist(), powers, strict=True):
        surface += np.outer(weight * y**i, x**j)
    return surface


def _without_strays(mask: np.ndarray, ink: np.ndarray, is_page: bool) -> np.ndarray:
    """Return `mask` without specks, and without a scanner's shadow along the edge."""
    regions, count = scipy.ndimage.label(mask, np.ones((3, 3)))
    if count == 0:
        return mask
    mass = np.bincount(regions[mask], ink[mask])[1:]
    boxes = scipy.ndimage.find_objects(regions)
    low = np.array([[side.start for side in box] for box in boxes])
    high = np.array([[side.stop for side in box] for box in boxes])
    size = np.array(mask.shape)
    interior = regions[tuple(slice(side // 12, side - side // 12) for side in mask.shape)]
    shadow = np.bincount(interior.ravel(), minlength=count + 1)[1:] == 0
    shadow &= ((low == 0) | (high == size) | (high - low > 0.8 * size)).any(axis=1)
    if is_page or not shadow.all():
        mass[shadow] = 0
    main = int(mass.argmax())
    if is_page and (shadow[main] or (high[main] - low[main]).max() < _DUST):
        return np.zeros_like(mask)
    heights = high[:, 0] - low[:, 0]
    keep = mass >= np.where(heights >= 0.6 * heights[main], 0.1, 0.25) * mass[main]
    # Smaller pieces count if they lie close to the object, like the bar of a 5.
    is_piece = (mass >= 0.03 * mass[main]) & (np.bincount(regions[mask])[1:] > 3)
    for _ in range(3):
        start, stop = low[keep].min(axis=0), high[keep].max(axis=0)
        gap = np.maximum(low - stop, start - high).max(axis=1)
        keep |= is_piece & (gap <= 0.25 * (stop - start).max())
    return np.concatenate([[False], keep])[regions]
