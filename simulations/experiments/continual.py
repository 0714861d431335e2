"""Experiments on what is new: noticing unseen classes, and learning classes in sequence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np
from sklearn.base import clone
from sklearn.metrics import recall_score, roc_auc_score

from simulations.experiments.labels import draw_each_class
from snn_ww.data import Dataset
from snn_ww.data.images import Images
from snn_ww.estimators import WhatWhereSOM
from snn_ww.evaluation import labels_of
from snn_ww.support.parallel import slices

LABELS_A_CLASS = 60
CHUNK = 500
"""Images in one call to `partial_fit`."""


class Moment(NamedTuple):
    """A model after one task of a sequence, and its labels."""

    images: int
    recall: np.ndarray  # of every class, on the test set
    accuracy: float
    cell_labels: np.ndarray
    cells: int
    renamed: int  # cells of the moment before that now stand for another class


def novelty_auroc(
    model: WhatWhereSOM, data: Dataset, familiar: Sequence[int], most: int | None = None
) -> float:
    """Train all layers on at most so many images of some classes; how well the others stand out."""
    train_labels, test_labels = labels_of(data)
    model = clone(model).fit(data.train_images[np.isin(train_labels, familiar)][:most])
    return auroc(model.novelty(data.test_images), ~np.isin(test_labels, familiar))


def auroc(novelty: np.ndarray, is_novel: np.ndarray) -> float:
    return float(roc_auc_score(is_novel, np.nan_to_num(novelty)))


def in_sequence(
    model: WhatWhereSOM, data: Dataset, tasks: Sequence[Sequence[int]]
) -> Iterator[Moment]:
    """Stream each task's classes with no sign of the change, and then label those classes alone.

    A map that does not grow changes its cells' meaning, so it is named anew each time, with the
    examples of all classes so far.
    """
    (train_labels, test_labels), model = labels_of(data), clone(model)
    examples = draw_each_class(train_labels, LABELS_A_CLASS, cast(int, model.random_state or 0))
    known: list[int] = []
    shown, before = 0, np.empty(0, int)
    for task in tasks:
        rows = np.flatnonzero(np.isin(train_labels, task))
        for chunk in slices(len(rows), CHUNK):
            model.partial_fit(data.train_images[rows[chunk]])
        shown, known = shown + len(rows), [*known, *task]
        chosen = examples[np.isin(train_labels[examples], task if model.growth else known)]
        predictions = model.label(data.train_images[chosen], train_labels[chosen]).predict(
            data.test_images
        )
        cell_labels = model.cell_labels_.ravel()[: len(model.map_)]
        yield Moment(
            shown,
            recall_score(test_labels, predictions, labels=np.unique(test_labels), average=None),
            float(np.mean(predictions == test_labels)),
            model.cell_labels_,
            len(cell_labels),
            int(np.count_nonzero(cell_labels[: len(before)] != before)),
        )
        before = cell_labels


def joined(first: Dataset, second: Dataset, seed: int) -> Dataset:
    """Two sets of one image size as one, shuffled. The second's classes follow the first's."""
    offset = labels_of(first)[0].max() + 1

    def part(a: Images, b: Images, index: int) -> tuple[np.ndarray, np.ndarray]:
        labels = np.concatenate([labels_of(first)[index], labels_of(second)[index] + offset])
        order = np.random.default_rng(seed).permutation(len(labels))
        return np.concatenate([np.asarray(a), np.asarray(b)])[order], labels[order]

    train = part(first.train_images, second.train_images, 0)
    return Dataset(*train, *part(first.test_images, second.test_images, 1))
