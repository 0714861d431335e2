"""The latency circuit on Brian2: each layer runs on the replayed spikes of those before it."""

import numpy as np

from snn_ww.backends.brian import b2
from snn_ww.backends.brian.holding import Built, Context, build
from snn_ww.backends.brian.place import build_where
from snn_ww.backends.brian.ports import (
    Cycles,
    Feeds,
    fixation_cycles,
    learned_weights,
    readout_cycles,
    readouts,
    replay,
    trains,
    watch,
    watch_membrane,
)
from snn_ww.backends.brian.race import build_race
from snn_ww.backends.brian.rerun import Wired, simulate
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
        feeds = trains("what", len(banks.slope), what, line.starts + n)
        feeds |= trains("position", banks.weights.shape[1], position, line.starts + n)
        feeds |= readouts("where", rests + 1)
        cells, normalisers, pool, *membrane = simulate(
            self.settings, f"where-{trace}", _where, (banks, trace), feeds, 2 * n * (rests[-1] + 2)
        )
        activity = Firing(
            line.spikes(cells, 2 * n),
            line.spikes(normalisers, 2 * n),
            line.membrane(membrane[0], 2 * n, n) if trace else None,
        )
        return activity, Cycles(2 * n * (rests + 1), dt).spikes(pool)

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
        feeds = _trains("source", x, n, 2 * n * cycles) | readouts("places", rests)
        feeds |= _trains("position", Volley(position), n, 2 * n * cycles)
        name, steps = f"gather-{x.values.shape[1]}", 2 * n * (rests[-1] + 1)
        [fired] = simulate(
            self.settings,
            name,
            _gather,
            (race, lag, length),
            feeds,
            steps,
            _is_ours(layers.GridPool),
        )
        return Cycles(2 * n * rests, self.settings.dt).spikes(fired)

    def transmit(self, layer: Layer, x: Volley, starts: np.ndarray | None, n: int) -> Spikes:
        pooled = starts if layer.per_image and starts is not None else np.arange(len(x.values) + 1)
        cycles, rests = fixation_cycles(pooled, 1)
        feeds = _trains("source", x, n, 2 * n * cycles) | readouts(layer.name, rests)
        name, steps = f"transmit-{layer.name}", 2 * n * (rests.max(initial=0) + 1)
        [fired] = simulate(
            self.settings, name, _transmit, (layer, n), feeds, steps, _is_ours(type(layer))
        )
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
        waves = bool(plasticity and race.population.lattice.radius(plasticity[1]) >= 1)
        cells, interneurons, *other = simulate(
            self.settings,
            f"{race.population.name}-{inhibition}-{bool(plasticity)}-{waves}-{trace}",
            _race,
            (race, inhibition, plasticity, trace),
            _trains("source", x, n, line.starts),
            period * len(x.values),
            reusable=not plasticity,
        )
        return Firing(
            line.spikes(cells, n),
            line.spikes(interneurons, n),
            line.membrane(other[0], period) if trace else None,
            learned_weights(other[-1], len(race.bias)) if plasticity else None,
        )


def _race(
    clock: b2.Clock,
    feeds: Feeds,
    race: WinnerTakeAll,
    inhibition: bool,
    plasticity: tuple[float, float] | None,
    trace: bool,
) -> Wired:
    source = replay("source", feeds, clock)
    layer = build_race(source, race, inhibition, plasticity)
    monitors = [watch(layer.cells), watch(layer.interneurons)]
    monitors += [watch_membrane(layer.cells, "vm")] if trace else []
    return Wired([source, *layer.objects, *monitors], monitors + [layer.inputs] * bool(plasticity))


def _where(clock: b2.Clock, feeds: Feeds, banks: Banks, trace: bool) -> Wired:
    what, position = replay("what", feeds, clock), replay("position", feeds, clock)
    layer = build_where(what, position, banks, readout_cycles("where", feeds), "where")
    monitors = [watch(group) for group in (layer.cells, layer.normalisers, layer.pool)]
    monitors += [watch_membrane(layer.cells, "v")] if trace else []
    return Wired([what, position, *layer.objects, *monitors], monitors)


def _gather(clock: b2.Clock, feeds: Feeds, race: WinnerTakeAll, lag: float, length: float) -> Wired:
    pixels, places = replay("source", feeds, clock), replay("position", feeds, clock)
    what, rests = build_race(pixels, race), readout_cycles("places", feeds)
    context = Context(Built(what.cells, [], lag=lag), race.steps, rests, position=places)
    where = build(layers.GridPool("places", "what", length=length), context)
    fired = watch(where.cells)
    return Wired([pixels, places, *what.objects, *where.objects, fired], [fired])


def _transmit(clock: b2.Clock, feeds: Feeds, layer: Layer, steps: int) -> Wired:
    source = replay("source", feeds, clock)
    built = build(layer, Context(Built(source, []), steps, readout_cycles(layer.name, feeds)))
    fired = watch(built.cells)
    return Wired([source, *built.objects, fired], [fired])


def _trains(name: str, heard: Volley, steps: int, onsets: np.ndarray) -> Feeds:
    spikes, scales = to_spikes(heard.levels, steps), heard.scales if heard.filled else None
    return trains(name, heard.values.shape[1], spikes, onsets, scales)


def _is_ours(kind: type) -> bool:
    """Whether this package holds all the code that builds a kind of layer."""
    return all(each.__module__.startswith("snn_ww.") for each in (kind, build.dispatch(kind)))
