"""Images with several channels: how many a model keeps, and bringing any image to that number."""

from collections.abc import Sequence
from functools import partial
from math import prod

import numpy as np

from snn_ww.data.images import Images, LazyImages, Picture, Prepared
from snn_ww.data.pixels import Levels, flatten, flatten_colours, invert, to_grey, to_unit

_VIVID = 0.08
"""How far a colour must lie from those of ink and paper, as a share of the images' range."""

_COLOURED = 0.1
"""The share of the images that must have such a colour."""


def channels_of(image: np.ndarray) -> int:
    """Return the number of channels of one image."""
    return image.shape[2] if image.ndim == 3 else 1


def in_channels(images: Images, channels: int) -> Images:
    """Return images with so many channels. Those that differ are converted when they are read."""
    if isinstance(images, np.ndarray):
        if images.shape[3:] == (channels,) * (channels > 1):
            return images
        _check(images.shape[3] if images.ndim == 4 else 1, channels, isinstance(images, Prepared))
    return LazyImages(partial(_decode, images, channels), np.arange(len(images)))


def to_channels(image: np.ndarray, channels: int) -> np.ndarray:
    """Return one image as (h, w) for one channel, and else as (h, w, channels).

    Grey is repeated in each channel, colour becomes its luma, and transparency gets a backdrop.
    """
    if (own := channels_of(image)) == channels:
        return image[..., 0] if image.shape[2:] == (1,) else image
    _check(own, channels, isinstance(image, Prepared))
    if own == 1:
        return image.reshape(*image.shape[:2], 1).repeat(channels, axis=2)
    if channels == 1:
        grey = _grey_of_file(image) if isinstance(image, Picture) else to_grey(image)
        return grey.view(type(image)) if isinstance(image, Picture | Prepared) else grey
    flat = flatten_colours(colour_to_unit(image))
    return (
        flat.view(Picture) if isinstance(image, Picture) else np.rint(255 * flat).astype(np.uint8)
    )


def colour_to_unit(images: np.ndarray, levels: Levels | None = None) -> np.ndarray:
    """As `to_unit`, with the channels along a last axis. They share one scale."""
    return to_unit(images.reshape(*images.shape[:-2], prod(images.shape[-2:])), levels).reshape(
        images.shape
    )


def negative(unit: np.ndarray) -> np.ndarray:
    """Return colours in 0..1 with light and dark swapped. Each keeps its hue: red stays red."""
    return invert(unit.max(axis=-1, keepdims=True) + unit.min(axis=-1, keepdims=True) - unit)


def strength(unit: np.ndarray) -> np.ndarray:
    """Return an image (h, w, channels) as a grey one in which ink of any colour stands out."""
    is_light = np.median(unit[[0, -1]]) > 0.5
    return unit.min(axis=2) if is_light else unit.max(axis=2)


def has_fourth_channel(units: Sequence[np.ndarray]) -> bool:
    """Tell whether four channels are no RGBA, whose last is mostly clear or opaque."""
    partly = [np.mean((unit[..., 3] > 0) & (unit[..., 3] < unit[..., 3].max())) for unit in units]
    return np.mean(partly) > 0.5 and vary_in_colour([unit[..., :3] for unit in units], False)


def vary_in_colour(units: Sequence[np.ndarray], are_written: bool) -> bool:
    """Tell whether small RGB images have colours that are no mixture of one ink and one paper.

    If they `are_written` with dark pens, each page may have its own tint, and black ink is allowed
    beside the one in colour.
    """
    from scipy.ndimage import uniform_filter

    # Averaged, since a camera's noise and a JPEG's fringes are no colour.
    each = [uniform_filter(unit, (3, 3, 1)).reshape(-1, 3).astype(float) for unit in units]
    if are_written:
        each = [_white_balanced(pixels) for pixels in each]
    pixels = np.concatenate(each)
    grey = pixels.mean(axis=1, keepdims=True)
    chroma = pixels - grey
    if are_written:
        hue = np.linalg.eigh(chroma.T @ chroma)[1][:, -1]
        along = chroma @ hue
        mixtures = np.outer(along * (along * np.sum(along**3) > 0), hue)
    else:
        terms = np.hstack([grey, np.ones_like(grey)])
        mixtures = terms @ np.linalg.lstsq(terms, chroma, rcond=1e-6)[0]
    stray = np.linalg.norm(chroma - mixtures, axis=1)
    farthest = np.maximum.reduceat(stray, np.cumsum([0, *map(len, each[:-1])]))
    return bool(np.mean(farthest > _VIVID * np.ptp(pixels) + 1e-6) >= _COLOURED)


def _white_balanced(pixels: np.ndarray) -> np.ndarray:
    """Return the RGB rows of a page as if its paper, which is its brighter half, were white."""
    light = pixels.sum(axis=1)
    return pixels / np.maximum(pixels[light >= np.median(light)].mean(axis=0), 0.05)


def _decode(images: Images, channels: int, index: int) -> np.ndarray:
    return to_channels(images[index], channels)


def _check(own: int, channels: int, is_prepared: bool) -> None:
    if own == channels or (own == 1 and is_prepared) or (own in (1, 3, 4) and channels in (1, 3)):
        return
    if channels == 1:
        raise ValueError(
            f"expected images with 1, 3 (RGB) or 4 (RGBA) channels for a grey model, got {own}; "
            "choose one channel, or combine them into one"
        )
    raise ValueError(f"expected images with the model's {channels} channels, got {own}")


def _grey_of_file(picture: np.ndarray) -> np.ndarray:
    """Return the grey levels that Pillow gives the file, in its 8 bits."""
    from PIL import Image

    image = Image.fromarray(np.rint(255 * picture).astype(np.uint8))
    if image.mode == "RGB":
        return to_unit(np.asarray(image.convert("L")))
    layers = np.asarray(image.convert("LA")) / np.float32(255)
    return flatten(layers[..., 0], layers[..., 1])
