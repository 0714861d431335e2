"""Lemma 3, and the product-manifold forest's neighbours, clusters and escape mechanism."""

import _checkout  # noqa: F401

from simulations.experiments.directfit import digits, neighbours
from simulations.harness import FIGURES, ON_DIGITS, run
from simulations.harness.series import Panel, tabulate

PANELS = {
    "lemma": Panel(
        "Intersecting the factors' nearest items", "items in each factor", "recall@10", "x"
    ),
    "effort": Panel("Trees x factors", "candidates from all trees", "recall@10", "x"),
    "clusters": Panel("Ten clusters, without labels", y="accuracy"),
    "escape": Panel("The escape mechanism", "items of a new class met", "share that is novel"),
}


def measure(bench, seed):
    train, test = digits.draw(bench, seed, bench.size(60_000, 600), bench.size(10_000, 100))
    queries = test.where(slice(bench.size(1000, 20)))
    yield from neighbours.lemma(
        train.codes, queries.codes[:100], bench.size([10, 100, 1000, 10_000], [10, 100])
    )
    yield from neighbours.effort(
        train.codes, queries.codes, bench.size([250, 500, 1000, 2000, 4000], [40, 160]), seed
    )
    yield from neighbours.without_structure(train.codes, queries.codes, bench.size(2000, 40), seed)
    yield from neighbours.pixel_recall(train, queries, seed)
    yield from neighbours.clusters(test, seed)
    yield from neighbours.escapes(train, test, bench.size([0, 100, 500, 1000, 2000], [0, 20]), seed)


def main(bench):
    tabulate(bench, measure, PANELS)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, seeds=3, out=FIGURES / "directfit")
