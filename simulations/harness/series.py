"""Experiments that measure series of points: one table, and a figure of several panels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simulations.harness.bench import Bench
from snn_ww.plots import canvas, style
from snn_ww.support.spread import mean_and_spread

MARKERS = "osD^vP"

Points = Iterator[tuple[str, str, Any, Any]]
"""Measurements, each as (panel, series, x, value). A matrix as the value is the panel's picture."""


@dataclass(frozen=True)
class Panel:
    """A title, the names of the axes, and which of "x" and "y" are logarithmic."""

    title: str
    x: str = ""
    y: str = ""
    log: str = ""


def tabulate(
    bench: Bench,
    measure: Callable[[Bench, int], Points],
    panels: Mapping[str, Panel] | None = None,
) -> None:
    """Measure with each seed, write the table of all points, and draw any given panels."""
    points: list[tuple] = []
    for seed in range(bench.seeds):  # A seed may take long, so each one adds to the table at once.
        points += measure(bench, seed)
        rows, pictures = pooled(points)
        bench.write_table(rows, show=seed == bench.seeds - 1)
    if panels:
        bench.write_figure(draw_panels(rows, pictures, panels))


def pooled(points: Iterable[tuple]) -> tuple[list[dict[str, Any]], dict[str, np.ndarray]]:
    """A row for each measurement, with its mean, spread and single runs; the first pictures."""
    values: dict[tuple, list[float]] = defaultdict(list)
    pictures: dict[str, np.ndarray] = {}
    for *key, value in points:
        if np.ndim(value):
            pictures.setdefault(key[0], value)
        else:
            values[tuple(key)].append(value)
    return [
        {"panel": panel, "series": series, "x": x}
        | {"mean": float(f"{mean:.5g}"), "sd": float(f"{spread:.2g}"), "n": len(own)}
        | {"runs": " ".join(f"{value:.5g}" for value in own)}
        for (panel, series, x), own in values.items()
        for mean, spread in [mean_and_spread(own)]
    ], pictures


def draw_series(rows: Sequence[Mapping[str, Any]], panel: Panel, ax: Axes | None = None) -> Axes:
    """Each series' mean and spread: lines over numbers, and bars over names."""
    ax = canvas.axes_or_new(ax)
    names, places = (list(dict.fromkeys(row[key] for row in rows)) for key in ("series", "x"))
    for index, name in enumerate(names):
        x, mean, sd = ([r[key] for r in rows if r["series"] == name] for key in ("x", "mean", "sd"))
        look: dict[str, Any] = {
            "color": canvas.COLOURS[index % len(canvas.COLOURS)],
            "label": name,
        }
        if isinstance(x[0], str):
            width = 0.8 / len(names)
            middles = np.array([places.index(at) for at in x]) - 0.4 + width * (index + 0.5)
            ax.bar(middles, mean, width, yerr=sd, **look)
            ax.set_xticks(range(len(places)), [fill(at, 36 // len(places)) for at in places])
        else:
            ax.errorbar(
                x, mean, sd, marker=MARKERS[index % len(MARKERS)], ms=style.marker(0.67), **look
            )
    if "x" in panel.log:
        ax.set_xscale("log")
    if "y" in panel.log:
        ax.set_yscale("log")
    if isinstance(places[0], str):
        ax.margins(y=0.1 + 0.09 * len(names))  # room for the legend
    else:
        if "x" in panel.log or (np.diff(sorted(places)) > np.ptp(places) / 12).all():
            ax.set_xticks(places, [f"{at:g}" for at in places])
        ax.set_xticks([], minor=True)
    ax.set(xlabel=panel.x, ylabel=panel.y, axisbelow=True)
    ax.grid(alpha=0.3)
    if len(names) > 1:
        ax.legend(fontsize=style.font(0.8), framealpha=0.7)
    return ax


def draw_panels(
    rows: Sequence[Mapping[str, Any]],
    pictures: Mapping[str, np.ndarray],
    panels: Mapping[str, Panel],
    figure: Figure | None = None,
) -> Figure:
    """Every panel, from its rows of the table or from its picture of values in 0..1."""
    lines = -(-len(panels) // 3)
    columns = -(-len(panels) // lines)
    figure = canvas.figure_or_new(figure, max(3.9 * columns, 6), 3.1 * lines + 1 / columns)
    for place, (key, panel) in enumerate(panels.items(), 1):
        ax = figure.add_subplot(lines, columns, place)
        if key in pictures:
            canvas.show_image(ax, pictures[key]).set_xlabel(panel.x)
        else:
            draw_series([row for row in rows if row["panel"] == key], panel, ax)
        ax.set_title(panel.title, fontsize=style.font())
    return figure
