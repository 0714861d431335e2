"""Random streams. Each follows from the model's seed and its purpose, so none has to be saved."""

from collections.abc import Iterator
from itertools import pairwise, repeat
from typing import Any
from zlib import crc32

import numpy as np

Rng = np.random.Generator


def generator(seed: int, purpose: str, *index: int) -> Rng:
    return np.random.default_rng([seed, crc32(purpose.encode()), *index])


def trial_seed(seed: int, trial: int | np.ndarray) -> Any:
    """The seed of a trial's noise, or an array of them for an array of trials."""
    if isinstance(trial, np.ndarray):
        return np.array([trial_seed(seed, each) for each in trial.tolist()], object)
    return int(generator(seed, "trial", trial).integers(2**63)) if trial else seed


def per_image(
    seed: int | np.ndarray, purpose: str, x: np.ndarray, starts: np.ndarray | None
) -> Iterator[tuple[slice, Rng]]:
    """Each image's rows of `x`, and a stream from their content and the seed, or their own seed.

    An image so meets the same noise in any batch, on any thread and on both simulators.
    """
    images = list(pairwise(range(len(x) + 1) if starts is None else starts))
    seeds = seed if isinstance(seed, np.ndarray) else repeat(seed, len(images))
    for (start, stop), own in zip(images, seeds, strict=True):
        yield slice(start, stop), generator(own, purpose, crc32(x[start:stop].tobytes()))
