"""Finding polychronous groups from a network's connectivity, by trying every trigger."""

from typing import Any

import numpy as np

from snn_ww.parameters.simulation import Simulation
from snn_ww.polychrony.groups import Group
from snn_ww.polychrony.network import (
    COUPLING,
    PEAK,
    RESET,
    REST,
    STEP,
    Network,
)
from snn_ww.polychrony.stepping import advance
from snn_ww.support.checks import require
from snn_ww.support.compiled import kernel
from snn_ww.support.parallel import in_order, thread_count

ANCHORS = 3
LATENCY = 10
"""Steps after its arrival for which an input counts as a cause of a spike."""

LONGEST, LARGEST = 150, 1000
"""A cascade is cut off after so many steps, or spikes."""

RING = 32
"""Steps of future input that are kept: more than the longest delay."""

NOWHERE = 2**32 - 1


def find_groups(
    network: Network,
    *,
    strong: float = 0.95,
    min_path: int = 7,
    targets: Any = None,
    n_jobs: int | None = None,
) -> list[Group]:
    """The groups that three anchor cells can set off in a resting network (Izhikevich, 2006).

    For each excitatory target, every three cells with strong synapses on it are fired so that
    their spikes reach it together, and the cascade is simulated without noise or weak synapses.
    It is a group if each anchor helps to fire two excitatory cells, and a chain of `min_path`
    excitatory spikes runs through it. A group lists its inhibitory spikes too.

    Parameters
    ----------
    strong : the share of the largest weight, 10, from which a synapse counts.
    targets : the cells to try; by default all excitatory ones, which is the full search.
    n_jobs : threads; by default all cores. No result depends on it.
    """
    require("strong", strong, 0)
    require("min_path", min_path, 2, whole=True)
    Simulation(n_jobs=n_jobs).check()
    net, excitatory = network.strong(strong), np.flatnonzero(~network.inhibitory)
    targets = excitatory if targets is None else np.ravel(targets)
    if len(bad := targets[~np.isin(targets, excitatory)]):
        raise ValueError(f"expected targets that are excitatory cells, got {bad[0]}")
    axons = np.searchsorted(net.source, np.arange(len(net) + 1)).astype(np.uint32)
    wiring = axons, net.target, net.delay, net.weight, net.recovery, net.fatigue, net.inhibitory

    def search(target: int) -> list[Group]:
        inputs = np.flatnonzero(net.plastic & (net.target == target))
        inputs = inputs[np.argsort(-net.delay[inputs].astype(int), kind="stable")]
        anchors = net.source[inputs].astype(np.int64), net.delay[inputs].astype(np.int64)
        return [
            Group(spikes[:, 1].copy(), spikes[:, 0] * STEP, anchors=first, links=links)
            for spikes, first, links in _search(wiring, *anchors, min_path)
        ]

    # Three anchors may converge on more than one target.
    found = in_order(search, targets.tolist(), thread_count(n_jobs))
    return list({(g.neurons.tobytes(), g.lags.tobytes()): g for own in found for g in own}.values())


