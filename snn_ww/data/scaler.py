"""Bringing arbitrary vectors into the range from 0 to 1 that spikes can carry."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from snn_ww.support.compiled import kernel
from snn_ww.support.parallel import slices
from snn_ww.support.values import Value, array

FENCES = {0.99: 10, 0.9: 100}
"""A value is an outlier beyond so many times the distance from the median that holds this share
of the rows."""

MEDIAN_ROWS, BATCH_VALUES = 500, 1_000_000


class Scaler(Value):
    """An offset for each feature and one common scale, which leaves a Kohonen map as it is."""

    low: np.ndarray = array("features")
    span: Annotated[float, Field(gt=0)] = 1.0

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Of a vector as the network receives it."""
        return self.shape

    @property
    def shape(self) -> tuple[int]:
        """Of one vector."""
        return (len(self.low),)

    @classmethod
    def covering(cls, x: np.ndarray) -> "Scaler":
        low = x.min(axis=0).astype(float)
        return cls(low, float((x.max(axis=0) - low).max()) or 1.0)

    @classmethod
    def for_learning(cls, x: Any, cells: np.ndarray | None = None) -> "Scaler":
        """A scaler that covers the `cells` learned so far, and all of `x` but its outliers.

        `scale` clips an outlier to the edge. Otherwise it would leave the other rows too close
        together for spike times to tell them apart, and drag cells to where no input follows.
        """
        cells = np.empty((0, x.shape[1]), np.float32) if cells is None else cells
        some = np.vstack([x[:: len(x) // MEDIAN_ROWS + 1], cells[:: len(cells) // MEDIAN_ROWS + 1]])
        # Sorting puts missing values last, and is faster than NumPy's median that skips them.
        given = np.isfinite(some).sum(axis=0)
        centre = np.sort(some.T)[np.arange(len(given)), given // 2].astype(float)
        low, high, reach = _survey(x, centre)
        if not np.isfinite(centre).all():
            centre = np.where(given > 0, centre, np.where(low <= high, low, 0))
            reach = _survey(x, centre)[2]
        reach = np.append(reach, _survey(cells, centre)[2])
        reach = reach[reach > 0] if reach.any() else reach
        shares = np.quantile(reach, list(FENCES), method="lower")
        fence = (shares * list(FENCES.values())).min()
        ends = np.clip(np.where(low <= high, [low, high], centre), centre - fence, centre + fence)
        return cls.covering(np.vstack([ends, cells]))

    def scale(self, x: np.ndarray) -> np.ndarray:
        scaled = x - self.low
        scaled /= self.span
        return scaled.clip(0, 1, out=scaled)

    def apply(self, x: Any) -> np.ndarray:
        """The vectors as a network takes them. A missing value stays NaN."""
        return _scaled(np.ascontiguousarray(x), self.low, self.span)

    def restore(self, scaled: np.ndarray) -> np.ndarray:
        return self.low + self.span * scaled

    def widened_for(self, x: Any) -> Iterator[tuple[np.ndarray, "Scaler"]]:
        """Groups of rows, each with this scaler or with a wider one that covers it too.

        The width depends on the row alone, so an outlier costs the others no precision.
        """
        beyond = _survey(x, self.low + self.span / 2)[2] / self.span
        doublings = np.ceil(np.log2(np.maximum(2 * beyond, 1)) - 1e-9)
        for count in np.unique(doublings):
            span = self.span * 2**count
            wider = Scaler(self.low - (span - self.span) / 2, span) if count else self
            yield np.flatnonzero(doublings == count), wider


def _survey(x: Any, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each feature's lowest and highest value, and how far each row reaches from the centre."""
    low, high, reach = np.full(len(centre), np.inf), np.full(len(centre), -np.inf), np.empty(len(x))
    for batch in slices(len(x), BATCH_VALUES // len(centre) + 1):
        _extremes(np.ascontiguousarray(x[batch]), centre, low, high, reach[batch].view(np.int64))
    return low, high, reach


@kernel()
def _extremes(
    x: np.ndarray, centre: np.ndarray, low: np.ndarray, high: np.ndarray, reach: np.ndarray
) -> None:
    """A comparison with NaN fails, which skips it. Floats from 0 up order as their bits do."""
    for row in range(len(x)):
        furthest: Any = 0
        for i in range(len(centre)):
            value, gap = np.float64(x[row, i]), abs(x[row, i] - centre[i])
            low[i] = value if value < low[i] else low[i]
            high[i] = value if value > high[i] else high[i]
            furthest = max(furthest, np.float64(gap if gap > 0 else 0.0).view(np.int64))
        reach[row] = furthest


@kernel(error_model="numpy")
def _scaled(x: np.ndarray, low: np.ndarray, span: float) -> np.ndarray:
    scaled = np.empty(x.shape, np.float32)
    for row in range(len(x)):
        for i in range(len(low)):
            value = (x[row, i] - low[i]) / span
            scaled[row, i] = 0.0 if value < 0 else 1.0 if value > 1 else value
    return scaled
