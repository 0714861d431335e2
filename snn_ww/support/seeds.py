"""Random streams. Each follows from the model's seed and its purpose, so none has to be saved."""

from collections.abc import Iterator
from itertools import pairwise
from zlib import crc32

import numpy as np

Rng = np.random.Generator


def generator(seed: int, purpose: str, *index: int) -> Rng:
    return np.random.default_rng([seed, crc32(purpose.encode()), *index])


def per_image(
    seed: int, purpose: str, x: np.ndarray, starts: np.ndarray | None
) -> Iterator[tuple[slice, Rng]]:
    """Each image's rows of `x`, and a stream seeded by their content.

    An image so meets the same noise in any batch, on any thread and on both simulators.
    """
    for start, stop in pairwise(range(len(x) + 1) if starts is None else starts):
        yield slice(start, stop), generator(seed, purpose, crc32(x[start:stop].tobytes()))
