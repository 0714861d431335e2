"""Showing digits in trials, and reading the responses."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist

from snn_ww.estimators import WhatWhereSOM
from snn_ww.polychrony.groups import Raster
from snn_ww.recording import Recording

TRIAL = 0.2
"""Seconds from one trial to the next: enough for a response to end and the cells to recover."""

LEAD = 0.01
"""Seconds from a trial's start to its stimulus, so that jitter keeps each spike in its trial."""


def in_turn(stimuli: Sequence[Raster]) -> Raster:
    """One trial for each stimulus."""
    starts = LEAD + TRIAL * np.arange(len(stimuli))
    times = [start + stimulus.times for start, stimulus in zip(starts, stimuli, strict=True)]
    return Raster(np.concatenate(times), np.concatenate([s.neurons for s in stimuli]))


def trial_of(times: np.ndarray) -> np.ndarray:
    return (times / TRIAL + 1e-9).astype(int)


def trial_counts(spikes: Raster, trials: int, cells: int) -> np.ndarray:
    """Spikes in each trial and cell."""
    flat = np.bincount(trial_of(spikes.times) * cells + spikes.neurons, minlength=trials * cells)
    return flat.reshape(trials, cells)


def by_image(recording: Recording, layer: str) -> list[Raster]:
    """A layer's spikes during each image, timed from its start."""
    spikes = recording[layer]
    return [
        Raster(spikes.times[own] - start, spikes.neurons[own])
        for start, stop in pairwise(recording.image_times)
        for own in [spikes.between(start, stop)]
    ]


def image_counts(recording: Recording, layer: str) -> np.ndarray:
    """A layer's spikes for each image and cell."""
    size = recording[layer].size
    return np.array([np.bincount(s.neurons, minlength=size) for s in by_image(recording, layer)])


def fixation_winners(recording: Recording, layer: str) -> np.ndarray:
    """The what or where cell that fires first at each fixation, or -1."""
    spikes, lag = recording[layer], recording.where_lag if layer == "where" else 0
    fixation = np.searchsorted(recording.fixation_times + lag, spikes.times, "right") - 1
    fixation, first = np.unique(fixation, return_index=True)
    winners = np.full(len(recording.fixation_times), -1)
    winners[fixation] = spikes.neurons[first]
    return winners


def glances(model: WhatWhereSOM, images: np.ndarray, seconds: float) -> list[Raster]:
    """Each image's what and where spikes, replayed at so many seconds a fixation.

    Where cells are numbered after the what cells. A cell fires once, when it first wins a fixation.
    """
    recording = model.record(images, layers=["what", "where"])
    what, where = (fixation_winners(recording, layer) for layer in ("what", "where"))
    cells = np.column_stack([what, np.where(where < 0, -1, where + recording["what"].size)])
    result, owners = [], recording.fixation_images
    for image in range(len(images)):
        own = cells[owners == image].ravel()
        neurons, first = np.unique(own, return_index=True)
        result.append(Raster(seconds * (first // 2), neurons).take(neurons >= 0))
    return result


def discrimination(one: np.ndarray, other: np.ndarray) -> float:
    """How often responses, as (trials, cells), to two stimuli are told apart. Ties count half.

    The first half of each gives its mean response. A later one is assigned to the nearer mean.
    """
    half = len(one) // 2
    means = [one[:half].mean(axis=0), other[:half].mean(axis=0)]
    margins = [np.diff(cdist(one[half:], means)), -np.diff(cdist(other[half:], means))]
    return float((1 + np.sign(np.concatenate(margins)).mean()) / 2)
