"""Columns of leaky cells and their interneurons on Brian2, joined by plain synapses.

A spike acts on the next layer within its own step. So after all membranes have leaked, the layers
take turns in the slot "synapses": each receives its input, fires, and excites its interneurons.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import brian2 as b2
import numpy as np
from brian2.equations.equations import DIFFERENTIAL_EQUATION, SingleEquation

from snn_ww.backends.brian import plasticity
from snn_ww.backends.brian.ports import (
    Cycles,
    Feeds,
    connect_pairs,
    neurons,
    replay,
    table,
    trains,
    watch,
    watch_membrane,
)
from snn_ww.backends.brian.rerun import Wired, simulate
from snn_ww.backends.counts import Variation
from snn_ww.equations import syntax
from snn_ww.equations.cell import BOUND, DIVERGES, Cell, cell_of
from snn_ww.equations.models import Rule
from snn_ww.equations.translation import quantity
from snn_ww.network.base import population_name
from snn_ww.network.columns import EXCITATION, STEP, Pairings, Wiring
from snn_ww.network.neurons import leaky
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.parameters.simulation import Simulation

# A neuron may use any name that does not start with "own_". Nothing carries into the next image.
IN_TIME = "int(t_in_timesteps % own_period >= own_lag{})"
HAS_THIS_LAG = (
    " and own_lags(((t_in_timesteps - own_lag) * own_columns + own_column) * second) == own_lag"
)
OWN = "own_pace", "own_strength", "own_alive"

RECEIVE, FIRE, EXCITE, ANSWER, TURN = 0, 1, 3, 4, 6
"""The order within a layer's turn, with room for a monitor after each threshold, and its length."""


class Built(NamedTuple):
    """A layer as built."""

    cells: b2.NeuronGroup
    interneurons: b2.NeuronGroup | None
    objects: list[b2.BrianObject]


class Engine:
    threads = 1
    batch_values = 200_000  # every run costs seconds, so each presents many images

    def __init__(self, settings: Simulation) -> None:
        self.settings = settings

    def integrate(
        self,
        name: str,
        wiring: Wiring,
        inputs: Spikes,
        images: int,
        steps: int,
        variation: Variation | None,
        trace: bool,
    ) -> Firing:
        line, width = Cycles(steps * np.arange(images), STEP), wiring.connections.sources.max() + 1
        feeds = trains(f"{name}_source", int(width), inputs.take(inputs.cell < width), line.starts)
        label, wired = (
            f"leaky-{name}-{bool(variation)}-{trace}",
            (name, wiring, steps, variation, trace),
        )
        state, *monitors = simulate(self.settings, label, _layer, wired, feeds, steps * images)
        if not all((np.abs(state[each]) < BOUND).all() for each in wiring.cell.program.variables):
            raise ValueError(f"layer {name!r}: {DIVERGES}")
        voltage = line.membrane(monitors.pop(), steps) if trace else None
        spikes, *interneurons = (
            Spikes(*(part.astype(np.int32) for part in line.spikes(each))) for each in monitors
        )
        return Firing(
            spikes, interneurons[0] if interneurons else spikes.take(np.arange(0)), voltage
        )

    def adapt(self, name: str, rule: Rule, pairings: Pairings, rate: float) -> np.ndarray:
        return plasticity.adapt(self.settings, name, rule, pairings, rate)


def _layer(
    clock: b2.Clock,
    feeds: Feeds,
    name: str,
    wiring: Wiring,
    steps: int,
    variation: Variation | None,
    trace: bool,
) -> Wired:
    source = replay(f"{name}_source", feeds, clock)
    layer = build_layer(name, wiring, [source], steps, variation)
    monitors = [watch(group) for group in (layer.cells, layer.interneurons) if group is not None]
    monitors += [watch_membrane(layer.cells, wiring.cell.potential)] if trace else []
    return Wired([source, *layer.objects, *monitors], [layer.cells, *monitors])


def input_cells(
    name: str, cells: int, spikes: Spikes, steps: int, clock: b2.Clock
) -> b2.SpikeGeneratorGroup:
    """Cells that fire given spikes, for images of so many steps."""
    times = (steps * spikes.cycle.astype(int) + spikes.time) * clock.dt
    return b2.SpikeGeneratorGroup(cells, spikes.cell, times, clock=clock, name=name)


