"""Running a network on a Brian2 device of its own, which leaves the user's as it was."""

import gc
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import brian2 as b2
import numpy as np
from brian2.devices.device import RuntimeDevice, reset_device

from snn_ww.backends.brian.device import StandaloneDevice
from snn_ww.backends.brian.ports import Circuit
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.parallel import thread_count

_device_lock = Lock()  # Brian2 has one active device for the whole process


# Without -ffast-math, which would let equal cells round differently.
FLAGS = ["-w", "-O2", "-fno-math-errno", "-std=c++17"]
HEADERS = ["algorithm", "chrono", "cmath", "fstream", "iostream", "map", "random", "set", "vector"]


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX") or "g++")


def has_compiler() -> bool:
    return all(shutil.which(tool) for tool in ("make", compiler()[0]))


def is_standalone(settings: Simulation) -> bool:
    return settings.backend == "brian2" and has_compiler()


@cache
def _builds(process: int) -> TemporaryDirectory:
    """Each process keeps its builds until it ends, so that a second run recompiles little.

    They share one precompiled header: parsing the standard library is most of a build's time.
    """
    folder = TemporaryDirectory(prefix="snn-ww-brian2-")
    header = Path(folder.name, "standard.h")
    header.write_text("".join(f"#include <{name}>\n" for name in HEADERS))
    command = [*compiler(), *FLAGS, "-x", "c++-header", str(header), "-o", f"{header}.gch"]
    if (result := subprocess.run(command, capture_output=True, text=True)).returncode:
        cause = result.stderr.strip().partition("\n")[0]
        raise OSError(
            f"{command[0]} cannot compile C++, so use the backend brian2-runtime: {cause}"
        )
    return folder


class Session:
    """One simulation: create its objects with `clock`, `run` them, then read the monitors."""

    def __init__(self, dt: float, folder: Path | None) -> None:
        self.clock = b2.Clock(dt * b2.second, name="steps")
        self._folder = folder

    def run(self, objects: list[b2.BrianObject], steps: int) -> None:
        network = Circuit(objects, max(steps, 1) * self.clock.dt)
        network.run(network.duration, namespace={})
        if self._folder:
            self._compile(run=True)

    def build(self, objects: list[b2.BrianObject]) -> Path:
        """Only compile a standalone program, for a run of any length, and return its folder."""
        assert self._folder
        Circuit(objects, self.clock.dt).run(self.clock.dt, namespace={})
        b2.get_device().leave_duration_open()
        self._compile(run=False)
        return self._folder

    def _compile(self, run: bool) -> None:
        b2.get_device().extra_compile_args += [*FLAGS, "-include", "../standard.h"]
        b2.get_device().build(directory=str(self._folder), run=run, with_output=False)


@contextmanager
def session(settings: Simulation, build: str) -> Iterator[Session]:
    """A standalone session where there is a compiler, or else one on the NumPy runtime.

    Networks that give the same `build` name reuse each other's compiled code.
    """
    standalone = is_standalone(settings)
    preferences = {
        "codegen.target": "numpy",
        # Brian2 would try out each flag given here, and silence the whole process meanwhile.
        "codegen.cpp.extra_compile_args_gcc": [],
        "devices.cpp_standalone.extra_make_args_unix": [f"-j{thread_count(settings.n_jobs)}"],
        "devices.cpp_standalone.openmp_threads": 0,
        "core.default_float_dtype": np.float64,
        "legacy.refractory_timing": False,
        # Otherwise Ctrl-C would end a run early, and its partial spikes pass for the result.
        "core.stop_on_keyboard_interrupt": False,
    }
    with _device_lock:
        before = {name: b2.prefs[name] for name in preferences}
        users_clock = b2.get_device().defaultclock
        if standalone:
            gc.collect()  # frees the names of the last run's objects, so that its code is reused
        b2.set_device(StandaloneDevice() if standalone else RuntimeDevice(), build_on_run=False)
        try:
            for name, value in preferences.items():
                b2.prefs[name] = value
            folder = Path(_builds(os.getpid()).name, build) if standalone else None
            yield Session(settings.dt, folder)
        finally:
            for name, value in before.items():
                b2.prefs[name] = value
            reset_device()
            b2.get_device().defaultclock = users_clock
