"""The paper's figures, from the rows of sweeps. See docs/paper.md."""

from collections.abc import Mapping, Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from simulations.experiments.readings import ENCODER, LABELLINGS, MAP, PUBLISHED
from snn_ww.plots.canvas import BLUE, COLOURS, ORANGE, SLATE, axes_or_new, figure_or_new
from snn_ww.sweep import Summary
from snn_ww.sweep.run import Row


def densities(accuracies: Mapping[str, Sequence[float]], ax: Axes | None = None) -> Axes:
    """A density of accuracy for each name, smoothed by a Gaussian of 0.8 points."""
    ax, edges = axes_or_new(ax, 7, 3.8), np.linspace(0, 100, 501)
    for index, (name, values) in enumerate(accuracies.items()):
        counts, _ = np.histogram(100 * np.asarray(values), edges, density=True)
        x, y = (edges[1:] + edges[:-1]) / 2, gaussian_filter1d(counts, 4)
        colour = COLOURS[index % len(COLOURS)]
        ax.plot(x, y, color=colour, label=f"{name} ({len(values):,} trials)")
        ax.fill_between(x, y, color=colour, alpha=0.2, linewidth=0)
    ax.set(xlabel="validation accuracy (%)", ylabel="density (1 / point)", xlim=(0, 100))
    ax.set_ylim(bottom=0)
    ax.legend(loc="upper left", frameon=False)
    return ax


def accuracy_bars(
    panels: Mapping[str, Mapping[str, Summary]], figure: Figure | None = None
) -> Figure:
    """A panel for each title, with a bar for each name: its mean and standard deviation."""
    figure = figure_or_new(figure, 4 * len(panels), 3.6)
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for ax, (title, bars) in zip(axes, panels.items(), strict=True):
        errors = [100 * (1 - summary.mean) for summary in bars.values()]
        spreads = [100 * summary.spread for summary in bars.values()]
        drawn = ax.bar(list(bars), errors, 0.6, yerr=spreads, color=BLUE, ecolor=SLATE, capsize=4)
        ax.bar_label(drawn, [f"{100 - error:.2f} % right" for error in errors], padding=3)
        ax.set_title(title)
        ax.margins(y=0.15)
    axes[0].set_ylabel("test error (%)")
    return figure


def label_curve(summaries: Sequence[Summary], ax: Axes | None = None) -> Axes:
    """Accuracy against the setting `labels`: the mean and the standard deviation."""
    ax, labels = axes_or_new(ax, 5.6, 3.6), [summary.settings["labels"] for summary in summaries]
    mean, spread = 100 * np.array([(summary.mean, summary.spread) for summary in summaries]).T
    ax.errorbar(labels, mean, spread, fmt="o-", color=BLUE, capsize=3)
    ax.set(xscale="log", xlabel="labelled images", ylabel="test accuracy (%)")
    ax.set_xticks(labels, [f"{count:,}" for count in labels])
    ax.minorticks_off()
    ax.grid(alpha=0.3)
    return ax


def search_panels(
    rows: Sequence[Row], titles: Mapping[str, str], figure: Figure | None = None
) -> Figure:
    """Each trial's accuracy against each setting in `titles`. Of a pair, the first counts."""
    figure = figure_or_new(figure, 2.3 * len(titles) + 0.5, 2.9)
    axes = figure.subplots(1, len(titles), sharey=True, squeeze=False)[0]
    accuracies = [100 * row["accuracy"] for row in rows]
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        ax.plot([np.ravel(row[name])[0] for row in rows], accuracies, "o", color=BLUE)
        ax.set_xlabel(title)
        ax.grid(alpha=0.3)
    axes[0].set_ylabel("validation accuracy (%)")
    return figure


def reading_panels(rows: Sequence[Mapping[str, str]]) -> Figure:
    """The search's accuracy against each choice, and below that the finalists beside the paper."""
    figure, choices = figure_or_new(None, 12, 9.5), ENCODER | MAP
    top, bottom = figure.subfigures(2, squeeze=False, height_ratios=[2, 1]).flat
    search = [row for row in rows if row["stage"] == "search"]
    best = np.array([max(float(row[name]) for name in LABELLINGS) for row in search])
    top.suptitle("The search: each dot is a trained model with its best labelling")
    axes = top.subplots(3, 4, sharey=True)
    for ax, (name, values) in zip(axes.flat, choices.items(), strict=True):
        names = [str(value) for value in sorted(values)]
        places = np.array([names.index(row[name]) for row in search])
        ax.plot(places + np.linspace(-0.25, 0.25, len(best)), best, ".", c=BLUE, ms=3)
        ax.set_xticks(range(len(names)), [own.replace(" ", "\n") for own in names])
        ax.set_xlabel(name.replace("_", " "))
        ax.grid(alpha=0.3, axis="y")
    axes[1, 0].set_ylabel("validation accuracy (%)")
    ax, finals = bottom.subplots(), [row for row in rows if row["stage"] != "search"]
    stages = list(dict.fromkeys(row["stage"] for row in finals))
    places = np.array([stages.index(row["stage"]) for row in finals])
    for shift, name, label, colour in (
        (-0.08, "width 1", "a seed's mean over label draws", BLUE),
        (0.08, "best draw", "its best draw", ORANGE),
    ):
        ax.plot(places + shift, [float(row[name]) for row in finals], "o", c=colour, label=label)
    ax.axhline(PUBLISHED, c=SLATE, ls="--", label="the paper")
    ax.set_xticks(range(len(stages)), [fill(stage, 14) for stage in stages])
    ax.set(title="At full size, with new seeds", ylabel="validation accuracy (%)")
    ax.legend(loc="lower right")
    return figure