def build_layer(
    name: str,
    wiring: Wiring,
    sources: Sequence[b2.Group],
    steps: int,
    variation: Variation | None = None,
    membrane: str | None = None,
    turn: int = 0,
) -> Built:
    """A layer that is shown each image for so many steps.

    The cells of its `sources` are numbered one group after another. Its `turn` must be later than
    those of the layers among them.
    """
    (columns, each), clock, order = wiring.shape, sources[0].clock, TURN * turn
    cells = _cells(
        name, columns * each, wiring.cell, steps, clock, order + FIRE, variation, membrane
    )
    for label, gain in wiring.cell.gains(wiring.gain).items():
        neuron = wiring.cell.neuron
        target = (label != "_gain" and neuron.inhibitory_input) or neuron.input
        cells.variables.add_constant(f"own{label}", gain, cells.variables[target].dim)
    if variation and variation.current is not None:
        _stimulate(cells, wiring, variation.current, order + RECEIVE)

    receiving, first = [], 0
    for index, source in enumerate(sources):
        label = f"{name}_inputs_{index}" if index else f"{name}_inputs"
        receiving.append(_inputs(label, wiring, source, first, cells, steps))
        first += len(source)
    interneurons, others = None, []
    if wiring.inhibition:
        label, cell = population_name(name, "inhibition"), cell_of(leaky(wiring.tau))
        interneurons = _cells(label, columns, cell, steps, clock, order + ANSWER)
        pairs = np.arange(len(cells)), np.arange(len(cells)) // each
        excite = connect_pairs(
            cells, interneurons, pairs, f"v_post += {EXCITATION}", f"{name}_excite"
        )
        excite.pre.order, others = order + EXCITE, [interneurons, excite]
        lags = variation.lags if variation else np.ones(1, int)
        receiving.append(_inhibit(name, interneurons, cells, wiring, lags, steps))
    for synapses in receiving:
        synapses.pre.order = order + RECEIVE
    return Built(cells, interneurons, [cells, *receiving, *others])


def _cells(
    name: str,
    count: int,
    cell: Cell,
    steps: int,
    clock: b2.Clock,
    order: int,
    variation: Variation | None = None,
    membrane: str | None = None,
) -> b2.NeuronGroup:
    """Cells that fire at their `order` among the synapses, and start each image at rest."""
    neuron, model = cell.neuron, b2.Equations(membrane or "\n".join(map(str, cell.neuron.model)))
    if missing := [each for each in cell.program.variables if each not in model.names]:
        raise ValueError(f"layer {name!r}: expected an equation for {missing[0]}, got none")
    threshold, reset = syntax.expression(neuron.threshold), syntax.statements(neuron.reset)
    if variation:
        own = b2.Equations("\n".join(f"{each} : 1 (constant)" for each in OWN))
        model = b2.Equations([_paced(each) for each in model.values()]) + own
        threshold = f"({threshold}) and own_alive > 0"
    options: dict[str, Any] = {"threshold": threshold, "reset": syntax.written(reset)}
    rest = []
    if neuron.refractory is not None:
        options["refractory"] = cell.refractory * clock.dt
        rest = ["lastspike = -10000 * second", "not_refractory = True"]
    constants = {
        label: quantity(syntax.expression(text)) for label, text in dict(neuron.constants).items()
    }
    cells = neurons(
        count, model, constants, method=neuron.method, clock=clock, name=name, **options
    )
    cells.set_event_schedule("spike", when="synapses", order=order)
    for variable in sorted({*cell.program.variables, *model.diff_eq_names}):
        unit = cells.variables[variable].dim
        cells.variables.add_constant(f"own_rest_{variable}", cell.rest.get(variable, 0.0), unit)
        rest.append(f"{variable} = own_rest_{variable}")
    cells.run_regularly("\n".join(rest), dt=steps * clock.dt, name=f"{name}_rest")
    if variation and not variation.alive.all():
        variables = cell.program.variables
        held = [f"{v} = own_alive * {v} + (1 - own_alive) * own_rest_{v}" for v in variables]
        cells.run_regularly("\n".join(held), when="synapses", order=order, name=f"{name}_dead")
    for label, values in zip(OWN, variation or (), strict=False):
        setattr(cells, label, np.asarray(values, float).ravel())
    return cells


def _paced(equation: Any) -> Any:
    if equation.type != DIFFERENTIAL_EQUATION:
        return equation
    right = b2.Expression(f"own_pace * ({equation.expr.code})")
    return SingleEquation(
        equation.type, equation.varname, equation.dim, expr=right, flags=equation.flags
    )


