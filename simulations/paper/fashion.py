"""Section 4.4: Fashion-MNIST with 600 and 6,000 labels."""

import _checkout  # noqa: F401

from simulations.experiments.figures.paper import accuracy_bars
from simulations.harness.sweeps import run_sweep, show
from snn_ww.sweep import select, summarise


def report(rows):
    show("Accuracy", summarise(rows, ["search", "backend", "labels"]))
    panels = {}
    for search, title in (("full", "Preset paper-fashion"), ("paper", "Preset paper")):
        by_labels = summarise(select(rows, search=search), ["labels"])
        panels[title] = {f"{each.settings['labels']:,} labels": each for each in by_labels}
    return accuracy_bars(panels)


if __name__ == "__main__":
    run_sweep(__file__, report, labels=[20, 100])
