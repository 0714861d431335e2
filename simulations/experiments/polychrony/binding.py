"""Three kinds of binding, each as a choice between two stimuli (Li, sections II-D and VI-B)."""

from copy import copy
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import Any

import numpy as np

from simulations.experiments.controls import untrained
from simulations.experiments.polychrony import divergent, synthetic, trials
from simulations.harness.claims import Claim, Measures, Observations, with_untrained
from snn_ww.data import Dataset
from snn_ww.estimators import WhatWhereEncoder, WhatWhereSOM
from snn_ww.evaluation import labels_of
from snn_ww.job import LABELS
from snn_ww.polychrony.groups import Raster
from snn_ww.polychrony.network import LONGEST_DELAY, Network
from snn_ww.polychrony.simulation import simulate
from snn_ww.support.seeds import Rng, generator

TARGET, CHANCE = 0.95, (0.45, 0.55)

GLANCE = 200
"""The fixations of a scan that leaves part of a digit unseen. A whole scan has about 350."""

PAUSE, JITTER, BACKGROUND = 0.006, 0.0005, 0.01
"""Seconds between a word's digits, their timing noise, and stray spikes a second and map cell."""

VOLLEY = 60
"""A digit is the spikes of so many map cells, which are the first to fire."""

FAN_IN, WEIGHT = 100, 4.0
"""The synapses of a detector, and their weight before it learns."""

PACE, ACTIVITY = 0.1, 0.05
"""The pace of its STDP against Izhikevich's, and the spikes a word that its scaling aims for."""


@dataclass(frozen=True)
class Plan:
    digits: int = 500
    words: int = 4
    detectors: int = 400
    lessons: int = 40  # examples of each order that the detectors learn from
    passes: int = 20
    scenes: int = 3000
    classes: int = 10
    trials: int = 80  # of each order: half to take its mean response, and half to test
    swaps: int = 40  # likewise, of each arrangement of two classes
    what_units: int = 190


def parallel(seed: int, model: WhatWhereSOM, data: Dataset, plan: Plan) -> Observations:
    """Does a digit give the same response along another scan path, and hide that path?"""
    rng = generator(seed, "parallel")
    images = np.asarray(data.test_images)[rng.permutation(len(data.test_images))[: plan.digits]]
    rows = rng.permutation(len(data.train_images))[:LABELS]

    def scanned(own: WhatWhereSOM) -> Observations:
        own = copy(own).label(data.train_images[rows], labels_of(data)[0][rows], keep=False)
        paths = own, own.with_scan_path("random", seed=seed)
        recordings = [each.record(images, layers=["what", "pool"]) for each in paths]
        glances = [own.with_scan_path("random", GLANCE, 2 * seed + turn) for turn in (0, 1)]
        answers = [each.predict(images) for each in glances]
        return {
            "same_winner": np.mean(recordings[0].winners == recordings[1].winners),
            "order_in_pool": trials.discrimination(
                *(trials.image_counts(recording, "pool") for recording in recordings)
            ),
            "order_in_what": trials.discrimination(*map(_opening, recordings)),
            "same_class": np.mean(answers[0] == answers[1]),
            "same_class_by_chance": np.mean(answers[0][:, None] == answers[1]),
        }

    return with_untrained(scanned(model), scanned(untrained(model, seed)))


