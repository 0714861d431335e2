"""Which classes are taken for which."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator

from snn_ww.data import as_labels, is_labelled
from snn_ww.plots import canvas, fitting, style

MOST_NUMBERED, MOST_NAMED = 20, 50


def confusion_counts(labels: Any, predictions: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and counts as (true class, predicted class) with a last column for silence.

    Images without a label are left out.
    """
    predicted = as_labels(predictions, len(predictions))
    true = as_labels(labels, len(predicted))
    known = is_labelled(true)
    if not known.any():
        raise ValueError(f"expected at least one label, got none among {len(true):,}")
    true, predicted = true[known], predicted[known]
    heard = is_labelled(predicted)
    named = np.concatenate([true, predicted[heard]])
    classes, index = np.unique(named, return_inverse=True)
    columns = np.full(len(true), len(classes))
    columns[heard] = index[len(true) :]
    counts = np.zeros((len(classes), len(classes) + 1), int)
    np.add.at(counts, (index[: len(true)], columns), 1)
    return classes, counts


def confusion_matrix(labels: Any, predictions: Any, ax: Axes | None = None) -> Axes:
    """Images counted by true and predicted class. Silent images have a column of their own."""
    classes, counts = confusion_counts(labels, predictions)
    count, names = len(classes), canvas.short_names(classes)
    longest = max(map(len, names))
    side = min(3.6 + 0.2 * count, 8) + 0.07 * longest
    ax = canvas.axes_or_new(ax, side + 1.2, side)
    colours: Any = {"cmap": style.colour_map("Blues"), "norm": PowerNorm(0.5, 0, counts.max())}
    image = ax.imshow(counts, interpolation="nearest", **colours, **canvas.UPRIGHT)
    ax.figure.colorbar(image, ax=ax, label="images", shrink=0.8, ticks=MaxNLocator(5, integer=True))
    ax.axvline(count - 0.5, color=canvas.GREY, lw=style.line(0.55))
    ax.grid(False)
    ax.minorticks_off()
    title = f"{np.trace(counts):,} of {counts.sum():,} right, {counts[:, -1].sum():,} silent"
    ax.set(title=title, xlabel="predicted class", ylabel="true class")

    numbers, shades = [], image.to_rgba(counts)[..., :3] @ style.LUMINANCE
    for row, column in np.argwhere(counts) if count <= MOST_NUMBERED else ():
        colour = "white" if shades[row, column] < 0.5 else "black"
        number = str(counts[row, column])
        numbers.append(ax.text(column, row, number, ha="center", va="center", color=colour))

    share = 1 if count <= 12 else 0.7
    letters = int(fitting.room(ax).min() * style.font() / style.font(0) / 2.5)
    names = canvas.short_names(classes, int(np.clip(letters, 6, 20)))

    def name_classes(cell: float) -> None:
        """Name the classes in a font that suits cells of so many points, or every few of them."""
        for axis in ("x", "y"):
            size = style.font(share, f"{axis}tick.labelsize")
            size = style.shrunk(size, min(np.floor(cell / 1.15) / size, 1))
            ax.tick_params(axis, labelsize=size)
        _set_ticks(ax, names, max(ceil(count / MOST_NAMED), ceil(1.05 * size / cell)))

    def adapt() -> None:
        cell = fitting.unit(ax)[0]
        name_classes(cell * 72 / ax.figure.dpi)
        fitting.squeeze(numbers, style.font(0.9 * share), cell, cell)

    name_classes(fitting.room(ax).min() * style.font() / 2 / count)
    return fitting.fit(ax, adapt)


def _set_ticks(ax: Axes, names: list[str], step: int) -> None:
    """Name every so many classes on both axes, upright where they have the room."""
    count = len(names)
    ticks = list(range(0, count, step))
    ax.set_yticks(ticks, names[::step], parse_math=False)
    under = [tick for tick in ticks if tick + step <= count]
    words = [*(names[tick] for tick in under), "(silent)"]
    ax.set_xticks([*under, count], words, parse_math=False, rotation=0)
    *labels, silent = ax.get_xticklabels()
    with fitting.any_script():
        widest = max((label.get_window_extent().width for label in labels), default=0)
    for label in [silent, *labels * bool(widest > 0.8 * step * fitting.unit(ax)[0])]:
        label.set_rotation(90)
