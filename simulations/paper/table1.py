"""Table 1: a random search over K, f, T and N, beside the paper's best row."""

import _checkout  # noqa: F401

from simulations.experiments.figures.paper import search_panels
from simulations.harness.sweeps import run_sweep, show
from snn_ww.sweep import select, summarise

SEARCHED = {
    "what_units": "what cells, K",
    "window": "window, f",
    "threshold": "threshold, T",
    "map_shape": "side of the map, N",
}


def report(rows):
    searched = select(rows, search="random")
    show("The search", sorted(summarise(searched, list(SEARCHED)), key=lambda row: -row.mean))
    preset = select(rows, search="full") + select(rows, search="small")
    show("K = 190, f = 5, T = 0.6, N = 30", summarise(preset, ["search", "backend"]))
    return search_panels(searched, SEARCHED)


if __name__ == "__main__":
    run_sweep(__file__, report, labels=50)
