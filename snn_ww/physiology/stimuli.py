"""Gratings, bars, spots and noise, in grey levels from 0 to 1 as the network sees them.

Lengths are in pixels, and a position is (row, column) with row 0 at the top. Angles are in
degrees, anticlockwise as the image is displayed: 0 is horizontal, and 45 rises to the right.

A setting may be an array. The settings are broadcast against each other, and the result has their
shape followed by (height, width). An array of positions has (row, column) along its last axis.
"""

from typing import Any

import numpy as np
from scipy.ndimage import shift

from snn_ww.data.arrays import Shape, as_shape
from snn_ww.data.preprocessing import Preprocessing
from snn_ww.support import limits
from snn_ww.support.checks import require
from snn_ww.support.seeds import generator
from snn_ww.support.values import expect


def grating(
    shape: Any,
    orientation: Any = 0.0,
    period: Any = 8.0,
    phase: Any = 0.0,
    contrast: Any = 1.0,
    aperture: Any = None,
    centre: Any = None,
    background: Any = None,
) -> np.ndarray:
    """Sinusoidal stripes about the grey level 0.5, as float32 of shape (..., height, width).

    Parameters
    ----------
    shape : a trained model, whose image shape is taken, or (height, width).
    orientation : of the stripes, in degrees anticlockwise from horizontal.
    period : the pixels from one bright stripe to the next, at least 2.
    phase : in degrees. At 0 a bright stripe runs through `centre`. As the phase grows, the stripes
        move in the direction `orientation` + 90, which for horizontal ones is upwards.
    contrast : Michelson's, from 0 to 1.
    aperture : the diameter of the disc that shows the stripes. By default they fill the image.
    centre : as (row, column). By default it is the middle of the image.
    background : the grey level outside the aperture, by default 0.5.

    >>> grating((4, 1), period=4, centre=(0, 0))[:, 0].round(2).tolist()
    [1.0, 0.5, 0.0, 0.5]
    >>> grating((28, 28), orientation=[[0], [45], [90]], phase=[0, 180]).shape
    (3, 2, 28, 28)
    """
    along, across = _axes(shape, centre, orientation)
    turns = across / _setting("period", period, 2) - _setting("phase", phase) / 360
    stripes = 0.5 + 0.5 * _setting("contrast", contrast, 0, 1) * np.cos(2 * np.pi * turns)
    if aperture is None:
        expect(background is None, "an aperture for the background to lie around", "none")
        return stripes.astype(np.float32)
    disc = _cover(np.hypot(along, across), _setting("aperture", aperture, 1))
    return _painted(disc, stripes, 0.5 if background is None else background)


def bar(
    shape: Any,
    orientation: Any = 0.0,
    length: Any = 12.0,
    width: Any = 2.0,
    centre: Any = None,
    level: Any = 1.0,
    background: Any = 0.0,
) -> np.ndarray:
    """A rectangle with smoothed edges, as float32 of shape (..., height, width).

    Parameters
    ----------
    shape : a trained model, whose image shape is taken, or (height, width).
    orientation : of its length, in degrees anticlockwise from horizontal.
    length, width : in pixels, at least 1.
    centre : as (row, column). By default it is the middle of the image.
    level, background : the grey levels of the bar and of the rest.
    """
    along, across = _axes(shape, centre, orientation)
    cover = _cover(along, _setting("length", length, 1))
    cover = cover * _cover(across, _setting("width", width, 1))
    return _painted(cover, _setting("level", level, 0, 1), background)


def spot(
    shape: Any, centre: Any = None, diameter: Any = 3.0, level: Any = 1.0, background: Any = 0.0
) -> np.ndarray:
    """A disc with a smoothed edge, as float32 of shape (..., height, width).

    Parameters
    ----------
    shape : a trained model, whose image shape is taken, or (height, width).
    centre : as (row, column). By default it is the middle of the image.
    diameter : in pixels, at least 1.
    level, background : the grey levels of the disc and of the rest.
    """
    disc = _cover(np.hypot(*_axes(shape, centre, 0)), _setting("diameter", diameter, 1))
    return _painted(disc, _setting("level", level, 0, 1), background)


