"""Writing a file so that it appears whole or not at all, and replaces nothing by accident."""

import csv
import glob
import io
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

from platformdirs import user_cache_path

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """The folder for what can be had again: SNN_WW_CACHE if that is set, or the user's cache."""
    return Path(os.environ.get("SNN_WW_CACHE") or user_cache_path("snn-ww")).expanduser()


def file_format(path: PathLike, allowed: Sequence[str]) -> str:
    """The suffix of `path` in lower case, which must be an allowed one."""
    if (suffix := Path(path).suffix.lower()) not in allowed:
        raise ValueError(
            f"expected a file name ending in {' or '.join(allowed)}, got {str(path)!r}"
        )
    return suffix


def real_path(path: PathLike) -> Path:
    """The file that `path` names, past any symbolic links. It need not exist."""
    return Path(os.path.realpath(path))


def refuse_existing(path: PathLike, overwrite: bool = False) -> None:
    """Refuse a path that is taken, unless it is a writable file and may be overwritten."""
    if not Path(path).exists():
        return
    if Path(path).is_dir():
        raise IsADirectoryError(f"expected the name of a file, got the folder {path}")
    if not Path(path).is_file():
        raise FileExistsError(f"expected the name of a file, got the device or pipe {path}")
    if not overwrite:
        raise FileExistsError(f"{path} exists already: choose another name, or ask to overwrite")
    if not os.access(path, os.W_OK):  # renaming another file over it would succeed
        raise PermissionError(f"{path} is read-only: choose another name, or make it writable")


@contextmanager
def atomic(path: PathLike, overwrite: bool = False) -> Iterator[BinaryIO]:
    """A binary file that takes the name `path` only once it is complete and on disk.

    A symbolic link is written through, and a file that is replaced passes on its permissions.
    """
    refuse_existing(path, overwrite)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    target = real_path(path)
    partial = target.with_name(f".{target.name}.{uuid4().hex[:8]}.partial")
    try:
        with partial.open("xb") as file:
            if earlier := next(filter(Path.exists, (target, _aside(target))), None):
                _copy_access(earlier, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        refuse_existing(path, overwrite)
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
    _remove_partials(target)


def write_json(path: PathLike, content: Any, overwrite: bool = False) -> None:
    with atomic(path, overwrite) as file:
        file.write(f"{json.dumps(content, indent=2, allow_nan=False, default=repr)}\n".encode())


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
    """Delete a file that `atomic` wrote, if it is there. A symbolic link to it stays."""
    real_path(path).unlink(missing_ok=True)
    _remove_partials(real_path(path))


def set_aside(path: Path) -> None:
    """Hide a file that is about to be written anew, so that `atomic` can still pass on its
    permissions. It is deleted then."""
    with suppress(FileNotFoundError):
        real_path(path).replace(_aside(real_path(path)))


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.replaced.partial")  # which `_remove_partials` matches


def _copy_access(source: Path, target: Path) -> None:
    """Copy a file's group, owner and permissions, as far as the user and the file system may."""
    status = source.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)
    with suppress(OSError):
        shutil.copystat(source, target)
    os.utime(target)


def _remove_partials(path: Path) -> None:
    """Delete what killed processes left of their attempts to write `path`."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.partial"):
        partial.unlink(missing_ok=True)
