"""The checkerboard illusion, with joining strips, with cut strips, and without the board."""

from functools import partial

import _checkout  # noqa: F401

from simulations.experiments.figures import perception as figures
from simulations.experiments.perception import checkerboard
from simulations.experiments.perception.observers import QUICK, Plan
from simulations.harness import FIGURES, Bench, run
from simulations.harness.claims import judge


def main(bench: Bench) -> None:
    measure = partial(checkerboard.measure, plan=bench.size(Plan(), QUICK))
    judge(bench, measure, checkerboard.claims, figures.checkerboard)


if __name__ == "__main__":
    run(__file__, main, seeds=10, out=FIGURES / "perception")
