"""Cells that hold what they hear and fire it in a later cycle, such as relays and grid pools."""

from functools import singledispatch
from typing import NamedTuple

import brian2 as b2
import numpy as np

from snn_ww.backends import no_function
from snn_ww.backends.brian.ports import (
    connect_all,
    connect_pairs,
    fed_table,
    neurons,
    readouts,
    table,
)
from snn_ww.backends.wiring import GUARD, PEAK_POWER
from snn_ww.network import Layer, layers

HOLDING_CELL = """
level : 1           # the value that this cycle's spike is to carry
beat = t_in_timesteps % (2 * n) : integer (shared)
offset = clip(n * (1 - level) - beat, 0, 1) : 1
"""

PLACE_CELL = """
drive = clip(v, 0, inf) : 1
tuning : 1  # what its position cell said in this cycle
closes : 1  # when the inhibition ends the what cells' currents
"""

LINEAR_CELL = """
I : 1
heard : 1
listening = int(beat < n) * (1 - reading(t)) : 1 (shared)
rest : 1 (constant)  # the input that the mean image gives
drive = heard * clip(v - rest, 0, inf) ** 2 : 1
"""

# The charge of a current that flows from the what spike until the inhibition.
GATHER = "v_post += tuning_post * clip(closes_post - (beat_post + offset_pre), 0, inf)"


RELAY_CELL = """
heard : 1   # the value of this cycle's spike
cutoff : 1  # what the inhibition of a competition takes from it
peak : 1    # the largest value of the earlier cycles
held = clip(heard - cutoff, peak, inf) : 1
"""

FILLING_CELL = """
powers : 1 (linked)  # the sum of a high power of all drives
top = clip(powers, 1e-300, inf) ** (1 / order) : 1  # a little more than the largest drive
full_scale : 1       # the value for which a spike at the start of the phase stands
"""

VALUE = "(full_scale_pre * (1 - (beat_post % n_post + offset_pre) / n_post))"
"""In a synapse onto holding cells: the value that the arriving spike carries."""


class Built(NamedTuple):
    """A layer in Brian2: the group that others listen to, and all of its objects.

    Parameters
    ----------
    cells : the group whose spikes carry the layer's values.
    objects : all that must be in the Brian2 network for it, `cells` included.
    interneurons : those of a competition.
    """

    cells: b2.NeuronGroup
    objects: list[b2.BrianObject]
    interneurons: b2.NeuronGroup | None = None
    lag: float | None = None
    """In a competition with a margin, the steps from its first spike to its inhibition."""


class Context(NamedTuple):
    """Where a layer stands in the latency circuit."""

    source: Built
    """What it listens to. Each spike has an `offset` within its step."""
    steps: int
    """Of a phase. A cycle has two."""
    cycles: np.ndarray
    """Those in which it fires."""
    membrane: str | None = None
    """An equation that the user gave in place of its own."""
    position: b2.NeuronGroup | None = None
    """The position cells of a where layer."""


@singledispatch
def build(layer: Layer, context: Context) -> Built:
    """A layer's Brian2 objects. Register a function for each new kind; see `holding_cells`.

    Parameters
    ----------
    layer : the trained layer. The function's annotation of it says which kind it is for.
    context : its source, its timing, and any equation that the user gave for it.

    Returns
    -------
    A `Built`, whose objects include the synapses from `context.source.cells`.
    """
    raise no_function(layer, "brian.holding.build")


def holding_cells(
    name: str,
    count: int,
    context: Context,
    model: str,
    forget: list[str],
    length: float | None = None,
) -> Built:
    """Cells that each fire their `drive`, as a latency, in the first phase of the context's cycles.

    Parameters
    ----------
    name : of the group of cells in the Brian2 network, which should be the layer's.
    count : the number of cells.
    context : the one that `build` was given.
    model : Brian2 equations that define `drive`, from 0 to 1.
    forget : the variables that return to 0 when the cells are released.
    length : fire instead the square root of each cell's share of all drives, times this.

    Returns
    -------
    A `Built` with the cells and any normaliser. Add the synapses onto them to its `objects`.
    """
    return _holding_cells(name, count, context, model, forget, length, fills=False)


