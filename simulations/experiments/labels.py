"""Accuracy from few labels to all, chosen in several ways."""

from collections.abc import Iterator

import numpy as np

from snn_ww.data import Dataset, is_labelled
from snn_ww.data.labels import labelled_rows
from snn_ww.estimators import WhatWhereSOM
from snn_ww.evaluation import labels_of
from snn_ww.job import LABELS, draw_labels
from snn_ww.model.classifier import VOTERS
from snn_ww.readout import CellLabels, Links, votes_of
from snn_ww.readout.labels import accuracy
from snn_ww.support.seeds import generator

SUGGESTED = 30


def label_budgets(
    model: WhatWhereSOM, data: Dataset, draws: int = 10
) -> Iterator[tuple[str, float]]:
    """Test accuracy in %, with spreading: from 600 random labels, one a class, suggested, and all.

    This is what `label`, `suggest` and `score` give, but shows each image to the map only once.
    """
    (train_labels, test_labels), sheet, links = labels_of(data), model.map_, model.readout_.links
    count = (links.voters if links else VOTERS) + 1
    matches, tested = (model.best_matches(x, count) for x in (data.train_images, data.test_images))
    links = links or Links.none(VOTERS).with_inputs(matches, len(sheet))
    votes = votes_of(matches, len(sheet))
    seeds = range(1000 * model.seed_, 1000 * model.seed_ + draws)
    choices = {
        f"{LABELS} random": [
            draw_labels(train_labels, LABELS, seed, every_class=False) for seed in seeds
        ],
        "1 a class": [draw_each_class(train_labels, 1, seed) for seed in seeds],
        f"{SUGGESTED} suggested": [links.suggest(sheet, matches, SUGGESTED)],
        "all": [labelled_rows(train_labels)],
    }

    def score(rows: np.ndarray) -> float:
        cell_labels = CellLabels.spread(sheet, links, votes[rows], train_labels[rows], None)
        return accuracy(cell_labels.predict(votes_of(tested, len(sheet))), test_labels)

    return ((budget, 100 * score(rows)) for budget, own in choices.items() for rows in own)


def draw_each_class(labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The rows of `count` random images of each class."""
    rng, classes = generator(seed, "labels"), np.unique(labels[is_labelled(labels)])
    return np.concatenate([rng.permutation(np.flatnonzero(labels == k))[:count] for k in classes])
