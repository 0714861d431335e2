"""Standalone builds in the user's cache. Each is one archive, which appears whole or not at all.

A reader unpacks its own copy, so other processes may replace or delete the archive meanwhile.
"""

import os
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from snn_ww.support.files import atomic, cache_folder

MOST_BYTES = 2_000_000_000
"""Beyond this, the builds that have gone unused for longest are deleted."""


def unpack(key: str, folder: Path) -> bool:
    """Put the files of a build into the folder, if the cache has them whole."""
    try:
        with _path(key).open("rb") as file:
            if os.fstat(file.fileno()).st_uid != os.getuid():  # never run another user's program
                return False
            ZipFile(file).extractall(folder)
    except (OSError, BadZipFile, EOFError):
        return False
    with suppress(OSError):
        os.utime(_path(key))
    return True


def keep(key: str, folder: Path) -> None:
    """Store the files of a folder as a build. Without room or permission, later runs build anew."""
    files, path = [each for each in folder.rglob("*") if each.is_file()], _path(key)
    if sum(each.stat().st_size for each in files) > MOST_BYTES:
        return
    with suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)  # a build holds a model's weights
        with atomic(path, overwrite=True) as file, ZipFile(file, "w") as archive:
            for each in files:
                archive.write(each, each.relative_to(folder))
    _trim(path.parent)


def _path(key: str) -> Path:
    return cache_folder() / "brian2" / f"{key}.zip"


def _trim(folder: Path) -> None:
    """What a killed process left half written counts too, and goes in its turn."""
    found, total = [], 0
    for path in folder.glob("*"):
        with suppress(OSError):
            found.append((path.stat(), path))
    for status, path in sorted(found, key=lambda each: -each[0].st_mtime_ns):
        if (total := total + status.st_size) > MOST_BYTES:
            with suppress(OSError):
                path.unlink()
