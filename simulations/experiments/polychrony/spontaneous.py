"""The groups that STDP makes in Izhikevich's network, against shuffled delays and spike times."""

import numpy as np

from simulations.experiments.polychrony.synthetic import shuffled
from simulations.harness.claims import Claim, Measures, Observations
from snn_ww.parameters.simulation import BackendName
from snn_ww.polychrony.anatomy import count_triggers, find_groups
from snn_ww.polychrony.mining import find_groups_in_spikes
from snn_ww.polychrony.network import Network, izhikevich_network
from snn_ww.polychrony.simulation import Result, simulate
from snn_ww.support.seeds import generator

RECORDED = 60.0
SAMPLE = 40


def train(
    seed: int, cells: int = 1000, duration: float = 3600.0, backend: BackendName = "event"
) -> Result:
    """A network after STDP on random kicks, and its spikes of the last minute."""
    network, start = izhikevich_network(cells, seed=seed), max(duration - RECORDED, 0)
    return simulate(network, duration, record_from=start, seed=seed, backend=backend)


def measure(seed: int, trained: Result, n_jobs: int | None = None) -> Observations:
    spikes, network = trained
    groups = find_groups(network, n_jobs=n_jobs)
    excitatory = spikes.take(~network.inhibitory[spikes.neurons])
    seen = find_groups_in_spikes(*excitatory)
    rates = np.bincount(spikes.neurons, minlength=len(network)) / np.ptp(spikes.times)
    return {
        "cells": len(network),
        "rates": [rates[~network.inhibitory].mean(), rates[network.inhibitory].mean()],
        "strong": network.strong().plastic.sum() / network.plastic.sum(),
        "triggers": count_triggers(network),
        "groups": len(groups),
        "median_size": np.median([len(group) for group in groups] or np.nan),
        "median_span": np.median([group.span for group in groups] or np.nan),
        "shuffled_delays": len(find_groups(network.with_shuffled_delays(seed), n_jobs=n_jobs)),
        "in_spikes": len(seen),
        "shuffled_times": len(
            find_groups_in_spikes(*shuffled(generator(seed, "times"), excitatory))
        ),
        "example": (groups, excitatory, seen),
    }


def groups_per_cell(network: Network, n_jobs: int | None = None) -> float:
    """Estimated from SAMPLE targets. The wiring is random, so the first are as good as any."""
    excitatory = np.flatnonzero(~network.inhibitory)
    found = find_groups(network, targets=excitatory[:SAMPLE], n_jobs=n_jobs)
    return len(found) / SAMPLE * len(excitatory) / len(network)


def growth(seed: int, trained: Network, duration: float, n_jobs: int | None = None) -> Observations:
    """Groups in networks of half and twice as many cells, after as long a time of STDP.

    Each cell keeps its 100 synapses.
    """
    sizes = [max(len(trained) // 2, 150), len(trained), 2 * len(trained)]
    nets = (trained if n == len(trained) else train(seed, n, duration).network for n in sizes)
    return {"sizes": sizes, "per_cell": [groups_per_cell(net, n_jobs) for net in nets]}


def claims(m: Measures) -> list[Claim]:
    return [
        Claim(
            "groups a cell; the control has shuffled delays",
            m["groups"] / m["cells"],
            low=1,
            control=m["shuffled_delays"] / m["cells"],
        ),
        Claim(
            "groups in spikes less those with shuffled times",
            m["in_spikes"] - m["shuffled_times"],
            low=0,
        ),
        Claim(
            "groups a cell in the largest network less those in the one before",
            m["per_cell"][:, -1] - m["per_cell"][:, -2],
            low=0,
        ),
    ]
