"""The rate model: the equations of Sa-Couto and Wichert, in float64 NumPy.

It is the reference for both spiking backends and shares no dynamics with them.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from snn_ww.params import Simulation
from snn_ww.spikes import Response
from snn_ww.state import REACH, TIE, PlaceFields, Population, Projection
from snn_ww.support.parallel import thread_count


def winners(x: np.ndarray, w: np.ndarray, squares: np.ndarray, T: float | None) -> np.ndarray:
    """Equations 1 to 3, or without a threshold the nearest of the weights; `squares` is |w|^2."""
    handicap = TIE * np.arange(len(w))
    if T is None:
        return (x @ w.T - squares / 2 - handicap).argmax(axis=-1)  # |x - w|^2 less a constant
    lengths = np.linalg.norm(x, axis=-1, keepdims=True) * np.sqrt(squares)
    net = x @ w.T / np.maximum(lengths, 1e-300)
    return np.where(net.max(axis=-1) >= T, (net - handicap).argmax(axis=-1), -1)


def where(fields: PlaceFields, k: int, positions: np.ndarray) -> np.ndarray:
    """Equations 6 and 7 for the k-th where layer, in logarithms so that far positions survive."""
    bank = slice(fields.starts[k], fields.starts[k + 1])
    offset = positions - fields.mean[bank, None]
    mahalanobis = (offset @ np.linalg.inv(fields.covariance[bank]) * offset).sum(axis=2).T
    height = fields.prior[bank] / (2 * np.pi * np.sqrt(np.linalg.det(fields.covariance[bank])))
    return softmax(np.log(height) - mahalanobis / 2, axis=1)


class RateModel:
    batch_values = 200_000

    def __init__(self, settings: Simulation) -> None:
        self.threads = thread_count(settings.n_jobs)

    def compete(
        self, population: Population, x: np.ndarray, starts: np.ndarray | None = None
    ) -> Response:
        w, T = population.weights, population.threshold
        squares = (w**2).sum(axis=1)
        parts = np.array_split(x.astype(float), len(x) // 1024 + 1)
        return Response(np.concatenate([winners(part, w, squares, T) for part in parts]))

    def distances(self, population: Population, x: np.ndarray, first: int = 0) -> np.ndarray:
        return cdist(x, population.weights)

    def learn(
        self, population: Population, x: np.ndarray, order: np.ndarray, rate: float, sigma: float
    ) -> Population:
        """Kohonen's rule. With sigma = 0 only the winner moves, which is equation 4."""
        w = population.weights.copy()
        squares = (w**2).sum(axis=1)
        for row in order:
            sample = x[row].astype(float)
            winner = winners(sample, w, squares, population.threshold)
            if winner < 0:
                continue
            d2 = ((population.grid - population.grid[winner]) ** 2).sum(axis=1)
            h = np.exp(-d2 / (2 * sigma**2)) if sigma else 1.0 * (d2 == 0)
            near = np.flatnonzero(h > REACH / 100)
            moved = w[near]
            moved += rate * h[near, None] * (sample - moved)
            w[near], squares[near] = moved, np.vecdot(moved, moved)
        return replace(population, weights=w)

    def pool(
        self, fields: PlaceFields, what: Response, positions: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        """Element-wise maximum over each image's fixations."""
        image = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        codes = np.zeros((len(starts) - 1, len(fields)))
        for k in np.unique(what.winners[what.winners >= 0]):
            won = what.winners == k
            bank = codes[:, fields.starts[k] : fields.starts[k + 1]]
            np.maximum.at(bank, image[won], where(fields, k, positions[won]))
        return codes.astype(np.float32)

    def place_winners(
        self, fields: PlaceFields, what: Response, positions: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        cells = np.full(len(positions), -1)
        for k in np.unique(what.winners[what.winners >= 0]):
            won = what.winners == k
            cells[won] = fields.starts[k] + where(fields, k, positions[won]).argmax(axis=1)
        return cells

    def gather(
        self,
        what: Population,
        x: np.ndarray,
        position: np.ndarray,
        starts: np.ndarray,
        margin: float,
        length: float,
    ) -> np.ndarray:
        features, codes = _unit(what.weights), []
        for start, stop in pairwise(starts):
            cosines = x[start:stop] @ features.T
            cutoff = np.maximum(cosines.max(axis=1, keepdims=True) - margin, what.threshold or 0)
            codes.append(np.sqrt(position[start:stop].T @ np.maximum(cosines - cutoff, 0)).ravel())
        return (length * _unit(np.array(codes))).astype(np.float32)

    def project(self, slow: Projection, x: np.ndarray) -> np.ndarray:
        y = _unit(x @ slow.weights.T - slow.rest) * x.any(axis=1, keepdims=True)
        return np.maximum(np.hstack([y, -y]), 0).astype(np.float32)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
