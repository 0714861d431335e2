"""A sweep's rows, pooled over seeds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from snn_ww.support.spread import mean_and_spread
from snn_ww.sweep.run import Row

MEASURES = (
    *("accuracy", "spread", "supervised_accuracy", "quantisation_error", "topographic_error"),
    *("seconds", "core_seconds", "error"),
)
"""The columns that are not settings, beside a trial's search, number and status."""


class Summary(NamedTuple):
    """One measure, pooled over the trials that have these settings."""

    settings: dict[str, Any]
    mean: float
    spread: float
    """The standard deviation, which for accuracy is over the trials and their label draws."""
    trials: int


def select(rows: Iterable[Row], **settings: Any) -> list[Row]:
    """The rows of the finished trials that have these settings."""
    return [row for row in rows if (settings | {"status": "ok"}).items() <= row.items()]


def varied(rows: Sequence[Row]) -> list[str]:
    """The settings that differ among the rows, but for the seed."""
    names = dict.fromkeys(name for row in rows for name in row)
    others = ("trial", "status", "random_state", *MEASURES)
    return [n for n in names if n not in others and len({repr(row.get(n)) for row in rows}) > 1]


def summarise(
    rows: Iterable[Row], by: Sequence[str] | None = None, measure: str = "accuracy"
) -> list[Summary]:
    """A measure for each combination of the settings `by`: by default, of all that vary.

    >>> rows = [{"status": "ok", "window": 5, "accuracy": a, "spread": 0} for a in (0.5, 1)]
    >>> summarise(rows, ["window"])
    [Summary(settings={'window': 5}, mean=0.75, spread=0.25, trials=2)]
    """
    rows = [row for row in select(rows) if measure in row]
    names, groups = varied(rows) if by is None else by, defaultdict(list)
    for row in rows:
        groups[repr([row.get(name) for name in names])].append(row)
    summaries = []
    for group in groups.values():
        within = [row["spread"] for row in group] if measure == "accuracy" else 0
        mean, spread = mean_and_spread([row[measure] for row in group], within=within)
        settings = {name: group[0][name] for name in names if name in group[0]}
        summaries.append(Summary(settings, float(mean), float(spread), len(group)))
    return summaries
