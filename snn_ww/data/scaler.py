"""Bringing arbitrary vectors into the range from 0 to 1 that spikes can carry."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from snn_ww.support.parallel import slices
from snn_ww.support.values import Value, array

FENCES = {0.99: 10, 0.9: 100}
"""A value is an outlier beyond so many times the distance from the median that holds this share
of the rows."""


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
    def for_learning(cls, x: np.ndarray, cells: np.ndarray | None = None) -> "Scaler":
        """A scaler that covers the `cells` learned so far, and all of `x` but its outliers.

        `scale` clips an outlier to the edge. Otherwise it would leave the other rows too close
        together for spike times to tell them apart, and drag cells to where no input follows.
        """
        cells = x[:0] if cells is None else cells
        ends = np.clip([x.min(axis=0), x.max(axis=0)], *outlier_fences(x, cells))
        return cls.covering(np.vstack([ends, cells]).astype(np.result_type(x, cells)))

    def scale(self, x: np.ndarray) -> np.ndarray:
        scaled = x - self.low
        scaled /= self.span
        return scaled.clip(0, 1, out=scaled)

    def apply(self, x: np.ndarray) -> np.ndarray:
        """The vectors as a network takes them."""
        return self.scale(x).astype(np.float32)

    def restore(self, scaled: np.ndarray) -> np.ndarray:
        return self.low + self.span * scaled

    def widened_for(self, x: np.ndarray) -> Iterator[tuple[np.ndarray, "Scaler"]]:
        """Groups of rows, each with this scaler or with a wider one that covers it too.

        The width depends on the row alone, so an outlier costs the others no precision.
        """
        beyond = np.abs((x - self.low) / self.span - 0.5).max(axis=1)
        doublings = np.ceil(np.log2(np.maximum(2 * beyond, 1)) - 1e-9)
        for count in np.unique(doublings):
            span = self.span * 2**count
            wider = Scaler(self.low - (span - self.span) / 2, span) if count else self
            yield np.flatnonzero(doublings == count), wider


def outlier_fences(x: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest value of each feature that is no outlier among rows and cells."""
    centre = np.median(np.vstack([x[:: len(x) // 2000 + 1], cells]), axis=0).astype(float)
    parts = [cells, *(x[batch] for batch in slices(len(x), 256))]
    reach = np.concatenate([np.abs(part - centre).max(axis=1) for part in parts])
    reach = reach[reach > 0] if reach.any() else reach
    fence = min(times * np.quantile(reach, q, method="lower") for q, times in FENCES.items())
    return centre - fence, centre + fence
