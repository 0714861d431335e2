"""Arrays as stacks of images: which axis is which."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from snn_ww.data.images import Images, LazyImages
from snn_ww.data.pixels import check_pixels

Shape = tuple[int, int]

PAGE_PIXELS = 80 * 80
"""Pixels from which an image is a page that a model may crop."""


def as_shape(shape: Any) -> Shape:
    """Return `shape` as (height, width)."""
    sides = list(shape) if isinstance(shape, Sequence | np.ndarray) else []
    if len(sides) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
        raise ValueError(f"expected an image shape of two positive integers, got {shape!r}")
    return int(sides[0]), int(sides[1])


def square_shape(n_pixels: int) -> Shape | None:
    """Return the shape of a square image of `n_pixels`, if there is one."""
    side = math.isqrt(n_pixels)
    return (side, side) if side > 1 and side * side == n_pixels else None


def images_from_array(array: np.ndarray, shape: Shape | None = None) -> Images:
    """Return the images in `array`, without copying it. `shape` is that of flat images."""
    if not 1 <= array.ndim <= 4:
        raise ValueError(
            "expected images of shape (n, height, width), with channels or flat, "
            f"got shape {array.shape}"
        )
    check_pixels(array)
    return _stack(array, shape)


def lazily(stack: np.ndarray) -> LazyImages:
    """Return a stack as images that are read on demand."""
    return LazyImages(stack.__getitem__, np.arange(len(stack)))


def images_from_rows(rows: np.ndarray, shape: Shape | None = None) -> Images:
    """Return the images in `rows`, which is known to hold one flat image in each row."""
    width = rows.shape[1]
    shape = shape if shape and math.prod(shape) == width else square_shape(width)
    if shape is None:
        raise ValueError(
            f"expected rows of a square number of pixels, got shape {rows.shape}; "
            "give the height and width as image_shape"
        )
    return images_from_array(rows.reshape(len(rows), *shape), shape)


def _stack(array: np.ndarray, shape: Shape | None) -> np.ndarray:
    """Return a view of shape (n, h, w) or (n, h, w, channels)."""
    if array.ndim <= 2:
        return _stack_of_matrix(array, shape)
    if array.ndim == 3:
        one_in_colour = array.shape[2] <= 4 < min(array.shape[:2]) and array.shape[1:] != shape
        if not one_in_colour:
            return array
        array = array[np.newaxis]
    if _has_channels_first(array.shape, shape):
        array = np.moveaxis(array, 1, 3)
    return array[..., 0] if array.shape[3] == 1 else array


def _has_channels_first(sides: tuple[int, ...], shape: Shape | None) -> bool:
    """Tell (n, channels, h, w) from (n, h, w, channels), where only one of them is likely."""
    _, first, middle, last = sides
    if last <= 4 or (first, middle) == shape:
        return False
    if first <= 4 or (middle, last) == shape or first != middle == last:
        return True
    if first == middle or last < min(first, middle):
        return False
    raise ValueError(
        f"expected images of shape (n, height, width, channels), got shape {sides}, whose "
        "channels could be first or last; give the height and width as image_shape"
    )


def _stack_of_matrix(array: np.ndarray, shape: Shape | None) -> np.ndarray:
    """Return a matrix as a flat image in each row, or as one image if it can be nothing else."""
    matrix = np.atleast_2d(array)
    height, width = matrix.shape
    square = square_shape(width)
    if shape and math.prod(shape) == width:
        return matrix.reshape(height, *shape)
    if matrix.shape == shape or (not shape and not square and height == width):
        return matrix[np.newaxis]
    if square and (width >= PAGE_PIXELS or (not shape and height != width)):
        return matrix.reshape(height, *square)
    rows = f"{shape[0]} x {shape[1]} = {math.prod(shape)}" if shape else "a square number of"
    raise ValueError(
        f"expected rows of {rows} pixels or a stack of shape (n, height, width), got shape "
        f"{array.shape}; pass one picture as [image], and reshape flat images"
        + ("" if shape else " or give their height and width as image_shape")
    )