def noise(shape: Any, count: int, density: float = 0.2, seed: int = 0) -> np.ndarray:
    """Images whose pixels are independently 1 or 0, as float32 of shape (count, height, width).

    Parameters
    ----------
    shape : a trained model, whose image shape is taken, or (height, width).
    count : the number of images.
    density : the chance that a pixel is 1.
    seed : the same seed gives the same images.
    """
    require("count", count, 1, whole=True)
    require("seed", seed, 0, whole=True)
    expect(0 < density < 1, "a density between 0 and 1", density)
    draws = generator(seed, "noise").random((count, *image_shape(shape)), np.float32)
    return (draws < density).astype(np.float32)


def positions(shape: Any, step: int = 1) -> np.ndarray:
    """The (row, column) of every `step`th pixel of a model's image, as (rows, columns, 2)."""
    require("step", step, 1, whole=True)
    rows, columns = (np.arange((side - 1) % step // 2, side, step) for side in image_shape(shape))
    return np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1)


def placed(shape: Any, feature: Any, centre: Any, landmarks: Any = None) -> np.ndarray:
    """A small picture at each position, as float32 of shape (..., height, width).

    Parameters
    ----------
    shape : a trained model, whose image shape is taken, or (height, width).
    feature : a picture from 0 to 1 with odd sides, no larger than the image.
    centre : the (row, column) of its middle pixel. What overhangs the image is cut off.
    landmarks : an image that stays where it is. The brighter of the two shows at each pixel.
    """
    shape, feature = image_shape(shape), _setting("feature", feature, 0, 1)[..., 0, 0]
    sides = np.array(feature.shape)
    fits = feature.ndim == 2 and (sides % 2).all() and (sides <= shape).all()
    expect(fits, f"a feature with odd sides of at most {shape}", f"the shape {feature.shape}")
    ground = np.zeros(shape) if landmarks is None else landmarks
    ground = _setting("landmarks", ground, 0, 1)[..., 0, 0]
    expect(ground.shape == shape, f"landmarks of the image's shape {shape}", ground.shape)
    in_corner = np.pad(feature, [(0, extra) for extra in shape - sides])
    moves = _centres(centre)[..., 0, 0] - sides // 2
    most = limits.WINDOW_VALUES // ground.size
    expect(moves.size // 2 <= most, f"at most {most:,} positions", f"{moves.size // 2:,}")
    moved = [shift(in_corner, by, order=1, mode="grid-constant") for by in moves.reshape(-1, 2)]
    return np.maximum(np.reshape(moved, (*moves.shape[:-1], *shape)), ground, dtype=np.float32)


def image_shape(source: Any) -> Shape:
    """The height and width that a trained model works on, or the given ones."""
    if not hasattr(source, "record"):
        return as_shape(source)
    is_visual = isinstance(source.preprocessing_, Preprocessing)
    expect(is_visual, "a model of images", f"a {type(source).__name__}")
    return source.preprocessing_.shape


def _setting(name: str, value: Any, least: float = -np.inf, most: float = np.inf) -> np.ndarray:
    """Checked numbers, with two more axes for the image's."""
    values = np.asarray(value)
    expect(values.dtype.kind in "biuf" and values.size, f"numbers for {name}", repr(value))
    wrong = values[~(np.isfinite(values) & (values >= least) & (values <= most))]
    if len(wrong):
        limit = f"from {least:g} to {most:g}" if most < np.inf else f"at least {least:g}"
        raise ValueError(f"{name} must be {limit if least > -np.inf else 'finite'}, got {wrong[0]}")
    return values.astype(float)[..., None, None]


def _centres(centre: Any) -> np.ndarray:
    is_pair = np.shape(centre)[-1:] == (2,)
    expect(is_pair, "a centre as (row, column)", f"the shape {np.shape(centre)}")
    return _setting("centre", centre)


def _axes(shape: Any, centre: Any, orientation: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's offset from the centre along the orientation, and at +90 degrees to it."""
    shape = image_shape(shape)
    centre = _centres((np.array(shape) - 1) / 2 if centre is None else centre)
    down, right = np.moveaxis(np.indices(shape) - centre, -3, 0)
    turned = (right - 1j * down) * np.exp(-1j * np.radians(_setting("orientation", orientation)))
    return turned.real, turned.imag


def _cover(offset: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The share of a pixel, at an offset from the middle of a shape, that lies within its size."""
    return np.clip(size / 2 + 0.5 - np.abs(offset), 0, 1)


def _painted(cover: np.ndarray, levels: np.ndarray, background: Any) -> np.ndarray:
    ground = _setting("background", background, 0, 1)
    return (cover * levels + (1 - cover) * ground).astype(np.float32)
