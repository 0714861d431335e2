"""The latency circuit on Brian2: each layer runs on the replayed spikes of those before it."""

import numpy as np

from snn_ww.backends.brian import b2
from snn_ww.backends.brian.holding import Built, Context, build
from snn_ww.backends.brian.place import build_where
from snn_ww.backends.brian.ports import Cycles, fixation_cycles, replay, watch, watch_membrane
from snn_ww.backends.brian.race import build_race
from snn_ww.backends.brian.session import session
from snn_ww.backends.wiring import Banks, Volley, WinnerTakeAll, to_spikes
from snn_ww.network import Layer, layers
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.parameters.simulation import Simulation


class Engine:
    threads = 1
    batch_values = 800_000  # every run costs seconds, so each presents many images

    def __init__(self, settings: Simulation) -> None:
        self.settings = settings

    def fire(
        self, race: WinnerTakeAll, x: Volley, inhibition: bool, trace: bool, first: int = 0
    ) -> Firing:
        return self._race(race, x, inhibition, None, trace)

    def learn(
        self,
        race: WinnerTakeAll,
        x: np.ndarray,
        order: np.ndarray,
        rate: float,
        sigma: float,
        keep: bool,
    ) -> Firing:
        return self._race(race, Volley(x[order]), True, (rate, sigma), False)

    def where(
        self,
        banks: Banks,
        what: Spikes,
        position: Spikes,
        starts: np.ndarray,
        keep: bool,
        trace: bool,
    ) -> tuple[Firing, Spikes]:
        n, dt = banks.steps, self.settings.dt
        cycles, rests = fixation_cycles(starts, 2)
        line = Cycles(2 * n * cycles, dt)
        with session(self.settings, f"where-{trace}") as run:
            sources = [
                replay("what", len(banks.slope), what, line.starts + n, run.clock),
                replay("position", banks.weights.shape[1], position, line.starts + n, run.clock),
            ]
            layer = build_where(sources[0], sources[1], banks, rests + 1, "where")
            spikes = [watch(group) for group in (layer.cells, layer.normalisers, layer.pool)]
            membrane = [watch_membrane(layer.cells, "v")] if trace else []
            run.run([*sources, *layer.objects, *spikes, *membrane], 2 * n * (rests[-1] + 2))
            activity = Firing(
                line.spikes(spikes[0], 2 * n),
                line.spikes(spikes[1], 2 * n),
                line.membrane(membrane[0], 2 * n, n) if trace else None,
            )
            return activity, Cycles(2 * n * (rests + 1), dt).spikes(spikes[2])

    def gather(
        self,
        race: WinnerTakeAll,
        x: Volley,
        position: np.ndarray,
        starts: np.ndarray,
        lag: float,
        length: float,
    ) -> Spikes:
        n, (cycles, rests) = race.steps, fixation_cycles(starts, 1)
        with session(self.settings, f"gather-{x.values.shape[1]}") as run:
            pixels, places = (
                _input_cells(name, heard, n, 2 * n * cycles, run.clock)
                for name, heard in (("source", x), ("position", Volley(position)))
            )
            what = build_race(pixels, race)
            context = Context(Built(what.cells, [], lag=lag), n, rests, position=places)
            where = build(layers.GridPool("places", "what", length=length), context)
            fired = watch(where.cells)
            run.run([pixels, places, *what.objects, *where.objects, fired], 2 * n * (rests[-1] + 1))
            return Cycles(2 * n * rests, self.settings.dt).spikes(fired)

    def transmit(self, layer: Layer, x: Volley, starts: np.ndarray | None, n: int) -> Spikes:
        pooled = starts if layer.per_image and starts is not None else np.arange(len(x.values) + 1)
        cycles, rests = fixation_cycles(pooled, 1)
        with session(self.settings, f"transmit-{layer.name}") as run:
            source = _input_cells("source", x, n, 2 * n * cycles, run.clock)
            built = build(layer, Context(Built(source, []), n, rests))
            fired = watch(built.cells)
            run.run([source, *built.objects, fired], 2 * n * (rests.max(initial=0) + 1))
            return Cycles(2 * n * rests, self.settings.dt).spikes(fired)

    def _race(
        self,
        race: WinnerTakeAll,
        x: Volley,
        inhibition: bool,
        plasticity: tuple[float, float] | None,
        trace: bool,
    ) -> Firing:
        n, period = race.steps, race.steps * (3 if plasticity else 2)
        line = Cycles(period * np.arange(len(x.values)), self.settings.dt)
        waves = bool(plasticity and race.population.reach(plasticity[1]))
        name = f"{race.population.name}-{inhibition}-{bool(plasticity)}-{waves}-{trace}"
        with session(self.settings, name) as run:
            source = _input_cells("source", x, n, line.starts, run.clock)
            layer = build_race(source, race, inhibition, plasticity)
            spikes = [watch(layer.cells), watch(layer.interneurons)]
            membrane = [watch_membrane(layer.cells, "vm")] if trace else []
            run.run([source, *layer.objects, *spikes, *membrane], period * len(x.values))
            return Firing(
                line.spikes(spikes[0], n),
                line.spikes(spikes[1], n),
                line.membrane(membrane[0], period) if trace else None,
                layer.weights() if plasticity else None,
            )


def _input_cells(
    name: str, heard: Volley, steps: int, onsets: np.ndarray, clock: b2.Clock
) -> b2.NeuronGroup:
    spikes, scales = to_spikes(heard.levels, steps), heard.scales if heard.filled else None
    return replay(name, heard.values.shape[1], spikes, onsets, clock, scales=scales)
