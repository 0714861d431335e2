"""Figures of what `snn_ww.physiology` measures: tuning curves, time histograms and fields."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from snn_ww.physiology import PSTH, Fields, Tuning
from snn_ww.plots import canvas, style
from snn_ww.plots.fitting import fit
from snn_ww.support.values import expect

__all__ = ["field", "time_histogram", "tuning_curves"]

MOST_CURVES = 6

SCALES = {
    "Hz": ("rate (Hz)", 1, "viridis"),
    "s": ("latency (ms)", 1e3, "viridis_r"),
    "grey level": ("mean change in grey level", 1, "RdBu_r"),
}
"""For each unit of a field: the colour bar's name, the factor to its unit, and its colours."""

AXES = {"image": "{} (pixels)", "eye": "{} from fixation (pixels)", "object": "{} (object radii)"}


def tuning_curves(
    tuning: Tuning,
    cells: Any = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each cell's mean rate, in a band of one standard deviation over trials.

    `cells` are up to six indices in the layer, by default the three that fired most. `label` names
    the property that was varied, which by default is orientation if its cycle is 180.
    """
    rows = np.argsort(-tuning.mean.sum(axis=1), kind="stable")[:3]
    rows = rows if cells is None else _rows(tuning.cells, cells)
    expect(len(rows) <= MOST_CURVES, f"at most {MOST_CURVES} cells in one plot", len(rows))
    order = tuning.values.argsort()
    x = tuning.values[order]
    if tuning.cycle:
        order, x = np.append(order, order[0]), np.append(x, x[0] + tuning.cycle)
    ax = canvas.axes_or_new(ax, 5.6, 3.6)
    for row, colour in zip(rows, canvas.COLOURS, strict=False):
        mean, spread = tuning.mean[row, order], tuning.spread[row, order]
        low, name = np.maximum(mean - spread, 0), str(tuning.cells[row])
        ax.fill_between(x, low, mean + spread, color=colour, alpha=0.25, linewidth=0)
        ax.plot(x, mean, marker="o", markersize=style.marker(0.5), color=colour, label=name)
    if tuning.cycle:
        ax.set_xticks(np.linspace(x[0], x[-1], 5))
    usual = "orientation (degrees)" if tuning.cycle == 180 else "stimulus"
    ax.set(xlabel=label or usual, ylabel="rate (Hz)")
    ax.margins(y=0.25 + 0.12 * (len(rows) > 3))  # room for the legend
    ax.set_ylim(bottom=0)
    ax.set_title("Tuning of cells")
    style.open_frame(ax)
    packed = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 0.8, "borderaxespad": 0}
    fit(ax).legend(loc="upper center", ncols=3, frameon=False, **packed)
    return ax


def time_histogram(psth: PSTH, cells: Any = None, ax: Axes | None = None) -> Axes:
    """The mean rate in each bin, over all stimuli and over `cells`, which by default are all."""
    rates = psth.rates if cells is None else psth.rates[..., _rows(psth.cells, cells), :]
    count, shown = rates.shape[-2], psth.cells if cells is None else cells
    rates = np.ma.masked_invalid(rates).reshape(-1, rates.shape[-1]).mean(axis=0).filled(0)
    ax = canvas.axes_or_new(ax, 5.6, 3.6)
    ax.stairs(rates, 1e3 * psth.edges, fill=True, color=canvas.BLUE)
    ax.set(xlabel=f"time from {psth.event} onset (ms)", xlim=1e3 * psth.edges[[0, -1]])
    ax.set(ylabel="rate (Hz)", ylim=(0, None))
    ax.set_title(f"Mean of {count:,} cells" if count > 1 else f"Cell {np.ravel(shown)[0]}")
    style.open_frame(ax)
    return fit(ax)


def field(fields: Fields, cell: int | None = None, ax: Axes | None = None) -> Axes:
    """One cell's receptive field or place field, which is blank where nothing was measured.

    `cell` is its index in the layer, and by default the one that fired most.
    """
    [row] = [fields.spikes.argmax()] if cell is None else _rows(fields.cells, [cell])
    name, factor, colours = SCALES[fields.unit]
    values, options = factor * fields.values[row], dict(canvas.UPRIGHT)
    largest = np.nan_to_num(np.abs(values)).max() or 1
    if fields.unit == "grey level":  # only a diverging scale shows the sign
        options |= {"cmap": colours, "vmin": -largest, "vmax": largest}
    else:
        options |= {"cmap": style.colour_map(colours), "vmax": largest}
        options["vmin"] = 0 if fields.unit == "Hz" else None
    ax = canvas.axes_or_new(ax)
    extent = (*_ends(fields.columns), *_ends(fields.rows)[::-1])
    image = ax.imshow(values, extent=extent, interpolation="nearest", **options)
    ax.figure.colorbar(image, ax=ax, label=name)
    ax.set(xlabel=AXES[fields.frame].format("column"), ylabel=AXES[fields.frame].format("row"))
    ax.set_title(f"Cell {fields.cells[row]}, {fields.spikes[row]:,} spikes")
    ax.locator_params(integer=fields.frame != "object")
    ax.grid(False)
    return fit(ax)


def _rows(measured: np.ndarray, cells: Any) -> np.ndarray:
    """Where each of the cells stands among the measured ones."""
    rows, cells = {cell: row for row, cell in enumerate(measured)}, np.ravel(cells)
    expect(len(cells), "at least one cell", "none")
    for cell in cells:
        expect(cell in rows, f"a measured cell, such as {measured[0]}", cell)
    return np.array([rows[cell] for cell in cells])


def _ends(centres: np.ndarray) -> tuple[float, float]:
    half = (centres[1] - centres[0]) / 2 if len(centres) > 1 else 0.5
    return centres[0] - half, centres[-1] + half
