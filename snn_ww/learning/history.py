"""Snapshots of weights, taken while a model learns."""

from collections.abc import Sequence

import numpy as np

from snn_ww.network.weights import BLOCK, Population
from snn_ww.support import limits


class WeightHistory:
    """Pass one to `fit` or `partial_fit` as `history`, and read it afterwards.

    Parameters
    ----------
    layers : the names of competitions and maps.
    snapshots : the most to keep for each layer. They are spread evenly over the learning steps,
        and include the first and the last weights.
    cells : the cells to follow; by default all.

    Examples
    --------
    >>> history = WeightHistory(["what"], snapshots=20)
    >>> model.fit(images, history=history)  # doctest: +SKIP
    >>> history.steps("what"), history.weights("what")  # doctest: +SKIP
    """

    def __init__(
        self,
        layers: Sequence[str] = ("what", "map"),
        snapshots: int = 40,
        cells: Sequence[int] | None = None,
    ) -> None:
        self.layers = (layers,) if isinstance(layers, str) else tuple(layers)
        if snapshots < 3:
            raise ValueError(f"snapshots must be at least 3, got {snapshots}")
        self.snapshots, self.cells = snapshots, cells
        self._kept: dict[str, list[tuple[int, np.ndarray]]] = {}
        self._interval: dict[str, int] = {}

    def steps(self, layer: str) -> np.ndarray:
        """The learning steps done at each snapshot."""
        return np.array([step for step, _ in self._of(layer)])

    def weights(self, layer: str) -> np.ndarray:
        """The snapshots, as (snapshots, cells, inputs). A cell is NaN until it is recruited."""
        snapshots = [weights for _, weights in self._of(layer)]
        stack = np.full((len(snapshots), *snapshots[-1].shape), np.nan, np.float32)
        for layer_weights, weights in zip(stack, snapshots, strict=True):
            layer_weights[: len(weights)] = weights
        return stack

    def check(self, learners: Sequence[str]) -> None:
        """Refuse a layer that is not among the `learners`. The default ones need not all be."""
        if unknown := [name for name in self.layers if name not in (*learners, "what", "map")]:
            raise ValueError(f"layers must be among {list(learners)}, got {unknown[0]!r}")

    def plan(self, population: Population, total: int) -> int:
        """The steps between snapshots, for a training of about `total` steps."""
        name = population.name
        if name not in self._kept:
            self._check_size(name, first := self._copy(population))
            self._kept[name] = [(0, first)]
            self._interval[name] = BLOCK * max(-(-total // (BLOCK * (self.snapshots - 2))), 1)
        return self._interval[name]

    def note(self, population: Population, steps: int) -> None:
        """Keep the newest weights, in place of the last ones unless those fell due."""
        name, kept = population.name, self._kept[population.name]
        done = kept[-1][0] + steps
        if len(kept) > 1 and kept[-1][0] - kept[-2][0] < self._interval[name]:
            kept.pop()
        if len(kept) == self.snapshots:  # a stream has outrun its plan
            del kept[1::2]
            self._interval[name] *= 2
        kept.append((done, self._copy(population)))
        self._check_size(name, kept[-1][1])

    def _check_size(self, name: str, snapshot: np.ndarray) -> None:
        if snapshot.size * self.snapshots > limits.RECORDED_VALUES:
            raise ValueError(
                f"a history holds at most {limits.RECORDED_VALUES:,} weights a layer, got "
                f"{snapshot.size * self.snapshots:,} for {name}: choose fewer snapshots or cells"
            )

    def _of(self, layer: str) -> list[tuple[int, np.ndarray]]:
        if layer not in self._kept:
            raise ValueError(
                f"expected a layer that has learned, of {list(self._kept)}, got {layer!r}"
            )
        return self._kept[layer]

    def _copy(self, population: Population) -> np.ndarray:
        if self.cells is None:
            return population.weights.astype(np.float32)
        if not all(0 <= cell < len(population) for cell in self.cells):
            raise ValueError(
                f"cells must be from 0 to {len(population) - 1} for {population.name}, "
                f"got {list(self.cells)}"
            )
        return population.weights[list(self.cells)].astype(np.float32)
