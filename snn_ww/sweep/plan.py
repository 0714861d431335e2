"""The TOML file of a sweep, and the trials that it asks for."""

import tomllib
from collections.abc import Container
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from snn_ww.data.datasets import NAMED
from snn_ww.estimators import WhatWhereSOM
from snn_ww.support.checks import require, require_choice
from snn_ww.support.files import PathLike
from snn_ww.sweep.space import Settings, expand, is_random
from snn_ww.sweep.trial import BASELINES, PROTOCOL, WHAT_WHERE, Trial, baseline, parameters_of

SPLITS = ("validation", "test")

WHOLE_SWEEP: Settings = {"data": "sample", "split": SPLITS[0], "search_seed": 0}
"""The settings that all searches share, with their defaults."""


@dataclass(frozen=True)
class Sweep:
    """The trials of each named search, and the data and split that score them."""

    data: str
    split: str
    image_shape: Any
    """For reading the data, if the whole sweep has one working size."""
    searches: dict[str, list[Trial]]
    idle: tuple[str, ...] = ()
    """The settings that have no effect on any search."""

    def refuse_idle(self, names: Container[str]) -> None:
        """Refuse those of these settings that have no effect."""
        for name in self.idle:
            if name == "trials" and name in names:
                raise ValueError(
                    "trials has no effect, as no setting is random: to repeat a trial, "
                    "give seeds, as in random_state = { grid = [0, 1, 2] }"
                )
            if name in names:
                raise ValueError(f"{name} has no effect, as no trial has an encoder that takes it")


def read_sweep(path: PathLike, overrides: Settings | None = None) -> Sweep:
    """Read and expand a TOML file. `overrides` replace its settings in every search."""
    path = Path(path)
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
        source = content.get("data")
        if isinstance(source, str) and source not in ("", *NAMED):
            content["data"] = str(path.parent / Path(source).expanduser())
        return _plan(content, _flat(overrides or {}))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: expected a TOML file in UTF-8, got other bytes") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _plan(content: Settings, overrides: Settings) -> Sweep:
    if not content and not overrides:
        raise ValueError("expected the settings of a sweep, got an empty file")
    tables = content.pop("search", None) or {"main": {}}
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise ValueError("expected each search as a table with a name, such as [search.wide]")
    shared = _flat(content) | overrides
    data, split, seed = ((WHOLE_SWEEP | shared)[name] for name in WHOLE_SWEEP)
    if not isinstance(data, str):
        raise ValueError(f"data must be a name or a path, got {data!r}")
    require_choice("split", split, SPLITS)
    require("search_seed", seed, 0, whole=True)

    searches, given, used = {}, set(), set()
    for name, table in tables.items():
        if misplaced := sorted(table.keys() & WHOLE_SWEEP):
            raise ValueError(f"expected {misplaced[0]} above all tables, got it in search {name!r}")
        space = shared | _flat(table) | overrides
        space = {key: value for key, value in space.items() if key not in WHOLE_SWEEP}
        require("trials", draws := space.pop("trials", 1), 1, whole=True)
        trials = [Trial.of(settings) for settings in expand(space, draws, seed)]
        _check_names(space, {trial["encoder"] for trial in trials})
        searches[name] = list({trial.key: trial for trial in trials}.values())
        given |= space.keys() | ({"trials"} if draws > 1 else set())
        taken = {key for trial in trials for key in trial.settings}
        used |= taken | {"trials" for key in taken if is_random(space[key])}
    shape = shared.get("image_shape")
    idle = tuple(sorted(given - used))
    sweep = Sweep(data, split, None if isinstance(shape, dict) else shape, searches, idle)
    if not overrides:  # which may leave some of a sound file's settings without effect
        sweep.refuse_idle(idle)
    return sweep


def _flat(table: Settings) -> Settings:
    """With a baseline's table spelled out, as in "rbm.epochs"."""
    flat: Settings = {}
    for name, value in table.items():
        if name in BASELINES and isinstance(value, dict):
            flat |= {f"{name}.{key}": item for key, item in value.items()}
        else:
            flat[name] = value
    return flat


def _check_names(space: Settings, encoders: set[str]) -> None:
    known = [*WHOLE_SWEEP, "trials", *PROTOCOL, *parameters_of(WhatWhereSOM)]
    for encoder in encoders - {WHAT_WHERE}:
        known += [f"{encoder}.{name}" for name in parameters_of(baseline(encoder))]
    for name in space:
        owner, dot, _ = name.partition(".")
        if name not in known and not (dot and owner in BASELINES.keys() - encoders):
            close = get_close_matches("random_state" if name in ("seed", "seeds") else name, known)
            hint = f"did you mean {close[0]}?" if close else f"expected one of {', '.join(known)}"
            raise ValueError(f"{name!r} is not a setting: {hint}")
