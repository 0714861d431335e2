"""What the two spike codings share."""

from typing import Any, Self

from snn_ww.network import Layer, Network
from snn_ww.network.activity import Activity
from snn_ww.network.base import Cells
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.parameters.simulation import Simulation


class SpikingBackend:
    """Turns values into spikes, has an engine simulate them, and reads results from spikes."""

    batch_values: int
    cycle_steps: int
    """Steps from one fixation to the next."""
    phase_steps: int
    """Steps by which each phase of a layer's work follows the last. 0 if all work at once."""
    voltage_unit: str

    def __init__(self, settings: Simulation, seed: int, engine: Any) -> None:
        self.settings, self.seed, self.engine = settings, seed, engine
        self.threads: int = engine.threads

    def wired_for(self, network: Network, layer: Layer) -> Self:
        """This backend as it runs one layer. A coding may wire that by the kinds of its sources."""
        return self

    def readout_steps(self, network: Network) -> int:
        """Steps from an image's last fixation to the next image."""
        raise NotImplementedError

    def threshold(self, layer: Layer) -> float:
        """The potential at which a layer's cells fire."""
        raise NotImplementedError

    def expected_spikes(self, layer: Layer, cells: Cells, steps: int) -> float:
        """Roughly a population's spikes in a cycle of so many steps, to size a recording."""
        raise NotImplementedError


def reported(firing: Firing, **others: Spikes) -> Activity:
    """A population's spikes and potentials, and the spikes of other roles."""
    spikes = {"cells": firing.spikes, "inhibition": firing.interneurons} | others
    return Activity(spikes=spikes, voltage=firing.voltage)
