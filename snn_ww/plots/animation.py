"""The map organising itself, from snapshots of its weights."""

from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from snn_ww.learning.history import WeightHistory
from snn_ww.plots import canvas, fitting
from snn_ww.plots.drawing import painter
from snn_ww.plots.parts import map_of, takes_images
from snn_ww.plots.sheet import neighbour_distances, show_distances

MOST_DRAWN = 2500
"""The cells of a larger map would be too small to see."""


def animate_map(
    model: Any, history: WeightHistory, examples: Any = None, figure: Figure | None = None
) -> FuncAnimation:
    """One frame for each snapshot that `history` took while the model learned.

    A frame has the U-matrix, on a scale of its own, and with `examples` of the model's images also
    every cell drawn from its weights, as in `winner_image`.
    """
    sheet = map_of(model)
    try:
        steps, snapshots = history.steps("map"), history.weights("map")
    except ValueError:
        raise ValueError("expected a history with snapshots of the map, got none") from None
    if snapshots.shape[1:] != sheet.weights.shape:
        raise ValueError(
            f"expected snapshots of the whole map, {sheet.weights.shape}, got {snapshots.shape[1:]}"
        )
    unit = 1.0 if takes_images(model) else model.preprocessing_.span
    distances = unit * np.array([neighbour_distances(w, sheet) for w in snapshots])
    pictured = examples is not None and takes_images(model) and len(sheet) <= MOST_DRAWN

    is_new, figure = figure is None, canvas.figure_or_new(figure, 9 if pictured else 5.6, 4.6)
    if is_new and pictured and fitting.room(figure)[0] < canvas.SIDE_BY_SIDE:
        canvas.lengthen(figure, 1.4 * fitting.room(figure)[0])
    whole = canvas.whole_figure(figure)
    whole.set_layout_engine("compressed", rect=(0, 0, 0.97, 1))  # room for longer tick labels
    width, height = fitting.room(figure)
    shape = (1 + pictured, 1) if height > width else (1, 1 + pictured)
    axes = figure.subplots(*shape, squeeze=False).ravel()
    show_distances(axes[-1], distances[0], sheet)
    u_matrix: Any = axes[-1].images[0]
    u_matrix.colorbar.formatter = FormatStrFormatter("%#.3g")
    if pictured:
        paint = painter(model, examples)
        blank = sheet.on_sheet(paint(0 * snapshots[-1]), 0.0)
        canvas.show_tiles(axes[0], blank, "Cells drawn from their weights", sheet.hexagonal)
    last = f"{steps[-1]:,}"
    heading = figure.suptitle(f"The map after {last} inputs ({model.backend} backend)")

    # Laid out once: a layout that is solved again for each frame makes the panels twitch.
    wrapped = fitting.fit(figure).get_suptitle()
    whole.set_layout_engine("none")

    def show(frame: int) -> list[Artist]:
        heading.set_text(wrapped.replace(last, f"{steps[frame]:,}", 1))
        u_matrix.set_data(canvas.honeycomb(distances[frame], sheet.hexagonal))
        u_matrix.autoscale()
        if pictured:
            tiles = sheet.on_sheet(paint(np.nan_to_num(snapshots[frame])), 0.0)
            axes[0].images[0].set_data(canvas.picture(canvas.mosaic(tiles, sheet.hexagonal)))
        return [heading, *(ax.images[0] for ax in axes)]

    show(0)
    return FuncAnimation(whole, show, len(steps), interval=400)
