"""Folders of image files or of signals, labelled by their subfolders or by a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from snn_ww.data import pictures, tables
from snn_ww.data.images import ImageSet, LazyImages
from snn_ww.data.joining import NameIndex, is_picture_name
from snn_ww.data.label_table import read_label_table
from snn_ww.data.labels import is_labelled, labelled_rows, labels_from_names
from snn_ww.data.listing import PARTS, entries, list_files
from snn_ww.data.signals import files

_PREDICTIONS = {"confidence", "winner", "status"}
"""The headings that mark the output of `snn-ww predict`."""

_PASS_IT = "pass the table as labels (--label-file), or move it out of the folder"


def read_folder(folder: Path, labelled: bool = True) -> ImageSet:
    """Return the images or signals under `folder`, named by their path in it, none read yet."""
    found = _unlabelled(folder)
    if not labelled:
        return found
    names = found.names
    levels, paths = [folder], [name.split("/")[:-1] for name in names]
    # A lone subfolder that holds nothing but folders is an extra level, not a class.
    while len(tops := {path[0] for path in paths if path}) == 1 and 1 not in map(len, paths):
        levels.append(levels[-1] / tops.pop())
        paths = [path[1:] for path in paths]
    table = find_label_table(levels + [levels[-1] / top for top in tops if len(tops) == 1], names)
    if tops and not (table and len(tops) == 1):
        _check_one_level(levels[-1], paths)
        source = f"the subfolders of {levels[-1]}"
        labels = labels_from_names([path[0] if path else "" for path in paths], source)
        found = replace(found, labels=labels, label_source=source)
    return with_table(found, *read_label_table(table, names)) if table else found


def files_in(folder: Path) -> dict[str, str]:
    """Return the sense of each image file by its name, or of each file of signals if those are
    more."""
    listed = list_files(folder, pictures.SUFFIXES + files.SUFFIXES)
    images = {name: "images" for name in listed if is_picture_name(name)}
    others = [name for name in listed if name not in images] * (len(listed) > 2 * len(images))
    signals = {name: sense for name in others if (sense := files.sense_of_file(folder / name))}
    return signals if len(signals) > len(images) else images


def _unlabelled(folder: Path) -> ImageSet:
    if not (senses := files_in(folder)):
        raise ValueError(
            f"{folder}: expected PNG, JPEG, TIFF, BMP or IDX files, found none, and no sounds, "
            "events or spike trains either"
        )
    names = list(senses)
    if senses[names[0]] != "images":
        signals = files.signal_files([folder / name for name in names], list(senses.values()))
        return ImageSet(signals, names, None)
    images = LazyImages(partial(_decode, folder, names), np.arange(len(names)))
    return ImageSet(images, names, None)


def find_label_table(folders: Sequence[Path], names: Sequence[str]) -> Path | None:
    """Return the table in `folders` that labels the images in `names`, if there is one."""
    paths = [folder / name for folder in folders for name, _ in entries(folder)]
    paths = [path for path in paths if path.name.lower().endswith(tables.SUFFIXES)]
    paths = [path for path in paths if not files.sense_of_file(path)]
    index = NameIndex(names if paths else [])
    found = [path for path in paths if _is_label_table(path, index)]
    if len(found) > 1:
        raise ValueError(
            f"expected one table of labels, got {found[0]} and {found[1]}; "
            "pass the right one as labels (--label-file)"
        )
    return found[0] if found else None


def with_table(found: ImageSet, labels: np.ndarray, source: str) -> ImageSet:
    """Return the images with the labels of a table that lay beside them, unless theirs differ."""
    if not (rows := labelled_rows(labels)).size:
        return found
    # A lone subfolder beside a table only holds the images.
    if found.labels is not None and len(set(found.labels.tolist())) > 1:
        own = np.where(is_labelled(found.labels), found.labels.astype(str), "")
        for row in rows[own[rows] != labels[rows].astype(str)]:
            raise ValueError(
                f"expected one source of labels, got {found.label_source} and {source}, "
                f"which differ on {found.names[row]}; {_PASS_IT}"
            )
    return replace(found, labels=labels, label_source=source)


def _is_label_table(path: Path, index: NameIndex) -> bool:
    """Tell whether a table holds labels. If it has a header, that or its name must say so."""
    is_named = "label" in path.name.lower()
    try:
        rows = [cells for _, cells in tables.read_rows(path)]
    except ValueError:
        return is_named
    head = rows[: tables.HEAD]
    if "predict" in path.name.lower() or any(set(cells) >= _PREDICTIONS for cells in head):
        return False
    listing = (any(is_picture_name(t) or index.find(t) for t in r) for r in rows if len(r) > 1)
    if is_named or next(listing, False):  # The first row names an image, so there is no header.
        return True
    if (lists_images := any(listing)) and not any(map(tables.label_columns, head)):
        raise ValueError(f"{path} lists the images, but has no column headed 'label'; {_PASS_IT}")
    return lists_images


def _check_one_level(folder: Path, paths: list[list[str]]) -> None:
    """Refuse subfolders that could as well be batches, writers or parts as classes."""
    pairs = sorted({(path[0], path[1]) for path in paths if len(path) > 1})
    tops = sorted({path[0] for path in paths if path})
    repeats = Counter(inner for _, inner in pairs)
    inners = [inner for inner, count in repeats.items() if count > 1]
    if len(inners) < 2:
        inners = [inner for top, inner in pairs if top.lower() in PARTS]
    if len(inners) > 1:
        raise ValueError(
            f"{folder}: expected one level of class folders, got both {', '.join(tops[:3])} and, "
            f"inside them, {', '.join(inners[:3])}; name the folder that holds the classes, or "
            "pass a table as labels (--label-file)"
        )
    if len(tops) > 1 and all(top.lower() in PARTS for top in tops):
        raise ValueError(
            f"{folder}: expected class folders, got the parts {' and '.join(tops)}; name one"
        )


def _decode(folder: Path, names: list[str], index: int) -> np.ndarray:
    return pictures.read_picture(folder / names[index])
