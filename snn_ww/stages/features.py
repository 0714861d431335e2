"""How a what layer learns its features, in either encoder."""

from collections.abc import Callable
from math import prod

import numpy as np
from tqdm.auto import tqdm

from snn_ww.data import Images, Preprocessing
from snn_ww.params import EncoderParams
from snn_ww.stages.run import Run, anneal
from snn_ww.state import Population
from snn_ww.support.parallel import slices
from snn_ww.support.seeds import generator

WHAT_ROUNDS = 5
"""Steps in which the what layer's rate falls."""

STUDY_PIXELS, STUDY_IMAGES = 4_000_000, 100
"""The encoder learns from a random part of the images: this many pixels, or this many images."""


def study(seed: int, form: Preprocessing, images: Images) -> np.ndarray:
    chosen = generator(seed, "study").permutation(len(images))
    return form.apply(images[chosen[: max(STUDY_PIXELS // prod(form.shape), STUDY_IMAGES)]])


def draw_windows(
    seed: int, images: np.ndarray, cut: Callable[[np.ndarray], np.ndarray], count: int
) -> np.ndarray:
    """About `count` random ones of the windows that `cut` gives, spread evenly over the images."""
    rng, drawn = generator(seed, "windows"), []
    for batch in slices(len(images), max(50_000 // images[0].size, 1)):
        windows = cut(images[batch])
        share = -(-count * (batch.stop - batch.start) // len(images))
        drawn.append(windows[rng.choice(len(windows), min(share, len(windows)), replace=False)])
    return np.concatenate(drawn)


def seed_what(
    rng: np.random.Generator, windows: np.ndarray, units: int, threshold: float
) -> Population:
    """A what layer that has not learned yet. Each cell starts as one of the windows."""
    if not len(windows):
        raise ValueError("expected images with something in them, got only blank ones")
    weights = windows[rng.choice(len(windows), units, replace=len(windows) < units)]
    return Population("what", weights.astype(float), (1, units), threshold)


def train_what(
    run: Run, params: EncoderParams, what: Population, windows: np.ndarray
) -> Population:
    order = np.resize(generator(run.seed, "what").permutation(len(windows)), params.what_windows)
    with run.progress("what layer", len(order), " windows") as bar:
        for index, part in enumerate(np.array_split(order, min(WHAT_ROUNDS, len(order)))):
            rate = anneal(params.what_rate, index / (WHAT_ROUNDS - 1))
            what = run.teach(what, windows, part, rate, 0.0, bar)
    return what


def stream_what(
    run: Run,
    params: EncoderParams,
    what: Population,
    windows: np.ndarray,
    seen: int,
    most: int,
    bar: tqdm,
) -> Population:
    """Learn from at most so many of a mini-batch's windows, after `seen` earlier ones."""
    order = generator(run.seed, "what", seen).permutation(len(windows))[:most]
    rate = anneal(params.what_rate, seen / params.what_windows)
    return run.teach(what, windows, order, rate, 0.0, bar)
