"""How a network is run: its backend, its coding and any perturbations."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from math import isclose
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from snn_ww.parameters.interventions import Perturbation, Stimulation, parsed
from snn_ww.support.values import Count, Flag, Positive, validated

PHASE = 0.01
"""Seconds in one phase of the latency circuit: the input phase, or the ramp."""

PERTURBATIONS = (
    "jitter",
    "inhibition_delay",
    "leak",
    "spike_loss",
    "dead_cells",
    "weight_bits",
    "mismatch",
    "interventions",
)

BackendName = Literal["event", "brian2", "brian2-runtime", "rate"]
Presentation = Annotated[float, Field(ge=0.01, le=60)]


@dataclass(kw_only=True, eq=False, repr=False)
class Simulation:
    """How a model is run. Any of these may change after training. Times are in seconds."""

    backend: BackendName = "event"
    coding: Literal["latency", "poisson", "regular"] = "latency"
    dt: Annotated[float, Field(ge=1e-5, le=PHASE / 4)] = 1e-3
    fixation_time: Presentation = 0.12
    map_time: Presentation = 0.3
    duration: Presentation = 0.1
    jitter: Annotated[float, Field(ge=0, le=0.03)] = 0.0
    inhibition_delay: Annotated[float, Field(ge=0, le=0.9 * PHASE)] = 0.0
    leak: Annotated[float, Field(ge=0, le=200)] = 0.0
    spike_loss: Annotated[float, Field(ge=0, le=1)] = 0.0
    dead_cells: Annotated[float, Field(ge=0, le=0.99)] = 0.0
    weight_bits: Annotated[int, Field(ge=1, le=32)] | None = None
    mismatch: Annotated[float, Field(ge=0, le=1)] = 0.0
    interventions: Any = ()
    trial: Annotated[int, Field(ge=0, lt=2**62)] = 0
    random_state: Count | np.random.RandomState | None = None
    n_jobs: Positive | Literal[-1] | None = None
    verbose: Flag = False

    treatments: ClassVar[Mapping[str, Any]] = {}
    """The interventions by layer. An estimator sets them on the copy that its backend gets."""

    def perturbations(self) -> list[str]:
        """Names of the perturbations that are switched on in any layer. "interventions" is one."""
        own = [each for each in parsed(self.interventions) if isinstance(each, Perturbation)]
        return [
            name for name in PERTURBATIONS if any(getattr(each, name, 0) for each in (self, *own))
        ]

    def unused(self) -> dict[str, str]:
        """The parameters that the other ones leave without effect, each with the reason."""
        if self.is_retinotopic():
            idle = "dt", "fixation_time", "map_time", "leak"
            return dict.fromkeys(idle, "in a retinotopic network")
        unused = dict.fromkeys(("duration", "mismatch"), "unless the network is retinotopic")
        if self.coding == "poisson":
            return unused
        return unused | dict.fromkeys(("fixation_time", "map_time"), "in the latency coding")

    def is_retinotopic(self) -> bool:
        """Whether the network sees the whole image at once, with leaky cells and plain spikes."""
        return False

    def check(self) -> None:
        """Raise ValueError for the first impossible parameter."""
        self._check_values()
        general = [name for name in PERTURBATIONS[:-1] if getattr(self, name)]
        if self.is_retinotopic():
            if general and self.backend == "rate":
                raise ValueError(f"{general[0]} needs a spiking backend, got 'rate'")
        elif general and (self.backend == "rate" or self.coding != "latency"):
            raise ValueError(
                f"{general[0]} needs the latency coding on a spiking backend, "
                f"got coding={self.coding!r} on backend={self.backend!r}"
            )
        for each in parsed(self.interventions):
            if self.backend == "rate":
                raise ValueError("interventions need a spiking backend, got 'rate'")
            try:
                if isinstance(each, Perturbation):
                    vars(own := copy(self)).update(each.changes())
                    own._check_values()
                elif isinstance(each, Stimulation) and self.is_retinotopic():
                    each.steps(self.duration)
            except ValueError as error:
                raise ValueError(f"layer {each.layer!r}: {error}") from None

    def _check_values(self) -> None:
        validated(self)
        whole_steps = {"the phase": PHASE, "inhibition_delay": self.inhibition_delay}
        if self.is_retinotopic():
            for name in ("duration", "inhibition_delay"):
                if not isclose(ms := 1e3 * getattr(self, name), round(ms)):
                    raise ValueError(f"{name} must be whole milliseconds, got {ms / 1e3:g} s")
        elif self.coding == "poisson":
            whole_steps = {"the synaptic delay": 1e-3}
            whole_steps |= {"fixation_time": self.fixation_time, "map_time": self.map_time}
        for name, seconds in whole_steps.items():
            if not isclose(seconds / self.dt, round(seconds / self.dt)):
                raise ValueError(f"dt must divide {name} ({seconds:g} s), got {self.dt:g}")
        if self.is_retinotopic():
            if self.coding == "latency":
                raise ValueError(
                    "coding must be 'regular' or 'poisson' for a retina, got 'latency': "
                    "set coding='regular'"
                )
        elif self.jitter > PHASE:
            raise ValueError(f"jitter must be at most one phase, {PHASE} s, got {self.jitter}")
        elif self.coding == "regular":
            raise ValueError(
                "coding must be 'latency' or 'poisson' without a retina, got 'regular'"
            )


INTACT = {name: getattr(Simulation, name) for name in PERTURBATIONS}
"""The settings that switch every perturbation off."""
