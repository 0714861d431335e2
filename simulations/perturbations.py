"""Accuracy of the latency circuit against each perturbation, and against spikes per image."""

from pathlib import Path

import typer

from snn_ww import load, load_dataset, plots
from snn_ww.evaluation import robustness
from snn_ww.plots.robustness import robustness_curves
from snn_ww.support.files import write_json

LEVELS = {
    "jitter": [0, 1e-4, 3e-4, 1e-3, 2e-3, 4e-3],
    "inhibition_delay": [0, 2e-4, 5e-4, 1e-3, 2e-3, 4e-3],
    "leak": [0, 2, 5, 10, 20, 30],
    "spike_loss": [0, 0.02, 0.05, 0.1, 0.2, 0.4],
    "dead_cells": [0, 0.1, 0.2, 0.4, 0.6, 0.8],
    "weight_bits": [8, 5, 4, 3, 2, 1],
}


def main(
    model: Path = Path("models/mnist.npz"),
    data: str = "mnist",
    images: int = 2000,
    seeds: int = 3,
    backend: str = "event",
    out: Path = Path("figures"),
) -> None:
    trained = load(model).set_params(backend=backend, dt=1e-4)
    rows = robustness(trained, load_dataset(data), LEVELS, images, seeds)
    write_json(out / "perturbations.json", rows, overwrite=True)
    plots.save(robustness_curves(rows, backend), out / "perturbations.png", overwrite=True)


typer.run(main)
