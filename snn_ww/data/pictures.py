"""Single pictures: image files, Pillow images, and lists of these or of arrays."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from snn_ww.data.images import ImageSet, LazyImages, Picture, Prepared, named
from snn_ww.data.pixels import check_pixels, flatten, to_unit

SUFFIXES = tuple(".png .jpg .jpeg .jfif .tif .tiff .bmp .gif .webp .pgm .ppm".split())  # noqa: SIM905

_LONGEST_DECODED = 2048
"""A JPEG is decoded at a half, a quarter or an eighth of its size if that leaves this side."""


def is_picture(item: object) -> bool:
    """Tell whether `item` is a path, a Pillow image or an array of at least two dimensions."""
    return isinstance(item, str | os.PathLike) or is_pillow(item) or getattr(item, "ndim", 0) >= 2


def is_pillow(item: object) -> bool:
    """Tell whether `item` is a Pillow image, without importing Pillow."""
    return hasattr(item, "getbands")


def read_pictures(items: Sequence[Any]) -> ImageSet:
    """Return a list of paths, Pillow images and arrays as images. Files keep their names."""
    pictures: list[Any] = []
    names = [str(i) for i in range(len(items))]
    for index, item in enumerate(items):
        if isinstance(item, str | os.PathLike):
            names[index] = os.fspath(item)
            item = Path(item).expanduser()
            if not item.is_file():
                raise FileNotFoundError(f"{item}: expected an image file, found none")
        elif is_pillow(item):
            # Pillow reads from an open file on first use, which two threads cannot share.
            item.load()
        else:
            item = item if isinstance(item, Picture | Prepared) else np.asarray(item)
            with named(f"image {index}"):
                if item.ndim not in (2, 3):
                    raise ValueError(
                        "expected shape (height, width) or (height, width, channels), "
                        f"got shape {item.shape}"
                    )
                check_pixels(item)
        pictures.append(item)
    images = LazyImages(partial(_decode, pictures), np.arange(len(pictures)))
    return ImageSet(images, names, None)


def read_picture(path: Path) -> np.ndarray:
    """Return an image file, upright, as a `Picture`. It has channels only if it has colour."""
    from PIL import Image

    with path.open("rb") as file:
        try:
            image = Image.open(file)
            # The further frames of a camera's JPEG, which Pillow calls MPO, are previews.
            if image.format != "MPO" and (pages := getattr(image, "n_frames", 1)) > 1:
                raise ValueError(f"expected one page, got {pages} pages or frames")
            image.draft(None, (_LONGEST_DECODED, _LONGEST_DECODED))
            return _from_pillow(image)
        except Image.UnidentifiedImageError as error:
            raise ValueError(
                f"{path}: expected a PNG, JPEG, TIFF or BMP image, "
                f"got {path.stat().st_size} bytes of something else"
            ) from error
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(f"{path} cannot be read: {error}") from error


def _decode(pictures: list[Any], index: int) -> np.ndarray:
    item = pictures[index]
    if isinstance(item, np.ndarray):
        return item[..., 0] if item.shape[2:] == (1,) else item
    return read_picture(item) if isinstance(item, Path) else _from_pillow(item)


def _from_pillow(image: Any) -> np.ndarray:
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion would clip these at 255.
        check_pixels(pixels := np.asarray(image))
        grey = to_unit(pixels)
    elif (colours := _colours(image)) is not None:
        return (colours / np.float32(255)).view(Picture)
    elif image.has_transparency_data:
        layers = np.asarray(image.convert("RGBA").convert("LA")) / np.float32(255)
        grey = flatten(layers[..., 0], layers[..., 1])
    else:
        grey = to_unit(np.asarray(image.convert("L")))
    return grey.view(Picture)


def _colours(image: Any) -> np.ndarray | None:
    """Return the bytes of an image as RGB, or as RGBA if it is not opaque. A grey one has none."""
    if image.mode in ("1", "L", "LA"):
        return None
    pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    if (pixels[..., 1:3] == pixels[..., :1]).all():
        return None
    return pixels[..., :3] if (pixels[..., 3:] == 255).all() else pixels
