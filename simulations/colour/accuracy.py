"""Accuracy of `colour` on CIFAR-10: of its map from few labels to all, and of linear read-outs.

--keep names a folder in which the trained models are kept.
"""

from pathlib import Path
from time import perf_counter

import _checkout  # noqa: F401

from simulations.experiments.colour import TINY, LinearReadouts, map_scores
from simulations.harness import FIGURES, Bench, first, run
from simulations.harness.series import Points, tabulate
from snn_ww.evaluation import labels_of


def main(bench: Bench, keep: Path | None = None) -> None:
    data, tests = first(bench.dataset, bench.size(None, 300)), slice(bench.size(None, 100))
    train_labels, test_labels = labels_of(data)
    budgets = bench.size({600: 10, 4000: 3, None: 1}, {100: 2, None: 1})

    def measure(bench: Bench, seed: int) -> Points:
        start = perf_counter()
        model = bench.new_model("colour", seed, **bench.size({}, TINY)).fit(data.train_images)
        yield "cost", "learning", "computing seconds", perf_counter() - start
        if keep:
            model.save(keep / f"colour-{seed}.npz")
        linear = LinearReadouts(model, data.train_images, train_labels)
        scores, tested = linear.scores(data.test_images[tests], test_labels[tests])
        for name, score in scores.items():
            yield "linear", name, "all labels", 100 * score
        train, test = (linear.matches, train_labels), (tested, test_labels[tests])
        for point in map_scores(model, train, test, budgets):
            yield "map", *point

    tabulate(bench, measure)


if __name__ == "__main__":
    run(__file__, main, data="cifar-10", validate=False, seeds=3, out=FIGURES / "colour")
