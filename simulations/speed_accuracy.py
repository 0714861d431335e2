"""Accuracy against the time for which an image has been seen, for three trained models.

Each seed draws its own random scan paths, and its own spikes of the retina. The maps keep the
labels that whole images gave them.
"""

from copy import copy
from functools import cache

import _checkout  # noqa: F401

from simulations.harness import FIGURES, MODELS, Bench, run
from simulations.harness.series import Panel, Points, tabulate
from snn_ww import WhatWhereSOM, load
from snn_ww.evaluation import labels_of, speed_accuracy

FIXATIONS = (2, 5, 10, 20, 50, 100, 200, 400, 784)
MILLISECONDS = (5, 10, 15, 20, 30, 50, 100)
PANELS = {
    "paper": Panel("The paper's model", "fixations of 20 ms", "accuracy (%)", "x"),
    "divergent": Panel("The divergent model", "fixations of 20 ms", "accuracy (%)", "x"),
    "cortex": Panel("The cortex model", "milliseconds", "accuracy (%)", "x"),
}


@cache
def scanning(bench: Bench) -> dict[str, WhatWhereSOM]:
    """No divergent model comes with the repository, so one learns from the first images."""
    images, labels = bench.dataset.train_images, labels_of(bench.dataset)[0]
    divergent = bench.new_model("divergent", 0).fit(images[: bench.size(5000, 300)])
    return {
        "paper": load(MODELS / "mnist.npz"),
        "divergent": divergent.label(images[:600], labels[:600]),
    }


def measure(bench: Bench, seed: int) -> Points:
    first = slice(bench.size(1000, 20))
    shown = bench.dataset.test_images[first], labels_of(bench.dataset)[1][first]
    for name, trained in scanning(bench).items():
        for order in ("random",) if seed else ("random", "reading", "contrast"):
            model = trained.with_scan_path(order, seed=seed)
            curve = speed_accuracy(model, *shown, fixations=FIXATIONS)
            yield from ((name, order, n, 100 * a) for n, a in zip(FIXATIONS, curve, strict=True))
    cortex = load(MODELS / "mnist-cortex.npz")
    for retina in ("regular", "Poisson"):
        model = copy(cortex).set_simulation(coding=retina.lower(), random_state=seed)
        curve = speed_accuracy(model, *shown, [time / 1000 for time in MILLISECONDS])
        yield from (
            ("cortex", retina, t, 100 * a) for t, a in zip(MILLISECONDS, curve, strict=True)
        )


def main(bench: Bench) -> None:
    tabulate(bench, measure, PANELS)


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=3, out=FIGURES)