def count_triggers(network: Network, strong: float = 0.95) -> int:
    """How many cascades a full search simulates."""
    net = network.strong(strong)
    inputs = np.bincount(net.target[net.plastic & ~net.inhibitory[net.target]])
    return int((inputs * (inputs - 1) * (inputs - 2) // 6).sum())


@kernel()
def _search(
    wiring: tuple, sources: np.ndarray, delays: np.ndarray, min_path: int
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The spikes, anchors and links of each group among one cell's inputs, longest delay first."""
    size = len(wiring[-1])
    room = np.zeros((3, size)), np.zeros((RING, size)), np.zeros((2, size), np.uint32)
    spikes, anchors = np.empty((LARGEST + size, 2), np.int64), np.empty((ANCHORS, 2), np.int64)
    latest, found = np.zeros(size, np.int64), []
    for i in range(len(sources)):
        for j in range(i + 1, len(sources)):
            for k in range(j + 1, len(sources)):
                for row, chosen in enumerate((i, j, k)):
                    anchors[row, 0], anchors[row, 1] = delays[i] - delays[chosen], sources[chosen]
                count, excitatory = _cascade(wiring, anchors, room, spikes)
                if excitatory >= min_path:
                    links = _links(wiring, spikes[:count], latest)
                    first = _positions(spikes, anchors)
                    if _is_group(wiring[-1], spikes[:count], links, first, min_path):
                        found.append((spikes[:count].copy(), first, links))
    return found


@kernel()
def _cascade(wiring: tuple, anchors: np.ndarray, room: tuple, spikes: np.ndarray) -> tuple:
    """Fill `spikes` with the (step, cell) that follow from the anchors, and count them.

    A resting cell stays at rest, so only those that a spike is bound for are simulated. They are
    packed into the first slots of the arrays in `room`, where one vector loop advances them.
    """
    axons, target, delay, weight, recovery, fatigue, inhibitory = wiring
    state, current, index = room
    v, u, a, cell_in, slot_of = state[0], state[1], state[2], index[0], index[1]
    v[:], u[:] = REST, COUPLING * REST
    slot_of[:] = NOWHERE
    used = count = excitatory = peaks = anchor = t = 0
    end = anchors[-1, 0] + 1
    for cell in anchors[:, 1]:
        if slot_of[cell] == NOWHERE:
            slot_of[cell], cell_in[used], a[used], used = used, cell, recovery[cell], used + 1
    while t < min(end, LONGEST) and count < LARGEST:
        while anchor < ANCHORS and anchors[anchor, 0] == t:
            slot = slot_of[anchors[anchor, 1]]
            peaks += v[slot] < PEAK
            v[slot], anchor = PEAK, anchor + 1
        at = 0
        for _ in range(peaks):
            while v[at] < PEAK:
                at += 1
            cell = cell_in[at]
            v[at], u[at] = RESET, u[at] + fatigue[cell]
            spikes[count, 0], spikes[count, 1] = t, cell
            count, excitatory = count + 1, excitatory + (not inhibitory[cell])
            for s in range(axons[cell], axons[cell + 1]):
                to = target[s]
                if slot_of[to] == NOWHERE:
                    slot_of[to], cell_in[used], a[used], used = used, to, recovery[to], used + 1
                current[(t + delay[s] - 1) % RING, slot_of[to]] += weight[s]
                end = max(end, t + delay[s] + LATENCY)
        peaks = advance(v, u, a, current[t % RING], used)
        t += 1
    if t < end:
        current[:] = 0
    return count, excitatory if anchor == ANCHORS else 0  # it may burst before the last anchor


@kernel()
def _links(wiring: tuple, spikes: np.ndarray, latest: np.ndarray) -> np.ndarray:
    """Pairs of spikes of which the first excited the second shortly before, in order of cause.

    `latest` is all 0, and is left so. Meanwhile it holds each cell's last spike, counted from 1.
    """
    axons, target, delay, _, _, _, inhibitory = wiring
    earlier, pairs = np.empty(len(spikes), np.int64), [0][:0]
    for spike in range(len(spikes)):
        earlier[spike], latest[spikes[spike, 1]] = latest[spikes[spike, 1]], spike + 1
    for cause in range(len(spikes)):
        t, cell = spikes[cause, 0], spikes[cause, 1]
        if inhibitory[cell]:
            continue
        for s in range(axons[cell], axons[cell + 1]):
            effect = latest[target[s]]
            while effect:
                if 0 <= spikes[effect - 1, 0] - t - delay[s] < LATENCY:
                    pairs.append(cause)
                    pairs.append(effect - 1)
                effect = earlier[effect - 1]
    for spike in range(len(spikes)):
        latest[spikes[spike, 1]] = 0
    return np.array(pairs).reshape(-1, 2)


@kernel()
def _positions(spikes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    found = np.zeros(ANCHORS, np.int64)
    for row in range(ANCHORS):
        while spikes[found[row], 0] != anchors[row, 0] or spikes[found[row], 1] != anchors[row, 1]:
            found[row] += 1
    return found


@kernel()
def _is_group(
    inhibitory: np.ndarray, spikes: np.ndarray, links: np.ndarray, anchors: np.ndarray, least: int
) -> bool:
    before, effects = np.zeros(len(spikes), np.int64), np.zeros(len(spikes), np.int64)
    longest = 0
    for link in range(len(links)):
        cause, effect = links[link, 0], links[link, 1]
        if not inhibitory[spikes[effect, 1]]:
            before[effect] = max(before[effect], before[cause] + 1)
            longest = max(longest, before[effect] + 1)
            effects[cause] += 1
    return (
        longest >= least and min(effects[anchors[0]], effects[anchors[1]], effects[anchors[2]]) > 1
    )
