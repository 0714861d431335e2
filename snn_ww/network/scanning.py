"""Scan paths: the pixels that an eye looks at, in order."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from math import prod
from typing import Annotated, Any, Literal, NamedTuple, Self, cast, get_args

import numpy as np
from pydantic import Field

from snn_ww.network import retina
from snn_ww.parameters.bounds import WindowSide
from snn_ww.support.checks import require_choice
from snn_ww.support.seeds import per_image
from snn_ww.support.values import Count, Value, array, expect

Order = Literal["reading", "random", "contrast"]


class Gaze(NamedTuple):
    """Every fixation on a batch of images in turn, whether its window is blank or not."""

    pixels: np.ndarray
    """The row and column looked at, as (fixations, 2)."""
    starts: np.ndarray
    """Image i owns the fixations from starts[i] up to starts[i + 1]."""

    @property
    def images(self) -> np.ndarray:
        """The image that each fixation looks at."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def first(self, count: int) -> "Gaze":
        """Only the first so many fixations on each image."""
        kept = np.arange(len(self.pixels)) - self.starts[self.images] < count
        return Gaze(self.pixels[kept], np.append(0, kept.cumsum())[self.starts])


class ScanPath(Value):
    """Where an eye looks: in a named order, or at given pixels. `ScanPath.of` makes either.

    Parameters
    ----------
    order : "reading", "random", or "contrast" for the strongest first. Each visits once every
        pixel whose window is not blank.
    pixels : in place of an order, the (row, column) of each fixation, as (fixations, 2).
    lengths : if `pixels` holds one path after another, the fixations on each image.
    fixations : the eye stops after so many.
    seed : of the random order, which also depends on the image.
    window : the side of the window by which an order judges each pixel.
    """

    order: Order | None = None
    _: KW_ONLY
    pixels: np.ndarray | None = array("fixations", "coordinates", types="i", least=0, default=None)
    lengths: np.ndarray | None = array("images", types="i", least=0, default=None)
    fixations: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    seed: Count = 0
    window: WindowSide = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        expect((self.order is None) != (self.pixels is None), "an order or pixels", "both or none")
        expect(self.order == "random" or not self.seed, "a seed only for a random order", self.seed)
        self.check({"coordinates": 2})
        if self.lengths is not None:
            given = None if self.pixels is None else len(self.pixels)
            expect(self.lengths.sum() == given, f"{self.lengths.sum()} pixels in all paths", given)

    @classmethod
    def of(cls, path: Any, **settings: Any) -> Self:
        """From an order's name, a list of (row, column) pairs, or one such list for each image."""
        if isinstance(path, str):
            require_choice("a scan path's name", path, get_args(Order))
            return cls(cast(Order, path), **settings)
        try:
            is_shared = len(path[0]) > 0 and np.ndim(path[0][0]) == 0
            paths = [np.asarray(each) for each in ([path] if is_shared else path)]
        except (TypeError, LookupError, ValueError):
            raise ValueError(
                "expected a scan path as a name, a list of (row, column) pairs, or one such list "
                f"for each image, got {' '.join(repr(path).split())[:60]}"
            ) from None
        pixels = np.concatenate([_whole_pixels(each) for each in paths])
        lengths = None if is_shared else np.array([len(each) for each in paths])
        return cls(pixels=pixels, lengths=lengths, **settings)

    def check_shape(self, shape: Sequence[int]) -> None:
        """Raise ValueError unless the path stays on images of this (height, width)."""
        if self.pixels is not None and len(beyond := self.pixels[(self.pixels >= shape).any(1)]):
            raise ValueError(
                f"expected fixations within the model's images of {shape[0]} x {shape[1]} pixels, "
                f"got {tuple(beyond[0].tolist())}"
            )

    def gaze(self, images: np.ndarray) -> Gaze:
        """The fixations on preprocessed images of shape (n, height, width[, channels]).

        For a path that differs by image, they must carry their `numbers` among all images.
        """
        self.check_shape(images.shape[1:3])
        gaze = self._in_order(images) if self.pixels is None else self._given(self.pixels, images)
        return gaze if self.fixations is None else gaze.first(self.fixations)

    def select(self, seen: retina.Fixations, images: np.ndarray) -> retina.Fixations:
        """Of all windows on the images that are not blank, those along this path."""
        gaze, row_at = self.gaze(images), np.full(images.shape[:3], -1)
        row_at.flat[seen.spots] = np.arange(len(seen.pixels))
        rows = row_at[gaze.images, *gaze.pixels.T]
        rows = rows[turns := np.flatnonzero(rows >= 0)]
        parts = {name: getattr(seen, name)[rows] for name in ("windows", "pixels", "contrast")}
        return seen._replace(starts=np.searchsorted(turns, gaze.starts), turns=turns, **parts)

    def _in_order(self, images: np.ndarray) -> Gaze:
        seen = retina.fixate(images, self.window)
        gaze, rank = Gaze(seen.pixels, seen.starts), np.zeros(len(seen.pixels))
        if self.order == "contrast":
            planes = seen.windows.reshape(len(rank), self.window**2, prod(images.shape[3:]))
            rank = -seen.contrast * planes.std(axis=1).sum(axis=1)
        elif self.order == "random":
            for rows, rng in per_image(self.seed, "scan path", seen.pixels, seen.starts):
                rank[rows] = rng.random(rows.stop - rows.start)
        return gaze._replace(pixels=seen.pixels[np.lexsort((rank, gaze.images))])

    def _given(self, pixels: np.ndarray, images: np.ndarray) -> Gaze:
        if self.lengths is None:
            return Gaze(np.tile(pixels, (len(images), 1)), len(pixels) * np.arange(len(images) + 1))
        if (numbers := getattr(images, "numbers", None)) is None:
            raise ValueError(
                "expected one scan path for all images to learn, compare or traverse with, got one "
                "for each image"
            )
        lengths, ends = self.lengths[numbers], self.lengths.cumsum()[numbers]
        starts = np.append(0, lengths.cumsum())
        return Gaze(pixels[np.arange(starts[-1]) + np.repeat(ends - starts[1:], lengths)], starts)


def _whole_pixels(path: np.ndarray) -> np.ndarray:
    pixels = np.empty((0, 2)) if path.shape == (0,) else path
    expect(pixels.shape[1:] == (2,), "a scan path of shape (fixations, 2)", f"shape {path.shape}")
    expect(pixels.dtype.kind in "iuf", "rows and columns that are numbers", f"type {path.dtype}")
    if len(wrong := pixels[~((pixels >= 0) & (pixels < 2**31) & (pixels == np.floor(pixels)))]):
        raise ValueError(f"expected whole rows and columns, counted from 0, got {wrong[0]:g}")
    return pixels.astype(np.int32)
