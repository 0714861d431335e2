"""The one reader of images and labels, for Python and the command line."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from snn_ww.data import pictures
from snn_ww.data.arrays import Shape, as_shape, images_from_array, images_from_rows
from snn_ww.data.cifar import read_cifar
from snn_ww.data.folders import read_folder
from snn_ww.data.idx import find_idx_files, read_idx
from snn_ww.data.images import Images, ImageSet, LazyImages, named, numbered
from snn_ww.data.joining import is_file_name, join_series
from snn_ww.data.label_table import read_label_table
from snn_ww.data.labels import as_labels
from snn_ww.data.listing import find_part_folders
from snn_ww.data.numpy_files import read_npy, read_npz
from snn_ww.data.pixel_table import read_pixel_table
from snn_ww.data.signals.content import NOUNS
from snn_ww.data.signals.files import heidelberg_parts, sense_of_file
from snn_ww.data.signals.reader import read_signal_file, read_signals
from snn_ww.data.tables import is_table
from snn_ww.support.sensed import sense_of


def read_images(
    source: Any, labels: Any = None, image_shape: Sequence[int] | None = None
) -> ImageSet:
    """Read images, with their names and any labels.

    Parameters
    ----------
    source
        An array; a Pillow image; a list of arrays, Pillow images or paths; an image, NPY, NPZ, IDX,
        CSV or XLSX file; or a folder of images. Arrays are not copied, and image files are decoded
        only when they are indexed. Event recordings, sounds and spike trains are read in the same
        way, from the sources in docs/senses.md.
    labels
        A sequence, a pandas Series, or a CSV, XLSX, IDX or NPY file. It replaces the source's own
        labels. A table's ids and a Series' index are joined to the names of the images.
    image_shape
        Height and width of flat images. Square ones need none.
    """
    shape = None if image_shape is None else as_shape(image_shape)
    if isinstance(source, str | os.PathLike):
        found = read_path(existing(source), shape, labelled=labels is None)
    elif isinstance(source, ImageSet):
        found = source
    elif signals := read_signals(source):
        found = signals
    elif _is_picture_list(source):
        found = pictures.read_pictures(list(source))
    else:
        found = numbered(as_images(source, shape))
    return found if labels is None else with_labels(found, labels, source)


def as_inputs(X: Any, shape: Sequence[int] | None = None, sense: str | None = None) -> Any:
    """Return the images or signals that `X` reads as, or `X` itself if it holds images already.

    Bare arrays are sounds if that is the expected `sense`.
    """
    if isinstance(X, str | os.PathLike):
        return read_path(existing(X), None if shape is None else as_shape(shape), False).images
    if isinstance(X, ImageSet):
        return X.images
    return X if sense_of(X) != "images" or not (found := read_signals(X, sense)) else found.images


def training_images(X: Any, shape: Sequence[int] | None = None) -> Images:
    """As `as_images`, but a matrix has an image in each row: nobody trains on one image."""
    is_rows = isinstance(X, list | tuple) and not _is_picture_list(X)
    if shape is None and (is_rows or getattr(X, "ndim", 0) == 2):
        X = _as_array(X)
        X = images_from_rows(X) if X.ndim == 2 else X
    return as_images(X, shape)


def as_images(X: Any, shape: Sequence[int] | None = None) -> Images:
    """Return the images of any source that `read_images` takes, ready to be sliced.

    Whether the input is flat is settled here, once. Arrays keep their values, which a model
    scales. `shape` is the height and width of flat images.
    """
    shape = None if shape is None else as_shape(shape)
    if (sense := sense_of(found := as_inputs(X, shape))) != "images":
        raise ValueError(f"expected images, got {NOUNS[sense]}")
    if found is not X:
        return found
    if isinstance(X, LazyImages):
        if len(X) == 0:
            raise ValueError("expected at least one image, got none")
        return X
    if _is_picture_list(X := [X] if pictures.is_pillow(X) else X):
        return pictures.read_pictures(list(X)).images
    return images_from_array(_as_array(X), shape)


def _as_array(X: Any) -> np.ndarray:
    try:
        array = np.asarray(X)
        if array.dtype == object and array.ndim:
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"expected images as rows of numbers of one length: {error}") from error
    if array.ndim == 0:
        raise ValueError(f"expected images as a dense array, list or path, got {type(X).__name__}")
    return array


def with_labels(found: ImageSet, labels: Any, source: Any = None) -> ImageSet:
    """Return the images that were read from `source`, with `labels` in place of their own."""
    names, origin, is_joined = found.names, "the labels given", False
    if isinstance(labels, str | os.PathLike):
        if is_table(path := existing(labels)):
            return ImageSet(found.images, names, *read_label_table(path, names))
        labels, origin = _read_array(path), str(path)
    elif hasattr(labels, "iloc") and (joined := join_series(labels, names, source)) is not None:
        labels, is_joined = joined, True
    if not is_joined and isinstance(source, str | os.PathLike) and is_file_name(names[0]):
        # People list a folder in either order, so labels without names are safe only if both agree.
        for earlier, later in pairwise(names):
            if earlier > later:
                raise ValueError(
                    f"{source}: {earlier} may come before or after {later}, so labels without "
                    "names could be in either order; pass a table of file names and labels"
                )
    with named(origin):
        return ImageSet(found.images, names, as_labels(labels, len(names)), origin)


def read_parts(path: Path, shape: Shape | None, labelled: bool = True) -> dict[str, ImageSet]:
    """Return the parts ("train", "test" or "") of an NPZ file, of CIFAR-10, or of a folder of IDX
    or HDF5 files.

    Any other source has none.
    """
    if batches := read_cifar(path):
        return {
            part: replace(read_images(x, y if labelled else None), label_source=str(path))
            for part, (x, y) in batches.items()
        }
    if path.is_dir() and (trials := heidelberg_parts(path)):
        return {part: read_path(file, None, labelled) for part, file in trials.items()}
    if path.is_dir():
        files = find_idx_files(path)
        for part, _ in files:
            if (part, "images") not in files:
                name = f"{part.replace('test', 't10k')}-images-idx3-ubyte"
                raise FileNotFoundError(f"{path}: expected {name} or {name}.gz, found neither")
        return {
            part: read_images(file, files.get((part, "labels")) if labelled else None, shape)
            for (part, role), file in files.items()
            if role == "images"
        }
    if path.suffix.lower() != ".npz" or sense_of_file(path):
        return {}
    arrays = read_npz(path, labelled)
    with named(path):
        parts = {
            part: read_images(array, arrays.get((part, "labels")), shape)
            for (part, role), array in arrays.items()
            if role == "images"
        }
    return {part: replace(found, label_source=str(path)) for part, found in parts.items()}


def existing(source: str | os.PathLike[str]) -> Path:
    """Return `source` as the path of something that exists."""
    path = Path(source).expanduser()
    if not os.fspath(source) or not path.exists():
        raise FileNotFoundError(f"expected a file or folder at {os.fspath(source)!r}, found none")
    return path


def _is_picture_list(source: object) -> bool:
    if getattr(source, "ndim", 0) == 1:
        items = np.asarray(source)
        return items.ndim == 1 and items.size > 0 and pictures.is_picture(items[0])
    return isinstance(source, list | tuple) and len(source) > 0 and pictures.is_picture(source[0])


def read_path(path: Path, shape: Shape | None, labelled: bool) -> ImageSet:
    """Return the images of a file or folder. Unless `labelled`, no label is read or checked."""
    parts = read_parts(path, shape, labelled)
    if len(parts) > 1 or (path.is_dir() and find_part_folders(path)):
        raise ValueError(
            f"{path}: expected one set of images, got a training and a test part; "
            "name one part, or load it as a data set"
        )
    if parts:
        return parts.popitem()[1]
    if path.is_dir():
        return read_folder(path, labelled)
    if signals := read_signal_file(path, labelled):
        return signals
    if path.suffix.lower() in pictures.SUFFIXES:
        return pictures.read_pictures([path])
    if is_table(path):
        return read_pixel_table(path, shape, labelled)
    array = _read_array(path)
    with named(path):
        if array.ndim == 1 and path.suffix.lower() != ".npy":
            raise ValueError(f"expected images, got a list of {len(array)} values, like labels")
        return numbered(images_from_array(array, shape))


def _read_array(path: Path) -> np.ndarray:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return read_npy(path)
    if suffix in ("", ".gz") or "idx" in path.name.lower() or "ubyte" in suffix:
        return read_idx(path)
    raise ValueError(
        f"{path}: expected PNG, JPEG, TIFF, BMP, NPY, NPZ, IDX, CSV or XLSX images, "
        f"WAV or FLAC sound, an event camera's file, HDF5 spike trains, or CSV, XLSX, IDX or NPY "
        f"labels, got a {suffix} file"
    )
