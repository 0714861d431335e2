"""Simulating a fixed network. Its standalone program is built once, and rerun on other inputs."""

import json
import os
import platform
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from snn_ww.backends.brian import b2, builds
from snn_ww.backends.brian.device import DURATION
from snn_ww.backends.brian.ports import Feeds, Taken, taken, variables_of
from snn_ww.backends.brian.session import compiler, is_standalone, session
from snn_ww.parameters.simulation import Simulation


class Wired(NamedTuple):
    """A network's objects, and the monitors and groups whose contents are wanted after its run."""

    objects: list[b2.BrianObject]
    wanted: list[b2.Group]


def simulate(
    settings: Simulation,
    name: str,
    wire: Callable[..., Wired],
    wiring: tuple[Any, ...],
    feeds: Feeds,
    steps: int,
    reusable: bool = True,
) -> list[Taken]:
    """Run the network `wire(clock, feeds, *wiring)` for so many steps, and return what it wants.

    All that shapes the network must be in `wiring`, except the values of the `feeds`. A network is
    not `reusable` if it is unlikely to come again, or if code from outside this package builds it.
    Networks of the same `name` share what they can of their compilation.
    """
    if not (reusable and is_standalone(settings)):
        with session(settings, name) as run:
            objects, wanted = wire(run.clock, feeds, *wiring)
            run.run(objects, steps)
            return [taken(each) for each in wanted]
    key, shapes = sha256(_toolchain()), {label: each.shape for label, each in feeds.items()}
    for part in _content((wire.__module__, wire.__name__, settings.dt, shapes, wiring)):
        key.update(part)
    with TemporaryDirectory(prefix="snn-ww-brian2-") as scratch:
        folder = Path(scratch, "program")
        if not builds.unpack(key.hexdigest(), folder):
            shutil.rmtree(folder, ignore_errors=True)
            with session(settings, name) as run:
                objects, wanted = wire(run.clock, feeds, *wiring)
                _collect(run.build(objects), folder, wanted, feeds)
            builds.keep(key.hexdigest(), folder)
        return _run(folder, feeds, max(steps, 1) * settings.dt)


def _collect(build: Path, folder: Path, wanted: list[b2.Group], feeds: Feeds) -> None:
    """Copy what a run needs, with zeros for the inputs, and say where it leaves its results."""
    device, arrays = b2.get_device(), folder / "static_arrays"
    arrays.mkdir(parents=True)
    shutil.copy(build / "main", folder)
    fed = [label.replace(".", "_") for label in feeds]
    fed = [start + label for label in fed for start in ("", "_static_array__array_")]
    for name, values in device.static_arrays.items():
        (np.zeros_like(values) if name in fed else values).tofile(arrays / name)
    outputs = [
        {
            name: (
                device.get_array_filename(each),
                np.dtype(each.dtype).str,
                (-1, len(group.record)) if isinstance(group, b2.StateMonitor) else -1,
            )
            for name, each in variables_of(group).items()
        }
        for group in wanted
    ]
    (folder / "outputs.json").write_text(json.dumps(outputs))


def _run(folder: Path, feeds: Feeds, seconds: float) -> list[Taken]:
    """Brian2's programs take new values for a variable or a table on their command line."""
    (results := folder / "results").mkdir()
    (folder / "main").chmod(0o700)
    command = ["./main", "--results_dir", "results/"]
    for index, (label, values) in enumerate(feeds.items()):
        values.tofile(folder / f"feed_{index}")
        command.append(f"{label}=feed_{index}")
    environment = os.environ | {DURATION: f"{seconds:.17g}"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    # It reports a file that it cannot read or write, and goes on.
    if done.returncode or "Error" in done.stdout + done.stderr:
        cause = (done.stderr or done.stdout).strip() or f"status {done.returncode}"
        raise OSError(f"Brian2's standalone program failed: {cause}")
    return [
        {
            name: np.fromfile(results / file, dtype).reshape(shape)
            for name, (file, dtype, shape) in each.items()
        }
        for each in json.loads((folder / "outputs.json").read_text())
    ]


@cache
def _toolchain() -> bytes:
    """What a program depends on besides its network: this package, Brian2 and the machine."""
    sources = sorted(Path(__file__).parents[2].rglob("*.py"))
    machine = b2.__version__, compiler(), platform.machine(), platform.libc_ver()
    return sha256(repr(machine).encode() + b"".join(map(Path.read_bytes, sources))).digest()


def _content(value: Any) -> Iterator[Any]:
    """Bytes that tell one description from any other. What it has derived is left out."""
    if isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode()
        yield np.ascontiguousarray(value)
    elif is_dataclass(value):
        yield from _content((type(value).__name__, [getattr(value, f.name) for f in fields(value)]))
    elif isinstance(value, tuple | list):
        yield f"[{len(value)}]".encode()
        for each in value:
            yield from _content(each)
    else:
        yield f"{value!r};".encode()
