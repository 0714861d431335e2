"""What the experiments on polychrony and perception share: seeds, verdicts and result files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from snn_ww.plots.canvas import save
from snn_ww.support.checks import require
from snn_ww.support.files import write_json

Run = dict[str, Any]
"""One seed's measures by name, and under "example" whatever a figure shows of that run."""

Measures = dict[str, np.ndarray]
"""Each measure's values, with the seeds along the first axis."""


def over_seeds(measure: Callable[[int], Run], seeds: int) -> tuple[Measures, Any]:
    """The measures of all seeds, and the example of the first."""
    require("seeds", seeds, 2, whole=True)
    runs = [measure(seed) for seed in range(seeds)]
    names = [name for name in runs[0] if name != "example"]
    return {n: np.array([run[n] for run in runs], float) for n in names}, runs[0].get("example")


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
        mean, spread, (least, most) = self.values.mean(), self.values.std(ddof=1), self.interval
        return (
            f"{self.outcome}: {self.text}: {mean:.4g} +- {spread:.2g}, "
            f"interval {least:.4g} to {most:.4g}, predicted {self.low:g} to {self.high:g}"
        )


def publish(stem: Path, measures: Measures, claims: Iterable[Claim], figure: Figure) -> None:
    """Print the claims, and write them with the measures as JSON, and the figure as PNG."""
    lines = [str(claim) for claim in claims]
    print(*lines, sep="\n")
    table = {
        name: np.ma.masked_invalid(values.round(4)).tolist() for name, values in measures.items()
    }
    write_json(stem.with_suffix(".json"), {"claims": lines, "measures": table}, overwrite=True)
    save(figure, stem.with_suffix(".png"), overwrite=True)
