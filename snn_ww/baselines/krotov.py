"""Krotov and Hopfield's "Unsupervised learning by competing hidden units" (PNAS, 2019)."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_scalar

from snn_ww.baselines.base import Learner, check_counts
from snn_ww.support.parallel import slices


@dataclass(kw_only=True, eq=False, repr=False)
class KrotovHopfield(Learner):
    """Scaler ranked by their input current: the first learns an input, a later one unlearns it.

    Parameters
    ----------
    units : the number of features.
    norm : p. Each unit's weights tend to a p-norm of 1.
    rank : k, the place of the unit that unlearns.
    repulsion : Delta, the strength of unlearning.
    power : n. A feature is the rectified current to this power.
    learning_rate : the largest change of a weight in the first step. It falls linearly to 0.

    >>> KrotovHopfield(units=3, epochs=1).fit_transform(np.eye(8)).shape
    (8, 3)
    """

    units: int = 100
    norm: int = 2
    rank: int = 2
    repulsion: float = 0.4
    power: float = 4.0

    def check(self) -> None:
        super().check()
        check_counts(units=self.units)
        check_scalar(self.norm, "norm", Integral, min_val=2, max_val=10)
        check_scalar(self.rank, "rank", Integral, min_val=2, max_val=self.units)
        check_scalar(self.repulsion, "repulsion", Real, min_val=0, max_val=1)
        check_scalar(self.power, "power", Real, min_val=0, max_val=10, include_boundaries="right")

    def _learn(self, x: np.ndarray) -> None:
        rng = np.random.default_rng(self.random_state)
        # Long vectors win until learning has shortened them, so every unit gets its turn.
        w = rng.standard_normal((self.units, x.shape[1]), np.float32)
        for epoch in range(self.epochs):
            order, rate = rng.permutation(len(x)), self.learning_rate * (1 - epoch / self.epochs)
            for batch in slices(len(x), self.batch_size):
                change = self._change(w, x[order[batch]])
                change *= rate / max(change.max(), -change.min(), 1e-30)
                w += change
        self.weights_ = w

    def _change(self, w: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The sum over a batch of g (x - current * w), with g = 1, -Delta or 0 by a unit's rank."""
        currents = self._currents(w, x)
        first = currents.argmax(axis=1)
        later = np.argpartition(currents, -self.rank, axis=1)[:, -self.rank]
        g, rows = np.zeros_like(currents), np.arange(len(x))
        g[rows, later] = -self.repulsion
        g[rows, first] = 1
        return csr_array(g.T) @ x - (g * currents).sum(axis=0)[:, None] * w

    def _currents(self, w: np.ndarray, x: np.ndarray) -> np.ndarray:
        return x @ (w if self.norm == 2 else w * np.abs(w) ** (self.norm - 2)).T

    def _encode(self, x: np.ndarray) -> np.ndarray:
        return np.maximum(self._currents(self.weights_, x), 0, dtype=float) ** self.power
