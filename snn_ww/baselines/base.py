"""What the baselines share: inputs from 0 to 1, a schedule, and features of one length."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted

from snn_ww.data.scaler import Scaler
from snn_ww.support.parallel import slices

BATCH = 500
"""Inputs that are converted at once."""


@dataclass(kw_only=True, eq=False, repr=False)
class Pixels(TransformerMixin, BaseEstimator):
    """No encoder: each image or vector as one row, scaled so that the training set spans 0 to 1.

    >>> Pixels().fit_transform([[[0, 200]], [[50, 0]]]).tolist()
    [[0.0, 1.0], [0.25, 0.0]]
    """

    def check(self) -> None:
        """Raise ValueError or TypeError for the first impossible parameter."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from images or vectors. `y` is ignored."""
        self._learn(self._first_sight(X))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """One row of features for each input."""
        return np.concatenate([self._features(x) for x in self._batches(X)], dtype=np.float32)

    def _learn(self, x: np.ndarray) -> None:
        pass

    def _features(self, x: np.ndarray) -> np.ndarray:
        return x

    def _first_sight(self, X: Any) -> np.ndarray:
        self.check()
        x = check_array(X, allow_nd=True)
        self.shape_, self.units_ = x.shape[1:], Scaler.covering(x.reshape(len(x), -1))
        return np.concatenate(self._batches(x))

    def _batches(self, X: Any) -> list[np.ndarray]:
        check_is_fitted(self)
        x = check_array(X, allow_nd=True)
        if x.shape[1:] != self.shape_:
            raise ValueError(f"expected inputs of shape {self.shape_}, got {x.shape[1:]}")
        rows = x.reshape(len(x), -1)
        return [self.units_.scale(rows[part]).astype(np.float32) for part in slices(len(x), BATCH)]


@dataclass(kw_only=True, eq=False, repr=False)
class Learner(Pixels, ABC):
    """An encoder that learns in passes over mini-batches.

    Each input's features are scaled to the Euclidean `length`, unless that is 0. The map's label
    votes fall as exp(-distance), so features that lie close together would blur them.
    """

    learning_rate: float = 0.1
    epochs: int = 20
    batch_size: int = 50
    length: float = 10.0
    random_state: int | None = None

    def check(self) -> None:
        rate = self.learning_rate
        check_scalar(rate, "learning_rate", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.length, "length", Real, min_val=0)
        check_counts(epochs=self.epochs, batch_size=self.batch_size)

    @abstractmethod
    def _encode(self, x: np.ndarray) -> np.ndarray:
        """The features of rows from 0 to 1, before they are scaled."""

    def _features(self, x: np.ndarray) -> np.ndarray:
        features = self._encode(x)
        return self.length * normalize(features) if self.length else features


def check_counts(**counts: Any) -> None:
    for name, count in counts.items():
        check_scalar(count, name, Integral, min_val=1)
