"""The figure of the shipped neurons and rules."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from simulations.harness.charts import panels
from simulations.harness.series import Panel, draw_series

WINDOWS = "default", "pair_stdp", "triplet_stdp", "oja"


def variants(rows: Sequence[Mapping[str, Any]]) -> Figure:
    """Each variant's accuracy and topographic error, and the window of each rule."""
    figure, axes = panels("ABC", 11, 4.2, width_ratios=[1, 1, 1.5])
    for ax, measure in zip((axes["A"], axes["B"]), ("accuracy", "topographic error"), strict=True):
        own = [row for row in rows if row["panel"] == measure]
        mean, spread, names = ([row[key] for row in own] for key in ("mean", "sd", "series"))
        ax.errorbar(mean, range(len(own)), xerr=spread, fmt="o")
        ax.set_yticks(range(len(own)), names if ax is axes["A"] else [""] * len(own))
        ax.set(xlabel=f"{measure} (%)", ylim=(len(own) - 0.5, -0.5))
        ax.grid(alpha=0.3)
    if own := [row for row in rows if row["panel"] == "window" and row["series"] in WINDOWS]:
        lag = "the cell's spike after the input's (ms)"
        draw_series(own, Panel("", lag, "change of a weight in the what layer"), axes["C"])
    return figure
