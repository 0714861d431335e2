"""Orientation tuning, receptive fields, place fields and variability in a retinotopic model.

Each seed draws its own noise images and its own spikes.
"""

import _checkout  # noqa: F401

from simulations.experiments.cortex import SHIPPED
from simulations.experiments.physiology import examples, measure
from simulations.harness import FIGURES, Bench, run
from simulations.harness.series import pooled


def main(bench: Bench) -> None:
    points = (point for seed in range(bench.seeds) for point in measure(bench, seed))
    bench.write_table(pooled(points)[0])
    bench.write_figure(examples(bench))


if __name__ == "__main__":
    run(__file__, main, model=SHIPPED, seeds=3, out=FIGURES)
