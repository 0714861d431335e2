"""What a set of training images looks like: its size, its scale, its background and its framing."""

from collections import Counter
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from snn_ww.data import geometry
from snn_ww.data.arrays import PAGE_PIXELS, Shape
from snn_ww.data.channels import (
    channels_of,
    colour_to_unit,
    has_fourth_channel,
    in_channels,
    strength,
    to_channels,
    vary_in_colour,
)
from snn_ww.data.images import Images, Picture
from snn_ww.data.ink import is_several, isolate, subtract_background
from snn_ww.data.pixels import Levels, blocks, invert, learn_levels, to_unit
from snn_ww.data.ruling import erase_ruling
from snn_ww.support import limits

_SURVEYED = 128
_DRAWING_SHAPE = (28, 28)
_DRAWING_BOX = 20 / 28
_DRAWING_STROKE = 0.12
_PICTURE_SIDE = 64
_BLACK = 0.02
"""The grey level up to which a background is black."""
_NEUTRAL = 0.35
"""How far the channels of a background may differ, for it to count as paper."""


@dataclass(frozen=True)
class _Look:
    """One image's measures."""

    clear_border: float  # the share of its border that is background
    plain: bool  # whether it is an object on a plain background
    box: float = 0  # the object's size, as a share of the frame
    offset: float = 0  # from the middle of the frame to the object's centre, likewise
    stroke: float = 0  # stroke width, as a share of the object's longer side
    dark: bool = False  # whether the object is darker than its background
    ruled: bool = False  # whether it has a box or ruled lines
    composite: bool = False  # whether it would be taken for several figures, or for an empty box


def survey(
    images: Images, shape: Shape | None, tidies: bool, channels: int | None, photo_side: int | None
) -> dict[str, Any]:
    """Return the fields of the `Preprocessing` for `images`.

    The scale is taken from all of them, and the rest from a fixed subsample. `shape` is the working
    size, if one is given. `tidies` says that drawings will be cut out of their pages, and that
    the grain of paper counts as background. `channels` is their number, if that is given.
    With a `photo_side` they are photographs, which fill their frame whatever they show.
    """
    # Random rather than evenly spaced, which could keep step with the order of the classes.
    chosen = np.sort(np.random.RandomState(0).permutation(len(images))[:_SURVEYED]).tolist()
    channels = channels or _channels(images, chosen)
    images = in_channels(images, channels)
    levels = _levels(images, chosen[0])
    sizes, looks, edges, tints = [], [], [], []
    for index in chosen:
        image = images[index]
        scaled = to_unit if channels == 1 else colour_to_unit
        image = np.asarray(image) if isinstance(image, Picture) else scaled(image, levels)
        if channels > 1:
            tints.append(np.ptp(np.median(geometry.border(np.moveaxis(image, 2, 0)), axis=1)))
            image = strength(image)
        sizes.append(image.shape)
        if not photo_side and image.min() < image.max():
            looks.append(_look(geometry.shrink(image, 256)))
            edge = geometry.border(image)
            edges.append(np.full_like(edge, np.median(image)) if looks[-1].ruled else edge)
    if tints and np.mean(np.array(tints) > _NEUTRAL) > 0.1:
        looks = []  # a background in colour is part of the picture
    if photo_side:
        shape = shape or _picture_shape(sizes, photo_side)
    fields = {"levels": levels, "channels": channels} | _framing(sizes, looks, shape, tidies)
    if fields["framing"] == "full":
        return fields
    dark = 2 * sum(look.dark for look in looks) > len(looks)
    alike = [edge for edge, look in zip(edges, looks, strict=True) if look.dark == dark]
    background = invert(np.concatenate(alike)) if dark else np.concatenate(alike)
    paper, high, top = np.quantile(background, [0.5, 0.84, 0.999], method="lower").tolist()
    # Noise on black is a stimulus. Grain on paper is not, and lies within four deviations of it.
    if tidies and fields["framing"] == "margin" and (dark or paper > _BLACK):
        paper = min(paper + 4 * (high - paper), top)
    return fields | {
        "dark_ink": dark,
        "paper": min(paper, 0.99),
        "composite": sum(look.composite for look in looks) > 0.05 * len(looks),
    }


def _channels(images: Images, chosen: list[int]) -> int:
    """Return the channels to keep: of RGB one, unless it varies in colour, and else all."""
    counts, small = set(), []
    for index in chosen:
        counts.add(channels_of(image := images[index]))
        if counts - {1, 3, 4}:
            return channels_of(image)
        step = max(image.shape[:2]) // 256 + 1
        small.append(image[::step, ::step].copy())
    if counts == {1}:
        return 1
    if (
        counts == {4}
        and not isinstance(image, Picture)
        and has_fourth_channel(_on_one_scale(small))
    ):
        return 4
    units = _on_one_scale([to_channels(image, 3) for image in small])
    thumbnails = [geometry.shrink(unit, 48) for unit in units]
    looks = [_look(grey) for unit in units[:32] if np.ptp(grey := unit.mean(axis=2))]
    pages = [look for look in looks if look.plain and look.dark and look.stroke < 0.25]
    return 3 if vary_in_colour(thumbnails, are_written=2 * len(pages) > len(looks)) else 1


