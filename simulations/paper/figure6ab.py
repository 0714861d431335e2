"""Figure 6a and 6b: the map on four kinds of features, and the CNN alone. A run needs PyTorch."""

import _checkout  # noqa: F401

from simulations.experiments.figures.paper import accuracy_bars
from simulations.harness.sweeps import run_sweep, show
from snn_ww.sweep import select, summarise


def report(rows):
    show("The map on each encoder", summarise(rows, ["search", "encoder", "backend"]))
    full = select(rows, search="full")
    on = {each.settings["encoder"]: each for each in summarise(full, ["encoder"])}
    alone = summarise(full, ["encoder"], "supervised_accuracy")
    show("The CNN alone", alone)
    unsupervised = {"pixels\n+ map": on["pixels"], "autoencoder\n+ map": on["autoencoder"]}
    ours = {"What-Where\n+ map": on["what-where"]}
    supervised = {"CNN\n+ map": on["cnn"]} | ours | {"CNN\nalone": alone[0]}
    return accuracy_bars(
        {"a. Learned without labels": unsupervised | ours, "b. Beside supervision": supervised}
    )


if __name__ == "__main__":
    run_sweep(__file__, report, labels=50)
