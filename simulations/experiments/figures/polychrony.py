"""The figure of each experiment on polychrony, from its measures and its example."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from simulations.experiments.polychrony.binding import TARGET
from simulations.experiments.polychrony.divergent import CONDITIONS
from simulations.experiments.polychrony.trials import TRIAL, trial_of
from simulations.harness.charts import bars, curves, panels
from simulations.harness.claims import Measures
from snn_ww.plots.canvas import GREY, SLATE, show_image
from snn_ww.polychrony.charts import group_raster, groups_on_raster


def validation(m: Measures, example: Any) -> Figure:
    spikes, groups = example
    figure, ax = panels("ab", 9.5, 3.2, width_ratios=[2, 1])
    onsets = np.sort(np.concatenate([group.onsets for group in groups]))
    start = onsets[(onsets[3:] - onsets[:-3]).argmin()] - 0.05
    groups_on_raster(spikes, groups, start, start + 0.5, ax["a"])
    ax["a"].set_title("Found groups (rings) among Poisson spikes")
    jitters = [f"jitter {1000 * jitter:g} ms" for jitter in m["jitters"][0]]
    lines = dict(zip(jitters, 100 * m["recovered"].swapaxes(0, 1), strict=True))
    curves(ax["b"], m["repeats"][0], lines, xlabel="repeats", ylabel="%", title="Groups recovered")
    return figure


def spontaneous(m: Measures, example: Any) -> Figure:
    wired, spikes, seen = example
    figure, ax = panels("aaabbb;ccddee", 9.5, 6)
    if wired:
        group_raster(sorted(wired, key=len)[len(wired) // 2], ax["a"])
    ax["a"].set_title("From connectivity: a group of median size")
    start = seen[0].onsets[0] - 0.04 if seen else spikes.times[0]
    groups_on_raster(spikes, seen[:1], start, start + 0.2, ax["b"])
    ax["b"].set_title("From spikes: the most evident group (rings)")
    wiring = {"trained": m["groups"], "shuffled delays": m["shuffled_delays"]}
    bars(ax["c"], wiring, ylabel="groups", title="From connectivity")
    activity = {"recorded": m["in_spikes"], "shuffled times": m["shuffled_times"]}
    bars(ax["d"], activity, ylabel="groups", title="From spikes")
    growth = {"": m["per_cell"]}
    curves(
        ax["e"],
        m["sizes"][0],
        growth,
        xlabel="cells",
        ylabel="groups a cell",
        title="Against size",
    )
    return figure


def divergent(m: Measures, example: Any) -> Figure:
    spikes, groups, borders = example
    figure, ax = panels("abc", 11, 3.6, width_ratios=[1.5, 1, 1])
    start = TRIAL * trial_of(groups[0].onsets + groups[0].span / 2)[0] if groups else 0
    groups_on_raster(spikes, groups[:1], start, start + 0.12, ax["a"])
    ax["a"].hlines(borders[:-1], 0, 120, GREY, linewidths=0.8)
    ax["a"].set_yticks((np.append(0, borders[:-1]) + borders) / 2, ["input", "1", "2", "3"])
    ax["a"].set(title="One digit, and its selective group (rings)", ylabel="layer")
    for key, name, title in (
        ("b", "selective", "Selective groups"),
        ("c", "capacity", "Digits recalled"),
    ):
        lines = dict(zip(CONDITIONS, m[name].swapaxes(0, 1), strict=True))
        curves(ax[key], m["widths"][0], lines, xlabel="cells in the narrowest layer", title=title)
    ax["c"].get_legend().remove()
    return figure


def binding(m: Measures, example: Any) -> Figure:
    counts, words = example
    figure, ax = panels("aaa;bcd", 10.5, 6)
    repeats = len(counts) // len(words)
    by_order = counts.reshape(len(words), repeats, -1).sum(axis=1)
    keenest = np.argsort(by_order.sum(axis=0) / 2 - by_order, axis=1)[:, :8].ravel()
    ax["a"].plot(*np.nonzero(counts[:, keenest]), "|", c=SLATE, ms=2)
    for index, word in enumerate(words):
        box = ax["a"].inset_axes(((index + 0.2) / len(words), 1, 0.6 / len(words), 0.15))
        show_image(box, np.hstack(word) / word.max()).set_axis_off()
    ax["a"].set(xlim=(0, len(words) * repeats), xlabel="trial, each in new handwriting")
    ax["a"].set(ylabel="the keenest detectors", xticks=repeats * np.arange(len(words) + 1))
    for key, title, unit, names in (
        (
            "b",
            "Parallel",
            "two scans agree (%)",
            {
                "whole scans": "same_winner",
                "untrained": "untrained same_winner",
                "part scans": "same_class",
                "untrained ": "untrained same_class",
            },
        ),
        (
            "c",
            "Sequential",
            "orders told apart (%)",
            {"STDP": "sequential", "no STDP": "without_stdp", "equal delays": "equal_delays"},
        ),
        (
            "d",
            "What with where",
            "swaps told apart (%)",
            {
                "where cells": "swap_by_where",
                "untrained": "untrained swap_by_where",
                "what cells": "swap_by_what",
            },
        ),
    ):
        columns = {label: 100 * m[name] for label, name in names.items()}
        bars(ax[key], columns, 2 if key == "b" else 3, title=title, ylabel=unit, ylim=(0, 104))
        ax[key].axhline(100 * TARGET, c=SLATE, ls="--", lw=0.8)
    return figure
