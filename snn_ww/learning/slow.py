"""Training the slow layers, on replayed images, their moved copies and their nearest neighbours."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil, prod
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import qr

from snn_ww import slowness
from snn_ww.learning.lesson import Lesson
from snn_ww.network import Network, views
from snn_ww.network.layers import SlowFeatures, SlowPlaces
from snn_ww.network.spikes import closest
from snn_ww.support.parallel import in_order, single_products, slices
from snn_ww.support.seeds import generator
from snn_ww.support.values import expect

REPLAYED, REPLAYED_PIXELS, LEAST_REPLAYED = 40_000, 41_000_000, 2000
"""At most so many images are replayed, and of large ones fewer."""

REPLAYED_A_VIEW = 2.5
"""A layer that takes few views replays few images."""

KEPT_VALUES = 120_000_000
"""Codes of up to so many values are kept, so that the map need not have them encoded again."""

MOVES_AN_IMAGE = 4
"""The most moved copies of one image."""

BASIS_VALUES, BASIS_IMAGES = 200_000_000, 10_000
"""The most codes that are held whole, to find their principal subspace. The rest stream past."""

DIMENSIONS = 8
"""Of that subspace, for each slow feature."""

NEIGHBOUR_ROUNDS = 2
"""Times that neighbours are sought, each by the features that the last ones taught."""

TOGETHER = 256
"""Codes that are taken into that subspace at once, so that its basis is read less often."""

PLACE_NOISE, PLACE_POWER = 0.3, -0.15
"""At places: the `noise`, and the power of its variance by which each feature is scaled."""


def fit(layer: SlowFeatures, network: Network, lesson: Lesson) -> SlowFeatures:
    """Solve for the slowest features in one batch, within the codes' principal subspace."""
    run, images = lesson.run, lesson.inputs
    size = network.cost(images.shape)
    if len(images) < 2:
        raise ValueError("expected at least 2 images to learn slow features from, got 1")
    most = min(REPLAYED, max(REPLAYED_PIXELS // prod(images.shape[:2]), LEAST_REPLAYED))
    most = min(most, max(ceil(REPLAYED_A_VIEW * layer.views), LEAST_REPLAYED))
    rows = generator(run.seed, "replay").permutation(len(images))[:most]
    threads, at_once = run.backend.threads, max(run.backend.batch_values // size, 1)

    def codes(task: str, chosen: np.ndarray, then: Callable, moved: bool = False) -> np.ndarray:
        def work(batch: slice) -> np.ndarray:
            shown = images[chosen[batch]]
            if moved:
                shown = views.views_for(layer, shown, _generators(run.seed, batch))
            parts = [shown[part] for part in slices(len(shown), at_once)]
            return then(np.vstack([network.values(run.backend, x, layer.inputs) for x in parts]))

        together = size // max(TOGETHER // at_once, 1) or 1
        return np.concatenate(list(run.batches(task, len(chosen), together, work)))

    width = network.inputs_of(layer.name)
    for_basis = min(BASIS_IMAGES, max(BASIS_VALUES // width, 2))
    held = rows if len(rows) * width <= KEPT_VALUES else rows[:for_basis]
    sample = codes("slow layer: basis", held, lambda x: x)
    if held is rows:
        lesson.encoded[layer.name] = rows, sample
    mean = sample[:for_basis].mean(axis=0, dtype=float).astype(np.float32)
    centred = np.subtract(sample[:for_basis], mean, out=None if held is rows else sample)
    basis = _principal_subspace(centred, DIMENSIONS * layer.features, run.seed, threads)
    x = _product(centred, basis, threads)
    del centred

    def reduce(batch: np.ndarray) -> np.ndarray:
        return (batch - mean) @ basis

    further = [sample[for_basis:][part] for part in slices(len(held) - len(x), 512)]
    x = np.concatenate([x, *in_order(reduce, further, threads)])
    del sample, further
    if len(rows) > len(held):
        x = np.concatenate([x, codes("slow layer: replay", rows[len(held) :], reduce)])
    changes = layer.noise * np.eye(x.shape[1]) / x.shape[1]
    if layer.eye_movement or layer.zoom or layer.mirror or layer.recolour:
        again = np.arange(min(layer.views, MOVES_AN_IMAGE * len(rows))) % len(rows)
        moved = codes("slow layer: eye movements", rows[again], reduce, moved=True)
        changes += _scatter(lambda part: moved[part] - x[again[part]], len(again), threads)
        del moved
    covariance = _scatter(lambda part: x[part], len(x), threads)

    def solution(changes: np.ndarray) -> np.ndarray:
        with single_products():
            return slowness.solve(covariance, changes, layer.features)

    weights, count = solution(changes), min(layer.neighbours, len(x) - 1)
    for _ in range(NEIGHBOUR_ROUNDS if count else 0):
        features = _product(x, weights.T.astype(np.float32), threads)
        features /= np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-30)
        weights = solution(changes + _between_neighbours(x, features, count, threads))
    return _with_weights(layer, _product(weights, basis.T.astype(float), threads), mean)


def fit_places(layer: SlowPlaces, network: Network, lesson: Lesson) -> SlowPlaces:
    """Solve for the features of a place that change least when its image gets other colours."""
    run, images = lesson.run, lesson.glance

    def pairs(batch: slice) -> np.ndarray:
        other = views.recoloured(images[batch], layer.recolour, _generators(run.seed, batch))
        x, y = (network.values(run.backend, each, layer.inputs) for each in (images[batch], other))
        return np.stack([x, y])[:, x.any(axis=1)]

    size, threads = network.cost(images.shape[1:]), run.backend.threads
    x, y = np.hstack(list(run.batches(f"{layer.name} layer", len(images), size, pairs)))
    expect(len(x), "images that make the what layer fire", "only silent ones")
    mean, noise = x.mean(axis=0, dtype=float), PLACE_NOISE * np.eye(x.shape[1]) / x.shape[1]
    covariance = _scatter(lambda part: x[part] - mean, len(x), threads)
    changes = noise + _scatter(lambda part: y[part] - x[part], len(x), threads)
    weights = slowness.solve(covariance, changes, layer.features)
    variances = np.vecdot(weights @ covariance, weights)[:, None]
    return _with_weights(layer, weights * (variances + 1e-3) ** PLACE_POWER, mean)


def _generators(seed: int, batch: slice) -> views.Generators:
    """One for each image, because backends differ in their batches."""
    return [generator(seed, "eyes", i) for i in range(batch.start, batch.stop)]


def _with_weights(layer: Any, weights: np.ndarray, mean: np.ndarray) -> Any:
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
    pairs = np.arange(len(x)).repeat(count), other
    links = sparse.csr_array((np.ones(len(other), np.float32), pairs), (len(x), len(x)))
    laplacian = sparse.diags_array((links + links.T).sum(axis=0)).tocsr() - links - links.T
    parts = in_order(lambda part: x[part].T @ (laplacian[part] @ x), slices(len(x), 4096), threads)
    total = sum(parts, np.zeros((x.shape[1],) * 2))  # the sum over all pairs, in one product
    return (total + total.T) / max(2 * np.trace(total), 1e-30)
