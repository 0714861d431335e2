"""Selective groups and memory against width, in divergent and convergent networks fed by digits."""

from functools import partial

import _checkout  # noqa: F401

from simulations.experiments.figures import polychrony as figures
from simulations.experiments.polychrony import divergent
from simulations.harness import FIGURES, ON_DIGITS, Bench, run
from simulations.harness.claims import judge


def main(bench: Bench) -> None:
    plan = bench.size(divergent.Plan(), divergent.Plan(widths=(12, 48), digits=10, passes=8))
    images = bench.dataset.test_images
    measure = partial(divergent.measure, model=bench.trained, images=images, plan=plan)
    judge(bench, measure, divergent.claims, figures.divergent)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, seeds=5, out=FIGURES / "polychrony")
