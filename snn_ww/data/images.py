"""What the readers return: collections of images that can be sliced without decoding them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from snn_ww.data.pixels import flatten_colours

SEVERAL = "several figures"
"""The note on a picture that holds several figures side by side, and so comes out blank."""


class _Marked(np.ndarray):
    """An array whose type says where it came from. Slices keep the type, and arithmetic ends it."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]


class Picture(_Marked):
    """An image file or a Pillow image, as float32 in 0..1: grey, or else RGB or RGBA."""


class Prepared(_Marked):
    """Images as the network sees them, which no model scales, inverts or cleans again."""


class LazyImages:
    """Images that are decoded when they are asked for, and never kept.

    An integer index gives one image: a `Picture` for a file, and for an array its own values.
    A slice, an integer array or a mask gives another `LazyImages`. `np.asarray` stacks images that
    are of one size. A mixture of files in grey, RGB and RGBA becomes RGB.
    """

    def __init__(self, decode: Callable[[int], np.ndarray], indices: np.ndarray) -> None:
        self._decode = decode
        self._indices = indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, key: Any) -> Any:
        if not (chosen := self._indices[key]).ndim:
            return self._decode(int(chosen))
        part = copy(self)
        part._indices = chosen
        return part

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self._decode, self._indices.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        images = list(self)
        if len({image.shape[2:] for image in images}) > 1:
            images = [_as_rgb(image) for image in images]
        return np.asarray(np.stack(images), dtype=dtype)

    def __repr__(self) -> str:
        return f"<{len(self)} images>"


def _as_rgb(image: np.ndarray) -> np.ndarray:
    if isinstance(image, Picture) and image.shape[2:] == (4,):
        return flatten_colours(image)
    return image if image.ndim == 3 else np.dstack([image] * 3)


Images = np.ndarray | LazyImages
"""An array (n, h, w) or (n, h, w, channels) on its own scale, or images decoded on demand."""


@dataclass(frozen=True)
class ImageSet:
    """Images with a name each, and their labels (see `as_labels`) if the source has any.

    Images have the shape (images, height, width), and in colour a last axis of channels. Labels
    have the shape (images,) or are None.
    """

    images: Images
    names: Sequence[str]
    labels: np.ndarray | None
    label_source: str = ""
    """Where the labels came from, as a phrase such as "the subfolders of digits"."""

    def take(self, indices: np.ndarray) -> "ImageSet":
        """Return the images at `indices`, in that order."""
        labels = None if self.labels is None else self.labels[indices]
        names = [self.names[i] for i in indices]
        return ImageSet(self.images[indices], names, labels, self.label_source)


def numbered(images: Images, labels: np.ndarray | None = None) -> ImageSet:
    """Return images named by their position, from "0"."""
    return ImageSet(images, [str(i) for i in range(len(images))], labels)


@contextmanager
def named(place: object) -> Iterator[None]:
    """Start the message of any ValueError with the file or the image that it is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error
