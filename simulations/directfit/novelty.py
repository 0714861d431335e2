"""The map, the forest and the autoencoder as novelty detectors, on one split. Needs PyTorch."""

from functools import partial

import _checkout  # noqa: F401

from simulations.experiments.directfit import digits, novelty
from simulations.harness import FIGURES, ON_DIGITS, run
from simulations.harness.series import Panel, tabulate
from snn_ww import WhatWhereSOM, load_dataset

PANELS = {"novelty": Panel("Novelty after learning five classes", y="area under the ROC curve")}
SMALL = {"what_units": 12, "what_windows": 3000, "map_shape": (4, 4), "backend": "rate"}


def measure(bench, seed, source):
    train, test = digits.draw(bench, seed, bench.size(20_000, 200), bench.size(4000, 100))
    # The quick run has only the sample, so its foreign images are digits on their sides.
    foreign = test.images.mT if bench.quick else load_dataset(source).test_images[:2000]
    model = WhatWhereSOM.from_preset("paper", random_state=seed, **bench.size({}, SMALL))
    yield from novelty.detectors(train, test, foreign, model, bench.size(2000, 30), seed)


def main(bench, foreign: str = "fashion-mnist"):
    tabulate(bench, partial(measure, source=foreign), PANELS)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, seeds=3, out=FIGURES / "directfit")
