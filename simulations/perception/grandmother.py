"""Sparsity and selectivity in each layer, and for familiar and rare classes of digit."""

from functools import partial

import _checkout  # noqa: F401

from simulations.experiments.figures import perception as figures
from simulations.experiments.perception import grandmother
from simulations.harness import FIGURES, Bench, run
from simulations.harness.claims import judge

QUICK = grandmother.Plan(200, 100, {"what_units": 16, "what_windows": 2000, "map_shape": (5, 5)})


def main(bench: Bench) -> None:
    plan = bench.size(grandmother.Plan(), QUICK)
    measure = partial(grandmother.measure, data=bench.dataset, plan=plan)
    judge(bench, measure, grandmother.claims, figures.grandmother)


if __name__ == "__main__":
    run(__file__, main, data="mnist", seeds=5, out=FIGURES / "perception")
