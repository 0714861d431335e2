"""The map's plasticity, as measured in one learning cycle."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from snn_ww.plasticity import LearningCycle
from snn_ww.plots import canvas, fitting, style


def wave(cycle: LearningCycle, ax: Axes | None = None) -> Axes:
    """When each map cell fires after the winner. Cells that stay silent are left blank."""
    lags = np.full(cycle.shape, np.nan)
    lags.flat[: cycle.map.size] = cycle.lags() * 1e3
    ax = canvas.axes_or_new(ax)
    subject = "The wave from the winner" if cycle.has_wave else "First spikes"
    title = f"{subject} ({cycle.backend} backend)"
    scale, colours = "spike time after the winner's (ms)", style.colour_map("viridis_r")
    canvas.show_sheet(ax, lags, title, scale, None, cycle.lattice.hexagonal, cmap=colours)
    places = cycle.lattice.positions(np.arange(lags.size)) / (cycle.lattice.spacing, 1)
    row, column = places[cycle.winner]
    ax.plot(column, row, "*", color=canvas.RED, mec="white", ms=style.marker(2.3), gid="winner")
    fitting.fit(ax)
    if cycle.has_wave and min(cycle.shape) >= 8 and np.nanmax(lags) > 0:
        across_and_down = places.T[::-1].reshape(2, *cycle.shape)
        fronts = ax.contour(
            *across_and_down, lags, levels=6, colors="white", linewidths=style.line(0.55)
        )
        size = style.font(0.8)
        if ax.bbox.width * 72 / ax.figure.dpi > 15 * size:  # else the labels would hide the wave
            fitting.hide_overlapping(ax.clabel(fronts, fmt="%g ms", fontsize=size), ax.bbox)
    return ax


def stdp_window(cycle: LearningCycle, figure: Figure | None = None) -> Figure:
    """Weight change against spike timing: the lead of an input, and the lag of a neighbour.

    Neighbours that learn without firing have no lag, and are drawn against their distance.
    """
    is_new, figure = figure is None, canvas.figure_or_new(figure, 9, 3.9)
    if is_new and fitting.room(figure)[0] < canvas.SIDE_BY_SIDE:
        canvas.lengthen(figure, 34)
    width, height = fitting.room(figure)
    if width < canvas.SIDE_BY_SIDE and height > 0.6 * width:
        halves = figure.add_gridspec(2, 1, height_ratios=[1 + 12 / height, 1])
    else:
        halves = figure.add_gridspec(1, 2, width_ratios=[1.3, 1])
    left = halves[0].subgridspec(1, 2, width_ratios=[1, 9])
    unspiked = figure.add_subplot(left[0], label="no spike")
    inputs = figure.add_subplot(left[1], sharey=unspiked, label="inputs")
    neighbours = figure.add_subplot(halves[1], label="neighbours")

    before, leads = cycle.before[cycle.winner], cycle.leads() * 1e3
    change, spiked = cycle.after[cycle.winner] - before, np.isfinite(leads)
    dot: dict[str, Any] = {"s": style.marker(0.58) ** 2, "lw": 0}
    scale = Normalize(0, max(before.max(), 1))
    for ax, x, which in ((unspiked, np.zeros_like(leads), ~spiked), (inputs, leads, spiked)):
        ax.axhline(0, color=canvas.GREY, lw=style.line(0.55), zorder=0)
        dots = ax.scatter(x[which], change[which], c=before[which], norm=scale, **dot)
    figure.colorbar(dots, ax=inputs, label="weight before")
    unspiked.set_xticks([0], ["none"])
    unspiked.set_ylabel("weight change")
    inputs.tick_params(left=False, labelleft=False)
    inputs.set(title="The winner's synapses", xlabel="input spike's lead on the winner's (ms)")

    x, xlabel = cycle.lags() * 1e3, "spike's lag behind the winner's (ms)"
    if not cycle.has_wave:
        offsets = cycle.lattice.offsets(np.arange(cycle.map.size), cycle.winner)
        x, xlabel = np.hypot(*offsets.T), "distance from the winner (cells)"
    shown = np.isfinite(x)
    neighbours.scatter(x[shown], cycle.moves()[shown], color=canvas.BLUE, **dot)
    neighbours.set(
        title="The winner and its neighbours",
        xlabel=xlabel,
        ylabel="share of the way moved to the input",
    )
    for ax in (unspiked, inputs, neighbours):
        style.open_frame(ax)
    figure.suptitle(
        f"One learning cycle on the {cycle.backend} backend: {cycle.coding} coding, "
        f"rate {cycle.rate:g}, sigma {cycle.sigma:g} cells"
    )
    return fitting.fit(figure)
