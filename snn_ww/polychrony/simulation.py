"""Running a network, on either simulator, with the same input."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from snn_ww.parameters.simulation import BackendName
from snn_ww.polychrony.groups import Raster
from snn_ww.polychrony.network import STEP, Network, Request
from snn_ww.support.checks import require, require_choice
from snn_ww.support.seeds import generator

SIMULATORS = ("event", "brian2", "brian2-runtime")


class Result(NamedTuple):
    """The recorded spikes, and the network with its weights at the end."""

    spikes: Raster
    network: Network


def simulate(
    network: Network,
    duration: float,
    stimulus: Any = None,
    *,
    noise: float = 1.0,
    learn: float = 1.0,
    record_from: float = 0.0,
    seed: int = 0,
    backend: BackendName = "event",
) -> Result:
    """Run a network from rest for `duration` seconds, in steps of 1 ms.

    Parameters
    ----------
    stimulus : (times, neurons) of spikes that cells are made to fire, at the nearest step.
    noise : random kicks of 20 a second for each cell. At 1, a thousand cells get one a step.
    learn : a factor on each change of the excitatory weights. 1 is Izhikevich's STDP, and 0 none.
    record_from : seconds before which spikes are not kept.
    backend : "event" (Numba), "brian2" or "brian2-runtime".
    """
    numbers = {"duration": duration, "noise": noise, "learn": learn, "record_from": record_from}
    for name, value in numbers.items():
        require(name, value, 0)
    require_choice("backend", backend, SIMULATORS)
    cells, steps = len(network), round(duration / STEP)
    times, neurons = Raster.checked(*(((), ()) if stimulus is None else stimulus))
    if len(times) and (times[0] < 0 or neurons.max() >= cells):
        raise ValueError(
            f"expected a stimulus of times >= 0 and neurons below {cells}, "
            f"got times from {times[0]:g} and neurons up to {neurons.max()}"
        )
    forced = np.rint(times / STEP).astype(np.int64) * cells + neurons
    count = round(noise * cells * duration)
    kicks = np.arange(count) * steps // max(count, 1) * cells
    kicks += generator(seed, "kicks").integers(cells, size=count)
    first = round(record_from / STEP)
    request = Request(
        network, steps, _in_order(forced), _in_order(kicks), float(learn), first, backend
    )
    if backend == "event":
        from snn_ww.polychrony.stepping import run
    else:
        from snn_ww.polychrony.brian import run
    events, weight = run(request)
    spikes = Raster(events // cells * STEP, events % cells)
    return Result(spikes, replace(network, weight=weight) if learn else network)


def _in_order(events: np.ndarray) -> np.ndarray:
    """Sorted and without repeats. Faster than `np.unique`, since they are nearly sorted."""
    events = np.sort(events, kind="stable")
    return events[np.diff(events, prepend=-1) > 0]
