"""Accuracy with label spreading, from few labels to all: over seeds, and ten label draws each."""

from dataclasses import replace

import _checkout  # noqa: F401

from simulations.experiments.labels import label_budgets
from simulations.harness import FIGURES, Bench, first, run
from simulations.harness.series import Points, tabulate


def main(bench: Bench, preset: str = "divergent") -> None:
    data = first(bench.dataset, bench.size(None, 600))

    def measure(bench: Bench, seed: int) -> Points:
        model = bench.new_model(preset, seed).fit(data.train_images)
        for budget, accuracy in label_budgets(model, data, bench.size(10, 2)):
            yield preset, "spreading", budget, accuracy

    tabulate(replace(bench, name=f"labels-{preset}"), measure)


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=3, out=FIGURES / "divergent")
