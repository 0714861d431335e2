"""Figure 6c: accuracy against the number of labels."""

import _checkout  # noqa: F401

from simulations.experiments.figures.paper import label_curve
from simulations.harness.sweeps import run_sweep, show
from snn_ww.sweep import select, summarise


def report(rows):
    show("Accuracy", summarise(rows, ["search", "backend", "labels"]))
    return label_curve(summarise(select(rows, search="full"), ["labels"]))


if __name__ == "__main__":
    run_sweep(__file__, report, sweep="figure6c_7", labels=[10, 50])
