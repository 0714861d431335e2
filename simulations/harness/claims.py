"""Experiments that test predictions: every seed's measures, and a verdict on each claim."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from simulations.harness.bench import Bench
from snn_ww.support.checks import require
from snn_ww.support.spread import mean_and_spread

Observations = dict[str, Any]
"""One seed's measures by name, and under "example" whatever a figure shows of that seed."""

Measures = dict[str, np.ndarray]
"""Each measure's values, with the seeds along the first axis."""


def over_seeds(measure: Callable[[int], Observations], seeds: int) -> tuple[Measures, Any]:
    """The measures of all seeds, and the example of the first."""
    require("seeds", seeds, 2, whole=True)
    seen = [measure(seed) for seed in range(seeds)]
    names = [name for name in seen[0] if name != "example"]
    return {n: np.array([own[n] for own in seen], float) for n in names}, seen[0].get("example")


@dataclass(frozen=True, eq=False)
class Claim:
    """The prediction that a measure, with one value a seed, lies above `low` and below `high`."""

    text: str
    values: np.ndarray
    low: float = -np.inf
    high: float = np.inf

    @property
    def interval(self) -> tuple[float, float]:
        """Student's 95 % confidence interval of the mean."""
        half = stats.t.ppf(0.975, len(self.values) - 1) * stats.sem(self.values)
        return self.values.mean() - half, self.values.mean() + half

    @property
    def outcome(self) -> str:
        """It holds if the whole interval lies as predicted, and fails if none of it does."""
        least, most = self.interval
        if self.low < least and most < self.high:
            return "holds"
        return "fails" if most <= self.low or least >= self.high else "undecided"

    def __str__(self) -> str:
        least, most = self.interval
        return (
            f"{self.outcome}: {self.text}: {mean_and_spread(self.values):.4g}, "
            f"interval {least:.4g} to {most:.4g}, predicted {self.low:g} to {self.high:g}"
        )


def judge(
    bench: Bench,
    measure: Callable[[int], Observations],
    claims: Callable[[Measures], Iterable[Claim]],
    draw: Callable[[Measures, Any], Figure],
) -> None:
    """Measure with each seed, print the verdicts, and write them with the measures and a figure."""
    measures, example = over_seeds(measure, bench.seeds)
    lines = [str(claim) for claim in claims(measures)]
    print(*lines, sep="\n")
    table = {name: np.ma.masked_invalid(own.round(4)).tolist() for name, own in measures.items()}
    bench.write_json({"claims": lines, "measures": table})
    bench.write_figure(draw(measures, example))
