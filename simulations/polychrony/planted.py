"""The finder in spikes: planted groups against jitter and repeats, and records without groups."""

from functools import partial

import _checkout  # noqa: F401

from simulations.experiments.figures import polychrony as figures
from simulations.experiments.polychrony import validation
from simulations.harness import FIGURES, Bench, run
from simulations.harness.claims import judge


def main(bench: Bench) -> None:
    jitters, repeats = bench.size((validation.JITTERS, validation.REPEATS), ([0.001], [20]))
    measure = partial(validation.measure, jitters=jitters, repeats=repeats)
    judge(bench, measure, validation.claims, figures.validation)


if __name__ == "__main__":
    run(__file__, main, seeds=20, out=FIGURES / "polychrony")
