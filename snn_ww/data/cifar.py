"""The binary version of CIFAR-10: its archive, its unpacked folder, or one batch."""

import gzip
import re
import tarfile
import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath

import numpy as np

from snn_ww.data.listing import entries

ARCHIVE = "cifar-10-binary.tar.gz"

CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")

BATCHES = {"train": [f"data_batch_{n}.bin" for n in range(1, 6)], "test": ["test_batch.bin"]}

_RECORD = 1 + 3 * 32 * 32
"""The bytes of an image: its class, and then its red, green and blue planes, row by row."""

BATCH_NAME = re.compile(r"(data_batch_[1-5]|test_batch)(\.bin|\.mat)?")

Parts = dict[str, tuple[np.ndarray, np.ndarray]]
"""By "train" or "test", images as bytes of shape (n, 32, 32, 3), and the names of their classes."""


def read_cifar(path: Path) -> Parts:
    """Return the parts at `path`, or none if that is not an archive, a batch or their folder."""
    if path.is_dir():
        listed = entries(path)
        folders = [name for name, is_folder in listed if is_folder]
        if len(folders) == 1 and folders[0].startswith("cifar-10-batches"):
            return read_cifar(path / folders[0])
        names = [name for name, is_folder in listed if not is_folder and BATCH_NAME.fullmatch(name)]
        _check_version(path, names)
        return _parts(path, {name: (path / name).read_bytes() for name in names}) if names else {}
    if path.name.lower().endswith((".tar", ".tar.gz", ".tgz")):
        return _parts(path, _unpacked(path))
    if not BATCH_NAME.fullmatch(path.name):
        return {}
    _check_version(path, [path.name])
    return {"": _decoded(_records(path, path.read_bytes()))}


def _unpacked(path: Path) -> dict[str, bytes]:
    """Return the batches in an archive. Nothing is written to the disk."""
    batches = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if member.isfile() and BATCH_NAME.fullmatch(name):
                    _check_version(path, [name])
                    batches[name] = archive.extractfile(member).read()  # type: ignore[union-attr]
    except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is truncated or damaged, or is not a tar archive") from error
    if not batches:
        raise ValueError(
            f"{path}: expected the batches of CIFAR-10, found none; unpack the archive"
        )
    return batches


def _check_version(path: Path, names: Collection[str]) -> None:
    if names and not any(name.endswith(".bin") for name in names):
        is_matlab = any(name.endswith(".mat") for name in names)
        version = "Matlab version" if is_matlab else "python version, whose pickles could run code"
        raise ValueError(
            f"{path}: expected the binary version of CIFAR-10, got the {version}; "
            f"use {ARCHIVE}, or the name cifar-10 to download it"
        )


def _parts(path: Path, batches: dict[str, bytes]) -> Parts:
    parts = {}
    for part, names in BATCHES.items():
        if missing := [name for name in names if name not in batches]:
            raise FileNotFoundError(f"{path}: expected {missing[0]}, found none")
        records = [_records(path / name, batches[name]) for name in names]
        parts[part] = _decoded(np.concatenate(records))
    return parts


def _records(path: Path, content: bytes) -> np.ndarray:
    if not content or len(content) % _RECORD:
        raise ValueError(
            f"{path} is truncated or damaged: expected {_RECORD:,} bytes for each image, "
            f"got {len(content):,} in all"
        )
    records = np.frombuffer(content, np.uint8).reshape(-1, _RECORD)
    if (highest := records[:, 0].max()) >= len(CLASSES):
        raise ValueError(f"{path} is damaged: expected classes from 0 to 9, got {highest}")
    return records


def _decoded(records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    planes = records[:, 1:].reshape(-1, 3, 32, 32)
    return np.ascontiguousarray(np.moveaxis(planes, 1, 3)), np.array(CLASSES)[records[:, 0]]
