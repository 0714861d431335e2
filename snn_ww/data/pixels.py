"""Pixel values of any depth and number of channels, as grey levels in 0..1."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np

Levels = tuple[float, float]
"""The values of black and of white."""

_SCANNED_AT_ONCE = 1 << 22

_WHITES = (1, 255, 1023, 4095, 65535)
"""The usual values of white. Cameras and scanners keep their 10 or 12 bits in files of 16."""

_OVERSHOOT = 0.5
"""How far interpolation or noise may take a pixel beyond white, as a share of the range."""

_CLIPPED = 0.05
"""How far they may take an image out of the range on average, as a share of it."""

_SIGNED = 0.25
"""The sum of negative values, as a share of that of positive ones, from which a set is signed."""

_DIMMEST = 8
"""Floats that exceed 1 and stay below this may as well be in 0..1 as in 0..255."""


def check_pixels(pixels: np.ndarray) -> None:
    """Refuse an array that is empty, or that holds anything but finite real numbers."""
    if pixels.dtype.kind not in "buif":
        raise ValueError(f"expected pixels that are real numbers, got type {pixels.dtype}")
    if pixels.size == 0:
        raise ValueError(f"expected at least one image, got an empty array of shape {pixels.shape}")
    if pixels.dtype.kind == "f" and not np.isfinite([pixels.min(), pixels.max()]).all():
        where = tuple(np.argwhere(~np.isfinite(pixels))[0].tolist())
        value = "NaN" if np.isnan(pixels[where]) else pixels[where]
        raise ValueError(f"expected finite pixel values, got {value} at index {where}")


def blocks(stack: np.ndarray) -> Iterator[np.ndarray]:
    """Yield a stack of images in parts that are small enough to copy."""
    step = max(1, _SCANNED_AT_ONCE * len(stack) // stack.size)
    return (stack[start : start + step] for start in range(0, len(stack), step))


def learn_levels(parts: Iterable[np.ndarray]) -> Levels | None:
    """Return black and white for the arrays of a training set, or None if they lie in 0..1."""
    ends, negative, total = [], 0.0, 0.0
    for part in parts:
        ends += [float(part.min()), float(part.max())]
        negative -= np.minimum(part, 0).sum(dtype=float)
        total += part.sum(dtype=float)
    low, high = min(ends), max(ends)
    if low < -_OVERSHOOT * high or negative > _SIGNED * (total + negative):
        return low, high if high > low else 0.0
    white = float(_usual_white(np.array(high)))
    if white == 1:
        return None
    return 0.0, white if _DIMMEST <= high <= (1 + _OVERSHOOT) * white else high


def to_unit(images: np.ndarray, levels: Levels | None = None) -> np.ndarray:
    """Return a float32 copy in 0..1 of one grey image (h, w), or of a stack (n, h, w).

    `levels` are those of the training set. Each image is scaled by them and by its own values
    alone, overshoot is clipped, and an image whose scale is in doubt raises a ValueError.
    """
    unit = np.array(images, dtype=np.float32, order="C")
    if images.dtype == np.uint8:
        # Bytes that are all 0 or 1 are a mask.
        is_mask = images.max(axis=(-2, -1), keepdims=True) <= 1
        unit /= np.where(is_mask, np.float32(1), np.float32(255))
        return unit
    low, high = (extreme(unit, axis=(-2, -1), keepdims=True) for extreme in (np.min, np.max))
    black, white = levels or (0, 1)
    whites = np.full_like(high, white)
    fits = np.ones(high.shape, bool)
    if black == 0 and (levels is None or white in _WHITES):
        # The usual scales can be told apart, so a model of one of them reads the others too.
        usual = _usual_white(high)
        whites = np.where(usual == 1, usual, np.maximum(usual, whites))
        if images.dtype.kind == "f":
            is_dim = (low >= 0) & (levels is not None)
            fits = (usual == 1) | (high >= _DIMMEST) | is_dim
    unit -= np.float32(black)
    unit /= whites - np.float32(black)
    if not (low >= black).all() or not (high <= whites).all():
        fits &= np.abs(unit - unit.clip(0, 1)).mean(axis=(-2, -1), keepdims=True) <= _CLIPPED
    if not fits.all():
        scale = f"{black:g}..{white:g}, as in training" if levels else "0..1, 0..255 or 0..65535"
        raise ValueError(
            f"expected pixel values in {scale}, got an image with values from "
            f"{low[~fits][0]:.4g} to {high[~fits][0]:.4g}: scale or clip it to that range"
        )
    if black < 0 and ((low == 0) & (high > 0) & (high <= 1)).any():
        warnings.warn(
            f"an image lies in 0..1 and is read on the training set's scale, {black:g}..{white:g}, "
            "where 0 is grey: scale it as the training images were",
            stacklevel=2,
        )
    return np.clip(unit, 0, 1, out=unit)


def invert(unit: np.ndarray) -> np.ndarray:
    """Return the negative. Rounded to 16 bits, that of 8-bit grey levels is exact."""
    return np.rint((1 - unit) * 65535) / np.float32(65535)


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """Return an image (h, w), or (h, w, channels) of grey, RGB or RGBA, as grey levels (h, w).

    The values keep their scale, except that RGBA becomes bytes.
    """
    if pixels.ndim == 2 or pixels.shape[2] == 1:
        return pixels.reshape(pixels.shape[:2])
    if pixels.shape[2] == 4:
        unit = to_unit(pixels.reshape(len(pixels), -1)).reshape(pixels.shape)
        return np.rint(255 * flatten(to_grey(unit[..., :3]), unit[..., 3])).astype(np.uint8)
    red, green, blue = np.moveaxis(pixels, 2, 0).astype(np.float32)
    # ITU-R 601 luma, written so that a grey pixel keeps its value to the last bit.
    grey = green + 0.299 * (red - green) + 0.114 * (blue - green)
    return grey if pixels.dtype.kind in "fb" else np.rint(grey).astype(pixels.dtype)


def flatten(grey: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return `grey` over black or white, whichever shows the ink. All values are in 0..1."""
    return np.clip(alpha * grey + (1 - alpha) * _backdrop(grey, alpha), 0, 1)


def flatten_colours(unit: np.ndarray) -> np.ndarray:
    """As `flatten`, from an RGBA image in 0..1 to an RGB one."""
    colour, alpha = unit[..., :3], unit[..., 3:]
    return np.clip(alpha * colour + (1 - alpha) * _backdrop(to_grey(colour), alpha[..., 0]), 0, 1)


def _backdrop(grey: np.ndarray, alpha: np.ndarray) -> np.float32:
    """Return the level, 0 or 1, against which what is opaque in `grey` stands out."""
    opaque = alpha >= alpha.max() / 2
    visible = grey[opaque]
    rectangle = opaque.any(axis=0).sum() * opaque.any(axis=1).sum()
    is_solid = visible.size > min(grey.size / 2, 0.9 * rectangle)
    is_sheet = is_solid and visible.min() < 0.5 and np.median(visible) > 0.9
    return np.float32(is_sheet or visible.mean() < 0.5)


def _usual_white(high: np.ndarray) -> np.ndarray:
    """Return the lowest usual white that the brightest pixels `high` exceed by overshoot only."""
    whites = np.array(_WHITES, np.float32)
    return whites[np.searchsorted((1 + _OVERSHOOT) * whites[:-1], high)]
