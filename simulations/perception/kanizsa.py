"""The Kanizsa triangle as its inducers move apart, for four sizes of window."""

import _checkout  # noqa: F401

from simulations.experiments.figures import perception as figures
from simulations.experiments.perception import kanizsa
from simulations.experiments.perception.observers import QUICK, Plan
from simulations.harness import FIGURES, Bench, run
from simulations.harness.claims import judge


def main(bench: Bench) -> None:
    plan = bench.size((Plan(),), (QUICK, (5, 11), (1, 5, 24)))
    judge(bench, lambda seed: kanizsa.measure(seed, *plan), kanizsa.claims, figures.kanizsa)


if __name__ == "__main__":
    run(__file__, main, seeds=5, out=FIGURES / "perception")
