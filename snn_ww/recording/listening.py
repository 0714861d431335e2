"""The map's activity in a whole Brian2 network, from monitors that run with that network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from snn_ww.backends.brian import b2
from snn_ww.backends.brian.ports import Circuit, Cycles, taken
from snn_ww.backends.poisson import most_active
from snn_ww.network import Network
from snn_ww.network.activity import Activity, Request
from snn_ww.network.columns import Wiring
from snn_ww.network.layers import KohonenMap
from snn_ww.network.spikes import BestMatches, Spikes, closest
from snn_ww.network.weights import Population
from snn_ww.recording.counting import from_counts
from snn_ww.support.values import expect


class Listener:
    """Monitors on a map that answers in the `steps` from each of the `onsets` on."""

    def __init__(self, network: Network, onsets: np.ndarray, steps: int) -> None:
        self.network, self.onsets, self.steps = network, onsets, steps
        self.monitors: dict[str, Any] = {}

    def attach(self, circuit: Circuit) -> None:
        """Make the monitors."""
        raise NotImplementedError

    def activity(self, circuit: Circuit, request: Request, novelty: bool) -> Activity:
        """The winners and the requested matches. With `novelty` their distances must be true."""
        raise NotImplementedError

    def _watch(self, cells: b2.Group, variables: Sequence[str] = ()) -> None:
        name = f"readout_of_{cells.name}"
        self.monitors[cells.name] = b2.SpikeMonitor(cells, list(variables), name=name)

    def _spikes(self, name: str, onsets: np.ndarray | None = None, steps: int = 0) -> Spikes:
        """A monitor's spikes within the map's periods, or within the given ones."""
        monitor = self.monitors[name]
        line = Cycles(self.onsets if onsets is None else onsets, monitor.clock.dt_)
        spikes = line.spikes(taken(monitor))
        return spikes.take((spikes.cycle >= 0) & (spikes.time <= (steps or self.steps)))


class Latencies(Listener):
    """The first spike wins. The voters are the cells that come first without inhibition."""

    def attach(self, circuit: Circuit) -> None:
        cells = circuit[self.network.last.name]
        self._watch(cells, ["offset"])
        name = f"readout_of_{cells.name}"
        self.monitors["/votes"] = b2.EventMonitor(cells, "vote", "moment", name=f"{name}_votes")
        self.monitors["/ramp"] = b2.StateMonitor(
            cells, "rise", [0], when="end", name=f"{name}_ramp"
        )

    def activity(self, circuit: Circuit, request: Request, novelty: bool) -> Activity:
        last, count = self.network.last, len(self.onsets)
        activity = Activity(winners=self._spikes(last.name).first(count), layer=last)
        if not request.matches:
            return activity
        votes, ramp = self._spikes("/votes"), np.asarray(self.monitors["/ramp"].rise[0])
        # A sample is the ramp at the end of its step. A cell that never fires is beyond its top.
        height = ramp[self.onsets + self.steps - 1, None].repeat(len(last.weights), axis=1)
        times = self.onsets[votes.cycle] + votes.time - 1
        np.minimum.at(height, votes[:2], np.interp(times, np.arange(len(ramp)), ramp))
        height[activity.winners < 0] = np.inf
        return activity._replace(matches=closest(np.sqrt(2 * height), request.matches))


class PoissonCounts(Listener):
    """The cell with most spikes wins. The map hears codes that were pooled outside the network.

    `earlier` has, for each layer before the map, the activity from which those codes came.
    """

    def __init__(
        self, network: Network, onsets: np.ndarray, steps: int, earlier: dict[str, Any]
    ) -> None:
        super().__init__(network, onsets, steps)
        self.earlier = earlier

    def attach(self, circuit: Circuit) -> None:
        for name in (*self.earlier, self.network.last.name):
            self._watch(circuit[name])

    def activity(self, circuit: Circuit, request: Request, novelty: bool) -> Activity:
        expect(
            not request.matches,
            "a model that answers by its winner in the Poisson coding",
            "one with several voters or a false_alarm, which need a second run without inhibition",
        )
        for name, (before, rows, steps) in self.earlier.items():
            now = self._spikes(name, steps * np.arange(rows + 1), steps)
            if _listed(now.take(now.cycle < rows)) != _listed(before):
                raise ValueError(
                    f"expected changes to the map alone, got other spikes in {name!r}: in the "
                    "Poisson coding they are pooled outside the network and do not reach the map"
                )
        last, spikes = self.network.last, self._spikes(self.network.last.name)
        spikes = spikes.take(spikes.time < self.steps)
        winners = most_active(spikes, len(self.onsets), len(last.weights))
        return Activity(winners=winners, layer=last)


class Counts(Listener):
    """The cells of a retinotopic network's map vote by their numbers of spikes."""

    def __init__(self, network: Network, onsets: np.ndarray, steps: int, wiring: Wiring) -> None:
        super().__init__(network, onsets, steps)
        self.wiring = wiring

    def attach(self, circuit: Circuit) -> None:
        for name in (*self.network.last.inputs, self.network.last.name):
            self._watch(circuit[name])

    def activity(self, circuit: Circuit, request: Request, novelty: bool) -> Activity:
        inputs = circuit[f"{self.network.last.name}_inputs"]
        w = getattr(inputs, "weight" if "weight" in inputs.equations else "w")
        if novelty and not np.allclose(w[:], self.wiring.weights[inputs.j[:], inputs.i[:]]):
            raise ValueError(
                "expected no false_alarm once the map's weights are changed, as novelty is the "
                "distance to the model's own: set it to None"
            )
        spikes = {name: self._spikes(name) for name in self.monitors}
        return from_counts(self.network, spikes, len(self.onsets), self.steps, request)


class ModelCircuit(Circuit):
    """A model's whole network. If that ends in a map, a listener takes down its spikes."""

    unit = 1.0
    """The model's distance for a distance of 1 in the network."""
    map: Population | None = None
    """The model's map when this was built, by which the model recognises it."""

    def __init__(
        self, objects: list[b2.BrianObject], duration: b2.Quantity, listener: Listener
    ) -> None:
        super().__init__(objects, duration)
        self.listener = listener
        if isinstance(listener.network.last, KohonenMap):
            self.map = listener.network.last.population
            listener.attach(self)
            self.add(listener.monitors.values())

    def map_activity(self, sheet: Population, request: Request, novelty: bool) -> Activity:
        """What the map did, for the read-out of the model whose map is `sheet`."""
        if self.map != sheet:
            raise ValueError("expected a network from this model's brian2_network, got another's")
        if self.t_ < (duration := float(self.duration)) * (1 - 1e-9):
            raise ValueError(
                f"expected a network that has run for its duration of {duration:g} s, got one at "
                f"{self.t_:g} s: call network.run(network.duration - network.t)"
            )
        if not getattr(b2.get_device(), "has_been_run", True):
            raise ValueError("expected a standalone network that has run: call device.build()")
        activity = self.listener.activity(self, request, novelty)
        cells, distances = activity.matches
        return activity._replace(matches=BestMatches(cells, self.unit * distances))


def _listed(spikes: Spikes) -> list[tuple[int, ...]]:
    return sorted(zip(*(part.tolist() for part in spikes), strict=True))
