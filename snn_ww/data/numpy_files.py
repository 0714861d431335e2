"""NPY and NPZ files. Neither is ever unpickled."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tokenize import TokenError

import numpy as np

from snn_ww.data.listing import PARTS

_ROLES = {
    "images": ("images", "x", "data", "image", "imgs"),
    "labels": ("labels", "y", "target", "targets", "label"),
}


def read_npy(path: Path) -> np.ndarray:
    """Return the array in an NPY file, memory-mapped."""
    with _explained(path):
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))


def npz_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return all arrays of an archive by their names."""
    with path.open("rb") as file, _explained(path), np.lib.npyio.NpzFile(file) as archive:
        return dict(archive)


def read_npz(path: Path, labelled: bool = True) -> dict[tuple[str, str], np.ndarray]:
    """Return an archive's arrays by ("train", "test" or "", "images" or "labels").

    The validation part is the test part if there is no other. Labels are read if `labelled`.
    """
    with path.open("rb") as file, _explained(path), np.lib.npyio.NpzFile(file) as archive:
        names = {name.lower(): name for name in archive.files}
        spelled: dict[tuple[str, str], list[str]] = {}
        for (prefix, part), (role, words) in product([*PARTS.items(), ("", "")], _ROLES.items()):
            for word in words:
                for name in {f"{prefix}_{word}".strip("_"), f"{word}_{prefix}".strip("_")}:
                    if name in names and (labelled or role == "images"):
                        spelled.setdefault((part, role), []).append(names[name])
        test = "test" if ("test", "images") in spelled else "validation"
        parts = {"train": "train", test: "test", "": ""}
        spelled = {(parts[p], role): found for (p, role), found in spelled.items() if p in parts}
        keys = {key: found[0] for key, found in spelled.items()}
        if not keys and (len(names) == 1 or set(names) == {"arr_0", "arr_1"}):
            keys = dict(zip([("", "images"), ("", "labels")], sorted(archive.files), strict=False))
        found = {key: archive[name] for key, name in keys.items()}
    for (_, role), rivals in spelled.items():
        if role == "labels" and len(rivals) > 1:
            raise ValueError(
                f"{path}: expected one array of labels, got {rivals[0]} and {rivals[1]}; "
                "save the file without one of them"
            )
    if not any(role == "images" for _, role in found):
        raise ValueError(
            f"{path}: expected an array named images, x, x_train or train_images, "
            f"got {', '.join(names.values()) or 'none'}"
        )
    return found


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is truncated, damaged or not made of plain arrays: {error}"
        ) from error
