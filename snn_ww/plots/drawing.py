"""Map cells drawn as images, by reading their weights back into pixels."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge

from snn_ww.plots import canvas, fitting, style
from snn_ww.plots.inputs import tiles_of
from snn_ww.plots.parts import codes_of, map_of, require_images

MOST_IMAGES = 40
MOST_PIXELS = 1_600_000
"""In the examples that the read-back is fitted to: about 2,000 digits."""
LONGEST_SIDE = 64


def painter(model: Any, examples: Any) -> Callable[[np.ndarray], np.ndarray]:
    """A function from rows of map weights to images from 0 to 1.

    Pooling has dropped where exactly each feature lay, so the way back from a code to its pixels
    is a linear fit to some images, which need no labels. Large images are drawn smaller.
    """
    preprocessing = model.preprocessing_
    examples = preprocessing.open(examples)
    most = max(MOST_PIXELS // (preprocessing.shape[0] * preprocessing.shape[1]), 20)
    examples = examples[:: -(-len(examples) // most)]
    pixels = tiles_of(preprocessing.apply(examples))
    stride = -(-max(pixels.shape[1:3]) // LONGEST_SIDE)
    pixels = pixels[:, ::stride, ::stride]
    codes = codes_of(copy(model).set_params(backend="event"), examples)
    fit = Ridge(0.03 * len(codes), fit_intercept=False).fit(codes, pixels.reshape(len(codes), -1))

    def paint(weights: np.ndarray) -> np.ndarray:
        images = np.maximum(fit.predict(weights), 0).reshape(-1, *pixels.shape[1:])
        peaks = images.max(axis=tuple(range(1, images.ndim)), keepdims=True)
        return (images / (peaks + 1e-30)) ** 2

    return paint


def winner_image(model: Any, images: Any, examples: Any, figure: Figure | None = None) -> Figure:
    """Each image above its winning map cell, drawn from that cell's weights. No label is used.

    `examples` are a few hundred or more images like those that the model learned from.
    """
    sheet = map_of(model)
    require_images(model)
    images = model.preprocessing_.open(images)
    if len(images) > MOST_IMAGES:
        raise ValueError(f"expected at most {MOST_IMAGES} images, got {len(images):,}")
    shown, winners = tiles_of(model.preprocessing_.apply(images)), model.winners(images)
    drawn = painter(model, examples)(sheet.weights[winners] * (winners >= 0)[:, None])

    columns = min(len(shown), 10)
    rows, is_new = 2 * -(-len(shown) // columns), figure is None
    figure = canvas.figure_or_new(figure, max(0.85 * columns + 0.5, 4.5), rows + 0.6)
    if is_new:
        across = min(columns, max(fitting.room(figure)[0] // 4, 1))
        canvas.lengthen(figure, 3 + 8 * -(-len(shown) // across))
    columns = fitting.columns_for(len(shown), fitting.room(figure) - (2, 3), 2.5, columns)
    rows, captions, sides = 2 * -(-len(shown) // columns), [], []
    grid = figure.add_gridspec(rows, columns)
    for index in range(len(winners)):
        row, column = divmod(index, columns)
        for below, (name, picture) in enumerate((("image", shown), ("winner", drawn))):
            ax = figure.add_subplot(grid[2 * row + below, column], label=f"{name} {index}")
            canvas.show_image(ax, picture[index]).set_anchor("N" if below else "S")
            if not column:
                sides.append(ax.set_ylabel(name))
        captions.append(ax.xaxis.label)
    figure.suptitle(f"Winners drawn from their weights ({model.backend} backend)")

    def adapt() -> None:
        width, height = 0.9 * np.array(figure.bbox.size) / (columns, rows)
        fitting.squeeze(
            sides, style.font(1, "axes.labelsize"), np.inf, min(height, 1.3 * ax.bbox.height)
        )
        for prefix in ("cell ", ""):
            for caption, winner in zip(captions, winners, strict=True):
                caption.set_text(f"{prefix}{winner}" if winner >= 0 else "silent")
            if fitting.squeeze(captions, style.font(0.9, "axes.labelsize"), 0.9 * width):
                return

    return fitting.fit(figure, adapt)
