"""Plots of polychronous groups, alone and on their rasters."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from snn_ww.plots import canvas, fitting, style
from snn_ww.polychrony.groups import Group, Raster


def group_raster(group: Group, ax: Axes | None = None) -> Axes:
    """A group's spikes, with its anchors in red and a line from each cause to its effect."""
    ax, points = canvas.axes_or_new(ax), np.column_stack([1000 * group.lags, group.neurons])
    links = list(points[group.links])
    ax.add_collection(LineCollection(links, colors=canvas.GREY, linewidths=style.line(0.47)))
    ax.plot(*points.T, "o", c=canvas.BLUE, ms=style.marker(0.67))
    ax.plot(*points[group.anchors].T, "o", c=canvas.RED, ms=style.marker(0.83))
    ax.set(xlabel="time (ms)", ylabel="neuron")
    return fitting.fit(ax)


def groups_on_raster(
    spikes: Raster, groups: Sequence[Group], start: float, stop: float, ax: Axes | None = None
) -> Axes:
    """The spikes between two times in grey, and rings where the groups' occurrences expect one."""
    ax = canvas.axes_or_new(ax)
    shown = spikes.take((spikes.times >= start) & (spikes.times < stop))
    ax.plot(1000 * (shown.times - start), shown.neurons, ".", c=canvas.SLATE, ms=style.marker(0.33))
    for group, colour in zip(groups, cycle(canvas.COLOURS)):
        own = group.at(group.onsets[(group.onsets > start - group.span) & (group.onsets < stop)])
        ax.plot(
            1000 * (own.times - start),
            own.neurons,
            "o",
            mfc="none",
            c=colour,
            ms=style.marker(0.92),
        )
    ax.set(xlabel="time (ms)", ylabel="neuron", xlim=(0, 1000 * (stop - start)))
    return fitting.fit(ax)
