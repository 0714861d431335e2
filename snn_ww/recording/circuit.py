"""A trained network as one Brian2 network, for users to inspect, change and run."""

from copy import copy
from dataclasses import replace
from typing import Any, cast

import numpy as np

from snn_ww.backends import counts, lif, make_backend, poisson, wiring
from snn_ww.backends.brian import b2, holding, leaky, norms
from snn_ww.backends.brian import lif as lif_cells
from snn_ww.backends.brian.holding import Built, Context
from snn_ww.backends.brian.place import build_where
from snn_ww.backends.brian.ports import replay, trains
from snn_ww.backends.brian.race import build_race
from snn_ww.network import Layer, Network, layers
from snn_ww.network.activity import Activity
from snn_ww.network.base import population_name
from snn_ww.network.columns import STEP
from snn_ww.network.sensors import Sensor
from snn_ww.parameters.simulation import Simulation
from snn_ww.recording.listening import Counts, Latencies, ModelCircuit, PoissonCounts
from snn_ww.recording.populations import NO_SPIKES, groups_of
from snn_ww.recording.recorder import observe
from snn_ww.recording.timeline import Timeline


def brian2_network(
    network: Network, settings: Simulation, seed: int, x: np.ndarray, equations: dict[str, str]
) -> ModelCircuit:
    """The network that presents the preprocessed inputs `x`, on the user's own Brian2 device.

    The object frame needs a whole image's what spikes before the first position spike, so a first
    pass on `event` provides the spikes of the input cells. Everything else happens in the network.
    A retinotopic network needs no such pass: only its retina's spikes are given.
    """
    own = [layer for layer in network if not isinstance(layer, Sensor | layers.Relay)]
    known = list({name: 0 for layer in own for name in (layer.label, layer.name)})
    if unknown := [name for name in equations if name not in known]:
        raise ValueError(f"equations must be for {', '.join(known)}, got {unknown[0]!r}")
    _check_perturbations(network, settings.perturbations())
    membranes = {layer.name: equations.get(layer.name, equations.get(layer.label)) for layer in own}
    on_event = copy(settings)
    on_event.backend = "event"
    coding: Any = make_backend(on_event, seed)
    if network.clocked:
        return _retinotopic(network, coding, x, membranes)
    clock = b2.Clock(settings.dt * b2.second, name="steps")
    wire = _latency if settings.coding == "latency" else _poisson
    return wire(Timeline(network, coding, x), observe(network, coding, x), membranes, clock)


def _check_perturbations(network: Network, perturbations: list[str]) -> None:
    for name in perturbations:
        if not network.clocked and name not in ("leak", "inhibition_delay"):
            raise ValueError(f"expected no perturbation but leak or inhibition_delay, got {name}")
        if name in ("jitter", "spike_loss"):
            raise ValueError(
                f"expected no jitter or spike_loss in one network, got {name}: it changes a "
                "layer's spikes after that layer has run, so use record with backend='brian2'"
            )


def _retinotopic(
    network: Any, coding: counts.Coding, x: np.ndarray, membranes: dict[str, Any]
) -> ModelCircuit:
    clock, steps = b2.Clock(STEP * b2.second, name="steps"), coding.steps
    built: dict[str, b2.Group] = {}
    objects: list[b2.BrianObject] = []
    for turn, layer in enumerate(network):
        name = layer.name
        if isinstance(layer, Sensor):
            seen = coding.sense(network[name], x)
            spikes = seen.spikes["cells"]
            built[name] = leaky.input_cells(name, network.width(name), spikes, steps, clock)
            objects.append(built[name])
            continue
        sources = [built[source] for source in layer.inputs]
        variation = coding.variation(layer, seen.seeds)
        built[name], _, own = leaky.build_layer(
            name, coding.wiring(layer), sources, steps, variation, membranes[name], turn
        )
        objects += own
    listener = Counts(network, steps * np.arange(len(x)), steps, coding.wiring(network.last))
    return ModelCircuit(objects, len(x) * steps * clock.dt, listener)


def _latency(
    timeline: Timeline, done: dict[str, Activity], membranes: dict[str, Any], clock: b2.Clock
) -> ModelCircuit:
    network, coding = timeline.network, timeline.backend
    built: dict[str, Built] = {}
    objects: list[b2.BrianObject] = []
    groups = groups_of(network, "latency")
    for layer in network:
        own = {group.cells.role: group for group in groups if group.layer is layer}
        is_given = isinstance(layer, Sensor) and not layer.reads_places
        replayed = {}
        for role, group in own.items():
            if role == "position" or is_given:
                name, scales = population_name(layer.name, role), _scales(layer, done[layer.name])
                spikes, onsets = group.spikes(network, done), timeline.onsets(group, done)
                replayed[role] = replay(
                    name, trains(name, group.cells.size, spikes, onsets, scales), clock
                )
        objects += replayed.values()
        if is_given:
            built[layer.name] = Built(replayed.get("cells"), [])
            continue
        source, *others = (built[name] for name in layer.inputs)
        if others:
            source = holding.merged(f"{layer.name}_source", [source, *others])
            objects += source.objects
        context = Context(
            source,
            coding.phase_steps,
            timeline.turns(layer.name) // coding.cycle_steps + network.timing(layer.name).cycle,
            membranes.get(layer.name),
            replayed.get("position"),
        )
        built[layer.name] = _latency_layer(layer, network, context, coding)
        objects += built[layer.name].objects
    start = timeline.readout_steps + coding.cycle_steps * network.timing(network.last.name).cycle
    listener = Latencies(network, start + coding.phase_steps, coding.phase_steps)
    return ModelCircuit(objects, timeline.image_steps[-1] * clock.dt, listener)


