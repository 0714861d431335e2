"""Accuracy with label spreading, from few labels to all: over seeds, and ten label draws each."""

from collections import defaultdict
from dataclasses import replace
from resource import RUSAGE_SELF, getrusage
from time import perf_counter

import _checkout  # noqa: F401
import numpy as np

from simulations.experiments.labels import label_budgets
from simulations.harness import FIGURES, Bench, first, mean_and_spread, run


def main(bench: Bench, preset: str = "divergent") -> None:
    data, scores = first(bench.dataset, bench.size(None, 600)), defaultdict(list)
    rows: list[dict] = []
    for seed in range(bench.seeds):
        start = perf_counter()
        model = bench.new_model(preset, seed).fit(data.train_images)
        seconds, megabytes = perf_counter() - start, getrusage(RUSAGE_SELF).ru_maxrss / 1024
        print(f"seed {seed}: learned in {seconds:.0f} s and {megabytes:.0f} MB", flush=True)
        for budget, accuracies in label_budgets(model, data, bench.size(10, 2)).items():
            scores[budget] += accuracies
            print(f"  {budget}: {np.mean(accuracies):.2%}", flush=True)
            rows += [{"seed": seed, "labels": budget, "accuracy": each} for each in accuracies]
    replace(bench, name=f"labels-{preset}").write_table(rows)
    for budget, accuracies in scores.items():
        print(f"{budget}: {mean_and_spread(accuracies):.2%}")


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=3, out=FIGURES / "divergent")
