"""The figure of each experiment on perception, from its measures and its example."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from simulations.experiments.perception.grandmother import LAYERS
from simulations.experiments.perception.rivalry import BIN, CONDITIONS
from simulations.harness.charts import bars, curves, panels
from simulations.harness.claims import Measures
from snn_ww.perception import stimuli
from snn_ww.plots.canvas import BLUE, ORANGE, SLATE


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
    curves(ax["d"], LAYERS, {"": 100 * m["active"]}, title="Cells that fire (%)", yscale="log")
    lines = {"true classes": m["selectivity"], "shuffled": m["shuffled"]}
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
    curves(ax["f"], m["windows"][0], {"": m["reach"]}, title="Reach of the contour", **labels)
    return figure


def checkerboard(m: Measures, example: Any) -> Figure:
    figure, ax = panels("abcdi;efghj", 11, 4.2, width_ratios=[1, 1, 1, 1, 1.9])
    _seen_as(figure, ax, example, stimuli.BOARDS, "lightness, by what cells")
    for key in "abcdefgh":
        for name, (rows, columns) in zip("AB", stimuli.PATCHES, strict=True):
            place = columns.start + 3.5, rows.start + 3.5
            ax[key].text(*place, name, c=ORANGE, ha="center", va="center", weight="bold")
    for key, reader in (("i", "what"), ("j", "map")):
        kinds = dict(zip(stimuli.BOARDS, m[reader].T, strict=True))
        bars(ax[key], kinds, 1, title=f"Read from {reader} cells", ylabel="B less A")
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
    image, spikes, cell_labels, durations, gamma = example
    figure, ax = panels("abbb;ccdd", 9.5, 5.2)
    _picture(ax["a"], image / image.max(), "An ambiguous digit")
    early = spikes.take(spikes.times < 20)
    cells = np.unique(early.neurons)
    cells = cells[np.argsort(cell_labels[cells], kind="stable")]
    for name in np.unique(cell_labels[cells]):
        own = early.take(cell_labels[early.neurons] == name)
        rows = (own.neurons[:, None] == cells).argmax(axis=1)
        ax["b"].plot(own.times, rows, "|", ms=6, label=str(name))
    ax["b"].set(xlabel="time (s)", ylabel="map cell", yticks=[], title="Noise and adaptation")
    ax["b"].legend(title="class", loc="upper left", bbox_to_anchor=(1, 1))
    columns = dict(zip([*CONDITIONS, "both,\nplain digit"], m["switches"].T, strict=True))
    bars(ax["c"], columns, 1, ylabel="switches a minute", title="Alternation")
    edges = BIN * (0.5 + np.arange(0, np.quantile(durations, 0.99) / BIN + 2, 2))
    ax["d"].hist(durations, edges, density=True, color=BLUE, alpha=0.6)
    ax["d"].plot(edges[1:], stats.gamma.pdf(edges[1:], *gamma), c=ORANGE, label="gamma law")
    ax["d"].set(xlabel="seconds", ylabel="density", title="Dominance durations")
    ax["d"].legend()
    return figure
