"""The whole job: load, learn without labels, label with a few, and test."""

import platform
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from time import perf_counter
from typing import Any

import numpy as np

from snn_ww.data import Dataset, load_dataset
from snn_ww.data.labels import labelled_rows
from snn_ww.estimators import WhatWhereSOM
from snn_ww.estimators.labelled import accuracy
from snn_ww.support.files import PathLike
from snn_ww.support.seeds import generator

LABELS = 600
"""The paper's number of labels: 1 % of MNIST's training images."""

PACKAGES = ("snn-ww", "numpy", "scipy", "numba", "scikit-learn", "brian2")


@dataclass(frozen=True)
class Job:
    """An untrained model and its data, checked as far as they can be before training."""

    model: WhatWhereSOM
    data: Dataset
    source: str
    preset: str
    n_labels: int
    load_seconds: float

    def describe(self) -> dict[str, Any]:
        """The part of the metrics that is known in advance."""
        parameters = self.model.get_params()
        del parameters["verbose"]
        return {
            "data": self.source,
            "preset": self.preset,
            "n_labels": self.n_labels,
            "n_train": len(self.data.train_images),
            "n_test": len(self.data.test_images),
            "parameters": parameters,
        }


@dataclass(frozen=True)
class Result:
    """A trained model, its answers, and the content of metrics.json."""

    model: WhatWhereSOM
    predictions: np.ndarray | None
    """For the test images; None if no labels named the map."""
    metrics: dict[str, Any]


def plan_job(
    data: PathLike = "sample",
    preset: str = "paper",
    labels: int | None = None,
    label_file: PathLike | None = None,
    **parameters: Any,
) -> Job:
    """Load the data and check the request. Keywords override the preset's parameters.

    `labels` is the number of training images whose label is used: by default 600, or all that
    have one if they are fewer. `data` and `label_file` are as for `load_dataset`.
    """
    start = perf_counter()
    model = WhatWhereSOM.from_preset(preset, **parameters)
    model._training(None)
    dataset = load_dataset(data, label_file, model.image_shape)
    if labels is None:
        labels = min(LABELS, len(labelled_rows(dataset.train_labels)))
    draw_labels(dataset.train_labels, labels, seed=0)
    if not isinstance(dataset.test_images, np.ndarray):
        for _ in dataset.test_images:  # decoding finds a damaged file now, not after training
            pass
    return Job(model, dataset, str(data), preset, labels, perf_counter() - start)


def run_job(job: Job, checkpoint: PathLike | None = None) -> Result:
    """Learn, label and test. `accuracy` is None unless both parts of the data have labels.

    >>> job = plan_job("sample", what_units=40, map_shape=(10, 10), random_state=0)
    >>> run_job(job).metrics["accuracy"] > 0.8
    True
    """
    model, data, clock = job.model, job.data, [perf_counter()]
    model.fit(data.train_images, checkpoint=checkpoint)
    clock.append(perf_counter())
    if job.n_labels and data.train_labels is not None:
        rows = draw_labels(data.train_labels, job.n_labels, model.seed_)
        model.label(data.train_images[rows], data.train_labels[rows])
    clock.append(perf_counter())
    predictions = model.predict(data.test_images) if job.n_labels else None
    clock.append(perf_counter())

    score = None
    if predictions is not None and data.test_labels is not None:
        score = accuracy(predictions, data.test_labels)
    steps = dict(zip(("learn", "label", "test"), np.diff(clock).tolist(), strict=True))
    steps = {"load": job.load_seconds} | steps
    metrics = {"accuracy": score, "seconds": sum(steps.values()), "step_seconds": steps}
    return Result(model, predictions, metrics | job.describe() | {"versions": versions()})


def draw_labels(labels: np.ndarray | None, count: int, seed: int) -> np.ndarray:
    """The rows, in order, of `count` images drawn at random among those that have a label."""
    rows = labelled_rows(labels)
    if not 0 <= count <= len(rows):
        raise ValueError(
            f"labels must be from 0 to the number of labelled images, {len(rows):,}, got {count:,}"
        )
    return np.sort(generator(seed, "labels").permutation(rows)[:count])


def versions() -> dict[str, str]:
    """Python's version, and those of the packages that shape a result."""
    found = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):  # a checkout runs without being installed
            found[package] = version(package)
    return found
