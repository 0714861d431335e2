"""Local novelty of flipped eyes and mouths, in upright and inverted schematic faces."""

from functools import partial

import _checkout  # noqa: F401

from simulations.experiments.figures import perception as figures
from simulations.experiments.perception import thatcher
from simulations.experiments.perception.observers import QUICK, Plan
from simulations.harness import FIGURES, Bench, run
from simulations.harness.claims import judge


def main(bench: Bench) -> None:
    measure = partial(thatcher.measure, plan=bench.size(Plan(shown=100), QUICK))
    judge(bench, measure, thatcher.claims, figures.thatcher)


if __name__ == "__main__":
    run(__file__, main, seeds=10, out=FIGURES / "perception")
