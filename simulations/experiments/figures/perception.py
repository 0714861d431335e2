"""The figure of each experiment on perception, from its measures and its example."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simulations.experiments.perception.grandmother import LAYERS
from simulations.experiments.perception.rivalry import BIN
from simulations.harness.charts import bars, curves, panels
from simulations.harness.claims import Measures
from snn_ww.perception import stimuli
from snn_ww.plots.canvas import BLUE, GREY, ORANGE, SLATE


def _picture(ax: Axes, image: np.ndarray, title: str = "", cmap: str = "gray") -> Any:
    ax.set(xticks=[], yticks=[])
    ax.set_title(title, fontsize="medium")
    return ax.imshow(image, cmap=cmap, vmin=0, vmax=1, interpolation="nearest")


def _seen_as(figure: Figure, ax: Any, pictures: Any, titles: Any, scale: str) -> None:
    """Four stimuli in the panels a to d, and below each, in e to h, what the model makes of it."""
    for top, below, (image, seen), title in zip("abcd", "efgh", pictures, titles, strict=True):
        _picture(ax[top], image, title)
        drawn = _picture(ax[below], seen, cmap="viridis")
    figure.colorbar(drawn, ax=ax["h"], label=scale, shrink=0.8)


def grandmother(m: Measures, example: Any) -> Figure:
    responses, labels = example
    figure, ax = panels("aaaabbbbcccc;dddeeefffggg", 10, 5.8)
    rows = np.concatenate([np.flatnonzero(labels == c)[:30] for c in np.unique(labels)])
    for key, layer, fired in zip("abc", LAYERS, responses, strict=True):
        liking = [fired[labels == c].mean(axis=0) for c in np.unique(labels)]
        image, cell = np.nonzero(fired[rows][:, np.argsort(np.argmax(liking, 0), kind="stable")])
        ax[key].plot(image, cell, ".", c=SLATE, ms=1.5 if layer == "map" else 0.6, mew=0)
        ax[key].set(title=layer, xlabel="images, by class", ylabel="cells, by preferred class")
    lines = {"trained": 100 * m["active"], "untrained": 100 * m["untrained active"]}
    curves(ax["d"], LAYERS, lines, title="Cells that fire (%)", yscale="log")
    lines = {"trained": m["selectivity"], "untrained": m["untrained selectivity"]}
    lines["shuffled classes"] = m["shuffled"]
    curves(ax["e"], LAYERS, lines, title="Selectivity")
    for key, name in (("f", "map_spikes"), ("g", "map_selectivity")):
        lines = {"skewed training": m[name][:, 0], "even training": m[name][:, 1]}
        curves(ax[key], ["familiar", "rare"], lines, title=name.replace("_", " ").capitalize())
    return figure


def kanizsa(m: Measures, example: None) -> Figure:
    figure, ax = panels("aaabbbcccddd;eeeeffffgggg", 10, 5.2, height_ratios=[1, 1.7])
    shown = ("real", 14), ("illusory", 5), ("illusory", 24), ("turned", 5)
    for key, (kind, gap) in zip("abcd", shown, strict=True):
        image = stimuli.kanizsa(np.random.default_rng(0), gap, kind)[0]
        _picture(ax[key], image, f"{kind}, gap {gap}")
    names = [f"window {window:g}" for window in m["windows"][0]]
    for key, table, title in (
        ("e", m["contour"] - m["turned"], "Contour, illusory less turned"),
        ("g", m["figure"], "Illusory less novel than turned"),
    ):
        lines = dict(zip(names, table.swapaxes(0, 1), strict=True))
        curves(ax[key], m["gaps"][0], lines, xlabel="gap (pixels)", ylabel="share", title=title)
    labels = {"xlabel": "window (pixels)", "ylabel": "gap (pixels)", "xticks": m["windows"][0]}
    lines = {"trained": m["reach"], "untrained": m["untrained reach"]}
    curves(ax["f"], m["windows"][0], lines, title="Reach of the contour", **labels)
    return figure


def checkerboard(m: Measures, example: Any) -> Figure:
    figure, ax = panels("abcdi;efghj", 11, 4.2, width_ratios=[1, 1, 1, 1, 1.9])
    _seen_as(figure, ax, example, stimuli.BOARDS, "lightness, by what cells")
    for key in "abcdefgh":
        for name, (rows, columns) in zip("AB", stimuli.PATCHES, strict=True):
            place = columns.start + 3.5, rows.start + 3.5
            ax[key].text(*place, name, c=ORANGE, ha="center", va="center", weight="bold")
    for key, reader in (("i", "what"), ("j", "map")):
        lines = {"trained": m[reader], "untrained": m[f"untrained {reader}"]}
        curves(ax[key], stimuli.BOARDS, lines, title=f"Read from {reader} cells", ylabel="B less A")
    return figure


def thatcher(m: Measures, example: Any) -> Figure:
    figure, ax = panels("abcdi;efghi", 11, 3.8, width_ratios=[1, 1, 1, 1, 1.9])
    titles = "upright", "thatcherised", "inverted", "both"
    _seen_as(figure, ax, example, titles, "mean local novelty")
    names = "upright", "inverted", "upright,\ncontrol", "inverted,\ncontrol"
    columns = dict(zip(names, m["local"].reshape(-1, 4).T, strict=True))
    bars(ax["i"], columns, title="Thatcherised against normal", ylabel="d' at eyes and mouth")
    return figure


def rivalry(m: Measures, example: Any) -> Figure:
    image, spikes, cell_labels, durations = example
    figure, ax = panels("abbbbb;ccddee", 10, 5.6)
    _picture(ax["a"], image / image.max(), "A blend")
    classes, own = np.unique(cell_labels, return_inverse=True)
    height = own + 0.7 * (np.arange(len(own)) / len(own) - 0.5)
    ax["b"].plot(spikes.times, height[spikes.neurons], ".", c=SLATE, ms=3, mew=0)
    ax["b"].set_yticks(range(len(classes)), classes)
    ax["b"].hlines(np.arange(len(classes) + 1) - 0.5, 0, spikes.times.max(), GREY, linewidths=0.5)
    ax["b"].set(xlabel="time (s)", ylabel="map cells, by class", title="The strongest adaptation")
    steps = [f"{step:g}" for step in m["adaptations"][0]]
    for key, table, title, unit in (
        ("c", m["switches"], "Between the two classes", "switches a minute"),
        ("d", 100 * m["elsewhere"], "Any other class is seen", "% of the time"),
    ):
        lines = dict(zip(("blend", "plain digit"), table.swapaxes(0, 1), strict=True))
        curves(ax[key], steps, lines, xlabel="adaptation a spike", ylabel=unit, title=title)
        ax[key].legend(loc="upper left", fontsize="small")
    ax["e"].hist(durations, BIN * (0.5 + np.arange(30)), color=BLUE, alpha=0.6)
    ax["e"].set(xlabel="seconds", ylabel="count", title="Dominance durations")
    return figure
