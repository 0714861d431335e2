"""Where results go, and how an interrupted command finds its way back."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import typer
from filelock import FileLock, Timeout

from snn_ww.cli.inputs import open_model
from snn_ww.estimators import WhatWhereSOM
from snn_ww.model.training import CheckpointError
from snn_ww.support.files import real_path, refuse_existing, remove

RUNS = Path("runs")

Trained = TypeVar("Trained")


@contextmanager
def folder_for(out: Path | None) -> Iterator[Path]:
    """The folder `out`, or a new one in runs/ that goes again if nothing is put into it."""
    if out is not None:
        if out.exists() and not out.is_dir():
            raise NotADirectoryError(f"expected a folder for the results, got the file {out}")
        out.mkdir(parents=True, exist_ok=True)
        yield out
        return
    RUNS.mkdir(exist_ok=True)
    stamp = f"{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        folder = RUNS / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Keep other commands from writing `path`, also through a symbolic link.

    This also proves that its folder is writable.
    """
    target = real_path(path)
    lock = FileLock(target.with_name(f".{target.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise FileExistsError(
            f"another command is writing {path}: wait for it to end, or choose another name"
        ) from error
    try:
        yield
    finally:
        # Once the lock is released, the file may be another command's lock. A command that has
        # opened it by now finds it deleted, and is refused.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    """Say how to resume: at the start, as a killed process says nothing, and on a failure."""
    advice = f"repeat the command with --out {shlex.quote(str(out))}"
    typer.echo(f"Writing to {out}. To resume after an interruption, {advice}")
    try:
        yield
    except BaseException as error:
        if not isinstance(error, ValueError):
            error.add_note(f"To resume, {advice}")
        raise


def checkpoint_of(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.name.removesuffix('.npz')}.checkpoint.npz")


def from_checkpoint(train: Callable[[Path], Trained], model_path: Path, overwrite: bool) -> Trained:
    """Call `train` with the model's checkpoint. Only `overwrite` discards that of another job."""
    checkpoint = checkpoint_of(model_path)
    try:
        return train(checkpoint)
    except CheckpointError:
        if not overwrite:
            raise
    remove(checkpoint)
    return train(checkpoint)


def save_trained(model: WhatWhereSOM, path: Path, overwrite: bool) -> None:
    model.set_params(verbose=False).save(path, overwrite)
    remove(checkpoint_of(path))


@contextmanager
def changing(
    path: Path, out: Path | None, overwrite: bool, parameters: dict[str, Any]
) -> Iterator[WhatWhereSOM]:
    """Open a model, and save it afterwards: to `out`, or else back in its place.

    It runs with the `parameters` in between, and is saved with its own.
    The target is claimed before the model is read, so no other command's change is lost.
    """
    target, overwrite = out or path, overwrite or not out
    path.stat()  # a missing model is reported before any folder is made
    refuse_existing(target, overwrite)
    with folder_for(target.parent), claimed(target):
        model = open_model(path, {})
        own = {name: value for name, value in model.get_params().items() if name in parameters}
        yield model.set_simulation(**parameters)
        model.set_params(**own).save(target, overwrite)
