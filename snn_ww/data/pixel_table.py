"""MNIST-style tables: one image in each row, with or without its label."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from pathlib import Path

import numpy as np

from snn_ww.data.arrays import Shape, images_from_rows, square_shape
from snn_ww.data.images import ImageSet, named, numbered
from snn_ww.data.labels import as_id, labels_from_cells, whole_number
from snn_ww.data.tables import (
    Row,
    cell,
    column_name,
    has_index,
    id_columns,
    label_columns,
    only_label_column,
    read_rows,
)

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average", re.IGNORECASE)


def read_pixel_table(path: Path, shape: Shape | None = None, labelled: bool = True) -> ImageSet:
    """Return the images of a table, with the ids in it and, if `labelled`, the labels."""
    rows = read_rows(path)
    header, first = _skip_to_pixels(path, rows)
    width = max(len(header), len(first[1]))
    ids = id_columns(header) + [0] * has_index(header)
    pixels, candidates = _columns(f"{path}, line {first[0]}", header, width, ids, shape)
    # Where the label is at one end or the other, both ends wait until every row is read.
    is_open = bool(candidates) and candidates[0] in pixels
    pixels = pixels[1:-1] if is_open else pixels
    pick, shortest = itemgetter(*pixels), max(pixels) + 1
    texts: dict[int, list[str]] = {column: [] for column in ids[:1] + candidates}
    parsed = []
    for line, cells in chain([first], rows):
        if cells == header:
            continue
        if not shortest <= len(cells) <= width:
            raise ValueError(f"{path}, line {line}: expected {width} cells, got {len(cells)}")
        for column, kept in texts.items():
            kept.append(cell(cells, column))
        parsed.append(_parse(pick(cells), f"{path}, line {line}"))
    if _SUMMARY.fullmatch(cells[0]):
        raise ValueError(
            f"{path}, line {line}: expected an image, got a row {cells[0]!r}; remove it"
        )
    values = np.stack(parsed)
    if is_open:
        start, end = (texts[column] for column in candidates)
        is_first = _label_is_first(path, start, end, values)
        corner = _parse(end if is_first else start, str(path))
        values = np.column_stack([values, corner] if is_first else [corner, values])
        candidates = [candidates[0 if is_first else 1]]
    with named(path):
        images = images_from_rows(values, shape)
    found = ImageSet(images, list(map(as_id, texts[ids[0]])), None) if ids else numbered(images)
    if not (labelled and candidates):
        return found
    label = only_label_column(path, header, candidates)
    source = f"{column_name(header, label)} of {path}"
    return replace(found, labels=labels_from_cells(texts[label], source), label_source=source)


def _skip_to_pixels(path: Path, rows: Iterator[Row]) -> tuple[list[str], Row]:
    """Pass over titles, and return the header (empty if there is none) and the first image."""
    header: list[str] = []
    for line, cells in rows:
        numbers = [text for text in cells if _NUMBER.fullmatch(text)]
        counted = len(numbers) >= 4 and any(
            numbers == [str(start + i) for i in range(len(numbers))] for start in (0, 1)
        )
        if len(numbers) >= max(4, len(cells) / 2) and not counted:
            return (header if len(header) > len(cells) / 2 else []), (line, cells)
        # A row of units or of remarks may follow the header.
        header = header if len(header) > 4 and label_columns(header) else cells
    raise ValueError(f"{path}: expected rows of pixel values, one image in each, got none")


def _columns(
    place: str, header: list[str], width: int, ids: list[int], shape: Shape | None
) -> tuple[list[int], list[int]]:
    """Return the columns of pixels in reading order, and those that could hold the labels.

    If no heading says which end of the row is the label, both ends are in both lists.
    """

    def fits(n_pixels: int) -> bool:
        return bool(square_shape(n_pixels)) or (shape is not None and math.prod(shape) == n_pixels)

    headed, alike = label_columns(header), _numbered_columns(header)
    others = [column for column in range(width) if column not in ids + headed]
    if fits(len(alike)):
        return alike, headed or sorted(set(others) - set(alike))
    if fits(len(others)):
        return others, headed
    if not headed and fits(len(others) - 1):
        return others, [others[0], others[-1]]
    raise ValueError(
        f"{place}: expected a square number of pixels and at most one label, got {width} cells; "
        "give the height and width as image_shape"
    )


def _label_is_first(path: Path, first: list[str], last: list[str], between: np.ndarray) -> bool:
    """Tell which end of the rows is the label: a corner pixel is far closer to its neighbour."""

    def gaps(texts: list[str], neighbour: np.ndarray) -> np.ndarray:
        if not all(map(_NUMBER.fullmatch, texts)):
            return np.full(len(texts), np.inf)
        numbers = [whole_number(text) for text in texts]
        return np.zeros(1) if None in numbers else abs(np.array(numbers, float) - neighbour)

    before, after = gaps(first, between[:, 0]), gaps(last, between[:, -1])
    if before.mean() >= 3 * after.mean() or np.median(before) > np.median(after) == 0:
        return True
    if after.mean() >= 3 * before.mean() and np.mean(after > 0) > 0.25:
        return False
    raise ValueError(
        f"{path}: either the first column or the last could be the labels; "
        "add a header that calls one of them 'label'"
    )


def _numbered_columns(header: list[str]) -> list[int]:
    """Return the most columns that are headed alike, as pixel7 or 3x12 are, in numerical order."""
    groups: dict[str, list[int]] = {}
    for column, heading in enumerate(header):
        groups.setdefault(re.sub(r"\d+", "0", heading.lower()), []).append(column)
    columns = max(groups.values(), key=len, default=[])
    return sorted(columns, key=lambda column: list(map(int, re.findall(r"\d+", header[column]))))


def _parse(cells: Sequence[str], place: str) -> np.ndarray:
    """Return a row's pixels, as bytes where they fit, which keeps a long file small in memory."""
    try:
        return np.frombuffer(bytes(map(int, cells)), np.uint8)
    except ValueError:
        pass
    for text in dict.fromkeys(cells):
        if not _NUMBER.fullmatch(text) or text.lower() == "nan":
            raise ValueError(f"{place}: expected a pixel value, got {text!r}")
    values = np.array([text.replace(",", ".") for text in cells], dtype=np.float32)
    small = values.clip(0, 255).astype(np.uint8)
    return small if np.array_equal(small, values) else values