def _scales(layer: Layer, activity: Activity) -> np.ndarray | None:
    """The full scale of a sensor's spikes, if they fill their phase."""
    if not (isinstance(layer, Sensor) and wiring.filled_length(layer)):
        return None
    return wiring.Volley(activity.values, (slice(None),)).scales


def _latency_layer(layer: Any, network: Network, context: Context, coding: Any) -> Built:
    source = context.source.cells
    if isinstance(layer, layers.PlaceCells):
        banks, cycles = coding.banks(layer.fields), context.cycles
        where = build_where(source, context.position, banks, cycles, layer.name, context.membrane)
        return Built(where.pool, [*where.objects, norms.places(where, banks)])
    if layer.reads_places:
        return holding.place_scan(layer.name, network.width(layer.name), context)
    if not isinstance(layer, layers.Competing):
        built = holding.build(layer, context)
        if context.membrane and not _has_equations(built, context.membrane):
            raise ValueError(
                f"expected no equation for the layer {layer.name!r}, got one that its build "
                "function leaves out: put context.membrane into its cells' model"
            )
        return built
    margin = getattr(layer, "margin", None)
    when: dict[str, Any] = {}
    if isinstance(layer, layers.KohonenMap):  # its ramp would make a cell fire in every cycle
        silent = network[layer.inputs[0]].can_be_silent
        when = {"needs_input": True} if silent else {"awake": context.cycles}
        when["voting"] = layer is network.last
    race, lag = coding.wired_for(network, layer).race(layer.population, margin)
    cells = build_race(source, race, membrane=context.membrane, **when)
    objects = [*cells.objects, norms.competing(cells, race)]
    return Built(cells.cells, objects, cells.interneurons, lag if margin else None)


def _has_equations(built: Built, text: str) -> bool:
    """Whether a layer's cells or synapses have all of these equations."""
    models = [each.user_equations for each in built.objects if isinstance(each, b2.NeuronGroup)]
    models += [each.equations for each in built.objects if isinstance(each, b2.Synapses)]
    found = {str(equation) for model in models for equation in model.values()}
    return found.issuperset(map(str, b2.Equations(text).values()))


def _poisson(
    timeline: Timeline, done: dict[str, Activity], membranes: dict[str, Any], clock: b2.Clock
) -> ModelCircuit:
    """Counts are pooled outside the network, so every layer's inputs start at time 0."""
    network, coding = timeline.network, cast(poisson.Coding, timeline.backend)
    built: dict[str, b2.NeuronGroup] = {}
    objects: list[b2.BrianObject] = []
    longest, earlier = 0, {}
    for layer in network:
        activity, membrane = done[layer.name], membranes.get(layer.name) or lif_cells.MEMBRANE
        if isinstance(layer, layers.Competing):
            x, steps = activity.heard, coding.steps(layer.population)
            source = network[layer.inputs[0]]
            name = population_name(source.name, source.output)
            name = f"{layer.name}_source" if name in built or layer.inputs[1:] else name
            spikes = activity.spikes.get("input", NO_SPIKES)
            built[name] = replay(
                name, lif_cells.input_trains(name, x.shape[1], spikes, len(x), steps), clock
            )
            stimuli = lif.Stimuli.of(layer.population, x, steps)
            if source.can_be_silent:  # a map's tonic drive would make it fire without any input
                stimuli = replace(stimuli, tonic=stimuli.tonic * x.any(axis=1))
            feeds = lif_cells.gain_control(layer.name, stimuli)
            cells = lif_cells.build_population(
                built[name], layer.population, feeds, steps, membrane=membrane
            )
            built[layer.name], longest = cells.cells, max(longest, len(x) * steps)
            objects += [built[name], *cells.objects, norms.competing(cells)]
        elif isinstance(layer, layers.PlaceCells):
            name, steps = population_name(layer.name, "position"), coding.cycle_steps
            cycles, spikes = len(activity.winners), activity.spikes["position"]
            feeds = lif_cells.input_trains(name, lif.POSITION_SIDE**2, spikes, cycles, steps)
            position = replay(name, feeds, clock)
            what = built[layer.inputs[0]]
            places = lif_cells.build_places(
                what, position, layer.fields, steps, layer.name, membrane
            )
            objects += [position, *places[1]]
        else:
            continue
        if layer is not network.last:
            earlier[layer.name] = (
                activity.spikes.get("cells", NO_SPIKES),
                len(activity.winners),
                steps,
            )
    onsets = coding.map_steps * np.arange(len(timeline.images))
    listener = PoissonCounts(network, onsets, coding.map_steps, earlier)
    return ModelCircuit(objects, longest * clock.dt, listener)
