"""Alternation between two readings of an ambiguous digit (Li, section V-C)."""

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from simulations.experiments.perception.competition import ADAPTATION, NOISE, compete
from simulations.harness.claims import Claim, Measures, Observations
from snn_ww.data import Dataset
from snn_ww.estimators import WhatWhereSOM
from snn_ww.polychrony.groups import Raster
from snn_ww.support.seeds import Rng, generator

BIN = 0.1
"""Seconds in which the class with most spikes is the percept."""

MIXES, CANDIDATES = np.linspace(0.2, 0.8, 13), 4

CONDITIONS = {
    "both": (ADAPTATION, NOISE),
    "adaptation": (ADAPTATION, 0.0),
    "noise": (0.0, NOISE),
    "neither": (0.0, 0.0),
}


def dominance(spikes: Raster, cell_labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """When the percept changes, and to which class. `cell_labels` are the cells' classes."""
    classes, own = np.unique(cell_labels, return_inverse=True)
    bins, index = np.unique((spikes.times / BIN + 1e-9).astype(int), return_inverse=True)
    votes = np.zeros((len(bins), len(classes)))
    np.add.at(votes, (index, own[spikes.neurons]), 1)
    percepts = votes.argmax(axis=1)
    changes = 1 + np.flatnonzero(np.diff(percepts))
    return BIN * bins[changes], classes[percepts[changes]]


def _distances(model: WhatWhereSOM, images: np.ndarray) -> np.ndarray:
    return cdist(model.transform(images), model.map_.weights)


def ambiguous(
    model: WhatWhereSOM, images: np.ndarray, count: int, rng: Rng
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Blends of two digits, one digit of each, and the nearest map cell of either class.

    Of CANDIDATES pairs for each, in all MIXES, they are those in which both classes come nearest.
    """
    cell_labels = model.cell_labels_.ravel()
    found: list[tuple] = []
    brightest = np.float32(images.max())
    if len(set(model.predict(images[:200])) - {-1}) < 2:
        raise ValueError("expected images that the model puts in several classes, got one class")
    while len(found) < CANDIDATES * count:
        pair = images[rng.choice(len(images), 2, replace=False)] / brightest
        if len(classes := np.unique(model.predict(pair))) < 2:
            continue
        blends = np.tensordot(np.column_stack([MIXES, 1 - MIXES]), pair, 1).clip(0, 1)
        distances = _distances(model, blends)
        own = np.where(cell_labels == classes[:, None, None], distances, np.inf)
        lag = own.min(axis=2).max(axis=0) / distances.min(axis=1)
        best = lag.argmin()
        found.append((lag[best], blends[best], pair[0], own[:, best].argmin(axis=1)))
    _, blend, plain, rivals = zip(*sorted(found, key=lambda row: row[0])[:count], strict=True)
    return np.array(blend), np.array(plain), np.array(rivals)


def measure(
    seed: int, model: WhatWhereSOM, data: Dataset, count: int, seconds: float
) -> Observations:
    """Switches a minute in each of the CONDITIONS, and dominance under noise and adaptation."""
    rng, cell_labels = generator(seed, "rivalry"), model.cell_labels_.ravel()
    blends, plain, rivals = ambiguous(model, np.asarray(data.test_images), count, rng)

    def watch(images: np.ndarray, condition: str) -> list[Raster]:
        return [compete(d, seconds, rng, *CONDITIONS[condition]) for d in _distances(model, images)]

    views = [*(watch(blends, condition) for condition in CONDITIONS), watch(plain, "both")]
    changes = [[dominance(spikes, cell_labels)[0] for spikes in view] for view in views]
    durations = np.concatenate([np.diff(times) for times in changes[0]])
    gamma = stats.gamma.fit(durations, floc=0)
    centred = model.map_.weights - model.map_.weights.mean(axis=0)
    cosines = 1 - cdist(centred[rivals[:, 0]], centred[rivals[:, 1]], "cosine").diagonal()
    return {
        "switches": [np.mean([len(times) for times in own]) * 60 / seconds for own in changes],
        "duration": durations.mean(),
        "variation": durations.std() / durations.mean(),
        "gamma_shape": gamma[0],
        "rivals_cosine": cosines.mean(),
        "example": (blends[0], views[0][0], cell_labels, durations, gamma),
    }


def claims(m: Measures) -> list[Claim]:
    both, _, noise, neither, plain = m["switches"].T
    return [
        Claim("switches a minute, ambiguous less plain", both - plain, low=0),
        Claim("switches a minute, with less without noise and adaptation", both - neither, low=0),
        Claim("switches a minute that adaptation adds to noise", both - noise, low=0),
        Claim(
            "shape of the durations' gamma law; 1 has no typical length", m["gamma_shape"], low=1
        ),
        Claim("cosine between the two readings; x and -x give -1", m["rivals_cosine"], high=-0.5),
    ]
