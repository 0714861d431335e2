"""The input gain at which a user's neuron fires as often as the layer's built-in cell would."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from math import prod
from typing import TypeVar

from snn_ww.backends.counts import heard
from snn_ww.backends.event.leaky import Engine
from snn_ww.backends.mean_field import mean_rates
from snn_ww.network.activity import Activity, joined
from snn_ww.network.columns import Wiring
from snn_ww.network.leaky import Leaky
from snn_ww.parameters.simulation import Simulation

AnyLeaky = TypeVar("AnyLeaky", bound=Leaky)

MILESTONES = 0.01, 0.1, 1.0
"""The shares of a layer's learning after which it is calibrated anew, as its weights have moved."""

TOLERANCE, OCTAVES = 0.02, 10
"""The share by which the spike counts may differ, and the doublings or halvings that are tried."""


def kept_calibrated(
    layer: AnyLeaky, sources: Sequence[Activity], steps: int, before: float = 0, after: float = 0
) -> AnyLeaky:
    """The layer, calibrated on this input if it has not been yet, or if its learning has just
    passed a milestone on its way from the share `before` to the share `after`.

    The layer is intact meanwhile. Brian2 fires the spikes of `event`, and so takes its gain.
    """
    is_due = layer.input_gain is None or any(before < share <= after for share in MILESTONES)
    if not (layer.neuron and is_due):
        return layer
    wiring, images = layer.wiring, len(sources[0].values)

    def spikes(wiring: Wiring) -> float:
        return spikes_of(layer.name, wiring, sources, steps)

    if not (target := spikes(replace(wiring, neuron=None, gain=1.0))):
        return layer
    quiet = images * prod(wiring.shape) * float(wiring.cell.counts(0.0, 0.0, steps))
    count = cache(lambda gain: spikes(replace(wiring, gain=gain)))
    if not count(gain := _matching(count, quiet + target, wiring.gain)):
        cause = f"even at {2**OCTAVES:,} times its input"
        raise ValueError(f"layer {layer.name!r}: it stays silent, {cause}")
    return replace(layer, input_gain=gain)


def spikes_of(name: str, wiring: Wiring, sources: Sequence[Activity], steps: int) -> float:
    """All spikes of an intact layer, or those of its twin if the sources have only rates."""
    if not sources[0].spikes:
        return float(mean_rates(wiring, joined(sources), steps).sum() * steps)
    shown = heard(sources), len(sources[0].values), steps
    return len(Engine(Simulation()).integrate(name, wiring, *shown, None, False).spikes.cell)


def _matching(count: Callable[[float], float], target: float, gain: float) -> float:
    """The gain with the target's count. A cell that cannot fire so often gets most of its best."""
    factor, tried = 2.0 if count(gain) < target else 0.5, [gain]
    while (count(gain) < target) == (factor > 1) and abs(count(gain) / target - 1) > TOLERANCE:
        if len(tried) > OCTAVES:
            best = max(map(count, tried))
            return min(g for g in tried if count(g) >= 0.8 * best) if factor > 1 else tried[0]
        tried.append(gain := gain * factor)
    low, high = sorted([gain, gain / factor])
    while abs(count(gain) / target - 1) > TOLERANCE and high > 1.005 * low:
        gain = (low * high) ** 0.5
        low, high = (gain, high) if count(gain) < target else (low, gain)
    return gain
