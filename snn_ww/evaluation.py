"""Accuracy as the docs report it: over draws of the labels, and under perturbations."""

from copy import copy
from typing import Any

import numpy as np

from snn_ww.data import Dataset, is_labelled
from snn_ww.data.labels import labelled_rows
from snn_ww.data.sampling import fair_order, is_fair, share_of_each_class
from snn_ww.estimators import WhatWhereSOM
from snn_ww.estimators.labelled import accuracy
from snn_ww.job import LABELS, draw_labels
from snn_ww.stages.links import ballots
from snn_ww.stages.names import Names
from snn_ww.support.seeds import generator

VALIDATION = 10_000
SUGGESTED = 30


def validation_split(data: Dataset) -> Dataset:
    """For tuning: 10,000 training images, or a sixth of them, stand in for the test set.

    They are the last ones if those are a fair sample, and else each class's share, drawn at random.
    Both parts have every class, but for a class of one image, which is learned from.
    """
    images, labels = data.train_images, labels_of(data)[0]
    cut = len(images) - (count := min(VALIDATION, len(images) // 6))
    if is_fair(labels, labels[cut:]) and np.isin(labels, labels[:cut]).all():
        return Dataset(images[:cut], labels[:cut], images[cut:], labels[cut:])
    held = share_of_each_class(labels, count)
    return Dataset(images[~held], labels[~held], images[held], labels[held])


def label_draws(
    model: WhatWhereSOM, data: Dataset, draws: int = 10, labels: int = LABELS
) -> np.ndarray:
    """Test accuracy after labelling a copy of a trained model with each random draw."""
    train_labels, test_labels = labels_of(data)
    model, scores, votes = copy(model), [], None
    for draw in range(draws):
        rows = draw_labels(train_labels, labels, 1000 * model.seed_ + draw, every_class=False)
        model.label(data.train_images[rows], train_labels[rows], keep=False)
        votes = model._answers(data.test_images).ballots if votes is None else votes
        scores.append(accuracy(model.names_.elected(votes), test_labels))
    return np.array(scores)


def label_budgets(model: WhatWhereSOM, data: Dataset, draws: int = 10) -> dict[str, list[float]]:
    """Test accuracy with spreading: from 600 random labels, one a class, suggested ones, and all.

    This is what `label`, `suggest` and `score` give, but shows each image to the map only once.
    """
    (train_labels, test_labels), sheet, run = labels_of(data), model.map_, model._run()
    links, leaders = model._new_links(data.train_images)
    links = getattr(model, "links_", links)
    votes = ballots(leaders, len(sheet))
    tested = model._leaders(run, model._open(data.test_images), None, links.voters + 1)
    seeds = range(1000 * model.seed_, 1000 * model.seed_ + draws)
    choices = {
        f"{LABELS} random": [draw_labels(train_labels, LABELS, seed) for seed in seeds],
        "1 a class": [draw_each_class(train_labels, 1, seed) for seed in seeds],
        f"{SUGGESTED} suggested": [links.suggest(sheet, leaders, SUGGESTED)],
        "all": [labelled_rows(train_labels)],
    }

    def score(rows: np.ndarray) -> float:
        names = Names.spread(sheet, links, votes[rows], train_labels[rows], None)
        return accuracy(names.elected(ballots(tested, len(sheet))), test_labels)

    return {budget: list(map(score, rows)) for budget, rows in choices.items()}


def draw_each_class(labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The rows of `count` random images of each class."""
    rng, classes = generator(seed, "labels"), np.unique(labels[is_labelled(labels)])
    return np.concatenate([rng.permutation(np.flatnonzero(labels == k))[:count] for k in classes])


def robustness(
    model: WhatWhereSOM, data: Dataset, levels: dict[str, list[Any]], images: int, seeds: int
) -> list[dict[str, Any]]:
    """Accuracy and spikes per image at each level of each perturbation, applied one at a time.

    Each seed draws its own noise, dead cells and labels. `accuracy` is with the labels that the
    intact circuit gave the map; `relabelled`, with the same examples shown to the perturbed one.
    """
    train_labels, test_labels = labels_of(data)
    chosen = np.arange(len(test_labels))[:images]
    if not is_fair(test_labels, test_labels[chosen]):
        chosen = fair_order(test_labels)[:images]
    shown, truth, results = data.test_images[chosen], test_labels[chosen], []
    for seed in range(seeds):
        rows = draw_labels(train_labels, LABELS, seed)
        examples = data.train_images[rows], train_labels[rows]
        intact = copy(model).set_params(random_state=seed).label(*examples, keep=False)
        for name, values in levels.items():
            for value in values:
                perturbed = copy(intact).set_params(**{name: value})
                votes, recording = perturbed._answers(shown).ballots, perturbed.record(shown[:20])
                results.append(
                    {
                        "perturbation": name,
                        "level": value,
                        "seed": seed,
                        "accuracy": accuracy(intact.names_.elected(votes), truth),
                        "relabelled": accuracy(
                            perturbed.label(*examples, keep=False).names_.elected(votes), truth
                        ),
                        "spikes": sum(map(len, recording.values())) / len(recording.images),
                    }
                )
    return results


def labels_of(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    if data.train_labels is None or data.test_labels is None:
        raise ValueError("expected training and test images with labels, got a part without")
    return data.train_labels, data.test_labels
