"""Section VI-A: the autoencoder's capacity, its recall from damaged cues, and its growth."""

from collections.abc import Sequence
from itertools import count, pairwise

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from simulations.experiments.directfit.digits import Digits
from simulations.experiments.directfit.distortions import noisy, occluded
from simulations.harness.series import Points
from snn_ww.directfit import AsymmetricAutoencoder
from snn_ww.plots.canvas import mosaic
from snn_ww.support.seeds import generator

CLOSE = 0.2
"""An item is recalled if the state ends within this share of the item's length from it."""


def shapes(features: int, encoder: Sequence[int], decoder: Sequence[int]) -> dict[str, dict]:
    """An asymmetric network, the smallest symmetric one with as many parameters, and its mirror."""

    def parameters(*hidden: int) -> int:
        return sum(
            (inputs + 1) * outputs for inputs, outputs in pairwise([features, *hidden, features])
        )

    code, layers, wanted = encoder[-1], len(decoder), parameters(*encoder, *decoder)
    sides = ([width] * layers for width in count(1))
    side = next(side for side in sides if parameters(*side, code, *side) >= wanted)
    return {
        "larger decoder": {"encoder": encoder, "decoder": decoder},
        "symmetric": {"encoder": [*side, code], "decoder": side},
        "larger encoder": {"encoder": [*decoder[::-1], code], "decoder": encoder[-2::-1]},
    }


def _close(states: np.ndarray, items: np.ndarray) -> np.ndarray:
    return np.linalg.norm(states - items, axis=(1, 2)) < CLOSE * np.linalg.norm(items, axis=(1, 2))


def capacity(
    train: Digits, test: Digits, loads: Sequence[int], networks: dict, steps: int, seed: int
) -> Points:
    """Items that are attractors at each load; at the middle one, recall from damaged cues."""
    for name, shape in networks.items():
        for load in loads:
            items, random = train.halved[:load], generator(seed, "cues")
            memory = AsymmetricAutoencoder(**shape, n_steps=steps, random_state=seed).fit(items)
            attractors = _close(memory.recall(noisy(items, 0.05, random)), items).sum()
            yield "capacity", name, load, attractors
            if load == loads[len(loads) // 2]:
                yield "parameters", name, "count", memory.n_parameters_
                yield from _cued(name, memory, items, random)
                yield from _unseen(name, memory, items, train.labels, test)


def _cued(
    name: str, memory: AsymmetricAutoencoder, items: np.ndarray, random: np.random.Generator
) -> Points:
    shown = [items]
    for panel, damage, levels in (
        ("occlusion", occluded, (0.15, 0.3, 0.45, 0.6)),
        ("noise", noisy, (0.1, 0.2, 0.3, 0.4, 0.6)),
    ):
        for level in levels:
            cues = damage(items, level, random)
            yield panel, name, level, _close(ends := memory.recall(cues), items).mean()
            shown += [cues, ends] if level == 0.3 else []
    tiles = np.array(shown)[:, :8]
    yield "examples", name, "", mosaic(tiles)


def _unseen(
    name: str, memory: AsymmetricAutoencoder, items: np.ndarray, labels: np.ndarray, test: Digits
) -> Points:
    """Where new digits end: at a stored item or elsewhere, and how often near their class."""
    ends, flat = memory.recall(test.halved), items.reshape(len(items), -1)
    before, after = (
        pairwise_distances_argmin(x.reshape(len(x), -1), flat) for x in (test.halved, ends)
    )
    yield "unseen", name, "ends at a stored item", _close(ends, items[after]).mean()
    yield "unseen", name, "class before", np.mean(labels[before] == test.labels)
    yield "unseen", name, "class after", np.mean(labels[after] == test.labels)


def growth(train: Digits, each: int, classes: int, steps: int, seed: int) -> Points:
    """Attractors while the classes arrive one at a time, through the escape mechanism."""
    random = generator(seed, "growth")
    order = random.permutation(np.unique(train.labels))[:classes]
    batches = [train.halved[train.labels == label][:each] for label in order]
    for name, cells in (("growing", 16), ("fixed", 0)):
        memory = AsymmetricAutoencoder(decoder=(64, 64), growth=cells, n_steps=steps)
        memory.set_params(random_state=seed).fit(batches[0])
        for met, batch in enumerate(batches, 1):
            if met > 1:
                yield "escaped", name, "novel before", memory.escape(batch).mean()
                yield "escaped", name, "novel after", memory.is_novel(batch).mean()
            items = np.concatenate(batches[:met])
            attractors = _close(memory.recall(noisy(items, 0.05, random)), items).sum()
            yield "growth", name, met, attractors
