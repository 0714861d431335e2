"""Class labels: integers or text, with one spelling of "no label" for each."""

import math
import re
import unicodedata
import warnings
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NUMBER_CELL = re.compile(r"-?(0|(?!0)\d+)([.,]\d+)?([eE][-+]\d\d?)?")
_ERROR_CELL = re.compile(r"#[A-Z/0]+[!?]|#N/A")
_MISSING = {"", "nan", "na", "n/a", "null", "none"}
_MISSING_OR_CLASS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL"}
"""What programs write for a missing value. Among words, each could be a class as well."""


def as_labels(y: Any, n_images: int) -> np.ndarray:
    """Return `y` as one label per image, of type int64 or str.

    -1, "-1", "", None and NaN mean "no label", and become -1 among integers and "" among strings.

    >>> as_labels([7.0, None], 2).tolist(), as_labels(["007", "7", -1], 3).tolist()
    ([7, -1], ['007', '7', ''])
    """
    # Left to itself, NumPy would spell a NaN among strings as the class "nan".
    labels = np.asarray(y, dtype=None if isinstance(y, np.ndarray) else object)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"expected labels of shape ({n_images},), got shape {labels.shape}")
    if len(labels) != n_images:
        raise ValueError(f"expected {n_images} labels, one per image, got {len(labels)}")
    if labels.dtype.kind in "biu" and int(labels.max(initial=0)) < 2**63:
        return labels.astype(np.int64, copy=False)
    values = [_one_label(value) for value in labels.tolist()]
    if labels.dtype.kind in "US" or any(isinstance(value, str) for value in values):
        return np.array(["" if value in (-1, "-1") else str(value) for value in values], dtype=str)
    return np.array(values, dtype=np.int64)


def is_labelled(labels: np.ndarray) -> np.ndarray:
    """Return the mask of those `labels`, as `as_labels` gives them, that name a class."""
    labels = np.asarray(labels)
    return labels != ("" if labels.dtype.kind == "U" else -1)


def labelled_rows(labels: np.ndarray | None) -> np.ndarray:
    """Return the positions of the `labels` that name a class. Without labels there are none."""
    return np.empty(0, int) if labels is None else np.flatnonzero(is_labelled(labels))


def class_counts(labels: np.ndarray | None) -> dict[int | str, int]:
    """Return the number of images of each class, in the order of the classes.

    >>> class_counts(np.array([7, -1, 2, 7]))
    {2: 1, 7: 2}
    """
    if labels is None:
        return {}
    classes, counts = np.unique(labels[is_labelled(labels)], return_counts=True)
    return dict(zip(classes.tolist(), counts.tolist(), strict=True))


def labels_from_names(names: list[str], source: str) -> np.ndarray:
    """Return class names as labels: integers, if that changes the spelling of none.

    An empty name is no label. `source` says where the names came from, for a message.
    """
    if "-1" in names:
        raise _class_or_none(source, "-1")
    if all(_PLAIN_INTEGER.fullmatch(name) for name in set(names) - {""}):
        return np.array([int(name) if name else -1 for name in names], dtype=np.int64)
    # macOS spells an accent in a file name as two characters.
    return as_labels([unicodedata.normalize("NFC", name) for name in names], len(names))


def labels_from_cells(cells: list[str], source: str) -> np.ndarray:
    """Return a table's column as labels. Among whole numbers, "7.0" is 7 and "NA" is no label."""
    numbers = {cell: whole_number(cell) for cell in set(cells) if not is_missing(cell)}
    if numbers and None not in numbers.values():
        cells = [str(numbers.get(cell, "")) for cell in cells]
    elif unclear := _MISSING_OR_CLASS.intersection(cells):
        raise _class_or_none(source, min(unclear))
    # Beside only 0 and 1, or beside other negative numbers, -1 is as likely to be a class.
    classes = set(cells) - {"", "-1"}
    if "-1" in cells and classes - {"0", "1"} and not any(name[0] == "-" for name in classes):
        warnings.warn(
            f"{source}: -1 is read as no label; if it is a class, rename it", stacklevel=2
        )
        cells = ["" if cell == "-1" else cell for cell in cells]
    return labels_from_names(["" if _ERROR_CELL.fullmatch(c) else c for c in cells], source)


def is_missing(cell: str) -> bool:
    """Tell whether a cell in a column of numbers stands for a missing value."""
    return cell.lower() in _MISSING or bool(_ERROR_CELL.fullmatch(cell))


def whole_number(cell: str) -> int | None:
    """Return the whole number in a cell, such as "7", "7.0" or "7e+00", or else None."""
    if not _NUMBER_CELL.fullmatch(cell):
        return None
    number = Decimal(cell.replace(",", "."))
    return int(number) if number == int(number) and abs(number) < 2**63 else None


def as_id(cell: str) -> str:
    """Return an id in one spelling: "12.0", as a spreadsheet may write it, is "12"."""
    number = whole_number(cell)
    return cell if number is None else str(number)


def _class_or_none(source: str, name: str) -> ValueError:
    return ValueError(
        f"{source}: got {name}, which could be a class or mean 'no label'; rename the class, "
        "or leave an image without a label by an empty cell or outside the class folders"
    )


def _one_label(value: object) -> int | str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str):
        return value
    if isinstance(value, np.generic):
        value = value.item()
    is_none = value is None or type(value).__name__ == "NAType"  # pandas.NA
    if is_none or (isinstance(value, Real) and math.isnan(value)):
        return -1
    if isinstance(value, int | float) and abs(value) < 2**63 and value == int(value):
        return int(value)
    raise ValueError(f"expected labels that are strings or 64-bit whole numbers, got {value!r}")
