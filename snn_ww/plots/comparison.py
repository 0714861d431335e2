"""The result of `snn_ww.compare.compare`, as a figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from snn_ww.plots.canvas import BLUE, ORANGE, PURPLE, figure_or_new

SIDE_COLOURS = (BLUE, ORANGE)

PANELS = {
    "winner_agreement": ("Winner agreement (%)", 100, False),
    "code_error": ("Relative code error", 1, True),
    "tie_rate": ("Ties (%)", 100, False),
    "silence_rate": ("Silence (%)", 100, False),
    "spikes_per_image": ("Spikes an image", 1, True),
    "synaptic_events_per_image": ("Synaptic events an image", 1, True),
    "seconds_per_image": ("Time an image (ms)", 1000, True),
}
"""Each measure's title and scale, and whether its axis is logarithmic."""


def comparison(result: Mapping[str, Any], figure: Figure | None = None) -> Figure:
    """One panel for each measure, with the layers and the two sides next to each other."""
    figure = figure_or_new(figure, 14, 6)
    *panels, last = figure.subplots(2, 4).ravel()
    layers, sides = list(result["layers"]), result["sides"]
    for ax, (key, (title, scale, is_log)) in zip(panels, PANELS.items(), strict=True):
        sources = [result] if key in result["layers"][layers[0]] else sides
        values = [[source["layers"][layer][key] for layer in layers] for source in sources]
        _bars(ax, title, layers, scale * np.array(values, float), is_log)
    accuracies = np.array([[side["accuracy"]] for side in sides], float)
    _bars(last, "Accuracy (%)", ["whole model"], 100 * accuracies, False)

    keys = [Patch(color=PURPLE, label="between the two")]
    for side, colour in zip(sides, SIDE_COLOURS, strict=True):
        note = " (time includes compilation)" * side["time_includes_compilation"]
        keys.append(Patch(color=colour, label=side["name"] + note))
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"{sides[0]['name']} and {sides[1]['name']}, on {result['n_images']:,} images")
    return figure


def _bars(ax: Axes, title: str, groups: Sequence[str], values: np.ndarray, is_log: bool) -> None:
    """Bars for `values` as (series, groups), each under its number. NaN has no bar."""
    positive = values[values > 0]
    floor, top = 0.0, 1.15 * positive.max() if len(positive) else 1.0
    if is_log and len(positive):
        ax.set_yscale("log")
        floor = 10 ** np.floor(np.log10(positive.min() / 2))
        top = floor * (positive.max() / floor) ** 1.15
    width = 0.86 / len(values)
    colours = SIDE_COLOURS if len(values) > 1 else (PURPLE,)
    for index, (series, colour) in enumerate(zip(values, colours, strict=True)):
        x = np.arange(len(groups)) + width * (index - (len(values) - 1) / 2)
        heights = np.fmax(series, floor)
        bars = ax.bar(x, heights - floor, width, bottom=floor, color=colour)
        ax.bar_label(bars, [_number(value) for value in series], fontsize=6.5, padding=1)
    ax.set(title=title, ylim=(floor, top), xticks=range(len(groups)), xticklabels=groups)
    ax.spines[["top", "right"]].set_visible(False)


def _number(value: float) -> str:
    if np.isnan(value):
        return "n/a"
    if value >= 10_000:
        return f"{value / 1e6:.3g}M" if value >= 999_500 else f"{value / 1e3:.3g}k"
    return f"{value:.4g}" if value >= 10 else f"{value:.2g}"
