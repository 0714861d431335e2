"""The map alone, for any vectors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from snn_ww.estimators.labelled import Reader
from snn_ww.estimators.training import TrainedMap
from snn_ww.stages.encoder import MINI_BATCH
from snn_ww.stages.run import Run
from snn_ww.stages.units import Units
from snn_ww.state import Population
from snn_ww.support.parallel import slices


@dataclass(kw_only=True, eq=False, repr=False)
class SpikingSOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TrainedMap):
    """An online Kohonen map of spiking cells, labelled after training (Khacef et al.).

    The parameters are listed in docs/parameters.md. Vectors may have any range.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from snn_ww import SpikingSOM
    >>> X, y = load_iris(return_X_y=True)
    >>> SpikingSOM(map_shape=(6, 6), random_state=0).fit(X, y).score(X, y) > 0.85
    True
    """

    @property
    def weights_(self) -> np.ndarray:
        """The cells' weight vectors in the inputs' units, as (cells, features)."""
        return self.units_.restore(self.map_.weights)

    @property
    def n_features_in_(self) -> int:
        """The length of the vectors that it learned from."""
        return self._width()

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The headings of the table that it learned from, if that had any."""
        return np.array(self.columns_, dtype=object)

    @property
    def _n_features_out(self) -> int:
        return len(self.map_)

    def transform(self, X: Any) -> np.ndarray:
        """The distance from each vector to every cell."""
        return np.concatenate(list(self._distances(self._run(), self._open(X), None)))

    def _open_new(self, X: Any) -> np.ndarray:
        x = check_array(X, dtype=(np.float64, np.float32), ensure_all_finite=False)
        if not np.isfinite([x.min(), x.max()]).all():
            raise ValueError("expected finite values, got NaN or inf")
        return x

    def _columns(self, X: Any) -> dict[str, Any]:
        if hasattr(X, "columns"):
            validate_data(reader := BaseEstimator(), X, skip_check_array=True)
            if hasattr(reader, "feature_names_in_"):
                return {"columns": tuple(map(str, reader.feature_names_in_))}
        return {}

    def _open(self, X: Any) -> np.ndarray:
        if hasattr(X, "columns") and hasattr(self, "columns_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        x = self._open_new(X)
        if x.shape[1] != self._width():
            raise ValueError(
                f"X has {x.shape[1]} features, but SpikingSOM is expecting {self._width()} "
                "features as input"
            )
        return x

    def _prepare(self, run: Run, inputs: np.ndarray) -> None:
        self.units_ = Units.for_learning(inputs)

    def _width(self) -> int:
        return len(self.units_.low)

    def _vectors(self, run: Run, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(rows), self._width()), np.float32)
        for batch in slices(len(rows), 256):
            vectors[batch] = self.units_.scale(inputs[rows[batch]])
        return vectors

    def _stream(self, run: Run, X: Any) -> Iterator[np.ndarray]:
        if hasattr(self, "map_"):
            x = self._open(X)
            units = Units.for_learning(x, self.weights_)
            if hasattr(self, "growth_"):
                radius = self.growth_.radius * (self.units_.span / units.span)
                self.growth_ = replace(self.growth_, radius=radius)
            self.map_, self.units_ = self._map_in(units), units
        else:
            x = self._open_new(X)
            self._restore({"seed": run.seed, "units": Units.for_learning(x)} | self._columns(X))
        for batch in slices(len(x), MINI_BATCH):
            yield self.units_.scale(x[batch]).astype(np.float32)

    def _read(
        self, run: Run, inputs: np.ndarray, rows: np.ndarray | None, reader: Reader, silent: Any
    ) -> Iterator[np.ndarray]:
        def read(batch: slice) -> np.ndarray:
            x = inputs[batch if rows is None else rows[batch]]
            results = np.array([silent]).repeat(len(x), axis=0)
            for group, units in self.units_.widened_for(x):
                scaled = units.scale(x[group]).astype(np.float32)
                results[group] = reader(self._map_in(units), scaled, units.span)
            return results

        size = max(self._width(), len(self.map_)) // 8 + 1
        return run.batches("map", len(inputs if rows is None else rows), size, read)

    def _cell_vectors(self) -> np.ndarray:
        return self.weights_

    def _example_vectors(self, run: Run, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return inputs[rows]

    def _example_distances(self, run: Run, vectors: np.ndarray) -> Iterator[np.ndarray]:
        return self._distances(run, vectors, None)

    def _map_in(self, units: Units) -> Population:
        if units is self.units_:
            return self.map_
        return replace(self.map_, weights=units.scale(self.weights_))
