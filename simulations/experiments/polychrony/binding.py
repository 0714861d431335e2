"""Three kinds of binding, each as a choice between two stimuli (Li, sections II-D and VI-B)."""

from copy import copy
from dataclasses import dataclass, replace
from itertools import combinations, permutations, product
from typing import Any

import numpy as np

from simulations.experiments.polychrony import synthetic, trials
from simulations.harness.claims import Claim, Measures, Observations
from snn_ww.data import Dataset
from snn_ww.estimators import WhatWhereEncoder, WhatWhereSOM
from snn_ww.polychrony.groups import Raster
from snn_ww.polychrony.network import CEILING, LONGEST_DELAY, Network
from snn_ww.polychrony.simulation import simulate
from snn_ww.support.seeds import Rng, generator

TARGET, CHANCE = 0.95, (0.45, 0.55)

SCANS = tuple(product((False, True), (1, -1), (1, -1)))[1:]
"""The orders other than reading order: by columns or not, then each axis forwards or backwards."""

PAUSE, JITTER, BACKGROUND = 0.006, 0.0005, 0.01
"""Seconds between a word's symbols, their timing noise, and stray spikes a second and map cell."""

PATCH = 6
"""The radius, in map cells, of each of the two patches that a detector hears."""


@dataclass(frozen=True)
class Plan:
    digits: int = 500
    words: int = 6
    detectors: int = 4000
    scenes: int = 3000
    classes: int = 10
    trials: int = 80  # of each order: half to take its mean response, and half to test
    swaps: int = 40  # likewise, of each arrangement of two classes
    what_units: int = 190


def _turned(images: np.ndarray, scan: tuple[bool, int, int]) -> np.ndarray:
    by_columns, down, across = scan
    return np.ascontiguousarray((images.mT if by_columns else images)[:, ::down, ::across])


def rescanned(model: WhatWhereSOM, images: np.ndarray, scan: tuple[bool, int, int]) -> Any:
    """A model and images that make the same fixations as the given ones, in the order `scan`.

    The eye always goes in reading order. So the images are turned, and the features and the place
    fields with them: each cell then meets the same windows and positions as before.
    """
    network, twin = model.network_, copy(model)
    what, where, side = network["what"], network["where"], network.window
    features = _turned(what.weights.reshape(-1, side, side), scan).reshape(-1, side**2)
    turn, fields = np.diag(scan[1:]) @ np.eye(2)[:: -1 if scan[0] else 1], where.fields
    fields = replace(
        fields, mean=fields.mean @ turn.T, covariance=turn @ fields.covariance @ turn.T
    )
    twin.network_ = network.with_layers(
        replace(what, weights=features), replace(where, fields=fields)
    )
    return twin, _turned(images, scan)


