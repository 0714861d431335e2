"""A sweep's data, in the form that travels to the workers."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np

from snn_ww.data import Dataset, Preprocessing, load_dataset
from snn_ww.data.labels import labelled_rows
from snn_ww.data.signals.content import Signals
from snn_ww.evaluation import validation_split
from snn_ww.job import versions
from snn_ww.sweep.plan import Sweep
from snn_ww.sweep.trial import FORM


def sweep_data(sweep: Sweep) -> Dataset:
    """Arrays alone: files are decoded here, once, and pictures at the working size."""
    data = load_dataset(sweep.data, image_shape=sweep.image_shape)
    if data.train_labels is None or (data.test_labels is None and sweep.split == "test"):
        raise ValueError(f"expected labels in {sweep.data}, to score the trials with, got none")
    if sweep.split == "validation":
        if len(data.train_labels) < 6:
            raise ValueError(f"expected at least 6 training images, got {len(data.train_labels)}")
        data = replace(data, test_labels=data.train_labels)  # the test part need have none
        data = validation_split(data)
        if not len(labelled_rows(data.test_labels)):
            raise ValueError(
                f"expected a class with two labelled images in {sweep.data}, "
                "to label with and to validate on, got none"
            )
    train, test = data.train_images, data.test_images
    if isinstance(train, Signals) and isinstance(test, Signals):  # each trial has its own sensor
        return replace(data, train_images=train.in_memory(), test_images=test.in_memory())
    if not isinstance(train, np.ndarray) or not isinstance(test, np.ndarray):
        form = (_shared(sweep, name) for name in FORM)
        preprocessing = Preprocessing.learn(train, sweep.image_shape, *form)
        train, test = preprocessing.apply(train), preprocessing.apply(test)
    return replace(data, train_images=np.asarray(train), test_images=np.asarray(test))


def _shared(sweep: Sweep, name: str) -> Any:
    """A setting of every trial. Files are decoded once, so the trials have to agree."""
    trials = [trial for search in sweep.searches.values() for trial in search]
    first, *others = (trial.form[name] for trial in trials)
    if differing := [value for value in others if value != first]:
        raise ValueError(
            f"expected one {name} for the files in {sweep.data}, got {first!r} and "
            f"{differing[0]!r}: run a sweep for each, with --set {name}=VALUE"
        )
    return first


def fingerprint(data: Dataset) -> str:
    """Follows the images, the labels and the version of snn-ww, and not where they were read."""
    digest = sha256(versions().get("snn-ww", "").encode())
    parts: list[Any] = [data.train_images, data.train_labels, data.test_images, data.test_labels]
    for part in parts[::2] if isinstance(parts[0], Signals) else ():
        parts += [repr(field) if np.ndim(field) == 0 else field for each in part for field in each]
    for array in (np.ascontiguousarray(p) for p in parts if not isinstance(p, Signals)):
        digest.update(f"{array.shape}{array.dtype}".encode())
        digest.update(array.view(np.uint8).data)
    return digest.hexdigest()
