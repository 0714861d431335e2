"""The result of `snn_ww.compare.compare`, as a figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.text import Annotation
from matplotlib.ticker import NullLocator

from snn_ww.plots import canvas, fitting, style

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

FOUR_ABREAST = 48
"""The width, in font sizes, that four panels need next to each other."""


def comparison(result: Mapping[str, Any], figure: Figure | None = None) -> Figure:
    """One panel for each measure, with the layers and the two sides next to each other."""
    layers, sides = list(result["layers"]), result["sides"]
    is_new, figure = figure is None, canvas.figure_or_new(figure, 11, 6)
    width, height = fitting.room(figure)
    rows = 4 if width < FOUR_ABREAST and (is_new or height > width) else 2
    if is_new:
        canvas.lengthen(figure, 7 + rows * (5 + 1.8 * len(layers)))
    *panels, last = figure.subplots(rows, 8 // rows).ravel()
    numbers = {}
    for ax, (key, (title, scale, is_log)) in zip(panels, PANELS.items(), strict=True):
        sources = [result] if key in result["layers"][layers[0]] else sides
        values = [[source["layers"][layer][key] for layer in layers] for source in sources]
        numbers[ax] = _bars(ax, title, layers, scale * np.array(values, float), is_log)
        ax.tick_params(labelleft=ax in panels[:: 8 // rows])
    accuracies = np.array([[side["accuracy"]] for side in sides], float)
    numbers[last] = _bars(last, "Accuracy (%)", [""], 100 * accuracies, False)
    last.set(yticks=[], ylim=(1, -1))

    if width < FOUR_ABREAST:
        for ax in numbers:
            ax.set_title(ax.get_title(style.settings["axes.titlelocation"]), size=style.font(0.9))

    keys = [Patch(color=canvas.PURPLE, label="between the two")]
    for side, colour in zip(sides, canvas.COLOURS, strict=False):
        note = " (time includes compilation)" * side["time_includes_compilation"]
        keys.append(Patch(color=colour, label=side["name"] + note))
    for columns, share in ((3, 1), (3, 0.8), (1, 0.8), (1, 0)):
        size = style.font(share, "legend.fontsize")
        options = {"ncols": columns, "fontsize": size, "borderaxespad": 0.1, **style.unframed()}
        legend = figure.legend(handles=keys, loc="outside lower center", **options)
        if not share or legend.get_window_extent().width < fitting.SLACK * figure.bbox.width:
            break
        legend.remove()
    figure.suptitle(f"{sides[0]['name']} and {sides[1]['name']}, on {result['n_images']:,} images")

    def adapt() -> None:
        for ax, texts in numbers.items():
            _fit_numbers(ax, texts)

    return fitting.fit(figure, adapt)


def _bars(
    ax: Axes, title: str, groups: Sequence[str], values: np.ndarray, is_log: bool
) -> list[Annotation]:
    """Draw bars for `values` as (series, groups), and return their numbers. NaN has no bar."""
    positive = values[values > 0]
    floor, top = 0.0, positive.max() if len(positive) else 1.0
    if is_log and len(positive):
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
        floor = 10 ** np.floor(np.log10(positive.min() / 2))
    thickness, numbers = 0.86 / len(values), []
    colours = canvas.COLOURS if len(values) > 1 else (canvas.PURPLE,)
    for index, (series, colour) in enumerate(zip(values, colours, strict=False)):
        y = np.arange(len(groups)) + thickness * (index - (len(values) - 1) / 2)
        bars = ax.barh(y, np.fmax(series, floor) - floor, thickness, left=floor, color=colour)
        numbers += ax.bar_label(
            bars, [_number(value) for value in series], padding=style.font(0) / 3
        )
    ax.set(title=title, xlim=(floor, top), ylim=(len(groups) - 0.5, -0.5))
    ax.set_yticks(range(len(groups)), groups)
    style.open_frame(ax)
    return numbers


def _fit_numbers(ax: Axes, numbers: list[Annotation]) -> None:
    """Lengthen the axis until the longest bar has room for its number."""
    thickness = ax.patches[0].get_window_extent().height
    if fitting.squeeze(numbers, style.font(0.8), 0.45 * ax.bbox.width, thickness):
        taken = 1.3 * max(number.get_window_extent().width for number in numbers) / ax.bbox.width
        scale = ax.xaxis.get_transform()
        floor, top = scale.transform([ax.get_xlim()[0], max(each.xy[0] for each in numbers)])
        if top > floor:
            ax.set_xlim(right=scale.inverted().transform([floor + (top - floor) / (1 - taken)])[0])


def _number(value: float) -> str:
    if np.isnan(value):
        return "n/a"
    if value >= 10_000:
        return f"{value / 1e6:.3g}M" if value >= 999_500 else f"{value / 1e3:.3g}k"
    return f"{value:.4g}" if value >= 10 else f"{value:.2g}"
