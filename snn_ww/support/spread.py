"""The one meaning of "mean +- spread", which docs/simulations.md states."""

from typing import Any, NamedTuple

import numpy as np


class MeanAndSpread(NamedTuple):
    """Two numbers, or two arrays of one shape. Numbers format as "mean +- spread"."""

    mean: Any
    spread: Any

    def __format__(self, style: str) -> str:
        return f"{self.mean:{style}} +- {self.spread:{style}}"


def mean_and_spread(values: Any, axis: int | None = None, within: Any = 0.0) -> MeanAndSpread:
    """The mean and the standard deviation of the values, whose variance divides by their number.

    If each value is itself the mean of an equally large group, `within` gives the groups' own
    spreads. The result is then that of all the groups' members together.

    >>> f"{mean_and_spread([0.5, 1]):.1%}"
    '75.0% +- 25.0%'
    >>> mean_and_spread([1, 7], within=[4, 4]) == mean_and_spread([-3, 5, 3, 11])
    True
    """
    values = np.asarray(values, float)
    variance = values.var(axis) + np.mean(np.square(within))
    return MeanAndSpread(values.mean(axis), np.sqrt(variance))
