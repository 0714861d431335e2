"""Training the slow layer, on replayed images, their moved copies and their nearest neighbours."""

from collections.abc import Callable
from dataclasses import replace
from math import prod

import numpy as np
from scipy.linalg import qr
from sklearn.preprocessing import normalize

from snn_ww import slowness
from snn_ww.learning.lesson import Lesson
from snn_ww.network import Network, contrast
from snn_ww.network.layers import SlowFeatures
from snn_ww.network.spikes import closest
from snn_ww.support.parallel import in_order, single_products, slices
from snn_ww.support.seeds import generator

REPLAYED, REPLAYED_PIXELS, LEAST_REPLAYED = 40_000, 32_000_000, 2000
"""At most so many images are replayed, and of large ones fewer."""

MOVES, MOVES_AN_IMAGE = 30_000, 4
"""The most moved copies: in all, and of one image."""

BASIS_VALUES, BASIS_IMAGES = 100_000_000, 10_000
"""The most codes that are held whole, to find their principal subspace. The rest stream past."""

DIMENSIONS = 8
"""Of that subspace, for each slow feature."""

NEIGHBOUR_ROUNDS = 2
"""Times that neighbours are sought, each by the features that the last ones taught."""

NOISE = 0.5
"""Independent noise added to the changes, as a share of their variance. It keeps weights small."""


def fit(layer: SlowFeatures, network: Network, lesson: Lesson) -> SlowFeatures:
    """Solve for the slowest features in one batch, within the codes' principal subspace."""
    run, images = lesson.run, lesson.inputs
    size = network.cost(images.shape)
    if len(images) < 2:
        raise ValueError("expected at least 2 images to learn slow features from, got 1")
    most = min(REPLAYED, max(REPLAYED_PIXELS // prod(images.shape[:2]), LEAST_REPLAYED))
    rows = generator(run.seed, "replay").permutation(len(images))[:most]
    threads = run.backend.threads

    def codes(task: str, chosen: np.ndarray, then: Callable, moved: bool = False) -> np.ndarray:
        def work(batch: slice) -> np.ndarray:
            shown = images[chosen[batch]]
            if moved:  # seeded image by image, because backends differ in their batches
                seeds = [generator(run.seed, "eyes", i) for i in range(batch.start, batch.stop)]
                shown = contrast.move_eyes(shown, layer.eye_movement, seeds)
            return then(network.values(run.backend, shown, layer.inputs))

        return np.concatenate(list(run.batches(task, len(chosen), size, work)))

    held = rows[: min(BASIS_IMAGES, max(BASIS_VALUES // network.inputs_of(layer.name), 2))]
    sample = codes("slow layer: basis", held, lambda x: x)
    mean = sample.mean(axis=0, dtype=float).astype(np.float32)
    sample -= mean
    basis = _principal_subspace(sample, DIMENSIONS * layer.features, run.seed, threads)
    x = _product(sample, basis, threads)
    del sample

    def reduce(batch: np.ndarray) -> np.ndarray:
        return (batch - mean) @ basis

    if len(rows) > len(held):
        x = np.concatenate([x, codes("slow layer: replay", rows[len(held) :], reduce)])
    changes = NOISE * np.eye(x.shape[1]) / x.shape[1]
    if layer.eye_movement:
        again = np.arange(min(MOVES, MOVES_AN_IMAGE * len(rows))) % len(rows)
        moved = codes("slow layer: eye movements", rows[again], reduce, moved=True)
        changes += _scatter(lambda part: moved[part] - x[again[part]], len(again), threads)
        del moved
    covariance = _scatter(lambda part: x[part], len(x), threads)

    def solution(changes: np.ndarray) -> np.ndarray:
        with single_products():
            return slowness.solve(covariance, changes, layer.features)

    weights, count = solution(changes), min(layer.neighbours, len(x) - 1)
    for _ in range(NEIGHBOUR_ROUNDS if count else 0):
        features = normalize(_product(x, weights.T.astype(np.float32), threads))
        weights = solution(changes + _between_neighbours(x, features, count, threads))
    weights = _product(weights, basis.T.astype(float), threads)
    weights *= np.sign((weights**3).sum(axis=1, keepdims=True))  # so rounding swaps no ON and OFF
    return replace(layer, weights=weights, rest=(weights * mean).sum(axis=1))


def _product(a: np.ndarray, b: np.ndarray, threads: int) -> np.ndarray:
    return np.concatenate(list(in_order(lambda part: a[part] @ b, slices(len(a), 512), threads)))


def _scatter(rows: Callable[[slice], np.ndarray], count: int, threads: int) -> np.ndarray:
    """The second moments of `count` rows, scaled to a trace of 1."""

    def square(part: slice) -> np.ndarray:
        block = rows(part)
        return (block.T @ block).astype(float)

    total = sum(in_order(square, slices(count, 4096), threads), np.zeros(()))
    return total / max(np.trace(total), 1e-30)


def _principal_subspace(x: np.ndarray, count: int, seed: int, threads: int) -> np.ndarray:
    """Orthonormal columns that span most of the rows' variance, by one power iteration."""
    count = min(count, len(x) - 1, x.shape[1])  # centred rows span one direction fewer
    mixtures = generator(seed, "basis").standard_normal((len(x), count), np.float32)
    basis = _product(x.T, mixtures, threads)
    for turn in range(2):
        with single_products():
            basis = qr(basis, mode="economic", overwrite_a=True, check_finite=False)[0]
        if not turn:
            basis = _product(x.T, _product(x, basis, threads), threads)
    return basis


def _between_neighbours(
    x: np.ndarray, features: np.ndarray, count: int, threads: int
) -> np.ndarray:
    """The scatter of the changes from each row of `x` to its nearest by `features`."""

    def nearest(part: slice) -> np.ndarray:
        return closest(-features[part] @ features.T, count + 1).cells[:, 1:]

    other = np.concatenate(list(in_order(nearest, slices(len(x), 256), threads))).ravel()
    own = np.arange(len(x)).repeat(count)
    return _scatter(lambda part: x[own[part]] - x[other[part]], len(own), threads)
