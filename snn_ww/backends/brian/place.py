"""The latency circuit's where layer: place cells, a normaliser for each bank, and the pool."""

from typing import NamedTuple

import brian2 as b2
import numpy as np

from snn_ww.backends.brian.ports import connect_all, connect_pairs, fed_table, neurons, readouts
from snn_ww.backends.wiring import GUARD, LOG_GATE, Banks
from snn_ww.network.base import population_name

MEMBRANE = "dv/dt = listening * I / phase + (1 - listening) * gate * slope / dt : 1"

# Place cells run one phase behind the what layer: they listen while it races.
CLOCKWORK = """
k = (t_in_timesteps + n) % (2 * n) : integer (shared)
listening = int(k < n) : 1 (shared)
"""

PLACE_CELL = """
I : 1
gate : 1  # opened by the bank's what cell, closed by its normaliser
slope : 1
offset = clip(1 - v / slope, 0, 1) : 1
"""

NORMALISER = """
z : 1  # the sum of traces that grow exponentially from each place spike
slope : 1
growth : 1
offset = clip(1 - (log(z) - LOG_GATE) / slope, 0, 1) : 1
"""

POOL_CELL = """
peak : 1   # the largest share of the image so far
onset : 1  # when its place cell last fired
heard : 1  # whether that was in this cycle
beat = t_in_timesteps % (2 * n) : integer (shared)
offset = clip(n * (1 - peak) - beat, 0, 1) : 1
"""

# When the normaliser fires, the traces sum to its threshold, so each one's share is equation 7.
SHARE = """
age = heard_post * (k_pre + offset_pre - onset_post)
peak_post = clip(heard_post * exp(slope_pre * age - LOG_GATE), peak_post, inf)
"""


class Where(NamedTuple):
    cells: b2.NeuronGroup
    normalisers: b2.NeuronGroup
    pool: b2.NeuronGroup
    inputs: b2.Synapses
    summing: b2.Synapses
    objects: list[b2.BrianObject]


def build_where(
    what: b2.NeuronGroup,
    position: b2.NeuronGroup,
    banks: Banks,
    cycles: np.ndarray,
    name: str,
    membrane: str | None = None,
) -> Where:
    """In the first phase of each of the `cycles`, the pool fires and forgets its image."""
    n, clock, bank = banks.steps, position.clock, banks.fields.bank
    own, phase = np.arange(len(bank)), n * clock.dt
    constants = {"n": n, "phase": phase, "GUARD": GUARD, "LOG_GATE": LOG_GATE}
    common = {"constants": constants | {"GATE": np.exp(LOG_GATE)}, "clock": clock}

    cells = neurons(
        len(bank),
        (membrane or MEMBRANE) + CLOCKWORK + PLACE_CELL,
        threshold="gate > 0 and k >= n and v > GUARD",
        reset="gate = 0",
        method="euler",
        name=name,
        **common,
    )
    cells.slope = banks.slope[bank]
    cells.run_regularly("v *= 1 - listening; I *= 1 - listening; gate *= 1 - listening", dt=phase)

    normalisers = neurons(
        len(banks.slope),
        CLOCKWORK + NORMALISER,
        threshold="z > GATE",
        reset="z = 0",
        name=f"{name}_inhibition",
        **common,
    )
    normalisers.slope, normalisers.growth = banks.slope, np.exp(banks.slope)
    normalisers.run_regularly("z *= growth * (1 - listening)", when="groups")
    normalisers.thresholder["spike"].when = "after_synapses"

    pool = neurons(
        len(bank),
        POOL_CELL,
        threshold="reading(t) > 0 and beat < n and peak + (beat + 1.0) / n > 1 + GUARD",
        reset="peak = 0",
        namespace={"reading": fed_table(f"{name}_readouts", readouts(name, cycles), 2 * phase)},
        name=population_name(name, "pool"),
        **common,
    )
    pool.run_regularly("heard = 0", dt=phase)

    deliver = "I_post += w\nv_post += w * (1 - offset_pre) / n"
    inputs = connect_all(position, cells, deliver, f"{name}_inputs", model="w : 1")
    inputs.w = banks.weights.T.ravel()
    links = {
        "open": (what, cells, (bank, own), "gate_post = 1"),
        "sum": (
            cells,
            normalisers,
            (own, bank),
            "z_post += exp(slope_pre * (1 - offset_pre))",
        ),
        "tell": (cells, pool, (own, own), "onset_post = k_pre + offset_pre\nheard_post = 1"),
        "close": (normalisers, cells, (bank, own), "gate_post = 0"),
        "share": (normalisers, pool, (bank, own), SHARE),
    }
    synapses = [connect_pairs(*link, f"{name}_{task}") for task, link in links.items()]
    for from_normaliser in synapses[-2:]:
        from_normaliser.pre.when, from_normaliser.pre.order = "after_synapses", 1
    objects = [cells, normalisers, pool, inputs, *synapses]
    return Where(cells, normalisers, pool, inputs, synapses[1], objects)
