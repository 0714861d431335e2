"""The finder in spikes, on planted groups and on controls."""

from collections.abc import Sequence

import numpy as np

from simulations.experiments.polychrony import synthetic
from simulations.harness.claims import Claim, Measures, Observations
from snn_ww.polychrony.groups import Group, Raster
from snn_ww.polychrony.mining import find_groups_in_spikes
from snn_ww.support.seeds import generator

CELLS, DURATION, RATE = 100, 60.0, 5.0
GROUPS, SIZE, SPAN, LOSS = 5, 10, 0.04, 0.1
JITTERS, REPEATS = (0.0, 0.001, 0.002, 0.003), (5, 10, 20, 40)
MATCH = 0.7
"""The likeness from which a found group is a planted one."""


def planted(seed: int, jitter: float = 0.001, repeats: int = 20) -> tuple[list[Group], Raster]:
    """Groups, which may share cells, and their degraded spikes among Poisson spikes."""
    rng = generator(seed, "planted", repeats)
    groups = [
        synthetic.random_group(rng, CELLS, SIZE, SPAN, DURATION, repeats) for _ in range(GROUPS)
    ]
    own = synthetic.degraded(rng, Raster.joined(*(g.at(g.onsets) for g in groups)), jitter, LOSS)
    return groups, Raster.joined(own, synthetic.poisson(rng, CELLS, DURATION, RATE))


def measure(
    seed: int, jitters: Sequence[float] = JITTERS, repeats: Sequence[int] = REPEATS
) -> Observations:
    recovered, invented = np.zeros((2, len(jitters), len(repeats)))
    for row, column in np.ndindex(recovered.shape):
        truth, spikes = planted(seed, jitters[row], repeats[column])
        found = find_groups_in_spikes(*spikes)
        alike = np.array([[synthetic.likeness(f, t) for f in found] for t in truth])
        recovered[row, column] = (alike >= MATCH).any(axis=1).mean()
        invented[row, column] = (alike < 0.3).all(axis=0).sum()
    rng = generator(seed, "controls")
    noise = synthetic.poisson(rng, CELLS, DURATION, RATE)
    example = planted(seed)[1]
    controls = [noise, synthetic.shuffled(rng, example)]
    for cells, spread in ((CELLS, 0.003), (CELLS, 0.015), (CELLS // 5, 0.005)):
        controls.append(Raster.joined(noise, synthetic.bursts(rng, cells, DURATION, 60, spread)))
    return {
        "jitters": jitters,
        "repeats": repeats,
        "recovered": recovered,
        "invented": invented,
        "in_controls": [len(find_groups_in_spikes(*control)) for control in controls],
        "example": (example, find_groups_in_spikes(*example)),
    }


def claims(m: Measures) -> list[Claim]:
    fair = np.outer(m["jitters"][0] <= 0.001, m["repeats"][0] >= 20)
    return [
        Claim(
            "share of groups recovered, from 20 repeats and up to 1 ms of jitter",
            m["recovered"][:, fair].mean(axis=1),
            low=0.95,
        ),
        Claim("false groups a record, beside planted ones", m["invented"].mean((1, 2)), high=0.05),
        Claim("groups a control record", m["in_controls"].mean(axis=1), high=0.05),
    ]
