"""Images side by side, for someone to label."""

from collections.abc import Sequence
from math import ceil, sqrt

import numpy as np
from matplotlib.axes import Axes

from snn_ww.plots import canvas, fitting, style
from snn_ww.plots.inputs import tiles_of

MOST_IMAGES = 1000

NARROWEST = 7
"""The width that a caption needs, in its own font sizes."""


def check_count(count: int) -> None:
    if not 1 <= count <= MOST_IMAGES:
        raise ValueError(f"a contact sheet has from 1 to {MOST_IMAGES:,} images, got {count:,}")


def contact_sheet(images: np.ndarray, names: Sequence[str], ax: Axes | None = None) -> Axes:
    """Preprocessed images in reading order, each above its row in a table and its name.

    Rows count from 2, as in a spreadsheet whose first row is the header.
    """
    check_count(len(images := tiles_of(images)))
    columns = min(len(images), 10 * ceil(sqrt(len(images)) / 15))
    rows, is_new = ceil(len(images) / columns), ax is None
    ax = canvas.axes_or_new(ax, max(1.05 * columns, 3), 1.3 * rows + 0.4)
    size = style.font(0.7)
    space = (fitting.room(ax) - (1, 3)) * style.font() / size
    columns = min(columns, max(int(space[0] / NARROWEST), 1))
    if is_new:
        lines = ceil(len(images) / columns) * (NARROWEST + 2.6)
        canvas.lengthen(canvas.whole_figure(ax), 3 + lines * size / style.font())
        space = (fitting.room(ax) - (1, 3)) * style.font() / size
    columns = fitting.columns_for(len(images), space, 1.4, columns)
    rows = ceil(len(images) / columns)

    # An image shrinks within its column until a caption of two lines has room below it.
    pitch = min(space[1] / rows / (space[0] / columns), 0.95 + 3.3 * columns / space[0])
    side = float(np.clip(pitch - 3.1 * columns / space[0], pitch / 2, 0.9))
    width, height = side / 2 * np.array(images.shape[2:0:-1]) / max(images.shape[1:3])
    captions = []
    for index, image in enumerate(images):
        x, y = index % columns, pitch * (index // columns) + side / 2
        extent = (x - width, x + width, y + height, y - height)
        ax.imshow(canvas.picture(image), extent=extent, **canvas.INK)
        captions.append(ax.text(x, y + 0.52 * side, "", ha="center", va="top", parse_math=False))
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(pitch * rows, 0), title="Images to label")
    ax.set_axis_off()

    def adapt() -> None:
        for letters in (16, 12, 0):
            short = [canvas.short_names([name], letters or 16)[0] for name in names]
            for row, (caption, name) in enumerate(zip(captions, short, strict=True), 2):
                caption.set_text(f"row {row}\n{name}" if letters else str(row))
            if fitting.squeeze(captions, size, *fitting.unit(ax) * (0.97, pitch - 1.02 * side)):
                return

    return fitting.fit(ax, adapt)