def _on_one_scale(images: list[np.ndarray]) -> list[np.ndarray]:
    """Return the images as floats from 0 to 1, whatever their values."""
    low = min(0.0, *(float(image.min()) for image in images))
    highs = {image.dtype: 1e-30 for image in images}
    for image in images:
        highs[image.dtype] = max(highs[image.dtype], float(image.max()))
    return [(np.asarray(x, np.float32) - low) / np.float32(highs[x.dtype] - low) for x in images]


def _levels(images: Images, example: int) -> Levels | None:
    """Return the black and white of all the images. Files and bytes bring their own."""

    def needs_levels(image: np.ndarray) -> bool:
        return image.dtype != np.uint8 and not isinstance(image, Picture)

    if not needs_levels(images[example]):
        return None
    parts = blocks(images) if isinstance(images, np.ndarray) else filter(needs_levels, images)
    return learn_levels(parts)


def _framing(
    sizes: list[Shape], looks: list[_Look], shape: Shape | None, crops: bool
) -> dict[str, Any]:
    """Return the working size, the framing, and the size and stroke of the objects."""
    common, count = Counter(sizes).most_common(1)[0]
    alike = count >= 0.9 * len(sizes) and max(common) <= limits.IMAGE_SIDE
    plain = [look for look in looks if look.plain]
    clear = np.median([look.clear_border for look in looks]) if looks else 0
    if len(plain) < 0.8 * len(looks) or clear < 0.6:
        return {"shape": shape or (common if alike else _picture_shape(sizes)), "framing": "full"}

    framing = "margin" if clear >= 0.95 else "edge"
    small, box, large = np.quantile([look.box for look in plain], [0.2, 0.5, 0.8]).tolist()
    framed = large - small <= 0.15 * box and np.median([look.offset for look in plain]) <= 0.08
    stroke = float(np.median([look.stroke for look in plain]))
    drawn = framing == "margin" and stroke < 0.25
    # A window sees too little of a large drawing to match it with one of another size.
    on_pages = crops and drawn and not framed and prod(common) >= PAGE_PIXELS
    shape = shape or (common if alike and not on_pages else _DRAWING_SHAPE)
    if not framed and alike and shape == common:
        return {"shape": shape, "framing": framing}
    if not framed:
        box = _DRAWING_BOX
    if shape != common and stroke < _DRAWING_STROKE / 2:
        stroke = _DRAWING_STROKE
    return {
        "shape": shape,
        "framing": framing,
        "box": round(box, 4),
        "stroke": round(stroke, 4) if drawn else None,
    }


def _look(image: np.ndarray) -> _Look:
    # Stretched, so that a dim data set is judged as a bright one is.
    image = (image - image.min()) / np.ptp(image)
    # A scanner may leave a shadow along the very edge.
    inside = tuple(slice(side // 40, side - side // 40) for side in image.shape)
    looks = []
    for margin in (True, False):
        whole = subtract_background(image, margin)
        page = erase_ruling(whole) if margin else whole
        is_box = page is not whole and not isolate(page, strokes=False, is_page=True).any()
        page = whole if is_box else page
        peak = float(page.ink.max())
        is_paper = np.abs(page.ink[inside]) <= 0.15 * peak
        clear = float(geometry.border(is_paper).mean())
        against = float(np.mean(page.ink < -0.15 * peak))
        corners = is_paper[[0, 0, -1, -1], [0, -1, 0, -1]]
        ink = isolate(page, strokes=False, is_page=False)
        if against > 0.02 or corners.sum() < 3 or page.noise > 0.1 * peak or not ink.any():
            looks.append(_Look(clear, plain=False, dark=page.dark))
            continue
        size, frame = np.array(geometry.extent(ink)), np.array(image.shape)
        offset = np.abs(geometry.centre_of_mass(ink) / frame - 0.5).max()
        stroke = geometry.stroke_width(ink / ink.max()) / size.max()
        measures = float((size / frame).max()), float(offset), float(stroke)
        return _Look(
            clear, True, *measures, page.dark, page is not whole, is_box or is_several(ink)
        )
    return looks[0]


def _picture_shape(sizes: list[Shape], side: int = _PICTURE_SIDE) -> Shape:
    """Return the median size, scaled down to a side that a model trains on quickly."""
    typical = np.median(sizes, axis=0)
    height, width = np.maximum(1, typical * min(1, side / typical.max())).round()
    return int(height), int(width)
