"""Figure 4: how accuracy spreads over random parameters, for three encoders under the map."""

import _checkout  # noqa: F401
import numpy as np

from simulations.experiments.figures.paper import densities
from simulations.harness.sweeps import run_sweep, show
from snn_ww.sweep import select, summarise

ENCODERS = {"what-where": "What-Where", "rbm": "Stacked RBMs", "krotov": "Krotov & Hopfield"}


def report(rows):
    accuracies = {
        name: [row["accuracy"] for row in select(rows, search="spiking", encoder=encoder)]
        for encoder, name in ENCODERS.items()
    }
    for name, values in accuracies.items():
        low, median, high, best = np.percentile(values, [5, 50, 95, 100])
        print(f"{name}: median {median:.1%}, 5 to 95 %: {low:.1%} to {high:.1%}, best {best:.1%}")
    show("All searches", summarise(rows, ["search", "encoder"]))
    on_rate = {row["trial"] for row in select(rows, search="rate")}
    twins = [row for row in select(rows, search="spiking") if row["trial"] in on_rate]
    show("The trials of the search `rate`, on `event`", summarise(twins, ["encoder"]))
    return densities(accuracies)


if __name__ == "__main__":
    run_sweep(__file__, report, labels=50, rbm={"epochs": 1}, krotov={"epochs": 1})
