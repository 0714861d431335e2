"""The map alone, for any vectors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from snn_ww.data.reader import as_inputs
from snn_ww.data.scaler import Scaler
from snn_ww.data.senses import Histogram
from snn_ww.data.signals.content import NOUNS
from snn_ww.estimators.training import TrainedMap
from snn_ww.learning.run import Inputs, Run
from snn_ww.network import Network
from snn_ww.network.activity import Activity, Request
from snn_ww.network.spikes import BestMatches
from snn_ww.storage.learned import Learned
from snn_ww.support.sensed import sense_of


@dataclass(kw_only=True, eq=False, repr=False)
class SpikingSOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TrainedMap):
    """An online Kohonen map of spiking cells, labelled after training (Khacef et al.).

    The parameters are listed in docs/parameters.md. Vectors may have any range. Trials of spike
    trains may take the place of a table; see docs/senses.md.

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
        return self.preprocessing_.restore(self.map_.weights)

    @property
    def n_features_in_(self) -> int:
        """The length of the vectors that it learned from."""
        return self.preprocessing_.shape[0]

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The headings of the table that it learned from, if that had any."""
        if not self._learned().columns:
            raise AttributeError("expected a model that learned from a table with headings")
        return np.array(self._learned().columns, dtype=object)

    @property
    def _n_features_out(self) -> int:
        return len(self.map_)

    def transform(self, X: Any) -> np.ndarray:
        """Each row's distance to every cell, in the unit of the table `X`, as (rows, cells)."""
        return np.concatenate(list(self.distances(X)))

    def open(self, X: Any) -> np.ndarray:
        """Check the columns of the table `X`, and return it as an array of (rows, features)."""
        if (histogram := self._learned().histogram) and (trials := _trials(X, "trains")):
            X = _rows(histogram, trials)
        if hasattr(X, "columns") and self._learned().columns:
            validate_data(self, X, reset=False, skip_check_array=True)
        if (x := _finite(X)).shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {x.shape[1]} features, but SpikingSOM is expecting {self.n_features_in_} "
                "features as input"
            )
        return x

    def brian2_network(self, X: Any, equations: dict[str, str] | None = None) -> Any:
        circuit = super().brian2_network(X, equations)
        circuit.map, circuit.unit = self.map_, self._presenting(X)[1].preprocessing.span
        return circuit

    def _first_sight(self, X: Any, seed: int, network: Network) -> tuple[Learned, np.ndarray]:
        histogram = Histogram.learn(trials, None) if (trials := _trials(X)) else None
        X = _rows(histogram, trials) if histogram else X
        x, reader = _finite(X), BaseEstimator()
        if hasattr(X, "columns"):
            validate_data(reader, X, skip_check_array=True)
        columns = tuple(map(str, getattr(reader, "feature_names_in_", ())))
        network = network.with_layers(replace(network["vectors"], size=x.shape[1]))
        learned = Learned(self.get_params(), seed, Scaler.for_learning(x), network)
        return replace(learned, columns=columns, histogram=histogram), x

    def _begin_stream(self, X: Any) -> tuple[Learned, np.ndarray]:
        """The scaler follows the stream, and the map is rescaled with it."""
        learned, x = super()._begin_stream(X)
        if self.learned_ is None:
            return learned, x
        scaler = Scaler.for_learning(x, self.weights_)
        return replace(learned, preprocessing=scaler, network=self._in(scaler, learned.network)), x

    def _presenting(self, X: Any) -> tuple[Network, Inputs]:
        x = self.open(X)
        *_, (_, scaler) = self.preprocessing_.widened_for(x)
        return self._in(scaler, self.network_), Inputs(x, scaler)

    def _activities(self, run: Run, inputs: Any, request: Request) -> Iterator[Activity]:
        size = self.network_.cost(self.preprocessing_.shape)
        return run.batches(
            "map", len(inputs), size, lambda b: self._respond(run, inputs[b], request)
        )

    def _respond(self, run: Run, inputs: np.ndarray, request: Request) -> Activity:
        """Distances are in the table's unit. A row beyond the scaler's range gets a wider one."""
        groups, parts = [], []
        for rows, scaler in self.preprocessing_.widened_for(inputs):
            network = self._in(scaler, self.network_)
            part = network.activity(run.backend, scaler.apply(inputs[rows]), "map", request)
            cells, near = part.matches
            groups.append(rows)
            parts.append((part.winners, scaler.span * part.distances, cells, scaler.span * near))
        if len(parts) > 1:
            order = np.concatenate(groups).argsort()
            parts = [
                tuple(
                    np.concatenate(p)[order] if p[0].size else p[0]
                    for p in zip(*parts, strict=True)
                )
            ]
        winners, distances, *matches = parts[0]
        found = {"distances": distances, "matches": BestMatches(*matches), "heard": inputs}
        return part._replace(winners=winners, **found)

    def _respond_to_codes(self, run: Run, codes: np.ndarray, request: Request) -> Activity:
        return self._respond(run, codes, request)

    def _cell_codes(self) -> np.ndarray:
        return self.weights_

    def _in(self, scaler: Scaler, network: Network) -> Network:
        """The network with its map in the units of another scaler."""
        if scaler is self.preprocessing_:
            return network
        if state := network.last.growth_state:
            state = replace(state, radius=state.radius * (self.preprocessing_.span / scaler.span))
        weights = scaler.scale(self.weights_)
        return network.with_layers(replace(network.last, weights=weights, growth_state=state))


def _trials(X: Any, expected: str | None = None) -> Any:
    """The spike trains that `X` holds, or None. A data frame is a table, whatever its headings."""
    if hasattr(X, "columns") or sense_of(found := as_inputs(X, sense=expected)) == "images":
        return None
    if found.sense != "trains":
        raise ValueError(f"expected a table or spike trains, got {NOUNS[found.sense]}")
    return found


def _rows(histogram: Histogram, trials: Any) -> np.ndarray:
    return np.asarray(histogram.apply(trials)).reshape(len(trials), -1)


def _finite(X: Any) -> np.ndarray:
    x = check_array(X, dtype=(np.float64, np.float32), ensure_all_finite=False)
    if not np.isfinite([x.min(), x.max()]).all():
        raise ValueError("expected finite values, got NaN or inf")
    return x
