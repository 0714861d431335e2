"""What an experimenter does to chosen layers: lesions, stimulation and perturbations."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, fields
from math import isclose
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from snn_ww.support.values import Count, Value, expect, plain

__all__ = ["Lesion", "Perturbation", "Stimulation"]


def _listed(cells: Any) -> Any:
    """Any collection of cells, or a single one, as a tuple."""
    if isinstance(cells, np.ndarray):
        cells = cells.ravel().tolist()
    elif isinstance(cells, range | set):
        cells = sorted(cells)
    if not (cells := plain(cells if isinstance(cells, list | tuple) else [cells])):
        raise ValueError("name at least one cell, or be None for all")
    return cells


Chosen = Annotated[Sequence[Count], BeforeValidator(_listed)] | None
Amount = Annotated[float, Field(ge=0)]


class Intervention(Value):
    """Something that is done to one layer, which has its name in a recording."""

    layer: str

    def table(self) -> dict[str, Any]:
        """The same as plain values, such as {"lesion": "what", "cells": (0, 7)}."""
        given = {name: value for name, value in self.content().items() if value is not None}
        return {self.kind.lower(): given.pop("layer")} | given


class Lesion(Intervention):
    """Cells that never fire, and so neither excite the next layer nor inhibit their rivals.

    Parameters
    ----------
    layer : its name in a recording, such as "what" or "what_inhibition".
    cells : their numbers in a recording. None is the whole layer.

    Examples
    --------
    >>> Lesion("what", cells=range(3)).table()
    {'lesion': 'what', 'cells': (0, 1, 2)}
    """

    cells: Chosen = None


class Stimulation(Intervention):
    """A steady current into leaky cells of a retinotopic network, while each image is shown.

    Parameters
    ----------
    layer, cells : as for a `Lesion`.
    strength : what each cell gains in a step of 1 ms, in thresholds. A negative one suppresses it.
    start, stop : seconds after the onset of each image, in whole milliseconds. None is its end.
    """

    cells: Chosen = None
    _: KW_ONLY
    strength: Annotated[float, Field(ge=-100, le=100)]
    start: Amount = 0.0
    stop: Amount | None = None

    def steps(self, duration: float) -> slice:
        """The milliseconds in which it acts, of an image that is shown for so many seconds."""
        stop = duration if self.stop is None else self.stop
        for name, seconds in (("start", self.start), ("stop", stop)):
            whole = isclose(1e3 * seconds, round(1e3 * seconds))
            expect(whole, f"a stimulation's {name} in whole milliseconds", f"{seconds:g} s")
        first, last = round(1e3 * self.start), round(1e3 * stop)
        expected = f"a stimulation that starts and then stops within the duration, {duration:g} s"
        expect(first < last <= round(1e3 * duration), expected, f"{self.start:g} to {stop:g} s")
        return slice(first, last)


class Perturbation(Intervention):
    """Perturbations of one layer, in place of the model's parameters of the same names.

    Parameters
    ----------
    layer : its name in a recording.
    jitter, spike_loss : of the spikes that this layer sends.
    inhibition_delay, leak, dead_cells, weight_bits, mismatch : of its cells, and of the synapses
        onto them. Each has the unit and bounds of the model's parameter, and None keeps that.
    """

    _: KW_ONLY
    jitter: Amount | None = None
    inhibition_delay: Amount | None = None
    leak: Amount | None = None
    spike_loss: Amount | None = None
    dead_cells: Amount | None = None
    weight_bits: Count | None = None
    mismatch: Amount | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        expect(self.changes(), f"a perturbation of {self.layer!r}, such as jitter=0.002", "none")

    def changes(self) -> dict[str, Any]:
        """The perturbations that it sets, by name."""
        return {name: value for name, value in self.table().items() if name != "perturbation"}


KINDS = {"lesion": Lesion, "stimulation": Stimulation, "perturbation": Perturbation}


def parsed(given: Any) -> tuple[Any, ...]:
    """The parameter `interventions`, with each table as the intervention that it stands for."""
    if not isinstance(given, list | tuple):
        raise ValueError(f"interventions must be a list, got {given!r}")
    return tuple(each if type(each) in KINDS.values() else _from_table(each) for each in given)


def _from_table(table: Any) -> Intervention:
    named = [key for key in KINDS if key in table] if isinstance(table, Mapping) else []
    if len(named) != 1:
        raise ValueError(
            "interventions must each be a Lesion, Stimulation or Perturbation, or a table with "
            f"one of these as a key, like {{'lesion': 'what', 'cells': [0, 7]}}, got {table!r}"
        )
    settings, [key] = dict(table), named
    layer, declared = settings.pop(key), {each.name: each for each in fields(KINDS[key])[1:]}
    for name in settings:
        expect(name in declared, f"the keys of a {key} among {list(declared)}", repr(name))
    for name, each in declared.items():
        expect(name in settings or each.default is not MISSING, f"a {key}'s {name}", "none")
    return KINDS[key](layer, **settings)
