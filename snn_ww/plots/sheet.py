"""How a map covers its inputs: distances between neighbours, each cell's wins, and weights."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from snn_ww.network.weights import Population
from snn_ww.plots import canvas, fitting, style
from snn_ww.plots.parts import map_of
from snn_ww.support.values import expect

DISTANCE = "mean distance to the neighbours' weights"

USUAL_PLANES, MOST_PLANES = 12, 36


def neighbour_distances(weights: np.ndarray, sheet: Population) -> np.ndarray:
    """Each cell's mean distance to the cells with which it shares a side; NaN if vacant."""
    pairs = sheet.lattice.sides(len(sheet))
    parts = np.array_split(pairs, weights.size // 1_000_000 + 1)
    gaps = np.concatenate(
        [np.linalg.norm(weights[a] - weights[b], axis=1) for a, b in map(np.transpose, parts)]
    )
    total, count = (np.bincount(pairs.ravel(), w, len(sheet)) for w in (gaps.repeat(2), None))
    return sheet.on_sheet(total / np.maximum(count, 1))


def show_distances(ax: Axes, distances: np.ndarray, sheet: Population) -> Axes:
    colours = style.colour_map("bone_r")
    return canvas.show_sheet(
        ax, distances, "U-matrix", DISTANCE, None, sheet.hexagonal, cmap=colours
    )


def u_matrix(model: Any, ax: Axes | None = None) -> Axes:
    """The U-matrix of a `WhatWhereSOM` or a `SpikingSOM`. Ridges part its clusters."""
    sheet = map_of(model)
    distances = neighbour_distances(getattr(model, "weights_", sheet.weights), sheet)
    return fitting.fit(show_distances(canvas.axes_or_new(ax), distances, sheet))


def hit_map(model: Any, X: Any, ax: Axes | None = None) -> Axes:
    """How many of the inputs `X` each map cell wins, on the model's backend."""
    sheet, winners = map_of(model), model.winners(X)
    hits = sheet.on_sheet(np.bincount(winners[winners >= 0], minlength=len(sheet)), 0)
    title = f"Winners of {len(winners):,} inputs, {np.count_nonzero(winners < 0):,} silent"
    ax, scale = canvas.axes_or_new(ax), f"inputs won ({model.backend} backend)"
    whole, colours = MaxNLocator(6, integer=True), style.colour_map("Blues")
    canvas.show_sheet(
        ax, hits, title, scale, whole, sheet.hexagonal, cmap=colours, clim=(0, hits.max() or 1)
    )
    return fitting.fit(ax)


def component_planes(model: Any, features: Any = None, figure: Figure | None = None) -> Figure:
    """The weight of one feature in every map cell, with a panel for each feature.

    Parameters
    ----------
    model : a `SpikingSOM`, whose weights are shown in the table's units, or a `WhatWhereSOM`.
    features : up to 36 headings or positions of columns. By default all, or of more than 12 those
        that vary most over the map.
    """
    sheet = map_of(model)
    weights = getattr(model, "weights_", sheet.weights)
    names = list(getattr(model, "feature_names_in_", ()))
    width, title = weights.shape[1], "Component planes"
    if features is None:
        features = np.sort(np.argsort(-weights.std(axis=0), kind="stable")[:USUAL_PLANES])
        title += f": the {USUAL_PLANES} of {width:,} that vary most" * (width > USUAL_PLANES)
    features = [features] if np.isscalar(features) else list(features)
    expect(0 < len(features) <= MOST_PLANES, f"from 1 to {MOST_PLANES} features", len(features))
    for name in (each for each in features if isinstance(each, str)):
        expect(name in names, "a heading of the table that the map learned from", repr(name))
    chosen = [
        names.index(each) if isinstance(each, str) else canvas.check_index("a feature", each, width)
        for each in features
    ]
    titles = canvas.short_names([names[i] if names else f"feature {i}" for i in chosen], 24)
    columns = ceil(len(chosen) ** 0.5)
    rows, tall = ceil(len(chosen) / columns), float(np.clip(np.divide(*sheet.shape), 0.4, 1.5))
    figure = canvas.figure_or_new(figure, 3 * columns + 0.5, (2.1 * tall + 0.5) * rows + 0.7)
    for place, (column, name) in enumerate(zip(chosen, titles, strict=True), 1):
        ax, plane = figure.add_subplot(rows, columns, place), sheet.on_sheet(weights[:, column])
        canvas.show_sheet(
            ax, plane, "", "", None, sheet.hexagonal, cmap=style.colour_map("viridis")
        )
        ax.set(xlabel="", ylabel="")
        ax.set_title(name, parse_math=False)
    figure.suptitle(title)
    figure.supxlabel("map column")
    figure.supylabel("map row")
    return fitting.fit(figure)
