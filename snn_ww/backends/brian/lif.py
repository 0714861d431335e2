"""The Poisson circuit's cells: competing populations, and gated place cells."""

from typing import Any

import brian2 as b2
import numpy as np
from brian2 import Hz, mV, second

from snn_ww.backends import lif
from snn_ww.backends.brian.ports import (
    Competitors,
    Feeds,
    connect_all,
    connect_pairs,
    fed_table,
    neurons,
    padded,
    replay,
    trains,
)
from snn_ww.network.spikes import Spikes
from snn_ww.network.weights import PlaceFields, Population

MEMBRANE = "dv/dt = (target - v) / tau : volt"

COMPETING_CELL = """
target = theta + G * (tonic + scale * bias - least) : volt  # where v settles without input
kick = G * scale * contrast * gain / (peak_rate * tau) : volt  # from a synapse of weight 1
squares : 1  # |w|^2
h : 1        # the learning rate of this step
led : 1      # whether the inhibition of this step was set off by the cell's own spike
contrast : 1 (shared)
scale : 1 (shared)
tonic : 1 (shared)
"""
CONTROLS = "contrast", "scale", "tonic"
COSINE = "gain = 1 / sqrt(clip(squares, 1e-30, inf)) : 1\nbias = 0 : 1"
EUCLIDEAN = "gain = 1 : 1\nbias = -squares / 2 : 1"

PLACE_CELL = """
target = theta - G * least : volt
open_until : 1  # the step at which the plateau from its what cell ends
"""

TRACE = """
trace : 1  # of the cell's spikes
full : 1 (shared)  # the trace of a cell that fires in every step
"""
STDP = """
estimate = contrast_post * trace_pre / (full_pre * peak_rate * dt)
change = h_post * (estimate - w)
squares_post += change * (2 * w + change)
w += change
"""

# A cell that has just fired has had its drop, and nothing carries into the next cycle.
INHIBIT = """
in_time = t_in_timesteps % period >= lag_pre
v_post -= drop * int(in_time and not_refractory_post)
led_post = int(in_time and timestep(t - lastspike_post, dt) == lag_pre + 1)
"""

REFRACTORY = lif.REFRACTORY * second
FORGET_SPIKES = "lastspike = -10000 * second"


def input_trains(name: str, cells: int, spikes: Spikes, cycles: int, steps: int) -> Feeds:
    """The drawn Poisson spikes, for cycles of so many steps."""
    return trains(name, cells, spikes, steps * np.arange(cycles))


def traced_cells(name: str, feeds: Feeds, steps: int, clock: b2.Clock) -> b2.NeuronGroup:
    """Input cells that keep a trace of their spikes."""
    group = replay(name, feeds, clock, TRACE, "trace += 1")
    group.namespace["fade"] = 1 - clock.dt_ / lif.TRACE_TAU
    group.run_regularly("full = 0; trace = 0", dt=steps * clock.dt, name=f"{name}_new_cycle")
    group.run_regularly("full = (full + 1) * fade; trace *= fade", when="end", name=f"{name}_fade")
    return group


def _cells(
    name: str,
    count: int,
    model: str,
    cell: lif.Membrane,
    steps: int,
    clock: b2.Clock,
    **options: Any,
) -> b2.NeuronGroup:
    constants = {"tau": cell.tau * second, "G": cell.gain * mV, "least": cell.least}
    constants |= {"theta": lif.THRESHOLD * mV, "drop": lif.RESET * mV, "v_floor": lif.FLOOR * mV}
    constants |= {"v_start": cell.start * mV, "peak_rate": lif.PEAK_RATE * Hz, "period": steps}
    cells = neurons(
        count,
        model,
        constants,
        threshold="v > theta",
        reset="v -= drop",
        refractory=REFRACTORY,
        method="euler",
        clock=clock,
        name=name,
        **options,
    )
    cells.run_regularly(
        "v = clip(v, v_floor, inf * volt)", when="after_groups", name=f"{name}_floor"
    )
    cells.run_regularly(f"v = v_start; {FORGET_SPIKES}", dt=steps * clock.dt, name=f"{name}_rest")
    return cells


def gain_control(name: str, stimuli: lif.Stimuli) -> Feeds:
    """The tables from which a population takes its gain in each cycle."""
    return {f"{name}_{each}.values": padded(getattr(stimuli, each)) for each in CONTROLS}


