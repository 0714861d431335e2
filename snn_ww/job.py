"""The whole job: load, learn without labels, label with a few, and test."""

import platform
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from time import perf_counter
from typing import Any

import numpy as np

from snn_ww.data import Dataset, load_dataset
from snn_ww.data.datasets import sense_at
from snn_ww.data.labels import class_counts, labelled_rows
from snn_ww.estimators import WhatWhereSOM
from snn_ww.parameters.presets import USUAL
from snn_ww.readout.labels import accuracy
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
    preset: str | None = None,
    labels: int | None = None,
    label_file: PathLike | None = None,
    **parameters: Any,
) -> Job:
    """Load the data and check the request. Keywords override the preset's parameters.

    `labels` is the number of training images whose label is used: by default 600, or all that
    have one if they are fewer. Every class gets at least one. Labels that could give no result,
    such as those of a single class, are refused. `data` and `label_file` are as for `load_dataset`.
    The preset is by default "paper" for images, and "events", "speech" or "trains" for signals.
    """
    start = perf_counter()
    preset = USUAL[sense_at(data)] if preset is None else preset
    model = WhatWhereSOM.from_preset(preset, **parameters)
    model.check_training()
    dataset = load_dataset(data, label_file, model.image_shape)
    if labels is None:
        counts = class_counts(dataset.train_labels)
        labels = min(max(LABELS, len(counts)), sum(counts.values()))
    draw_labels(dataset.train_labels, labels, seed=0)
    if not isinstance(dataset.test_images, np.ndarray):
        for _ in dataset.test_images:  # decoding finds a damaged file now, not after training
            pass
    if labels:
        _check_classes(dataset, labels)
    return Job(model, dataset, str(data), preset, labels, perf_counter() - start)


def _check_classes(data: Dataset, n_labels: int) -> None:
    """Refuse labels with which an accuracy would mean nothing."""
    trained, tested = list(class_counts(data.train_labels)), list(class_counts(data.test_labels))
    if len(trained) < 2:
        others = len(data.train_images) - len(labelled_rows(data.train_labels))
        raise ValueError(
            f"expected at least two classes to train on, got only {trained[0]!r} from "
            f"{data.label_source}"
            + f", and {others:,} images with no label or with -1" * (others > 0)
            + "; label a second class, or learn without labels (--labels 0)"
        )
    if n_labels < len(trained):
        raise ValueError(
            f"labels must be 0, or at least one for each of the {len(trained):,} classes, "
            f"got {n_labels:,}"
        )
    if tested and set(trained).isdisjoint(tested):
        raise ValueError(
            f"expected test images of the training classes, such as {trained[0]!r}, got only "
            f"others, such as {tested[0]!r}, from {data.label_source}; name the classes alike, "
            "and keep test images that have no label outside subfolders"
        )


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


def draw_labels(
    labels: np.ndarray | None, count: int, seed: int, every_class: bool = True
) -> np.ndarray:
    """The rows, in order, of `count` images drawn at random among those that have a label.

    With `every_class`, a class that the draw misses takes the place of the last image drawn whose
    class has another, as far as `count` allows. Without it the draw is the paper's.
    """
    rows = labelled_rows(labels)
    if not 0 <= count <= len(rows):
        raise ValueError(
            f"labels must be from 0 to the number of labelled images, {len(rows):,}, got {count:,}"
        )
    rows = generator(seed, "labels").permutation(rows)
    is_repeat = np.ones(len(rows), bool)
    if every_class and labels is not None:
        is_repeat[np.unique(labels[rows], return_index=True)[1]] = False
    return np.sort(rows[np.argsort(is_repeat, kind="stable")[:count]])


def versions() -> dict[str, str]:
    """Python's version, and those of the packages that shape a result."""
    found = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):  # a checkout runs without being installed
            found[package] = version(package)
    return found
