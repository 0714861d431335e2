"""Getting spikes into a Brian2 network, and activity out of it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import brian2 as b2
import numpy as np

from snn_ww.network.spikes import Spikes

Feeds = dict[str, np.ndarray]
"""The inputs of a network, as "group.variable" for a first value, and as "table.values"."""

Taken = Mapping[str, np.ndarray]
"""What a monitor has recorded, or the last state of a group, by variable and without units."""

SHORTEST_TABLE = 2**17
"""Holds the spikes of any one small image, so that one build serves them all."""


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


def learned_weights(synapses: Taken, cells: int) -> np.ndarray:
    """Those of a population's inputs, as (cells, inputs)."""
    return np.maximum(synapses["w"].reshape(-1, cells).T, 0, order="C")


def padded(values: np.ndarray) -> np.ndarray:
    """The values and then zeros, so that a table's size, which is compiled in, seldom changes."""
    table = np.zeros(max(2 ** len(values).bit_length(), SHORTEST_TABLE))
    table[: len(values)] = values
    return table


def table(name: str, values: np.ndarray, dt: b2.Quantity = b2.second) -> b2.TimedArray:
    return b2.TimedArray(padded(values), dt=dt, name=name)


def fed_table(name: str, feeds: Feeds, dt: b2.Quantity = b2.second) -> b2.TimedArray:
    return b2.TimedArray(feeds[f"{name}.values"], dt=dt, name=name)


def readouts(name: str, cycles: np.ndarray) -> Feeds:
    """The table that tells the cells of this name in which cycles to fire."""
    return {f"{name}_readouts.values": padded(np.bincount(cycles) > 0)}


def readout_cycles(name: str, feeds: Feeds) -> np.ndarray:
    return np.flatnonzero(feeds[f"{name}_readouts.values"])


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


def trains(
    name: str, cells: int, spikes: Spikes, onsets: np.ndarray, scales: np.ndarray | None = None
) -> Feeds:
    """What makes so many cells fire given spikes, whose times count from their cycles' `onsets`.

    `scales` is the `full_scale` of each cycle and cell, if the spikes fill their phase.
    """
    # Each cell's spikes in turn, followed by one that never comes.
    cell = np.concatenate([spikes.cell, np.arange(cells)])
    step = np.concatenate([onsets[spikes.cycle] + np.floor(spikes.time), np.full(cells, 1e18)])
    columns = {"due": step, "offset": np.concatenate([spikes.time % 1, np.zeros(cells)])}
    if scales is not None:
        columns["full_scale"] = np.concatenate([scales[spikes.cycle, spikes.cell], np.ones(cells)])
    order = np.lexsort((step, cell))
    first = np.searchsorted(cell[order], np.arange(cells))
    feeds = {f"{name}.cursor": first.astype(np.int32)}
    for variable, values in columns.items():
        feeds[f"{name}_{variable}s.values"] = padded(values[order])
        feeds[f"{name}.{variable}"] = values[order[first]]
    return feeds


def replay(
    name: str, feeds: Feeds, clock: b2.Clock, model: str = "", on_spike: str = ""
) -> b2.NeuronGroup:
    """Cells that fire the `trains` of this name.

    Unlike a SpikeGeneratorGroup's, these spikes carry their `offset` within the step.
    """
    variables = [each for each in ("due", "offset", "full_scale") if f"{name}.{each}" in feeds]
    reset = ["cursor += 1", *(f"{each} = {each}s(cursor * second)" for each in variables), on_spike]
    group = b2.NeuronGroup(
        len(feeds[f"{name}.cursor"]),
        "\n".join(["cursor : integer", *(f"{each} : 1" for each in variables), model]),
        threshold="t_in_timesteps >= due",
        reset="\n".join(reset),
        namespace={f"{each}s": fed_table(f"{name}_{each}s", feeds) for each in variables},
        dtype={"cursor": np.int32},
        clock=clock,
        name=name,
    )
    for each in ("cursor", *variables):
        setattr(group, each, feeds[f"{name}.{each}"])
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

    def spikes(self, taken: Taken, onset: int = 0) -> Spikes:
        step = np.rint(taken["t"] / self.dt).astype(int) - onset
        cell = np.array(taken["i"], int)
        cycle = np.searchsorted(self.starts, step, side="right") - 1
        time = step - self.starts[cycle] + taken.get("offset", taken.get("moment", 0.0))
        return Spikes(cycle, cell, time).take(np.lexsort((cell, cycle)))

    def membrane(self, taken: Taken, steps: int, onset: int = 0) -> np.ndarray:
        [samples] = taken.values()
        return samples[self.starts[:, None] + onset + np.arange(steps)]


def variables_of(group: b2.Group) -> dict[str, Any]:
    """Those that a monitor records, or those that a group's equations hold."""
    if (names := getattr(group, "record_variables", None)) is None:
        names = group.equations.diff_eq_names | group.equations.parameter_names
    return {name: group.variables[name] for name in sorted(names)}


def taken(group: b2.Group) -> Taken:
    return {name: np.asarray(each.get_value()) for name, each in variables_of(group).items()}


def fixation_cycles(starts: np.ndarray, rest: int) -> tuple[np.ndarray, np.ndarray]:
    """The cycle of each fixation and of each image's read-out, which lasts `rest` cycles."""
    pauses = rest * np.arange(len(starts) - 1)
    return np.arange(starts[-1]) + np.repeat(pauses, np.diff(starts)), starts[1:] + pauses
