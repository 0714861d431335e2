"""Writing a file so that it appears whole or not at all, and replaces nothing by accident."""

import csv
import glob
import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

PathLike = str | os.PathLike[str]


def file_format(path: PathLike, allowed: Sequence[str]) -> str:
    """The suffix of `path` in lower case, which must be an allowed one."""
    if (suffix := Path(path).suffix.lower()) not in allowed:
        raise ValueError(
            f"expected a file name ending in {' or '.join(allowed)}, got {str(path)!r}"
        )
    return suffix


def refuse_existing(path: PathLike, overwrite: bool = False) -> None:
    if Path(path).is_dir():
        raise IsADirectoryError(f"expected the name of a file, got the folder {path}")
    if not overwrite and Path(path).exists():
        raise FileExistsError(f"{path} exists already: choose another name, or ask to overwrite")


@contextmanager
def atomic(path: PathLike, overwrite: bool = False) -> Iterator[BinaryIO]:
    """A binary file that takes the name `path` only once it is complete and on disk."""
    path = Path(path)
    refuse_existing(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        refuse_existing(path, overwrite)
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
    _remove_partials(path)


def write_json(path: PathLike, content: Any, overwrite: bool = False) -> None:
    with atomic(path, overwrite) as file:
        file.write(f"{json.dumps(content, indent=2, allow_nan=False)}\n".encode())


def write_csv(
    path: PathLike,
    header: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    overwrite: bool = False,
) -> None:
    """A cell is empty where a row lacks its column."""
    writer = csv.DictWriter(text := io.StringIO(), header, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    with atomic(path, overwrite) as file:
        file.write(text.getvalue().encode())


def remove(path: Path) -> None:
    """Delete a file that `atomic` wrote, if it is there."""
    path.unlink(missing_ok=True)
    _remove_partials(path)


def _remove_partials(path: Path) -> None:
    """Delete what killed processes left of their attempts to write `path`."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.partial"):
        partial.unlink(missing_ok=True)
