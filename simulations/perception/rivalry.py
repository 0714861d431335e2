"""Alternation of the cortex model on blends of two digits, against the adaptation of its map."""

from functools import partial

import _checkout  # noqa: F401

from simulations.experiments.cortex import SHIPPED
from simulations.experiments.figures import perception as figures
from simulations.experiments.perception import rivalry
from simulations.harness import FIGURES, ON_DIGITS, Bench, run
from simulations.harness.claims import judge


def main(bench: Bench) -> None:
    plan = bench.size(rivalry.Plan(), rivalry.Plan(pairs=8, seconds=1.5, adaptations=(0, 3)))
    measure = partial(rivalry.measure, model=bench.trained, data=bench.dataset, plan=plan)
    judge(bench, measure, rivalry.claims, figures.rivalry)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS | {"model": SHIPPED}, seeds=5, out=FIGURES / "perception")
