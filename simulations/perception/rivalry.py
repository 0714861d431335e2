"""Alternation on blends of two digits, with and without noise and adaptation."""

import _checkout  # noqa: F401

from simulations.experiments.figures import perception as figures
from simulations.experiments.perception import rivalry
from simulations.harness import FIGURES, ON_DIGITS, Bench, run
from simulations.harness.claims import judge


def main(bench: Bench) -> None:
    blends, seconds = bench.size((20, 60), (2, 12))

    def measure(seed):
        return rivalry.measure(seed, bench.trained, bench.dataset, blends, seconds)

    judge(bench, measure, rivalry.claims, figures.rivalry)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, seeds=5, out=FIGURES / "perception")
