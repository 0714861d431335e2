"""What a network needs in order to run: a backend, those who watch, and its inputs in batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from tqdm.auto import tqdm

from snn_ww.data.scaler import Scaler
from snn_ww.data.vectors import has_gaps
from snn_ww.learning.history import WeightHistory
from snn_ww.network.activity import Backend
from snn_ww.network.weights import Population
from snn_ww.support.parallel import in_order, slices

Result = TypeVar("Result")

PIECE = 16_384
"""Learning steps in one call to a backend. Like every cut of a run, a multiple of its blocks."""


@dataclass(frozen=True)
class Inputs:
    """Opened inputs, which pass through a `Preprocessing` or a `Scaler` when they are indexed."""

    raw: Any
    preprocessing: Any

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one input, as the network receives it."""
        return self.preprocessing.input_shape

    @cached_property
    def has_gaps(self) -> bool:
        """Whether they are a table with missing values."""
        return isinstance(self.preprocessing, Scaler) and has_gaps(self.raw)

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.preprocessing.apply(self.raw[rows])


@dataclass(frozen=True)
class Run:
    """A backend at work."""

    backend: Backend
    seed: int
    """The model's. The backend's `seed` is that of the trial's noise."""
    verbose: bool = False
    history: WeightHistory | None = None

    def progress(self, task: str, total: int, unit: str, done: int = 0, shown: bool = True) -> tqdm:
        hidden = not (self.verbose and shown)
        return tqdm(desc=task, total=total, initial=done, unit=unit, disable=hidden)

    def batches(
        self, task: str, count: int, size: int, work: Callable[[slice], Result], shown: bool = True
    ) -> Iterator[Result]:
        """`work` on consecutive batches of `count` inputs with `size` values each."""
        pieces = slices(count, max(self.backend.batch_values // size, 1))
        with self.progress(task, count, " images", shown=shown) as bar:
            results = in_order(work, pieces, self.backend.threads)
            for result, piece in zip(results, pieces, strict=True):
                bar.update(piece.stop - piece.start)
                yield result

    def watching(self, population: Population) -> WeightHistory | None:
        return self.history if self.history and population.name in self.history.layers else None

    def note(self, before: Population, after: Population, steps: int, total: int) -> None:
        """Tell any history of so many learning steps, out of about `total`."""
        if history := self.watching(before):
            history.plan(before, total)
            history.note(after, steps)

    def teach(
        self,
        population: Population,
        x: np.ndarray,
        order: np.ndarray,
        rate: float,
        sigma: float,
        bar: tqdm,
    ) -> Population:
        """Learn from `x[order]`, advancing a bar that spans the population's whole training."""
        history = self.watching(population)
        size = min(history.plan(population, bar.total), PIECE) if history else PIECE
        for piece in slices(len(order), size):
            population, _ = self.backend.learn(population, x, order[piece], rate, sigma)
            bar.update(piece.stop - piece.start)
            if history:
                history.note(population, piece.stop - piece.start)
        return population


def anneal(ends: tuple[float, float], progress: float) -> float:
    """Geometric decay from the first value to the last, as progress goes from 0 to 1."""
    return float(ends[0] * (ends[1] / ends[0]) ** min(progress, 1))