def parallel(seed: int, model: WhatWhereSOM, data: Dataset, plan: Plan) -> Observations:
    """Does a digit scanned in another order give the same response, and hide that order?"""
    rng = generator(seed, "parallel")
    images = np.asarray(data.test_images)[rng.permutation(len(data.test_images))[: plan.digits]]

    def respond(model: WhatWhereSOM, images: np.ndarray) -> tuple[np.ndarray, ...]:
        recording = model.record(images, layers=["what", "pool"])
        what, size = trials.by_image(recording, "what"), recording["what"].size
        opening = [np.bincount(s.neurons[: len(s.neurons) // 4], minlength=size) for s in what]
        return recording.winners, trials.image_counts(recording, "pool"), np.array(opening)

    winners, pool, opening = respond(model, images)
    rival, results = np.roll(pool, 1, axis=0), []
    for scan in SCANS:
        new_winners, new_pool, new_opening = respond(*rescanned(model, images, scan))
        margin = np.abs(new_pool - rival).sum(axis=1) - np.abs(new_pool - pool).sum(axis=1)
        results.append(
            [
                (1 + np.sign(margin).mean()) / 2,
                trials.discrimination(pool, new_pool),
                (new_winners == winners).mean(),
                trials.discrimination(opening, new_opening),
            ]
        )
    names = "parallel", "parallel_control", "same_winner", "order_in_what"
    return dict(zip(names, np.mean(results, axis=0), strict=True))


def detectors(model: WhatWhereSOM, count: int, rng: Rng) -> Network:
    """The map's cells, then cells that hear two random patches of it, each after a random delay.

    One spike leaves a detector below threshold. Two fire it if they arrive together.
    """
    grid = model.map_.grid
    centres = rng.uniform(-0.5, grid.max(axis=0) + 0.5, (2 * count, 1, 2))
    heard = np.linalg.norm(grid - centres, axis=2) <= PATCH
    heard[1::2] &= ~heard[::2]  # or one spike could arrive twice
    patch, source = np.nonzero(heard)
    delay = rng.integers(1, LONGEST_DELAY + 1, 2 * count)[patch]
    cells, weight = np.zeros(len(grid) + count, bool), np.full(len(patch), CEILING)
    return Network(cells, source, len(grid) + patch // 2, delay, weight)


def _examples(data: Dataset, classes: Any, count: int, rng: Rng) -> np.ndarray:
    """Rows of test images, as (count, classes)."""
    pools = [np.flatnonzero(data.test_labels == label) for label in classes]
    return np.column_stack([rng.choice(pool, count, replace=False) for pool in pools])


def sequential(seed: int, model: WhatWhereSOM, data: Dataset, plan: Plan) -> Observations:
    """Do delay-tuned cells tell the six orders of three digits apart, in any handwriting?"""
    rng, inputs = generator(seed, "sequential"), len(model.map_)
    tuned = detectors(model, plan.detectors, rng)
    conditions = {
        "sequential_noisy": (tuned, 5 * BACKGROUND),
        "sequential_control": (replace(tuned, delay=np.ones_like(tuned.delay)), BACKGROUND),
        "sequential": (tuned, BACKGROUND),
    }
    orders, scores = list(permutations(range(3))), np.zeros((plan.words, len(conditions)))
    for word in scores:
        rows = _examples(data, rng.choice(10, 3, replace=False), len(orders) * plan.trials, rng)
        rows = np.take_along_axis(rows, np.repeat(orders, plan.trials, axis=0), axis=1)
        symbols = model.winners(data.test_images[rows.ravel()]).reshape(rows.shape)
        spoken = trials.in_turn([Raster(PAUSE * np.arange(3), cells) for cells in symbols])
        spoken, duration = synthetic.degraded(rng, spoken, JITTER), len(rows) * trials.TRIAL
        for index, (network, rate) in enumerate(conditions.values()):
            stimulus = Raster.joined(spoken, synthetic.poisson(rng, inputs, duration, rate))
            spikes = simulate(network, duration, stimulus, noise=0, learn=0).spikes
            counts = trials.trial_counts(spikes, len(rows), len(network))[:, inputs:]
            pairs = combinations(np.split(counts, len(orders)), 2)
            word[index] = np.mean([trials.discrimination(*pair) for pair in pairs])
    example = counts, data.test_images[rows[:: plan.trials]]
    return dict(zip(conditions, scores.mean(axis=0), strict=True)) | {"example": example}


def _side_by_side(images: Any, rows: np.ndarray) -> np.ndarray:
    return np.concatenate([images[rows[:, 0]], images[rows[:, 1]]], axis=2)


def what_with_where(seed: int, data: Dataset, plan: Plan) -> Observations:
    """Are two digits told from two others of the same classes in swapped places?"""
    rng = generator(seed, "scenes")
    scenes = rng.integers(len(data.train_images), size=(plan.scenes, 2))
    encoder = WhatWhereEncoder(what_units=plan.what_units, random_state=seed)
    encoder.fit(_side_by_side(data.train_images, scenes))
    scores = []
    for pair in combinations(range(plan.classes), 2):
        rows = _examples(data, pair, 2 * plan.swaps, rng)
        rows[plan.swaps :] = rows[plan.swaps :, ::-1]
        recording = encoder.record(_side_by_side(data.test_images, rows), layers=["what", "where"])
        counts = (trials.image_counts(recording, layer) for layer in ("where", "what"))
        scores.append([trials.discrimination(*np.split(np.sqrt(c), 2)) for c in counts])
    return dict(zip(("what_where", "what_where_control"), np.mean(scores, axis=0), strict=True))


def claims(m: Measures) -> list[Claim]:
    return [
        Claim("parallel: the same map cell wins", m["same_winner"], low=TARGET),
        *(
            claim
            for task in ("parallel", "sequential", "what_where")
            for claim in (
                Claim(f"{task}: share told apart", m[task], low=TARGET),
                Claim(f"{task}: its control", m[f"{task}_control"], *CHANCE),
            )
        ),
    ]
