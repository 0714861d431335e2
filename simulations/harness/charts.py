"""Panels for measures that have one value for each seed."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from snn_ww.plots import canvas, style
from snn_ww.support.spread import mean_and_spread


def panels(mosaic: str, width: float, height: float, **options: Any) -> tuple[Figure, Any]:
    figure = canvas.figure_or_new(None, width, height)
    return figure, figure.subplot_mosaic(mosaic, **options)


def curves(ax: Axes, x: Any, lines: Mapping[str, np.ndarray], **labels: Any) -> Axes:
    """The mean and spread of each array of (seeds, x)."""
    for (name, values), colour in zip(lines.items(), cycle(canvas.COLOURS)):
        mean, spread = mean_and_spread(values, axis=0)
        ax.errorbar(x, mean, spread, fmt="o-", ms=style.marker(0.58), c=colour, label=name)
    ax.set(**labels)
    ax.grid(alpha=0.3)
    if len(lines) > 1:
        ax.legend(fontsize="small", framealpha=0.7)
    return ax


def bars(ax: Axes, columns: Mapping[str, np.ndarray], period: int = 2, **labels: Any) -> Axes:
    """A bar for each mean, and a dot for each seed. Colours repeat after `period` bars."""
    for place, (values, colour) in enumerate(zip(columns.values(), cycle(canvas.COLOURS[:period]))):
        ax.bar(place, values.mean(), color=colour, alpha=0.6)
        x = place + np.linspace(-0.2, 0.2, len(values))
        ax.plot(x, values, ".", c=style.settings["text.color"], ms=style.marker(0.67))
    ax.set_xticks(range(len(columns)), list(columns), fontsize="small")
    ax.set(**labels)
    return ax