def _received(wiring: Wiring, cells: b2.NeuronGroup, amount: str, suffix: str = "_post") -> str:
    """What an `amount` of input, in thresholds and of either sign, does to a cell."""
    neuron, strength = wiring.cell.neuron, "own_strength * " * ("own_strength" in cells.variables)
    if not neuron.inhibitory_input:
        return f"{neuron.input}{suffix} += {strength}own_gain * {amount}"
    return (
        f"{neuron.input}{suffix} += {strength}own_gain * clip({amount}, 0, inf)\n"
        f"{neuron.inhibitory_input}{suffix} -= "
        f"{strength}own_inhibitory_gain * clip({amount}, -inf, 0)"
    )


def _stimulate(cells: b2.NeuronGroup, wiring: Wiring, current: np.ndarray, order: int) -> None:
    steps, name = len(current), f"{cells.name}_current"
    cells.namespace["own_current"] = table(name, current.ravel())
    amount = f"own_current((t_in_timesteps % {steps} * N + i) * second)"
    code = _received(wiring, cells, amount, "")
    cells.run_regularly(code, when="synapses", order=order, name=f"{name}_injection")


def _inputs(
    name: str, wiring: Wiring, source: b2.Group, first: int, cells: b2.NeuronGroup, steps: int
) -> b2.Synapses:
    """A synapse for each weight that is not 0, from the input cells that start at `first`.

    They are in order of their source, so that a spike's synapses lie side by side in memory.
    """
    heard, each = wiring.connections.sources - first, wiring.shape[1]
    column, synapse = np.nonzero((heard >= 0) & (heard < len(source)))
    order = heard[column, synapse].argsort(kind="stable")
    column, synapse = column[order].astype(np.int32), synapse[order]
    weights = wiring.weights.T[synapse]
    present = weights != 0
    present[0, 0] |= not present.any()  # Brian2 cannot connect an empty list
    pre = heard[column, synapse].astype(np.int32).repeat(present.sum(axis=1))
    post = (each * column[:, None] + np.arange(each, dtype=np.int32))[present]
    w = "weight" if "w" in {*cells.variables, *source.variables} else "w"
    # One delay for all, and weights in their own precision, halve the memory of a synapse.
    options = {"model": f"{w} : 1 (constant)", "delay": 0 * b2.second}
    options["dtype"] = {w: np.float64 if wiring.neuron else np.float32}  # a gain would be rounded
    amount = w
    if wiring.delays is not None:
        options |= {"model": f"{options['model']}\nown_lag : integer (constant)", "delay": None}
        options["namespace"], amount = {"own_period": steps}, f"{w} * {IN_TIME.format('')}"
    code = _received(wiring, cells, amount)
    synapses = connect_pairs(source, cells, (pre, post), code, name, **options)
    setattr(synapses, w, weights[present])
    if wiring.delays is not None:
        synapses.own_lag = lags = wiring.delays.T[synapse][present].astype(int)
        synapses.delay = lags * cells.clock.dt
    return synapses


def _inhibit(
    name: str,
    interneurons: b2.NeuronGroup,
    cells: b2.NeuronGroup,
    wiring: Wiring,
    lags: np.ndarray,
    steps: int,
) -> b2.Synapses:
    """A synapse onto each cell for each of the `lags`. If those differ, a table says which passes.

    These synapses have their turn before the interneurons, and so meet a spike in the step after
    it was fired. That is the first step of its lag, and their `delay` is the rest.
    """
    columns, possible = len(interneurons), np.unique(np.maximum(lags, 1)).astype(int)
    namespace: dict[str, Any] = {"own_period": steps, "own_columns": columns}
    namespace["own_inhibition"] = wiring.inhibition
    if gated := bool((lags != possible[0]).any()):
        namespace["own_lags"] = table(f"{name}_lags", lags.transpose(0, 2, 1).ravel())
    cell, lag = np.arange(len(cells)).repeat(len(possible)), np.tile(possible, len(cells))
    column = cell // (len(cells) // columns)
    synapses = connect_pairs(
        interneurons,
        cells,
        (column, cell),
        _received(wiring, cells, f"-own_inhibition * {IN_TIME.format(HAS_THIS_LAG * gated)}"),
        f"{name}_inhibit",
        model="own_lag : integer (constant)\nown_column : integer (constant)",
        namespace=namespace,
    )
    synapses.own_lag, synapses.own_column = lag, column
    synapses.delay = (lag - 1) * cells.clock.dt
    return synapses
