"""Getting spikes into a Brian2 network, and activity out of it."""

import logging
from dataclasses import dataclass
from typing import Any, NamedTuple

import brian2 as b2
import numpy as np

from snn_ww.network.spikes import Spikes

NEXT_SPIKE = """
cursor += 1
due = steps(cursor * second)
offset = offsets(cursor * second)
"""
NEXT_SCALE = "full_scale = scales(cursor * second)\n"


class Circuit(b2.Network):
    """A network that knows its `duration`: the time that its inputs take."""

    def __init__(self, objects: list[b2.BrianObject], duration: b2.Quantity) -> None:
        super().__init__(objects, name="circuit")
        self.duration = duration

    def before_run(self, run_namespace: dict[str, Any]) -> None:
        # Brian2 cannot tell that a maximum over synapses is independent of their order, and warns.
        logger = logging.getLogger("brian2.codegen.generators")
        level = logger.level
        logger.setLevel(logging.ERROR)
        try:
            super().before_run(run_namespace)
        finally:
            logger.setLevel(level)


class Competitors(NamedTuple):
    """A population as built."""

    cells: b2.NeuronGroup
    interneurons: b2.NeuronGroup
    inputs: b2.Synapses
    objects: list[b2.BrianObject]

    def weights(self) -> np.ndarray:
        return np.maximum(self.inputs.w[:].reshape(-1, len(self.cells)).T, 0, order="C")


def table(name: str, values: np.ndarray, dt: b2.Quantity = b2.second) -> b2.TimedArray:
    """A look-up table, padded so that its size, which is compiled in, seldom changes."""
    padded = np.zeros(2 ** len(values).bit_length())
    padded[: len(values)] = values
    return b2.TimedArray(padded, dt=dt, name=name)


def neurons(count: int, model: str, constants: dict[str, Any], **options: Any) -> b2.NeuronGroup:
    """A group that owns its constants, so that any synapse or monitor can refer to them."""
    group = b2.NeuronGroup(count, model, **options)
    for name, value in constants.items():
        plain = value if isinstance(value, int) else float(value)
        group.variables.add_constant(name, plain, b2.get_dimensions(value))
    return with_full_scale(group)


def with_full_scale(group: b2.Group) -> b2.Group:
    """Give a group the `full_scale` 1, unless it has its own.

    That is the value for which a spike at the start of a phase stands. Synapses multiply by it.
    """
    if "full_scale" not in group.variables:
        group.variables.add_constant("full_scale", 1.0)
    return group


def replay(
    name: str,
    cells: int,
    spikes: Spikes,
    onsets: np.ndarray,
    clock: b2.Clock,
    model: str = "",
    on_spike: str = "",
    scales: np.ndarray | None = None,
) -> b2.NeuronGroup:
    """Cells that fire given spikes. `onsets` is the step from which each cycle's times count.

    Unlike a SpikeGeneratorGroup's, these spikes carry their `offset` within the step.
    `scales` is the `full_scale` of each cycle and cell, if the spikes fill their phase.
    """
    # Each cell's spikes in turn, followed by one that never comes.
    cell = np.concatenate([spikes.cell, np.arange(cells)])
    step = np.concatenate([onsets[spikes.cycle] + np.floor(spikes.time), np.full(cells, 1e18)])
    order = np.lexsort((step, cell))
    step, offset = step[order], np.concatenate([spikes.time % 1, np.zeros(cells)])[order]
    namespace = {"steps": table(f"{name}_steps", step), "offsets": table(f"{name}_offsets", offset)}
    if scales is not None:
        scale = np.concatenate([scales[spikes.cycle, spikes.cell], np.ones(cells)])[order]
        namespace["scales"] = table(f"{name}_scales", scale)
        model, on_spike = model + "\nfull_scale : 1", NEXT_SCALE + on_spike
    group = b2.NeuronGroup(
        cells,
        "cursor : integer\ndue : 1\noffset : 1" + model,
        threshold="t_in_timesteps >= due",
        reset=NEXT_SPIKE + on_spike,
        namespace=namespace,
        clock=clock,
        name=name,
    )
    first = np.searchsorted(cell[order], np.arange(cells))
    group.cursor, group.due, group.offset = first, step[first], offset[first]
    if scales is not None:
        group.full_scale = scale[first]
    return with_full_scale(group)


def connect_all(
    source: b2.Group, target: b2.Group, on_pre: str, name: str, **options: Any
) -> b2.Synapses:
    synapses = _synapses(source, target, on_pre, name, **options)
    synapses.connect()
    return synapses


def connect_pairs(
    source: b2.Group,
    target: b2.Group,
    pairs: tuple[np.ndarray, np.ndarray],
    on_pre: str,
    name: str,
    **options: Any,
) -> b2.Synapses:
    synapses = _synapses(source, target, on_pre, name, **options)
    synapses.connect(i=pairs[0], j=pairs[1])
    return synapses


def _synapses(
    source: b2.Group, target: b2.Group, on_pre: str, name: str, **options: Any
) -> b2.Synapses:
    source = with_full_scale(source)  # a user's own group may lack it
    return b2.Synapses(source, target, on_pre=on_pre, clock=target.clock, name=name, **options)


def watch(group: b2.NeuronGroup) -> b2.SpikeMonitor:
    variables = ["offset"] if "offset" in group.variables else None
    return b2.SpikeMonitor(group, variables, name=f"{group.name}_spikes")


def watch_membrane(group: b2.NeuronGroup, variable: str) -> b2.StateMonitor:
    """Samples after each step's input, and before that step's spikes reset anything."""
    return b2.StateMonitor(
        group, variable, True, when="after_synapses", order=-1, name=f"{group.name}_membrane"
    )


@dataclass(frozen=True)
class Cycles:
    """The step at which each cycle starts, for reading monitors back as cycles."""

    starts: np.ndarray
    dt: float

    def spikes(self, monitor: b2.SpikeMonitor, onset: int = 0) -> Spikes:
        step = np.rint(monitor.t_[:] / self.dt).astype(int) - onset
        cell = np.array(monitor.i[:], int)
        cycle = np.searchsorted(self.starts, step, side="right") - 1
        within = {"offset", "moment"}.intersection(monitor.record_variables)
        offset = getattr(monitor, within.pop())[:] if within else 0.0
        time = step - self.starts[cycle] + offset
        return Spikes(cycle, cell, time).take(np.lexsort((cell, cycle)))

    def membrane(self, monitor: b2.StateMonitor, steps: int, onset: int = 0) -> np.ndarray:
        samples = np.asarray(getattr(monitor, f"{monitor.record_variables[0]}_")[:]).T
        return samples[self.starts[:, None] + onset + np.arange(steps)]


def fixation_cycles(starts: np.ndarray, rest: int) -> tuple[np.ndarray, np.ndarray]:
    """The cycle of each fixation and of each image's read-out, which lasts `rest` cycles."""
    pauses = rest * np.arange(len(starts) - 1)
    return np.arange(starts[-1]) + np.repeat(pauses, np.diff(starts)), starts[1:] + pauses
