"""The model file: an NPZ archive of plain arrays with a JSON header. See docs/storage.md."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.lib.npyio import NpzFile

from snn_ww.network import Layer, layers
from snn_ww.storage.learned import Learned
from snn_ww.storage.migration import ADDED_IN_4, from_version_2
from snn_ww.support.files import PathLike, atomic
from snn_ww.support.values import KINDS, Count, Value, expect

FORMAT, VERSION, TABLE = "snn_ww model", 4, "table"


class Checkpoint(Value):
    """How far a training has got."""

    job: str
    """A SHA-256 of its inputs and parameters."""
    epochs: Count


class ModelFile(Value):
    """What a file holds."""

    estimator: Literal["SpikingSOM", "WhatWhereEncoder", "WhatWhereSOM"]
    learned: Learned
    unfinished: Checkpoint | None = None

    def check(self, lengths: dict[str, int]) -> None:
        learned, has_map = self.learned, self.estimator != "WhatWhereEncoder"
        waits = self.unfinished is not None and not self.unfinished.epochs
        for layer in learned.network.layers[: -1 if waits else None]:
            expect(layer.trained, f"the weights of the layer {layer.name!r}", "none")
        front = "Scaler" if self.estimator == "SpikingSOM" else "Preprocessing"
        fits = (learned.preprocessing.kind == "Scaler") == (front == "Scaler")
        expect(fits, f"a {front}", learned.preprocessing.kind)
        last = learned.network.last
        expect(
            isinstance(last, layers.KohonenMap) == has_map,
            f"the network of a {self.estimator}",
            last,
        )
        learned.check({})


class UnknownKindError(ValueError):
    """A file has a layer whose class has not been defined in this program."""


def write(path: PathLike, content: ModelFile, overwrite: bool) -> None:
    """Save a model. Equal models give equal bytes."""
    arrays: dict[str, Any] = {}

    def encoded(value: Any, key: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[key] = np.ascontiguousarray(value)
            return {"array": key}
        if isinstance(value, Value):
            if isinstance(value, Layer):  # its arrays lie under its own name
                key = key.removesuffix("layers").removeprefix("network/") + value.name
            value = {"kind": value.kind} | value.content()
        elif isinstance(value, Mapping) and value.keys() & {"kind", "array"}:
            value = {"kind": TABLE, "items": list(value.items())}  # a user's, with keys like ours
        if isinstance(value, Mapping):
            return {name: encoded(v, f"{key}/{name}".lstrip("/")) for name, v in value.items()}
        return [encoded(each, key) for each in value] if isinstance(value, tuple | list) else value

    header = {"format": FORMAT, "version": VERSION, "estimator": content.estimator}
    header |= encoded(content.learned.content() | {"unfinished": content.unfinished}, "")
    text = json.dumps(header, default=np.generic.item)
    with atomic(path, overwrite) as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(path: PathLike) -> ModelFile:
    """What `write` saved, in this release or an earlier one, checked for damage."""
    with Path(path).open("rb") as file:
        with refusing_damage(path):
            archive = NpzFile(file)
            # NumPy trusts an array's shape before the checksum that covers it has been read.
            if archive.zip and (member := archive.zip.testzip()):
                raise ValueError(f"the checksum of {member} does not match")
            header = json.loads(archive["header"].tobytes())
            expect((found := header.pop("format")) == FORMAT, f"the format {FORMAT!r}", repr(found))
            is_newer = (version := header.pop("version")) > VERSION
        if is_newer:
            raise ValueError(
                f"{path} was saved by a newer snn_ww: expected format version {VERSION} or lower, "
                f"got {version}. Upgrade to open it"
            )
        with refusing_damage(path):
            estimator, unfinished = header.pop("estimator"), header.pop("unfinished", None)
            if version < 3:
                learned = from_version_2(header, archive)
                unfinished = unfinished and {"kind": "Checkpoint"} | unfinished
            else:
                learned = _decoded(header | {"kind": "Learned"}, archive, version)
            content = ModelFile(estimator, learned, _decoded(unfinished, archive, version))
            content.check({})
            return content


@contextmanager
def refusing_damage(path: PathLike) -> Iterator[None]:
    """Turn whatever goes wrong in making sense of a file into one ValueError that names it."""
    try:
        yield
    except MemoryError:
        raise
    except UnknownKindError as error:
        raise ValueError(f"{path}: {error}") from None
    except Exception as error:
        raise ValueError(f"{path} is damaged, or is not a model file: {error}") from error


def _decoded(value: Any, arrays: NpzFile, version: int) -> Any:
    """Only classes that this program has defined are made. A file can import or run nothing."""
    if isinstance(value, list):
        return tuple(_decoded(each, arrays, version) for each in value)
    if not isinstance(value, dict):
        return value
    if value.keys() == {"array"}:
        return arrays[value["array"]]
    parts = {name: _decoded(part, arrays, version) for name, part in value.items()}
    if (kind := parts.pop("kind", None)) is None:
        return parts
    if kind == TABLE:
        return dict(parts["items"])
    if kind not in KINDS:
        name = kind.removeprefix("user.")
        raise UnknownKindError(
            f"expected the class {name} to be defined before the model is loaded"
        )
    for declared in fields(KINDS[kind]):
        is_later = version < 4 and declared.name in ADDED_IN_4
        expect(declared.name in parts or is_later, declared.name, "none")
    return KINDS[kind](**parts)
