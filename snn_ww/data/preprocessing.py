"""The form of a model's images, learned from its training set and applied to all it sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from snn_ww.data import geometry
from snn_ww.data.arrays import Shape, as_shape
from snn_ww.data.images import Images, LazyImages
from snn_ww.data.pixels import to_unit
from snn_ww.data.reader import as_images, training_images
from snn_ww.support import limits

_FRAMINGS = ("margin", "edge", "full")
_LONGEST_CLEANED = 1024
_SMALLEST_FIGURE = 8
"""Side, in pixels, below which a mark in an image of the working size is not enlarged."""


@dataclass(frozen=True)
class Preprocessing:
    """Brings any picture into the form of a model's training images.

    Parameters
    ----------
    shape
        The height and width that the model works on.
    framing
        "margin": objects lie inside a plain background, like MNIST's. "edge": they lie on a plain
        background and reach the frame, like Fashion-MNIST's. In both, each image's background is
        removed and its object made bright. "full": pictures fill the frame and are only resized.
    box
        The share of the frame to which the object in an image of another size is scaled, before
        it is centred. None keeps its place and size in the frame.
    stroke
        The width, as a share of the object's size, to which much thinner strokes are thickened.
        With it, an object of another size than `box` is scaled in an image of `shape` as well.
    """

    shape: Shape
    framing: str = "full"
    box: float | None = None
    stroke: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", _working_shape(self.shape))
        if self.framing not in _FRAMINGS:
            raise ValueError(f"expected framing to be one of {_FRAMINGS}, got {self.framing!r}")
        for name in ("box", "stroke"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) <= 1):
                raise ValueError(f"expected {name} to be None or in (0, 1], got {value!r}")

    @classmethod
    def learn(cls, images: Any, image_shape: Sequence[int] | None = None) -> "Preprocessing":
        """Return the preprocessing for training `images`, from any source that `read_images` takes.

        `image_shape` sets the working size, and is the shape of flat images.
        """
        from snn_ww.data.survey import survey

        shape = None if image_shape is None else _working_shape(image_shape)
        return cls(**survey(training_images(images, shape), shape))

    def open(self, X: Any) -> Images:
        """Return the images of any source that `read_images` takes, to be sliced for `apply`."""
        return as_images(X, self.shape)

    def apply(self, images: Images) -> np.ndarray:
        """Return opened images, or a slice of them, as float32 of shape (n, *shape) in 0..1.

        Each image's result depends on that image alone.
        """
        is_stack = isinstance(images, np.ndarray) and images.ndim == 3 and images.dtype == np.uint8
        if not is_stack and not isinstance(images, LazyImages) and np.shape(images)[:1] != (0,):
            images = self.open(images)
        if isinstance(images, np.ndarray) and images.shape[1:] == self.shape:
            return self._tidy(to_unit(images))
        result = np.zeros((len(images), *self.shape), np.float32)
        right_size = np.zeros(len(images), bool)
        for index, image in enumerate(images):
            right_size[index] = image.shape == self.shape
            result[index] = to_unit(image) if right_size[index] else self._fit(to_unit(image))
        if right_size.any():
            result[right_size] = self._tidy(result[right_size])
        return result

    def _tidy(self, images: np.ndarray) -> np.ndarray:
        """Clear the background of images of the working size, in place."""
        if len(images) == 0:
            return images
        if self.framing == "full":
            images[images.min(axis=(1, 2)) == images.max(axis=(1, 2))] = 0
            return images
        others = np.flatnonzero(~self._is_clean(images)).tolist()
        if others:
            # Rounded to 16 bits, an inverted twin gives its original to the last bit.
            inverted = np.rint((1 - images[others]) * 65535) / np.float32(65535)
            for index, twin, clean in zip(others, inverted, self._is_clean(inverted), strict=True):
                images[index] = twin if clean else self._isolate(images[index], is_page=False)
        if self.box is not None and self.stroke is not None:
            for index in self._out_of_scale(images, self.box):
                images[index] = self._frame(images[index], self.box)
        return images

    def _out_of_scale(self, images: np.ndarray, box: float) -> list[int]:
        """Return the positions of the images whose object is far larger or smaller than `box`."""

        least, most = 0.8 * box * min(self.shape), 1.15 * box * max(self.shape)

        def differs(side: Any) -> Any:
            return (side > most) | ((side < least) & (side >= _SMALLEST_FIGURE))

        suspects = np.flatnonzero(differs(geometry.longer_sides(images > 0))).tolist()
        return [index for index in suspects if differs(max(geometry.extent(images[index])))]

    def _is_clean(self, images: np.ndarray) -> np.ndarray:
        """Tell which images are already bright on a background of exactly 0."""
        edge = geometry.border(images)
        corners = images[:, [0, 0, -1, -1], [0, -1, 0, -1]]
        black = (edge == 0).sum(axis=1) + 8 * (corners == 0).sum(axis=1)
        white = (edge == 1).sum(axis=1) + 8 * (corners == 1).sum(axis=1)
        clean = black > white
        if self.framing == "margin":
            # Noise and JPEG ringing show as more faint pixels than an object's soft edge has.
            is_strong, is_lit = images > 0.15 * images.max(axis=(1, 2), keepdims=True), images > 0
            strong, lit = (mask.sum(axis=(1, 2), dtype=np.int32) for mask in (is_strong, is_lit))
            clean &= (lit <= 2 * strong) & (edge.mean(axis=1) < 0.5)
            # Around a thick stroke they are fewer, but still scattered.
            if len(soft := np.flatnonzero(clean & (lit > 1.3 * strong))):
                outlines = geometry.outline(is_lit[soft]), geometry.outline(is_strong[soft])
                clean[soft] = outlines[0] <= 1.6 * outlines[1]
        return clean

    def _isolate(self, image: np.ndarray, is_page: bool) -> np.ndarray:
        from snn_ww.data.ink import isolate, subtract_background

        page = subtract_background(image, margin=self.framing == "margin")
        return isolate(page, strokes=self.stroke is not None, is_page=is_page)

    def _fit(self, image: np.ndarray) -> np.ndarray:
        """Return an image of another size in the working form."""
        if image.min() == image.max():
            return np.zeros(self.shape, np.float32)
        if self.framing == "full":
            return geometry.resize(image, self.shape)
        image = geometry.shrink(image, _LONGEST_CLEANED)
        ink = self._isolate(image, is_page=image.size > 4 * math.prod(self.shape))
        if not ink.any():
            return np.zeros(self.shape, np.float32)
        if self.box is None:
            whole = np.array(ink.shape)
            return geometry.place(ink, self.shape, (self.shape / whole).min(), whole / 2)
        return self._frame(ink, self.box)

    def _frame(self, ink: np.ndarray, box: float) -> np.ndarray:
        """Return an object on a background of 0, scaled to `box` and centred."""
        frame = np.array(self.shape)
        ink = ink[geometry.bounds(ink > 0)]
        if self.stroke is not None:
            size, width = max(geometry.extent(ink)), geometry.brush_width(ink)
            if width < 0.55 * self.stroke * size:
                ink = geometry.thicken(ink, (self.stroke * size - width) / (1 - self.stroke))
        rows, columns = geometry.bounds(ink > geometry.OUTLINE * ink.max())
        start, stop = np.array([rows.start, columns.start]), np.array([rows.stop, columns.stop])
        zoom = box * (frame / (stop - start)).min()
        # The centre of mass goes to the middle, as far as that keeps the object in the frame.
        half = frame / zoom / 2
        centre = np.clip(geometry.centre_of_mass(ink), stop - half, start + half)
        placed = geometry.place(ink, self.shape, zoom, centre)
        if self.stroke is not None:
            placed /= placed.max()
            placed[placed < 0.02] = 0
        return placed


def _working_shape(shape: Any) -> Shape:
    height, width = as_shape(shape)
    if max(height, width) > limits.IMAGE_SIDE:
        raise ValueError(
            f"expected an image shape with sides of at most {limits.IMAGE_SIDE}, "
            f"got {height} x {width}"
        )
    return height, width
