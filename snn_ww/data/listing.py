"""The files under a folder, and the subfolders that are the parts of a data set."""

import os
import re
from pathlib import Path

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
}
"""The part of a data set that each name stands for."""

_NOT_DATA = (".", "__MACOSX", "@eaDir", "~$")
_UNREADABLE = (".heic", ".heif", ".avif", ".jp2", ".jxl", ".dcm")


def list_files(
    folder: Path, suffixes: tuple[str, ...], prefix: str = "", above: tuple[Path, ...] = ()
) -> list[str]:
    """Return such files' relative paths in natural order: 2.png comes before 10.png."""
    real = folder.resolve()
    if real in above:
        return []
    names, listed = [], entries(folder)
    for name, is_folder in listed:
        if is_folder:
            names += list_files(folder / name, suffixes, f"{prefix}{name}/", (*above, real))
        elif name.lower().endswith(suffixes):
            names.append(prefix + name)
    if unreadable := [name for name, _ in listed if name.lower().endswith(_UNREADABLE)]:
        converted = {name.rpartition(".")[0] for name in names}
        for name in unreadable:
            if prefix + name.rpartition(".")[0] not in converted:
                raise ValueError(f"{folder / name}: cannot read this format; convert it to PNG")
    return names


def find_part_folders(folder: Path) -> dict[str, Path]:
    """Return the subfolders for "train" and "test", or nothing unless there are both.

    A validation folder is the test part if there is no other. The parts may lie inside a folder's
    only subfolder, as an unpacked archive leaves them.
    """
    subfolders = [folder / name for name, is_folder in entries(folder) if is_folder]
    if len(subfolders) == 1 and not folder.resolve().is_relative_to(subfolders[0].resolve()):
        return find_part_folders(subfolders[0])
    named: dict[str, list[Path]] = {}
    for path in subfolders:
        named.setdefault(PARTS.get(path.name.lower(), ""), []).append(path)
    parts = {
        "train": named.get("train", []),
        "test": named.get("test", named.get("validation", [])),
    }
    if not all(parts.values()):
        return {}
    for part, paths in parts.items():
        if len(paths) > 1:
            raise ValueError(
                f"{folder}: expected one folder for the {part} part, "
                f"got {paths[0].name} and {paths[1].name}; rename one"
            )
    return {part: paths[0] for part, paths in parts.items()}


def entries(folder: Path) -> list[tuple[str, bool]]:
    """Return the names in `folder` that are not hidden, and whether each is a folder."""
    with os.scandir(folder) as found:
        listed = [(e.name, e.is_dir()) for e in found if not e.name.startswith(_NOT_DATA)]
    return sorted(listed, key=lambda entry: natural_key(entry[0]))


def natural_key(name: str) -> tuple[str, str]:
    """Return the key that sorts the numbers in names by their value."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
