"""What a recording may hold, checked before anything is simulated."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from math import prod
from typing import Any

import numpy as np

from snn_ww.backends.spiking import SpikingBackend
from snn_ww.learning.run import Inputs
from snn_ww.network import Network
from snn_ww.recording.populations import Group, sizes
from snn_ww.recording.timeline import Timeline
from snn_ww.support import limits
from snn_ww.support.parallel import slices


def among(option: str, names: Sequence[str], known: Sequence[str]) -> list[str]:
    """The chosen layers, in the order of the known ones."""
    names, known = [names] if isinstance(names, str) else list(names), list(dict.fromkeys(known))
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"{option} must be among {known}, got {unknown[0]!r}")
    return [name for name in known if name in names]


def probes(
    groups: list[Group], voltages: Sequence[str], cells: Mapping[str, Sequence[int]]
) -> dict[str, np.ndarray]:
    """The cells whose membranes are sampled, for each layer in `voltages`."""
    traced = among("voltages", voltages, [g.layer.label for g in groups if g.layer.has_membranes])
    if not isinstance(cells, Mapping):
        raise ValueError(f"cells must be like {{'what': [0, 7]}}, got a {type(cells).__name__}")
    among("cells", list(cells), traced)
    return {name: chosen_cells(name, cells.get(name), sizes(groups)[name]) for name in traced}


def trials_of(images: np.ndarray, first: int) -> np.ndarray:
    """The trial of each image. It is `first` when that image is new, and then counts up."""
    shown: dict[bytes, Any] = defaultdict(lambda: count(first))
    return np.array([next(shown[image.tobytes()]) for image in images])


def scale_of(label: str, groups: list[Group], backend: SpikingBackend) -> tuple[float, str]:
    """The threshold and the unit of a layer's potentials, which its branches must share."""
    own = [group.layer for group in groups if group.label == label]
    if len(units := {backend.unit_of(layer) for layer in own}) > 1:
        raise ValueError(f"expected one unit in the potentials of {label}, got {sorted(units)}")
    thresholds = {backend.threshold(layer) for layer in own}
    return thresholds.pop() if len(thresholds) == 1 else np.nan, units.pop()


def check_size(
    network: Network,
    backend: SpikingBackend,
    inputs: Inputs,
    groups: list[Group],
    layers: list[str],
    probed: dict[str, np.ndarray],
    trials: int,
) -> None:
    """Raise ValueError as soon as the recording is seen to be too big."""
    steps = {False: backend.cycle_steps, True: backend.readout_steps(network)}
    cost, widest = {False: 1.0, True: float(prod(inputs.shape))}, 0
    for group in groups:
        once = group.per_image
        if group.label in layers:
            turns = len(network.timing(group.pacemaker).places) or 1
            cost[once] += turns * backend.expected_spikes(group.layer, group.cells, steps[once])
        if group.label in probed and not group.first:
            cost[once] += steps[once] * len(probed[group.label])
            widest = max(widest, (network.clocked or not once) * sizes(groups)[group.label])
    total = 0.0
    for batch in slices(len(inputs), 16):
        counts = np.diff(Timeline(network, backend, inputs[batch]).fixations.starts)
        total += trials * (cost[True] * len(counts) + cost[False] * counts.sum())
        if total > limits.RECORDED_VALUES:
            raise ValueError(
                f"a recording holds at most {limits.RECORDED_VALUES:,} values, got about "
                f"{total * len(inputs) / batch.stop:,.0f}: choose fewer images, layers or cells"
                + ", or fewer trials"
                * (trials > 1)
            )
        # One image's membranes are simulated together, in all cells of the layer.
        if (
            held := max(counts.max(), network.clocked) * backend.cycle_steps * widest
        ) > 4 * limits.RECORDED_VALUES:
            remedy = "a shorter duration" if network.clocked else "a longer dt"
            raise ValueError(
                f"one image may have at most {4 * limits.RECORDED_VALUES:,} membrane samples in a "
                f"layer, got {held:,}: choose a smaller image or {remedy}"
            )


def chosen_cells(layer: str, cells: Sequence[int] | None, size: int) -> np.ndarray:
    chosen = np.arange(size) if cells is None else np.asarray(cells).ravel()
    expected = f"cells of {layer} must be integers from 0 to {size - 1}"
    if not len(chosen):
        raise ValueError(f"{expected}, got none")
    if chosen.dtype.kind not in "iu":
        raise ValueError(f"{expected}, got values of type {chosen.dtype}")
    if len(outside := chosen[(chosen < 0) | (chosen >= size)]):
        raise ValueError(f"{expected}, got {outside[0]}")
    return chosen
