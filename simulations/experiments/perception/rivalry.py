"""Alternation between two readings of an ambiguous digit in `cortex` (Li, section V-C)."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from simulations.experiments.polychrony.trials import by_image
from simulations.harness.claims import Claim, Measures, Observations
from snn_ww import Neuron, WhatWhereSOM
from snn_ww.data import Dataset
from snn_ww.evaluation import labels_of
from snn_ww.network.leaky import opposed
from snn_ww.polychrony.groups import Raster
from snn_ww.support.seeds import Rng, generator

BIN = 0.1
"""Seconds in which the class with most spikes is the percept."""

RECOVERY = 2.0
"""The time constant of adaptation, in seconds."""


@dataclass(frozen=True)
class Plan:
    pairs: int = 12
    seconds: float = 10.0
    adaptations: tuple[float, ...] = (0.0, 0.03, 0.3, 3.0)  # the claims are about the last


def adapting(model: WhatWhereSOM, step: float) -> WhatWhereSOM:
    """A copy in which each spike of a map cell lowers its resting level by `step` thresholds."""
    sheet, twin = model.network_["map"], copy(model)
    neuron = Neuron(
        "dv/dt = -(v + a) / tau : 1\nda/dt = -a / recovery : 1",
        reset="v = rest; a += step",
        constants={"tau": f"{sheet.tau}*second", "recovery": f"{RECOVERY}*second"}
        | {"rest": sheet.reset, "step": step},
    )
    twin.network_ = model.network_.with_layers(replace(sheet, neuron=neuron, input_gain=1.0))
    return twin


def percepts(spikes: Raster, cell_labels: np.ndarray) -> np.ndarray:
    """The class with most spikes in each bin that has any. `cell_labels` are the cells' classes."""
    classes, own = np.unique(cell_labels, return_inverse=True)
    bins, index = np.unique((spikes.times / BIN + 1e-9).astype(int), return_inverse=True)
    votes = np.zeros((len(bins), len(classes)))
    np.add.at(votes, (index, own[spikes.neurons]), 1)
    return classes[votes.argmax(axis=1)]


def durations(seen: np.ndarray) -> np.ndarray:
    """The seconds from each change of the percept to the next."""
    return BIN * np.diff(np.flatnonzero(seen[1:] != seen[:-1]))


def _pairs(data: Dataset, count: int, rng: Rng) -> np.ndarray:
    """Rows of random test images of two different classes, as (count, 2)."""
    labels = labels_of(data)[1]
    rows = rng.integers(len(labels), size=(20 * count, 2))
    return rows[labels[rows[:, 0]] != labels[rows[:, 1]]][:count]


def _gamma_shape(sequences: list[np.ndarray]) -> float:
    lengths = np.concatenate([durations(seen) for seen in sequences])
    return stats.gamma.fit(lengths, floc=0)[0] if len(np.unique(lengths)) > 1 else np.nan


def measure(seed: int, model: WhatWhereSOM, data: Dataset, plan: Plan) -> Observations:
    """Even blends of random pairs of digits, and one digit of each pair alone.

    `switches` are those a minute between the pair's two classes, and `elsewhere` is the share of
    time in which any other class is seen. Both are (blend or plain, adaptations).
    """
    rng, cell_labels = generator(seed, "rivalry"), model.cell_labels_.ravel()
    rows = _pairs(data, plan.pairs, rng)
    pairs, classes = model.preprocessing_.apply(data.test_images[rows.ravel()]), labels_of(data)[1]
    blends = np.asarray(pairs[::2] + pairs[1::2]) / 2
    switches, elsewhere = np.zeros((2, 2, len(plan.adaptations)))
    for row, images in reversed(list(enumerate([blends, pairs[::2]]))):
        for column, step in enumerate(plan.adaptations):
            watcher = adapting(model, step).set_params(duration=plan.seconds, random_state=seed)
            spikes = [by_image(watcher.record(x[None], ["map"]), "map")[0] for x in images]
            seen = [percepts(own, cell_labels) for own in spikes]
            rival = [own[np.isin(own, pair)] for own, pair in zip(seen, classes[rows], strict=True)]
            changes = np.mean([np.count_nonzero(own[1:] != own[:-1]) for own in rival])
            switches[row, column] = changes * 60 / plan.seconds
            elsewhere[row, column] = 1 - sum(map(len, rival)) / sum(map(len, seen))
    # From here on, `spikes` and `rival` are those of the blends under the last adaptation.
    readings = opposed(model.map_.weights)
    readings = readings / np.linalg.norm(readings, axis=1, keepdims=True)
    cosines = []
    for own, pair in zip(spikes, classes[rows], strict=True):
        counts = np.bincount(own.neurons, minlength=len(cell_labels)) * (
            cell_labels == pair[:, None]
        )
        if counts.any(axis=1).all():
            cosines.append(np.vecdot(*readings[counts.argmax(axis=1)]))
    lengths = np.concatenate([durations(own) for own in rival])
    return {
        "adaptations": plan.adaptations,
        "switches": switches,
        "elsewhere": elsewhere,
        "duration": lengths.mean(),
        "gamma_shape": _gamma_shape(rival),
        "shuffled_shape": _gamma_shape([rng.permutation(own) for own in rival]),
        "rivals_cosine": np.mean(cosines),
        "example": (blends[0], spikes[0], cell_labels, lengths),
    }


def claims(m: Measures) -> list[Claim]:
    blend, plain = m["switches"].swapaxes(0, 1)
    return [
        Claim(
            "switches a minute, blend less plain digit; the control does not adapt",
            (blend - plain)[:, -1],
            low=0,
            control=(blend - plain)[:, 0],
        ),
        Claim(
            "what adaptation adds to that difference",
            (blend - plain)[:, -1] - (blend - plain)[:, 0],
            low=0,
        ),
        Claim(
            "shape of the durations' gamma law less that of shuffled percepts",
            m["gamma_shape"] - m["shuffled_shape"],
            low=0,
        ),
        Claim("cosine between the two readings; x and -x give -1", m["rivals_cosine"], high=-0.5),
    ]
