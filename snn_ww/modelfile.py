"""The model file: an NPZ archive of plain arrays with a JSON header. See docs/storage.md."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from snn_ww import integrity
from snn_ww.data import Preprocessing
from snn_ww.data.fingerprints import Record
from snn_ww.stages.calibration import Calibration
from snn_ww.stages.encoder import Encoder
from snn_ww.stages.growth import Growth
from snn_ww.stages.links import Links
from snn_ww.stages.names import Examples, Names
from snn_ww.stages.units import Units
from snn_ww.stages.wide import Branch, WideEncoder
from snn_ww.state import PlaceFields, Population, Projection
from snn_ww.support.files import PathLike, atomic

FORMAT, VERSION = "snn_ww model", 3

PARTS = {
    "encoder": Encoder,
    "encoder/what": Population,
    "encoder/fields": PlaceFields,
    "encoder/branches/": Branch,
    "encoder/branches//what": Population,
    "encoder/slow": Projection,
    "map": Population,
    "growth": Growth,
    "links": Links,
    "calibration": Calibration,
    "names": Names,
    "examples": Examples,
    "fingerprints": Record,
    "label_fingerprints": Record,
    "preprocessing": Preprocessing,
    "units": Units,
}
"""The stage that each key holds, less any branch's number. Its fields are stored under the key."""


def write(path: PathLike, content: dict[str, Any], overwrite: bool) -> None:
    """Save a tree of stages, arrays and JSON values. Equal trees give equal bytes."""
    arrays: dict[str, Any] = {}

    def split(tree: dict[str, Any], prefix: str) -> dict[str, Any]:
        plain = {}
        for name, value in sorted(tree.items()):
            if isinstance(value, np.ndarray):
                arrays[prefix + name] = np.ascontiguousarray(value)
            elif name == "branches":
                plain[name] = split(
                    {str(i): part for i, part in enumerate(value)}, "encoder/branches/"
                )
            elif is_dataclass(value):
                stage = {field.name: getattr(value, field.name) for field in fields(value)}
                plain[name] = split(stage, f"{prefix}{name}/")
            else:
                plain[name] = value
        return plain

    header = {"format": FORMAT, "version": VERSION} | split(content, "")
    text = json.dumps(header, default=np.generic.item)
    with atomic(path, overwrite) as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(path: PathLike) -> dict[str, Any]:
    """The tree that `write` saved, checked for damage."""
    with Path(path).open("rb") as file:
        with refusing_damage(path):
            archive = NpzFile(file)
            # NumPy trusts an array's shape before the checksum that covers it has been read.
            if archive.zip and (member := archive.zip.testzip()):
                raise ValueError(f"the checksum of {member} does not match")
            header = json.loads(archive["header"].tobytes())
            if (found := header.pop("format")) != FORMAT:
                raise ValueError(f"expected the format {FORMAT!r}, got {found!r}")
            version = header.pop("version")
            is_newer = version > VERSION
        if is_newer:
            raise ValueError(
                f"{path} was saved by a newer snn_ww: expected format version {VERSION} or lower, "
                f"got {version}. Upgrade to open it"
            )
        with refusing_damage(path):
            arrays = {key: archive[key] for key in archive if key != "header"}
            content = _join(header, arrays, "")
            integrity.check(content, arrays)
            if version < 3 and content["estimator"] != "WhatWhereEncoder":
                content["parameters"]["labelling"] = "paper"  # the only one in those versions
            return content


@contextmanager
def refusing_damage(path: PathLike) -> Iterator[None]:
    """Turn whatever goes wrong in making sense of a file into one ValueError that names it."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{path} is damaged, or is not a model file: {error}") from error


def _join(plain: dict[str, Any], arrays: dict[str, np.ndarray], prefix: str) -> dict[str, Any]:
    tree = {}
    for name, value in plain.items():
        key = prefix + name
        if isinstance(value, dict):
            value = _join(value, arrays, f"{key}/")
        if key == "encoder/branches":
            value = [value[str(index)] for index in range(len(value))]
        elif (kind := PARTS.get(re.sub(r"\d", "", key))) and value is not None:
            value = (WideEncoder if "branches" in value else kind)(**value)
        tree[name] = tuple(value) if isinstance(value, list) else value
    for key, array in arrays.items():
        if key.startswith(prefix) and "/" not in (name := key.removeprefix(prefix)):
            tree[name] = array
    return tree
