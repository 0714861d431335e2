"""Place fields as Gaussian mixtures: EM with BIC, and the online k-means update."""

from collections.abc import Sequence

import numpy as np

from snn_ww.network.weights import PlaceFields, log_density, monomials
from snn_ww.support.parallel import in_order, slices

VARIANCE_FLOOR = 1e-3
"""Added to every variance. It is about the blur of a 28 x 28 pixel grid in the object frame."""

MOST_FIELDS = 12
ITERATIONS = 20
MEMORY = 2000
"""Positions that an online field remembers, which keeps it able to follow its what cell."""

Mixture = tuple[np.ndarray, np.ndarray, np.ndarray]  # count, mean, covariance


def _from_sums(sums: np.ndarray) -> Mixture:
    """The M step: Gaussians from weighted sums of the monomials."""
    count = sums[..., 0] + 1e-9
    moments = sums / count[..., None]
    mean = moments[..., 1:3]
    spread = moments[..., [[3, 4], [4, 5]]] - mean[..., :, None] * mean[..., None, :]
    return count, mean, spread + VARIANCE_FLOOR * np.eye(2)


def _expectation_maximisation(terms: np.ndarray, mixture: Mixture) -> tuple[Mixture, np.ndarray]:
    """Refine one mixture per bank. `terms` is (banks, 6, positions), zero where padded."""
    for _ in range(ITERATIONS):
        count, mean, covariance = mixture
        prior = count / count.sum(axis=1, keepdims=True)
        shares = log_density(prior, mean, covariance).astype(np.float32) @ terms
        peak = shares.max(axis=1, keepdims=True)
        shares -= peak
        np.exp(np.maximum(shares, -40, out=shares), out=shares)
        total = shares.sum(axis=1, keepdims=True)
        shares /= total
        mixture = _from_sums((shares @ terms.mT).astype(float))
    return mixture, ((peak + np.log(total))[:, 0] * terms[:, 0]).sum(axis=1, dtype=float)


def _split(mixture: Mixture) -> Mixture:
    """One more field per bank: halve the one that spreads most positions furthest."""
    count, mean, covariance = mixture
    banks = np.arange(len(count))
    variances, axes = np.linalg.eigh(covariance)
    widest = (count * variances[..., 1]).argmax(axis=1)
    shift = 0.8 * axes[banks, widest, :, 1] * np.sqrt(variances[banks, widest, 1:])
    count, mean, covariance = (
        np.concatenate([part, part[banks, widest, None]], axis=1) for part in mixture
    )
    for half, sign in ((widest, 1), (-1, -1)):
        count[banks, half] /= 2
        mean[banks, half] += sign * shift
        covariance[banks, half] -= shift[:, :, None] * shift[:, None, :]
    return count, mean, covariance


def _grow(samples: Sequence[np.ndarray]) -> list[Mixture]:
    """Add fields to each bank until its BIC stops falling."""
    sizes = np.array([len(positions) for positions in samples])
    terms = np.zeros((len(samples), 6, max(sizes.max(), 1)), np.float32)
    for row, positions in zip(terms, samples, strict=True):
        row[:, : len(positions)] = monomials(positions).T
    mixture = _from_sums(terms.sum(axis=2, dtype=float)[:, None])
    best: dict[int, Mixture] = {}
    banks, lowest = np.arange(len(samples)), np.full(len(samples), np.inf)
    for size in range(1, MOST_FIELDS + 1):
        (count, mean, covariance), likelihood = _expectation_maximisation(terms, mixture)
        bic = (6 * size - 1) * np.log(np.maximum(sizes[banks], 2)) - 2 * likelihood
        better = bic < lowest
        best |= {banks[i]: (count[i], mean[i], covariance[i]) for i in np.flatnonzero(better)}
        if not better.any():
            break
        banks, terms, lowest = banks[better], terms[better], bic[better]
        mixture = _split((count[better], mean[better], covariance[better]))
    return [best[bank] for bank in range(len(samples))]


def fit_fields(samples: Sequence[np.ndarray], threads: int = 1) -> PlaceFields:
    """One mixture for each what cell's positions. A cell that never won gets a single field."""
    groups = in_order(lambda group: _grow(samples[group]), slices(len(samples), 24), threads)
    mixtures = [mixture for group in groups for mixture in group]
    bank = np.repeat(np.arange(len(samples)), [len(count) for count, _, _ in mixtures])
    return PlaceFields(bank, *(np.concatenate(part) for part in zip(*mixtures, strict=True)))


def ring_fields(banks: int, cells: int, rng: np.random.Generator) -> PlaceFields:
    """The start of online learning: in each bank, broad fields on a ring at a random angle."""
    angle = 2 * np.pi * (rng.random((banks, 1)) + np.arange(cells) / cells).ravel()
    return PlaceFields(
        bank=np.repeat(np.arange(banks), cells),
        count=np.full(len(angle), 5.0),
        mean=0.45 * np.column_stack([np.sin(angle), np.cos(angle)]),
        covariance=np.tile(0.1 * np.eye(2), (len(angle), 1, 1)),
    )


def update_fields(fields: PlaceFields, winners: np.ndarray, positions: np.ndarray) -> PlaceFields:
    """A mini-batch of Mahalanobis k-means: each field takes in the positions that it won."""
    bank_size = np.bincount(fields.bank, fields.count)[fields.bank]
    sums = monomials(fields.mean)
    sums[:, 3:] += (fields.covariance - VARIANCE_FLOOR * np.eye(2))[:, [0, 0, 1], [0, 1, 1]]
    sums *= (fields.count * np.minimum(1, MEMORY / bank_size))[:, None]
    np.add.at(sums, winners[winners >= 0], monomials(positions[winners >= 0]))
    count, mean, covariance = _from_sums(sums)
    return PlaceFields(fields.bank, np.maximum(count, 1), mean, covariance)
