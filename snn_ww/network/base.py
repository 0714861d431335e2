"""What every layer says about itself. A new kind of layer is a subclass of `Layer`."""

from collections.abc import Sequence
from dataclasses import field
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field

from snn_ww.network.activity import Activity, Backend, Request, joined
from snn_ww.support.values import Value

Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
Names = Annotated[
    Sequence[Name], BeforeValidator(lambda names: (names,) if isinstance(names, str) else names)
]


class Cells(NamedTuple):
    """One population of a layer, as a recording lists it."""

    role: str
    """ "cells" for the layer's own, or "inhibition", "position" or "pool"."""
    size: int
    phase: int = 0
    """The phase of the latency circuit in which it fires, from the start of the layer's cycle."""
    fan_out: int | np.ndarray = 0
    """The synapses within the layer that one spike reaches: a number, or one for each cell."""
    per_fixation: bool = False
    """Whether it fires at each fixation although the layer answers once an image."""
    at_arrival: bool = False
    """Whether its spikes are made from its values only when another layer listens to them."""


class Layer(Value):
    """Cells that turn the values of their inputs into values of their own, from 0 to 1.

    A subclass declares its settings as annotated fields, and what it learns with `array`. Each
    backend needs a function for it; see docs/networks.md.

    Parameters
    ----------
    name : letters, digits and underscores.
    inputs : the name of an earlier layer, or several. A layer with several works once an image.
    group : a name under which recordings and comparisons join this layer with others of its kind.
    """

    name: Name
    inputs: Names
    group: Name | None = field(default=None, kw_only=True)

    per_image = False
    """Whether it answers once an image even if its input comes at each fixation."""
    delay = 1
    """Cycles of the latency circuit from its last input to its output."""
    competes = False
    """Whether its output is a race in a cycle's second phase, and not values in the first."""
    unit_length = False
    """Whether its output has the length 1, or 0."""
    on_and_off = False
    """Whether its output is ON cells and then as many OFF cells."""
    reads_places = False
    """Whether it goes through the places of its source's grid, once the eye has finished."""
    needs_unit_length = False
    """Whether its input must have the length 1, which a relay then sees to."""
    reads_values = True
    """False if it listens to its source's spikes directly, so that no relay is needed."""
    can_be_silent = True
    """Whether an output of all 0 means that nothing was seen."""
    has_membranes = False
    """Whether a recording can sample its potentials."""
    output = "cells"
    """The role of the population that other layers listen to."""
    has_poisson_form = False
    """Whether it can run with `coding="poisson"`."""
    clocked = False
    """Whether it belongs to a retinotopic network, whose layers all work in steps of 1 ms."""

    @property
    def label(self) -> str:
        """Its name in recordings and comparisons."""
        return self.group or self.name

    @property
    def trained(self) -> bool:
        """Whether it has all that it needs to run."""
        return all(v.size for v in self.content().values() if isinstance(v, np.ndarray))

    def width(self, inputs: int) -> int:
        """The number of its output cells, given that of its input cells."""
        return inputs

    def populations(self, inputs: int, coding: str) -> list[Cells]:
        """Its groups of cells, in the order of the signal.

        Parameters
        ----------
        inputs : the number of its input cells.
        coding : "latency", "poisson" or "regular".

        Returns
        -------
        A `Cells` from `snn_ww.network.base` for each group, with its role, its size and its timing.
        """
        return [Cells("cells", self.width(inputs), at_arrival=coding == "poisson")]

    def fan_in(self) -> int | np.ndarray:
        """Its synapses that a spike of an input cell reaches: a number, or one for each cell."""
        return 1

    def hears_spikes(self, coding: str) -> bool:
        """Whether its input reaches it as spikes, and not as values outside the network."""
        return True

    def check_sources(self, sources: Sequence["Layer"]) -> None:
        """Raise ValueError if it cannot listen to these layers."""

    def learn(self, x: np.ndarray) -> Self:
        """This layer after it has learned from a sample of its inputs, as (samples, inputs)."""
        return self

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        """Its activity on a backend, given that of its sources."""
        activity = backend.transmit(self, joined(sources), sources[0].starts, request)
        return activity._replace(fixations=None if self.per_image else sources[0].fixations)


def population_name(layer: str, role: str) -> str:
    """What recordings and Brian2 call a population: `what_inhibition`, `position`, `top_pool`."""
    if role == "cells":
        return layer
    if role != "inhibition" and layer.partition("_")[0] == "where":
        return layer.replace("where", role, 1)
    return f"{layer}_{role}"
