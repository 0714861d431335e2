"""Which label belongs to which image: the join of a table's ids to the images' names."""

import posixpath
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from snn_ww.data.labels import as_id, as_labels, whole_number
from snn_ww.data.listing import natural_key
from snn_ww.data.pictures import SUFFIXES
from snn_ww.data.signals import files


class NameIndex:
    """Finds the images that an id can mean: by path, by file name, or without the extension."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact: dict[str, list[int]] = {}
        self._paths: dict[str, list[int]] = {}
        self._tails: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            self._exact.setdefault(name, []).append(index)
            tails = _tails(name)
            self._paths.setdefault(tails[0], []).append(index)
            stems = [posixpath.splitext(tail)[0] for tail in tails if is_file_name(tail)]
            for key in {*tails, *stems}:
                self._tails.setdefault(key, []).append(index)

    def find(self, text: str) -> list[int]:
        """Return the positions of the images that `text` names."""
        for name in (text, text.removeprefix("'")):  # which keeps a name from being a formula
            if name in self._exact:
                return self._exact[name]
        tails = _tails(as_id(text))
        if tails[0] not in self._paths and tails[0] in self._tails:
            return self._tails[tails[0]]
        return next((self._paths[tail] for tail in tails if tail in self._paths), [])


def is_picture_name(text: str) -> bool:
    """Tell whether `text` ends as the name of an image file does."""
    return text.lower().endswith(SUFFIXES)


def is_file_name(text: str) -> bool:
    """Tell whether `text` ends as the name of an image file, or of a file of signals, does."""
    return text.lower().endswith(SUFFIXES + files.SUFFIXES)


def are_positions(ids: Sequence[str]) -> bool:
    """Tell whether `ids` only count from 0, as the names of an array's images do."""
    return all(text == str(position) for position, text in enumerate(ids))


def join_by_name(
    ids: list[str], values: list[Any], names: Sequence[str], places: list[str]
) -> list[Any]:
    """Return the value for each image in `names`, or None where no id names the image.

    `ids`, `values` and `places` have an item for each row. A message starts with the row's place.
    """
    index, joined = NameIndex(names), dict[int, Any]()
    for text, value, place in zip(ids, values, places, strict=True):
        found = index.find(text)
        if len(found) != 1:
            matches = " and ".join(names[i] for i in found[:2]) or "none"
            raise ValueError(
                f"{place}: expected the name of one image, such as {names[0]}, "
                f"got {text!r}, which matches {matches}"
            )
        if joined.setdefault(found[0], value) != value:
            raise ValueError(
                f"{place}: expected one label for {text}, got {joined[found[0]]!r} and {value!r}"
            )
    return [joined.get(position) for position in range(len(names))]


def join_by_position(ids: list[str], values: list[Any], place: str, is_index: bool) -> list[Any]:
    """Return the values in the order of images that have no ids of their own, one for each.

    Ids that are the positions from 0 or from 1 place their rows. Other ids cannot be joined, so
    the rows stay in their order, provided that nothing suggests that they were sorted.
    A data frame's index (`is_index`) is different: it is often shuffled along with the images.
    """
    numbers = [whole_number(text) for text in ids]
    first = 0 if 0 in numbers else 1
    are_numbered = set(numbers) == set(range(first, first + len(ids)))
    if are_numbered and not is_index:
        by_number = dict(zip(numbers, values, strict=True))
        return [by_number[first + position] for position in range(len(ids))]
    disorder = next(((a, b) for a, b in pairwise(ids) if natural_key(a) >= natural_key(b)), None)
    if disorder and (are_numbered or not is_index):
        raise ValueError(
            f"{place}: got the id {disorder[0]!r} before {disorder[1]!r}, but the images have no "
            "ids; drop the ids if the rows are in the images' order, or else give each image's "
            "position from 0 in a column headed 'image'"
        )
    return values


def join_series(series: Any, names: Sequence[str], images: Any) -> list[Any] | None:
    """Return a pandas Series' label for each image, or None if its index holds no ids.

    `images` is what the images were given as. The index of a data frame of pixels holds their ids.
    """
    ids, place = list(map(str, series.index)), "the index of the labels"
    values: list[Any] = as_labels(series, len(ids)).tolist()
    if hasattr(images, "iloc"):
        if series.index.equals(images.index):
            return values
        if set(series.index) == set(images.index):
            return list(as_labels(series.loc[images.index], len(names)))
        if not is_file_name(names[0]):
            names = list(map(str, images.index))
    if are_positions(ids):
        return None
    if are_positions(names):
        return join_by_position(ids, values, place, is_index=True)
    is_filtered = series.index.dtype.kind in "iu" and is_file_name(names[0])
    if is_filtered and not any(map(NameIndex(names).find, ids)):
        return None
    try:
        return join_by_name(ids, values, names, [place] * len(ids))
    except ValueError as error:
        raise ValueError(f"{error}; pass labels.to_numpy() to take them in order") from error


def _tails(name: str) -> list[str]:
    """Return a path and its ever shorter ends, in one spelling for every operating system."""
    text = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    parts = [part for part in text.split("/") if part not in ("", ".")]
    return ["/".join(parts[start:]) for start in range(len(parts))] or [""]
