"""The rate model: the equations of Sa-Couto and Wichert, in float64 NumPy.

It is the reference for both spiking backends and shares no dynamics with them.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, singledispatch
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from snn_ww.backends import no_function
from snn_ww.backends.mean_field import mean_rates
from snn_ww.network import Layer, Network, layers, leaky
from snn_ww.network.activity import QUIET, Activity, Request, joined
from snn_ww.network.columns import STEP
from snn_ww.network.lattice import REACH
from snn_ww.network.spikes import BestMatches, closest
from snn_ww.network.weights import TIE, PlaceFields, Population
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.parallel import thread_count


@singledispatch
def values(layer: Layer, x: np.ndarray, starts: np.ndarray | None) -> np.ndarray:
    """The equation of a kind of layer. Register one for each new kind.

    Parameters
    ----------
    layer : the trained layer. The function's annotation of it says which kind it is for.
    x : the values of its inputs, as (rows, inputs).
    starts : image i owns the rows from starts[i] up to starts[i + 1]. None if a row is an image.

    Returns
    -------
    Values from 0 to 1, as (rows, cells), or as (images, cells) if the layer is `per_image`.
    """
    raise no_function(layer, "rate.values")


@values.register
def _linear(layer: layers.Linear, x: np.ndarray, starts: np.ndarray | None) -> np.ndarray:
    y = _unit(x @ layer.weights.T - layer.rest) * x.any(axis=1, keepdims=True)
    return np.maximum(np.hstack([y, -y]), 0)


@values.register
def _relay(layer: layers.Relay, x: np.ndarray, starts: np.ndarray | None) -> np.ndarray:
    if layer.per_image and starts is not None:
        x = np.array([x[start:stop].max(axis=0, initial=0) for start, stop in pairwise(starts)])
    return _unit(x.astype(float)) if layer.unit_length else x


def winners(x: np.ndarray, w: np.ndarray, squares: np.ndarray, T: float | None) -> np.ndarray:
    """Equations 1 to 3, or without a threshold the nearest of the weights; `squares` is |w|^2."""
    handicap = TIE * np.arange(len(w))
    if T is None:
        return (x @ w.T - squares / 2 - handicap).argmax(axis=-1)  # |x - w|^2 less a constant
    lengths = np.linalg.norm(x, axis=-1, keepdims=True) * np.sqrt(squares)
    net = x @ w.T / np.maximum(lengths, 1e-300)
    return np.where(net.max(axis=-1) >= max(T, 1e-300), (net - handicap).argmax(axis=-1), -1)


def where(fields: PlaceFields, k: int, positions: np.ndarray) -> np.ndarray:
    """Equations 6 and 7 for the k-th where layer, in logarithms so that far positions survive."""
    bank = slice(fields.starts[k], fields.starts[k + 1])
    offset = positions - fields.mean[bank, None]
    mahalanobis = (offset @ np.linalg.inv(fields.covariance[bank]) * offset).sum(axis=2).T
    height = fields.prior[bank] / (2 * np.pi * np.sqrt(np.linalg.det(fields.covariance[bank])))
    return softmax(np.log(height) - mahalanobis / 2, axis=1)


class RateModel:
    batch_values = 200_000

    def __init__(self, settings: Simulation, seed: int) -> None:
        self.threads, self.seed = thread_count(settings.n_jobs), seed
        self.steps = round(settings.duration / STEP)

    def wired_for(self, network: Network, layer: Layer) -> Self:
        return self

    def compete(
        self,
        population: Population,
        x: np.ndarray,
        starts: np.ndarray | None = None,
        margin: float | None = None,
        request: Request = QUIET,
    ) -> Activity:
        w, T = population.weights, population.threshold
        squares = (w**2).sum(axis=1)
        parts = np.array_split(x.astype(float), len(x) // 1024 + 1)
        won = np.concatenate([winners(part, w, squares, T) for part in parts])
        if not request.values:
            return Activity(winners=won)
        levels = _leads(population, x, margin) if margin else won[:, None] == np.arange(len(w))
        return Activity(levels.astype(np.float32), won)

    def distances(self, population: Population, x: np.ndarray) -> np.ndarray:
        return cdist(x, population.weights)

    def nearest(self, population: Population, x: np.ndarray, count: int) -> BestMatches:
        return closest(self.distances(population, x), count)

    def learn(
        self,
        population: Population,
        x: np.ndarray,
        order: np.ndarray,
        rate: float,
        sigma: float,
        request: Request = QUIET,
    ) -> tuple[Population, Activity]:
        """Kohonen's rule. With sigma = 0 only the winner moves, which is equation 4."""
        w = population.weights.copy()
        squares = (w**2).sum(axis=1)

        @lru_cache(maxsize=1024)
        def neighbourhood(winner: int) -> tuple[np.ndarray, np.ndarray]:
            away = population.lattice.offsets(np.arange(len(w)), winner)
            d2, most = (away**2).sum(axis=1), sigma * population.cut if population.cut else np.inf
            h = np.exp(-d2 / (2 * sigma**2)) if sigma else 1.0 * (d2 == 0)
            near = np.flatnonzero((h > REACH / 100) & (away.max(axis=1) <= most))
            return near, h[near, None]

        for row in order:
            sample = x[row].astype(float)
            winner = winners(sample, w, squares, population.threshold)
            if winner < 0:
                continue
            near, h = neighbourhood(int(winner))
            moved = w[near]
            moved += rate * h * (sample - moved)
            w[near], squares[near] = moved, np.vecdot(moved, moved)
        return replace(population, weights=w), Activity()

    def pool(
        self,
        fields: PlaceFields,
        what: Activity,
        positions: np.ndarray,
        starts: np.ndarray,
        request: Request = QUIET,
    ) -> Activity:
        """Element-wise maximum over each image's fixations."""
        image = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        codes, cells = np.zeros((len(starts) - 1, len(fields))), np.full(len(positions), -1)
        for k in np.unique(what.winners[what.winners >= 0]):
            won = what.winners == k
            shares = where(fields, k, positions[won])
            np.maximum.at(codes[:, fields.starts[k] : fields.starts[k + 1]], image[won], shares)
            cells[won] = fields.starts[k] + shares.argmax(axis=1)
        return Activity(codes.astype(np.float32), cells)

    def gather(
        self, layer: layers.GridPool, what: Activity, position: np.ndarray, request: Request = QUIET
    ) -> Activity:
        assert what.starts is not None
        codes, population, margin = [], what.layer.population, what.layer.margin
        for own in map(slice, what.starts, what.starts[1:]):
            codes.append(np.sqrt(position[own].T @ _leads(population, what.heard[own], margin)))
        return Activity((layer.length * _unit(np.reshape(codes, (len(codes), -1)))).astype("f4"))

    def sense(
        self, layer: leaky.Retina | leaky.EventCells, images: np.ndarray, request: Request = QUIET
    ) -> Activity:
        if isinstance(layer, leaky.Retina):
            return Activity(layer.rates(images) * np.float32(STEP))
        counts = layer.spikes(images, self.steps).counts(len(images), layer.width(0))
        return Activity((counts / self.steps).astype(np.float32))

    def integrate(
        self, layer: leaky.Leaky, sources: Sequence[Activity], request: Request = QUIET
    ) -> Activity:
        return Activity(mean_rates(layer.wiring, joined(sources), self.steps).astype(np.float32))

    def transmit(
        self,
        layer: Layer,
        x: np.ndarray,
        starts: np.ndarray | None = None,
        request: Request = QUIET,
    ) -> Activity:
        return Activity(np.asarray(values(layer, x, starts), np.float32))


def _leads(what: Population, x: np.ndarray, margin: float) -> np.ndarray:
    cosines, threshold = x @ _unit(what.weights).T, what.threshold or 0
    cutoff = np.maximum(cosines.max(axis=1, keepdims=True) - margin, threshold)
    return np.maximum(cosines - cutoff, 0) / (1 - threshold)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
