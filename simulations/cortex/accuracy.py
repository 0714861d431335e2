"""Accuracy of a retinotopic preset from 600 labels, and its cost: over seeds, with ten draws each.

The labelled images meet the same conditions as the test images. --keep names a folder in which the
trained models are kept, and from which they are taken the next time.
"""

from copy import copy
from dataclasses import replace
from pathlib import Path

import _checkout  # noqa: F401

from simulations.experiments.cortex import ALL_NOISE, costs, trained
from simulations.harness import FIGURES, Bench, first, run
from simulations.harness.series import Points, tabulate
from snn_ww.evaluation import label_draws
from snn_ww.readout import Readout

CONDITIONS = {"100 ms": {}, "50 ms": {"duration": 0.05}, "all noise": ALL_NOISE}


def main(
    bench: Bench, preset: str = "cortex", keep: Path | None = None, noise: bool = True
) -> None:
    data, draws = first(bench.dataset, bench.size(None, 600)), bench.size(10, 1)

    def measure(bench: Bench, seed: int) -> Points:
        model = trained(bench, preset, seed, data.train_images, keep)
        runs = {name: copy(model).set_params(**changes) for name, changes in CONDITIONS.items()}
        runs["100 ms, without spreading"] = unlinked = copy(model)
        unlinked.readout_ = Readout()
        for condition, each in runs.items():
            if noise or condition != "all noise":
                for accuracy in label_draws(each, data, draws):
                    yield preset, condition, "accuracy", 100 * accuracy
        for name, cost in costs(model, data.test_images[: bench.size(1000, 20)]).items():
            yield preset, "100 ms", name, cost

    tabulate(replace(bench, name=f"accuracy-{preset}"), measure)


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=3, out=FIGURES / "cortex")
