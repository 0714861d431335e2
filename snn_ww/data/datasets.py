"""Data sets with a training part and a test part."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from snn_ww.data.arrays import Shape, as_shape, lazily
from snn_ww.data.download import PUBLISHED, fetch
from snn_ww.data.folders import files_in, find_label_table, read_folder, with_table
from snn_ww.data.images import Images, ImageSet
from snn_ww.data.label_table import read_label_table
from snn_ww.data.labels import as_labels, is_labelled
from snn_ww.data.listing import find_part_folders
from snn_ww.data.reader import as_inputs, read_images, read_parts, with_labels
from snn_ww.data.signals.files import sense_of_file
from snn_ww.support.sensed import sense_of

SAMPLE = Path(__file__).with_name("sample.npz")
"""6,000 of MNIST's training images (Yann LeCun, Corinna Cortes and Christopher J. C. Burges)."""

NAMED = ("sample", *PUBLISHED)
"""The data sets that need no path."""

_LARGEST_COPY = 100_000_000
"""Bytes of an array above which its shuffled parts are views that are read on demand."""


@dataclass(frozen=True)
class Dataset:
    """Training and test images, with their labels (see `as_labels`) if the source has any.

    Images have the shape (images, height, width), and in colour a last axis of channels. Labels
    have the shape (images,) or are None.
    """

    train_images: Images
    train_labels: np.ndarray | None
    test_images: Images
    test_labels: np.ndarray | None
    label_source: str = ""
    """Where the labels came from, as a phrase such as "the subfolders of digits"."""


def load_dataset(
    source: Any = "sample", labels: Any = None, image_shape: Sequence[int] | None = None
) -> Dataset:
    """Load a data set by name or from a path.

    Parameters
    ----------
    source
        "sample" (embedded); "mnist", "fashion-mnist" or "cifar-10" (downloaded once); a folder of
        IDX files; CIFAR-10's binary archive or its unpacked folder; an NPZ file; a folder with
        train/ and test/ or val/; or anything else that `read_images` takes. Where the source has
        no test part, a shuffled fifth is held out, the same each time.
    labels, image_shape
        As for `read_images`.

    >>> load_dataset("sample").train_images.shape
    (5000, 28, 28)
    """
    shape = None if image_shape is None else as_shape(image_shape)
    if isinstance(source, str) and source in NAMED:
        if labels is not None:
            raise ValueError(f"expected no labels for {source!r}, which has its own, got some")
        origin = f"the data set {source}"
        if source == "sample":
            return replace(_load_path(SAMPLE, None, shape), label_source=origin)
        train, y_train, test, y_test = fetch(source)
        return Dataset(train, y_train, test, y_test, origin)
    if not isinstance(source, str | os.PathLike):
        return _hold_out(read_images(source, labels, shape))
    path = Path(source).expanduser()
    if not os.fspath(source) or not path.exists():
        raise FileNotFoundError(
            f"expected {', '.join(NAMED)} or a path that exists, got {os.fspath(source)!r}"
        )
    return _load_path(path, labels, shape)


def sense_at(source: Any) -> str:
    """Return "events", "sound" or "trains" for a source of those, and "images" for any other."""
    if not isinstance(source, str | os.PathLike):
        return sense_of(as_inputs(source))
    if not source or source in NAMED or not (path := Path(source).expanduser()).exists():
        return "images"
    if not path.is_dir():
        return sense_of_file(path) or "images"
    return next(iter(files_in(path).values()), "images")


def _load_path(path: Path, labels: Any, shape: Shape | None) -> Dataset:
    if path.is_dir() and (folders := find_part_folders(path)):
        return _load_folders(path, folders, labels)
    parts = read_parts(path, shape)
    if "train" in parts and "test" in parts:
        if labels is not None:
            raise ValueError(f"{path}: expected each part to bring its labels, got labels for both")
        train, test = parts["train"], parts["test"]
        if path.is_dir() and train.labels is None and test.labels is not None:
            raise FileNotFoundError(f"{path}: expected train-labels-idx1-ubyte, found none")
        if path.is_dir() and test.labels is None and train.labels is not None:
            raise FileNotFoundError(f"{path}: expected t10k-labels-idx1-ubyte, found none")
        return _join(train, test)
    only = next(iter(parts.values())) if len(parts) == 1 else path
    return _hold_out(read_images(only, labels, shape))


def _load_folders(path: Path, folders: dict[str, Path], labels: Any) -> Dataset:
    """Load the folders of both parts, labelled each by itself or both by one table."""
    parts = [read_folder(folder, labelled=labels is None) for folder in folders.values()]
    whole = read_folder(path, labelled=False)
    prefixes = [f"{folder.relative_to(path).as_posix()}/" for folder in folders.values()]
    members = [np.flatnonzero(np.char.startswith(whole.names, prefix)) for prefix in prefixes]
    if labels is not None:
        return _join(*map(with_labels(whole, labels, path).take, members))
    if table := find_label_table([path / up for up in Path(prefixes[0]).parents], whole.names):
        listed, source = read_label_table(table, whole.names)
        parts = [
            with_table(p, listed[rows], source) for p, rows in zip(parts, members, strict=True)
        ]
    return _join(*parts)


def _hold_out(found: ImageSet) -> Dataset:
    n_images = len(found.images)
    if n_images < 2:
        raise ValueError(f"expected at least 2 images, to train and to test on, got {n_images}")
    # RandomState's stream is frozen, so the split is the same under every version of NumPy.
    order = np.random.RandomState(0).permutation(n_images)
    n_test = max(1, n_images // 5)
    if isinstance(found.images, np.ndarray) and found.images.nbytes > _LARGEST_COPY:
        found = replace(found, images=lazily(found.images))
    return _join(found.take(order[n_test:]), found.take(order[:n_test]))


def _join(train: ImageSet, test: ImageSet) -> Dataset:
    """Return the parts as a data set whose labels are of one type."""
    labels = [part.labels for part in (train, test)]
    if any(y is not None and y.dtype.kind == "U" for y in labels):
        labels = [None if y is None else as_labels(y.astype(str), len(y)) for y in labels]
    labels = [y if y is not None and is_labelled(y).any() else None for y in labels]
    sources = [
        part.label_source for part, y in zip((train, test), labels, strict=True) if y is not None
    ]
    source = " and ".join(dict.fromkeys(sources))
    return Dataset(train.images, labels[0], test.images, labels[1], source)
