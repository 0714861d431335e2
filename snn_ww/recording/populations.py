"""A network's groups of cells: their names, when they fire, and which spikes are theirs."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from snn_ww.network import Layer, Network
from snn_ww.network.activity import Activity
from snn_ww.network.base import Cells, population_name
from snn_ww.network.spikes import Spikes

NO_SPIKES = Spikes(np.empty(0, int), np.empty(0, int), np.empty(0))


class Group(NamedTuple):
    """One population of one layer."""

    layer: Layer
    cells: Cells
    label: str
    """Its name in a recording, which it shares with the other branches of its layer's `group`."""
    first: int
    """Its first cell's index among all with that label."""
    per_image: bool
    """Whether it fires after an image's fixations: once, or in a further stage at each place."""
    phase: int
    """When it fires, in phases of the latency circuit after its fixation or the last fixation."""
    listeners: list[Layer]
    pacemaker: str
    """The layer in whose turns it fires: its own, or for position cells the what layer."""
    """The layers that hear its layer's spikes."""

    @property
    def reporter(self) -> Layer:
        """The layer whose activity lists its spikes: its own, or the first that listens to it."""
        return self.listeners[0] if self.cells.at_arrival else self.layer

    def spikes(self, network: Network, done: dict[str, Activity]) -> Spikes:
        """Its spikes, out of the activity of all layers."""
        reported = done[self.reporter.name].spikes
        if not self.cells.at_arrival:
            return reported.get(self.cells.role, NO_SPIKES)
        heard, sources = reported.get("input", NO_SPIKES), self.reporter.inputs
        first = sum(map(network.width, sources[: sources.index(self.layer.name)]))
        own = heard.take((heard.cell >= first) & (heard.cell < first + self.cells.size))
        return own._replace(cell=own.cell - first)

    @property
    def fan_out(self) -> np.ndarray:
        """The synapses that a spike of each of its cells reaches."""
        listeners = self.listeners if self.cells.role == self.layer.output else []
        reach = sum((listener.fan_in() for listener in listeners), self.cells.fan_out)
        return np.broadcast_to(reach, self.cells.size)


def groups_of(network: Network, coding: str) -> list[Group]:
    """Every population that fires, in the order of the signal."""
    groups: list[Group] = []
    taken: Counter[str] = Counter()
    for layer in network:
        cycle = network.timing(layer.name).cycle
        listeners = [other for other in network.listeners(layer.name) if other.hears_spikes(coding)]
        for cells in layer.populations(network.inputs_of(layer.name), coding):
            if listeners or not cells.at_arrival:
                label = population_name(layer.label, cells.role)
                turns = network.timing(
                    pace := layer.inputs[0] if cells.per_fixation else layer.name
                )
                own = cycle - turns.places.stop * cells.per_fixation
                when = turns.per_image or bool(turns.places), 2 * own + cells.phase
                groups.append(Group(layer, cells, label, taken[label], *when, listeners, pace))
                taken[label] += cells.size
    return groups


def sizes(groups: Iterable[Group]) -> dict[str, int]:
    """The number of cells with each label."""
    return {group.label: group.first + group.cells.size for group in groups}
