"""Experiments that test predictions: every seed's measures, and a verdict on each claim."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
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
    """The prediction that a measure, with one value a seed, lies above `low` and below `high`.

    `control` is the same measure without the supposed cause, such as in a network that has not
    learned. If the prediction is true there too, it holds only by construction.
    """

    text: str
    values: np.ndarray
    low: float = -np.inf
    high: float = np.inf
    control: np.ndarray | None = None

    @property
    def interval(self) -> tuple[float, float]:
        """Student's 95 % confidence interval of the mean."""
        half = stats.t.ppf(0.975, len(self.values) - 1) * stats.sem(self.values)
        return self.values.mean() - half, self.values.mean() + half

    @property
    def outcome(self) -> str:
        """It holds if the whole interval lies as predicted, and fails if none of it does."""
        least, most = self.interval
        if not (self.low < least and most < self.high):
            return "fails" if most <= self.low or least >= self.high else "undecided"
        if self.control is None:
            return "holds"
        if replace(self, values=self.control, control=None).outcome == "holds":
            return "by construction"
        # A control that is merely noisy proves nothing, so the measure must also beat it.
        lead = (self.values - self.control) * (-1 if self.low == -np.inf else 1)
        return "holds" if Claim("", lead, low=0).outcome == "holds" else "undecided"

    def __str__(self) -> str:
        least, most = self.interval
        control = "" if self.control is None else f", control {mean_and_spread(self.control):.4g}"
        return (
            f"{self.outcome}: {self.text}: {mean_and_spread(self.values):.4g}, "
            f"interval {least:.4g} to {most:.4g}, predicted {self.low:g} to {self.high:g}{control}"
        )


def with_untrained(trained: Observations, untrained: Observations) -> Observations:
    """The measures of a model, and under names that start with "untrained " its control's."""
    return trained | {f"untrained {n}": own for n, own in untrained.items() if n != "example"}


def against_untrained(claims: Callable[[Measures], list[Claim]], m: Measures) -> list[Claim]:
    """The claims about the measures of `with_untrained`, each with its control."""
    controls = claims({name: m.get(f"untrained {name}", own) for name, own in m.items()})
    return [replace(a, control=b.values) for a, b in zip(claims(m), controls, strict=True)]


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