def _opening(recording: Any) -> np.ndarray:
    """Each what cell's spikes among the first quarter of each image's."""
    what, size = trials.by_image(recording, "what"), recording["what"].size
    return np.array([np.bincount(s.neurons[: len(s.neurons) // 4], minlength=size) for s in what])


def detectors(inputs: int, count: int, rng: Rng) -> Network:
    """The map's cells, then cells that hear random ones of them after random delays."""
    source, target = rng.integers(inputs, size=count * FAN_IN), np.arange(count).repeat(FAN_IN)
    delay, weight = rng.integers(1, LONGEST_DELAY + 1, len(source)), np.full(len(source), WEIGHT)
    return Network(np.zeros(inputs + count, bool), source, inputs + target, delay, weight)


def _examples(data: Dataset, classes: Any, count: int, rng: Rng) -> np.ndarray:
    """Rows of test images, as (count, classes)."""
    pools = [np.flatnonzero(data.test_labels == label) for label in classes]
    return np.column_stack([rng.choice(pool, count, replace=False) for pool in pools])


def sequential(seed: int, model: WhatWhereSOM, data: Dataset, plan: Plan) -> Observations:
    """Do cells that learn by STDP tell the six orders of three digits apart, in new handwriting?"""
    rng, inputs = generator(seed, "sequential"), len(model.map_)
    naive = detectors(inputs, plan.detectors, rng)
    conditions = {
        "equal_delays": (replace(naive, delay=np.ones_like(naive.delay)), True),
        "without_stdp": (naive, False),
        "sequential": (naive, True),
    }
    orders, scores = list(permutations(range(3))), np.zeros((plan.words, len(conditions)))
    repeats, times = plan.lessons + plan.trials, np.repeat(PAUSE * np.arange(3), VOLLEY)
    is_lesson = np.arange(len(orders) * repeats) % repeats < plan.lessons
    for word in scores:
        rows = _examples(data, rng.choice(10, 3, replace=False), len(is_lesson), rng)
        rows = np.take_along_axis(rows, np.repeat(orders, repeats, axis=0), axis=1)
        cells = model.best_matches(data.test_images[rows.ravel()], VOLLEY).cells
        lessons, tests = (
            [Raster(times, own) for own in cells.reshape(len(rows), -1)[part]]
            for part in (is_lesson, ~is_lesson)
        )
        duration = len(tests) * trials.TRIAL
        stimulus = Raster.joined(
            synthetic.degraded(rng, trials.in_turn(tests), JITTER),
            synthetic.poisson(rng, inputs, duration, BACKGROUND),
        )
        for index, (network, stdp) in enumerate(conditions.values()):
            network = divergent.train(network, lessons, plan.passes, rng, PACE * stdp, ACTIVITY)
            spikes = simulate(network, duration, stimulus, noise=0, learn=0).spikes
            counts = trials.trial_counts(spikes, len(tests), len(network))[:, inputs:]
            pairs = combinations(np.split(counts, len(orders)), 2)
            word[index] = np.mean([trials.discrimination(*pair) for pair in pairs])
    example = counts, data.test_images[rows[::repeats]]
    return dict(zip(conditions, scores.mean(axis=0), strict=True)) | {"example": example}


def _side_by_side(images: Any, rows: np.ndarray) -> np.ndarray:
    return np.concatenate([images[rows[:, 0]], images[rows[:, 1]]], axis=2)


def what_with_where(seed: int, data: Dataset, plan: Plan) -> Observations:
    """Are two digits told from two others of the same classes in swapped places?"""
    rng = generator(seed, "scenes")
    scenes = rng.integers(len(data.train_images), size=(plan.scenes, 2))
    encoder = WhatWhereEncoder(what_units=plan.what_units, random_state=seed)
    encoder.fit(_side_by_side(data.train_images, scenes))
    shown = []
    for pair in combinations(range(plan.classes), 2):
        rows = _examples(data, pair, 2 * plan.swaps, rng)
        rows[plan.swaps :] = rows[plan.swaps :, ::-1]
        shown.append(_side_by_side(data.test_images, rows))

    def told_apart(own: WhatWhereEncoder) -> Observations:
        layers, scores = ["where", "what"], []
        for images in shown:
            recording = own.record(images, layers=layers)
            counts = (trials.image_counts(recording, layer) for layer in layers)
            scores.append([trials.discrimination(*np.split(np.sqrt(c), 2)) for c in counts])
        return dict(zip(("swap_by_where", "swap_by_what"), np.mean(scores, axis=0), strict=True))

    return with_untrained(told_apart(encoder), told_apart(untrained(encoder, seed)))


def claims(m: Measures) -> list[Claim]:
    def learned(text: str, name: str) -> Claim:
        return Claim(text, m[name], low=TARGET, control=m[f"untrained {name}"])

    return [
        learned("parallel: the same map cell wins after whole scans", "same_winner"),
        learned(f"parallel: the same class after {GLANCE} fixations", "same_class"),
        Claim("sequential: orders told apart", m["sequential"], TARGET, control=m["without_stdp"]),
        Claim("sequential: what STDP adds", m["sequential"] - m["without_stdp"], low=0),
        Claim("sequential: what the delays add", m["sequential"] - m["equal_delays"], low=0),
        learned("what with where: swaps told apart by where cells", "swap_by_where"),
        Claim("what with where: what cells are at chance", m["swap_by_what"], *CHANCE),
    ]
