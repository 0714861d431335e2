"""What the scripts on the retinotopic network share."""

from pathlib import Path
from typing import Any

import numpy as np

from simulations.harness import MODELS, Bench
from snn_ww import WhatWhereSOM, load
from snn_ww.recording.populations import groups_of
from snn_ww.recording.recorder import observe

SHIPPED = MODELS / "mnist-cortex.npz"

ALL_NOISE = {
    "coding": "poisson",
    "jitter": 0.002,
    "spike_loss": 0.1,
    "mismatch": 0.1,
    "weight_bits": 6,
}
"""The disturbances of a chip, all together."""

TINY = {"what_units": 8, "slow_features": 8, "map_shape": (6, 6), "epochs": 1}


def trained(
    bench: Bench, preset: str, seed: int, images: Any, keep: Path | None = None, **changes: Any
) -> WhatWhereSOM:
    """A model that has learned from the images. One that is kept in a folder is not made again."""
    if keep and (path := keep / f"{preset}-{seed}.npz").exists():
        return load(path)
    small = bench.size({}, TINY)
    model = WhatWhereSOM.from_preset(preset, random_state=seed, **changes | small).fit(images)
    if keep:
        model.save(path)
    return model


def costs(model: WhatWhereSOM, images: Any) -> dict[str, float]:
    """Spikes and synaptic events an image, and the highest of the populations' mean rates."""
    network = model.network_
    done = observe(network, model.start_run().backend, model.preprocessing_.apply(images))
    fired = [(g, g.spikes(network, done).cell) for g in groups_of(network, model.coding)]
    rates = [len(cells) / group.cells.size / model.duration for group, cells in fired]
    return {
        "spikes": sum(len(cells) for _, cells in fired) / len(images),
        "synaptic events": sum(int(g.fan_out[cells].sum()) for g, cells in fired) / len(images),
        "highest mean rate": float(np.max(rates)) / len(images),
    }
