"""The layers' dynamics and plasticity: the rate model, and three codings on two simulators."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path

from snn_ww.network.activity import Backend
from snn_ww.parameters.simulation import Simulation


def make_backend(settings: Simulation, seed: int) -> Backend:
    """The backend that `settings` name. Only the modules that it needs are imported."""
    if settings.backend == "rate":
        return import_module("snn_ww.backends.rate").RateModel(settings, seed)
    simulator = "event" if settings.backend == "event" else "brian"
    import_module(f"snn_ww.backends.{simulator}")  # waits, if another thread is importing it
    cells, coding = ("leaky", "counts") if settings.is_retinotopic() else [settings.coding] * 2
    engine = import_module(f"snn_ww.backends.{simulator}.{cells}").Engine(settings)
    return import_module(f"snn_ww.backends.{coding}").Coding(settings, seed, engine)


def no_function(layer: object, function: str) -> ValueError:
    """The error for a kind of layer that a backend has not been told how to run."""
    kind = type(layer).__name__
    return ValueError(f"expected a function for {kind} layers, got none: use @{function}.register")


def drop_stale_kernels(folder: Path) -> None:
    """Delete each index of Numba's cache that is older than its module.

    Numba unpickles an index before it looks at its date, and fails if a class in it has moved.
    """
    for index in folder.glob("**/__pycache__/*.nbi"):
        source = index.parent.with_name(f"{index.name.partition('.')[0]}.py")
        with suppress(OSError):
            if index.stat().st_mtime < source.stat().st_mtime:
                index.unlink()


drop_stale_kernels(Path(__file__).parent)
