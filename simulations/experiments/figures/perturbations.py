"""Accuracy under perturbations."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from snn_ww.plots.canvas import BLUE, GREEN, ORANGE, PURPLE, RED, SLATE, figure_or_new
from snn_ww.support.spread import mean_and_spread

AXES = {
    "jitter": ("spike jitter (ms)", 1000, BLUE),
    "inhibition_delay": ("inhibition delay (ms)", 1000, RED),
    "leak": ("leak (1/s)", 1, GREEN),
    "spike_loss": ("lost spikes (%)", 100, ORANGE),
    "dead_cells": ("dead cells (%)", 100, PURPLE),
    "weight_bits": ("bits per weight", 1, SLATE),
    "together": ("jitter, delay and leak together\n(times 1 ms, 1 ms and 10/s)", 1, "black"),
}


def robustness_curves(
    rows: list[dict[str, Any]], backend: str, figure: Figure | None = None
) -> Figure:
    """A panel for each perturbation in the rows of `robustness`, and one against spikes."""
    figure = figure_or_new(figure, 12.5, 6)
    grid = figure.add_gridspec(2, 4)
    cost = figure.add_subplot(grid[1, 3])
    for index, name in enumerate(dict.fromkeys(row["perturbation"] for row in rows)):
        (title, unit, colour), ax = AXES[name], figure.add_subplot(grid[divmod(index, 4)])
        own = [row for row in rows if row["perturbation"] == name]
        levels = list(dict.fromkeys(row["level"] for row in own))
        by_level = {
            key: np.array([[row[key] for row in own if row["level"] == at] for at in levels])
            for key in ("accuracy", "relabelled", "spikes")
        }
        for key, line, label in (
            ("accuracy", "o-", "labelled intact"),
            ("relabelled", "s:", "relabelled"),
        ):
            mean, spread = mean_and_spread(100 * by_level[key], axis=1)
            ax.errorbar(
                unit * np.array(levels), mean, spread, fmt=line, ms=4, c=colour, label=label
            )
        ax.set(xlabel=title, ylabel="" if index % 4 else "accuracy (%)", ylim=(0, 102))
        ax.grid(alpha=0.3)
        if not index:
            ax.legend(loc="lower left", frameon=False)
        spikes, percent = by_level["spikes"].mean(axis=1), 100 * by_level["accuracy"].mean(axis=1)
        cost.plot(spikes / 1000, percent, "o-", ms=4, c=colour)
    cost.set(
        xlabel="thousands of spikes per image\n(colours as in the other panels)",
        ylabel="accuracy, labelled intact (%)",
    )
    cost.set_ylim(0, 102)
    cost.grid(alpha=0.3)
    seeds = len({row["seed"] for row in rows})
    figure.suptitle(
        f"The latency circuit on {backend}: mean and standard deviation of {seeds} seeds"
    )
    return figure
