"""The map alone, for any vectors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from snn_ww.data.reader import as_inputs
from snn_ww.data.scaler import Scaler
from snn_ww.data.senses import Histogram
from snn_ww.data.signals.content import NOUNS
from snn_ww.data.vectors import Rows, directions, stored
from snn_ww.learning.run import Inputs, Run
from snn_ww.learning.sheet import check_size
from snn_ww.model.training import TrainedMap
from snn_ww.network import Network, gaps
from snn_ww.network.activity import NOTHING, QUIET, WINNERS, Activity, Backend, Request
from snn_ww.network.spikes import BestMatches
from snn_ww.parameters import bounds
from snn_ww.parameters.bounds import AUTO
from snn_ww.storage.learned import Learned
from snn_ww.support.parallel import slices
from snn_ww.support.sensed import sense_of
from snn_ww.support.values import expect

COSINE_GAPS = (
    "expected no missing values (NaN) with metric='cosine', as they leave a row's length unknown"
)


@dataclass(kw_only=True, eq=False, repr=False)
class SpikingSOM(
    TrainedMap, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClassifierMixin, BaseEstimator
):
    """An online Kohonen map of spiking cells, labelled after training (Khacef et al.).

    A table may have any range, may be sparse, and may have NaN for missing values; see
    docs/maps.md. Trials of spike trains may take its place. The parameters are listed in
    docs/parameters.md.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from snn_ww import SpikingSOM
    >>> X, y = load_iris(return_X_y=True)
    >>> SpikingSOM(map_shape=(6, 6), random_state=0).fit(X, y).score(X, y) > 0.85
    True
    """

    epochs: bounds.Epochs | bounds.Auto = AUTO
    map_rate: bounds.Rates | bounds.Auto = AUTO
    map_sigma: bounds.Widths | bounds.Auto | None = AUTO
    metric: Literal["euclidean", "cosine"] = "euclidean"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self.metric == "euclidean"
        return tags

    @property
    def weights_(self) -> np.ndarray:
        """The cells' weight vectors in the inputs' units, as (cells, features).

        With `metric="cosine"` each has the length 1.
        """
        means, metric = self._means(), self._learned().parameters["metric"]
        return np.nan_to_num(directions(means)) if metric == "cosine" else means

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

    def impute(self, X: Any) -> np.ndarray:
        """The table `X` with each missing value replaced by the weight of its row's winner.

        A row without any value has no winner, and stays as it is.
        """
        if self.metric == "cosine":
            raise ValueError(COSINE_GAPS)
        x = self.open(X)
        return gaps.filled(np.asarray(x), self.weights_, self.winners(x))

    def open(self, X: Any) -> Any:
        """Check the columns of the table `X`, and return its rows in a form that can be sliced."""
        if (histogram := self._learned().histogram) and (trials := _trials(X, "trains")):
            X = _rows(histogram, trials)
        if hasattr(X, "columns") and self._learned().columns:
            validate_data(self, X, reset=False, skip_check_array=True)
        if (x := self._checked(X)).shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {x.shape[1]} features, but SpikingSOM is expecting {self.n_features_in_} "
                "features as input"
            )
        return x

    def brian2_network(self, X: Any, equations: dict[str, str] | None = None) -> Any:
        circuit = super().brian2_network(X, equations)
        circuit.map, circuit.unit = self.map_, self._presenting(X)[1].preprocessing.span
        return circuit

    def _checked(self, X: Any) -> Any:
        if isinstance(X, Rows):
            return X
        x = check_array(X, "csr", dtype=(np.float64, np.float32), ensure_all_finite=False)
        values = stored(x)
        if not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
            if np.isinf(values).any():
                raise ValueError("expected finite values, or NaN for missing ones, got inf")
            if self.metric == "cosine":
                raise ValueError(COSINE_GAPS)
            if self.backend != "rate" and (self.coding != "latency" or self.perturbations()):
                raise ValueError(
                    "expected no missing values (NaN) in the Poisson coding or under a "
                    "perturbation, whose noise hides what is left of a distance: impute them first"
                )
        is_plain = isinstance(x, np.ndarray) and self.metric == "euclidean"
        return x if is_plain else Rows(x, self.metric == "cosine")

    def _first_sight(self, X: Any, seed: int, network: Network) -> tuple[Learned, Any]:
        histogram = Histogram.learn(trials, None) if (trials := _trials(X)) else None
        X = _rows(histogram, trials) if histogram else X
        x, reader = self._checked(X), BaseEstimator()
        if hasattr(X, "columns"):
            validate_data(reader, X, skip_check_array=True)
        columns = tuple(map(str, getattr(reader, "feature_names_in_", ())))
        if self.metric == "cosine":
            expect(stored(x).any(), "rows with a direction for metric='cosine'", "only zeros")
        else:  # such a column has a gap in the first row too
            suspects = np.flatnonzero(np.isnan(np.asarray(x[:1])))
            for batch in slices(len(x), 256):
                if len(suspects):
                    suspects = suspects[np.isnan(np.asarray(x[batch])[:, suspects]).all(axis=0)]
            for column in suspects[:1]:
                name = repr(columns[column]) if columns else column
                raise ValueError(f"expected a value in every column, got only NaN in column {name}")
        network = network.with_layers(replace(network["vectors"], size=x.shape[1]))
        check_size(network.last, network)
        learned = Learned(self.get_params(), seed, Scaler.for_learning(x), network)
        return replace(learned, columns=columns, histogram=histogram), x

    def _begin_stream(self, X: Any) -> tuple[Learned, Any]:
        """The scaler follows the stream, and the map is rescaled with it."""
        learned, x = super()._begin_stream(X)
        if self.learned_ is None:
            return learned, x
        scaler = Scaler.for_learning(x, means := self._means())
        network = self._in(scaler, learned.network, means)
        return replace(learned, preprocessing=scaler, network=network), x

    def _presenting(self, X: Any) -> tuple[Network, Inputs]:
        x, (usual, network) = self.open(X), self._answering()
        if gaps.incomplete(np.asarray(x)).any():
            raise ValueError(
                "expected whole rows to record, got missing values or a row without a direction, "
                "which the map's own input cells cannot carry: impute or drop them"
            )
        *_, (_, scaler) = usual.widened_for(x)
        return network if scaler is usual else self._in(scaler, network), Inputs(x, scaler)

    def _answering(self) -> tuple[Scaler, Network]:
        """The network that answers, and its scaler. Cells of one length race by their cosines."""
        if self.metric == "euclidean":
            return self.preprocessing_, self.network_
        own, weights = self.preprocessing_, self.weights_
        scaler = Scaler.covering(np.vstack([weights, own.low, own.low + own.span]))
        return scaler, self._in(scaler, self.network_, weights)

    def _activities(self, run: Run, inputs: Any, request: Request) -> Iterator[Activity]:
        cells, answering = len(self.map_), self._answering()
        # Only distances take memory for every cell, unless a coding lists all of its spikes.
        few = not request.distances and self.backend == "event" and self.coding == "latency"
        size = max(self.n_features_in_, cells // 8 if few else cells) // 8 + 1

        def respond(batch: slice) -> Activity:
            return self._respond(run, np.asarray(inputs[batch]), request, *answering)

        return run.batches("map", len(inputs), size, respond)

    def _respond(
        self, run: Run, inputs: np.ndarray, request: Request, usual: Scaler, network: Network
    ) -> Activity:
        """Distances are in the table's unit. A row beyond the scaler's range gets a wider one."""
        groups, parts, lacking = [], [], gaps.incomplete(inputs)
        for rows, scaler in usual.widened_for(inputs):
            scaled = network if scaler is usual else self._in(scaler, network)
            for own, respond in (rows[~lacking[rows]], _whole), (rows[lacking[rows]], _partial):
                if len(own):
                    x = scaler.apply(inputs if len(own) == len(inputs) else inputs[own])
                    part = respond(run.backend, scaled, x, request)
                    cells, near = part.matches
                    groups.append(own)
                    parts.append(
                        (part.winners, scaler.span * part.distances, cells, scaler.span * near)
                    )
        winners, distances, *matches = parts[0]
        if len(parts) > 1:
            order = np.concatenate(groups).argsort()
            winners, distances, *matches = (
                np.concatenate(p)[order] if all(each.size for each in p) else NOTHING
                for p in zip(*parts, strict=True)
            )
        if request == QUIET and lacking.any():  # what it has heard may be kept as an example
            found = self._respond(run, inputs, WINNERS, usual, network).winners
            inputs = gaps.filled(inputs, self.weights_, found)
        answer = {"distances": distances, "matches": BestMatches(*matches), "heard": inputs}
        return Activity(winners=winners, layer=network.last, **answer)

    def _respond_to_codes(self, run: Run, codes: np.ndarray, request: Request) -> Activity:
        return self._respond(run, codes, request, *self._answering())

    def _cell_codes(self) -> np.ndarray:
        return self.weights_

    def _means(self) -> np.ndarray:
        return self.preprocessing_.restore(self.map_.weights)

    def _in(self, scaler: Scaler, network: Network, weights: np.ndarray | None = None) -> Network:
        """The network with its map, or with other weights, in the units of another scaler."""
        if state := self.network_.last.growth_state:
            state = replace(state, radius=state.radius * (self.preprocessing_.span / scaler.span))
        weights = scaler.scale(self.weights_ if weights is None else weights)
        return network.with_layers(replace(network.last, weights=weights, growth_state=state))


def _whole(backend: Backend, network: Network, x: np.ndarray, request: Request) -> Activity:
    return network.activity(backend, x, "map", request)


def _partial(backend: Backend, network: Network, x: np.ndarray, request: Request) -> Activity:
    """The map's activity for rows with missing values."""
    cells, activity = network.last.population, Activity()
    if request.distances:
        activity = activity._replace(distances=gaps.distances(backend, cells, x))
    if request.matches or request.winners:
        found = gaps.nearest(backend, cells, x, min(max(request.matches, 1), len(cells)))
        activity = activity._replace(winners=found.cells[:, 0], matches=found)
    return activity


def _trials(X: Any, expected: str | None = None) -> Any:
    """The spike trains that `X` holds, or None. A data frame is a table, whatever its headings."""
    if hasattr(X, "columns") or isinstance(X, Rows) or sparse.issparse(X):
        return None
    if sense_of(found := as_inputs(X, sense=expected)) == "images":
        return None
    if found.sense != "trains":
        raise ValueError(f"expected a table or spike trains, got {NOUNS[found.sense]}")
    return found


def _rows(histogram: Histogram, trials: Any) -> np.ndarray:
    return np.asarray(histogram.apply(trials)).reshape(len(trials), -1)