def _holding_cells(
    name: str,
    count: int,
    context: Context,
    model: str,
    forget: list[str],
    length: float | None,
    fills: bool,
) -> Built:
    """If it `fills`, the normaliser also sets a gain with which the spikes fill their phase."""
    n, clock = context.steps, context.source.cells.clock
    model += FILLING_CELL * fills
    cycle = 2 * n * clock.dt
    cells = neurons(
        count,
        model + HOLDING_CELL + "total : 1 (linked)  # the sum of all drives" * bool(length),
        {"n": n, "phase": n * clock.dt, "length": length or 1.0, "GUARD": GUARD}
        | {"order": PEAK_POWER / 2},
        threshold="beat < n and level + (beat + 1.0) / n > 1 + GUARD",
        reset="level = 0",
        namespace={"reading": fed_table(f"{name}_readouts", readouts(name, context.cycles), cycle)},
        method="euler",
        clock=clock,
        name=name,
    )
    level = "length * sqrt(drive / clip(total, 1e-300, inf))" if length else "drive"
    release = [f"level = reading(t) * {'sqrt(drive / top)' if fills else level}"]
    release += ["full_scale = length * sqrt(top / clip(total, 1e-300, inf))"] * fills
    cells.run_regularly(
        "; ".join([*release, *(f"{v} *= 1 - reading(t)" for v in forget)]),
        dt=cycle,
        when="before_thresholds",
        name=f"{name}_release",
    )
    if not length:
        return Built(cells, [cells])
    sums = {"total": "drive_pre"} | ({"powers": "drive_pre ** order_pre"} if fills else {})
    held = "\n".join(f"{each} : 1" for each in sums)
    normaliser = b2.NeuronGroup(1, held, dt=cycle, name=f"{name}_normaliser")
    summed = "\n".join(f"{each}_post = {term} : 1 (summed)" for each, term in sums.items())
    summing = b2.Synapses(cells, normaliser, summed, dt=cycle, name=f"{name}_sum")
    summing.connect()
    for each in sums:
        setattr(cells, each, b2.linked_var(normaliser, each))
    return Built(cells, [cells, normaliser, summing])


@build.register
def _grid_pool(layer: layers.GridPool, context: Context) -> Built:
    """A place cell for each pair of a position cell and a what cell."""
    assert context.position is not None
    what, position, name, n = context.source.cells, context.position, layer.name, context.steps
    clock, count, lag = what.clock, len(position) * len(what), context.source.lag
    model = (context.membrane or "v : 1") + PLACE_CELL
    places = _holding_cells(name, count, context, model, ["v"], layer.length, fills=True)
    gate = neurons(
        1,
        "closes : 1\narmed : 1",
        {"n": n, "lag": lag},
        threshold="armed > 0 and closes < 3 * n + 1",
        reset="armed = 0",
        clock=clock,
        name=f"{name}_gate",
    )
    gate.thresholder["spike"].when = "after_synapses"  # in the step of the first what spike
    gate.run_regularly("closes = 4 * n; armed = 1", dt=2 * n * clock.dt)
    places.cells.run_regularly("tuning = 0", dt=2 * n * clock.dt, name=f"{name}_new_cycle")

    own, moment = np.arange(count), "(t_in_timesteps % (2 * n_post) + offset_pre)"
    place, feature = np.divmod(own, len(what))
    earliest = f"closes_post = clip({moment} + lag_post, 0, closes_post)"
    tuned = f"tuning_post = 1 - {moment} / n_post"
    at_latest = "closes_post = clip(closes_pre, 0, 2 * n_post)"
    synapses = [
        connect_pairs(position, places.cells, (place, own), tuned, f"{name}_tune"),
        connect_all(what, gate, earliest, f"{name}_open"),
        connect_all(gate, places.cells, at_latest, f"{name}_close"),
        connect_pairs(what, places.cells, (feature, own), GATHER, f"{name}_inputs"),
    ]
    for order, late in enumerate(synapses[2:], 1):
        late.pre.when, late.pre.order = "after_synapses", order
    return Built(places.cells, [*places.objects, gate, *synapses])


