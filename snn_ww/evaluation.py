"""Accuracy as sweeps and the docs report it: a validation split, and draws of the labels."""

from copy import copy
from typing import Any

import numpy as np

from snn_ww.data import Dataset, as_labels
from snn_ww.data.sampling import is_fair, share_of_each_class
from snn_ww.estimators import WhatWhereSOM
from snn_ww.job import LABELS, draw_labels
from snn_ww.readout.labels import accuracy

VALIDATION = 10_000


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
        votes = model.answers(data.test_images).votes if votes is None else votes
        scores.append(accuracy(model.readout_.cell_labels().predict(votes), test_labels))
    return np.array(scores)


def speed_accuracy(
    model: WhatWhereSOM, X: Any, y: Any, times: Any = None, fixations: Any = None
) -> np.ndarray:
    """A labelled model's accuracy at several moments, from what it has seen until then.

    Parameters
    ----------
    model : one that scans, along any path, or a retinotopic one.
    X, y : the images and a class for each, as for `score`.
    times, fixations : either seconds or numbers of fixations, as for `predict_over_time`.

    Returns
    -------
    The share of right answers from 0 to 1, as (moments,). To have no answer yet is wrong.
    """
    labels = as_labels(y, len(images := model.open(X)))
    answers = model.predict_over_time(images, times, fixations)
    return np.array([accuracy(column, labels) for column in answers.T])


def labels_of(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    if data.train_labels is None or data.test_labels is None:
        raise ValueError("expected training and test images with labels, got a part without")
    return data.train_labels, data.test_labels
