"""When a novelty is high enough to answer "unknown"."""

from math import ceil, floor

import numpy as np

from snn_ww.support.seeds import generator
from snn_ww.support.values import Value, array, expect

HELD_OUT = 2000
"""The most inputs that `fit` keeps from learning, unless a low false-alarm rate needs more."""


class Calibration(Value):
    """The novelty of familiar inputs that the model has not learned from.

    Parameters
    ----------
    novelties : their distances to the nearest map cell, ascending, as (inputs,).
    coding : the coding in which those were measured, and for which alone they hold.
    """

    novelties: np.ndarray = array("familiar inputs")  # ascending
    coding: str = "latency"

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths)
        expect((np.diff(self.novelties) >= 0).all(), "sorted novelties", "others")

    def threshold(self, false_alarm: float) -> float:
        """The novelty that a further familiar input exceeds with a chance of at most that.

        Among n + 1 like inputs each is as likely as any to be one of the k most novel.

        It raises ValueError if there are too few novelties for so low a `false_alarm` rate.
        """
        beyond = floor(false_alarm * (len(self.novelties) + 1) + 1e-9)
        if not beyond:
            raise ValueError(
                f"expected at least {needed(false_alarm):,} inputs to calibrate a false_alarm of "
                f"{false_alarm:g}, got {len(self.novelties):,}"
            )
        return float(self.novelties[-beyond])


def needed(false_alarm: float) -> int:
    return max(ceil(1 / false_alarm - 1e-9) - 1, 1)


def hold_out(seed: int, count: int, false_alarm: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows to learn from, and a tenth to calibrate with."""
    held = max(min(count // 10, HELD_OUT), needed(false_alarm))
    if held > count // 2:
        raise ValueError(
            f"expected at least {2 * held:,} inputs for a false_alarm of {false_alarm:g}, "
            f"got {count:,}"
        )
    order = generator(seed, "calibration").permutation(count)
    return np.sort(order[held:]), np.sort(order[:held])
