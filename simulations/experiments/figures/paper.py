"""The paper's figures, from the rows of sweeps. See docs/paper.md."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from snn_ww.plots.canvas import BLUE, COLOURS, SLATE, axes_or_new, figure_or_new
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
