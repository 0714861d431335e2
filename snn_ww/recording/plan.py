"""What a recording may hold, checked before anything is simulated."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snn_ww import retina
from snn_ww.backends.spiking import INPUT_LAYER, SpikingBackend
from snn_ww.data import Images, Preprocessing
from snn_ww.recording.branches import branch_sizes
from snn_ww.stages.encoder import Encoder
from snn_ww.stages.wide import WideEncoder
from snn_ww.state import Population
from snn_ww.support import limits
from snn_ww.support.parallel import slices


class Layout(NamedTuple):
    """A model's layers, in the order of the signal. Each `_inhibition` holds interneurons."""

    sizes: dict[str, int]
    onsets: dict[str, int]
    """The step of its cycle, or of the read-out, from which each layer's spike times count."""
    per_image: tuple[str, ...]
    """The layers that fire after an image's last fixation."""
    inputs: dict[str, str]
    """The layers whose membranes can be sampled, and what drives each."""
    expected: dict[str, float]
    """Roughly each layer's spikes in a cycle."""


def layout(
    backend: SpikingBackend, encoder: Encoder | WideEncoder, sheet: Population | None
) -> Layout:
    last = {} if sheet is None else {"map": len(sheet), "map_inhibition": 1}
    if isinstance(encoder, WideEncoder):
        return _wide_layout(backend, encoder, last)
    banks, places = len(encoder.what), len(encoder.fields)
    sizes = {"pixels": encoder.window**2, "what": banks, "what_inhibition": 1}
    sizes |= {"position": backend.position_cells, "where": places}
    if backend.settings.coding == "latency":
        sizes["where_inhibition"] = banks
    if last:
        sizes |= {"pool": places} | last
    inputs = {name: source for name, source in INPUT_LAYER.items() if name in sizes}
    return Layout(sizes, backend.onsets, ("pool", "map"), inputs, backend.spikes_per_cycle(sizes))


def _wide_layout(backend: SpikingBackend, encoder: WideEncoder, last: dict[str, int]) -> Layout:
    each = [branch_sizes(branch) for branch in encoder.branches]
    sizes = {name: sum(own[name] for own in each) for name in each[0]}
    sizes |= ({"slow": encoder.width} if encoder.slow else {}) | last
    ready = backend.onsets["pool"]  # when the map's inputs fire
    onsets = backend.onsets | {"position": 0, "where": 0 if encoder.slow else ready, "slow": ready}
    inputs = {"what": "pixels"} | ({"map": "slow" if encoder.slow else "where"} if last else {})
    expected = sizes | {"pixels": sizes["pixels"] / 2, "what": sizes["what"] / 4, "map": 1}
    return Layout(sizes, onsets, ("where", "slow", "map"), inputs, dict(expected))


def among(option: str, names: Sequence[str], known: list[str]) -> list[str]:
    """The chosen layers, in the order of the known ones."""
    names = [names] if isinstance(names, str) else list(names)
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"{option} must be among {known}, got {unknown[0]!r}")
    return [name for name in known if name in names]


def probe(layer: str, cells: Sequence[int] | None, size: int) -> np.ndarray:
    """The cells whose membranes are sampled."""
    chosen = np.arange(size) if cells is None else np.asarray(cells).ravel()
    expected = f"cells of {layer} must be integers from 0 to {size - 1}"
    if not len(chosen):
        raise ValueError(f"{expected}, got none")
    if chosen.dtype.kind not in "iu":
        raise ValueError(f"{expected}, got values of type {chosen.dtype}")
    if len(outside := chosen[(chosen < 0) | (chosen >= size)]):
        raise ValueError(f"{expected}, got {outside[0]}")
    return chosen


def count_fixations(
    backend: SpikingBackend,
    form: Preprocessing,
    window: int,
    images: Images,
    layers: list[str],
    plan: Layout,
    probes: dict[str, np.ndarray],
) -> np.ndarray:
    """Each image's number of fixations, or an error as soon as the recording would be too big."""
    sizes, expected, once = plan.sizes, plan.expected, plan.per_image
    cost = {name: expected[name] for name in layers}
    for name, cells in probes.items():
        steps = backend.readout_steps if name in once else backend.cycle_steps
        cost[name] = cost.get(name, 0) + steps * len(cells)
    per_image = form.shape[0] * form.shape[1] + sum(cost.get(name, 0) for name in once)
    per_fixation = 1 + sum(value for name, value in cost.items() if not name.startswith(once))
    counts, total = [], 0.0
    for batch in slices(len(images), 16):
        counts.append(np.diff(retina.fixate(form.apply(images[batch]), window).starts))
        total += per_image * len(counts[-1]) + per_fixation * counts[-1].sum()
        if total > limits.RECORDED_VALUES:
            raise ValueError(
                f"a recording holds at most {limits.RECORDED_VALUES:,} values, got about "
                f"{total * len(images) / batch.stop:,.0f}: choose fewer images, layers or cells"
            )
    fixations = np.concatenate(counts)
    for name in probes.keys() - once:  # one image's membranes are simulated together
        held = fixations.max() * backend.cycle_steps * sizes[name]
        if held > 4 * limits.RECORDED_VALUES:
            raise ValueError(
                f"one image may have at most {4 * limits.RECORDED_VALUES:,} membrane samples in "
                f"{name}, got {held:,}: choose a smaller image or a longer dt"
            )
    return fixations