def build_population(
    source: b2.NeuronGroup,
    population: Population,
    feeds: Feeds,
    steps: int,
    inhibition: bool = True,
    plasticity: tuple[float, float] | None = None,
    membrane: str = MEMBRANE,
) -> Competitors:
    """Leaky cells and their interneuron. With `plasticity`, as (rate, sigma), they learn."""
    name, clock, cycle = population.name, source.clock, steps * source.clock.dt
    cells = _cells(
        name,
        len(population),
        membrane + COMPETING_CELL + (COSINE if population.cosine else EUCLIDEAN),
        lif.membrane(population),
        steps,
        clock,
        events={"learn": "h > 0", "lead": "led > 0"} if plasticity else None,
        namespace={f"{c}s": fed_table(f"{name}_{c}", feeds, cycle) for c in CONTROLS},
    )
    cells.squares = np.vecdot(population.weights, population.weights)
    cells.run_regularly(
        "; ".join(f"{c} = {c}s(t)" for c in CONTROLS), dt=cycle, name=f"{name}_gain"
    )

    pathways = (
        {"on_post": STDP, "on_event": {"pre": "spike", "post": "learn"}} if plasticity else {}
    )
    inputs = connect_all(
        source, cells, "v_post += kick_post * w", f"{name}_inputs", model="w : 1", **pathways
    )
    inputs.w = population.weights.T.ravel()

    delay = round(lif.INHIBITION_DELAY / clock.dt_)
    constants = {"v_rest": lif.REST * mV, "tau_i": lif.INTERNEURON_TAU * second, "lag": delay}
    interneuron = neurons(
        1,
        "dv/dt = (v_rest - v) / tau_i : volt (unless refractory)",
        constants | {"theta": lif.THRESHOLD * mV, "epsp": lif.INTERNEURON_KICK * mV},
        threshold="v > theta",
        reset="v = v_rest",
        refractory=REFRACTORY,
        method="euler",
        clock=clock,
        name=f"{name}_inhibition",
    )
    interneuron.run_regularly(f"v = v_rest; {FORGET_SPIKES}", dt=cycle)
    objects = [cells, interneuron, inputs]
    if inhibition:
        objects += [
            connect_all(cells, interneuron, "v_post += epsp_post", f"{name}_excite"),
            connect_all(interneuron, cells, INHIBIT, f"{name}_inhibit", delay=delay * clock.dt),
        ]
    if plasticity:
        objects.append(_lateral(cells, population, *plasticity))
        cells.set_event_schedule("lead", when="after_synapses", order=0)
        objects[-1].pre.when, objects[-1].pre.order = "after_synapses", 1
        cells.set_event_schedule("learn", when="after_synapses", order=2)
        inputs.post.when, inputs.post.order = "after_synapses", 3
        cells.run_regularly("h = 0; led = 0", when="end", name=f"{name}_settle")
    return Competitors(cells, interneuron, inputs, objects)


def _lateral(
    cells: b2.NeuronGroup, population: Population, rate: float, sigma: float
) -> b2.Synapses:
    """A leading spike opens plasticity in its cell and, less with distance, in its neighbours."""
    source, target, distance = population.lattice.neighbours(sigma)
    own = np.arange(len(population))
    lateral = connect_pairs(
        cells,
        cells,
        (np.concatenate([own, source]), np.concatenate([own, target])),
        "h_post = clip(strength, h_post, inf)",
        f"{cells.name}_lateral",
        model="strength : 1 (constant)",
        on_event="lead",
    )
    nearness = np.exp(-0.5 * (distance / max(sigma, 1e-9)) ** 2)
    lateral.strength = rate * np.concatenate([np.ones(len(own)), nearness])
    return lateral


def build_places(
    what: b2.NeuronGroup,
    position: b2.NeuronGroup,
    fields: PlaceFields,
    steps: int,
    name: str = "where",
    membrane: str = MEMBRANE,
) -> tuple[b2.NeuronGroup, list[b2.BrianObject]]:
    """Place cells that hear the position cells only for a while after their what cell fires."""
    clock, cell = position.clock, lif.PLACE_MEMBRANE
    cells = _cells(name, len(fields), membrane + PLACE_CELL, cell, steps, clock)
    cells.run_regularly("open_until = 0", dt=steps * clock.dt, name=f"{name}_close")
    gate = connect_pairs(
        what,
        cells,
        (fields.bank, np.arange(len(fields))),
        f"open_until_post = t_in_timesteps + {round(lif.PLATEAU / clock.dt_)}",
        f"{name}_open",
    )
    gate.pre.order = -2  # before the position spikes of the same step
    deliver = "v_post += G * w / (peak_rate * tau) * int(t_in_timesteps < open_until_post)"
    inputs = connect_all(position, cells, deliver, f"{name}_inputs", model="w : 1")
    inputs.w = lif.place_weights(fields).ravel()
    return cells, [cells, gate, inputs]