@build.register
def _linear(layer: layers.Linear, context: Context) -> Built:
    """An ON and an OFF cell for each feature, with mirrored synapses."""
    model = (context.membrane or "dv/dt = listening * I / phase : 1") + LINEAR_CELL
    forget = ["v", "I", "heard"]
    built = _holding_cells(layer.name, layer.fan_in(), context, model, forget, 1.0, fills=True)
    built.cells.rest = np.concatenate([layer.rest, -layer.rest])
    deliver = """I_post += w * full_scale_pre
    v_post += w * full_scale_pre * (1 - offset_pre) / n_post
    heard_post = 1"""
    name = f"{layer.name}_inputs"
    inputs = connect_all(context.source.cells, built.cells, deliver, name, model="w : 1")
    inputs.w = np.vstack([layer.weights, -layer.weights]).T.ravel()
    return built._replace(objects=[*built.objects, inputs])


@build.register
def _relay(layer: layers.Relay, context: Context) -> Built:
    source, name, own = context.source, layer.name, np.arange(len(context.source.cells))
    model = RELAY_CELL + ("drive = held ** 2 : 1" if layer.unit_length else "drive = held : 1")
    cells, objects, _, _ = holding_cells(
        name, len(own), context, model, [], 1.0 if layer.unit_length else None
    )
    cells.run_regularly(
        "peak = held * (1 - reading(t)); heard = 0; cutoff = 0",
        dt=2 * context.steps * cells.clock.dt,
        when="before_thresholds",
        order=1,
        name=f"{name}_new_cycle",
    )
    lone_winner = source.interneurons is not None and source.lag is None
    hear = f"heard_post = {1 if lone_winner else VALUE}"
    objects.append(connect_pairs(source.cells, cells, (own, own), hear, f"{name}_inputs"))
    if source.lag is not None:
        shunt = f"cutoff_post = clip({VALUE} - {source.lag / context.steps!r}, 0, 1)"
        objects.append(cutoff := connect_all(source.interneurons, cells, shunt, f"{name}_cutoff"))
        cutoff.pre.when, cutoff.pre.order = "after_synapses", 1
    return Built(cells, objects)


def place_scan(name: str, count: int, context: Context) -> Built:
    """Cells whose synapses hold the place cells' values, and pass them on one place at a time."""
    built = holding_cells(name, count, context, "drive : 1", [], 1.0)
    source, cycle = context.source.cells, 2 * context.steps * built.cells.clock.dt
    place, feature = np.divmod(own := np.arange(len(source)), count)
    turn = np.full(context.cycles.max() + 2, -1.0)
    turn[context.cycles - 1] = turn[context.cycles] = np.resize(
        np.unique(place), len(context.cycles)
    )
    model = f"held : 1\ndrive_post = held ** 2 * int(i // {count} == turn(t)) : 1 (summed)"
    inputs = connect_pairs(
        source,
        built.cells,
        (own, feature),
        f"held = {VALUE}",
        f"{name}_inputs",
        model=model,
        namespace={"turn": table(f"{name}_turns", turn, cycle)},
    )
    inputs.run_regularly("held *= int(turn(t) >= 0)", dt=cycle, name=f"{name}_forget")
    return built._replace(objects=[*built.objects, inputs])


def merged(name: str, sources: list[Built]) -> Built:
    """One group that fires, within the same step, with the cells of several layers."""
    count, clock = sum(len(source.cells) for source in sources), sources[0].cells.clock
    model = "due : 1\noffset : 1\nfull_scale : 1"
    copy = "due_post = 1; offset_post = offset_pre; full_scale_post = full_scale_pre"
    cells = b2.NeuronGroup(
        count, model, threshold="due > 0", reset="due = 0", clock=clock, name=name
    )
    cells.thresholder["spike"].order = 2
    objects, first = [cells], 0
    for index, source in enumerate(sources):
        own = np.arange(len(source.cells))
        relay = connect_pairs(source.cells, cells, (own, first + own), copy, f"{name}_{index}")
        relay.pre.when, relay.pre.order = "thresholds", 1
        objects.append(relay)
        first += len(own)
    return Built(cells, objects)
