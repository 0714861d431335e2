"""How a map covers its inputs: distances between neighbours, and each cell's wins."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from snn_ww.network.weights import Population
from snn_ww.plots import canvas, fitting, style
from snn_ww.plots.parts import map_of

DISTANCE = "mean distance to the neighbours' weights"


def neighbour_distances(weights: np.ndarray, sheet: Population) -> np.ndarray:
    """Each cell's mean distance to the cells above, below, left and right of it; NaN if vacant."""
    grid = sheet.on_sheet(weights)
    total, count = np.zeros((2, *sheet.shape))
    for one, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        gaps = np.linalg.norm(grid[one] - grid[other], axis=2)
        for side in (one, other):
            total[side] += np.nan_to_num(gaps)
            count[side] += np.isfinite(gaps)
    return total / np.maximum(count, 1) + 0 * grid[..., 0]


def show_distances(ax: Axes, distances: np.ndarray) -> Axes:
    return canvas.show_sheet(ax, distances, "U-matrix", DISTANCE, cmap=style.colour_map("bone_r"))


def u_matrix(model: Any, ax: Axes | None = None) -> Axes:
    """The U-matrix of a `WhatWhereSOM` or a `SpikingSOM`. Ridges part its clusters."""
    sheet = map_of(model)
    distances = neighbour_distances(getattr(model, "weights_", sheet.weights), sheet)
    return fitting.fit(show_distances(canvas.axes_or_new(ax), distances))


def hit_map(model: Any, X: Any, ax: Axes | None = None) -> Axes:
    """How many of the inputs `X` each map cell wins, on the model's backend."""
    sheet, winners = map_of(model), model.winners(X)
    hits = sheet.on_sheet(np.bincount(winners[winners >= 0], minlength=len(sheet)), 0)
    title = f"Winners of {len(winners):,} inputs, {np.count_nonzero(winners < 0):,} silent"
    ax, scale = canvas.axes_or_new(ax), f"inputs won ({model.backend} backend)"
    whole, colours = MaxNLocator(6, integer=True), style.colour_map("Blues")
    canvas.show_sheet(ax, hits, title, scale, whole, cmap=colours, clim=(0, hits.max() or 1))
    return fitting.fit(ax)
