"""Every parameter, with its default and its bounds, and the presets."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from math import isclose, isfinite, prod
from numbers import Integral, Real
from typing import Any

from snn_ww.support import limits

PHASE = 0.01
"""Seconds in one phase of the latency circuit: the input phase, or the ramp."""

BACKENDS = ("event", "brian2", "brian2-runtime", "rate")
CODINGS = ("latency", "poisson")
PERTURBATIONS = ("jitter", "inhibition_delay", "leak", "spike_loss", "dead_cells", "weight_bits")

_DIVERGENT: dict[str, Any] = {
    "window": (5, 9),
    "what_units": (160, 320),
    "place_grid": (4, 3),
    "threshold": 0.2,
    "slow_features": 160,
    "map_shape": None,
    "epochs": 5,
    "map_rate": (0.5, 0.05),
    "map_sigma": (4.0, 0.01),
    "voters": 6,
}

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"labelling": "paper"},
    "paper-fashion": {
        "window": 6,
        "what_units": 300,
        "threshold": 0.4,
        "where_learning": "online",
        "place_cells": 32,
        "epochs": 1,
        "map_sigma": (2.5, 0.05),
        "labelling": "paper",
    },
    "stream": {"where_learning": "online", "saccades": 100},
    "poisson": {
        "coding": "poisson",
        "what_units": 96,
        "what_windows": 50_000,
        "what_rate": (0.05, 0.01),
        "where_samples": 1000,
        "map_shape": (24, 24),
        "epochs": 2,
        "map_rate": (0.5, 0.05),
        "map_sigma": (3.0, 0.1),
    },
    "divergent": _DIVERGENT,
    "divergent-fashion": _DIVERGENT
    | {
        "window": (3, 5),
        "what_units": (128, 384),
        "place_grid": (5, 4),
        "margin": 0.3,
        "whitening": 1.5,
        "object_frame": False,
        "eye_movement": 0.03,
    },
    "continual": {
        "what_units": 128,
        "place_grid": 5,
        "threshold": 0.2,
        "what_windows": 50_000,
        "map_shape": (100, 50),
        "growth": 200,
        "epochs": 1,
        "voters": 5,
    },
}

STEERING = (
    *("preprocess", "false_alarm", "labelling"),
    *("what_windows", "what_rate", "map_rate", "map_sigma", "stream_length"),
)
"""Besides the simulation's, the parameters that may change on a trained model. They steer its next
answer, labelling or `partial_fit`."""

Rule = tuple[str, Callable[[Any], bool]]


def _whole(low: int, high: float = float("inf")) -> Rule:
    words = f"an integer from {low} to {high:,}" if isfinite(high) else f"an integer >= {low}"
    return words, lambda v: isinstance(v, Integral) and not isinstance(v, bool) and low <= v <= high  # type: ignore[operator]


def _number(low: float, high: float) -> Rule:
    return f"a number from {low:g} to {high:g}", lambda v: isinstance(v, Real) and low <= v <= high  # type: ignore[operator]


def _choice(*options: Any) -> Rule:
    return f"one of {', '.join(map(repr, options))}", lambda v: v in options


def _pair(rule: Rule) -> Rule:
    return (
        f"a pair, each {rule[0]}",
        lambda v: isinstance(v, tuple | list) and len(v) == 2 and all(map(rule[1], v)),
    )


def _each(rule: Rule) -> Rule:
    return (
        f"{rule[0]}, or one for each of up to 8 branches",
        lambda v: (
            0 < len(v) <= 8 and all(map(rule[1], v)) if isinstance(v, tuple | list) else rule[1](v)
        ),
    )


def _optional(rule: Rule) -> Rule:
    return f"None or {rule[0]}", lambda v: v is None or rule[1](v)


def _is_seed(value: Any) -> bool:
    from numpy.random import RandomState  # here, so that --help does not wait for NumPy

    return isinstance(value, RandomState) or _whole(0)[1](value)


def _param(default: Any, rule: Rule) -> Any:
    return field(default=default, metadata={"rule": rule})


@dataclass(kw_only=True, eq=False, repr=False)
class Simulation:
    """How a model is run. Any of these may change after training. Times are in seconds."""

    backend: str = _param("event", _choice(*BACKENDS))
    coding: str = _param("latency", _choice(*CODINGS))
    dt: float = _param(1e-3, _number(1e-5, PHASE / 4))
    fixation_time: float = _param(0.12, _number(0.01, 60))
    map_time: float = _param(0.3, _number(0.01, 60))
    jitter: float = _param(0.0, _number(0, PHASE))
    inhibition_delay: float = _param(0.0, _number(0, 0.9 * PHASE))
    leak: float = _param(0.0, _number(0, 200))
    spike_loss: float = _param(0.0, _number(0, 1))
    dead_cells: float = _param(0.0, _number(0, 0.99))
    weight_bits: int | None = _param(None, _optional(_whole(1, 32)))
    random_state: Any = _param(None, _optional(("an integer >= 0 or a RandomState", _is_seed)))  # noqa: RUF009
    n_jobs: int | None = _param(
        None, ("None, -1 or an integer >= 1", lambda v: v in (None, -1) or _whole(1)[1](v))
    )
    verbose: bool = _param(False, _choice(False, True))

    def perturbations(self) -> list[str]:
        """Names of the perturbations that are switched on."""
        return [name for name in PERTURBATIONS if getattr(self, name)]

    def unused(self) -> dict[str, str]:
        """The parameters that the other ones leave without effect, each with the reason."""
        if self.coding == "poisson":
            return {}
        return dict.fromkeys(("fixation_time", "map_time"), "in the latency coding")

    def check(self) -> None:
        """Raise ValueError for the first impossible parameter."""
        for parameter in fields(self):
            (expected, holds), value = parameter.metadata["rule"], getattr(self, parameter.name)
            if value is not parameter.default and not holds(value):
                raise ValueError(f"{parameter.name} must be {expected}, got {value!r}")
        whole_steps = {"the phase": PHASE, "inhibition_delay": self.inhibition_delay}
        if self.coding == "poisson":
            whole_steps = {"the synaptic delay": 1e-3}
            whole_steps |= {"fixation_time": self.fixation_time, "map_time": self.map_time}
        for name, seconds in whole_steps.items():
            if not isclose(seconds / self.dt, round(seconds / self.dt)):
                raise ValueError(f"dt must divide {name} ({seconds:g} s), got {self.dt:g}")
        if self.perturbations() and (self.backend == "rate" or self.coding != "latency"):
            raise ValueError(
                f"{self.perturbations()[0]} needs the latency coding on a spiking backend, "
                f"got coding={self.coding!r} on backend={self.backend!r}"
            )


INTACT = {name: getattr(Simulation, name) for name in PERTURBATIONS}
"""The settings that switch every perturbation off."""


@dataclass(kw_only=True, eq=False, repr=False)
class EncoderParams(Simulation):
    """The what and where layers. A pair of rates is (first, last)."""

    image_shape: tuple[int, int] | None = _param(
        None, _optional(_pair(_whole(1, limits.IMAGE_SIDE)))
    )
    preprocess: str = _param("auto", _choice("auto", "none", "drawing"))
    window: int | tuple[int, ...] = _param(5, _each(_whole(1, 63)))
    what_units: int | tuple[int, ...] = _param(190, _each(_whole(1, 5000)))
    threshold: float = _param(0.6, _number(0, 0.999))
    what_windows: int = _param(100_000, _whole(1, 10_000_000))
    what_rate: tuple[float, float] = _param((0.1, 0.01), _pair(_number(1e-6, 1)))
    where_learning: str = _param("em", _choice("em", "online"))
    where_samples: int = _param(500, _whole(1, 100_000))
    place_cells: int = _param(5, _whole(1, 32))
    saccades: int | None = _param(None, _optional(_whole(1, 1_000_000)))
    place_grid: int | tuple[int, ...] | None = _param(None, _optional(_each(_whole(1, 16))))
    margin: float = _param(0.2, _number(1e-3, 1))
    whitening: float = _param(1.0, _number(0, 4))
    object_frame: bool = _param(True, _choice(False, True))
    slow_features: int | None = _param(None, _optional(_whole(1, 1000)))
    eye_movement: float = _param(0.1, _number(0, 0.5))
    neighbours: int = _param(8, _whole(0, 100))

    @property
    def branches(self) -> list[tuple[int, int, int]]:
        """The window, what cells and grid of each branch. The paper's encoder has a grid of 0."""
        given = self.window, self.what_units, self.place_grid or 0
        each = [v if isinstance(v, tuple | list) else [v] for v in given]
        if not set(map(len, each)) <= {1, count := max(map(len, each))}:
            raise ValueError(
                f"window, what_units and place_grid must list as many branches, got {given}"
            )
        columns = ([int(value) for value in v] * (count // len(v)) for v in each)
        return list(zip(*columns, strict=True))

    @property
    def places(self) -> int:
        """The place cells on grids, or the least that the paper's encoder has."""
        return sum(units * max(grid, 1) ** 2 for _, units, grid in self.branches)

    def unused(self) -> dict[str, str]:
        unused = super().unused()
        if self.place_grid is None:
            unused |= dict.fromkeys(("margin", "whitening", "object_frame"), "without a place_grid")
        else:
            unused |= dict.fromkeys(("where_samples", "place_cells"), "with a place_grid")
        if self.where_learning == "online":
            unused["where_samples"] = "with where_learning='online'"
        if not self.slow_features:
            unused |= dict.fromkeys(("eye_movement", "neighbours"), "without slow_features")
        return unused

    def check(self) -> None:
        super().check()
        windows = [window for window, _, _ in self.branches]
        if (values := self.what_windows * max(windows) ** 2) > limits.WINDOW_VALUES:
            raise ValueError(
                f"what_windows x window^2 must be at most {limits.WINDOW_VALUES:,}, got {values:,}"
            )
        if self.place_grid is None:
            if len(windows) > 1 or self.slow_features:
                raise ValueError("several branches, and slow_features, need a place_grid, got None")
            return
        if self.places > limits.PLACE_CELLS:
            raise ValueError(
                f"what_units x place_grid^2 must be at most {limits.PLACE_CELLS:,} in all, "
                f"got {self.places:,}"
            )
        if min(windows) < 2:
            raise ValueError("window must be at least 2 to show contrast with a place_grid, got 1")
        for name, fits in {"coding": "latency", "where_learning": "em", "saccades": None}.items():
            if (value := getattr(self, name)) != fits:
                raise ValueError(f"{name} must be {fits!r} with a place_grid, got {value!r}")


@dataclass(kw_only=True, eq=False, repr=False)
class MapParams(Simulation):
    """The Kohonen map. A pair of rates or widths is (first, last)."""

    map_shape: tuple[int, int] | None = _param((30, 30), _optional(_pair(_whole(1))))
    epochs: int = _param(10, _whole(1, 100_000))
    map_rate: tuple[float, float] = _param((1.0, 0.01), _pair(_number(1e-6, 1)))
    map_sigma: tuple[float, float] | None = _param(None, _optional(_pair(_number(1e-6, 1e6))))
    stream_length: int | None = _param(None, _optional(_whole(1)))
    growth: int | None = _param(None, _optional(_whole(1, limits.SHEET_CELLS)))
    voters: int = _param(1, _whole(1, 64))
    labelling: str = _param("frequency", _choice("frequency", "paper"))
    false_alarm: float | None = _param(None, _optional(_number(1e-4, 0.99)))

    def unused(self) -> dict[str, str]:
        schedule = ("map_rate", "map_sigma", "stream_length") if self.growth else ()
        return super().unused() | dict.fromkeys(schedule, "with growth")

    def check(self) -> None:
        super().check()
        if self.growth and self.map_shape is None:
            raise ValueError("map_shape must be the most rows and columns to grow to, got None")
        if self.map_shape and prod(self.map_shape) > limits.SHEET_CELLS:
            raise ValueError(
                f"map_shape must have at most {limits.SHEET_CELLS:,} cells, got {self.map_shape}"
            )
