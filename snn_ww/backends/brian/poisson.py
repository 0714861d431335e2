"""The Poisson circuit on Brian2: each layer runs on the replayed spikes of those before it."""

import numpy as np

from snn_ww.backends import lif
from snn_ww.backends.brian import b2
from snn_ww.backends.brian.lif import (
    build_places,
    build_population,
    gain_control,
    input_trains,
    traced_cells,
)
from snn_ww.backends.brian.ports import (
    Cycles,
    Feeds,
    learned_weights,
    replay,
    watch,
    watch_membrane,
)
from snn_ww.backends.brian.rerun import Wired, simulate
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.network.weights import PlaceFields, Population
from snn_ww.parameters.simulation import Simulation


class Engine:
    threads = 1
    batch_spikes = 10_000_000  # every run costs seconds, so each presents many images

    def __init__(self, settings: Simulation) -> None:
        self.settings = settings

    def fire(
        self,
        population: Population,
        stimuli: lif.Stimuli,
        inputs: Spikes,
        inhibition: bool,
        plasticity: tuple[float, float] | None,
        trace: bool,
    ) -> Firing:
        cycles, steps, width = len(stimuli.scale), stimuli.steps, population.weights.shape[1]
        line = Cycles(steps * np.arange(cycles), self.settings.dt)
        build = f"poisson-{population.name}-{inhibition}-{bool(plasticity)}-{trace}"
        feeds = input_trains("source", width, inputs, cycles, steps)
        feeds |= gain_control(population.name, stimuli)
        wiring = population, steps, inhibition, plasticity, trace
        cells, interneurons, *other = simulate(
            self.settings, build, _population, wiring, feeds, steps * cycles, not plasticity
        )
        return Firing(
            line.spikes(cells),
            line.spikes(interneurons),
            1000 * line.membrane(other[0], steps) if trace else None,
            learned_weights(other[-1], len(population)) if plasticity else None,
        )

    def where(
        self,
        fields: PlaceFields,
        what: Spikes,
        position: Spikes,
        cycles: int,
        steps: int,
        trace: bool,
    ) -> Firing:
        line = Cycles(steps * np.arange(cycles), self.settings.dt)
        feeds = input_trains("what", len(fields.starts) - 1, what, cycles, steps)
        feeds |= input_trains("position", lif.POSITION_SIDE**2, position, cycles, steps)
        name, wiring = f"poisson-where-{trace}", (fields, steps, trace)
        fired, *membrane = simulate(self.settings, name, _places, wiring, feeds, steps * cycles)
        spikes = line.spikes(fired)
        voltage = 1000 * line.membrane(membrane[0], steps) if trace else None
        return Firing(spikes, spikes.take(np.arange(0)), voltage)


def _population(
    clock: b2.Clock,
    feeds: Feeds,
    population: Population,
    steps: int,
    inhibition: bool,
    plasticity: tuple[float, float] | None,
    trace: bool,
) -> Wired:
    source = (
        traced_cells("source", feeds, steps, clock)
        if plasticity
        else replay("source", feeds, clock)
    )
    layer = build_population(source, population, feeds, steps, inhibition, plasticity)
    monitors = [watch(layer.cells), watch(layer.interneurons)]
    monitors += [watch_membrane(layer.cells, "v")] if trace else []
    return Wired([source, *layer.objects, *monitors], monitors + [layer.inputs] * bool(plasticity))


def _places(clock: b2.Clock, feeds: Feeds, fields: PlaceFields, steps: int, trace: bool) -> Wired:
    what, position = replay("what", feeds, clock), replay("position", feeds, clock)
    cells, objects = build_places(what, position, fields, steps)
    monitors = [watch(cells), *([watch_membrane(cells, "v")] if trace else [])]
    return Wired([what, position, *objects, *monitors], monitors)
