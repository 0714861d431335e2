"""The Poisson circuit on Brian2: each layer runs on the replayed spikes of those before it."""

import numpy as np

from snn_ww.backends import lif
from snn_ww.backends.brian.lif import build_places, build_population, input_cells
from snn_ww.backends.brian.ports import Cycles, watch, watch_membrane
from snn_ww.backends.brian.session import session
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
        with session(self.settings, build) as run:
            source = input_cells(
                "source", width, inputs, cycles, steps, run.clock, bool(plasticity)
            )
            layer = build_population(source, population, stimuli, inhibition, plasticity)
            spikes = [watch(layer.cells), watch(layer.interneurons)]
            membrane = [watch_membrane(layer.cells, "v")] if trace else []
            run.run([source, *layer.objects, *spikes, *membrane], steps * cycles)
            return Firing(
                line.spikes(spikes[0]),
                line.spikes(spikes[1]),
                1000 * line.membrane(membrane[0], steps) if trace else None,
                layer.weights() if plasticity else None,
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
        with session(self.settings, f"poisson-where-{trace}") as run:
            timing = cycles, steps, run.clock, False
            what_cells = input_cells("what", len(fields.starts) - 1, what, *timing)
            position_cells = input_cells("position", lif.POSITION_SIDE**2, position, *timing)
            cells, objects = build_places(what_cells, position_cells, fields, steps)
            monitor = watch(cells)
            membrane = [watch_membrane(cells, "v")] if trace else []
            run.run([what_cells, position_cells, *objects, monitor, *membrane], steps * cycles)
            spikes = line.spikes(monitor)
            voltage = 1000 * line.membrane(membrane[0], steps) if trace else None
            return Firing(spikes, spikes.take(np.arange(0)), voltage)
