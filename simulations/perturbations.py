"""Accuracy of the latency circuit against each perturbation, and against spikes per image."""

import _checkout  # noqa: F401

from simulations.experiments.figures.perturbations import robustness_curves
from simulations.experiments.perturbations import robustness
from simulations.harness import FIGURES, MODEL, Bench, run

LEVELS = {
    "jitter": [0, 1e-3, 2e-3, 3e-3, 4e-3, 6e-3, 8e-3],
    "inhibition_delay": [0, 1e-3, 1.5e-3, 2e-3, 3e-3, 4e-3],
    "leak": [0, 10, 20, 30, 35, 40, 50],
    "spike_loss": [0, 0.05, 0.1, 0.2, 0.4, 0.6],
    "dead_cells": [0, 0.1, 0.2, 0.4, 0.6, 0.8],
    "weight_bits": [8, 4, 3, 2, 1],
    "together": [0, 0.3, 0.5, 0.8, 1, 1.5, 2],
}


def main(bench: Bench, images: int = 2000, backend: str = "event") -> None:
    model = bench.trained.set_params(backend=backend, dt=1e-4)
    levels = bench.size(
        LEVELS, {"jitter": [0, 4e-3], "dead_cells": [0.4], "together": [2], "leak": [50]}
    )
    rows = robustness(model, bench.dataset, levels, bench.size(images, 50), bench.seeds)
    bench.write_json(rows)
    bench.write_figure(robustness_curves(rows, backend))


if __name__ == "__main__":
    run(__file__, main, data="mnist", model=MODEL, seeds=3, out=FIGURES)
