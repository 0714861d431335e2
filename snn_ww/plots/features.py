"""What the encoder has learned: its features, and where it expects each of them."""

from collections.abc import Sequence
from math import ceil, sqrt
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.patches import Circle, Rectangle

from snn_ww.network import contrast, layers, leaky
from snn_ww.network.weights import PlaceFields
from snn_ww.plots import canvas, fitting, style
from snn_ww.plots.parts import WHAT_LAYERS, WHERE_LAYERS, features_of, network_of

FIELDS_SHOWN = 18


def what_features(model: Any, ax: Axes | None = None) -> Axes:
    """Each what cell's weights as a small picture, scaled to its own peak, in reading order."""
    found = features_of(network_of(model, "what and where layers", *WHAT_LAYERS))
    if not found:
        raise ValueError("expected a what layer that looks at windows of the image, got none")
    features = np.concatenate(list(found.values()))
    count, side = features.shape[:2]
    columns = min(ceil(sqrt(2 * count) / 5) * 5, count)
    rows = ceil(count / columns)
    tiles = np.full((rows * columns, 2 * side + 2, 2 * side + 2, *features.shape[3:]), np.nan)
    tiles[:count, 1:-1, 1:-1] = features.repeat(2, axis=1).repeat(2, axis=2)
    ax = canvas.axes_or_new(ax, 8, 7.2 * rows / columns + 1)
    extent = (-0.5, columns - 0.5, rows - 0.5, -0.5)
    picture = canvas.mosaic(tiles.reshape(rows, columns, *tiles.shape[1:]))
    ax.imshow(canvas.picture(picture), interpolation="nearest", extent=extent, **canvas.INK)
    ticks = range(0, rows, ceil(rows / 15))
    ax.set_yticks(ticks, [str(row * columns) for row in ticks])
    ax.set_xticks(range(0, columns, 5), [f"+{c}" for c in range(0, columns, 5)])
    size = f"{'up to ' * bool(np.isnan(features).any())}{side} x {side}"
    ax.set(title=f"The {count} what features, {size} pixels each", ylabel="what cell")
    ax.set_facecolor(style.faded(canvas.BLUE, 0.32, "white"))  # shows between the tiles
    ax.spines[:].set_visible(False)
    ax.grid(False)
    ax.minorticks_off()
    return fitting.fit(ax)


def place_fields(model: Any, cells: Sequence[int] | None = None, ax: Axes | None = None) -> Axes:
    """The place fields of some what cells in the object frame, each beside its feature.

    A circle is the object's radius. An ellipse is one standard deviation of a place field, and
    darker the greater its prior. By default `cells` are spread evenly over the layer. The fields
    of a retinotopic network lie on the image, which is drawn as a square.
    """
    network = network_of(model, "what and where layers", *WHERE_LAYERS)
    pictures, features, banks = features_of(network), [], []
    for layer in network:
        if isinstance(layer, WHERE_LAYERS):
            count = network[layer.inputs[0]].cells
            features += list(pictures.get(layer.inputs[0], np.full((count, 1, 1), np.nan)))
            fields = layer.fields if isinstance(layer, layers.PlaceCells) else _grids(layer, count)
            banks += [(fields, slice(*fields.starts[k : k + 2])) for k in range(count)]
    if cells is None:
        cells = range(len(features))[:: max(len(features) // FIELDS_SHOWN, 1)][:FIELDS_SHOWN]
    chosen = [canvas.check_index("a what cell", cell, len(features)) for cell in cells]
    if not chosen:
        raise ValueError("expected at least one what cell, got none")
    columns = min(max(6, ceil(sqrt(len(chosen)))), len(chosen))
    rows, pitch = ceil(len(chosen) / columns), 2.75
    ax = canvas.axes_or_new(ax, 8, min(7.8 * rows / columns, 7.8) + 0.8)
    columns = fitting.columns_for(len(chosen), fitting.room(ax) - (0, 4), 1, columns)
    rows, names = ceil(len(chosen) / columns), []
    outlines: Any = {"fill": False, "color": canvas.GREY, "lw": style.line(0.67)}
    for index, cell in enumerate(chosen):
        y, x = pitch * np.array(divmod(index, columns))
        fields, own = banks[cell]
        variances, axes = np.linalg.eigh(fields.covariance[own])
        ellipses = EllipseCollection(
            2 * np.sqrt(variances[:, 1]),
            2 * np.sqrt(variances[:, 0]),
            np.degrees(np.arctan2(axes[:, 0, 1], axes[:, 1, 1])),
            units="xy",
            offsets=fields.mean[own, ::-1] + (x, y),
            offset_transform=ax.transData,
            facecolors=[(canvas.GREEN, 0.1 + 0.8 * prior) for prior in fields.prior[own]],
            edgecolors=canvas.GREEN,
            linewidths=style.line(0.55),
        )
        ax.add_collection(ellipses)
        frame = Rectangle((x - 1, y - 1), 2, 2) if network.clocked else Circle((x, y), 1)
        frame.set(zorder=0 if network.clocked else 1, **outlines)
        ax.add_patch(frame)
        corner = (x - 1.35, x - 0.8, y - 0.8, y - 1.35)
        ax.imshow(canvas.picture(features[cell]), extent=corner, **canvas.INK)
        ax.add_patch(Rectangle((x - 1.35, y - 1.35), 0.55, 0.55, **outlines))
        names.append(ax.text(x - 0.7, y - 1.05, "", va="baseline"))
    ax.set(xlim=(-1.45, pitch * columns - 1.45), ylim=(pitch * rows - 1.45, -1.45))
    ax.set(xticks=[], yticks=[], frame_on=False, title="Where each feature is expected")
    outline = "square: the image" if network.clocked else "circle: the object's radius"
    ax.set_xlabel(f"{outline}; ellipse: one standard deviation of a place field")

    def adapt() -> None:
        for prefix in ("cell ", ""):
            for name, cell in zip(names, chosen, strict=True):
                name.set_text(f"{prefix}{cell}")
            if fitting.squeeze(names, style.font(0.8), *fitting.unit(ax) * (2, 0.8)):
                return

    return fitting.fit(ax, adapt)


def _grids(layer: layers.GridPool | leaky.Places, banks: int) -> PlaceFields:
    """A grid for each what cell, as Gaussians. The object's radius, or the image, ends at 1."""
    spacing, tuning = np.full(2, 2 / layer.grid), contrast.TUNING_WIDTH
    if isinstance(layer, leaky.Places):
        spacing = np.array([2 * layer.spacing(axis) / layer.input_shape[axis] for axis in (0, 1)])
        tuning = layer.tuning
    bank, places = np.arange(banks).repeat(layer.grid**2), np.argwhere(np.ones((layer.grid,) * 2))
    mean = np.tile(spacing * (places - (layer.grid - 1) / 2), (banks, 1))
    covariance = np.diag((tuning * spacing) ** 2)
    return PlaceFields(bank, np.ones(len(bank)), mean, np.tile(covariance, (len(bank), 1, 1)))
