"""Figure 7: the classes on the map of simulations/mnist.npz, and the errors of such maps."""

import _checkout  # noqa: F401

from simulations.harness import MODEL
from simulations.harness.sweeps import run_sweep, show
from snn_ww import load, load_dataset, plots
from snn_ww.sweep import select, summarise
from snn_ww.topology import class_borders


def report(rows):
    once = select(rows, labels=rows[0]["labels"])  # a map's errors do not depend on its labels
    for error, style in (("quantisation_error", ".3f"), ("topographic_error", ".1%")):
        show(error, summarise(once, ["search", "backend"], error), style)
    model = load(MODEL)
    borders = class_borders(model.cell_labels_).most_common()
    print("Borders, in cell sides:", ", ".join(f"{a}|{b} {sides}" for (a, b), sides in borders))
    return plots.labelled_map(model, load_dataset("sample").train_images)


if __name__ == "__main__":
    run_sweep(__file__, report, sweep="figure6c_7", labels=[10, 50])
