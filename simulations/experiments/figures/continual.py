"""Classes learned in sequence: what a map remembers, and how its sheet grows."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from simulations.experiments.continual import Moment
from snn_ww.plots import canvas


def forgetting(runs: Mapping[str, Sequence[Moment]], figure: Figure | None = None) -> Figure:
    """Each class's accuracy after each task, for each named run of `continual.in_sequence`.

    Below it is the first run's sheet after each task, with every cell in the colour of its class.
    """
    figure = canvas.figure_or_new(figure, 10, 6.6)
    halves = figure.add_gridspec(2, 1, height_ratios=[1.25, 1])
    top, bottom = (figure.add_subfigure(halves[row]) for row in range(2))
    first = next(iter(runs.values()))
    classes = len(first[0].recall)
    colours = colormaps["tab10"].colors  # type: ignore[attr-defined]
    if classes > len(colours):
        pairs = colormaps["tab20"].colors  # type: ignore[attr-defined]
        colours = pairs[::2] + pairs[1::2]
    axes = top.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for ax, (name, moments) in zip(axes, runs.items(), strict=True):
        seen, recall = [m.images for m in moments], 100 * np.array([m.recall for m in moments])
        for k, line in enumerate(recall.T):
            met = np.maximum.accumulate(line) > 0
            ax.plot(seen, np.where(met, line, np.nan), "o-", color=colours[k], ms=4, label=str(k))
        ax.set(title=f"{name}: {moments[-1].accuracy:.1%} at the end", xlabel="images streamed")
        ax.set(ylim=(-3, 103), xlim=(0, 1.05 * seen[-1]))
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("test accuracy of the class (%)")
    top.legend(
        *axes[0].get_legend_handles_labels(),
        title="class",
        loc="outside right upper",
        ncols=-(-classes // 10),
        frameon=False,
    )
    palette = np.array([*colours, (1, 1, 1)])
    sheets = bottom.subplots(1, len(first), sharey=True, squeeze=False)[0]
    for ax, moment in zip(sheets, first, strict=True):
        ax.imshow(palette[moment.cell_labels], interpolation="nearest")
        canvas.sheet_axes(ax, f"{moment.cells:,} cells").label_outer()
    return figure
