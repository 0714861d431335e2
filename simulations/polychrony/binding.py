"""Parallel, sequential and what-where binding, each with its control."""

import _checkout  # noqa: F401

from simulations.experiments.figures import polychrony as figures
from simulations.experiments.polychrony import binding
from simulations.harness import FIGURES, ON_DIGITS, Bench, run
from simulations.harness.claims import judge

QUICK = binding.Plan(
    digits=20,
    words=1,
    detectors=200,
    lessons=3,
    passes=10,
    scenes=100,
    classes=2,
    trials=12,
    swaps=20,
    what_units=20,
)


def main(bench: Bench) -> None:
    model, data, plan = bench.trained, bench.dataset, bench.size(binding.Plan(), QUICK)

    def measure(seed):
        parallel = binding.parallel(seed, model, data, plan)
        sequential = binding.sequential(seed, model, data, plan)
        return parallel | sequential | binding.what_with_where(seed, data, plan)

    judge(bench, measure, binding.claims, figures.binding)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, seeds=5, out=FIGURES / "polychrony")
