"""The models and images that a command line names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from snn_ww.data import Dataset, ImageSet, load_dataset, read_images
from snn_ww.data.datasets import NAMED
from snn_ww.data.folders import read_folder
from snn_ww.data.images import numbered
from snn_ww.data.listing import find_part_folders
from snn_ww.data.pictures import SUFFIXES
from snn_ww.data.reader import existing, read_parts, read_path, with_labels
from snn_ww.data.sampling import fair_order
from snn_ww.data.signals.files import sense_of_file
from snn_ww.model.what_where import WhatWhere
from snn_ww.storage import modelfile
from snn_ww.support.checks import require
from snn_ww.support.parallel import slices

Shape = tuple[int, int] | None


def open_model(path: Path, parameters: dict[str, Any], kind: type[WhatWhere] | None = None) -> Any:
    """A saved `WhatWhereSOM`, or that model as another `kind`, set to run with other parameters."""
    if (content := modelfile.read(path)).estimator != "WhatWhereSOM":
        raise ValueError(f"expected a WhatWhereSOM in {path}, got a {content.estimator}")
    kind = kind or import_module("snn_ww.estimators").WhatWhereSOM
    return kind._from_file(path, content).set_simulation(**parameters)


def open_images(
    source: str, part: str, shape: Shape, label_file: Path | None = None, labelled: bool = True
) -> ImageSet:
    """The "train" or "test" part of a data set, or all the images of any other source."""
    if source not in NAMED:
        path = existing(source)
        has_folders = path.is_dir() and find_part_folders(path)
        if not has_folders and len(read_parts(path, shape, labelled=False)) < 2:
            if not labelled:
                return read_path(path, shape, labelled=False)
            return read_images(source, label_file, shape)
        if has_folders and not labelled:
            return read_folder(has_folders[part], labelled=False)
        if has_folders:
            return _part(load_dataset(source, label_file, shape), part)
    found = _part(load_dataset(source, None, shape), part)
    return with_labels(found, label_file) if label_file else found


def _part(data: Dataset, part: str) -> ImageSet:
    return numbered(getattr(data, f"{part}_images"), getattr(data, f"{part}_labels"))


def take_images(found: ImageSet, count: int, first: int = 0) -> ImageSet:
    """Up to `count` images, from the position `first`."""
    total = len(found.images)
    require("images", count, 1, whole=True)
    if not 0 <= first < total:
        raise ValueError(f"first must be an integer from 0 to {total - 1:,}, got {first}")
    return found.take(np.arange(first, min(first + count, total)))


def take_unseen(found: ImageSet, count: int, model: WhatWhere) -> ImageSet:
    """Up to `count` images with the classes in proportion. Those new to the model come first."""
    require("images", count, 1, whole=True)
    order = fair_order(np.zeros(len(found.images)) if found.labels is None else found.labels)
    seen = np.ones(len(order), bool)
    for batch in slices(len(order), count):  # so that few files are decoded in vain
        seen[batch] = model.has_learned(found.images[order[batch]])
        if np.count_nonzero(~seen) >= count:
            break
    return found.take(np.sort(order[np.argsort(seen, kind="stable")[:count]]))


def open_each(sources: Sequence[str], shape: Shape) -> Iterator[ImageSet]:
    """The images of one source after another. Among several, names start with their source."""
    for source in sources:
        if source not in NAMED:
            existing(source)
    for sense, group in groupby(sources, _sense_of_one):
        if sense:
            yield read_images(list(group))
            continue
        for source in group:
            found = open_images(source, "test", shape, labelled=False)
            if len(sources) > 1 and found.names[0] != str(Path(source).expanduser()):
                prefix = f"{Path(source)}/" if Path(source).is_dir() else f"{source}:"
                found = replace(found, names=[prefix + name for name in found.names])
            yield found


def _sense_of_one(source: str) -> str | None:
    """The sense of a file that holds one input. Any other source has none."""
    if source in NAMED or (path := existing(source)).is_dir():
        return None
    if source.lower().endswith(SUFFIXES):
        return "images"
    return sense if (sense := sense_of_file(path)) != "trains" else None
