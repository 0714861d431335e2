"""The map with each cell's class, and the image that each cell answers to best."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from sklearn.metrics import pairwise_distances_argmin

from snn_ww.data.geometry import resize
from snn_ww.data.signals.content import SINGULAR
from snn_ww.plots import canvas, fitting, style
from snn_ww.plots.inputs import TRIAL_SHAPE, tiles_of
from snn_ww.plots.parts import codes_of, map_of, require_images
from snn_ww.support.sensed import sense_of

MOSAIC_SIDE = 1400
"""Images are shrunk so that the whole map has at most this many pixels a side."""

MOST_NAMED = 40
"""With more classes than this, colours cannot be told apart, and there is no legend."""


def labelled_map(model: Any, images: Any = None, ax: Axes | None = None) -> Axes:
    """The map, coloured by each cell's class. After Sa-Couto and Wichert, figure 7.

    With `images`, each cell also shows the one whose code is nearest to its weights. A model
    without labels is drawn in grey. An image in colour has its class's colour as a frame.
    """
    sheet = map_of(model)
    rows, columns = sheet.shape
    labelled = model.readout_.labels is not None
    if images is None and not labelled:
        raise ValueError("expected a labelled model or some images, got neither")
    tints = np.full((len(sheet), 3), 0.93)
    if labelled:
        colours = _colours(len(model.classes_))
        tints = colours[model.readout_.labels.shares.argmax(axis=1)]
    ink = np.zeros((len(sheet), 1, 1)) if images is None else _nearest_images(model, images)
    if ink.ndim == 3:
        cells = tints[:, None, None] * (1 - ink[..., None])
    else:
        frame = max(round(max(ink.shape[1:3]) / 8), 1)
        cells = np.tile(tints[:, None, None], (1, *np.add(ink.shape[1:3], 2 * frame), 1))
        cells[:, frame:-frame, frame:-frame] = canvas.to_rgb(ink)
    tiles, aspect = sheet.on_sheet(cells, 1.0), cells.shape[1] / cells.shape[2]

    ax = canvas.axes_or_new(ax, 8.6, float(np.clip(7 * aspect * rows / columns, 2.5, 8)) + 0.8)
    if labelled and len(colours) <= MOST_NAMED:
        keys = [Patch(color=colour) for colour in colours]
        canvas.legend_beside(ax, keys, canvas.short_names(model.classes_), "class")
    shown = ["class"] * labelled + [f"nearest {SINGULAR[sense_of(model.preprocessing_)]}"] * (
        images is not None
    )
    title = f"Each map cell's {' and '.join(shown)}"
    return fitting.fit(canvas.show_tiles(ax, tiles, title, sheet.hexagonal))


def _colours(count: int) -> np.ndarray:
    """Light enough for black ink to stand out. From the colour cycle, if it has enough."""
    cycle = style.settings["axes.prop_cycle"].by_key().get("color", [])
    if count <= len(cycle):
        strong = to_rgba_array(cycle[:count])
    elif count <= 10:
        strong = colormaps["tab10"](np.arange(count))
    else:  # steps of the golden ratio keep neighbouring classes apart
        strong = colormaps["turbo"](np.arange(count) * 0.618034 % 1)
    white = np.interp((strong[:, :3] @ style.LUMINANCE).min(), [0.45, 0.65], [0.45, 0])
    return white + (1 - white) * strong[:, :3]


def _nearest_images(model: Any, images: Any) -> np.ndarray:
    sheet = map_of(model)
    require_images(model)
    codes = codes_of(model, images)
    preprocessing = model.preprocessing_
    shape = TRIAL_SHAPE if sense_of(preprocessing) == "trains" else preprocessing.shape
    shrink = min(MOSAIC_SIDE / max(np.multiply(sheet.shape, shape)), 1)
    height, width = (max(round(side * shrink), 1) for side in shape)
    heard = np.flatnonzero(codes.any(axis=1))
    if not len(heard):
        return np.zeros((len(sheet), height, width))
    nearest = heard[pairwise_distances_argmin(sheet.weights.astype(np.float32), codes[heard])]
    needed, place = np.unique(nearest, return_inverse=True)
    pictures = tiles_of(preprocessing.apply(preprocessing.open(images)[needed]))
    return np.array([resize(picture, (height, width)) for picture in pictures])[place]
