"""Columns of leaky cells and their interneurons on Brian2, joined by plain synapses.

A spike acts on the next layer within its own step. So after all membranes have leaked, the layers
take turns in the slot "synapses": each receives its input, fires, and excites its interneurons.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import brian2 as b2
import numpy as np

from snn_ww.backends.brian.ports import Cycles, connect_pairs, neurons, table, watch, watch_membrane
from snn_ww.backends.brian.session import session
from snn_ww.backends.counts import Variation
from snn_ww.network.base import population_name
from snn_ww.network.columns import EXCITATION, STEP, Wiring
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.parameters.simulation import Simulation

MEMBRANE = "dv/dt = -v / tau : 1"
OWN_CONSTANTS = "\ntau : second (constant)\ntheta : 1 (constant)"

# Nothing carries into the next image.
INHIBIT = "v_post -= inhibition * int(t_in_timesteps % period >= lag{})"
HAS_THIS_LAG = " and lags(((t_in_timesteps - lag) * columns + column) * second) == lag"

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
        with session(self.settings, f"leaky-{name}-{bool(variation)}-{trace}") as run:
            heard = inputs.take(inputs.cell < width)
            source = input_cells(f"{name}_source", int(width), heard, steps, run.clock)
            layer = build_layer(name, wiring, [source], steps, variation)
            groups = [group for group in (layer.cells, layer.interneurons) if group is not None]
            monitors = [watch(group) for group in groups]
            membrane = [watch_membrane(layer.cells, "v")] if trace else []
            run.run([source, *layer.objects, *monitors, *membrane], steps * images)
            spikes, *interneurons = (
                Spikes(*(part.astype(np.int32) for part in line.spikes(monitor)))
                for monitor in monitors
            )
            return Firing(
                spikes,
                interneurons[0] if interneurons else spikes.take(np.arange(0)),
                line.membrane(membrane[0], steps) if trace else None,
            )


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
    alike = {"tau": wiring.tau * b2.second, "theta": 1.0}
    model = (membrane or MEMBRANE) + (OWN_CONSTANTS if variation else "")
    constants = {"v_reset": float(wiring.reset)} | ({} if variation else alike)
    cells = _cells(name, columns * each, model, constants, steps, clock, order + FIRE)
    if variation:
        cells.tau = clock.dt / (1 - variation.decay.ravel())
        cells.theta = variation.threshold.ravel()

    receiving, first = [], 0
    for index, source in enumerate(sources):
        label = f"{name}_inputs_{index}" if index else f"{name}_inputs"
        receiving.append(_inputs(label, wiring, source, first, cells))
        first += len(source)
    interneurons, others = None, []
    if wiring.inhibition:
        label, constants = population_name(name, "inhibition"), {"v_reset": 0.0} | alike
        interneurons = _cells(label, columns, MEMBRANE, constants, steps, clock, order + ANSWER)
        pairs = np.arange(len(cells)), np.arange(len(cells)) // each
        excite = connect_pairs(
            cells, interneurons, pairs, f"v_post += {EXCITATION}", f"{name}_excite"
        )
        excite.pre.order, others = order + EXCITE, [interneurons, excite]
        lags = variation.lags if variation else np.ones(1, int)
        receiving.append(_inhibit(name, interneurons, cells, wiring.inhibition, lags, steps))
    for synapses in receiving:
        synapses.pre.order = order + RECEIVE
    return Built(cells, interneurons, [cells, *receiving, *others])


def _cells(
    name: str,
    count: int,
    model: str,
    constants: dict[str, Any],
    steps: int,
    clock: b2.Clock,
    order: int,
) -> b2.NeuronGroup:
    """Cells that fire at their `order` among the synapses, and start each image at rest."""
    firing = {"threshold": "v > theta", "reset": "v = v_reset * theta"}
    cells = neurons(count, model, constants, method="euler", clock=clock, name=name, **firing)
    cells.set_event_schedule("spike", when="synapses", order=order)
    rest = "\n".join(f"{v} *= 0" for v in sorted({"v", *cells.equations.diff_eq_names}))
    cells.run_regularly(rest, dt=steps * clock.dt, name=f"{name}_rest")
    return cells


def _inputs(
    name: str, wiring: Wiring, source: b2.Group, first: int, cells: b2.NeuronGroup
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
    # One delay for all, and weights in their own precision, halve the memory of a synapse.
    options = {"model": "w : 1 (constant)", "dtype": {"w": np.float32}, "delay": 0 * b2.second}
    synapses = connect_pairs(source, cells, (pre, post), "v_post += w", name, **options)
    synapses.w = weights[present]
    return synapses


def _inhibit(
    name: str,
    interneurons: b2.NeuronGroup,
    cells: b2.NeuronGroup,
    inhibition: float,
    lags: np.ndarray,
    steps: int,
) -> b2.Synapses:
    """A synapse onto each cell for each of the `lags`. If those differ, a table says which passes.

    These synapses have their turn before the interneurons, and so meet a spike in the step after
    it was fired. That is the first step of its lag, and their `delay` is the rest.
    """
    columns, possible = len(interneurons), np.unique(np.maximum(lags, 1)).astype(int)
    namespace: dict[str, Any] = {"inhibition": inhibition, "period": steps, "columns": columns}
    if gated := bool((lags != possible[0]).any()):
        namespace["lags"] = table(f"{name}_lags", lags.transpose(0, 2, 1).ravel())
    cell, lag = np.arange(len(cells)).repeat(len(possible)), np.tile(possible, len(cells))
    column = cell // (len(cells) // columns)
    synapses = connect_pairs(
        interneurons,
        cells,
        (column, cell),
        INHIBIT.format(HAS_THIS_LAG if gated else ""),
        f"{name}_inhibit",
        model="lag : integer (constant)\ncolumn : integer (constant)",
        namespace=namespace,
    )
    synapses.lag, synapses.column, synapses.delay = lag, column, (lag - 1) * cells.clock.dt
    return synapses
